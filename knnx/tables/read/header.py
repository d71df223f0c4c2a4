"""Tell titles, a header and data apart, by comparing each row with those below it."""

from collections import Counter
from functools import cache
from itertools import pairwise, takewhile
from math import isfinite
from statistics import median_high, mode
from typing import NamedTuple

from knnx.tables.notes import counted
from knnx.tables.read.numbers import read_number
from knnx.tables.read.quantities import form_of, is_quantity
from knnx.tables.read.source import Source
from knnx.tables.read.text import is_missing_mark

COLUMNS_COMPARED = 20  # at each end of a row
CELLS_FOR_A_FORM = 15  # the last of a column, which tell whether it holds numbers
ENOUGH_ROWS = 10  # to expect that a category's value in one row recurs in another
MAX_FULL_TITLES = 20  # lines above the header that are as wide as the table

# For a header of numbers.
ROWS_CHECKED_BELOW = 3
MIN_POSITIONS = 4  # as in 0,1,2,3
MIN_UNEVEN_STEPS = 6  # rising numbers, such as wavelengths
SMALLEST_YEAR = 1000

Row = list[str]


class Evidence(NamedTuple):
    """How many of a row's cells relate in each way to the column below them."""

    words: int = 0  # `age` or `400 nm` above 31, 45: a sign of a header
    novel: int = 0  # `colour` above red, blue, red: a weaker one
    numbers: int = 0  # 28 above 31, 45: a sign of data
    repeats: int = 0  # `red` above red, blue, red: a stronger one
    others: int = 0  # anything above free text

    @property
    def like_data(self) -> int:
        return self.numbers + self.repeats


