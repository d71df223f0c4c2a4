"""The plain model: a fixed metric on scaled columns, and a vote of the k nearest rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from knnx.predict import Task, Voters
from knnx.settings import Settings
from knnx.tables import Features, Table
from knnx.workflow.fitting.pipeline import Answers, Pipeline, Voting
from knnx.workflow.fitting.scaling_encoder import ScalingEncoder, costly_categories
from knnx.workflow.progress import Progress

USUAL_MAX_K = 30


class PlainPipeline(Pipeline):
    usual_weightings: ClassVar[Sequence[str]] = ("uniform", "distance")
    work_per_row = 0
    reads_text = False

    @classmethod
    def usual_ks(cls, max_k: int) -> list[int]:
        return list(range(1, min(USUAL_MAX_K, max_k) + 1))

    @classmethod
    def suited(cls, settings: Settings, table: Table) -> Settings | None:
        unused = {table.schema.names[at]: 0.0 for at in costly_categories(table)}
        if len(unused) + len(table.contents) == len(table.schema.columns):
            return None
        return replace(settings, column_weights=unused | (settings.column_weights or {}) or None)

    @classmethod
    def require_leave_one_out(cls) -> None:
        pass

    def _fit(self, quick: bool, without_row: int | None, progress: Progress | None) -> None:
        values, settings = self.table.values, self.settings
        known = values if without_row is None else np.delete(values, without_row, axis=0)
        self.encoder = ScalingEncoder(self.table.schema, known, settings)
        # Built now, so that it is the fit that refuses a bad setting or a wild value.
        _ = self._task, self.space

    def _restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._fit(False, None, None)

    def saved_arrays(self) -> dict[str, np.ndarray]:
        return {}

    @cached_property
    def _task(self) -> Task:
        return self._task_for(self.settings)

    def _task_for(self, settings: Settings) -> Task:
        return self.targets.task(settings)

    def _answer(
        self,
        features: Features,
        with_shares: bool,
        leave_out: np.ndarray | None,
        progress: Progress | None,
    ) -> Answers:
        task, n_jobs = self._task, self.n_jobs
        steps = (task.predict, task.estimate) if with_shares else (task.predict,)

        def answer(voters: Voters) -> tuple[np.ndarray, ...]:
            return tuple([step(voters, n_jobs) for step in steps])

        k = self.settings.n_neighbors
        return Answers(*self.space.search(answer, features, k, leave_out, progress))

    def answer_each(
        self,
        features: Features,
        votes: Sequence[Settings],
        ks: Sequence[int],
        as_shares: bool,
        leave_out: np.ndarray | None = None,
        progress: Progress | None = None,
    ) -> list[np.ndarray]:
        """A search for the largest k holds the neighbours of every smaller k."""
        tasks = [self._task_for(vote) for vote in votes]
        each_k = Task.estimate_each_k if as_shares else Task.predict_each_k

        def answer(voters: Voters) -> tuple[np.ndarray, ...]:
            found = (each_k(task, voters, ks, self.n_jobs) for task in tasks)
            return tuple(_narrowed(answers).swapaxes(0, 1) for answers in found)

        return list(self.space.search(answer, features, max(ks), leave_out, progress))

    def voting(self, features: Features, code: int) -> Voting:
        voters = self.space.voters(features, self.settings.n_neighbors)
        rows, distances, weights = self._task.explain(voters)
        labels = self.targets.values[rows]
        if self.targets.n_classes is None:
            return Voting(rows, distances, weights, labels, "label")
        return Voting(rows, distances, weights, (labels == code).astype(np.float64), "share")

    def totals(self, features: Features, code: int) -> np.ndarray:
        predicted, shares = self._answer(features, self.targets.n_classes is not None, None, None)
        return predicted if shares is None else shares[:, code]

    @property
    def residuals(self) -> np.ndarray:
        return self._task.targets


def _narrowed(answers: np.ndarray) -> np.ndarray:
    """Every row's answer under every setting is kept, so class codes take half the room."""
    return answers.astype(np.int32) if answers.dtype.kind == "i" else answers
