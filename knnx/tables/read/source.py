"""An open table of any format, its columns of cells, and the place that each row came from."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from knnx.core.distinct import number_distinct
from knnx.errors import Option, Place
from knnx.tables.notes import Name, Note, TableError, advised, counted, listed, quoted
from knnx.tables.options import EVERY_COLUMN, Options
from knnx.tables.read.quantities import read_date, read_number
from knnx.tables.read.text import NameFinder, text_of, unique_names

HEAD_ROWS = 200  # from which the separator, the header and the conventions are judged
NONZERO_DIGITS_AS_ONE = str.maketrans("23456789", "11111111")
DAY_AND_MONTH = re.compile(r"\d[-/.] ?\d\d?[-/.]")

Piece = tuple[list[Any], np.ndarray]  # consecutive rows: an array for each column, and their lines


@dataclass(frozen=True, eq=False)
class Places:
    """Where rows came from: lines and sheet rows count from 1, a DataFrame's rows from 0."""

    source: str
    unit: str  # "line" or "row"
    numbers: np.ndarray
    index: pd.Index | None = None  # a DataFrame's whole index, in which `numbers` are positions

    def __getitem__(self, rows: Any) -> "Places":
        return Places(self.source, self.unit, self.numbers[rows], self.index)

    def __str__(self) -> str:
        return f"{self.unit}{'s' * (len(self.numbers) > 1)} {listed(self.numbers.tolist(), 5)}"

    def describe(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.numbers[row]}"

    def left_out(self, reason: str) -> list[Note]:
        """A note that these rows were left out, if there are any."""
        message = f"Left out {counted(count := len(self.numbers), 'row')} {reason} ({self})."
        return [Note("rows dropped", message, count=count)] if count else []


