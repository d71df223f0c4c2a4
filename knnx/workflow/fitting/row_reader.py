"""What `read_rows` does, in microseconds, for the inputs that need no inference."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from math import isnan
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from knnx.inputs.features import column_labels
from knnx.tables import (
    Embedding,
    Features,
    Name,
    NameFinder,
    Note,
    Schema,
    TableError,
    Text,
    as_frame,
    contents_of_row,
    is_library_table,
    listed,
    quoted,
)
from knnx.workflow.fitting.encoder import GAP, Encoder
from knnx.workflow.fitting.extent import Extent

HUGE = 1e300
PLAIN_NUMBERS = frozenset({float, int, np.float64, np.int64})
FEW_CELLS = 10_000  # A larger frame of mixed types would be slow to turn into one array.


class RowReader:
    def __init__(self, encoder: Encoder, extent: Extent) -> None:
        self.encoder, self.schema, self.extent = encoder, encoder.schema, extent
        # A number between these is finite and needs no warning.
        self.lows, self.highs = extent.near_lows.clip(-HUGE), extent.near_highs.clip(None, HUGE)
        self.is_plain = all(each.is_plain for each in self.schema.columns)
        self.has_contents = any(isinstance(it, Text | Embedding) for it in self.schema.columns)

    def read(self, row: Mapping[Any, Any], notes: list[Note]) -> Features:
        """`notes`, an empty list, receives what `Pipeline.cautions` would say."""
        values, is_usual = [], True
        try:
            for name, is_plain, low, high, levels, at in self._columns:
                cell = row[name]
                if is_plain and type(cell) in PLAIN_NUMBERS and low <= cell <= high:
                    values.append(float(cell))
                elif type(cell) is str and cell in levels:
                    values.append(levels[cell])
                else:
                    values.append(self._read_unusual(cell, at, notes))
                    is_usual = is_usual and not (values[-1] < low or values[-1] > high)
        except KeyError:
            notes.clear()
            return self.read(self._renamed(row), notes)
        if isnan(values[0]) and all(map(isnan, values)):
            raise TableError("Every feature of this row is missing, so there is nothing to go on.")
        if not is_usual:
            notes += self.extent.notes(np.array([values]))
        contents = contents_of_row(self.schema.columns, row) if self.has_contents else {}
        return Features(np.array([values]), contents)

    def read_simple(self, source: Any, notes: list[Note]) -> Features | None:
        """One row of a frame, or ordinary numbers in the features' own order.

        None for anything else: `read_rows` must then match the columns, or describe the fault.
        """
        if type(source) is pd.DataFrame:
            names = column_labels(source)
            if names != self.schema.names and tuple(names or ()) != self.schema.source_names:
                return None
            if (n_rows := len(source)) == 1:
                with suppress(TableError):
                    return self.read(_first_row(source, names), notes)
            if names != self.schema.names or not self.is_plain or n_rows * len(names) > FEW_CELLS:
                return None
            source = source.to_numpy()
        elif self.schema.is_reordered:
            return None
        is_matrix = type(source) is np.ndarray and source.shape[1:] == (len(self.schema.columns),)
        is_numbers = is_matrix and self.is_plain and source.dtype == np.float64
        is_usual = is_numbers and ((self.lows <= source) & (source <= self.highs)).all()
        return Features(source) if is_usual else None

    @cached_property
    def _columns(self) -> list[tuple[Name, bool, float, float, dict[str, float], int]]:
        """Each one's name, whether it takes plain numbers, its bounds, levels and position."""
        found = []
        for at, column in enumerate(self.schema.columns):
            texts = getattr(column, "levels", ())
            seen = [level for level in self.encoder.seen_levels.get(at, ()) if level != GAP]
            levels = {texts[it]: float(it) for it in seen}
            low, high = float(self.lows[at]), float(self.highs[at])
            found.append((column.name, column.is_plain, low, high, levels, at))
        return found

    def _read_unusual(self, cell: Any, at: int, notes: list[Note]) -> float:
        column, seen = self.schema.columns[at], self.encoder.seen_levels.get(at)
        value = column.read_one(cell)
        if seen is not None and not isnan(value) and value not in seen:
            notes.append(self.encoder.unseen_note(column.name, [str(cell)], 1))
        return value

    def _renamed(self, row: Mapping[Any, Any]) -> dict[Any, Any]:
        keys = list(row.keys())
        positions = NameFinder(keys).find_all(self.schema.names, "The row")
        return {name: row[keys[at]] for name, at in zip(self.schema.names, positions, strict=True)}


def is_one_row(source: Any) -> bool:
    """True for a dict, a Series, a list of cells and a table of one row; not for a file."""
    if is_library_table(source):
        source = as_frame(source)
    if isinstance(source, str | PathLike) or hasattr(source, "read"):
        return False
    if isinstance(source, pd.DataFrame) or getattr(source, "ndim", None) == 2:
        return len(source) == 1
    if isinstance(source, list | tuple) and source:
        if isinstance(source[0], Mapping):
            return False
        return len(source) == 1 or not all(map(is_list_like, source))
    return True


def as_dict(row: Any, schema: Schema) -> dict[Any, Any]:
    """One row, in any of its usual forms, by column name."""
    if is_library_table(row):
        row = as_frame(row)
    if isinstance(row, pd.DataFrame) and len(row) == 1:
        _require_distinct(row.columns)
        return _first_row(row, column_labels(row))
    if isinstance(row, pd.Series):
        _require_distinct(row.index)
        return dict(zip(row.index.tolist(), row.tolist(), strict=True))
    if isinstance(row, Mapping):
        return dict(row.items())
    names, cells = schema.names, np.array(row, dtype=object)
    if cells.shape not in ((len(names),), (1, len(names))):
        raise TableError(
            f"One row is needed, not shape {cells.shape}: a dict, a Series, or a list with a "
            f"value for each of {listed(names)}."
        )
    schema.require_one_order("The row")
    return dict(zip(names, cells.flat, strict=True))


def _require_distinct(names: pd.Index) -> None:
    if names.has_duplicates:
        repeated = names[names.duplicated()][0]
        raise TableError(f"The row has two columns {quoted(repeated)}. Remove one.")


def _first_row(frame: pd.DataFrame, names: Any) -> dict[Any, Any]:
    return dict(zip(names, frame.to_numpy(object)[0].tolist(), strict=True))
