"""Score many settings on the same folds, with one search for each fold and metric.

A search for the largest k holds the neighbours of every smaller k, so one pass over them gives the
answer at each.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from knnx.inputs.checks import require_k
from knnx.predict import SCORINGS, Scoring, Task, Voters
from knnx.settings import Settings
from knnx.workflow.progress import Stages
from knnx.workflow.validation.dataset import Dataset
from knnx.workflow.validation.folds import Fold, largest_k
from knnx.workflow.validation.scorecard import Scorecard

DEFAULT_MAX_K = 30
MAX_SHARES_HELD = 1 << 24  # 128 MB, for all the test rows, classes and settings of one grid


@dataclass(frozen=True, eq=False)
class Grid:
    """Every combination of some ways to vote, with the metric and all else of `settings`."""

    settings: Settings
    weightings: Sequence[str]
    class_weights: Sequence[Any]
    ks: Sequence[int]

    @property
    def votes(self) -> list[Settings]:
        return [
            replace(self.settings, weights=weights, class_weight=class_weight)
            for weights, class_weight in product(self.weightings, self.class_weights)
        ]

    def parts(self, data: Dataset, folds: list[Fold], scoring: Scoring) -> list["Grid"]:
        """Grids of fewer ks, if the classes' shares at every k would take too much memory.

        A learned grid stays whole, since each part would learn its distances again.
        """
        if not scoring.needs_shares or self.settings.is_learned:
            return [self]
        n_tested = sum(len(fold.test) for fold in folds)
        shares_per_k = n_tested * (data.targets.n_classes or 1) * len(self.votes)
        step = max(1, MAX_SHARES_HELD // shares_per_k)
        return [replace(self, ks=self.ks[at : at + step]) for at in range(0, len(self.ks), step)]

    def n_rows_of_work(self, folds: list[Fold], n_rows: int) -> int:
        """For the progress bar. Learning counts as much as testing the rows that it learns from."""
        learning = sum(fold.n_training(n_rows) for fold in folds) * self.settings.is_learned
        return learning + sum(len(fold.test) for fold in folds)


@dataclass(frozen=True, eq=False)
class GridScores:
    """A row of `table` for each setting tried, and the best of them with its answers."""

    table: pd.DataFrame
    settings: Settings
    card: Scorecard


def score_grid(
    data: Dataset,
    folds: list[Fold],
    grid: Grid,
    scoring: Scoring,
    n_jobs: int | None,
    stages: Stages,
) -> GridScores:
    """Each score pools the test rows of all folds. Of equal scores, the first is the best."""
    for k in grid.ks:
        require_k(k, largest_k(folds, len(data.table)))
    by_fold = [_answers(data, fold, grid, scoring, n_jobs, stages) for fold in folds]
    tested = np.concatenate([fold.test for fold in folds])
    truth, clusters = data.targets.values[tested], data.clusters(tested)
    rows, best, best_card, best_merit = [], None, None, -np.inf
    for vote, *answers_by_fold in zip(grid.votes, *by_fold, strict=True):
        answers = np.concatenate(answers_by_fold).swapaxes(0, 1)
        for k, answers_at_k in zip(grid.ks, answers, strict=True):
            card = Scorecard(
                scoring, data.targets, truth, np.ascontiguousarray(answers_at_k), clusters
            )
            rows.append((vote.metric, vote.weights, vote.class_weight, int(k), card.score))
            if best is None or card.merit > best_merit:
                best, best_card, best_merit = replace(vote, n_neighbors=int(k)), card, card.merit
    assert best and best_card
    table = pd.DataFrame(
        rows, columns=["metric", "weights", "class_weight", "n_neighbors", scoring.name]
    )
    if scoring is SCORINGS["accuracy"]:
        table["n_correct"] = (table["accuracy"] * len(truth)).round().astype(np.int64)
    is_varied = len(grid.class_weights) > 1
    return GridScores(table if is_varied else table.drop(columns="class_weight"), best, best_card)


def _answers(
    data: Dataset, fold: Fold, grid: Grid, scoring: Scoring, n_jobs: int | None, stages: Stages
) -> list[np.ndarray]:
    """For each of the grid's votes, an array of (test rows, ks), with classes last for shares."""
    settings = replace(grid.settings, n_neighbors=int(max(grid.ks)))
    learning = stages.next(fold.n_training(len(data.table))) if settings.is_learned else None
    pipeline = data.fit(settings, n_jobs, fold, learning)
    tasks = [pipeline.targets.task(vote, pipeline.trend) for vote in grid.votes]
    answer = Task.estimate_each_k if scoring.needs_shares else Task.predict_each_k

    def answer_all(voters: Voters) -> tuple[np.ndarray, ...]:
        return tuple(
            _narrowed(answer(task, voters, grid.ks, n_jobs)).swapaxes(0, 1) for task in tasks
        )

    values = data.table.values[fold.test]
    answers = pipeline.search(
        answer_all, values, leave_out=fold.leave_out, progress=stages.next(len(values))
    )
    trend = pipeline.encoder.trend(values)
    trend = None if trend is None else trend[:, None]
    return [pipeline.targets.with_trend(each, trend) for each in answers]


def _narrowed(answers: np.ndarray) -> np.ndarray:
    """Every row's answer under every setting is kept, so class codes take half the room."""
    return answers.astype(np.int32) if answers.dtype.kind == "i" else answers
