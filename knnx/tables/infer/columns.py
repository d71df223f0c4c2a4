"""The kinds of column. Each reads cells, one or many, into float64 values with NaN for a gap."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import isfinite, isinf, nan
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from knnx.tables.infer.bad_cells import refuse_bad_cells
from knnx.tables.infer.contents import Embedding, Text
from knnx.tables.notes import Name, TableError, quoted
from knnx.tables.read import quantities, units
from knnx.tables.read.quantities import UNREADABLE, Reading, read_date, read_number
from knnx.tables.read.source import BadCells, Cells, Source
from knnx.tables.read.text import NameFinder, fold, is_missing_mark, marks_among_text, text_of

UNKNOWN = -1.0  # the value of a category that the table did not have
MANY_CELLS = 1000  # from here on, it pays to read the usual forms apart from the others
NO_SOURCE = Source()  # for a cell that is judged on its own
LAST_ZERO = re.compile(r"\.\d\d0(?!\d)")
AMBIGUITIES = {  # for each kind, the problem and the options that settle it
    "number": ("may have a decimal mark or a thousands mark.", '{decimal:"."} or {decimal:","}.'),
    "date": ("may be day first or month first.", "{dayfirst:True} or {dayfirst:False}."),
}


@dataclass(frozen=True)
class Quantity:
    """A column of numbers, or of dates as microseconds since 1970. Infinity marks a bad cell."""

    name: Name
    kind: str  # "number" or "date"
    missing: tuple[str, ...] | None = None
    unit: str = ""
    european: bool | None = None  # the convention in training, if anything proved it
    first_year: int = quantities.POSIX_FIRST_YEAR  # of the 100 years that two digits stand for
    exceeds_shares: bool = False  # True for 55, 12, 80, to which a workbook's 55% is 55

    @property
    def is_plain(self) -> bool:
        """Whether a cell that holds a finite number stands for just that."""
        return self.kind == "number" and not self.missing

    @property
    def complaint(self) -> str:
        kind = "a finite number" if self.kind == "number" else "a date"
        return f"is not {kind}{units.in_words(self.unit)}, written like the others."

    @cached_property
    def missing_numbers(self) -> list[float]:
        """So that the mark -999 also matches -999.0."""
        numbers = (self._converted(read_number(mark)).value for mark in self.missing or ())
        return list(filter(isfinite, numbers))

    def read(self, cells: Cells, source: Source) -> np.ndarray:
        if cells.shows_percent and (self.unit == units.PERCENT or self.exceeds_shares):
            cells = _as_shown(cells)
        if self.kind == "number" and cells.array.dtype.kind in "fiub":
            values = cells.as_floats()
        elif len(cells) < MANY_CELLS or (self.missing and self.kind == "date"):
            values = self._read_each(cells, cells, source)
        else:
            values = self._read_many(cells, source)
        if self.missing:
            return np.where(np.isin(values, self.missing_numbers), nan, values)
        return values

    def read_one(self, cell: Any) -> float:
        reading = self._in_own_unit(cell)
        is_european = reading.differs and self._is_european([reading], [1], None, NO_SOURCE)
        value = reading.european if is_european else reading.us
        if is_european is None or isinf(value):
            doubt = "can be read in two ways. Write it as in 1234.5 or 2024-12-31."
            problem = doubt if is_european is None else self.complaint
            raise TableError(f"Column {quoted(self.name)}: {quoted(text_of(cell))} {problem}")
        return nan if value in self.missing_numbers else value

    def reading(self, cell: Any) -> Reading:
        """One cell under both conventions, in whatever unit it has."""
        text = text_of(cell)
        cell = text if isinstance(cell, str) else cell
        found = read_number(cell) if self.kind == "number" else read_date(cell, self.first_year)
        is_gap = text in (self.missing or ()) or (found is UNREADABLE and is_missing_mark(text))
        return Reading(nan, nan) if is_gap or not text else found

    def _in_own_unit(self, cell: Any) -> Reading:
        """As `reading`, but 5 kg is unreadable in a column of g, or of plain numbers."""
        return self._converted(self.reading(cell))

    def _converted(self, reading: Reading) -> Reading:
        return reading.converted(self.unit) if reading.unit else reading

    def _read_many(self, cells: Cells, source: Source) -> np.ndarray:
        some = cells[:: len(cells) // 50]
        if any(self._in_own_unit(cell).proof for cell in some.distinct):
            self._read_each(some, cells, source)  # which settles the convention
        european = source.is_european.get(self.name)
        if self.kind == "date":
            values = quantities.read_usual_dates(cells.array, european)
        else:
            values = quantities.read_usual_numbers(cells.array, self.unit, european)
        is_rest = np.isnan(values)
        values[is_rest] = self._read_each(cells[is_rest], cells, source)
        return values

    def _read_each(self, cells: Cells, column: Cells, source: Source) -> np.ndarray:
        """The first cells with two readings settle the column's convention for the whole source."""
        readings = list(map(self._in_own_unit, cells.distinct))
        if self.name not in source.is_european and any(each.differs for each in readings):
            if (verdict := self._is_european(readings, cells.counts, column, source)) is None:
                problem, options = AMBIGUITIES[self.kind]
                faulty = cells.per_row([each.differs and not each.proof for each in readings])
                raise cells.error(faulty, problem, f"Say which with {options}")
            source.is_european[self.name] = verdict
        is_european = source.is_european.get(self.name)
        return cells.per_row([each.european if is_european else each.us for each in readings])

    def _is_european(
        self, readings: list[Reading], counts: list, column: Cells | None, source: Source
    ) -> bool | None:
        """An option decides, or else the column's cells, the other columns, the training table."""
        kind, ambiguous = self.kind, [each for each in readings if each.differs and not each.proof]
        proof = sum(each.proof * count for each, count in zip(readings, counts, strict=True))
        has_comma = kind == "number" and any(abs(it.us) > abs(it.european) for it in ambiguous)
        option = source.options.dayfirst if kind == "date" else source.options.decimal
        if kind == "number" and option is None and not proof and not has_comma and column:
            convention = source.conventions[kind]
            is_new = self.european is None and not convention
            if is_new and _may_be_thousands(column, beside_points=convention is False):
                return None
            if self.european and _may_be_thousands(column, beside_points=True):
                return True
        verdicts = (  # The first that is not None counts.
            False if kind == "number" and proof < 0 else None,  # 2.5 is never 25
            source.conventions[kind] if option is not None else None,
            proof > 0 if proof else None,
            source.conventions[kind],
            # Between semicolons, 1,234 may be a fraction even if training had decimal points.
            None if source.has_semicolons and has_comma and not self.european else self.european,
            # Failing all that, 1.234 is a fraction, unless it stands between semicolons.
            None if ambiguous and (has_comma or source.has_semicolons or kind == "date") else False,
        )
        return next((verdict for verdict in verdicts if verdict is not None), None)

    def decoded(self, values: np.ndarray) -> Any:
        return values if self.kind == "number" else values.astype("datetime64[us]")


