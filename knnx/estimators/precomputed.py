"""Search among distances that the caller has already computed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from knnx.estimators.checks import as_floats, as_matrix
from knnx.estimators.interop import is_sparse
from knnx.estimators.ragged import joined, keep, owners
from knnx.search import Neighborhoods, NotFiniteError, for_each_range, require_finite
from knnx.search.results import neighborhoods_without_self

BLOCK_CELLS = 1 << 17  # A dense matrix is read in blocks that stay in the cache.


def as_distances(X: Any) -> Any:
    """A checked dense matrix of distances, or a CSR copy of a sparse neighbour graph."""
    if not is_sparse(X):
        matrix = as_matrix(X)
        # Two quick passes, which NaN fails too. Finding the cell at fault takes longer.
        if not 0 <= matrix.min(initial=0) <= matrix.max(initial=0) <= np.finfo(np.float64).max:
            require_finite(matrix)
            _require_not_negative(matrix)
        return matrix
    if X.format not in ("csr", "csc", "coo", "lil"):
        raise TypeError(
            f"A sparse graph in {X.format} format cannot tell a distance of 0 from no neighbour. "
            "Build it in csr, csc, coo or lil format."
        )
    graph = X.tocsr(copy=True)
    graph.data = as_floats(graph.data, "X")
    finite = np.isfinite(graph.data)
    if not finite.all():
        at = finite.argmin()
        raise NotFiniteError(int(owners(graph.indptr)[at]), int(graph.indices[at]), graph.data[at])
    _require_not_negative(graph.data)
    return graph


def _require_not_negative(distances: np.ndarray) -> None:
    if (lowest := distances.min(initial=0)) < 0:
        raise ValueError(
            f"Negative values in data: X holds {lowest}, but with metric='precomputed' it must "
            "hold distances, not similarities."
        )


class PrecomputedIndex:
    """`StaticIndex`'s interface, where a query is a row of distances to the training rows.

    In a sparse graph only the stored cells, zeros included, can be neighbours.
    """

    def __init__(self, distances: Any) -> None:
        self.n_rows, self.n_columns = distances.shape
        if self.n_rows != self.n_columns:
            raise ValueError(
                "With metric='precomputed', fit takes the square matrix of distances between the "
                f"training rows, but X has shape {distances.shape}."
            )
        self._distances = distances.copy()

    def nearest(
        self, queries: Any, k: int, n_jobs: int | None = None, keep_self: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        matrix = self._distances if queries is None else queries
        # One more than k, since one of them may be the row itself.
        found = _candidates(matrix, lambda block: _kth(block, k + 1), n_jobs)
        if queries is None and not keep_self:
            found = neighborhoods_without_self(found)
        sizes = np.diff(found.offsets)
        if (sizes < k).any():
            raise ValueError(
                f"{k} neighbours are needed, but row {sizes.argmin()} of the graph offers "
                f"{sizes.min()}. Lower n_neighbors, or build the graph with more neighbours."
            )
        first_k = found.offsets[:-1, None] + np.arange(k)
        return found.distances[first_k], found.indices[first_k]

    nearest_keys = nearest

    def within(
        self, queries: Any, radius: float, n_jobs: int | None = None, keep_self: bool = False
    ) -> Neighborhoods:
        matrix = self._distances if queries is None else queries
        found = _candidates(matrix, lambda _: np.float64(radius), n_jobs)
        found = keep(found, found.distances <= radius)
        return neighborhoods_without_self(found) if queries is None and not keep_self else found


def _stored(graph: Any) -> Neighborhoods:
    return Neighborhoods(graph.data, graph.indices.astype(np.intp), graph.indptr.astype(np.intp))


def _kth(block: np.ndarray, k: int) -> np.ndarray:
    """A column of each row's k-th smallest value, or its largest if it has fewer."""
    place = min(k, block.shape[1]) - 1
    return np.partition(block, place)[:, [place]]


def _candidates(
    matrix: Any, limit: Callable[[np.ndarray], Any], n_jobs: int | None
) -> Neighborhoods:
    """In order, a graph's stored cells, or a dense matrix's cells up to `limit(block of rows)`."""
    if is_sparse(matrix):
        return _in_order(_stored(matrix))
    parts = {}

    def select(start: int, stop: int) -> None:
        block = matrix[start:stop]
        queries, indices = np.divmod(np.flatnonzero(block <= limit(block)), block.shape[1])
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
