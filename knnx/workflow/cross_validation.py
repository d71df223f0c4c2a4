"""Score many settings on the same folds, with one search for each fold and metric.

Neighbours have a total order, so the first k of the most that any setting wants are exactly the
k that a search for k would find. One pass over them gives the vote at every k.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from knnx.estimators.checks import is_whole, require_k
from knnx.estimators.splitting import as_generator
from knnx.estimators.voting import nearest_wins, neighbor_weights, running_winners
from knnx.search.results import without_self
from knnx.tables import Table
from knnx.workflow.pipeline import Pipeline, Progress, Space, classes_of
from knnx.workflow.settings import Settings

DEFAULT_FOLDS = 5
DEFAULT_MAX_K = 30


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows to score, and the rows that score them.

    Without `training`, each test row is scored by all rows but itself.
    """

    training: np.ndarray | None
    test: np.ndarray

    def neighbors(
        self, table: Table, settings: Settings, k: int, n_jobs: int | None
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Batches of test rows, with their neighbours' distances and rows in `table`."""
        values = table.values
        if self.training is not None:
            space = Space(table.schema, values[self.training], settings, n_jobs)
            for batch, distances, indices in space.nearest(values[self.test], k):
                yield self.test[batch], distances, self.training.take(indices)
            return
        others = np.delete(values, self.test[0], axis=0)
        space = Space(table.schema, values, settings, n_jobs, learn_from=others)
        for batch, distances, indices in space.nearest(values[self.test], k + 1):
            rows = self.test[batch]
            shift = (rows - np.arange(len(rows)))[:, None]  # so that query i is row i
            distances, indices = without_self(distances, indices - shift)
            yield rows, distances, indices + shift


class CrossValidation:
    """The folds of one table. `cv` is their number, "loo", or a scikit-learn splitter."""

    def __init__(self, table: Table, cv: Any, random_state: Any) -> None:
        self.table = table
        self.classes, self.codes = classes_of(table)
        if isinstance(cv, str) and cv == "loo":
            self.folds = _leave_one_out(table)
        elif is_whole(cv) and 2 <= cv <= len(table):
            self.folds = _stratified(self.codes, int(cv), random_state)
        elif hasattr(cv, "get_n_splits"):
            self.folds = [Fold(*rows) for rows in cv.split(table.values, self.codes)]
        else:
            raise ValueError(
                f'cv must be "loo" or a number of folds, at least 2 and at most the {len(table)} '
                f"training rows, not {cv!r}."
            )
        self.n_scored = sum(len(fold.test) for fold in self.folds)
        self.max_k = min(
            len(table) - 1 if fold.training is None else len(fold.training) for fold in self.folds
        )

    def scores(
        self,
        by_metric: Sequence[Settings],
        weightings: Sequence[str],
        ks: Sequence[int],
        n_jobs: int | None,
        progress: Progress | None = None,
    ) -> pd.DataFrame:
        """One row for each metric, weighting and k, in that order."""
        for k in ks:
            require_k(k, self.max_k)
        largest, n_done = int(max(ks)), 0
        n_correct = np.zeros((len(by_metric), len(weightings), largest), np.int64)
        for settings, counts in zip(by_metric, n_correct, strict=True):
            for fold in self.folds:
                for rows, distances, indices in fold.neighbors(
                    self.table, settings, largest, n_jobs
                ):
                    counts += self._n_correct(rows, distances, indices, weightings, settings.ties)
                    n_done += len(rows)
                    if progress:
                        progress(n_done, self.n_scored * len(by_metric))
        grid = pd.MultiIndex.from_product(
            [[settings.metric for settings in by_metric], weightings, list(map(int, ks))],
            names=["metric", "weights", "n_neighbors"],
        )
        wanted = n_correct[:, :, np.array(ks) - 1].ravel()
        return grid.to_frame(index=False).assign(accuracy=wanted / self.n_scored, n_correct=wanted)

    def _n_correct(
        self,
        rows: np.ndarray,
        distances: np.ndarray,
        indices: np.ndarray,
        weightings: Sequence[str],
        ties: str,
    ) -> list[np.ndarray]:
        """For each weighting, how many of `rows` are right at k = 1, 2 and so on."""
        codes, truth = self.codes.take(indices), self.codes[rows, None]
        weights = (neighbor_weights(distances, weighting) for weighting in weightings)
        votes = (running_winners(codes, len(self.classes), w, nearest_wins(ties)) for w in weights)
        return [(won == truth).sum(axis=0) for won in votes]


def accuracy_against_k(pipeline: Pipeline) -> pd.DataFrame:
    """The scores of a fitted pipeline's metric and weighting, on its own training rows."""
    table, settings = pipeline.table, pipeline.settings
    validation = CrossValidation(table, min(DEFAULT_FOLDS, len(table)), 0)
    ks = range(1, min(max(DEFAULT_MAX_K, settings.n_neighbors), validation.max_k) + 1)
    return validation.scores([settings], [settings.weights], ks, pipeline.space.n_jobs)


def _stratified(codes: np.ndarray, n_folds: int, random_state: Any) -> list[Fold]:
    """Shuffle, sort by class, and deal the rows out like cards."""
    shuffled = as_generator(random_state).permutation(len(codes))
    fold_of = np.empty(len(codes), np.intp)
    fold_of[shuffled[codes[shuffled].argsort(kind="stable")]] = np.arange(len(codes)) % n_folds
    return [
        Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
        for fold in range(n_folds)
    ]


def _leave_one_out(table: Table) -> list[Fold]:
    """Group the rows whose absence teaches the encoder the same, so that they share one index.

    A row changes the encoder only by being the sole holder of a category, a minimum or a maximum,
    or by moving a median that fills gaps; which way depends only on its side of that median.
    """
    group = np.zeros(len(table), np.intp)
    for column, values in zip(table.schema.columns, table.values.T, strict=True):
        gaps = np.isnan(values)
        distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        is_sole = counts[codes] == 1
        effect = np.zeros(len(table), np.intp)
        if column.kind != "category" and not gaps.all():
            is_sole &= (values == distinct[0]) | (values == np.nanmax(distinct))
            if gaps.any():
                middle = np.sort(values)[np.count_nonzero(~gaps) // 2]
                effect = 1 * (values < middle) + 2 * (values == middle) + 3 * (values > middle)
        effect[is_sole] = 4 + np.flatnonzero(is_sole)
        group, _ = pd.factorize(group * (4 + len(table)) + effect)
    by_group = np.split(group.argsort(kind="stable"), np.bincount(group).cumsum()[:-1])
    return [Fold(None, rows) for rows in by_group]
