"""Hash the rows of a table, to find those that are equal."""

import numpy as np
import pandas as pd

BLOCK_CELLS = 1 << 15  # These stay in the cache while they are hashed.


def row_hashes(values: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
    """64 bits for each row, the same for rows of the same values, gaps and label."""
    n_rows, n_columns = values.shape
    # Each column has an odd factor of its own, so that swapping two cells changes the sum.
    factors = pd.util.hash_array(np.arange(1, n_columns + 1)) | np.uint64(1)
    hashes = np.zeros(n_rows, np.uint64) if labels is None else pd.util.hash_array(labels)
    step = BLOCK_CELLS // n_columns + 1
    for start in range(0, n_rows, step):
        # Every NaN becomes infinity, which no cell holds, and -0.0 becomes 0.0.
        block = np.fmin(values[start : start + step], np.inf) + 0.0
        cell_hashes = pd.util.hash_array(block.ravel()).reshape(block.shape)
        hashes[start : start + step] += cell_hashes @ factors
    return hashes
