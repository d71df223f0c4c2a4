"""Min-max scaling."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from knnx.estimators.checks import as_matrix, require_rows
from knnx.estimators.intervals import column_extremes, map_columns
from knnx.estimators.transformer import Transformer


@dataclass(eq=False, repr=False)
class MinMaxScaler(Transformer):
    """Scales each column to `(x - min) / (max - min)`, by the rows that it was fitted on.

    A column that was constant in `fit` scales to 0 for every value. NaN is let through. The work
    is done in float64; float32 input is rounded back to float32 once.

    Parameters
    ----------
    feature_range : the interval that 0 to 1 is then stretched to.
    clip : whether `transform` holds values from beyond the fitted range inside `feature_range`.
    copy : accepted for scikit-learn's sake. The caller's array is never written to.
    """

    feature_range: tuple[float, float] = (0, 1)
    _: KW_ONLY
    copy: bool = True
    clip: bool = False

    def fit(self, X: Any, y: Any = None) -> "MinMaxScaler":
        """Learn each column's minimum and maximum. `y` is ignored."""
        rows = as_matrix(X)
        require_rows(len(rows))
        low, high = column_extremes(rows)
        self._learn(low, high, len(rows))
        self._record_columns(X, rows.shape[1])
        return self

    def partial_fit(self, X: Any, y: Any = None) -> "MinMaxScaler":
        """Widen the fitted ranges to take in more rows. `y` is ignored."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        rows = self._rows(X)
        low, high = column_extremes(rows)
        n_rows = self.n_samples_seen_ + len(rows)
        self._learn(np.fmin(low, self.data_min_), np.fmax(high, self.data_max_), n_rows)
        return self

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Scaled rows, back in their own units."""
        self._require_fitted()
        rows = as_matrix(X)
        self._check_width(rows.shape[1])
        return map_columns(rows, self._scaled_intervals(rows.shape[1]), self._data_intervals())

    @property
    def scale_(self) -> np.ndarray:
        """With `min_`: up to rounding, `transform(X)` is `X * scale_ + min_`."""
        low, high = self._fitted_range
        return (high - low) / np.where(self.data_range_ == 0, np.inf, self.data_range_)

    @property
    def min_(self) -> np.ndarray:
        """Where 0 scales to."""
        return self._fitted_range[0] - self.data_min_ * self.scale_

    def _transform(self, X: Any) -> np.ndarray:
        rows = self._rows(X)
        return map_columns(
            rows, self._data_intervals(), self._scaled_intervals(rows.shape[1]), self.clip
        )

    def _rows(self, X: Any) -> np.ndarray:
        self._require_fitted()
        rows = as_matrix(X)
        self._check_columns(X, rows.shape[1])
        return rows

    def _learn(self, low: np.ndarray, high: np.ndarray, n_rows: int) -> None:
        feature_range = _as_interval(self.feature_range)
        with np.errstate(over="ignore"):
            spans = high - low
        if (overflowed := np.isinf(spans)).any():
            column = overflowed.argmax()
            raise ValueError(
                f"Column {column} runs from {low[column]:.3g} to {high[column]:.3g}: a range of "
                "that magnitude overflows float64. Divide the column by a constant first."
            )
        self.data_min_, self.data_max_, self.data_range_ = low, high, spans
        self.n_samples_seen_, self._fitted_range = n_rows, feature_range

    def _data_intervals(self) -> np.ndarray:
        return np.array([self.data_min_, self.data_max_], np.float64)

    def _scaled_intervals(self, n_columns: int) -> np.ndarray:
        return np.full((2, n_columns), self._fitted_range[:, None])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _as_interval(feature_range: Any) -> np.ndarray:
    ends = np.asarray(feature_range)
    is_pair = ends.shape == (2,) and ends.dtype.kind in "fiu"
    if not is_pair or not 0 < float(ends[1]) - float(ends[0]) < np.inf:
        raise ValueError(
            f"feature_range must be two finite numbers, the smaller first, not {feature_range!r}."
        )
    return ends.astype(np.float64)
