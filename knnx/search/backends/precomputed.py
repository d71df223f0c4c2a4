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

    @staticmethod
    def accepts(rows: Any, metric: Metric) -> bool:
        return metric.is_precomputed

    def __init__(
        self, rows: Any, metric: Metric, n_jobs: int | None, path: str | None, may_keep: bool
    ) -> None:
        self._distances = rows if may_keep else rows.copy()
        self.nbytes = rows.nbytes if isinstance(rows, np.ndarray) else rows.data.nbytes

    def rows(self) -> Any:
        return self._distances.copy()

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

        found = self._search(queries, limit, n_jobs, keep_self, allowed, max_keys)
        sizes = np.diff(found.offsets)
        is_graph = not isinstance(self._matrix(queries), np.ndarray)
        if is_graph and allowed is None and max_keys is None and (sizes < k).any():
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
        n_queries = self._matrix(queries).shape[0]
        limits = np.broadcast_to(max_keys, n_queries)
        return self._search(
            queries, lambda _, place: limits[place, None], n_jobs, keep_self, allowed, limits
        )

    @staticmethod
    def pairwise(queries: Any, rows: Any, metric: Metric, n_jobs: int | None) -> np.ndarray:
        return queries.astype(np.float64)

    def _matrix(self, queries: Any) -> Any:
        if queries is None:
            return self._distances
        return queries.values if isinstance(queries, OwnRows) else queries

    def _search(
        self,
        queries: Any,
        limit: Callable[[np.ndarray, slice], Any],
        n_jobs: int | None,
        keep_self: bool,
        allowed: np.ndarray | None,
        max_keys: np.ndarray | None,
    ) -> Neighborhoods:
        found = _candidates(self._matrix(queries), limit, n_jobs)
        if allowed is not None:
            found = keep(found, allowed[found.indices])
        if max_keys is not None:
            found = keep(found, found.distances <= max_keys[owners(found.offsets)])
        return neighborhoods_without_self(found) if queries is None and not keep_self else found


def _stored(graph: Any) -> Neighborhoods:
    return Neighborhoods(graph.data, graph.indices.astype(np.intp), graph.indptr.astype(np.intp))


def _kth(block: np.ndarray, k: int) -> np.ndarray:
    """A column of each row's k-th smallest value, or its largest if it has fewer."""
    place = min(k, block.shape[1]) - 1
    return np.partition(block, place)[:, [place]]


def _candidates(
    matrix: Any, limit: Callable[[np.ndarray, slice], Any], n_jobs: int | None
) -> Neighborhoods:
    """In order, a graph's stored cells, or a dense matrix's cells up to a limit.

    `limit` gets a block of rows and their place in the matrix.
    """
    if not isinstance(matrix, np.ndarray):
        return _in_order(_stored(matrix))
    parts = {}

    def select(start: int, stop: int) -> None:
        block = matrix[start:stop]
        chosen = np.flatnonzero(block <= limit(block, slice(start, stop)))
        queries, indices = np.divmod(chosen, block.shape[1])
        offsets = queries.searchsorted(np.arange(len(block) + 1))
        distances = block[queries, indices].astype(np.float64)
        parts[start] = _in_order(Neighborhoods(distances, indices, offsets))

    for_each_range(select, len(matrix), BLOCK_CELLS // matrix.shape[1] + 1, n_jobs)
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
