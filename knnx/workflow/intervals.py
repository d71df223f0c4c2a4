"""Prediction intervals for regression, by conformal prediction.

Cross-validation on the training rows gives some errors. Each is divided by the spread of the labels
around its row, so that intervals are wide where neighbours disagree. A quantile of these ratios,
times a new row's spread, is half the width of its interval.
"""

from dataclasses import dataclass
from math import ceil
from numbers import Real

import numpy as np

from knnx.errors import InputError, Option
from knnx.predict import Regress
from knnx.tables import Features
from knnx.workflow.fitting.matching import row_hashes
from knnx.workflow.fitting.pipeline import Pipeline
from knnx.workflow.validation.dataset import Dataset, enough_folds

DEFAULT_COVERAGE = 0.9
N_ERRORS = 1000  # enough to place a 90% quantile within a point or two
SPREAD_NEIGHBORS = 20
SPREAD_FLOOR = 0.25  # times the mean spread, added to each: twenty rows may agree by chance


@dataclass(frozen=True, eq=False)
class Calibration:
    """The absolute error and the spread of each row that cross-validation tested."""

    errors: np.ndarray
    spreads: np.ndarray

    def allows(self, coverage: float) -> bool:
        return self._rank(coverage, len(self.errors)) <= len(self.errors)

    def half_widths(self, spreads: np.ndarray, coverage: float, n_groups: int) -> np.ndarray:
        floor = SPREAD_FLOOR * self.spreads.mean() or 1.0
        ratios = np.sort(self.errors / (self.spreads + floor))
        rank = self._rank(coverage, min(n_groups, len(ratios)))
        return ratios[min(rank, len(ratios)) - 1] * (spreads + floor)

    def _rank(self, coverage: float, n_groups: int) -> int:
        """The new row counts as one more group, since the errors within a group may be alike."""
        n_errors = len(self.errors)
        return (
            max(1, ceil(round((n_errors + n_errors / n_groups) * coverage, 9))) if n_errors else 1
        )


class Intervals:
    """All that a pipeline's intervals need, so that one row costs no pass over the table."""

    def __init__(self, pipeline: Pipeline, calibration: Calibration) -> None:
        groups = pipeline.table.groups
        self.calibration, self.spread = calibration, Spread(pipeline.residuals)
        self.n_groups = len(pipeline.table if groups is None else np.unique(groups))
        self.lowest = 0 if pipeline.targets.values.min() >= 0 else -np.inf


class Spread:
    """The standard deviation of the labels of a row's nearest rows, less their trend."""

    def __init__(self, residuals: np.ndarray) -> None:
        centred = residuals - Regress(residuals).baseline()
        self._scale = np.abs(centred).max() or 1.0  # keeps the squares in range
        scaled = centred / self._scale
        self._moments = Regress(np.column_stack([scaled, scaled**2]))

    def around(self, features: Features, pipeline: Pipeline) -> np.ndarray:
        k = min(SPREAD_NEIGHBORS, len(pipeline.table))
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
    half_widths = intervals.calibration.half_widths(spreads, coverage, intervals.n_groups)
    lows = np.maximum(predicted - half_widths, intervals.lowest)
    return np.column_stack([lows, predicted + half_widths])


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


def _calibrate(pipeline: Pipeline) -> Calibration:
    table, targets, settings = pipeline.table, pipeline.targets, pipeline.settings
    data = Dataset.of(pipeline)
    if data.shuffle:  # The folds must not depend on the order of the table.
        data = data.take(row_hashes(table.values, targets.values).argsort())
    try:
        folds = enough_folds(data.folds(None), N_ERRORS, data)
    except InputError:  # too few rows or groups to split
        return Calibration(np.empty(0), np.empty(0))
    errors, spreads = [], []
    for fold in folds:
        fitted = data.fit(settings, pipeline.n_jobs, fold)
        features = data.table.features[fold.test]
        errors.append(np.abs(fitted.predict(features).predicted - data.targets.values[fold.test]))
        spreads.append(Spread(fitted.residuals).around(features, fitted))
    return Calibration(np.concatenate(errors), np.concatenate(spreads))
