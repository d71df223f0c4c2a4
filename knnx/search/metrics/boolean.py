"""The metrics for which a cell is true or false. Any value other than 0 is true.

For two rows of n columns, `shared` counts the columns that are true in both, and `differing` those
that are true in just one. Where a formula gives 0 / 0, as for two empty rows, the distance is 0.
"""

from typing import Any

import numpy as np

from knnx.search.metrics.base import Metric


class BooleanMetric(Metric):
    options = ()

    def transform(self, rows: Any) -> Any:
        if rows.dtype == bool:
            return rows
        self.check_cells(rows)
        return rows != 0

    def column_terms(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return ((rows != 0) != (query != 0)).astype(np.float64)


class Matching(BooleanMetric):
    """differing / n"""

    names = ("matching",)
    term = "matching"


class Jaccard(BooleanMetric):
    """differing / (differing + shared)"""

    names = ("jaccard",)
    term = sparse_kind = "jaccard"


class Dice(BooleanMetric):
    """differing / (differing + 2 shared)"""

    names = ("dice",)
    term = "dice"


class RogersTanimoto(BooleanMetric):
    """2 differing / (n + differing). Sokal and Michener's distance is the same formula."""

    names = "rogerstanimoto", "sokalmichener"
    term = "rogerstanimoto"


class RussellRao(BooleanMetric):
    """(n - shared) / n. A row is not at 0 from itself, unless it is true throughout."""

    names = ("russellrao",)
    term = "russellrao"

    def column_terms(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return ((rows == 0) | (query == 0)).astype(np.float64)


class SokalSneath(BooleanMetric):
    """2 differing / (2 differing + shared)"""

    names = ("sokalsneath",)
    term = "sokalsneath"


class Yule(BooleanMetric):
    """2 R / (R + shared * false in both), where R = true in the first only * in the second only"""

    names = ("yule",)
    term = "yule"
