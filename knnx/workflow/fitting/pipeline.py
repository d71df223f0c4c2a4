"""Encode, search, predict: the one path from a table's values to an answer."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from knnx.errors import InputError
from knnx.inputs.checks import require_k
from knnx.predict import Voters, VoterSearch
from knnx.search import thread_count
from knnx.settings import Settings
from knnx.tables import Rows, Table, TableError, counted, quoted
from knnx.workflow.fitting.encoder import Encoder
from knnx.workflow.fitting.learned_encoder import LearnedEncoder
from knnx.workflow.fitting.matching import OwnRowFinder
from knnx.workflow.fitting.row_reader import RowReader
from knnx.workflow.fitting.scaling_encoder import ScalingEncoder
from knnx.workflow.fitting.targets import Classes, Targets
from knnx.workflow.progress import Progress

if TYPE_CHECKING:
    from knnx.workflow.intervals import Intervals

BATCH_CELLS = 1 << 22  # 32 MB of encoded queries and their neighbours at a time


class Answers(NamedTuple):
    """Class codes or numbers, and each class's share of the vote if that was asked for."""

    predicted: np.ndarray
    shares: np.ndarray | None = None


class Pipeline:
    """All that a fitted model knows. Its answers never change, so threads may share it.

    `in_order` says that the rows are in time order, so that no fold may train on later ones.
    """

    def __init__(
        self,
        table: Table,
        targets: Targets,
        settings: Settings,
        n_jobs: int | None,
        *,
        encoder: Encoder | None = None,
        in_order: bool = False,
        progress: Progress | None = None,
    ) -> None:
        require_k(settings.n_neighbors, len(table))
        if n_jobs is not None:
            thread_count(n_jobs)  # A small table would never ask, and so never refuse a bad value.
        # The cells would keep the caller's DataFrame alive.
        self.table = replace(table, cells={}) if table.cells else table
        self.targets, self.settings, self.n_jobs = targets, settings, n_jobs
        self.in_order = in_order
        self.encoder = encoder or self._fit_encoder(progress)
        self.trend = self.encoder.trend(table.values)
        self.task = targets.task(settings, self.trend)
        self.index = self.encoder.index(table.values, n_jobs)
        self.voter_search = VoterSearch(self.index)
        self.intervals: Intervals | None = None  # intervals.py makes them on first use

    def _fit_encoder(self, progress: Progress | None) -> Encoder:
        if self.settings.is_learned:
            return LearnedEncoder.learn(self.table, self.targets, self.n_jobs, progress)
        return ScalingEncoder(self.table.schema, self.table.values, self.settings)

    @cached_property
    def row_reader(self) -> RowReader:
        return RowReader(self.encoder)

    def predict(
        self,
        values: np.ndarray,
        *,
        with_shares: bool = False,
        leave_out: np.ndarray | None = None,
        progress: Progress | None = None,
    ) -> Answers:
        """`leave_out` is as in `search`."""
        task, n_jobs = self.task, self.n_jobs
        steps = (task.predict, task.estimate) if with_shares else (task.predict,)
        predicted, *shares = self.search(
            lambda voters: tuple(step(voters, n_jobs) for step in steps),
            values,
            leave_out=leave_out,
            progress=progress,
        )
        return Answers(self.targets.with_trend(predicted, self.encoder.trend(values)), *shares)

    def predict_one(self, values: list[float]) -> np.ndarray:
        """The `predicted` of one row, with less overhead."""
        query, settings = self.encoder.encode_one(values), self.settings
        predicted = self.voter_search.answer(
            self.task.predict, query, settings.n_neighbors, 1, include_ties=settings.include_ties
        )
        if self.trend is None:
            return predicted
        return self.targets.with_trend(predicted, self.encoder.trend(np.array([values])))

    def own_rows(self, values: np.ndarray, labels: pd.Series | None = None) -> np.ndarray:
        """For each row, a training row of its own with the same features and label, or -1."""
        if labels is None:
            return OwnRowFinder(self.table.values).find(values)
        finder = OwnRowFinder(self.table.values, self.targets.values)
        return finder.find(values, self.targets.encode(labels))

    def require_classes(self) -> np.ndarray:
        if not isinstance(self.targets, Classes):
            raise InputError("Probabilities are for classes, and this model predicts measurements.")
        return self.targets.classes

    def search(
        self,
        answer: Callable[[Voters], tuple[np.ndarray, ...]],
        values: np.ndarray,
        *,
        k: int | None = None,
        leave_out: np.ndarray | None = None,
        progress: Progress | None = None,
    ) -> tuple[np.ndarray, ...]:
        """`answer` of each row's voters, a batch at a time.

        `leave_out` gives each row one training row that must not vote on it, or -1.
        """
        k = k or self.settings.n_neighbors
        if leave_out is not None:
            require_k(k, len(self.table), without_self=True)

        def answer_rows(rows: Any) -> tuple[np.ndarray, ...]:
            own = None if leave_out is None or (leave_out[rows] < 0).all() else leave_out[rows]
            queries, ties = self.encoder.encode(values[rows]), self.settings.include_ties
            return self.voter_search.answer(
                answer, queries, k, self.n_jobs, include_ties=ties, leave_out=own
            )

        step = max(1, BATCH_CELLS // (self.index.n_columns + 2 * k))
        if len(values) <= step and leave_out is None and progress is None:
            return answer_rows(slice(None))
        wholes: list[np.ndarray] = []
        for start in range(0, len(values) or 1, step):
            stop = min(start + step, len(values))
            for rows in _by_leaving_out(start, stop, leave_out):
                parts = answer_rows(rows)
                wholes = wholes or [np.empty((len(values), *p.shape[1:]), p.dtype) for p in parts]
                for whole, part in zip(wholes, parts, strict=True):
                    whole[rows] = part
            if progress and stop:
                progress(stop, len(values))
        return tuple(wholes)


def _by_leaving_out(start: int, stop: int, leave_out: np.ndarray | None) -> list[Any]:
    """A search leaves a row out for all of its queries or for none."""
    if leave_out is None:
        return [slice(start, stop)]
    has_own_row = leave_out[start:stop] >= 0
    return [start + np.flatnonzero(chosen) for chosen in (has_own_row, ~has_own_row)]


def require_features(rows: Rows, row: int) -> None:
    if rows.empty[row]:
        raise TableError(
            f"{rows.places.describe(row)}: every feature is missing, so there is nothing to go "
            "on. Fill the row or leave it out."
        )


def describe_table(table: Table, targets: Targets) -> str:
    """One line on what was read."""
    label = table.schema.label
    column = "" if label is None else f" in column {quoted(label)}"
    return (
        f"{table.places.source}: {counted(len(table), 'row')}, "
        f"{counted(len(table.schema.columns), 'feature')}, {targets.describe()}{column}."
    )
