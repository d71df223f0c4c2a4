"""The Euclidean distance over the columns that two rows both have, scaled up to all columns."""

import sys
from typing import Any

import numpy as np

from knnx.search.finite import require_magnitude
from knnx.search.metrics.base import as_numbers, option_error
from knnx.search.metrics.minkowski import Euclidean

MAX_MAGNITUDE = 1e145  # No scaled sum of squares of such cells overflows.
NO_SHARED_COLUMN = sys.float_info.max  # the key of such a pair, whose distance is NaN


class NanEuclidean(Euclidean):
    names = ("nan_euclidean",)
    options = ("missing_values",)
    term = "nan_euclidean"
    allows_nan = True

    def __init__(self, missing_values: float = np.nan) -> None:
        super().__init__()
        self.missing_value = as_numbers("missing_values", missing_values)
        if self.missing_value.ndim:
            raise option_error("missing_values takes one number.")

    def transform(self, rows: Any) -> Any:
        if not np.isnan(self.missing_value):
            rows = np.where(self._is_marked(self.dense(rows)), np.nan, rows)
        require_magnitude(rows, MAX_MAGNITUDE, allow_nan=True)
        return rows

    def _is_marked(self, rows: np.ndarray) -> np.ndarray:
        """A float32 array holds a mark such as -999.9 rounded, so it is compared rounded."""
        mark = self.missing_value
        if rows.dtype.kind == "f" and abs(mark) <= np.finfo(rows.dtype).max:
            mark = mark.astype(rows.dtype)
        return rows == mark

    def distances(self, keys: np.ndarray) -> np.ndarray:
        keys[keys == NO_SHARED_COLUMN] = np.nan
        return super().distances(keys)

    def max_keys(self, radii: Any) -> Any:
        """No radius takes in a row that shares no column."""
        return np.minimum(super().max_keys(radii), NO_SHARED_COLUMN / 2)

    def column_terms(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        gaps = np.nan_to_num(self.transform(rows) - self.transform(query[None]))
        return super().column_terms(np.zeros(len(query)), gaps)
