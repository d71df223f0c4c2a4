"""Prediction intervals for regression, by conformal prediction.

Cross-validation on the training rows gives some errors. Each is divided by the spread of the labels
around its row, so that intervals are wide where neighbours disagree. A quantile of these ratios,
times a new row's spread, is half the width of its interval. That is on the model's own scale, so
on a log scale an interval is lopsided. Beyond the training rows' range it is wider still.
"""

from dataclasses import dataclass, replace
from math import ceil
from numbers import Real

import numpy as np

from knnx.errors import InputError, Option
from knnx.hashing import row_hashes
from knnx.predict import Regress, sorted_mean
from knnx.tables import Features, Table
from knnx.workflow.fitting.pipeline import Pipeline
from knnx.workflow.validation.dataset import Dataset, enough_folds
from knnx.workflow.validation.folds import Fold
from knnx.workflow.widening import Widening

DEFAULT_COVERAGE = 0.9
N_ERRORS = 1000  # enough to place a 90% quantile within a point or two
FORWARD_FOLDS = 3  # Each then looks as far ahead as a hold-out would.
MAX_FORWARD_GROUPS = 40  # Errors of one week are alike, so many rows are still few trials.
SPREAD_NEIGHBORS = 20
SPREAD_FLOOR = 0.25  # times the mean spread, added to each: twenty rows may agree by chance


@dataclass(frozen=True, eq=False)
class Calibration:
    """The absolute error and the spread of each row that cross-validation tested.

    They count as `n_groups` independent ones, since errors of one group may be alike.
    """

    errors: np.ndarray
    spreads: np.ndarray
    n_groups: int

    def allows(self, coverage: float) -> bool:
        return self._rank(coverage, len(self.errors)) <= len(self.errors)

    def half_widths(self, spreads: np.ndarray, coverage: float) -> np.ndarray:
        ratios = np.sort(self.ratios)
        rank = self._rank(coverage, min(self.n_groups, len(ratios)))
        return ratios[min(rank, len(ratios)) - 1] * (spreads + self._floor)

    @property
    def ratios(self) -> np.ndarray:
        return self.errors / (self.spreads + self._floor)

    @property
    def _floor(self) -> float:
        return SPREAD_FLOOR * self.spreads.mean() or 1.0

    def _rank(self, coverage: float, n_groups: int) -> int:
        """The new row counts as one more group."""
        n_errors = len(self.errors)
        return (
            max(1, ceil(round((n_errors + n_errors / n_groups) * coverage, 9))) if n_errors else 1
        )


class Intervals:
    """All that a pipeline's intervals need, so that one row costs no pass over the table."""

    def __init__(self, pipeline: Pipeline, calibration: Calibration) -> None:
        self.calibration, self.spread = calibration, Spread(pipeline.residuals)
        self.widening = Widening(pipeline.table.values, pipeline.targets.values, pipeline.extent)
        self.lowest = 0 if pipeline.targets.values.min() >= 0 else -np.inf


class Spread:
    """The standard deviation of the labels of a row's nearest rows, less their trend."""

    def __init__(self, residuals: np.ndarray) -> None:
        centred = residuals - sorted_mean(residuals)
        self._scale = np.abs(centred).max() or 1.0  # keeps the squares in range
        scaled = centred / self._scale
        self._moments = Regress(np.column_stack([scaled, scaled**2]))

    def around(
        self, features: Features, pipeline: Pipeline, k: int = SPREAD_NEIGHBORS
    ) -> np.ndarray:
        k = min(k, len(pipeline.table))
        (means,) = pipeline.space.search(
            lambda voters: (self._moments.predict(voters),), features, k
        )
        return self._scale * np.sqrt((means[:, 1] - means[:, 0] ** 2).clip(0))


def predict_intervals(
    pipeline: Pipeline, features: Features, predicted: np.ndarray, coverage: float
) -> np.ndarray:
    """A low and a high end for each row. The low end is not negative unless a label is."""
    require_intervals(pipeline, coverage)
    intervals = _intervals_of(pipeline)
    spreads = intervals.spread.around(features, pipeline)
    half_widths = intervals.calibration.half_widths(spreads, coverage)
    middles = pipeline.scale.forward(predicted)
    ends = pipeline.scale.inverse(np.column_stack([middles - half_widths, middles + half_widths]))
    ends = intervals.widening.widened(ends, predicted, features.values)
    return np.maximum(ends, intervals.lowest)


