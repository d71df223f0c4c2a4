"""The report of a regressor."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from knnx.workflow import plots
from knnx.workflow.display import amount, json_number, percent
from knnx.workflow.intervals import DEFAULT_COVERAGE, calibration_of, predict_intervals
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

    def panels(self) -> list[plots.Panel]:
        return [
            partial(plots.draw_predicted_against_actual, predictions=self.predictions, r2=self.r2)
        ]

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
        if self.intervals is None:
            return rows
        remark = (
            f"of the test rows lie in their {DEFAULT_COVERAGE:.0%} prediction interval; "
            f"median width {amount(self.interval_width)}"
        )
        return [*rows, ("Coverage", percent(self.coverage), remark)]
