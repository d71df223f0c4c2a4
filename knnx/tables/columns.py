"""The kinds of column. Each reads cells, one or many, into float64 values with NaN for a gap."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isfinite, isinf, nan
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from knnx.tables.grid import Cells
from knnx.tables.notes import Name, TableError, quoted
from knnx.tables.quantities import CURRENCIES, UNREADABLE, missing_numbers, read_cell
from knnx.tables.spellings import fold, marks_among_text, text_of

UNKNOWN = -1.0  # the value of a category that the table did not have
SETTLED_BY = {
    "number": 'may have a decimal mark or a thousands mark. Say which with decimal="." or ",".',
    "date": "may be day first or month first. Say which with dayfirst=True or dayfirst=False.",
}


@dataclass
class Conventions:
    """What is known about one source's numbers and dates. True is decimal comma, or day first."""

    given: dict[str, bool | None] = field(default_factory=dict)  # by options, for each kind
    seen: dict[str, bool | None] = field(default_factory=dict)  # in the first rows, likewise
    points_may_group: bool = False
    chosen: dict[Name, bool] = field(default_factory=dict)  # for each column, once it mattered


@dataclass(frozen=True)
class Quantity:
    """A column of numbers, or of dates as microseconds since 1970."""

    name: Name
    kind: str
    missing: tuple[str, ...] | None = None
    unit: str = ""
    other_convention: bool | None = None

    @property
    def is_plain(self) -> bool:
        """Whether a cell that holds a finite number stands for just that."""
        return self.kind == "number" and not self.missing

    def read(self, cells: Cells, conventions: Conventions) -> np.ndarray:
        values = self._stored(cells.series)
        if values is None:
            values = cells.spread(self._from_text(cells, conventions))
        if (unreadable := np.isinf(values)).any():
            raise cells.error(
                unreadable, f"is not {self._expected()}. Mend it, or name it in missing=."
            )
        return values

    def read_one(self, cell: Any) -> float:
        usual, other, unit = read_cell(cell, self.kind, self.missing)
        value = other if isinf(usual) or (self.other_convention and isfinite(other)) else usual
        problem = f"is not {self._expected()}." if isinf(value) or not self._takes(unit) else ""
        undecided = self.other_convention is None and isfinite(usual + other) and usual != other
        if undecided and not self._is_commaless(cell):
            problem = "can be read in two ways. Write it as in 1234.5 or 2024-12-31."
        if problem:
            raise TableError(f"Column {quoted(self.name)}: {quoted(text_of(cell))} {problem}")
        return value

    def shown(self, values: np.ndarray) -> Any:
        if self.kind == "number":
            return values
        no_date = np.iinfo(np.int64).min
        return np.where(np.isnan(values), no_date, values).astype(np.int64).view("datetime64[us]")

    def _expected(self) -> str:
        kind = "a finite number" if self.kind == "number" else "a date"
        return f"{kind}{f' in {self.unit}' if self.unit else ''}, written like the others"

    def _takes(self, unit: str) -> bool:
        return unit in ("", self.unit) or (not self.unit and unit in CURRENCIES)

    def _is_commaless(self, cell: Any) -> bool:
        return self.kind == "number" and "," not in str(cell)

    def _stored(self, series: pd.Series) -> np.ndarray | None:
        """The values of a column that needs no reading cell by cell."""
        if self.kind == "number" and series.dtype.kind in "fiub":
            values = series.to_numpy(np.float64, na_value=nan)
            marks = missing_numbers(self.missing)
            return np.where(np.isin(values, marks), nan, values) if marks else values
        if self.kind == "date":
            moments = series if series.dtype.kind == "M" else _iso_moments(series)
            if moments is not None and not self.missing:
                stamps = moments.to_numpy("datetime64[us]")  # in UTC
                return np.where(np.isnat(stamps), nan, stamps.view(np.int64))
        return None

    def _from_text(self, cells: Cells, conventions: Conventions) -> np.ndarray:
        readings = (read_cell(cell, self.kind, self.missing) for cell in cells.distinct)
        pairs = [(each if self._takes(each.unit) else UNREADABLE)[:2] for each in readings]
        both = np.where(cells.counts > 0, np.array(pairs).T, nan)
        usual, other = both
        if np.array_equal(usual, other, equal_nan=True):
            return usual
        if self.name not in conventions.chosen:
            conventions.chosen[self.name] = self._convention(cells, both, conventions)
        return other if conventions.chosen[self.name] else usual

    def _convention(self, cells: Cells, both: np.ndarray, conventions: Conventions) -> bool:
        """An option decides, or else the column's cells, the other columns, the training table."""
        usual_faults, other_faults = np.isinf(both) @ cells.counts
        in_doubt = np.isfinite(both).all(axis=0) & (both[0] != both[1])
        commaless = np.array([self._is_commaless(cell) for cell in cells.distinct])
        # Between semicolons, 1,234 may be a fraction even if training had decimal points.
        may_differ = self.kind == "number" and conventions.points_may_group
        distrust = may_differ and not self.other_convention and (in_doubt & ~commaless).any()
        for verdict in (
            conventions.given.get(self.kind),
            None if usual_faults == other_faults else bool(usual_faults > other_faults),
            conventions.seen.get(self.kind),
            None if distrust else self.other_convention,
        ):
            if verdict is not None:
                return verdict
        if not conventions.points_may_group:
            in_doubt &= ~commaless
        if in_doubt.any():
            raise cells.error(cells.spread(in_doubt), SETTLED_BY[self.kind])
        return False


