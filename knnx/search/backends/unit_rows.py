"""Rows divided by their lengths, for the cosine distance."""

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search.prepare import cell_type, chunk_height, row_major
from knnx.search.threads import for_each_range


def unit_rows(rows: np.ndarray, n_jobs: int | None = 1) -> np.ndarray:
    """As float64, with the bits that the tree reads. A zero row stays zero."""
    units = np.empty(rows.shape)

    def normalize(start: int, stop: int) -> None:
        kernels().normalize(row_major(rows[start:stop], cell_type(rows.dtype)), units[start:stop])

    for_each_range(normalize, len(rows), chunk_height(rows), n_jobs)
    return units


def row_lengths(rows: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """0 for a zero row, and -1 for one whose length is too small or too large to keep."""
    lengths = np.empty(len(rows))

    def measure(start: int, stop: int) -> None:
        kernels().measure_lengths(rows[start:stop], lengths[start:stop])

    for_each_range(measure, len(rows), 8 * chunk_height(rows), n_jobs)
    return lengths
