"""Search among distances that the caller has already computed."""

from typing import Any

import numpy as np

from knnx.core.dispatch import kernels
from knnx.errors import InputError, Place
from knnx.search.backends.batches import BatchedBackend, Batches
from knnx.search.metrics import Metric
from knnx.search.prepare import cell_type, copied, row_major
from knnx.search.request import Queries, Request, Transformed
from knnx.search.results import Neighbors
from knnx.search.sparse import Rows, is_sparse

GRAPH_BATCH_BYTES = 2 << 20  # Queries share nothing, so a batch may as well stay in the cache.


class PrecomputedBackend(BatchedBackend):
    """A query is a row of distances to the training rows, which the caller has checked.

    In a CSR graph only the stored cells, zeros included, can be neighbours.
    """

    paths = ("precomputed",)
    path = "precomputed"
    takes_sparse_queries = True

    @staticmethod
    def accepts(rows: Rows, metric: Metric) -> bool:
        return metric.is_precomputed

    def __init__(
        self, rows: Any, metric: Metric, n_jobs: int | None, path: str | None, may_keep: bool
    ) -> None:
        self.metric, self.n_rows = metric, rows.shape[0]
        self._rows = rows if may_keep else _copy(rows, n_jobs)
        self.searcher = kernels("blocks").Selector(rows.size // self.n_rows)
        self.nbytes = (rows.data if is_sparse(rows) else rows).nbytes

    def rows(self) -> Any:
        """Not a copy: the matrix may fill much of the memory, and nobody writes to it."""
        return self._rows

    def convert(self, batch: Any) -> Any:
        if is_sparse(batch):
            cells, offsets = batch.data[None], batch.indptr
            rows = np.ascontiguousarray(batch.indices, np.int32)
        else:
            cells, offsets, rows = batch[:], np.arange(batch.shape[0] + 1) * self.n_rows, None
        cells = row_major(cells, cell_type(cells.dtype)).reshape(1, cells.size)
        return kernels("blocks").GivenKeys(cells, offsets.astype(np.intp), rows)

    def in_batches(self, queries: Queries) -> Batches:
        matrix = _matrix_of(queries)
        if not is_sparse(matrix):
            return super().in_batches(queries)
        whole = self.convert(matrix)  # SciPy's slices would be copies.
        return Batches(len(whole), whole.part, None, GRAPH_BATCH_BYTES)

    def nearest(self, queries: Queries, request: Request) -> Neighbors:
        return _without_gaps(super().nearest(queries, request), _matrix_of(queries), request)

    def join_nearest(self, request: Request, without_self: bool) -> Neighbors:
        return _without_gaps(super().join_nearest(request, without_self), self._rows, request)

    @staticmethod
    def pairwise(queries: Any, rows: Any, metric: Metric, n_jobs: int | None) -> np.ndarray:
        return queries.astype(np.float64)


def _matrix_of(queries: Queries) -> Rows:
    return queries.values if isinstance(queries, Transformed) else queries


def _without_gaps(found: Neighbors, matrix: Rows, request: Request) -> Neighbors:
    """Refuse a graph that lacks some of the k neighbours, unless the request ruled rows out."""
    indices = found[1]
    is_whole_graph = is_sparse(matrix) and request.allowed is None and request.max_keys is None
    if is_whole_graph and (indices[:, -1:] < 0).any():
        sizes = (indices >= 0).sum(axis=1)
        raise InputError(
            f"{request.k} neighbours are needed, but ",
            Place(int(sizes.argmin())),
            f" of the graph offers {sizes.min()}. Lower n_neighbors, or build the graph with "
            "more neighbours.",
        )
    return found


def _copy(matrix: Any, n_jobs: int | None) -> Any:
    return matrix.copy() if is_sparse(matrix) else copied(matrix, cell_type(matrix.dtype), n_jobs)
