"""Examples for the tests of the learner."""

import numpy as np

from knnx.hashing import row_hashes
from knnx.learning import Examples


def examples_of(values, targets, n_classes, n_categories=0, **others):
    """The last `n_categories` columns are categories."""
    n_rows, n_columns = values.shape
    kinds = ["number"] * (n_columns - n_categories) + ["category"] * n_categories
    others = {"weights": np.ones(n_rows)} | others
    hashes = row_hashes(values)
    return Examples(range(n_columns), kinds, values, {}, hashes, targets, n_classes, **others)
