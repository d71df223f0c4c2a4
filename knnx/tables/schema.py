"""How a table's columns were read, so that later rows are read the same way."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from knnx.tables.columns import Category, Column, Quantity
from knnx.tables.grid import Grid, NameFinder
from knnx.tables.notes import Name, TableError, counted, listed, quoted
from knnx.tables.quantities import READERS, is_quantity


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]  # the features
    source_names: tuple[Name, ...]  # every column of the source, for files without a header
    label: Name | None

    @cached_property
    def names(self) -> list[Name]:
        return [column.name for column in self.columns]

    @cached_property
    def is_plain(self) -> bool:
        return all(column.is_plain for column in self.columns)

    def frame(self, values: np.ndarray, index: Any = None) -> pd.DataFrame:
        """Values in the table's own units: numbers, dates and categories."""
        return frame_of(self.columns, list(values.T), index)

    def locate(self, grid: Grid) -> tuple[list[int], int | None]:
        """The positions in another source of the features, and of the label if it is there."""
        finder = self.finder_for(grid)
        positions = finder.find_all(self.names, grid.source)
        for name in self.names:
            # A repeated name has become "name.1" by now.
            if f"{name}.1" in finder.exact and f"{name}.1" not in self.source_names:
                raise TableError(f"{grid.source} has two columns {quoted(name)}. Remove one.")
        label = None if self.label is None else finder.find(self.label)
        return positions, None if label in positions else label

    def finder_for(self, grid: Grid) -> NameFinder:
        """Finds columns by another source's header or, failing that, by this table's names."""
        finder = NameFinder(grid.names)
        had_header = any(isinstance(name, str) for name in self.source_names)
        # Where a DataFrame's labels were numbers out of their places, 0, 1, 2 are labels too.
        had_labels = self.source_names != tuple(range(len(self.source_names)))
        is_named = grid.has_header or (grid.is_frame and had_labels and not had_header)
        if not is_named or (not had_header and None in map(finder.find, self.names)):
            return NameFinder(self._names_by_position(grid))
        return finder

    def _names_by_position(self, grid: Grid) -> list[Name]:
        unlabelled = [name for name in self.source_names if name != self.label]
        # At equal widths, a file is like the training file and an array is like the features.
        forms = [unlabelled, list(self.source_names)]
        forms = [*forms, self.names] if grid.is_typed else [self.names, *forms]
        by_width = {len(names): names for names in forms}
        # A blank last column may be a column, or just a trailing separator.
        fits = [
            by_width[width] for width in (grid.used_width, len(grid.names)) if width in by_width
        ]
        if not fits or fits[0] != fits[-1][: len(fits[0])]:
            raise TableError(
                f"{grid.source} has {counted(len(grid.names), 'column')} and no names to match "
                f"them by. Add a header, or give just these columns: {listed(self.names)}."
            )
        return fits[-1]

    def recognise(self, cells: list[str]) -> bool | None:
        """True for this table's header, False for one of its rows, None for neither."""
        finder = NameFinder(cells)
        names = [name for name in self.names if isinstance(name, str)]
        found = [name for name in names if finder.find(name) is not None]
        words = [name for name in found if not is_quantity(name)]
        if len(found) == len(self.names) or 2 * len(words) > len(self.names):
            return True
        if cells == list(map(str, range(len(cells)))):
            return None
        levels = (column.levels for column in self.columns if isinstance(column, Category))
        is_data = any(map(is_quantity, cells)) or any(set(cells) & set(each) for each in levels)
        return False if is_data else None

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
        columns = [
            {key: list(item) if isinstance(item, tuple) else item for key, item in fields.items()}
            for fields in map(asdict, self.columns)
        ]
        return {"columns": columns, "source_names": list(self.source_names), "label": self.label}

    @classmethod
    def from_state(cls, state: Any) -> "Schema":
        require(has_fields(state, columns=list, source_names=list, label=Name | None), "table")
        schema = cls(
            tuple(map(_column_from_state, state["columns"])),
            tuple(state["source_names"]),
            state["label"],
        )
        names = schema.names
        require(all(isinstance(name, Name) for name in schema.source_names), "column names")
        require(0 < len(names) == len(set(names) & set(schema.source_names)), "column names")
        return schema


def frame_of(columns: Any, values: list[np.ndarray], index: Any) -> pd.DataFrame:
    shown = {column.name: column.shown(each) for column, each in zip(columns, values, strict=True)}
    return pd.DataFrame(shown, index=index, copy=False)


def require(condition: bool, part: str) -> None:
    if not condition:
        raise TableError(f"The saved description of the {part} is not valid.")


def has_fields(state: Any, /, **types: Any) -> bool:
    if not isinstance(state, dict) or state.keys() != types.keys():
        return False
    return all(isinstance(state[key], expected) for key, expected in types.items())


def _column_from_state(state: Any) -> Column:
    shared: dict[str, Any] = {"name": Name, "missing": list | None}
    is_category = has_fields(state, **shared, levels=list)
    is_quantity = has_fields(state, **shared, kind=str, unit=str, other_convention=bool | None)
    require(is_category or (is_quantity and state["kind"] in READERS), "columns")
    lists = {key: tuple(item) for key, item in state.items() if isinstance(item, list)}
    require(all(isinstance(text, str) for texts in lists.values() for text in texts), "columns")
    levels = lists.get("levels", ())
    require(len(set(levels)) == len(levels), "categories")
    return (Category if is_category else Quantity)(**state | lists)
