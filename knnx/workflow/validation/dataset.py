"""A table with its targets, and its splits into rows to train on and rows to test on.

Every hold-out and fold is made here, and obeys two rules. The rows of a group stay on one side.
Without `shuffle`, the test rows come after the training rows.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from knnx.errors import InputError, Option, OptionName
from knnx.estimators.splitting import as_generator, split_rows
from knnx.inputs.checks import is_whole
from knnx.settings import Settings
from knnx.tables import Table, counted
from knnx.workflow.fitting.kinds import pipeline_type
from knnx.workflow.fitting.pipeline import Pipeline
from knnx.workflow.fitting.targets import Targets
from knnx.workflow.progress import Progress
from knnx.workflow.validation.folds import Fold, cut_in_time, run_forward
from knnx.workflow.validation.leave_one_out import RANGE_SCALINGS, effects_on_encoder

DEFAULT_FOLDS = 5
LEAVE_ONE_OUT = "loo"


@dataclass(frozen=True, eq=False)
class Dataset:
    """`shuffle` is False for rows in time order."""

    table: Table
    targets: Targets
    shuffle: bool = True
    random_state: Any = 0

    def __post_init__(self) -> None:
        if not isinstance(self.shuffle, bool | np.bool_):
            raise InputError(Option("shuffle"), f" must be True or False, not {self.shuffle!r}.")

    @classmethod
    def of(cls, pipeline: Pipeline) -> "Dataset":
        return cls(pipeline.table, pipeline.targets, shuffle=not pipeline.in_order)

    @property
    def seed(self) -> int | None:
        """The seed to report, if the splits have one."""
        return int(self.random_state) if self.shuffle and is_whole(self.random_state) else None

    def following(self, cv: Any) -> "Dataset":
        """A splitter that only ever tests on later rows shows that the rows are in time order."""
        is_forward = is_splitter(cv) and run_forward(self.folds(cv), len(self.table))
        return replace(self, shuffle=False) if is_forward else self

    def take(self, rows: np.ndarray) -> "Dataset":
        return replace(self, table=self.table.take(rows), targets=self.targets.take(rows))

    def clusters(self, tested: np.ndarray) -> np.ndarray | None:
        """For uncertainty.py: which of these rows are of one group, or are one row tested twice."""
        if self.table.groups is not None:
            return self.table.groups[tested]
        return tested if np.bincount(tested).max() > 1 else None

    def fit(
        self,
        settings: Settings,
        n_jobs: int | None,
        fold: Fold | None = None,
        progress: Progress | None = None,
        quick: bool = False,
    ) -> Pipeline:
        """A pipeline of every row, or one that has learned nothing from the fold's test rows.

        In a fold with fewer than k training rows, they all vote.
        """
        part, without_row = self, None
        if fold and (n_training := fold.n_training(len(self.table))) < settings.n_neighbors:
            settings = replace(settings, n_neighbors=n_training)
        if fold and fold.is_leave_one_out:
            without_row = int(fold.test[0])
        elif fold:
            part = self.take(fold.training_rows(len(self.table)))
        return pipeline_type(settings)(
            part.table,
            part.targets,
            settings,
            n_jobs,
            in_order=not self.shuffle,
            quick=quick,
            without_row=without_row,
            progress=progress,
        )

    def hold_out(self, test_size: float | None, stratify: bool) -> Fold:
        n_rows, strata = len(self.table), self.targets.strata if stratify else None
        if self.table.groups is None:
            training, test = split_rows(
                n_rows,
                test_size=test_size,
                random_state=self.random_state,
                shuffle=self.shuffle,
                stratify=strata if self.shuffle else None,
            )
            return Fold(test, training)
        if self._n_groups < 2:
            raise InputError(Option("groups"), " has one value, so no rows can be held out.")
        _, wanted = split_rows(n_rows, test_size=test_size, shuffle=False)
        order = self._group_order(strata)
        if strata is not None and self.shuffle:
            # Spread each class's groups evenly along the order, so that any tail is stratified.
            by_class = pd.Series(order).groupby(self._class_of_groups(strata)[order])
            places = (by_class.cumcount() + 0.5) / by_class.transform("size")
            order = order[places.to_numpy().argsort(kind="stable")]
        rows_in_tail = np.bincount(self._groups)[order[:0:-1]].cumsum()
        n_tested = np.abs(rows_in_tail - len(wanted)).argmin() + 1
        is_tested = np.isin(self._groups, order[-n_tested:])
        training, test = np.flatnonzero(~is_tested), np.flatnonzero(is_tested)
        return Fold(test, training) if self.shuffle else cut_in_time(training, test)

    def folds(self, cv: Any, settings: Sequence[Settings] = ()) -> list[Fold]:
        """`cv` is None, a number of folds, "loo" or a scikit-learn splitter."""
        if is_splitter(cv):
            return self._folds_of_splitter(cv)
        if isinstance(cv, str) and cv == LEAVE_ONE_OUT:
            return self._leave_one_out(settings)
        most = self._n_groups - (not self.shuffle)
        n_folds = min(DEFAULT_FOLDS, most) if cv is None else cv
        units = counted(
            self._n_groups, "training " + ("row" if self.table.groups is None else "group")
        )
        if most < 2:
            raise InputError(f"Cross-validation needs more than {units}.")
        if not is_whole(n_folds) or not 2 <= n_folds <= most:
            allowed = f'"loo", a splitter or a number of folds, from 2 to {most:,} for {units}'
            raise InputError(OptionName("cv"), f" must be {allowed}, not {cv!r:.40}.")
        if not self.shuffle:
            return self._forward_folds(n_folds)
        # Deal the groups out like cards, so that each fold gets its share of each class.
        fold_of_group = np.empty(self._n_groups, np.intp)
        fold_of_group[self._group_order(self.targets.strata)] = np.arange(self._n_groups) % n_folds
        return list(map(Fold, _rows_by_code(fold_of_group[self._groups])))

    @cached_property
    def _groups(self) -> np.ndarray:
        """Each row's group, numbered by first appearance. By default a row is its own group."""
        groups = self.table.groups
        return np.arange(len(self.table)) if groups is None else pd.factorize(groups)[0]

    @cached_property
    def _n_groups(self) -> int:
        return int(self._groups.max()) + 1

    def _class_of_groups(self, strata: np.ndarray) -> np.ndarray:
        return strata[np.unique(self._groups, return_index=True)[1]]

    def _group_order(self, strata: np.ndarray | None) -> np.ndarray:
        """The groups, shuffled and then sorted by the class of their first row."""
        if not self.shuffle:
            return np.arange(self._n_groups)
        order = as_generator(self.random_state).permutation(self._n_groups)
        if strata is None:
            return order
        return order[self._class_of_groups(strata)[order].argsort(kind="stable")]

    def _forward_folds(self, n_folds: int) -> list[Fold]:
        """Equal blocks, each tested by all that comes before it."""
        size, groups = self._n_groups // (n_folds + 1), self._groups
        return [
            cut_in_time(
                np.flatnonzero(groups < start),
                np.flatnonzero((groups >= start) & (groups < start + size)),
            )
            for start in range(self._n_groups - n_folds * size, self._n_groups, size)
        ]

    def _folds_of_splitter(self, splitter: Any) -> list[Fold]:
        n_rows, groups, folds = len(self.table), self.table.groups, []
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            extra = () if groups is None else (groups,)
            splits = list(splitter.split(self.table.values, self.targets.values, *extra))
        for training, test in splits:
            if np.concatenate([training, test]).max() >= n_rows:
                raise InputError(
                    Option("cv"),
                    f" names rows beyond the {n_rows:,} that have a label and a feature. Remove "
                    "the others from the table before you number its rows.",
                )
            if groups is not None:  # The splitter may not know of groups.
                training = training[~np.isin(groups[training], groups[test])]
            if not self.shuffle:
                training = training[training < test.min()]
            folds += [Fold(test, training)] if len(training) and len(test) else []
        if not folds:
            raise InputError(Option("cv"), " leaves no fold with both training and test rows.")
        return folds

    def _leave_one_out(self, settings: Sequence[Settings]) -> list[Fold]:
        option = Option("cv", LEAVE_ONE_OUT)
        if not self.shuffle:
            raise InputError(
                option, " trains on later rows, unlike ", Option("shuffle", False), "."
            )
        for each in settings:
            pipeline_type(each).require_leave_one_out()
        if self.table.groups is None and all(each.scaling in RANGE_SCALINGS for each in settings):
            return [
                Fold(rows, is_leave_one_out=True)
                for rows in _rows_by_code(effects_on_encoder(self.table))
            ]
        return list(map(Fold, _rows_by_code(self._groups)))


def is_splitter(cv: Any) -> bool:
    return hasattr(cv, "get_n_splits")


def enough_folds(folds: list[Fold], n_wanted: int, data: Dataset) -> list[Fold]:
    """The last folds, until they test `n_wanted` rows. A very long one tests an even sample."""
    chosen, n_tested, strata = [], 0, data.targets.strata
    for fold in reversed(folds):
        if (step := len(fold.test) // (2 * n_wanted)) > 1:
            test = (
                fold.test if strata is None else fold.test[strata[fold.test].argsort(kind="stable")]
            )
            fold = Fold(test[::step], fold.training_rows(len(data.table)))
        chosen.append(fold)
        if (n_tested := n_tested + len(fold.test)) >= n_wanted:
            break
    return chosen[::-1]


def describe_folds(folds: list[Fold], data: Dataset) -> str:
    if folds[0].is_leave_one_out:
        return "leave-one-out"
    return counted(len(folds), "fold") + ("" if data.shuffle else " in the table's order")


def _rows_by_code(codes: np.ndarray) -> list[np.ndarray]:
    return np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
