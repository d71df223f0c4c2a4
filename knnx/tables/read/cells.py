"""A column of cells, and the place that each row came from."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from knnx.core.distinct import number_distinct
from knnx.errors import Place
from knnx.tables.notes import Name, Note, TableError, advised, counted, listed, quoted
from knnx.tables.read.arrays import Array
from knnx.tables.read.numbers import read_number
from knnx.tables.read.text import text_of

SAMPLE_ROWS = 1000
PLACES_SHOWN = 5

Selection: TypeAlias = np.ndarray | slice  # of rows: their numbers, or a mask


@dataclass(frozen=True, eq=False)
class Places:
    """Where rows came from: lines and sheet rows count from 1, a DataFrame's rows from 0."""

    source: str
    unit: str  # "line" or "row"
    numbers: np.ndarray
    index: pd.Index | None = None  # a DataFrame's whole index, in which `numbers` are positions

    def __getitem__(self, rows: Selection) -> "Places":
        return Places(self.source, self.unit, self.numbers[rows], self.index)

    def __str__(self) -> str:
        unit = self.unit if len(self.numbers) <= 1 else f"{self.unit}s"
        return f"{unit} {listed(self.numbers.tolist(), PLACES_SHOWN)}"

    def describe(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.numbers[row]}"

    def left_out(self, reason: str) -> list[Note]:
        """A note that these rows were left out, if there are any."""
        count = len(self.numbers)
        if not count:
            return []
        message = f"Left out {counted(count, 'row')} {reason} ({self})."
        return [Note("rows dropped", message, count=count)]


@dataclass(eq=False)
class Cells:
    """One column. Text is worked on once for each distinct value, not once for each row."""

    name: Name
    array: Array
    places: Places
    shows_percent: bool = False  # as a workbook's column may, whose 55% is stored as 0.55

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: Selection) -> "Cells":
        return Cells(self.name, self.array[rows], self.places[rows], self.shows_percent)

    @property
    def stores_numbers(self) -> bool:
        return self.array.dtype.kind in "fiu"

    @property
    def sample(self) -> "Cells":
        """One or two thousand rows, evenly spaced."""
        step = len(self) // SAMPLE_ROWS
        return self[::step] if step > 1 else self

    @cached_property
    def _factorized(self) -> tuple[np.ndarray, Array | pd.Index]:
        if isinstance(self.array, np.ndarray) and self.array.dtype.kind in "iu":
            distinct, codes = number_distinct(self.array)  # several times quicker on a small table
            return codes, distinct
        try:
            return pd.factorize(self.array)  # type: ignore[arg-type]  # It takes pandas' too.
        except (TypeError, NotImplementedError):  # lists and the like, which have no hash
            return pd.factorize(pd.Series(self.array).map(str, na_action="ignore"))

    @property
    def codes(self) -> np.ndarray:
        """Each row's place in `distinct`."""
        return self._factorized[0]

    @cached_property
    def distinct(self) -> list[Hashable]:
        """The distinct cells. The last is None and stands for every null."""
        return [*self._factorized[1].tolist(), None]

    @property
    def n_distinct(self) -> int:
        return len(self._factorized[1]) if self.stores_numbers else len(self.text_counts)

    @cached_property
    def counts(self) -> list[int]:
        """How many rows have each of `distinct`."""
        n_nulls, *others = np.bincount(self.codes + 1, minlength=1).tolist()
        return [*others, n_nulls]

    @cached_property
    def texts(self) -> list[str]:
        """Each of `distinct` as text."""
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
        if isinstance(self.array, np.ndarray):
            return np.asarray(self.array, float)
        return self.array.to_numpy(float, na_value=np.nan)

    def per_row(self, per_distinct: Sequence[object] | np.ndarray) -> np.ndarray:
        """Turn one item for each distinct cell into one for each row."""
        return np.asarray(per_distinct).take(self.codes)

    def rows_with(self, texts: Collection[str]) -> np.ndarray:
        return self.per_row([text in texts for text in self.texts])

    def error(self, faulty: np.ndarray, problem: str, advice: str, **values: object) -> TableError:
        """An error about the first of the faulty rows. See `advised` for the last two."""
        row = int(faulty.argmax())
        place = Place(int(self.places.numbers[row]), self.name, self.places.unit)
        fact = f": {quoted(text_of(self.array[row]))} {problem}"
        return TableError(f"{self.places.source}, ", place, *advised(fact, advice, **values))


class BadCells(NamedTuple):
    """The cells of a column that cannot be read."""

    cells: Cells
    faulty: np.ndarray
    problem: str
    may_be_left_out: bool = False  # True for a feature in training
