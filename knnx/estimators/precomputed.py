"""Search among distances that the caller has already computed."""

from typing import Any

import numpy as np

from knnx.estimators.checks import as_floats, as_matrix
from knnx.estimators.interop import is_sparse
from knnx.estimators.ragged import keep, owners
from knnx.search import Neighborhoods, NotFiniteError, require_finite

BLOCK_CELLS = 1 << 19  # Bounds the scratch that selecting from a dense matrix takes.


def as_distances(X: Any) -> Any:
    """A checked dense matrix of distances, or a CSR copy of a sparse neighbour graph."""
    if not is_sparse(X):
        matrix = as_matrix(X)
        require_finite(matrix)
        _require_not_negative(matrix)
        return matrix
    if X.format not in ("csr", "csc", "coo", "lil"):
        raise TypeError(
            f"A sparse graph in {X.format} format cannot tell a distance of 0 from no neighbour. "
            "Build it in csr, csc, coo or lil format."
        )
    graph = X.tocsr(copy=True)
    graph.sum_duplicates()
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
    """`Index`'s interface, where a query is a row of distances to the training rows.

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
        found = _stored(matrix) if is_sparse(matrix) else _up_to(matrix, _kth(matrix, k + 1))
        found = _in_order(found, without_self=queries is None and not keep_self)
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
        found = _stored(matrix) if is_sparse(matrix) else _up_to(matrix, radius)
        found = keep(found, found.distances <= radius)
        return _in_order(found, without_self=queries is None and not keep_self)


def _stored(graph: Any) -> Neighborhoods:
    return Neighborhoods(graph.data, graph.indices.astype(np.intp), graph.indptr.astype(np.intp))


def _kth(matrix: np.ndarray, k: int) -> np.ndarray:
    """A column of each row's k-th smallest value, or its largest if it has fewer."""
    place = min(k, matrix.shape[1]) - 1
    blocks = np.array_split(matrix, matrix.size // BLOCK_CELLS + 1)
    return np.vstack([np.partition(block, place)[:, [place]] for block in blocks])


def _up_to(matrix: np.ndarray, limit: float | np.ndarray) -> Neighborhoods:
    queries, indices = np.nonzero(matrix <= limit)
    offsets = queries.searchsorted(np.arange(len(matrix) + 1))
    return Neighborhoods(matrix[queries, indices].astype(np.float64), indices, offsets)


def _in_order(found: Neighborhoods, without_self: bool) -> Neighborhoods:
    """Sort each query's neighbours, which arrive by row number, stably by distance."""
    if without_self:
        found = keep(found, found.indices != owners(found.offsets))
    order = np.lexsort((found.distances, owners(found.offsets)))
    return Neighborhoods(found.distances[order], found.indices[order], found.offsets)
