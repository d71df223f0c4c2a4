"""Cells as a source gives them, with the place that each came from."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from knnx.tables.notes import Name, Note, TableError, counted, listed, quoted
from knnx.tables.quantities import Reading, read_date, read_number
from knnx.tables.spellings import letters, text_of

TO_SHAPE = str.maketrans("23456789", "11111111")
DAY_AND_MONTH = re.compile(r"\d[-/.] ?\d\d?[-/.]")


@dataclass(frozen=True, eq=False)
class Places:
    """Where rows came from: lines and sheet rows count from 1, a DataFrame's rows from 0."""

    source: str
    unit: str  # "line" or "row"
    numbers: np.ndarray

    def __getitem__(self, rows: Any) -> "Places":
        return replace(self, numbers=self.numbers[rows])

    def describe(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.numbers[row]}"


@dataclass(frozen=True, eq=False)
class Cells:
    """One column. Text is worked on once for each distinct value, not once for each row."""

    name: Name
    series: pd.Series
    places: Places

    @cached_property
    def _factorized(self) -> tuple[np.ndarray, list]:
        if isinstance(self.series.dtype, pd.CategoricalDtype):
            categorical = self.series.array
            return categorical.codes, categorical.categories.tolist()
        try:
            codes, values = pd.factorize(self.series)
        except (TypeError, NotImplementedError):  # lists and the like, which have no hash
            codes, values = pd.factorize(self.series.map(str, na_action="ignore"))
        return codes, values.tolist()

    @property
    def distinct(self) -> list:
        """The distinct cells. The last is None and stands for every null."""
        return [*self._factorized[1], None]

    @cached_property
    def counts(self) -> np.ndarray:
        codes, values = self._factorized
        return np.roll(np.bincount(codes + 1, minlength=len(values) + 1), -1)

    @cached_property
    def texts(self) -> list[str]:
        """The text of each distinct cell."""
        return list(map(text_of, self.distinct))

    @cached_property
    def text_counts(self) -> Counter[str]:
        """How often each text occurs, empty cells aside."""
        counts: Counter[str] = Counter()
        for text, count in zip(self.texts, self.counts.tolist(), strict=True):
            counts[text] += count
        del counts[""]
        return +counts

    def rows_with(self, texts: Collection[str]) -> np.ndarray:
        return self.spread([text in texts for text in self.texts])

    def spread(self, per_distinct: Any) -> np.ndarray:
        """Turn one item for each distinct cell into one for each row."""
        return np.asarray(per_distinct).take(self._factorized[0])

    def sample(self, size: int = 1000) -> "Cells":
        """About `size` rows, evenly spaced."""
        step = len(self.series) // size
        if step < 2:
            return self
        return Cells(self.name, self.series.iloc[::step].astype(object), self.places[::step])

    def error(self, faulty_rows: np.ndarray, problem: str) -> TableError:
        row = int(faulty_rows.argmax())
        return TableError(
            f"{self.places.describe(row)}, column {quoted(self.name)}: "
            f"{quoted(text_of(self.series.iloc[row]))} {problem}"
        )


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive rows of a source, with columns numbered from 0."""

    frame: pd.DataFrame
    places: Places

    def __getitem__(self, rows: np.ndarray) -> "Block":
        return self if rows.all() else Block(self.frame[rows], self.places[rows])

    def cells(self, position: int, name: Name) -> Cells:
        return Cells(name, self.frame[position], self.places)

    def numbers(self, positions: list[int]) -> np.ndarray | None:
        """These columns, if all are stored as numbers. pandas charges for each single column."""
        frame = self.frame
        if positions != list(range(frame.shape[1])):
            frame = frame.take(positions, axis=1)
        if all(dtype.kind in "fi" and isinstance(dtype, np.dtype) for dtype in frame.dtypes):
            return frame.to_numpy(np.float64)
        return None


@dataclass(eq=False)
class Grid:
    """An open source. `blocks` takes the positions of the columns to keep as written."""

    source: str
    names: list[Name]
    has_header: bool
    head: list[list[str]]  # the first rows of data
    blocks: Callable[[Collection[int]], Iterator[Block]]
    notes: list[Note] = field(default_factory=list)
    points_may_group: bool = False  # where semicolons separate, 1.234 may well be 1234
    is_typed: bool = False  # a DataFrame or Parquet, whose column types were chosen on purpose
    is_frame: bool = False  # not an array or a list
    at_once: Callable[[Collection[int]], Block | None] | None = None  # a short cut, which may fail
    all_blocks: Callable[[Collection[int]], list[Block]] | None = None  # if it can do better

    @cached_property
    def used_width(self) -> int:
        """The number of columns, less the nameless and blank ones that trailing separators make."""
        for at in reversed(range(len(self.names))):
            is_named = self.is_typed or self.names[at] not in (at, f"Unnamed: {at}")
            if is_named or any(row[at] for row in self.head):
                return at + 1
        return len(self.names)

    def whole(self, as_written: Collection[int], may_be_empty: bool = False) -> Block:
        if self.at_once and (block := self.at_once(as_written)):
            return block
        blocks = list((self.all_blocks or self.blocks)(as_written))
        if not any(len(block.frame) for block in blocks):
            if not may_be_empty:
                raise TableError(f"{self.source} has no rows of data.")
            no_rows = pd.DataFrame(columns=range(len(self.names)))
            return Block(no_rows, Places(self.source, "row", np.arange(0)))
        if len(blocks) == 1:
            return blocks[0]
        columns = {
            at: _joined([block.frame[at] for block in blocks], at in as_written)
            for at in range(len(self.names))
        }
        numbers = np.concatenate([block.places.numbers for block in blocks])
        return Block(pd.DataFrame(columns, copy=False), replace(blocks[0].places, numbers=numbers))

    @cached_property
    def conventions(self) -> dict[str, bool | None]:
        """For numbers and for dates: whether the first rows prove the other convention."""
        texts = {text for row in self.head for text in row}
        # What a number proves depends on its shape, and on no digit but 0.
        shapes = {text.translate(TO_SHAPE) for text in texts}
        return {
            "number": _proven(map(read_number, shapes)),
            "date": _proven(map(read_date, filter(DAY_AND_MONTH.search, texts))),
        }

    def position(self, wanted: Name, option: str) -> int:
        """Find the column that an option means, by name or else by position."""
        position = NameFinder(self.names).find(wanted)
        if position is None and str(wanted).removeprefix("-").isdecimal():
            within = -len(self.names) <= int(wanted) < len(self.names)
            position = int(wanted) % len(self.names) if within else None
        if position is None:
            raise TableError(
                f"{self.source} has no column {quoted(wanted)}, which {option}= names. "
                f"Its columns are {listed(self.names, 30)}."
            )
        return position


def _proven(readings: Iterable[Reading]) -> bool | None:
    proofs = {isfinite(other) for usual, other, _ in readings if isfinite(usual) != isfinite(other)}
    return proofs.pop() if len(proofs) == 1 else None


def _joined(parts: list[pd.Series], as_written: bool) -> Any:
    if not as_written and all(part.dtype in (np.int64, np.float64) for part in parts):
        return np.concatenate([part.to_numpy() for part in parts], dtype=np.float64)
    if all(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
        return union_categoricals(parts, ignore_order=True)
    return pd.concat(parts, ignore_index=True)


class NameFinder:
    """Finds a column by its exact name or, where that is unambiguous, by its letters alone."""

    def __init__(self, names: Sequence[Any]) -> None:
        self.exact = {name: position for position, name in enumerate(names)}

    @cached_property
    def loose(self) -> dict[str, int | None]:
        positions: dict[str, int | None] = {}
        for name, position in self.exact.items():
            key = self._key(name)
            positions[key] = None if key in positions else position
        return positions

    @staticmethod
    def _key(name: Any) -> str:
        key = letters(str(name))
        return str(name) if not key or key.isdigit() else key  # -1 and 1, or 1.5 and 15, differ

    def find(self, name: Name) -> int | None:
        if name in self.exact:
            return self.exact[name]
        return self.loose.get(self._key(name)) if isinstance(name, str) else None

    def find_all(self, names: list[Name], source: str) -> list[int]:
        """A column of its own for each of the training table's names."""
        found = {name: at for name in names if (at := self.find(name)) is not None}
        uses = Counter(found.values())
        absent = [
            name
            for name in names
            if name not in self.exact and (name not in found or uses[found[name]] > 1)
        ]
        if absent:
            raise TableError(
                f"{source} lacks {counted(len(absent), 'column')} of the training table: "
                f"{listed(absent)}. It has {listed(list(self.exact), 30)}."
            )
        return list(found.values())


def unique_names(header: Sequence[Any]) -> list[Name]:
    """Name blank and repeated columns as pandas does, so that the two agree."""
    names: dict[Name, None] = {}
    repeats: dict[Name, int] = {}
    for position, cell in enumerate(header):
        is_position = isinstance(cell, int | np.integer)
        name = base = int(cell) if is_position else text_of(cell) or f"Unnamed: {position}"
        while name in names:
            repeats[base] = repeats.get(base, 0) + 1
            name = f"{base}.{repeats[base]}"
        names[name] = None
    return list(names)
