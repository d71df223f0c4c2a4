"""SciPy's forms of results."""

from typing import Any

import numpy as np

from knnx.core.lists import row_lists, row_pairs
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
    queries, rows, distances = owners(found.offsets), found.indices, found.distances
    if output_type == "dict":
        return dict(zip(row_pairs(queries, rows, max(shape)), distances.tolist(), strict=True))
    if output_type == "ndarray":
        entries = np.empty(len(queries), ENTRY)
        entries["i"], entries["j"], entries["v"] = queries, rows, distances
        return entries
    from scipy import sparse  # Only now, since it is slow to load.

    kind = getattr(sparse, output_type)
    if output_type.startswith("coo"):
        # Row numbers fit in 32 bits, which SciPy would otherwise read them all to find out.
        return kind((distances, (queries.astype(np.int32), rows.astype(np.int32))), shape=shape)
    matrix = kind(shape)
    store = matrix.setdefault  # Unlike an assignment, it keeps a 0.
    for place, distance in zip(row_pairs(queries, rows, max(shape)), distances, strict=True):
        store(place, distance)
    return matrix
