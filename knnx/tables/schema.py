"""How a table's columns were read, so that later rows, and a saved model's, are read alike."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from knnx.tables.infer.columns import Category, Column, Quantity
from knnx.tables.notes import Name, TableError
from knnx.tables.read.quantities import POSIX_FIRST_YEAR


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]  # the features
    source_names: tuple[Name, ...]  # every column of the source, for files without a header
    label: Name | None
    id: Name | None = None

    @cached_property
    def names(self) -> list[Name]:
        return [column.name for column in self.columns]

    def frame(self, values: np.ndarray, index: Any = None) -> pd.DataFrame:
        """Values in the table's own units: numbers, dates and categories."""
        if all(column.kind == "number" for column in self.columns):
            return pd.DataFrame(values, index, self.names, copy=False)
        cells = {it.name: it.decoded(each) for it, each in zip(self.columns, values.T, strict=True)}
        return pd.DataFrame(cells, index, copy=False)

    def check(self, values: np.ndarray) -> None:
        """Refuse saved values that no table with this schema could have."""
        require(values.dtype == np.float64 and values.shape[1:] == (len(self.columns),), "rows")
        for column, each in zip(self.columns, values.T, strict=True):
            present = each[~np.isnan(each)]
            if isinstance(column, Category):
                require(bool(np.isin(present, np.arange(len(column.levels))).all()), "rows")
            else:
                limit = 2.0**63 if column.kind == "date" else np.inf
                require(bool((np.abs(present) < limit).all()), "rows")

    def to_state(self) -> dict[str, Any]:
        """Plain JSON values, which `from_state` checks and reads."""
        return json.loads(json.dumps(asdict(self)))

    @classmethod
    def from_state(cls, state: Any) -> "Schema":
        state = {"id": None} | state if isinstance(state, dict) else state  # format 1 has no ID
        name = Name | None
        require(has_fields(state, columns=list, source_names=list, label=name, id=name), "table")
        columns = tuple(map(_column_from_state, state["columns"]))
        schema = cls(columns, tuple(state["source_names"]), state["label"], state["id"])
        require(all(isinstance(name, Name) for name in schema.source_names), "column names")
        require(0 < len(columns) == len({*schema.names} & {*schema.source_names}), "column names")
        return schema


def require(condition: bool, part: str) -> None:
    if not condition:
        raise TableError(f"The saved description of the {part} is not valid.")


def has_fields(state: Any, /, **types: Any) -> bool:
    if not isinstance(state, dict) or state.keys() != types.keys():
        return False
    return all(isinstance(state[key], expected) for key, expected in types.items())


def _column_from_state(state: Any) -> Column:
    if isinstance(state, dict) and "other_convention" in state:  # format 1
        state = state | {"european": state["other_convention"], "first_year": POSIX_FIRST_YEAR}
        del state["other_convention"]
    shared: dict[str, Any] = {"name": Name, "missing": list | None}
    if not (is_category := has_fields(state, **shared, levels=list)):
        shared |= {"kind": str, "unit": str, "european": bool | None, "first_year": int}
        require(has_fields(state, **shared) and state["kind"] in ("number", "date"), "columns")
        require(abs(state["first_year"]) <= POSIX_FIRST_YEAR, "columns")
    lists = {key: tuple(item) for key, item in state.items() if isinstance(item, list)}
    require(all(isinstance(text, str) for texts in lists.values() for text in texts), "columns")
    require(len(set(levels := lists.get("levels", ()))) == len(levels), "categories")
    return (Category if is_category else Quantity)(**state | lists)
