"""Search among distances that the caller has already computed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from knnx.errors import InputError, Place
from knnx.search.backends.protocol import Backend
from knnx.search.metrics import Metric
from knnx.search.prepare import OwnRows
from knnx.search.results import Neighborhoods, joined, keep, neighborhoods_without_self, owners
from knnx.search.threads import for_each_range

BLOCK_CELLS = 1 << 17  # A dense matrix is read in blocks that stay in the cache.


class PrecomputedBackend(Backend):
    """A query is a row of distances to the training rows, which the caller has checked.

    In a CSR graph only the stored cells, zeros included, can be neighbours.
    """

    paths = ("precomputed",)
    path = "precomputed"
    takes_sparse_queries = True
    is_threaded = True

    @staticmethod
    def accepts(rows: Any, metric: Metric) -> bool:
        return metric.is_precomputed

    def __init__(
        self, rows: Any, metric: Metric, n_jobs: int | None, path: str | None, may_keep: bool
    ) -> None:
        self.metric = metric
        self._rows = rows if may_keep else rows.copy()
        self.nbytes = rows.nbytes if isinstance(rows, np.ndarray) else rows.data.nbytes

    def rows(self) -> Any:
        return self._rows.copy()

    def nearest(
        self,
        queries: Any,
        k: int,
        n_jobs: int | None,
        keep_self: bool,
        allowed: np.ndarray | None,
        max_keys: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        def limit(block: np.ndarray, _: slice) -> np.ndarray:
            # One more than k, since one of them may be the row itself.
            return _kth(block if allowed is None else np.where(allowed, block, np.inf), k + 1)

        matrix, drops_self = self._matrix(queries), queries is None and not keep_self
        found = self._search(matrix, limit, n_jobs, drops_self, allowed, max_keys)
        sizes = np.diff(found.offsets)
        if _is_graph(matrix) and allowed is None and max_keys is None and (sizes < k).any():
            raise InputError(
                f"{k} neighbours are needed, but ",
                Place(int(sizes.argmin())),
                f" of the graph offers {sizes.min()}. Lower n_neighbors, or build the graph with "
                "more neighbours.",
            )
        filled = np.arange(k) < sizes[:, None]
        places = (found.offsets[:-1, None] + np.arange(k))[filled]
        keys, indices = np.full(filled.shape, np.inf), np.full(filled.shape, -1, np.intp)
        keys[filled], indices[filled] = found.distances[places], found.indices[places]
        return keys, indices

    def within(
        self,
        queries: Any,
        max_keys: float | np.ndarray,
        n_jobs: int | None,
        keep_self: bool,
        allowed: np.ndarray | None,
    ) -> Neighborhoods:
        matrix, drops_self = self._matrix(queries), queries is None and not keep_self
        limits = np.broadcast_to(max_keys, matrix.shape[0])
        return self._search(
            matrix, lambda _, place: limits[place, None], n_jobs, drops_self, allowed, limits
        )

    @staticmethod
    def pairwise(queries: Any, rows: Any, metric: Metric, n_jobs: int | None) -> np.ndarray:
        return queries.astype(np.float64)

    def _matrix(self, queries: Any) -> Any:
        if queries is None:
            return self._rows
        return queries.values if isinstance(queries, OwnRows) else queries

    def _search(
        self,
        matrix: Any,
        limit: Callable[[np.ndarray, slice], Any],
        n_jobs: int | None,
        drops_self: bool,
        allowed: np.ndarray | None,
        max_keys: np.ndarray | None,
    ) -> Neighborhoods:
        found = _candidates(matrix, limit, n_jobs if self.is_threaded else 1)
        if allowed is not None:
            found = keep(found, allowed[found.indices])
        if max_keys is not None:
            found = keep(found, found.distances <= max_keys[owners(found.offsets)])
        return neighborhoods_without_self(found) if drops_self else found


def _is_graph(matrix: Any) -> bool:
    return hasattr(matrix, "indptr")


def _stored(graph: Any) -> Neighborhoods:
    return Neighborhoods(graph.data, graph.indices.astype(np.intp), graph.indptr.astype(np.intp))


def _kth(block: np.ndarray, k: int) -> np.ndarray:
    """A column of each row's k-th smallest value, or its largest if it has fewer."""
    place = min(k, block.shape[1]) - 1
    return np.fmin(np.partition(block, place)[:, [place]], np.inf)  # NaN sorts last.


def _candidates(
    matrix: Any, limit: Callable[[np.ndarray, slice], Any], n_jobs: int | None
) -> Neighborhoods:
    """In order, a graph's stored cells, or a dense matrix's cells up to a limit.

    `limit` gets a block of rows and their place in the matrix.
    """
    if _is_graph(matrix):
        return _in_order(_stored(matrix))
    parts = {}

    def select(start: int, stop: int) -> None:
        block = matrix[start:stop]
        chosen = np.flatnonzero(block <= limit(block, slice(start, stop)))
        queries, indices = np.divmod(chosen, block.shape[1])
        offsets = queries.searchsorted(np.arange(len(block) + 1))
        distances = block[queries, indices].astype(np.float64)
        parts[start] = _in_order(Neighborhoods(distances, indices, offsets))

    for_each_range(select, matrix.shape[0], BLOCK_CELLS // matrix.shape[1] + 1, n_jobs)
    return joined([parts[start] for start in sorted(parts)])


def _in_order(found: Neighborhoods) -> Neighborhoods:
    """Each query's neighbours by distance, then row number. A search's graph already is."""
    distances, indices, offsets = found
    tied = distances[:-1] == distances[1:]
    falls = (distances[:-1] > distances[1:]) | (tied & (indices[:-1] > indices[1:]))
    if np.isin(np.flatnonzero(falls) + 1, offsets).all():
        return found
    order = np.lexsort((indices, distances, owners(offsets)))
    return Neighborhoods(distances[order], indices[order], offsets)