def require_intervals(pipeline: Pipeline, coverage: float) -> None:
    if pipeline.targets.task_name != Regress.name:
        raise InputError("Intervals are for regression, and this model predicts classes.")
    if not isinstance(coverage, Real) or not 0 < coverage < 1:
        raise InputError(Option("coverage"), f" must be between 0 and 1, not {coverage!r}.")
    if not (calibration := calibration_of(pipeline)).allows(coverage):
        raise InputError(
            f"The model's errors were measured on {len(calibration.errors):,} rows, too few for ",
            Option("coverage", coverage),
            ". Ask for less.",
        )


def calibration_of(pipeline: Pipeline) -> Calibration:
    return _intervals_of(pipeline).calibration


def _intervals_of(pipeline: Pipeline) -> Intervals:
    if pipeline.intervals is None:
        pipeline.intervals = Intervals(pipeline, _calibrate(pipeline))
    return pipeline.intervals


def count_groups(table: Table) -> int:
    return len(table if table.groups is None else np.unique(table.groups))


def _calibrate(pipeline: Pipeline) -> Calibration:
    data = Dataset.of(pipeline)
    if not data.in_time:  # The folds must not depend on the order of the table.
        data = data.take(row_hashes(data.table.values, data.targets.values).argsort())
    try:
        folds = (
            _forward_folds(data) if data.in_time else enough_folds(data.folds(None), N_ERRORS, data)
        )
    except InputError:  # too few rows or groups to split
        return Calibration(np.empty(0), np.empty(0), 1)
    measured = [_errors_and_spreads(pipeline, data, fold) for fold in folds]
    errors, spreads = np.hstack(measured)
    calibration = Calibration(errors, spreads, count_groups(data.table))
    if not data.in_time:
        return calibration
    periods = np.split(calibration.ratios, np.cumsum([len(fold.test) for fold in folds])[:-1])
    n_groups = min(calibration.n_groups, MAX_FORWARD_GROUPS)
    return Calibration(errors * _growth(periods), spreads, n_groups)


def _growth(periods: list[np.ndarray]) -> float:
    """How much larger to expect the next period's errors than those of all periods together.

    Errors that rise, as with prices, go on rising. Where periods differ, the next may be worse.
    """
    pooled = np.quantile(np.concatenate(periods), DEFAULT_COVERAGE)
    *earlier, last = (np.quantile(ratios, DEFAULT_COVERAGE) for ratios in periods)
    if not (earlier and pooled):
        return 1.0
    return float(max(pooled, last + max(0, last - earlier[0]) / len(earlier)) / pooled)


def _forward_folds(data: Dataset) -> list[Fold]:
    """Some rows of every period, since one period alone may be a calm one."""
    folds = data.folds(min(FORWARD_FOLDS, count_groups(data.table) - 1))
    return [replace(fold, test=fold.test[:: len(fold.test) // N_ERRORS + 1]) for fold in folds]


def _errors_and_spreads(pipeline: Pipeline, data: Dataset, fold: Fold) -> np.ndarray:
    fitted = data.fit(pipeline.settings, pipeline.n_jobs, fold, quick=True)
    features, scale = data.table.features[fold.test], pipeline.scale
    predicted, actual = fitted.predict(features).predicted, data.targets.values[fold.test]
    # Among a fold's fewer rows, fewer neighbours fill the same neighbourhood.
    share = max(len(fitted.table) / len(pipeline.table), 0.5)
    spreads = Spread(fitted.residuals).around(features, fitted, round(share * SPREAD_NEIGHBORS))
    if fitted.scale != scale and fitted.residuals.std():  # The fold chose another scale.
        spreads *= pipeline.residuals.std() / fitted.residuals.std()
    return np.array([np.abs(scale.forward(predicted) - scale.forward(actual)), spreads])
