"""A column of numbers or dates. It reads cells, one or many, into float64 with NaN for a gap."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import isfinite, isinf, nan

import numpy as np

from knnx.tables.infer.conventions import Doubt
from knnx.tables.notes import Name, TableError, quoted
from knnx.tables.read import units
from knnx.tables.read.cells import Cells
from knnx.tables.read.dates import POSIX_FIRST_YEAR, read_date, read_usual_dates
from knnx.tables.read.numbers import read_number, read_usual_numbers
from knnx.tables.read.reading import GAP, UNREADABLE, Reading, scaled
from knnx.tables.read.source import Source
from knnx.tables.read.text import is_missing_mark, text_of

MANY_CELLS = 1000  # From here on, it pays to read the usual forms apart from the others.
CELLS_FOR_A_PROOF = 50  # of so many, which usually settle the convention beforehand
NO_SOURCE = Source()  # for a cell that is judged on its own


@dataclass(frozen=True)
class Quantity:
    """Dates are microseconds since 1970. Infinity marks a cell that cannot be read."""

    name: Name
    kind: str  # "number" or "date"
    missing: tuple[str, ...] | None = None
    unit: str = ""
    european: bool | None = None  # the convention in training, if anything proved it
    first_year: int = POSIX_FIRST_YEAR  # of the 100 years that two digits stand for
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
        numbers = (self._in_own_unit(read_number(mark)).value for mark in self.missing or ())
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

    def read_one(self, cell: object) -> float:
        reading = self._in_own_unit(self.reading(cell))
        value, problem = reading.us, self.complaint
        if reading.differs:
            is_european = Doubt(self.kind, [reading], [1]).settle(self.european, NO_SOURCE)
            if is_european is None:
                problem = "can be read in two ways. Write it as in 1234.5 or 2024-12-31."
                value = UNREADABLE.value
            elif is_european:
                value = reading.european
        if isinf(value):
            raise TableError(f"Column {quoted(self.name)}: {quoted(text_of(cell))} {problem}")
        return nan if value in self.missing_numbers else value

    def reading(self, cell: object) -> Reading:
        """One cell under both conventions, in whatever unit it has."""
        text = text_of(cell)
        if not text or text in (self.missing or ()):
            return GAP
        if isinstance(cell, str):
            cell = text
        found = read_number(cell) if self.kind == "number" else read_date(cell, self.first_year)
        return GAP if found is UNREADABLE and is_missing_mark(text) else found

    def decoded(self, values: np.ndarray) -> np.ndarray:
        return values if self.kind == "number" else values.astype("datetime64[us]")

    def _in_own_unit(self, reading: Reading) -> Reading:
        """5 kg is unreadable in a column of g, or of plain numbers. A bare 5 fits any column."""
        return reading.converted(self.unit) if reading.unit else reading

    def _readings(self, cells: Cells) -> list[Reading]:
        return [self._in_own_unit(self.reading(cell)) for cell in cells.distinct]

    def _read_many(self, cells: Cells, source: Source) -> np.ndarray:
        some = cells[:: len(cells) // CELLS_FOR_A_PROOF]
        readings = self._readings(some)
        if any(reading.proof for reading in readings):
            self._settle_convention(readings, some, cells, source)
        european = source.is_european.get(self.name)
        if self.kind == "date":
            values = read_usual_dates(cells.array, european)
        else:
            values = read_usual_numbers(cells.array, self.unit, european)
        is_unusual = np.isnan(values)
        values[is_unusual] = self._read_each(cells[is_unusual], cells, source)
        return values

    def _read_each(self, cells: Cells, whole_column: Cells, source: Source) -> np.ndarray:
        readings = self._readings(cells)
        self._settle_convention(readings, cells, whole_column, source)
        if source.is_european.get(self.name):
            return cells.per_row([reading.european for reading in readings])
        return cells.per_row([reading.us for reading in readings])

    def _settle_convention(
        self, readings: list[Reading], cells: Cells, whole_column: Cells, source: Source
    ) -> None:
        """The first cells with two readings settle the column's convention for the whole source."""
        if self.name in source.is_european or not any(reading.differs for reading in readings):
            return
        doubt = Doubt(self.kind, readings, cells.counts, whole_column)
        is_european = doubt.settle(self.european, source)
        if is_european is None:
            raise doubt.error(cells)
        source.is_european[self.name] = is_european


def _as_shown(cells: Cells) -> Cells:
    """A workbook's percentages as it shows them: 55 for the 0.55 that it stores."""
    shown = [
        scaled(cell, Fraction(100)) if isinstance(cell, int | float) else cell
        for cell in cells.distinct
    ]
    return Cells(cells.name, cells.per_row(np.array(shown, object)), cells.places)
