"""Checks of distances that the caller has already computed."""

from typing import Any

import numpy as np

from knnx.errors import InputError, InputTypeError, Option, Place
from knnx.inputs.features import as_floats, as_matrix, require_intact
from knnx.search import is_sparse, require_finite


def as_distances(X: Any) -> Any:
    """A checked dense matrix of distances, or a sparse neighbour graph as CSR. Not a copy."""
    if not is_sparse(X):
        matrix = as_matrix(X)
        _require_distances(matrix, matrix)
        return matrix
    if X.format not in ("csr", "csc", "coo", "lil"):
        raise InputTypeError(
            f"A sparse graph in {X.format} format cannot tell a distance of 0 from no neighbour. "
            "Build it in csr, csc, coo or lil format."
        )
    require_intact(X)
    given = X.tocsr()
    cells = given.data if given.dtype == np.float64 else as_floats(given.data, "X")
    # The constructor checks the arrays' lengths. Unlike `astype`, it keeps the cells' order.
    graph = type(given)((cells, given.indices, given.indptr), given.shape)
    _require_distances(graph, graph.data)
    return graph


def _require_distances(distances: Any, cells: np.ndarray) -> None:
    """One quick pass clears most matrices. Finding the cell at fault takes longer."""
    if cells.dtype in (np.float32, np.float64):
        # Read as unsigned integers, infinity, NaN and negative floats come after all the others.
        bits = np.dtype(f"u{cells.itemsize}")
        if cells.view(bits).max(initial=0) < cells.dtype.type(np.inf).view(bits):
            return
    require_finite(distances)
    if cells.min(initial=0) < 0:
        # SciPy's comparisons would sort the caller's graph in place.
        raise _negative_error(distances.copy() if is_sparse(distances) else distances)


def _negative_error(distances: Any) -> InputError:
    rows, columns = (distances < 0).nonzero()
    row, column = int(rows[0]), int(columns[0])
    return InputError(
        f"Negative values in data: X holds {distances[row, column]} at ",
        Place(row, column),
        ", but with ",
        Option("metric", "precomputed"),
        " it must hold distances, not similarities.",
    )
