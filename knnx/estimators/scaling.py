"""Min-max scaling."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from knnx.core.scale import extremes, rescale
from knnx.estimators.checks import as_matrix, describe_place, require_rows
from knnx.estimators.transformer import Transformer
from knnx.search import NotFiniteError, for_each_range

CHUNK_CELLS = 1 << 20  # About a millisecond of work: worth a thread, and quick to interrupt.


def column_extremes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's float64 minimum and maximum. NaN is skipped; a column of only NaN gets NaN."""
    parts = []

    def measure(start: int, stop: int) -> None:
        parts.append(extremes(_as_float(rows[start:stop])))

    for_each_range(measure, len(rows), _chunk_rows(rows), None)
    minima, maxima = np.array(parts).swapaxes(0, 1)
    low, high = minima.min(axis=0), maxima.max(axis=0)
    if (low == -np.inf).any() or (high == np.inf).any():
        _refuse_infinity(rows)
    # Adding 0 turns -0.0 into 0.0, so the result does not depend on which chunk ends first.
    return np.where(low <= high, low + 0, np.nan), np.where(low <= high, high + 0, np.nan)


def map_columns(
    rows: np.ndarray, source: np.ndarray, target: np.ndarray, clip: bool = False
) -> np.ndarray:
    """Map each column's `source` interval onto its `target`; both are float64 (columns, 2)."""
    result: np.ndarray = np.empty_like(rows, dtype=_float_type(rows))
    finite = []

    def convert(start: int, stop: int) -> None:
        chunk = _as_float(rows[start:stop])
        finite.append(rescale(chunk, result[start:stop], source, target, clip))

    for_each_range(convert, len(rows), _chunk_rows(rows), None)
    if not all(finite):
        _refuse_infinity(rows)
        place = tuple(np.argwhere(np.isinf(result))[0])
        raise ValueError(
            f"X, {describe_place(place)}: a value of magnitude {abs(rows[place]):.3g} overflows "
            f"{result.dtype} when it is scaled. It lies far outside the fitted range."
        )
    return result


def _float_type(rows: np.ndarray) -> type:
    return np.float32 if rows.dtype.type is np.float32 else np.float64


def _as_float(rows: np.ndarray) -> np.ndarray:
    return rows.astype(_float_type(rows), copy=not rows.flags.aligned)


def _chunk_rows(rows: np.ndarray) -> int:
    return max(1, CHUNK_CELLS // rows.shape[1])


def _refuse_infinity(rows: np.ndarray) -> None:
    infinite = np.argwhere(np.isinf(_as_float(rows)))
    if len(infinite):
        row, column = infinite[0].tolist()
        raise NotFiniteError(row, column, np.inf)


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
        self._learn(*column_extremes(rows), len(rows))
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
        return map_columns(rows, self._scaled_intervals(self.n_features_in_), self._intervals())

    @property
    def scale_(self) -> np.ndarray:
        """With `min_`: up to rounding, `transform(X)` is `X * scale_ + min_`."""
        low, high = self.feature_range
        return (high - low) / np.where(self.data_range_ == 0, np.inf, self.data_range_)

    @property
    def min_(self) -> np.ndarray:
        """Where 0 scales to."""
        return self.feature_range[0] - self.data_min_ * self.scale_

    def _transform(self, X: Any) -> np.ndarray:
        rows = self._rows(X)
        scaled = self._scaled_intervals(self.n_features_in_)
        return map_columns(rows, self._intervals(), scaled, self.clip)

    def _rows(self, X: Any) -> np.ndarray:
        self._require_fitted()
        rows = as_matrix(X)
        self._check_columns(X, rows.shape[1])
        return rows

    def _learn(self, low: np.ndarray, high: np.ndarray, n_rows: int) -> None:
        self._scaled_intervals(len(low))
        with np.errstate(over="ignore"):
            spans = high - low
        if (overflowed := np.isinf(spans)).any():
            column = overflowed.argmax()
            raise ValueError(
                f"Column {column} runs from {low[column]:.3g} to {high[column]:.3g}: a range of "
                "that magnitude overflows float64. Divide the column by a constant first."
            )
        self.data_min_, self.data_max_, self.data_range_ = low, high, spans
        self.n_samples_seen_ = n_rows

    def _intervals(self) -> np.ndarray:
        return np.ascontiguousarray(np.array([self.data_min_, self.data_max_], np.float64).T)

    def _scaled_intervals(self, n_columns: int) -> np.ndarray:
        """`feature_range`, checked, for each column."""
        ends = np.asarray(self.feature_range)
        is_pair = ends.shape == (2,) and ends.dtype.kind in "fiu"
        if not is_pair or not 0 < float(ends[1]) - float(ends[0]) < np.inf:
            raise ValueError(
                "feature_range must be two finite numbers, the smaller first, not "
                f"{self.feature_range!r}."
            )
        return np.full((n_columns, 2), ends, np.float64)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
