"""The reader's results: rows of values, and rows with their labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from knnx.tables.features import Contents, Features
from knnx.tables.notes import Name, Note, TableError, counted, quoted
from knnx.tables.read.arrays import Array
from knnx.tables.read.cells import Cells, Places
from knnx.tables.schema import Schema


@dataclass(frozen=True, eq=False)
class Rows:
    """`values` has one float64 column for each of the schema's, and NaN for a gap."""

    schema: Schema
    values: np.ndarray
    places: Places
    cells: dict[Name, Cells]  # the category columns, to name the values that training lacked
    ids: Array | None = field(default=None, kw_only=True)  # as written
    kept: dict[Name, Array] = field(default_factory=dict, kw_only=True)  # likewise
    contents: Contents = field(default_factory=dict, kw_only=True)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def features(self) -> Features:
        return Features(self.values, self.contents)

    @cached_property
    def empty(self) -> np.ndarray:
        """Which rows have every feature missing."""
        return np.isnan(self.values).all(axis=1)

    def texts(self, name: Name, rows: np.ndarray) -> list[str]:
        """The different texts that some rows have in a category column."""
        return sorted(self.cells[name][rows].text_counts)


@dataclass(frozen=True, eq=False)
class Table(Rows):
    """Rows with their labels, and the notes for a report."""

    label_column: Cells | pd.Series  # Either has a `name` and an `array`.
    notes: list[Note]
    task: str = "classification"  # or "regression", whose labels are float64
    groups: np.ndarray | None = None  # rows of one number stay on one side of every split
    group_cells: Cells | None = None  # the whole column that those numbers came from
    seeks_copies: bool = False  # whether `groups` has yet to take in the rows that look alike
    times: np.ndarray | None = None  # one number a row; no split trains on later rows than it tests
    time_name: Name | None = None  # of the column that those came from, if one did
    # The options that gave columns their roles, as plain values, for a refit to give again.
    choices: dict[str, Any] = field(default_factory=dict)
    weights: np.ndarray | None = None  # how much each row counts, as float64

    @property
    def time_column(self) -> int | None:
        """The position among the features of the column that gave `times`, if it is one."""
        names = self.schema.names
        return names.index(self.time_name) if self.time_name in names else None

    @cached_property
    def labels(self) -> pd.Series:
        """With the DataFrame's own index, if any. Built on first use, since a fit needs none."""
        if isinstance(column := self.label_column, pd.Series):
            return column
        if (index := self.places.index) is not None and len(index) > len(self):
            index = index[self.places.numbers]
        dtype = object if column.array.dtype == object else None  # or pandas would infer one
        return pd.Series(column.array, index, dtype, column.name, copy=False)

    def take(self, rows: np.ndarray) -> "Table":
        """Some of the rows, by number or by a mask."""
        names = ("places", "ids", "groups", "times", "weights")
        by_row = {name: getattr(self, name) for name in names}
        taken = {name: each[rows] for name, each in by_row.items() if each is not None}
        taken |= vars(self.features[rows])
        cells = {name: each[rows] for name, each in self.cells.items()}
        return replace(self, cells=cells, label_column=self.labels.iloc[rows], **taken)

    def select(self, positions: Sequence[int]) -> "Table":
        """Some of the columns, in the order given. Every row stays, even if it is then empty."""
        schema = replace(self.schema, columns=tuple(self.schema.columns[at] for at in positions))
        cells = {name: each for name, each in self.cells.items() if name in schema.names}
        return replace(self, schema=schema, cells=cells, **vars(self.features.select(positions)))

    def usable(self) -> "Table":
        """Without the empty and the weightless rows. Notes them, and the gaps in the others."""
        if self.weights is not None and (is_weightless := self.weights == 0).any():
            dropped = self.places[is_weightless].left_out("with a weight of 0")
            return replace(self.take(~is_weightless), notes=self.notes + dropped).usable()
        if not np.isnan(self.values).any():
            return self
        if self.empty.all():
            raise TableError(f"{self.places.source} has no row with a feature in it.")
        table = self.take(~self.empty) if self.empty.any() else self
        dropped = self.places[self.empty].left_out("with every feature missing")
        return replace(table, notes=self.notes + dropped + table.gap_notes())

    def gap_notes(self) -> list[Note]:
        counts = np.count_nonzero(np.isnan(self.values), axis=0).tolist()
        return [
            Note("gaps", f"Column {quoted(name)} has {counted(count, 'gap')}.", name, count)
            for name, count in zip(self.schema.names, counts, strict=True)
            if count
        ]
