"""Score many settings on the same folds, with one fit for each fold and metric."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from knnx.inputs.checks import require_k
from knnx.predict import SCORINGS, Scoring
from knnx.settings import Settings
from knnx.workflow.fitting.kinds import pipeline_type
from knnx.workflow.progress import Stages
from knnx.workflow.validation.dataset import Dataset
from knnx.workflow.validation.folds import Fold, largest_k
from knnx.workflow.validation.scorecard import Scorecard

MAX_SHARES_HELD = 1 << 24  # 128 MB, for all the test rows, classes and settings of one grid


@dataclass(frozen=True, eq=False)
class Grid:
    """Every combination of some ways to vote, with the metric and all else of `settings`."""

    settings: Settings
    weightings: Sequence[str]
    costs: Sequence[Any]
    ks: Sequence[int]

    @property
    def votes(self) -> list[Settings]:
        return [
            replace(self.settings, weights=weights, costs=costs)
            for weights, costs in product(self.weightings, self.costs)
        ]

    @property
    def work_per_row(self) -> int:
        return pipeline_type(self.settings).work_per_row

    def needs_shares(self, scoring: Scoring) -> bool:
        return scoring.needs_shares or any(costs is not None for costs in self.costs)

    def parts(self, data: Dataset, folds: list[Fold], scoring: Scoring) -> list["Grid"]:
        """Grids of fewer ks, if the classes' shares at every k would take too much memory.

        It stays whole if a fit is work, since each part would fit again.
        """
        if not self.needs_shares(scoring) or self.work_per_row:
            return [self]
        n_tested = sum(len(fold.test) for fold in folds)
        shares_per_k = n_tested * (data.targets.n_classes or 1) * len(self.weightings)
        step = max(1, MAX_SHARES_HELD // shares_per_k)
        return [replace(self, ks=self.ks[at : at + step]) for at in range(0, len(self.ks), step)]

    def n_rows_of_work(self, folds: list[Fold], n_rows: int) -> int:
        """For the progress bar."""
        learning = sum(fold.n_training(n_rows) for fold in folds) * self.work_per_row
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
    weights = data.targets.take(tested).weights
    rows, best, best_card, best_merit = [], None, None, -np.inf
    for vote, *answers_by_fold in zip(grid.votes, *by_fold, strict=True):
        answers = np.concatenate(answers_by_fold).swapaxes(0, 1)
        for k, answers_at_k in zip(grid.ks, answers, strict=True):
            card = Scorecard(
                scoring, data.targets, truth, np.ascontiguousarray(answers_at_k), clusters, weights
            )
            rows.append((vote.metric, vote.weights, vote.costs, int(k), card.score))
            if best is None or card.merit > best_merit:
                best, best_card, best_merit = replace(vote, n_neighbors=int(k)), card, card.merit
    assert best and best_card
    table = pd.DataFrame(rows, columns=["metric", "weights", "costs", "n_neighbors", scoring.name])
    if scoring is SCORINGS["accuracy"] and weights is None:
        table["n_correct"] = (table["accuracy"] * len(truth)).round().astype(np.int64)
    is_varied = len(grid.costs) > 1
    return GridScores(table if is_varied else table.drop(columns="costs"), best, best_card)


def _answers(
    data: Dataset, fold: Fold, grid: Grid, scoring: Scoring, n_jobs: int | None, stages: Stages
) -> list[np.ndarray]:
    """For each of the grid's votes, an array of (test rows, ks), with classes last for shares."""
    settings = replace(grid.settings, n_neighbors=int(max(grid.ks)))
    work_of_fit = grid.work_per_row * fold.n_training(len(data.table))
    pipeline = data.fit(settings, n_jobs, fold, stages.next(work_of_fit), quick=True)
    features = data.table.features[fold.test]
    progress = stages.next(len(features))
    votes = [replace(settings, weights=weights) for weights in grid.weightings]
    as_shares = grid.needs_shares(scoring)
    answers = pipeline.answer_each(features, votes, grid.ks, as_shares, fold.leave_out, progress)
    if scoring.needs_shares or not as_shares:
        return [each for each in answers for _ in grid.costs]
    factors = [pipeline.targets.class_factors("costs", costs) for costs in grid.costs]
    return [
        (shares if factor is None else shares * factor).argmax(axis=-1).astype(np.int32)
        for shares, factor in product(answers, factors)
    ]
