"""How a table's columns were read, so that later rows, and a saved model's, are read alike."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from knnx.errors import Option
from knnx.tables.features import Contents
from knnx.tables.infer.category import Category
from knnx.tables.infer.columns import Column
from knnx.tables.infer.contents import HASH_BITS, Embedding, Text
from knnx.tables.notes import Name, TableError, listed
from knnx.tables.read.arrays import Array
from knnx.tables.saved_columns import State, Types, column_from_state, has_fields, require

SAVED_FIELDS: Types = {
    "columns": list,
    "source_names": list,
    "label": Name | None,
    "id": Name | None,
    "label_unit": str | None,
    "is_reordered": bool,
}
ADDED_SINCE_FORMAT_1 = {"id": None, "label_unit": None, "is_reordered": False}
DATE_LIMIT = 2.0**63  # microseconds, as datetime64 counts them


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]  # the features
    source_names: tuple[Name, ...]  # every column of the source, for files without a header
    label: Name | None
    id: Name | None = None
    label_unit: str | None = None  # of measurements; formats 1 and 2 did not record it
    is_reordered: bool = False  # whether the features were asked for out of the table's order

    @cached_property
    def names(self) -> list[Name]:
        return [column.name for column in self.columns]

    def require_one_order(self, what: str) -> None:
        """Refuse rows of just the features, without names, if either order may be meant."""
        if self.is_reordered:
            raise TableError(
                f"{what} has no column names, and the model was fitted with ",
                Option("features"),
                f" in another order than its table's. Name the columns: {listed(self.names)}.",
            )

    def frame(
        self, values: np.ndarray, index: pd.Index | None = None, contents: Contents | None = None
    ) -> pd.DataFrame:
        """Values in the table's own units. Texts and embeddings need their `contents`."""
        if all(column.kind == "number" for column in self.columns):
            return pd.DataFrame(values, index, self.names, copy=False)
        cells: dict[Name, Array] = {}
        for at, column in enumerate(self.columns):
            if isinstance(column, Text | Embedding):
                cells[column.name] = column.shown((contents or {})[at])
            else:
                cells[column.name] = column.decoded(values[:, at])
        return pd.DataFrame(cells, index, copy=False)

    def check(self, values: np.ndarray) -> None:
        """Refuse saved values that no table with this schema could have."""
        require(values.dtype == np.float64 and values.shape[1:] == (len(self.columns),), "rows")
        for column, own_values in zip(self.columns, values.T, strict=True):
            require(_could_hold(column, own_values[~np.isnan(own_values)]), "rows")

    def to_state(self) -> State:
        """Plain JSON values, which `from_state` checks and reads."""
        return json.loads(json.dumps(asdict(self)))

    @classmethod
    def from_state(cls, state: State) -> "Schema":
        require(isinstance(state, dict), "table")
        state = ADDED_SINCE_FORMAT_1 | state
        require(has_fields(state, **SAVED_FIELDS), "table")
        state["columns"] = tuple(map(column_from_state, state["columns"]))
        state["source_names"] = tuple(state["source_names"])
        schema = cls(**state)
        require(all(isinstance(name, Name) for name in schema.source_names), "column names")
        n_known_names = len(set(schema.names) & set(schema.source_names))
        require(0 < len(schema.columns) == n_known_names, "column names")
        return schema


def _could_hold(column: Column, values: np.ndarray) -> bool:
    if isinstance(column, Category):
        is_valid = np.isin(values, np.arange(len(column.levels)))
    elif isinstance(column, Text | Embedding):
        is_valid = (values >= 0) & (values < 2.0**HASH_BITS)
    else:
        is_valid = np.abs(values) < (DATE_LIMIT if column.kind == "date" else np.inf)
    return bool(is_valid.all())
