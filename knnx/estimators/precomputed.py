"""Checks of distances that the caller has already computed."""

from typing import Any

import numpy as np

from knnx.errors import InputError, InputTypeError, Option, Place
from knnx.estimators.features import as_floats, as_matrix, require_intact
from knnx.estimators.interop import is_sparse
from knnx.search import require_finite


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
        raise InputTypeError(
            f"A sparse graph in {X.format} format cannot tell a distance of 0 from no neighbour. "
            "Build it in csr, csc, coo or lil format."
        )
    require_intact(X)
    graph = X.tocsr(copy=True)
    graph.data = as_floats(graph.data, "X")
    require_finite(graph)
    _require_not_negative(graph)
    return graph


def _require_not_negative(distances: Any) -> None:
    if (distances.data if is_sparse(distances) else distances).min(initial=0) < 0:
        rows, columns = (distances < 0).nonzero()
        row, column = int(rows[0]), int(columns[0])
        raise InputError(
            f"Negative values in data: X holds {distances[row, column]} at ",
            Place(row, column),
            ", but with ",
            Option("metric", "precomputed"),
            " it must hold distances, not similarities.",
        )