@dataclass(eq=False)
class Cells:
    """One column. Text is worked on once for each distinct value, not once for each row."""

    name: Name
    array: Any  # NumPy's or pandas'
    places: Places
    shows_percent: bool = False  # as a workbook's column may, whose 55% is stored as 0.55

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: Any) -> "Cells":
        return Cells(self.name, self.array[rows], self.places[rows], self.shows_percent)

    @property
    def stores_numbers(self) -> bool:
        return self.array.dtype.kind in "fiu"

    @property
    def sample(self) -> "Cells":
        """One or two thousand rows, evenly spaced."""
        return self[:: len(self) // 1000] if len(self) >= 2000 else self

    @cached_property
    def _factorized(self) -> tuple[np.ndarray, Any]:
        if isinstance(self.array, np.ndarray) and self.array.dtype.kind in "iu":
            return number_distinct(self.array)[::-1]  # several times quicker on a small table
        try:
            return pd.factorize(self.array)
        except (TypeError, NotImplementedError):  # lists and the like, which have no hash
            return pd.factorize(pd.Series(self.array).map(str, na_action="ignore"))

    @property
    def codes(self) -> np.ndarray:
        """Each row's place in `distinct`."""
        return self._factorized[0]

    @cached_property
    def distinct(self) -> list:
        """The distinct cells. The last is None and stands for every null."""
        return [*self._factorized[1].tolist(), None]

    @property
    def n_distinct(self) -> int:
        return len(self._factorized[1]) if self.stores_numbers else len(self.text_counts)

    @cached_property
    def counts(self) -> list[int]:
        n_nulls, *others = np.bincount(self.codes + 1, minlength=1).tolist()
        return [*others, n_nulls]

    @cached_property
    def texts(self) -> list[str]:
        return list(map(text_of, self.distinct))

    @cached_property
    def text_counts(self) -> Counter[str]:
        """How often each text occurs, empty cells aside."""
        counts: Counter[str] = Counter()
        for text, count in zip(self.texts, self.counts, strict=True):
            counts[text] += count
        del counts[""]
        return counts

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each row's number or NaN, whatever its unit. For judging the column, not reading it."""
        if self.stores_numbers:
            numbers = self.as_floats()
        else:
            numbers = self.per_row([read_number(text).value for text in self.texts])
        return np.where(np.isinf(numbers), np.nan, numbers)

    def as_floats(self) -> np.ndarray:
        is_plain = isinstance(array := self.array, np.ndarray)  # pandas' own may hold nulls.
        return np.asarray(array, float) if is_plain else array.to_numpy(float, na_value=np.nan)

    def per_row(self, per_distinct: Any) -> np.ndarray:
        """Turn one item for each distinct cell into one for each row."""
        return np.asarray(per_distinct).take(self.codes)

    def rows_with(self, texts: Collection[str]) -> np.ndarray:
        return self.per_row([text in texts for text in self.texts])

    def error(self, faulty: np.ndarray, problem: str, advice: str, **values: Any) -> TableError:
        """An error about the first of the faulty rows."""
        row, places = int(faulty.argmax()), self.places
        parts = advised(f": {quoted(text_of(self.array[row]))} {problem}", advice, **values)
        place = Place(int(places.numbers[row]), self.name, places.unit)
        return TableError(f"{places.source}, ", place, *parts)


class BadCells(NamedTuple):
    """The cells of a column that cannot be read."""

    cells: Cells
    faulty: np.ndarray
    problem: str
    may_be_left_out: bool = False  # True for a feature in training


def array_of(column: pd.Series | pd.Index) -> Any:
    """A NumPy array for plain types, and otherwise pandas' own, which has nulls and time zones."""
    if str(getattr(column.dtype, "pyarrow_dtype", "")) == "string_view":  # pandas cannot use it.
        return np.array(column.array.__arrow_array__().to_pylist(), object)
    is_plain = isinstance(dtype := column.dtype, np.dtype) and dtype.kind in "fiubOS"
    return column.values if is_plain else column.array


@dataclass(eq=False)
class Source:
    """An open table. The caller gives the options, and its format's reader fills in the rest."""

    options: Options = field(default_factory=Options)
    # Given a row's cells: True for the training table's header, False for data, None for neither.
    is_known_header: Callable[[list[str]], bool | None] = lambda cells: None
    name: str = "the table"
    kind: Literal["text", "workbook", "parquet", "frame", "array"] = "text"
    unit: str = "row"  # or "line"
    head: Sequence[Any] = ()  # for each column, at least its first cells
    # Takes the positions of the columns to keep as written, and yields at least one piece.
    pieces: Callable[[Collection[int]], Iterable[Piece]] = lambda as_written: ()
    has_semicolons: bool = False  # as separators, between which 1.234 may well be 1234
    index: pd.Index | None = None  # a DataFrame's
    index_names: Sequence[Name] = ()  # of its named levels, which follow the columns in a piece
    percent_columns: Collection[Name] = ()  # those that a workbook shows as percentages
    notes: list[Note] = field(default_factory=list)
    bad_cells: dict[Name, BadCells] = field(default_factory=dict)  # for one error about them all
    is_european: dict[Name, bool] = field(default_factory=dict)  # so that a column's pieces agree

    def set_columns(self, header: Sequence[Any], head: Sequence[Any]) -> None:
        """Name the columns. Those that are just numbered from 0 count as having no header."""
        self.names, self.head = unique_names(header), head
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

    @cached_property
    def used_width(self) -> int:
        """The number of columns, less the nameless and blank ones that trailing separators make."""
        for at in reversed(range(len(self.names))):
            if self.has_types or self.names[at] not in (at, f"Unnamed: {at}") or any(self.head[at]):
                return at + 1
        return len(self.names)

    def find(self, wanted: Name) -> int | None:
        """The position of a column that is given by name, or else by position."""
        if (position := self.finder.find(wanted)) is not None:
            return position
        if str(wanted).removeprefix("-").isdecimal():
            position = int(wanted) if int(wanted) >= 0 else self.used_width + int(wanted)
            if 0 <= position < len(self.names):
                return position
        return None

    def position(self, wanted: Name, option: str) -> int:
        """Find the column that an option means."""
        if (position := self.find(wanted)) is not None:
            return position
        fact = f"{self.name} has no column {quoted(wanted)}, which "
        raise TableError(fact, Option(option), f" names. It has {listed(self.names, 30)}.")

    def marks_for(self, *names: Name, alone: bool = False) -> tuple[str, ...] | None:
        """What `missing=` says for a column, which may go by several names; None for nothing.

        The marks for every column count too, unless it asks for its own `alone`, or has `[]`.
        """
        if not (missing := self.options.missing):
            return None
        general = None if alone else missing.get(EVERY_COLUMN)
        keys = [key for key in missing if key != EVERY_COLUMN and self._means(key, names)]
        if not keys:
            return general
        own = tuple(mark for key in keys for mark in missing[key])
        return own + (general or ()) if own else ()

    def _means(self, key: Name, names: Collection[Name]) -> bool:
        position = self.find(key)
        return key in names or (position is not None and [*self.finder.exact][position] in names)

    def require_marked_columns(self, others: Collection[Name | None]) -> None:
        """Refuse a `missing=` that names a column which is neither here nor among `others`."""
        for key in self.options.missing or ():
            if key != EVERY_COLUMN and key not in others:
                self.position(key, "missing")

    def cells_of(self, *pieces: Piece) -> list[Cells]:
        """The columns of one piece, or of several joined."""
        arrays, numbers = zip(*[it for it in pieces if len(it[1])] or pieces[:1], strict=True)
        places = Places(self.name, self.unit, np.concatenate(numbers), self.index)
        columns = arrays[0] if len(arrays) == 1 else map(_joined, zip(*arrays, strict=True))
        names = [*self.names, *self.index_names]
        return [
            Cells(name, array, places, name in self.percent_columns)
            for name, array in zip(names, columns, strict=True)
        ]

    @cached_property
    def proofs(self) -> dict[str, set[int]]:
        """For numbers and for dates, what the first rows prove: 1 for European, -1 for US."""
        texts = (np.asarray(each[:HEAD_ROWS]) for each in self.head if each.dtype.kind in "OU")
        head = texts if self.has_types else self.head
        cells = {cell for column in head for cell in column if isinstance(cell, str)}
        shapes = {cell.strip().translate(NONZERO_DIGITS_AS_ONE) for cell in cells}  # fewer to read
        return {
            "number": {read_number(shape).proof for shape in shapes} - {0},
            "date": {read_date(cell).proof for cell in filter(DAY_AND_MONTH.search, cells)} - {0},
        }

    @cached_property
    def conventions(self) -> dict[str, bool | None]:
        """Whether numbers and dates are European, by an option or else by the first rows."""
        proven = {kind: it == {1} if len(it) == 1 else None for kind, it in self.proofs.items()}
        decimal = self.options.decimal
        said = {"number": decimal == "," if decimal else None, "date": self.options.dayfirst}
        return {kind: proven[kind] if it is None else it for kind, it in said.items()}

    def note(self, kind: str, column: Any, fact: str, advice: str = "", **values: Any) -> None:
        parts = advised(fact, advice, **values)
        self.notes.append(Note(kind, parts, column, values.get("count", 0)))

    def error(self, line: int, fact: str, advice: str, **values: Any) -> TableError:
        place = Place(int(line), unit=self.unit)
        return TableError(f"{self.name}, ", place, *advised(f": {fact}", advice, **values))


def _joined(parts: Any) -> Any:
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    if all(isinstance(part, pd.Categorical) for part in parts):
        return pd.api.types.union_categoricals(parts, ignore_order=True)
    return array_of(pd.concat(map(pd.Series, parts)))
