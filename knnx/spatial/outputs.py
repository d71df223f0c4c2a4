"""SciPy's forms of results."""

from typing import Any

import numpy as np

from knnx.core.lists import row_lists
from knnx.optional import require
from knnx.search import Neighborhoods
from knnx.search.results import owners

MATRIX_TYPES = "dok_matrix", "coo_matrix", "dok_array", "coo_array", "dict", "ndarray"
ENTRY = np.dtype([("i", np.intp), ("j", np.intp), ("v", np.float64)], align=True)


def as_lists(found: Neighborhoods, n_rows: int, by_row_number: bool) -> list[list[int]]:
    """Each query's neighbours, nearest first or by row number."""
    indices = found.indices
    if by_row_number:
        # One sort serves all queries, once each has a range of numbers to itself.
        starts = owners(found.offsets) * n_rows
        indices = indices + starts
        indices.sort()
        indices -= starts
    return row_lists(indices, found.offsets, n_rows)


def as_distance_matrix(found: Neighborhoods, shape: tuple[int, int], output_type: str) -> Any:
    """A (queries, rows) matrix in one of `MATRIX_TYPES`. Distances of 0 are stored."""
    queries = owners(found.offsets)
    if output_type == "dict":
        places = zip(queries.tolist(), found.indices.tolist(), strict=True)
        return dict(zip(places, found.distances.tolist(), strict=True))
    if output_type == "ndarray":
        entries = np.empty(len(queries), ENTRY)
        entries["i"], entries["j"], entries["v"] = queries, found.indices, found.distances
        return entries
    sparse = require("scipy", "1.11", "Sparse matrices").sparse
    coo = sparse.coo_array if output_type.endswith("array") else sparse.coo_matrix
    matrix = coo((found.distances, (queries, found.indices)), shape=shape)
    # CSR sorts each row by itself, which spares `todok` a sort of all the entries.
    return matrix.tocsr().todok() if output_type.startswith("dok") else matrix
