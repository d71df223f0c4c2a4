"""Search among distances that the caller has already computed."""

from typing import Any

import numpy as np

from knnx.core.dispatch import kernels
from knnx.errors import InputError, Place
from knnx.search import limits
from knnx.search.backends.batches import BatchedBackend, Queries
from knnx.search.metrics import Metric
from knnx.search.prepare import CHUNK_CELLS, DOUBLE, OwnRows, cell_type, row_major
from knnx.search.sparse import is_sparse
from knnx.search.threads import for_each_range

GRAPH_BATCH_BYTES = 2 << 20  # Queries share nothing, so a batch may as well stay in the cache.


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
            cells, offsets = batch.data[None], batch.indptr
            rows = np.ascontiguousarray(batch.indices, np.int32)
        else:
            cells, offsets, rows = batch[:], np.arange(batch.shape[0] + 1) * self.n_rows, None
        cells = row_major(cells, cell_type(cells.dtype)).reshape(1, cells.size)
        return kernels("scan").GivenKeys(cells, offsets.astype(np.intp), rows)

    def in_batches(self, queries: Any) -> Queries:
        if (graph := self._graph(queries)) is None:
            return super().in_batches(queries)
        whole = self.convert(graph)  # SciPy's slices would be copies.
        return Queries(len(whole), whole.part, None, GRAPH_BATCH_BYTES)

    def nearest(
        self,
        queries: Any,
        k: int,
        n_jobs: int | None,
        keep_self: bool,
        allowed: np.ndarray | None,
        max_keys: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        graph = self._graph(queries)
        is_whole_graph = graph is not None and allowed is None and max_keys is None
        without_self = queries is None and not keep_self
        if is_whole_graph and (found := self._read_if_sorted(graph, k, n_jobs, without_self)):
            return found
        keys, indices = super().nearest(queries, k, n_jobs, keep_self, allowed, max_keys)
        if is_whole_graph and (indices[:, -1:] < 0).any():
            sizes = (indices >= 0).sum(axis=1)
            raise InputError(
                f"{k} neighbours are needed, but ",
                Place(int(sizes.argmin())),
                f" of the graph offers {sizes.min()}. Lower n_neighbors, or build the graph with "
                "more neighbours.",
            )
        return keys, indices

    def _graph(self, queries: Any) -> Any:
        """The queries' CSR matrix, or None if they are dense."""
        if queries is None:
            queries = self._rows
        elif type(queries) is OwnRows:
            queries = queries.values
        return queries if is_sparse(queries) else None

    def _read_if_sorted(
        self, graph: Any, k: int, n_jobs: int | None, without_self: bool
    ) -> tuple[np.ndarray, np.ndarray] | None:
        if graph.dtype != DOUBLE:
            return None
        limits.require_results(graph.shape[0], k)
        shape = graph.shape[0], k
        keys, indices = np.empty(shape), np.empty(shape, np.intp)
        whole, read_sorted_graph = self.convert(graph), kernels("scan").read_sorted_graph
        are_sorted = []

        def read(start: int, stop: int) -> None:
            output = keys[start:stop], indices[start:stop]
            part = whole.part(start, stop)
            are_sorted.append(read_sorted_graph(part, *output, start, without_self))

        for_each_range(read, len(keys), CHUNK_CELLS // max(k, 1) + 1, n_jobs)
        return (keys, indices) if all(are_sorted) else None

    @staticmethod
    def pairwise(queries: Any, rows: Any, metric: Metric, n_jobs: int | None) -> np.ndarray:
        return queries.astype(np.float64)


def _copy(matrix: Any, n_jobs: int | None) -> Any:
    if not is_sparse(matrix):
        return _copy_array(matrix, cell_type(matrix.dtype), n_jobs)
    arrays = matrix.data, matrix.indices, matrix.indptr
    copies = tuple(_copy_array(array, array.dtype, n_jobs) for array in arrays)
    return type(matrix)(copies, matrix.shape)


def _copy_array(array: np.ndarray, dtype: np.dtype, n_jobs: int | None) -> np.ndarray:
    copy = np.empty(array.shape, dtype)

    def fill(start: int, stop: int) -> None:
        copy[start:stop] = array[start:stop]

    for_each_range(fill, len(array), CHUNK_CELLS // max(array[:1].size, 1) + 1, n_jobs)
    return copy
