"""Prediction intervals for regression, by conformal prediction.

Cross-validation on the training rows gives some errors. Each is divided by the spread of the labels
around its row, so that intervals are wide where neighbours disagree. A quantile of these ratios,
times a new row's spread, is half the width of its interval.
"""

from dataclasses import dataclass, replace
from math import ceil
from numbers import Real

import numpy as np

from knnx.errors import InputError, Option
from knnx.predict import Regress
from knnx.workflow.fitting.matching import fingerprints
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


def predict_intervals(
    pipeline: Pipeline, values: np.ndarray, predicted: np.ndarray, coverage: float
) -> np.ndarray:
    """A low and a high end for each row. The low end is not negative unless a label is."""
    require_intervals(pipeline, coverage)
    groups = pipeline.table.groups
    n_groups = len(pipeline.table) if groups is None else np.count_nonzero(np.bincount(groups))
    half_widths = calibration_of(pipeline).half_widths(
        _spreads(pipeline, values), coverage, int(n_groups)
    )
    lowest = 0 if pipeline.targets.values.min() >= 0 else -np.inf
    return np.column_stack([np.maximum(predicted - half_widths, lowest), predicted + half_widths])


def require_intervals(pipeline: Pipeline, coverage: float) -> None:
    if pipeline.task.name != Regress.name:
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
    if pipeline.calibration is None:
        pipeline.calibration = _calibrate(pipeline)
    return pipeline.calibration


def _calibrate(pipeline: Pipeline) -> Calibration:
    table, targets, settings = pipeline.table, pipeline.targets, pipeline.settings
    data = Dataset.of(pipeline)
    if data.shuffle:  # The folds must not depend on the order of the table.
        data = data.take(fingerprints(table.values, targets.values).argsort())
    try:
        folds = enough_folds(data.folds(None), N_ERRORS, data)
    except InputError:  # too few rows or groups to split
        return Calibration(np.empty(0), np.empty(0))
    errors, spreads = [], []
    for fold in folds:
        k = min(settings.n_neighbors, fold.n_training(len(table)))
        fitted = data.fit(replace(settings, n_neighbors=k), pipeline.n_jobs, fold)
        values = data.table.values[fold.test]
        errors.append(np.abs(fitted.predict(values).predicted - data.targets.values[fold.test]))
        spreads.append(_spreads(fitted, values))
    return Calibration(np.concatenate(errors), np.concatenate(spreads))


def _spreads(pipeline: Pipeline, values: np.ndarray) -> np.ndarray:
    """The standard deviation of the labels of each row's nearest rows, less their trend."""
    centred = pipeline.task.targets - pipeline.task.baseline()
    scale = np.abs(centred).max() or 1.0  # keeps the squares in range
    moments = Regress(np.column_stack([centred / scale, (centred / scale) ** 2]))
    (means,) = pipeline.search(
        lambda voters: (moments.predict(voters),),
        values,
        k=min(SPREAD_NEIGHBORS, len(pipeline.table)),
    )
    return scale * np.sqrt((means[:, 1] - means[:, 0] ** 2).clip(0))
