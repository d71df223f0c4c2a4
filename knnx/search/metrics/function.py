"""A Python function of two rows."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from knnx.errors import InputError, InputTypeError, Option
from knnx.search.metrics.base import Metric
from knnx.search.sparse import Rows

INFINITE_KEY = sys.float_info.max


class Function(Metric):
    """`function(query, row, **options)` gives the distance."""

    names = ("pyfunc",)  # scikit-learn's name, with the function as the option "func"
    options = None
    term = "function"
    is_symmetric = False

    def __init__(
        self, function: Callable[..., Any], options: Mapping[str, Any], allows_nan: bool = False
    ) -> None:
        super().__init__()
        self.function, self.keywords, self.allows_nan = function, dict(options), allows_nan

    @classmethod
    def from_options(cls, p: Any, options: Mapping[str, Any]) -> Metric:
        keywords = dict(options)
        if not callable(function := keywords.pop("func", None)):
            raise InputError(Option("metric", "pyfunc"), ' needs a function as the option "func".')
        return cls(function, keywords)

    def transform(self, rows: Rows) -> Rows:
        self.check_cells(rows)
        return np.ascontiguousarray(rows, np.float64) if isinstance(rows, np.ndarray) else rows

    def keys(self, distances: np.ndarray) -> np.ndarray:
        """In place. The kernels take an infinite key for an overflow, so a finite one stands in."""
        return distances.clip(-INFINITE_KEY, INFINITE_KEY, distances)

    def distances(self, keys: np.ndarray) -> np.ndarray:
        keys[np.abs(keys) == INFINITE_KEY] *= np.inf
        return keys

    def column_terms(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        raise InputTypeError("A function's distance cannot be divided among the columns.")
