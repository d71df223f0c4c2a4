"""The standardised Euclidean distance: each squared difference over its column's variance."""

from typing import Any

import numpy as np

from knnx.errors import MagnitudeError
from knnx.search.metrics.base import (
    MAX_WEIGHT,
    MIN_WEIGHT,
    Metric,
    as_numbers,
    option_error,
    require_width,
)
from knnx.search.metrics.minkowski import Euclidean
from knnx.search.sparse import Rows


class StandardizedEuclidean(Euclidean):
    """Euclidean, with weights of 1 / V. Without V, `fit` takes the training rows' variances."""

    names = ("seuclidean",)
    options = ("V",)

    def __init__(self, V: Any = None) -> None:
        self.needs_whole_table = V is None
        self._scales = None
        if V is None:
            super().__init__()
            return
        variances = as_numbers("V", V)
        if variances.ndim != 1 or not (variances > 0).all() or np.isinf(variances).all():
            raise option_error("V needs a variance above 0 for each column.")
        counts = np.isfinite(variances)
        if ((variances < 2 * MIN_WEIGHT) | (variances > MAX_WEIGHT / 2))[counts].any():
            # Powers of two, which round nothing, bring the weights into range.
            self._scales = np.ldexp(1.0, -(np.frexp(variances)[1] // 2))
            variances = variances * self._scales * self._scales
        super().__init__(w=1 / variances)

    def fit(self, rows: Rows) -> Metric:
        if self.weights is not None:
            require_width("V", len(self.weights), "variances", rows)
            return self
        rows = dense_training_rows(self, rows)
        # A constant column tells no rows apart, so it is left out, unless all are.
        varies = (rows != rows[0]).any(axis=0)
        with np.errstate(all="ignore"):
            variances = rows.var(axis=0, ddof=1) if varies.any() else np.ones(rows.shape[1])
        require_variances(variances[varies])
        learned = StandardizedEuclidean(np.where(varies | ~varies.any(), variances, np.inf))
        learned.needs_whole_table = True
        return learned

    def transform(self, rows: Rows) -> Rows:
        if self._scales is not None:
            with np.errstate(over="ignore"):
                rows = self.dense(rows) * self._scales
        return super().transform(rows)

    def column_terms(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        scales = 1 if self._scales is None else self._scales
        return super().column_terms(query * scales, rows * scales)


def dense_training_rows(metric: Metric, rows: Rows) -> np.ndarray:
    """Checked float64 rows, in one layout, so that what is learned does not depend on it."""
    metric.check_cells(metric.dense(rows))
    return np.ascontiguousarray(rows, np.float64)


def require_variances(variances: np.ndarray) -> None:
    if not ((variances > 1e-300) & (variances < np.inf)).all():
        raise MagnitudeError(
            "A column's variance is of a magnitude that float64 cannot hold. "
            "Scale the columns first, as MinMaxScaler does."
        )
