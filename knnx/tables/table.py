"""Rows that have been read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from knnx.tables.grid import Cells, Places
from knnx.tables.notes import Name, Note, counted, listed, quoted
from knnx.tables.schema import Schema
from knnx.tables.spellings import text_of


@dataclass(frozen=True, eq=False)
class Rows:
    """`values` has one float64 column for each of the schema's, and NaN for a gap.

    `cells` holds the category columns as they were written, so that a report can name the
    values that training lacked.
    """

    schema: Schema
    values: np.ndarray
    places: Places
    cells: dict[Name, Cells]

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def empty(self) -> np.ndarray:
        """Which rows have nothing to go on."""
        return np.isnan(self.values).all(axis=1)

    def texts(self, name: Name, rows: np.ndarray) -> list[str]:
        return sorted(set(map(text_of, self.cells[name].series.iloc[rows].unique())))


@dataclass(frozen=True, eq=False)
class Table(Rows):
    """Rows with their labels, and the notes for a report."""

    labels: pd.Series
    notes: list[Note]

    @property
    def features(self) -> pd.DataFrame:
        return self.schema.frame(self.values, self.labels.index)


def dropped_note(places: Places, dropped: np.ndarray, reason: str) -> list[Note]:
    numbers: Any = places.numbers[dropped]
    if not len(numbers):
        return []
    where = f"{places.unit}{'s' * (len(numbers) > 1)} {listed(numbers, 5)}"
    message = f"Left out {counted(len(numbers), 'row')} {reason} ({where})."
    return [Note("rows dropped", message, count=len(numbers))]


def gap_notes(names: list[Name], values: Any) -> list[Note]:
    counts = (int(np.count_nonzero(np.isnan(column))) for column in values)
    return [
        Note("gaps", f"Column {quoted(name)} has {counted(count, 'gap')}.", name, count)
        for name, count in zip(names, counts, strict=True)
        if count
    ]
