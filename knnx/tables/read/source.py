"""An open table of any format: its columns' names, its first cells, and its rows in chunks."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from knnx.errors import Option, Place
from knnx.tables.notes import Name, Note, TableError, listed, quoted, refusal
from knnx.tables.options import Options
from knnx.tables.read.cells import Chunk, array_of
from knnx.tables.read.names import NameFinder
from knnx.tables.read.quantities import read_date, read_number

HEAD_ROWS = 200  # from which the separator, the header and the conventions are judged
NONZERO_DIGITS_AS_ONE = str.maketrans("23456789", "11111111")
DAY_AND_MONTH = re.compile(r"\d[-/.] ?\d\d?[-/.]")

# Given a row's cells: True for the training table's header, False for data, None if it cannot tell.
Recogniser = Callable[[list[str]], bool | None]


@dataclass(eq=False)
class Source:
    """It starts with a name and options. The reader of its format fills in the rest."""

    name: str
    options: Options
    recognise: Recogniser = lambda cells: None
    kind: Literal["text", "workbook", "parquet", "frame", "array"] = "text"
    names: list[Name] = field(default_factory=list)
    has_header: bool = False
    head: Sequence[Any] = ()  # for each column, at least its first cells
    # Takes the positions of the columns to keep as written, and yields at least one chunk.
    chunks: Callable[[Collection[int]], Iterator[Chunk]] = lambda as_written: iter(())
    has_semicolons: bool = False  # as separators, between which 1.234 may well be 1234
    index: pd.Index | None = None  # a DataFrame's
    index_names: Sequence[Name] = ()  # of its named levels, which follow the columns in a chunk
    notes: list[Note] = field(default_factory=list)
    is_european: dict[Name, bool] = field(default_factory=dict)  # so that a column's chunks agree

    @property
    def has_types(self) -> bool:
        """Whether its columns are typed arrays, and not cells below a header yet to be found."""
        return self.kind not in ("text", "workbook")

    def error(self, line: int, fact: str, advice: str, **values: Any) -> TableError:
        place = Place(int(line), unit="line" if self.kind == "text" else "row")
        return refusal(fact, advice, (self.name, place), **values)

    def note(self, kind: str, fact: str, column: Name | None = None, count: int = 0) -> None:
        self.notes.append(Note(kind, fact, column, count))

    @cached_property
    def used_width(self) -> int:
        """The number of columns, less the nameless and blank ones that trailing separators make."""
        for at in reversed(range(len(self.names))):
            is_named = self.names[at] not in (at, f"Unnamed: {at}")
            if is_named or self.has_types or any(self.head[at]):
                return at + 1
        return len(self.names)

    def read_all(self, as_written: Collection[int]) -> Chunk:
        """Every row, in one chunk."""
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
        """For numbers and for dates, what the first rows prove: 1 for European, -1 for US."""
        written = (cells for cells in self.head if not self.has_types or cells.dtype.kind in "OU")
        cells = {cell for cells in written for cell in cells[:HEAD_ROWS] if isinstance(cell, str)}
        shapes = {cell.strip().translate(NONZERO_DIGITS_AS_ONE) for cell in cells}  # few to read
        return {
            "number": {read_number(shape).proof for shape in shapes} - {0},
            "date": {read_date(cell).proof for cell in filter(DAY_AND_MONTH.search, cells)} - {0},
        }

    def convention(self, kind: str) -> bool | None:
        """Whether numbers or dates are European, by an option or else by the first rows."""
        if (given := self.options.says_european(kind)) is not None:
            return given
        return 1 in proofs if len(proofs := self.proofs[kind]) == 1 else None

    @cached_property
    def finder(self) -> NameFinder:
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