def _may_be_thousands(column: Cells, beside_points: bool) -> bool:
    """True for 1.250 beside 900, or for 15.250 €, where no cell proves that points are decimal.

    Where other columns do have decimal points, it takes a last zero, as in 1.250 beside 900: a
    program that writes 900 would write the fraction as 1.25.
    """
    texts = [cell for cell in column.distinct if isinstance(cell, str)]
    if beside_points and not any(map(LAST_ZERO.search, texts)):
        return False
    readings = [it for it in map(read_number, map(text_of, texts)) if isfinite(it.value)]
    whole = [it.value for it in readings if not it.differs and not it.proof]
    has_money = any(units.is_money(it.unit) for it in readings)
    return has_money or (any(whole) if beside_points else bool(whole))


def _as_shown(cells: Cells) -> Cells:
    """A workbook's percentages as it shows them: 55 for the 0.55 that it stores."""
    shown = [
        quantities.scaled(cell, Fraction(100)) if isinstance(cell, int | float) else cell
        for cell in cells.distinct
    ]
    return Cells(cells.name, cells.per_row(np.array(shown, object)), cells.places)


@dataclass(frozen=True)
class Category:
    """A column of text. A cell's value is its place in `levels`."""

    name: Name
    levels: tuple[str, ...]
    missing: tuple[str, ...] | None = None
    kind: ClassVar[str] = "category"
    is_plain: ClassVar[bool] = False

    @cached_property
    def _finder(self) -> NameFinder:
        return NameFinder(self.levels, fold)  # so that RED finds red, unless both are levels

    def read(self, cells: Cells, source: Source) -> np.ndarray:
        return cells.per_row([self.read_one(cell) for cell in cells.distinct])

    def read_one(self, cell: Any) -> float:
        if (code := self._finder.exact.get(text := text_of(cell))) is not None:
            return float(code)
        if not text or text in (marks_among_text([text]) if self.missing is None else self.missing):
            return nan
        if self._finder.loose.keys() == {"false", "true"}:
            text = {"0": "false", "1": "true"}.get(fold(text), text)
        return float(self._finder.loose.get(fold(text), UNKNOWN))

    def decoded(self, values: np.ndarray) -> Any:
        codes = np.fmax(values, UNKNOWN).astype(np.int32)
        return pd.Categorical.from_codes(codes, pd.Index(self.levels), validate=False)


Column = Quantity | Category | Text | Embedding


def read_values(columns: list[Any], cells: list[Cells], source: Source) -> np.ndarray:
    """A matrix with each column's values. A cell that cannot be read is an error."""
    pairs = zip(columns, cells, strict=True)
    values = np.array([column.read(each, source) for column, each in pairs], ndmin=2).T
    is_faulty = np.isinf(values)
    for at in np.flatnonzero(is_faulty.any(axis=0)):
        found = BadCells(cells[at], is_faulty[:, at], columns[at].complaint)
        source.bad_cells.setdefault(cells[at].name, found)
    refuse_bad_cells(source)
    return values