class HeaderFinder:
    """Rows go by their place in `rows`, which has no blank ones."""

    def __init__(self, source: Source, rows_by_line: dict[int, Row]) -> None:
        self.source = source
        self.lines = list(rows_by_line)
        self.rows = list(rows_by_line.values())
        self.n_filled = [sum(map(bool, cells)) for cells in self.rows]
        self.width = mode(map(len, reversed(self.rows)))  # On a tie, lower rows are likelier data.
        self.form_of = cache(form_of)
        self.evidence = cache(self._evidence)

    def find_top(self, header: bool | None) -> tuple[int, bool]:
        """The first row of the table, and whether it is a header. `header` is the option."""
        first = self._first_full_row()
        while first and self._is_data(first - 1):  # Above the first full row, data may have gaps.
            first -= 1
        if header is not False and (at := self._find_header(first, header)) is not None:
            return at, True
        return next((at for at in range(first) if not self._is_title(at)), first), False

    def require_no_details(self, top: int) -> None:
        """Refuse full rows of words, such as a survey's questions, between header and data."""
        below = range(top + 1, len(self.rows) - 2)
        n_details = len(list(takewhile(lambda at: self._is_details(at, top), below)))
        if n_details:
            fact = f"{counted(n_details, 'row')} below the header cannot be data."
            advice = "Pass over details with {skip}, or titles with {header}; {skip:0} keeps all."
            raise self.source.error(self.lines[top + 1], fact, advice, skip=n_details)

    def _first_full_row(self) -> int:
        lower_half = self.n_filled[len(self.rows) // 2 :]
        usual = min(median_high(lower_half), self.width)
        return next((at for at, n in enumerate(self.n_filled) if usual <= n <= self.width), 0)

    def _find_header(self, first: int, header: bool | None) -> int | None:
        for at, cells in enumerate(self.rows[: first + 2]):
            if self.source.is_known_header(cells):
                return at
        if (below_titles := self._header_below_full_titles(first)) is not None:
            return below_titles
        if self._is_header(first, header):
            return first
        # A header may be less full than the data, since an index column has no name.
        above = first - 1
        is_half_full = first > 0 and 2 * self.n_filled[above] > self.n_filled[first]
        if is_half_full and not self._is_title(above) and self._is_header(above, header):
            return above
        return first if header else None

    def _header_below_full_titles(self, first: int) -> int | None:
        """`a,b,y` may lie below a full line, such as a comment, or `Report,Q1,2024` and a gap."""
        for at in range(first + 1, min(first + MAX_FULL_TITLES, len(self.rows) - 2)):
            if self._is_data(at - 1):
                break
            is_below_blank = self.lines[at] > self.lines[at - 1] + 1
            is_set_off = is_below_blank or self.rows[at - 1][0].startswith("# ")
            is_full = self.n_filled[at] >= self.n_filled[first]
            if is_set_off and is_full and not self.evidence(at).like_data and self._is_data(at + 1):
                return at
        return None

    def _evidence(self, at: int) -> Evidence:
        cells = self.rows[at]
        below = [row for row in self.rows[at + 1 :] if len(row) == self.width]
        if not below:
            return Evidence()
        if len(cells) == self.width - 1 and any(row[-1] for row in below):
            cells = ["", *cells]  # R gives its row names no name
        n_shared = min(len(cells), self.width)
        relations: Counter[str] = Counter()
        for position, cell in enumerate(cells[:n_shared]):
            is_near_an_end = min(position, n_shared - 1 - position) < COLUMNS_COMPARED
            if cell and is_near_an_end:
                column = [row[position] for row in below if row[position]]
                if relation := self._relation(cell, column):
                    relations[relation] += 1
        return Evidence(**relations)

    def _relation(self, cell: str, column: list[str]) -> str | None:
        """The field of `Evidence` that a cell counts towards."""
        last_cells = column[-CELLS_FOR_A_FORM:]
        forms = [self.form_of(text) for text in last_cells if not is_missing_mark(text)]
        if 2 * forms.count(None) < len(forms):  # mostly numbers or dates
            if is_missing_mark(cell):
                return None
            form = self.form_of(cell)
            is_alike = form == "" or (form is not None and form in map(self.form_of, column))
            return "numbers" if is_alike else "words"
        if cell in column:
            return "repeats"
        is_category = bool(column) and 2 * len(set(column)) <= len(column) + 1
        return "novel" if is_category else "others"

    def _is_data(self, at: int) -> bool:
        evidence = self.evidence(at)
        return len(self.rows[at]) == self.width and evidence.like_data > max(sum(evidence) / 2, 1)

    def _may_be_data(self, at: int) -> bool:
        if self.evidence(at).like_data:
            return True
        return self.source.is_known_header(self.rows[at]) is False

    def _is_details(self, at: int, top: int) -> bool:
        evidence = self.evidence(at)
        is_odd = evidence.words > 0 or (evidence.novel > 1 and len(self.rows) > ENOUGH_ROWS)
        is_full = self.n_filled[at] >= self.n_filled[top]
        return is_odd and is_full and self.rows[at] != self.rows[top] and not self._may_be_data(at)

    def _is_title(self, at: int) -> bool:
        """True for `Pets,,` or `# by, the, vet`; not for `,,cat` above other cats."""
        first = next(filter(None, self.rows[at]))
        is_lone_word = self.n_filled[at] == 1 and not is_quantity(first)
        if not (first.startswith("#") or is_lone_word):
            return False
        return len(self.rows[at]) != self.width or not self._may_be_data(at)

    def _is_header(self, at: int, header: bool | None) -> bool:
        """True for `a,b,y` above `1,2,cat`, and not for `3,4,cat`. `7,size,3` is an error."""
        if self.source.is_known_header(self.rows[at]) is False:
            return False
        if at + 1 == len(self.rows):
            return not any(map(is_quantity, self.rows[at]))
        words, novel, numbers, repeats, _ = self.evidence(at)
        if numbers + repeats == 0 or (words > numbers and words >= repeats):
            return True
        if not repeats and self._is_numbered_header(at, beside_a_name=words + novel > 0):
            return True
        # In a tiny table, the first row's category may simply not recur.
        is_novel = novel > repeats and (not numbers or len(self.rows) > ENOUGH_ROWS)
        if header is None and (is_novel or (words and not repeats)):
            advice = "Say which with {header:True} or {header:False}."
            raise self.source.error(self.lines[at], "it may be a header or data.", advice)
        return False

    def _is_numbered_header(self, at: int, beside_a_name: bool) -> bool:
        """True for `0,1,2,3`, `2023,2024,y` or `400,410,420,y`, unless the rows below rise too."""
        numbers = _numbers_in(self.rows[at])
        below = [_numbers_in(cells) for cells in self.rows[at + 1 : at + 1 + ROWS_CHECKED_BELOW]]
        if len(numbers) >= MIN_POSITIONS and numbers == list(range(len(numbers))):
            return numbers not in below
        if all(map(rises, below)):
            return False
        if len(numbers) >= MIN_POSITIONS and numbers == list(range(1, self.width + 1)):
            return True
        return beside_a_name and rises(numbers) and _are_regular(numbers)


def _numbers_in(cells: Row) -> list[float]:
    return list(filter(isfinite, (read_number(cell).us for cell in cells)))


def _are_regular(numbers: list[float]) -> bool:
    """Whether rising numbers are too many, or too even, to be so by chance. Two years will do."""
    if len(numbers) >= MIN_UNEVEN_STEPS:
        return True
    steps = {high - low for low, high in pairwise(numbers)}
    return len(steps) == 1 and (len(numbers) > 2 or numbers[0] > SMALLEST_YEAR)


def rises(numbers: list[float]) -> bool:
    return all(low < high for low, high in pairwise(numbers))
