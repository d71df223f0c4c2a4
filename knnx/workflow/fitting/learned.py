"""The learned model. knnx.learning has the method."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from knnx.errors import InputError, Option
from knnx.learning import N_NEIGHBORS
from knnx.predict import Task
from knnx.settings import LEARNED, Settings
from knnx.tables import Features, Name, Table, require
from knnx.workflow.fitting.learned_encoder import LearnedEncoder
from knnx.workflow.fitting.pipeline import Answers, Voting
from knnx.workflow.fitting.plain import PlainPipeline
from knnx.workflow.fitting.space import Space
from knnx.workflow.progress import Progress


class LearnedPipeline(PlainPipeline):
    usual_weightings = ("kernel",)
    work_per_row = 1
    reads_text = True

    @classmethod
    def usual_ks(cls, max_k: int) -> list[int]:
        return [min(N_NEIGHBORS, max_k)]

    @classmethod
    def suited(cls, settings: Settings, table: Table) -> Settings | None:
        return settings

    @classmethod
    def require_leave_one_out(cls) -> None:
        option, learned = Option("cv", "loo"), Option("metric", LEARNED)
        raise InputError(option, " would repeat ", learned, " for every row. Use some folds.")

    def _fit(self, quick: bool, without_row: int | None, progress: Progress | None) -> None:
        self._adopt(LearnedEncoder.learn(self.table, self.targets, self.n_jobs, progress))

    def _restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._adopt(LearnedEncoder.restore(self.table, self.targets, dict(arrays)))
        require(bool(np.isfinite(self.residuals).all()), "learned distance")

    def _adopt(self, encoder: LearnedEncoder) -> None:
        self._encoder, self._trend = encoder, encoder.trend(self.table.features)
        self.space = Space(encoder, self.table.features, self.settings.include_ties, self.n_jobs)
        self._task = self._task_for(self.settings)

    def saved_arrays(self) -> dict[str, np.ndarray]:
        return self._encoder.learned_arrays()

    @property
    def learned_weights(self) -> dict[Name, float]:
        return self.column_weights

    def _task_for(self, settings: Settings) -> Task:
        task = self.targets.task(settings)
        return task if self._trend is None else replace(task, targets=task.targets - self._trend)

    def _answer(
        self,
        features: Features,
        with_shares: bool,
        leave_out: np.ndarray | None,
        progress: Progress | None,
    ) -> Answers:
        answers = super()._answer(features, with_shares, leave_out, progress)
        trend = self._encoder.trend(features)
        return answers if trend is None else Answers(answers.predicted + trend)

    def answer_each(
        self,
        features: Features,
        votes: Sequence[Settings],
        ks: Sequence[int],
        as_shares: bool,
        leave_out: np.ndarray | None = None,
        progress: Progress | None = None,
    ) -> list[np.ndarray]:
        answers = super().answer_each(features, votes, ks, as_shares, leave_out, progress)
        trend = self._encoder.trend(features)
        return answers if trend is None else [each + trend[:, None] for each in answers]

    def voting(self, features: Features) -> Voting:
        voting, trend = super().voting(features), self._encoder.trend(features)
        if trend is None:
            return voting
        return voting._replace(adjusted=self.residuals[voting.rows] + trend)
