"""Columns that are the label under other names: 7, 2, 4 for a, b, c, but not 7, 7, 4."""

import numpy as np
import pandas as pd

from knnx.tables.infer.limits import FEW_ROWS
from knnx.tables.infer.outliers import glance_at

ROWS_FOR_A_CLASS = 3  # on average; with fewer, any distinct column maps onto the classes


def disguised_labels(values: np.ndarray, targets: np.ndarray) -> list[int]:
    """Their positions in a matrix. A few rows clear nearly every column."""
    if len(values) < FEW_ROWS:
        return []
    some, their_targets = glance_at(values), glance_at(targets)
    if targets.dtype.kind == "f":
        suspects = np.flatnonzero((their_targets == some.T).all(axis=1)).tolist()
        return [at for at in suspects if np.array_equal(values[:, at], targets)]
    # In a disguise, each row has the value of its class's first row, or a gap.
    first_of_class = (their_targets[:, None] == their_targets).argmax(axis=1)
    expected = some.take(first_of_class, axis=0)
    differs = (some < expected) | (some > expected)
    suspects = np.flatnonzero(~differs.any(axis=0)).tolist()
    return [at for at in suspects if _maps_one_to_one(values[:, at], targets)]


def _maps_one_to_one(values: np.ndarray, classes: np.ndarray) -> bool:
    n_classes = classes.max() + 1
    present = ~np.isnan(values)
    codes, distinct = pd.factorize(values[present])
    is_mostly_filled = 2 * len(codes) >= len(values)
    if not (is_mostly_filled and 1 < n_classes == len(distinct) <= len(values) / ROWS_FOR_A_CLASS):
        return False
    pairs = pd.unique(codes * n_classes + classes[present])
    return len(pairs) == len(set(pairs % n_classes)) == n_classes
