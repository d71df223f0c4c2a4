"""Find the header, and the title lines above it, in the first rows of a file or a sheet."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from math import isfinite
from statistics import median_high
from typing import NamedTuple

from knnx.tables.grid import unique_names
from knnx.tables.notes import Name, Note, TableError, counted
from knnx.tables.quantities import form_of, is_quantity, read_number
from knnx.tables.spellings import is_mark

HEAD_ROWS = 200
COLUMNS_COMPARED = 20  # at each end of a row

# Given the training table, says whether a row is its header; None if it cannot tell.
Recogniser = Callable[[list[str]], bool | None]


class Row(NamedTuple):
    number: int  # of the line or sheet row, from 1
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    names: list[Name]
    header: Row | None
    data: list[Row]
    n_titles: int

    @property
    def first_number(self) -> int:
        """The header's number, or else that of the first row of data, blank or not."""
        return (self.header or self.data[0]).number if self.header or self.n_titles else 1

    @property
    def head(self) -> list[list[str]]:
        return [row.cells for row in self.data if len(row.cells) == len(self.names)]

    def notes(self, form: str) -> list[Note]:
        titles = f", below {counted(self.n_titles, 'title line')}" if self.n_titles else ""
        header = "a header" if self.header else "no header"
        return [Note("read", f"Read as {form} with {header}{titles}.", count=self.n_titles)]


def find_layout(
    rows: list[Row], source: str, header: bool | int | None, recognise: Recogniser | None
) -> Layout:
    """Split rows, none of them blank, into titles, a header and data."""
    if not rows:
        raise TableError(f"{source} is empty.")
    if header is None or isinstance(header, bool):
        start, has_header = _Head(rows, source, recognise).find_start(header)
    else:
        start, has_header = sum(row.number <= header for row in rows), True
        if start == len(rows):
            raise TableError(f"{source} has nothing below the lines that header={header} skips.")
    data = rows[start + has_header :]
    if not has_header:
        return Layout(list(range(_usual_width(data))), None, data, start)
    return Layout(_names(rows[start].cells, data), rows[start], data, start)


def _usual_width(rows: list[Row], on_a_tie: int = 0) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width == on_a_tie), default=on_a_tie)


def _filled(cells: Iterable[str]) -> int:
    return sum(map(bool, cells))


def _names(header: list[str], data: list[Row]) -> list[Name]:
    """Fit the header to the rows, which may differ by trailing separators or by R's row names."""
    width = _usual_width(data, len(header))
    rows = [row.cells for row in data if len(row.cells) == width]
    if not any(header[width:]) and not any(any(cells[len(header) :]) for cells in rows):
        header = (header + [""] * width)[:width]
    elif width == len(header) + 1 and _are_row_names([cells[0] for cells in rows]):
        header = ["", *header]
    return unique_names(header)


def _are_row_names(cells: list[str]) -> bool:
    if not 1 < len(set(cells)) == len(cells):
        return False
    if all(map(str.isdecimal, cells)):
        numbers = [read_number(cell).usual for cell in cells]
        return _rises(numbers) and (len(cells) >= 10 or numbers[-1] - numbers[0] < len(cells))
    return not any(map(is_quantity, cells))


def _rises(numbers: list[float]) -> bool:
    return all(low < high for low, high in pairwise(numbers))


