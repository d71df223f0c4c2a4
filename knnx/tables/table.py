"""The reader's results: the schema of a table's columns, rows of values, and rows with labels."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from knnx.errors import Option
from knnx.tables.features import Contents, Features
from knnx.tables.infer.columns import Category, Column, Quantity
from knnx.tables.infer.contents import HASH_BITS, Embedding, Text
from knnx.tables.notes import Name, Note, TableError, counted, listed, quoted
from knnx.tables.read.quantities import POSIX_FIRST_YEAR
from knnx.tables.read.source import Cells, Places

ADDED_SINCE_FORMAT_1 = {"id": None, "label_unit": None, "is_reordered": False}


@dataclass(frozen=True)
class Schema:
    """How columns were read, so that later rows, and a saved model's, are read alike."""

    columns: tuple[Column, ...]  # the features
    source_names: tuple[Name, ...]  # every column of the source, for files without a header
    label: Name | None
    id: Name | None = None
    label_unit: str | None = None  # of measurements; formats 1 and 2 did not record it
    is_reordered: bool = False  # whether the features were asked for out of the table's order

    @cached_property
    def names(self) -> list[Name]:
        return [column.name for column in self.columns]

    def require_no_names_needed(self, what: str) -> None:
        """Refuse rows of just the features, without names, if they could be in either order."""
        if self.is_reordered:
            raise TableError(
                f"{what} has no column names, and the model was fitted with ",
                Option("features"),
                f" in another order than its table's. Name the columns: {listed(self.names)}.",
            )

    def frame(
        self, values: np.ndarray, index: Any = None, contents: Contents | None = None
    ) -> pd.DataFrame:
        """Values in the table's own units. Texts and embeddings need their `contents`."""
        if all(column.kind == "number" for column in self.columns):
            return pd.DataFrame(values, index, self.names, copy=False)
        cells = {}
        for at, column in enumerate(self.columns):
            if isinstance(column, Text | Embedding):
                cells[column.name] = column.shown((contents or {})[at])
            else:
                cells[column.name] = column.decoded(values[:, at])
        return pd.DataFrame(cells, index, copy=False)

    def check(self, values: np.ndarray) -> None:
        """Refuse saved values that no table with this schema could have."""
        require(values.dtype == np.float64 and values.shape[1:] == (len(self.columns),), "rows")
        for column, each in zip(self.columns, values.T, strict=True):
            present = each[~np.isnan(each)]
            if isinstance(column, Category):
                is_valid = np.isin(present, np.arange(len(column.levels)))
            elif isinstance(column, Text | Embedding):
                is_valid = (present >= 0) & (present < 2.0**HASH_BITS)
            else:
                is_valid = np.abs(present) < (2.0**63 if column.kind == "date" else np.inf)
            require(bool(is_valid.all()), "rows")

    def to_state(self) -> dict[str, Any]:
        """Plain JSON values, which `from_state` checks and reads."""
        return json.loads(json.dumps(asdict(self)))

    @classmethod
    def from_state(cls, state: Any) -> "Schema":
        require(isinstance(state, dict), "table")
        state = ADDED_SINCE_FORMAT_1 | state
        types = {"columns": list, "source_names": list, "label": Name | None, "id": Name | None}
        require(has_fields(state, **types, label_unit=str | None, is_reordered=bool), "table")
        columns = tuple(map(_column_from_state, state["columns"]))
        schema = cls(**state | {"columns": columns, "source_names": tuple(state["source_names"])})
        require(all(isinstance(name, Name) for name in schema.source_names), "column names")
        require(0 < len(columns) == len({*schema.names} & {*schema.source_names}), "column names")
        return schema


def require(condition: bool, part: str) -> None:
    if not condition:
        raise TableError(f"The saved description of the {part} is not valid.")


def has_fields(state: Any, /, **types: Any) -> bool:
    has_keys = isinstance(state, dict) and state.keys() == types.keys()
    return has_keys and all(isinstance(state[key], expected) for key, expected in types.items())


def _column_from_state(state: Any) -> Column:
    if isinstance(state, dict) and "other_convention" in state:  # format 1
        state = state | {"european": state["other_convention"], "first_year": POSIX_FIRST_YEAR}
        del state["other_convention"]
    fields: dict[str, Any] = {"name": Name, "missing": list | None}
    column_type: type[Column]
    if has_fields(state, **fields, levels=list):
        column_type = Category
    elif has_fields(state, **fields, kind=str) and state["kind"] == "text":
        column_type = Text
    elif has_fields(state, **fields, kind=str, width=int) and state["kind"] == "embedding":
        column_type = Embedding
        require(state["width"] > 1, "columns")
    else:
        column_type = Quantity
        fields |= {"kind": str, "unit": str, "european": bool | None, "first_year": int}
        require(isinstance(state, dict), "columns")
        state = {"exceeds_shares": False} | state  # which format 3 added
        fields |= {"exceeds_shares": bool}
        require(has_fields(state, **fields) and state["kind"] in ("number", "date"), "columns")
        require(abs(state["first_year"]) <= POSIX_FIRST_YEAR, "columns")
    lists = {key: tuple(item) for key, item in state.items() if isinstance(item, list)}
    require(all(isinstance(text, str) for texts in lists.values() for text in texts), "columns")
    require(len(set(levels := lists.get("levels", ()))) == len(levels), "categories")
    return column_type(**state | lists)


@dataclass(frozen=True, eq=False)
class Rows:
    """`values` has one float64 column for each of the schema's, and NaN for a gap."""

    schema: Schema
    values: np.ndarray
    places: Places
    cells: dict[Name, Cells]  # the category columns, to name the values that training lacked
    ids: Any = field(default=None, kw_only=True)  # an array, as written
    kept: dict[Name, Any] = field(default_factory=dict, kw_only=True)  # likewise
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
