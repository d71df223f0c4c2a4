"""The reader's results: rows of values, and a table of them with labels."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from knnx.tables.notes import Name, Note, TableError, counted, quoted
from knnx.tables.read.source import Cells, Places
from knnx.tables.schema import Schema

SomeRows = TypeVar("SomeRows", bound="Rows")


@dataclass(frozen=True, eq=False)
class Rows:
    """`values` has one float64 column for each of the schema's, and NaN for a gap."""

    schema: Schema
    values: np.ndarray
    places: Places
    cells: dict[Name, Cells]  # the category columns, to name the values that training lacked
    ids: Any = field(default=None, kw_only=True)  # an array, as written
    kept: dict[Name, Any] = field(default_factory=dict, kw_only=True)  # likewise

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def empty(self) -> np.ndarray:
        """Which rows have every feature missing."""
        return np.isnan(self.values).all(axis=1)

    def texts(self, name: Name, rows: np.ndarray) -> list[str]:
        return sorted(self.cells[name][rows].text_counts)

    def take(self: SomeRows, rows: np.ndarray) -> SomeRows:
        """Some of the rows, by number or by a mask."""
        taken: dict[str, Any] = {}
        for name in ("values", "places", "ids", "groups", "labels"):
            if (by_row := getattr(self, name, None)) is not None:
                taken[name] = getattr(by_row, "iloc", by_row)[rows]
        for name in ("cells", "kept"):
            taken[name] = {key: column[rows] for key, column in getattr(self, name).items()}
        return replace(self, **taken)


@dataclass(frozen=True, eq=False)
class Table(Rows):
    """Rows with their labels, and the notes for a report."""

    labels: pd.Series
    notes: list[Note]
    task: str = "classification"  # or "regression", whose labels are float64
    groups: np.ndarray | None = None  # rows of one number stay on one side of every split
    group_cells: Cells | None = None  # the whole column that those numbers came from

    @property
    def features(self) -> pd.DataFrame:
        return self.schema.frame(self.values, self.labels.index)

    def usable(self) -> "Table":
        """Without the empty rows. Notes them, and the gaps in the others."""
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
