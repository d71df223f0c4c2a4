"""An open table of any format: its columns' names, its first rows, and what was noted about it."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias, cast

import numpy as np
import pandas as pd

from knnx.errors import Option, Place
from knnx.tables.notes import Name, Note, TableError, advised, listed, quoted
from knnx.tables.options import EVERY_COLUMN, Options
from knnx.tables.read.arrays import Array, joined
from knnx.tables.read.cells import BadCells, Cells, Places
from knnx.tables.read.dates import read_date
from knnx.tables.read.names import NAMES_SHOWN, NameFinder, unique_names
from knnx.tables.read.numbers import read_number

HEAD_ROWS = 200  # from which the separator, the header and the conventions are judged
NONZERO_DIGITS_AS_ONE = str.maketrans("23456789", "11111111")
DAY_AND_MONTH = re.compile(r"\d[-/.] ?\d\d?[-/.]")

Head: TypeAlias = Sequence[Array] | Sequence[Sequence[str]]  # each column's first cells, or more


class Piece(NamedTuple):
    """Consecutive rows."""

    arrays: list[Array]  # one for each column
    lines: np.ndarray


@dataclass(eq=False)
class Source:
    """The caller gives the first two fields, and the format's reader fills in the others."""

    options: Options = field(default_factory=Options)
    # Given a row's cells: True for the training table's header, False for data, None for neither.
    is_known_header: Callable[[list[str]], bool | None] = lambda cells: None

    name: str = "the table"
    kind: Literal["text", "workbook", "parquet", "frame", "array"] = "text"
    unit: str = "row"  # or "line"
    head: Head = ()
    # Takes the positions of the columns to keep as written, and yields at least one piece.
    pieces: Callable[[Collection[int]], Iterable[Piece]] = lambda as_written: ()
    has_semicolons: bool = False  # as separators, between which 1.234 may well be 1234
    index: pd.Index | None = None  # a DataFrame's
    index_names: Sequence[Name] = ()  # of its named levels, which follow the columns in a piece
    percent_columns: Collection[Name] = ()  # those that a workbook shows as percentages

    # Reading the cells adds to these.
    notes: list[Note] = field(default_factory=list)
    bad_cells: dict[Name, BadCells] = field(default_factory=dict)  # for one error about them all
    is_european: dict[Name, bool] = field(default_factory=dict)  # so that a column's pieces agree

    def set_columns(self, header: Sequence[object], head: Head) -> None:
        """Name the columns. Those that are just numbered from 0 count as having no header."""
        self.names = unique_names(header)
        self.head = head
        self.has_header = self.names != list(range(len(header)))
        self.finder = NameFinder([*self.names, *self.index_names])

    def for_a_trial(self) -> "Source":
        """The same source, on which to try a reading without leaving notes or bad cells."""
        trial = copy(self)
        trial.notes, trial.bad_cells = [], {}
        return trial

    @property
    def has_types(self) -> bool:
        """Whether its columns are typed arrays, and not cells below a header yet to be found."""
        return self.kind not in ("text", "workbook")

    def declares_categories(self, cells: Cells) -> bool:
        """Whether the user's own table has the column as categories. The parser's do not count."""
        return self.has_types and isinstance(cells.array, pd.Categorical)

    @cached_property
    def used_width(self) -> int:
        """The number of columns, less the nameless and blank ones that trailing separators make."""
        if not self.has_types:
            for at in reversed(range(len(self.names))):
                if self.names[at] not in (at, f"Unnamed: {at}") or any(self.head[at]):
                    return at + 1
        return len(self.names)

    def find(self, wanted: Name) -> int | None:
        """The position of a column that is given by name, or else by position."""
        if (position := self.finder.find(wanted)) is not None:
            return position
        if not str(wanted).removeprefix("-").isdecimal():
            return None
        position = int(wanted) if int(wanted) >= 0 else self.used_width + int(wanted)
        return position if 0 <= position < len(self.names) else None

    def position(self, wanted: Name, option: str) -> int:
        """Find the column that an option means."""
        if (position := self.find(wanted)) is None:
            raise TableError(
                f"{self.name} has no column {quoted(wanted)}, which ",
                Option(option),
                f" names. It has {listed(self.names, NAMES_SHOWN)}.",
            )
        return position

    def marks_for(self, *names: Name, alone: bool = False) -> tuple[str, ...] | None:
        """What `missing=` says for a column, which may go by several names; None for nothing.

        The marks for every column count too, unless it asks for its own `alone`, or has `[]`.
        """
        if not (missing := self.options.missing):
            return None
        general = None if alone else missing.get(EVERY_COLUMN)
        keys = [key for name in names for key in self._marked_columns.get(name, ())]
        if not keys:
            return general
        own = tuple(mark for key in dict.fromkeys(keys) for mark in missing[key])
        return own + (general or ()) if own else ()

    @cached_property
    def _marked_columns(self) -> dict[Name, list[Name]]:
        """The keys of `missing=` that mean each name: as written, or as they find a column here."""
        keys: dict[Name, list[Name]] = {}
        for key in self.options.missing or ():
            if key != EVERY_COLUMN:
                keys.setdefault(key, []).append(key)
                if (position := self.find(key)) is not None:
                    keys.setdefault(self.finder.names[position], []).append(key)
        return keys

    def require_marked_columns(self, others: Collection[Name | None]) -> None:
        """Refuse a `missing=` that names a column which is neither here nor among `others`."""
        for key in self.options.missing or ():
            if key != EVERY_COLUMN and key not in others:
                self.position(key, "missing")

    def read_all(self, as_written: Collection[int]) -> list[Cells]:
        return self.cells_of(*self.pieces(as_written))

    def cells_of(self, *pieces: Piece) -> list[Cells]:
        """The columns of one piece, or of several joined."""
        filled = [piece for piece in pieces if len(piece.lines)] or [pieces[0]]
        lines = np.concatenate([piece.lines for piece in filled])
        places = Places(self.name, self.unit, lines, self.index)
        arrays = filled[0].arrays
        if len(filled) > 1:
            by_column = zip(*(piece.arrays for piece in filled), strict=True)
            arrays = [joined(parts) for parts in by_column]
        return [
            Cells(name, array, places, name in self.percent_columns)
            for name, array in zip(self.finder.names, arrays, strict=True)
        ]

    @cached_property
    def proofs(self) -> dict[str, set[int]]:
        """For numbers and for dates, what the first rows prove: 1 for European, -1 for US."""
        texts = self._first_texts()
        shapes = {text.strip().translate(NONZERO_DIGITS_AS_ONE) for text in texts}  # fewer to read
        dates = filter(DAY_AND_MONTH.search, texts)
        return {
            "number": {read_number(shape).proof for shape in shapes} - {0},
            "date": {read_date(text).proof for text in dates} - {0},
        }

    def _first_texts(self) -> set[str]:
        head = self.head
        if self.has_types:
            arrays = cast(Sequence[Array], head)
            head = [np.asarray(array[:HEAD_ROWS]) for array in arrays if array.dtype.kind in "OU"]
        return {cell for column in head for cell in column if isinstance(cell, str)}

    @cached_property
    def conventions(self) -> dict[str, bool | None]:
        """Whether numbers and dates are European, by an option or else by the first rows."""
        conventions: dict[str, bool | None] = {}
        for kind, proofs in self.proofs.items():
            conventions[kind] = self.options.says_european(kind)
            if conventions[kind] is None and len(proofs) == 1:
                conventions[kind] = proofs == {1}
        return conventions

    def note(
        self,
        kind: str,
        column: Name | None,
        fact: str,
        advice: str = "",
        count: int = 0,
        **values: object,
    ) -> None:
        """See `advised` for `advice` and `values`."""
        self.notes.append(Note(kind, advised(fact, advice, **values), column, count))

    def error(self, line: int, fact: str, advice: str, **values: object) -> TableError:
        place = Place(int(line), unit=self.unit)
        return TableError(f"{self.name}, ", place, *advised(f": {fact}", advice, **values))
