"""A table with its targets, and its splits into rows to train on and rows to test on.

Every hold-out and fold is made here, and obeys two rules. The rows of a group stay on one side.
In a table with times, the test rows come after the training rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from knnx.errors import InputError, Option, OptionName
from knnx.estimators.splitting import as_generator, split_rows
from knnx.hashing import row_hashes
from knnx.inputs.checks import is_whole
from knnx.settings import Settings
from knnx.tables import Note, Table, counted, quoted
from knnx.tables.notes import advised
from knnx.workflow.copies import with_copies
from knnx.workflow.fitting.kinds import pipeline_type
from knnx.workflow.fitting.pipeline import Pipeline
from knnx.workflow.fitting.targets import Targets
from knnx.workflow.progress import Progress
from knnx.workflow.validation.folds import Fold, run_forward
from knnx.workflow.validation.leave_one_out import RANGE_SCALINGS, effects_on_encoder
from knnx.workflow.validation.splitters import obedient_folds, own_folds, walk_forward
from knnx.workflow.validation.timeline import Timeline

DEFAULT_FOLDS = 5
LEAVE_ONE_OUT = "loo"
COLUMNS_FOR_TIES = (
    4  # with the label, these order the rows of one moment, whatever the file's order
)


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    targets: Targets
    random_state: Any = 0

    @classmethod
    def of_table(cls, table: Table, shuffle: bool = True, random_state: Any = 0) -> "Dataset":
        """Without `shuffle`, rows that have no other times are taken to be in time order."""
        if not isinstance(shuffle, bool | np.bool_):
            raise InputError(Option("shuffle"), f" must be True or False, not {shuffle!r}.")
        data = cls(table, Targets.of(table), random_state)
        return data if shuffle else data._in_time_order()

    @classmethod
    def of(cls, pipeline: Pipeline) -> "Dataset":
        return cls(pipeline.table, pipeline.targets).with_copies(pipeline.n_jobs)

    def with_copies(self, n_jobs: int | None) -> "Dataset":
        """With its final groups. A table that is never split need not be searched."""
        return replace(self, table=with_copies(self.table, self.targets.values, n_jobs))

    @property
    def in_time(self) -> bool:
        return self.table.times is not None

    @property
    def seed(self) -> int | None:
        """The seed to report, if the splits have one."""
        return int(self.random_state) if not self.in_time and is_whole(self.random_state) else None

    def following(self, cv: Any) -> "Dataset":
        """A splitter that only tests on later rows shows that the rows are in time order.

        One that ignores the table's dates overrules them, unless they were asked for too.
        """
        if not is_splitter(cv):
            return self._with_note_on_time()
        table = self.table
        folds = own_folds(cv, table, self.targets.values)
        if table.times is None:
            return self._in_time_order() if run_forward(folds, np.arange(len(table))) else self
        is_time_given = {"time", "shuffle"} & table.choices.keys()
        if is_time_given or walk_forward(folds, len(table)) or run_forward(folds, table.times):
            return self
        choices = table.choices | {"time": False}
        return replace(self, table=replace(table, times=None, time_name=None, choices=choices))

    def _with_note_on_time(self) -> "Dataset":
        table = self.table
        if table.time_name is None or "time" in table.choices:
            return self
        fact = f"Took {quoted(table.time_name)} for the time of each row."
        advice = "{time} names another column, and {time:False} splits the rows at random."
        note = Note("time", advised(fact, advice), table.time_name)
        return replace(self, table=replace(table, notes=[*table.notes, note]))

    def _in_time_order(self) -> "Dataset":
        times = self.table.times if self.in_time else np.arange(len(self.table), dtype=float)
        choices = self.table.choices | {"shuffle": False}
        return replace(self, table=replace(self.table, times=times, choices=choices))

    def take(self, rows: np.ndarray) -> "Dataset":
        table = self.table.take(rows)
        if table.times is not None and np.ptp(table.times) == 0:
            table = replace(table, times=None, time_name=None)
        return replace(self, table=table, targets=self.targets.take(rows))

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
            quick=quick,
            without_row=without_row,
            progress=progress,
        )

    def hold_out(self, test_size: float | None, stratify: bool) -> Fold:
        n_rows, strata = len(self.table), self.targets.strata if stratify else None
        if self.table.groups is None and not self.in_time:
            training, test = split_rows(
                n_rows, test_size=test_size, random_state=self.random_state, stratify=strata
            )
            return Fold(test, training)
        _, wanted = split_rows(n_rows, test_size=test_size, shuffle=False)
        if self._n_groups < 2:
            raise InputError(Option("groups"), " has one value, so no rows can be held out.")
        if self.in_time:
            return self._timeline.hold_out(len(wanted))
        order = self._group_order(strata)
        if strata is not None:
            # Spread each class's groups evenly along the order, so that any tail is stratified.
            by_class = pd.Series(order).groupby(self._class_of_groups(strata)[order])
            places = (by_class.cumcount() + 0.5) / by_class.transform("size")
            order = order[places.to_numpy().argsort(kind="stable")]
        rows_in_tail = np.bincount(self._groups)[order[:0:-1]].cumsum()
        n_tested = np.abs(rows_in_tail - len(wanted)).argmin() + 1
        is_tested = np.isin(self._groups, order[-n_tested:])
        return Fold(np.flatnonzero(is_tested), np.flatnonzero(~is_tested))

    def folds(self, cv: Any, settings: Sequence[Settings] = ()) -> list[Fold]:
        """`cv` is None, a number of folds, "loo" or a scikit-learn splitter."""
        if is_splitter(cv):
            return self._folds_of_splitter(cv)
        if isinstance(cv, str) and cv == LEAVE_ONE_OUT:
            return self._leave_one_out(settings)
        most = self._n_groups - self.in_time
        n_folds = min(DEFAULT_FOLDS, most) if cv is None else cv
        units = counted(
            self._n_groups, "training " + ("row" if self.table.groups is None else "group")
        )
        if most < 2:
            raise InputError(f"Cross-validation needs more than {units}.")
        if not is_whole(n_folds) or not 2 <= n_folds <= most:
            allowed = f'"loo", a splitter or a number of folds, from 2 to {most:,} for {units}'
            raise InputError(OptionName("cv"), f" must be {allowed}, not {cv!r:.40}.")
        if self.in_time:
            return self._timeline.folds(n_folds)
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
        order = as_generator(self.random_state).permutation(self._n_groups)
        if strata is None:
            return order
        return order[self._class_of_groups(strata)[order].argsort(kind="stable")]

    @cached_property
    def _timeline(self) -> Timeline:
        table = self.table
        assert table.times is not None
        tie_breaks = row_hashes(table.values[:, :COLUMNS_FOR_TIES], self.targets.values)
        return Timeline(table.times, tie_breaks, table.groups)

    def _folds_of_splitter(self, splitter: Any) -> list[Fold]:
        folds, n_rows = own_folds(splitter, self.table, self.targets.values), len(self.table)
        walks = self.in_time and walk_forward(folds, n_rows)
        return obedient_folds(
            folds, self.table, self._timeline.rows if walks else np.arange(n_rows)
        )

    def require_no_times(self, option: Option) -> None:
        """For an option that would train on later rows than it tests."""
        if (name := self.table.time_name) is not None:
            raise InputError(
                option,
                f" trains on later rows than it tests, by {quoted(name)}. Use evaluate with some "
                "folds or, if the order of the rows means nothing, say ",
                Option("time", False),
                ".",
            )
        if self.in_time:
            raise InputError(
                option, " trains on later rows, unlike ", Option("shuffle", False), "."
            )

    def _leave_one_out(self, settings: Sequence[Settings]) -> list[Fold]:
        self.require_no_times(Option("cv", LEAVE_ONE_OUT))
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
    return counted(len(folds), "fold") + (" in time order" if data.in_time else "")


def _rows_by_code(codes: np.ndarray) -> list[np.ndarray]:
    return np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
