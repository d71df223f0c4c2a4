"""Differences relative to the size of the cells: Canberra and Bray-Curtis."""

import numpy as np

from knnx.search.finite import require_magnitude
from knnx.search.metrics.base import Metric
from knnx.search.sparse import Rows

MAX_MAGNITUDE = 1e270  # No weighted sum of such cells overflows.


class BrayCurtis(Metric):
    """The sum of absolute differences, over the sum of both rows' absolute cells."""

    names = ("braycurtis",)
    term = "braycurtis"
    p = 1.0

    def transform(self, rows: Rows) -> Rows:
        require_magnitude(rows, MAX_MAGNITUDE)
        return super().transform(rows)


class Canberra(BrayCurtis):
    """The sum of each column's own Bray-Curtis distance."""

    names = ("canberra",)
    term = "canberra"

    def column_terms(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        sizes = np.abs(rows) + np.abs(query)
        return np.abs(rows - query) / np.where(sizes > 0, sizes, 1)
