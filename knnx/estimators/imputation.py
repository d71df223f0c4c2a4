"""`KNNImputer`."""

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from knnx.errors import InputError, OptionName
from knnx.estimators.transformer import Transformer
from knnx.inputs.checks import require_count, require_flag
from knnx.inputs.columns import Columns
from knnx.inputs.features import as_matrix, require_rows
from knnx.inputs.interop import is_missing
from knnx.predict import Weighting, require_weighting
from knnx.predict.donors import Donors
from knnx.search import Metric, require_finite, require_size, resolve_metric, thread_count
from knnx.search.metrics.base import FAMILIES
from knnx.search.metrics.function import Function


class Indicator(NamedTuple):
    features_: np.ndarray  # the columns that had a gap in `fit`


class ImputerState(NamedTuple):
    """All that one `fit` learned. A call reads it once, so it never mixes two fits."""

    columns: Columns
    donors: Donors
    marker: float  # what stands in a gap
    kept: np.ndarray  # the input columns that the output has
    indicated: np.ndarray  # the input columns that also get a column of gap indicators


@dataclass(eq=False, repr=False, kw_only=True)
class KNNImputer(Transformer):
    """Fills each gap with the mean of the k nearest training rows that have that column.

    A row that shares no column with any of them gets the column's mean.

    Parameters
    ----------
    missing_values : the number that marks a gap. NaN also stands for None and pandas' NA.
    n_neighbors : k.
    weights : as in `KNeighborsRegressor`.
    metric : "nan_euclidean", or a function of two rows and the keyword `missing_values`.
    copy : with False, `transform` also fills the gaps of a float32 or float64 array in place.
    add_indicator : whether to append a column of 0 and 1 for each column with a gap in `fit`.
    keep_empty_features : whether a column with no value in `fit` is set to 0 or, by default,
        dropped.
    n_jobs : the number of threads. The default is every core that the process may use.
    """

    missing_values: Any = np.nan
    n_neighbors: int = 5
    weights: Weighting = "uniform"
    metric: Any = "nan_euclidean"
    copy: bool = True
    add_indicator: bool = False
    keep_empty_features: bool = False
    n_jobs: int | None = None

    if TYPE_CHECKING:  # Set by `fit`; it is no parameter.
        _state: ImputerState = field(init=False)

    def fit(self, X: Any, y: Any = None) -> "KNNImputer":
        """Copy the rows of `X`, which may have gaps themselves. `y` is ignored."""
        self._check_settings()
        marker = self._marker()
        rows, gaps = _read(X, marker)
        require_rows(len(rows))
        columns = Columns.of(X, rows)
        donors = Donors(rows, gaps, self._metric(marker), self.n_jobs)
        kept = np.flatnonzero((donors.counts > 0) | self.keep_empty_features)
        indicated = np.flatnonzero((donors.counts < len(rows)) & self.add_indicator)
        self._set_fitted(
            columns,
            _state=ImputerState(columns, donors, marker, kept, indicated),
            indicator_=Indicator(indicated) if self.add_indicator else None,
        )
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that are kept, then `missingindicator_` and a name."""
        names = super().get_feature_names_out(input_features)
        indicators = [f"missingindicator_{name}" for name in names[self._state.indicated]]
        return np.array([*names[self._state.kept], *indicators], dtype=object)

    def _transform(self, X: Any) -> np.ndarray:
        self._require_fitted()
        self._check_settings()
        state = self._state
        rows, gaps = _read(X, state.marker)
        state.columns.check(X, rows, self)
        filled = state.donors.filled(rows, gaps, int(self.n_neighbors), self.weights, self.n_jobs)
        if not self.copy and rows is X and rows.flags.writeable:
            rows[:, state.kept] = filled[:, state.kept]
        if len(state.kept) < rows.shape[1]:
            filled = filled[:, state.kept]
        return np.hstack([filled, gaps[:, state.indicated]]) if len(state.indicated) else filled

    def _check_settings(self) -> None:
        require_count("n_neighbors", self.n_neighbors)
        require_weighting(self.weights)
        for name in "copy", "add_indicator", "keep_empty_features":
            require_flag(name, getattr(self, name))
        if self.n_jobs is not None:
            thread_count(self.n_jobs)

    def _marker(self) -> float:
        value = self.missing_values
        if isinstance(value, Real) and not math.isinf(value):
            return float(value)
        if np.ndim(value) == 0 and is_missing(value):
            return math.nan
        raise InputError(
            OptionName("missing_values"), f" must be NaN or a finite number, not {value!r}."
        )

    def _metric(self, marker: float) -> Metric:
        if callable(self.metric):
            return Function(self.metric, {"missing_values": marker}, allows_nan=True)
        family = FAMILIES.get(self.metric) if isinstance(self.metric, str) else None
        if family is None or not family.allows_nan:
            raise InputError(
                OptionName("metric"),
                f' must be "nan_euclidean" or a function, not {self.metric!r}.',
            )
        return resolve_metric(self.metric, params={"missing_values": marker})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = is_missing(self.missing_values)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _read(X: Any, marker: float) -> tuple[np.ndarray, np.ndarray]:
    """`X` as float32 or float64, and the mask of its gaps."""
    given = as_matrix(X)
    require_size(*given.shape)
    rows = given if given.dtype == np.float32 else given.astype(np.float64, copy=False)
    require_finite(rows, allow_nan=math.isnan(marker))
    if math.isnan(marker):
        return rows, np.isnan(rows)
    with np.errstate(over="ignore"):  # The marker may be beyond a narrow dtype's range.
        gaps = given == marker  # In the caller's dtype, which may hold the marker rounded.
    return rows if rows is given else np.where(gaps, marker, rows), gaps
