"""How a table's columns were read, so that later rows are read the same way."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from knnx.tables.infer.columns import Category, Column, Quantity
from knnx.tables.notes import Name, TableError, counted, listed, quoted
from knnx.tables.read.quantities import POSIX_FIRST_YEAR, is_quantity
from knnx.tables.read.source import NameFinder, Source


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
        shown = {it.name: it.shown(each) for it, each in zip(self.columns, values.T, strict=True)}
        return pd.DataFrame(shown, index, copy=False)

    def finder_for(self, source: Source) -> NameFinder:
        """Finds columns by another source's header or, failing that, by this table's names."""
        finder = source.finder
        had_header = any(isinstance(name, str) for name in self.source_names)
        # Where a DataFrame's labels were numbers out of their places, 0, 1, 2 are labels too.
        had_labels = not had_header and self.source_names != tuple(range(len(self.source_names)))
        is_named = source.has_header or (source.kind == "frame" and had_labels)
        if not is_named or (not had_header and None in map(finder.find, self.names)):
            return NameFinder(self._names_by_position(source))
        for name in () if source.names == self.names else self.names:
            if f"{name}.1" in finder.exact and f"{name}.1" not in self.source_names:  # as renamed
                raise TableError(f"{source.name} has two columns {quoted(name)}. Remove one.")
        return finder

    def _names_by_position(self, source: Source) -> list[Name]:
        forms = [[name for name in self.source_names if name != self.label], [*self.source_names]]
        # At equal widths, a file is like the training file and an array is like the features.
        forms = [self.names, *forms] if source.kind == "sheet" else [*forms, self.names]
        by_width = {len(names): names for names in forms}
        # A blank last column may be a column, or just a trailing separator.
        fits = [by_width[it] for it in (source.used_width, len(source.names)) if it in by_width]
        if not fits or fits[0] != fits[-1][: len(fits[0])]:
            raise TableError(
                f"{source.name} has {counted(len(source.names), 'column')} and no names to match "
                f"them by. Add a header, or give just these columns: {listed(self.names)}."
            )
        return fits[-1]

    def recognise(self, cells: list[str]) -> bool | None:
        """True for this table's header, False for one of its rows, None for neither."""
        finder = NameFinder(cells)
        found = [it for it in self.names if isinstance(it, str) and finder.find(it) is not None]
        if len(found) == len(self.names) or 2 * sum(not is_quantity(it) for it in found) > len(
            self.names
        ):
            return True
        if cells == list(map(str, range(len(cells)))):
            return None
        levels = {level for column in self.columns for level in getattr(column, "levels", ())}
        return False if any(map(is_quantity, cells)) or levels.intersection(cells) else None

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
        return _state_of(self) | {"columns": list(map(_state_of, self.columns))}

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


def _state_of(described: Any) -> dict[str, Any]:
    items = {field.name: getattr(described, field.name) for field in fields(described)}
    return {key: list(item) if isinstance(item, tuple) else item for key, item in items.items()}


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
