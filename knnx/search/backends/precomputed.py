"""Search among distances that the caller has already computed."""

from typing import Any

import numpy as np

from knnx.core.dispatch import kernels
from knnx.errors import InputError, Place
from knnx.search.backends.batches import BatchedBackend
from knnx.search.metrics import Metric
from knnx.search.prepare import OwnRows, cell_type, chunk_height, row_major
from knnx.search.sparse import is_sparse
from knnx.search.threads import for_each_range


class PrecomputedBackend(BatchedBackend):
    """A query is a row of distances to the training rows, which the caller has checked.

    In a CSR graph only the stored cells, zeros included, can be neighbours.
    """

    paths = ("precomputed",)
    path = "precomputed"
    takes_sparse_queries = True

    @staticmethod
    def accepts(rows: Any, metric: Metric) -> bool:
        return metric.is_precomputed

    def __init__(
        self, rows: Any, metric: Metric, n_jobs: int | None, path: str | None, may_keep: bool
    ) -> None:
        self.metric, self.n_rows = metric, rows.shape[0]
        self._rows = rows if may_keep else _copy(rows, n_jobs)
        self.searcher = kernels("scan").Selector(rows.size // self.n_rows)
        self.nbytes = (rows.data if is_sparse(rows) else rows).nbytes

    def rows(self) -> Any:
        """Not a copy: the matrix may fill much of the memory, and nobody writes to it."""
        return self._rows

    def convert(self, batch: Any) -> Any:
        if is_sparse(batch):
            cells, offsets, rows = batch.data[None], batch.indptr, batch.indices.astype(np.int32)
        else:
            cells, offsets, rows = batch[:], np.arange(batch.shape[0] + 1) * self.n_rows, None
        cells = row_major(cells, cell_type(cells.dtype)).reshape(1, cells.size)
        return kernels("scan").GivenKeys(cells, offsets.astype(np.intp), rows)

    def nearest(
        self,
        queries: Any,
        k: int,
        n_jobs: int | None,
        keep_self: bool,
        allowed: np.ndarray | None,
        max_keys: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        keys, indices = super().nearest(queries, k, n_jobs, keep_self, allowed, max_keys)
        is_graph = is_sparse(self._rows if queries is None or type(queries) is OwnRows else queries)
        if is_graph and allowed is None and max_keys is None and (indices[:, -1:] < 0).any():
            sizes = (indices >= 0).sum(axis=1)
            raise InputError(
                f"{k} neighbours are needed, but ",
                Place(int(sizes.argmin())),
                f" of the graph offers {sizes.min()}. Lower n_neighbors, or build the graph with "
                "more neighbours.",
            )
        return keys, indices

    @staticmethod
    def pairwise(queries: Any, rows: Any, metric: Metric, n_jobs: int | None) -> np.ndarray:
        return queries.astype(np.float64)


def _copy(matrix: Any, n_jobs: int | None) -> Any:
    if is_sparse(matrix):
        return matrix.copy()
    copy = np.empty(matrix.shape, cell_type(matrix.dtype))

    def fill(start: int, stop: int) -> None:
        copy[start:stop] = matrix[start:stop]

    for_each_range(fill, len(matrix), chunk_height(matrix), n_jobs)
    return copy
