"""Several answers to the same queries, each from other rows, merged into one."""

import numpy as np


def nearest_places(keys: np.ndarray, indices: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """An index into answers that stand side by side, which picks each query's k nearest."""
    columns = np.lexsort((indices.view(np.uintp), keys))[:, :k]  # Unsigned, -1 comes last.
    return np.arange(len(keys))[:, None], columns