def _iso_moments(series: pd.Series) -> pd.Series | None:
    """Timestamps are mostly distinct, so their commonest form is read in one pass."""
    if len(series) < 1000 or pd.api.types.infer_dtype(series) != "string":
        return None
    # At these lengths, pandas takes nothing for a date that `read_date` takes for another.
    if (
        not series.str.len()
        .fillna(0)
        .isin([0, len("2024-03-04"), len("2024-03-04 12:00:00")])
        .all()
    ):
        return None
    try:
        return pd.to_datetime(series, format="ISO8601", utc=True)
    except ValueError:
        return None


@dataclass(frozen=True)
class Category:
    """A column of text. A cell's value is its place in `levels`."""

    name: Name
    levels: tuple[str, ...]
    missing: tuple[str, ...] | None = None
    kind: ClassVar[str] = "category"
    is_plain: ClassVar[bool] = False

    @cached_property
    def _exact(self) -> dict[str, float]:
        return {level: float(code) for code, level in enumerate(self.levels)}

    @cached_property
    def _loose(self) -> dict[str, float]:
        uses = Counter(map(fold, self.levels))
        codes = {fold(level): code for level, code in self._exact.items() if uses[fold(level)] == 1}
        if codes.keys() == {"false", "true"}:
            codes |= {"0": codes["false"], "1": codes["true"]}
        return codes

    def read(self, cells: Cells, conventions: Conventions | None = None) -> np.ndarray:
        return cells.spread([self.read_one(cell) for cell in cells.distinct])

    def read_one(self, cell: Any) -> float:
        if type(cell) is str and cell in self._exact:
            return self._exact[cell]
        text = text_of(cell)
        if text in self._exact:
            return self._exact[text]
        marks = marks_among_text([text]) if self.missing is None else self.missing
        return nan if not text or text in marks else self._loose.get(fold(text), UNKNOWN)

    def shown(self, values: np.ndarray) -> Any:
        codes = np.empty(len(values), np.min_scalar_type(-2 - len(self.levels)))
        np.fmax(values, UNKNOWN, out=codes, casting="unsafe")
        return pd.Categorical.from_codes(codes, pd.Index(self.levels), validate=False)


Column = Quantity | Category


def with_missing(column: Column, marks: tuple[str, ...] | None) -> Column:
    """The column, with more marks for a missing value."""
    return replace(column, missing=(*(column.missing or ()), *marks)) if marks else column
