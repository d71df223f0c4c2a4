"""Columns of cells as a source gives them, with the place that each row came from."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from knnx.core.distinct import number_distinct
from knnx.errors import Place
from knnx.tables.notes import Name, Note, TableError, counted, listed, quoted, refusal
from knnx.tables.read.quantities import read_number
from knnx.tables.read.text import text_of


@dataclass(frozen=True, eq=False)
class Places:
    """Where rows came from: lines and sheet rows count from 1, a DataFrame's rows from 0."""

    source: str
    unit: str  # "line" or "row"
    numbers: np.ndarray

    def __getitem__(self, rows: Any) -> "Places":
        return Places(self.source, self.unit, self.numbers[rows])

    def describe(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.numbers[row]}"

    def left_out(self, reason: str) -> list[Note]:
        """A note that these rows were left out, if there are any."""
        if not (count := len(self.numbers)):
            return []
        where = f"{self.unit}{'s' * (count > 1)} {listed(self.numbers.tolist(), 5)}"
        message = f"Left out {counted(count, 'row')} {reason} ({where})."
        return [Note("rows dropped", message, count=count)]


@dataclass(eq=False)
class Cells:
    """One column. Text is worked on once for each distinct value, not once for each row."""

    name: Name
    array: Any  # NumPy's or pandas'
    places: Places

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: Any) -> "Cells":
        return Cells(self.name, self.array[rows], self.places[rows])

    @property
    def stores_numbers(self) -> bool:
        return self.array.dtype.kind in "fiu"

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
            numbers = as_floats(self.array)
        else:
            numbers = self.per_row([read_number(text).value for text in self.texts])
        return np.where(np.isinf(numbers), np.nan, numbers)

    def rows_with(self, texts: Collection[str]) -> np.ndarray:
        return self.per_row([text in texts for text in self.texts])

    def per_row(self, per_distinct: Any) -> np.ndarray:
        """Turn one item for each distinct cell into one for each row."""
        return np.asarray(per_distinct).take(self.codes)

    @property
    def sample(self) -> "Cells":
        """One or two thousand rows, evenly spaced."""
        return self[:: len(self) // 1000] if len(self) >= 2000 else self

    def error(self, faulty: np.ndarray, problem: str, advice: str, **values: Any) -> TableError:
        """An error about the first of the faulty rows."""
        row = int(faulty.argmax())
        at = self.places.source, Place(int(self.places.numbers[row]), self.name, self.places.unit)
        return refusal(f"{quoted(text_of(self.array[row]))} {problem}", advice, at, **values)


class Chunk:
    """Consecutive rows of a source."""

    def __init__(self, names: Iterable[Name], arrays: Iterable[Any], places: Places) -> None:
        self.columns = [Cells(*column, places) for column in zip(names, arrays, strict=True)]
        self.places = places

    def __len__(self) -> int:
        return len(self.places.numbers)

    def without(self, rows: np.ndarray) -> "Chunk":
        if not rows.any():
            return self
        names, kept = (cells.name for cells in self.columns), ~rows
        return Chunk(names, (cells.array[kept] for cells in self.columns), self.places[kept])

    def append(self, given: Any, what: str) -> int:
        """Add labels or groups that were passed separately, so that they lose the same rows."""
        if isinstance(given, str):
            raise refusal("To take the labels from a column,", "say {label}.", label=given)
        if (shape := np.shape(given)) not in ((len(self),), (len(self), 1)):
            fact = f"The table has {len(self):,} rows, so it needs that many {what}, one for each"
            raise TableError(f"{fact}; these have shape {shape}.")
        if len(shape) == 2:
            given = given.iloc[:, 0] if isinstance(given, pd.DataFrame) else np.asarray(given)[:, 0]
        if hasattr(type(given), "null_count"):  # Arrow or Polars
            given = given.to_pylist() if hasattr(given, "to_pylist") else given.to_list()
        if not isinstance(given, pd.Series):
            has_nulls = isinstance(given, list) and None in given  # Floats would merge large IDs.
            given = pd.Series(given, dtype=object if has_nulls else None)
        self.columns.append(Cells(given.name or what, array_of(given), self.places))
        return len(self.columns) - 1


def array_of(column: pd.Series) -> Any:
    """A NumPy array for plain types, and otherwise pandas' own, which has nulls and time zones."""
    is_plain = isinstance(dtype := column.dtype, np.dtype) and dtype.kind in "fiubOS"
    return column.values if is_plain else column.array


def as_floats(array: Any) -> np.ndarray:
    if isinstance(array, np.ndarray):
        return array.astype(np.float64, copy=False)
    return array.to_numpy(np.float64, na_value=np.nan)
