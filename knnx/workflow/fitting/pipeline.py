"""The interface of a fitted model: the one path from a table's features to an answer.

`plain` and `learned` implement it, and `kinds` says which of them some settings ask for.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from knnx.errors import InputError
from knnx.inputs.checks import require_k
from knnx.predict.label_scale import LabelScale
from knnx.search import thread_count
from knnx.settings import Settings
from knnx.tables import Features, Name, Note, Rows, Table, TableError, counted, quoted
from knnx.workflow.fitting.encoder import Encoder
from knnx.workflow.fitting.extent import Extent
from knnx.workflow.fitting.matching import OwnRowFinder
from knnx.workflow.fitting.row_reader import RowReader
from knnx.workflow.fitting.space import Space
from knnx.workflow.fitting.targets import Classes, Targets
from knnx.workflow.progress import Progress

if TYPE_CHECKING:
    from knnx.workflow.intervals import Intervals


class Answers(NamedTuple):
    """Class codes or numbers, and each class's share of the vote if that was asked for."""

    predicted: np.ndarray
    shares: np.ndarray | None = None


class Voting(NamedTuple):
    """The training rows behind one answer, nearest first.

    On the model's own `scale`, the answer is `weights @ adjusted + rest`. For classes it is that
    of one class, so a row's label is whether it has that class.
    """

    rows: np.ndarray
    distances: np.ndarray
    weights: np.ndarray
    labels: np.ndarray
    scale: str
    adjustments: np.ndarray | None = None  # by column, for each row's differences from the query
    rest: float = 0.0
    words: Mapping[int, dict[str, float]] = {}  # what each word of a column of text adds

    @property
    def adjusted(self) -> np.ndarray:
        return self.labels if self.adjustments is None else self.labels + self.adjustments.sum(1)


class Pipeline(ABC):
    """All that a fitted model knows. Its answers never change, so threads may share it.

    A `quick` fit may give up a little accuracy, for a fold that only compares or calibrates.
    `arrays` are those of `saved_arrays`, and stand in for learning.

    Attributes
    ----------
    encoder : has the distance by which rows are near.
    scale : the scale on which measurements are averaged.
    """

    # What `tune` tries unless it is told otherwise.
    usual_weightings: ClassVar[Sequence[str]]
    # The work of a fit, for a progress bar: as much as testing this many rows for each of its own.
    work_per_row: ClassVar[int]
    # Whether it can use texts and embeddings. If not, it ignores any that the table has.
    reads_text: ClassVar[bool]

    encoder: Encoder
    scale = LabelScale()

    def __init__(
        self,
        table: Table,
        targets: Targets,
        settings: Settings,
        n_jobs: int | None,
        *,
        quick: bool = False,
        without_row: int | None = None,
        arrays: Mapping[str, np.ndarray] | None = None,
        progress: Progress | None = None,
    ) -> None:
        require_k(settings.n_neighbors, len(table))
        if n_jobs is not None:
            thread_count(n_jobs)  # A small table would never ask, and so never refuse a bad value.
        # The cells would keep the caller's DataFrame alive.
        self.table = replace(table, cells={}) if table.cells else table
        self.targets, self.settings, self.n_jobs = targets, settings, n_jobs
        self.intervals: Intervals | None = None  # intervals.py makes them on first use
        self._costs = targets.class_factors("costs", settings.costs)
        if arrays is None:
            self._fit(quick, without_row, progress)
        else:
            self._restore(arrays)

    @classmethod
    @abstractmethod
    def usual_ks(cls, max_k: int) -> list[int]:
        """What `tune` tries unless it is told otherwise."""

    @classmethod
    @abstractmethod
    def suited(cls, settings: Settings, table: Table) -> Settings | None:
        """For `tune`: the settings without the columns that cost too much; None if none is left."""

    @classmethod
    @abstractmethod
    def require_leave_one_out(cls) -> None:
        """Refuse `cv="loo"` if a fit for each row would take too long."""

    @abstractmethod
    def _fit(self, quick: bool, without_row: int | None, progress: Progress | None) -> None:
        """`without_row` is searched like any other, but nothing is learned from it."""

    @abstractmethod
    def _restore(self, arrays: Mapping[str, np.ndarray]) -> None: ...

    @abstractmethod
    def saved_arrays(self) -> dict[str, np.ndarray]:
        """What a saved model must hold, since it is slow to work out again."""

    @abstractmethod
    def _answer(
        self,
        features: Features,
        with_shares: bool,
        leave_out: np.ndarray | None,
        progress: Progress | None,
    ) -> Answers:
        """As `predict`, but for the costs."""

    @abstractmethod
    def answer_each(
        self,
        features: Features,
        votes: Sequence[Settings],
        ks: Sequence[int],
        as_shares: bool,
        leave_out: np.ndarray | None = None,
        progress: Progress | None = None,
    ) -> list[np.ndarray]:
        """For each way to vote, an array of (rows, ks), with classes last for shares."""

    @abstractmethod
    def voting(self, features: Features, code: int) -> Voting:
        """For one row, and the class `code` if there are classes."""

    @abstractmethod
    def totals(self, features: Features, code: int) -> np.ndarray:
        """What each row's `voting` adds up to."""

    @property
    @abstractmethod
    def residuals(self) -> np.ndarray:
        """In regression, each training label on the model's scale, less any trend."""

    @property
    def column_weights(self) -> dict[Name, float]:
        """As given, or as learned."""
        return dict(zip(self.table.schema.names, self.encoder.column_weights, strict=True))

    @property
    def learned_weights(self) -> dict[Name, float]:
        """The column weights that are news to the user."""
        return {}

    @cached_property
    def space(self) -> Space:
        return Space(self.encoder, self.table.features, self.settings.include_ties, self.n_jobs)

    @cached_property
    def row_reader(self) -> RowReader:
        return RowReader(self.encoder, self.extent)

    @cached_property
    def extent(self) -> Extent:
        # A learned weight of 0 says nothing of values that training lacked.
        weights = [1.0 if self.learned_weights else it for it in self.column_weights.values()]
        return Extent(self.table, weights)

    def predict(
        self,
        features: Features,
        *,
        with_shares: bool = False,
        leave_out: np.ndarray | None = None,
        progress: Progress | None = None,
    ) -> Answers:
        """`leave_out` gives each row one training row that must not vote on it, or -1.

        That is for a model whose fit is no work. Any other has learned from the row as well.
        """
        if self._costs is None:
            return self._answer(features, with_shares, leave_out, progress)
        shares = self._answer(features, True, leave_out, progress).shares
        assert shares is not None
        return Answers((shares * self._costs).argmax(axis=1), shares if with_shares else None)

    def unseen(self, rows: Rows, subset: np.ndarray | None = None) -> list[Note]:
        """Notes on the categories that training lacked, in `rows` or in that subset of them."""
        return self.encoder.unseen(rows, subset)

    def cautions(self, rows: Rows, subset: np.ndarray | None = None) -> list[Note]:
        """Those, and a note on values far beyond the training rows'."""
        values = rows.values if subset is None else rows.values[subset]
        return self.unseen(rows, subset) + self.extent.notes(values)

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
