"""The report of a regressor."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from knnx.workflow.display import amount, json_number, percent
from knnx.workflow.intervals import DEFAULT_COVERAGE, calibration_of, predict_intervals
from knnx.workflow.plots.figure import Panel
from knnx.workflow.plots.measurements import draw_predicted_against_actual
from knnx.workflow.reports.report import Report


class RegressionReport(Report):
    @property
    def mae(self) -> float:
        return self._score("mae")

    @property
    def rmse(self) -> float:
        return self._score("rmse")

    @property
    def r2(self) -> float:
        return self._score("r2")

    @property
    def median_percentage_error(self) -> float:
        """As a fraction, over the rows whose actual value is not 0."""
        return self._score("median_percentage_error")

    @cached_property
    def intervals(self) -> pd.DataFrame | None:
        """The `low` and `high` end of each test row's 90% prediction interval.

        There are none after cross-validation, or from very few training rows.
        """
        pipeline, outcome = self.model.pipeline, self.outcome
        if outcome.features is None or not calibration_of(pipeline).allows(DEFAULT_COVERAGE):
            return None
        ends = predict_intervals(
            pipeline, outcome.features, outcome.answers.predicted, DEFAULT_COVERAGE
        )
        return pd.DataFrame(ends, outcome.index, ["low", "high"])

    @property
    def coverage(self) -> float:
        """The share of the test rows whose interval holds the actual value."""
        if self.intervals is None:
            return np.nan
        actual, (low, high) = self.predictions["actual"].to_numpy(), self.intervals.to_numpy().T
        return float(np.mean((low <= actual) & (actual <= high)))

    @property
    def interval_width(self) -> float:
        """The median width of the intervals."""
        return np.nan if self.intervals is None else float(np.median(np.diff(self.intervals)))

    def _task_panels(self) -> list[Panel]:
        return [partial(draw_predicted_against_actual, predictions=self.predictions, r2=self.r2)]

    def _errors(self) -> pd.DataFrame:
        errors = self.outcome.answers.predicted - self._cards["mae"].truth
        columns = {"absolute error": np.abs(errors), "predicted minus actual": errors}
        return pd.DataFrame(columns).rename_axis(columns="Mean")

    def _details(self) -> dict[str, Any]:
        return {
            "coverage": json_number(self.coverage),
            "interval_width": json_number(self.interval_width),
        }

    def _score_rows(self) -> list[tuple[str, str, str]]:
        baselines = self.baselines
        rows = [
            self._score_row(name, f"always answering the mean gives {amount(baselines[name])}")
            for name in ("mae", "rmse", "r2")
        ]
        # Of labels on both sides of 0, a percentage means nothing.
        name, is_one_sided = "median_percentage_error", self._cards["mae"].truth.min() >= 0
        if self.scoring.name == name or (is_one_sided and not np.isnan(baselines[name])):
            remark = f"always answering the mean gives {percent(baselines[name])}"
            rows.append(self._score_row(name, remark))
        if self.intervals is None:
            return rows
        remark = (
            f"of the test rows lie in their {DEFAULT_COVERAGE:.0%} prediction interval; "
            f"median width {amount(self.interval_width)}"
        )
        return [*rows, ("Coverage", percent(self.coverage), remark)]
