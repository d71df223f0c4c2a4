"""An open table of any format: its columns' names, its first cells, and its rows in chunks."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from knnx.errors import Option
from knnx.tables.notes import Name, Note, TableError, counted, listed, quoted
from knnx.tables.read.cells import Chunk, array_of
from knnx.tables.read.quantities import read_date, read_number
from knnx.tables.read.text import letters, text_of

HEAD_ROWS = 200  # from which the separator, the header and the conventions are judged
NONZERO_DIGITS_AS_ONE = str.maketrans("23456789", "11111111")
DAY_AND_MONTH = re.compile(r"\d[-/.] ?\d\d?[-/.]")


@dataclass(eq=False)
class Source:
    """`chunks` takes the positions of the columns to keep as written, and yields at least one."""

    name: str
    names: list[Name]
    has_header: bool
    head: Sequence[Any]  # for each column, at least its first cells
    chunks: Callable[[Collection[int]], Iterator[Chunk]] = lambda as_written: iter(())
    kind: Literal["sheet", "parquet", "frame", "array"] = "sheet"  # delimited text is a sheet too
    notes: list[Note] = field(default_factory=list)
    points_may_group: bool = False  # where semicolons separate, 1.234 may well be 1234
    index: pd.Index | None = None  # a DataFrame's
    index_names: Sequence[Name] = ()  # of its named levels, which follow the columns in a chunk

    @cached_property
    def used_width(self) -> int:
        """The number of columns, less the nameless and blank ones that trailing separators make."""
        for at in reversed(range(len(self.names))):
            is_named = self.names[at] not in (at, f"Unnamed: {at}")
            if is_named or self.kind != "sheet" or any(self.head[at]):
                return at + 1
        return len(self.names)

    def whole(self, as_written: Collection[int]) -> Chunk:
        chunks = list(self.chunks(as_written))
        first, *others = list(filter(len, chunks)) or chunks[:1]
        if not others:
            return first
        by_column = zip(*(chunk.columns for chunk in (first, *others)), strict=True)
        arrays = (_joined([cells.array for cells in parts]) for parts in by_column)
        numbers = np.concatenate([chunk.places.numbers for chunk in chunks])
        return Chunk(self.names, arrays, replace(first.places, numbers=numbers))

    def index_of(self, chunk: Chunk) -> pd.Index | None:
        if self.index is None or len(self.index) == len(chunk):
            return self.index
        return self.index[chunk.places.numbers]

    @cached_property
    def proofs(self) -> dict[str, set[int]]:
        """For numbers and for dates, each `Reading.proof` that the first rows give."""
        written = (cells for cells in self.head if self.kind == "sheet" or cells.dtype.kind in "OU")
        cells = {cell for cells in written for cell in cells[:HEAD_ROWS] if isinstance(cell, str)}
        shapes = {cell.strip().translate(NONZERO_DIGITS_AS_ONE) for cell in cells}  # far fewer
        return {
            "number": {read_number(shape).proof for shape in shapes} - {0},
            "date": {read_date(cell).proof for cell in filter(DAY_AND_MONTH.search, cells)} - {0},
        }

    @cached_property
    def finder(self) -> "NameFinder":
        return NameFinder([*self.names, *self.index_names])

    def position(self, wanted: Name, option: str) -> int:
        """Find the column that an option means, by name or else by position."""
        position, width = self.finder.find(wanted), len(self.names)
        if position is not None:
            return position
        if str(wanted).removeprefix("-").isdecimal() and -width <= int(wanted) < width:
            return int(wanted) % width
        fact = f"{self.name} has no column {quoted(wanted)}, which "
        raise TableError(fact, Option(option), f" names. It has {listed(self.names, 30)}.")


def _joined(parts: list[Any]) -> Any:
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    if all(isinstance(part, pd.Categorical) for part in parts):
        return pd.api.types.union_categoricals(parts, ignore_order=True)
    return array_of(pd.concat(map(pd.Series, parts)))


class NameFinder:
    """Finds a column by its exact name or, where that is unambiguous, by its letters alone."""

    def __init__(self, names: Sequence[Any]) -> None:
        self.exact = {name: position for position, name in enumerate(names)}

    @cached_property
    def _loose(self) -> dict[str, int]:
        keys = [_key(name) for name in self.exact]
        uses = Counter(keys)
        return {key: at for key, at in zip(keys, self.exact.values(), strict=True) if uses[key] < 2}

    def find(self, name: Name | None) -> int | None:
        if name in self.exact:
            return self.exact[name]
        return self._loose.get(_key(name)) if isinstance(name, str) else None

    def find_all(self, names: list[Name], source: str) -> list[int]:
        """A column of its own for each of the training table's names."""
        found = {name: self.find(name) for name in names}
        uses = Counter(found.values())
        inexact = (name for name in names if name not in self.exact)
        if absent := [name for name in inexact if found[name] is None or uses[found[name]] > 1]:
            raise TableError(
                f"{source} lacks {counted(len(absent), 'column')} of the training table: "
                f"{listed(absent)}. It has {listed(list(self.exact), 30)}."
            )
        return [at for at in found.values() if at is not None]


def _key(name: Any) -> str:
    key = letters(str(name))
    return str(name) if not key or key.isdigit() else key  # -1 and 1, or 1.5 and 15, differ


def unique_names(header: Sequence[Any]) -> list[Name]:
    """Name blank and repeated columns as pandas does, so that the two agree."""
    names: dict[Name, None] = {}
    repeats: dict[Name, int] = {}
    for position, cell in enumerate(header):
        is_position = isinstance(cell, (int, np.integer))
        name = base = int(cell) if is_position else text_of(cell) or f"Unnamed: {position}"
        while name in names:
            repeats[base] = repeats.get(base, 0) + 1
            name = f"{base}.{repeats[base]}"
        names[name] = None
    return list(names)
