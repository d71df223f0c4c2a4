"""One row's cells to its values, in microseconds: what `read_rows` does, without pandas."""

from collections.abc import Mapping
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from knnx.tables import NameFinder, Note, Schema, TableError, listed
from knnx.workflow.encoder import GAP, Encoder

PLAIN_NUMBERS = frozenset({float, int, np.float64, np.int64})


class RowReader:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder, self.schema = encoder, encoder.schema
        self.columns = [(each.name, each.is_plain, each.read_one) for each in self.schema.columns]
        self.known_levels = {at: {*seen} - {GAP} for at, seen in encoder.seen_levels.items()}

    def read(self, row: Mapping[Any, Any], notes: list[Note]) -> list[float]:
        """Categories that training lacked are added to `notes`."""
        try:
            values = [
                float(cell)
                if type(cell := row[name]) in PLAIN_NUMBERS and is_plain and -1e300 < cell < 1e300
                else read_cell(cell)
                for name, is_plain, read_cell in self.columns
            ]
        except KeyError:
            return self.read(self._renamed(row), notes)
        if all(map(isnan, values)):
            raise TableError("Every feature of this row is missing, so there is nothing to go on.")
        for at, known in self.known_levels.items():
            if values[at] not in known and not isnan(values[at]):
                name = self.schema.names[at]
                notes.append(self.encoder.unseen_note(name, [str(row[name])], 1))
        return values

    def read_frame(self, frame: pd.DataFrame, notes: list[Note]) -> list[float] | None:
        """A frame of one row. None if `read_rows` must match its columns or describe a fault."""
        names = frame.columns.tolist()
        if names != self.schema.names and tuple(names) != self.schema.source_names:
            return None
        try:
            return self.read(dict(zip(names, _cells(frame), strict=True)), notes)
        except TableError:
            return None

    def _renamed(self, row: Mapping[Any, Any]) -> dict[Any, Any]:
        keys = list(row.keys())
        positions = NameFinder(keys).find_all(self.schema.names, "The row")
        return {name: row[keys[at]] for name, at in zip(self.schema.names, positions, strict=True)}


def as_dict(row: Any, schema: Schema) -> dict[Any, Any]:
    """One row, in any of its usual forms, by column name."""
    if isinstance(row, pd.DataFrame) and len(row) == 1:
        return dict(zip(row.columns.tolist(), _cells(row), strict=True))
    if isinstance(row, Mapping | pd.Series):
        return dict(row.items())
    names, cells = schema.names, np.array(row, dtype=object)
    if cells.shape not in ((len(names),), (1, len(names))):
        raise TableError(
            f"One row is needed, not shape {cells.shape}: a dict, a Series, or a list with a "
            f"value for each of {listed(names)}."
        )
    return dict(zip(names, cells.flat, strict=True))


def _cells(frame: pd.DataFrame) -> list[Any]:
    return frame.to_numpy(object)[0].tolist()
