"""Min-max scaling."""

from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from knnx.errors import InputError, MagnitudeError, OptionName
from knnx.estimators.transformer import Transformer
from knnx.inputs.checks import require_flag
from knnx.inputs.columns import Columns
from knnx.inputs.features import as_matrix, require_rows
from knnx.search.scaling import column_extremes, map_columns


class Ranges(NamedTuple):
    """What one `fit` learned: each column's interval in the data, and once it is scaled."""

    columns: Columns
    data: np.ndarray
    scaled: np.ndarray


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

    if TYPE_CHECKING:  # Set by `fit`; they are no parameters.
        data_min_: np.ndarray = field(init=False)
        data_max_: np.ndarray = field(init=False)
        data_range_: np.ndarray = field(init=False)
        n_samples_seen_: int = field(init=False)
        _fitted_range: np.ndarray = field(init=False)

    def fit(self, X: Any, y: Any = None) -> "MinMaxScaler":
        """Learn each column's minimum and maximum. `y` is ignored."""
        rows = self._read(X)
        extremes, n_rows = self._survey(rows)
        require_rows(n_rows)
        self._learn(extremes, n_rows, Columns.of(X, rows))
        return self

    def partial_fit(self, X: Any, y: Any = None) -> "MinMaxScaler":
        """Widen the fitted ranges to take in more rows. `y` is ignored."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        rows, ranges = self._read(X), self._ranges()
        ranges.columns.check(X, rows, self)
        extremes, n_rows = self._survey(rows)
        widened = column_extremes(np.vstack([extremes, ranges.data]))
        self._learn(widened, self.n_samples_seen_ + n_rows, ranges.columns)
        return self

    def inverse_transform(self, X: Any) -> Any:
        """Scaled rows, back in their own units."""
        ranges, rows = self._ranges(), self._read(X)
        ranges.columns.check_count(rows, self)
        return self._map(rows, ranges.scaled, ranges.data, False)

    @property
    def scale_(self) -> np.ndarray:
        """With `min_`: up to rounding, `transform(X)` is `X * scale_ + min_`."""
        low, high = self._fitted_range
        return (high - low) / np.where(self.data_range_ == 0, np.inf, self.data_range_)

    @property
    def min_(self) -> np.ndarray:
        """Where 0 scales to."""
        return self._fitted_range[0] - self.data_min_ * self.scale_

    def _transform(self, X: Any) -> Any:
        ranges, rows = self._ranges(), self._read(X)
        ranges.columns.check(X, rows, self)
        return self._map(rows, ranges.data, ranges.scaled, self.clip)

    # The Dask scaler replaces these three steps, and shares the rest.

    def _read(self, X: Any) -> Any:
        return as_matrix(X)

    def _survey(self, rows: Any) -> tuple[np.ndarray, int]:
        """The columns' intervals, and the number of rows."""
        return column_extremes(rows), len(rows)

    def _map(self, rows: Any, source: np.ndarray, target: np.ndarray, clip: bool) -> Any:
        return map_columns(rows, source, target, clip)

    def _learn(self, extremes: np.ndarray, n_rows: int, columns: Columns) -> None:
        require_flag("clip", self.clip)
        low, high = extremes
        with np.errstate(over="ignore"):
            spans = high - low
        if (overflowed := np.isinf(spans)).any():
            column = overflowed.argmax()
            raise MagnitudeError(
                f"Column {column} runs from {low[column]:.3g} to {high[column]:.3g}: a range of "
                "that magnitude overflows float64. Divide the column by a constant first."
            )
        self._set_fitted(
            columns,
            data_min_=low,
            data_max_=high,
            data_range_=spans,
            n_samples_seen_=n_rows,
            _fitted_range=_as_interval(self.feature_range),
        )

    def _ranges(self) -> Ranges:
        """Read from the public attributes, which a program may have assigned to."""
        self._require_fitted()
        fitted = vars(self).copy()  # In one step, since another thread may be refitting.
        data = np.array([fitted["data_min_"], fitted["data_max_"]], np.float64)
        return Ranges(
            fitted["_columns"], data, np.full(data.shape, fitted["_fitted_range"][:, None])
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _as_interval(feature_range: Any) -> np.ndarray:
    ends = np.asarray(feature_range)
    is_pair = ends.shape == (2,) and ends.dtype.kind in "fiu"
    if not is_pair or not 0 < float(ends[1]) - float(ends[0]) < np.inf:
        raise InputError(
            OptionName("feature_range"),
            f" must be two finite numbers, the smaller first, not {feature_range!r}.",
        )
    return ends.astype(np.float64)