class _Head:
    """Judges a row by how it compares with the rows below it."""

    def __init__(self, rows: list[Row], source: str, recognise: Recogniser | None) -> None:
        self.rows, self.source = rows, source
        self.recognise = recognise or (lambda cells: None)
        self.width = _usual_width(rows[::-1])
        self.form_of = cache(form_of)

    def find_start(self, header: bool | None) -> tuple[int, bool]:
        """The first row of the table, and whether it is a header."""
        first = self._first_full_row()
        while first and self._is_data(first - 1):  # with gaps in it
            first -= 1
        if header is not False:
            for at, row in enumerate(self.rows[: first + 2]):
                if self.recognise(row.cells):
                    return at, True
            if (below_details := self._header_below_a_gap(first)) is not None:
                return below_details, True
            if self._is_second_header(first):
                return first + 1, True
            if self._is_header(first, header):
                return first, True
            if self._may_name(first - 1) and self._is_header(first - 1, header):
                return first - 1, True
            if header:
                return first, True
        return next((at for at in range(first) if not self._is_title(at)), first), False

    def is_quantity(self, cell: str) -> bool:
        return self.form_of(cell) is not None

    def _is_like(self, cell: str, column: list[str]) -> bool:
        """Whether a cell is one more quantity, unlike "400 nm" or a date above plain numbers."""
        form = self.form_of(cell)
        return form == "" or (form is not None and form in map(self.form_of, column))

    def _first_full_row(self) -> int:
        usual = median_high(_filled(row.cells) for row in self.rows[len(self.rows) // 2 :])
        full = (
            at
            for at, row in enumerate(self.rows)
            if min(usual, self.width) <= _filled(row.cells) <= self.width
        )
        return next(full, 0)

    def _header_below_a_gap(self, first: int) -> int | None:
        """In a narrow table, details of the export may fill rows. A blank row sets them apart."""
        for at in range(first + 1, min(first + 20, len(self.rows) - 2)):
            if self._is_data(at - 1):
                break
            after_gap = self.rows[at].number > self.rows[at - 1].number + 1
            is_full = _filled(self.rows[at].cells) >= _filled(self.rows[first].cells)
            if after_gap and is_full and not any(self._fits(at)) and self._is_data(at + 1):
                return at
        return None

    def _fits(self, at: int) -> list[bool]:
        """For each cell with a value, whether it is like the cells below it."""
        return [
            self._is_like(cell, column) if self._holds_quantities(column) else cell in column
            for cell, column in self._below(at)
            if not is_mark(cell)
        ]

    def _is_data(self, at: int) -> bool:
        fits = self._fits(at)
        return len(self.rows[at].cells) == self.width and sum(fits) > max(len(fits) / 2, 1)

    def _may_name(self, at: int) -> bool:
        """A header may be less full than the data, since an index column has no name."""
        if at < 0 or self._is_title(at):
            return False
        return 2 * _filled(self.rows[at].cells) > _filled(self.rows[at + 1].cells)

    def _is_title(self, at: int) -> bool:
        cells = self.rows[at].cells
        first = next(filter(None, cells))
        if len(cells) == self.width and (any(self._fits(at)) or self.recognise(cells) is False):
            return False
        return first.startswith("#") or (_filled(cells) == 1 and not self.is_quantity(first))

    def _below(self, at: int) -> list[tuple[str, list[str]]]:
        """Each of a row's cells with the values below it."""
        cells = self.rows[at].cells
        rows = [row.cells for row in self.rows[at + 1 :] if len(row.cells) == self.width]
        if len(cells) == self.width - 1 and any(row[-1] for row in rows):
            cells = ["", *cells]
        n_columns = min(len(cells), self.width) if rows else 0
        compared = (at for at in range(n_columns) if min(at, n_columns - 1 - at) < COLUMNS_COMPARED)
        return [(cells[at], [row[at] for row in rows if row[at]]) for at in compared if cells[at]]

    def _holds_quantities(self, column: list[str]) -> bool:
        values = [text for text in column[-15:] if not is_mark(text)]
        return 2 * sum(map(self.is_quantity, values)) > len(values)

    def _above_quantities(self, at: int) -> tuple[int, int]:
        """How many words and how many quantities a row has above columns of quantities."""
        pairs = [pair for pair in self._below(at) if self._holds_quantities(pair[1])]
        quantities = sum(self._is_like(cell, column) for cell, column in pairs)
        return sum(not is_mark(cell) for cell, _ in pairs) - quantities, quantities

    def _is_second_header(self, at: int) -> bool:
        """Whether this row holds group names or a comment, and the next the column names."""
        if at + 2 >= len(self.rows):
            return False
        upper, lower = self.rows[at].cells, self.rows[at + 1].cells
        if len(set(upper) - {""}) >= len(set(lower) - {""}) + upper[0].startswith("# "):
            return False
        words, quantities = self._above_quantities(at + 1)
        return words > 0 and not quantities and not self._above_quantities(at)[1]

    def _is_header(self, at: int, header: bool | None) -> bool:
        cells = self.rows[at].cells
        if self.recognise(cells) is False:
            return False
        if at + 1 == len(self.rows):
            return not any(map(self.is_quantity, cells))
        words, quantities = self._above_quantities(at)
        recurs = [
            cell in column
            for cell, column in self._below(at)
            if 2 * len(set(column)) <= len(column) + 1 and not self._holds_quantities(column)
        ]
        if words > quantities and words >= sum(recurs):
            return True
        if quantities and not any(recurs) and self._names_a_series(at, words > 0 or bool(recurs)):
            return True
        if quantities and (not words or any(recurs)):
            return False
        if not quantities and not any(recurs):
            return not any(cell in column for cell, column in self._below(at))
        if header or (not quantities and 2 * sum(recurs) >= len(recurs)):
            return False
        raise TableError(
            f"{self.source}: row {self.rows[at].number} could be a header or data. "
            "Say which with header=True or header=False."
        )

    def _names_a_series(self, at: int, beside_a_name: bool) -> bool:
        """Whether a row's numbers are names, such as 0, 1, 2, 3 or years or wavelengths."""
        numbers, *below = (
            [number for cell in row.cells if isfinite(number := read_number(cell).usual)]
            for row in self.rows[at : at + 4]
        )
        if len(numbers) >= 4 and numbers == list(range(len(numbers))):
            return numbers not in below
        if len(numbers) >= 4 and numbers == list(range(1, self.width + 1)):
            return not any(map(_rises, below))
        steps = {high - low for low, high in pairwise(numbers)}
        regular = len(numbers) >= 6 or (len(steps) == 1 and (len(numbers) > 2 or numbers[0] > 1000))
        return beside_a_name and regular and _rises(numbers) and not all(map(_rises, below))
