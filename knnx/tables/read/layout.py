"""Find the header, and the title lines above it, in the first records of a file or a sheet."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import islice, pairwise, starmap, takewhile
from math import isfinite
from statistics import median_high, mode, multimode
from typing import NamedTuple

from knnx.tables.notes import TableError, counted, refusal
from knnx.tables.read.quantities import form_of, is_quantity, read_number
from knnx.tables.read.source import HEAD_ROWS, Source
from knnx.tables.read.text import is_missing_mark

COLUMNS_COMPARED = 20  # at each end of a row
ENOUGH_ROWS = 10  # to expect that a category's value in one row recurs in another


def find_layout(source: Source, records: Iterable[tuple[int, list[str]]], form: str) -> int:
    """Name the columns from the first records and their lines. Returns the first line of data."""
    header, skip = source.options.header, source.options.skip
    filled = ((line, cells) for line, cells in records if any(cells))
    rows = dict(islice(filled, HEAD_ROWS + (header or 0) + (skip or 0)))
    if not rows:
        raise TableError(f"{source.name} is empty.")
    finder = _HeaderFinder(source, rows)
    if header is None or isinstance(header, bool):
        top, has_header = finder.find_top(header)
    else:
        top, has_header = sum(line <= header for line in rows), True
    below = top + has_header + (skip or 0)
    if below >= len(rows) + has_header:
        raise refusal(f"{source.name} has nothing below", "the lines of {header} and {skip}.")
    if has_header and skip is None:
        finder.require_no_details(top)
    data = finder.rows[below:]
    names = _fitted(finder.rows[top], data) if has_header else range(mode(map(len, data)))
    whole = [cells for cells in data if len(cells) == len(names)]
    source.set_columns(names, list(zip(*whole, strict=True)) or [()] * len(names))
    titles = f", below {counted(top, 'title line')}" if top else ""
    source.note("read", None, f"Read as {form} with {'a' if has_header else 'no'} header{titles}.")
    return finder.lines[below - 1] + 1 if has_header else finder.lines[below] if below else 1


def _fitted(header: list[str], data: list[list[str]]) -> list[str]:
    """Fit the header to the rows, which may differ by trailing separators or by R's row names."""
    widths = multimode(map(len, data))
    if len(header) in widths or not data:
        return header
    rows = [cells for cells in data if len(cells) == widths[0]]
    if not any(header[widths[0] :]) and not any(any(cells[len(header) :]) for cells in rows):
        return (header + [""] * widths[0])[: widths[0]]
    has_row_names = widths[0] == len(header) + 1 and _are_row_names([cells[0] for cells in rows])
    return ["", *header] if has_row_names else header


def _are_row_names(cells: list[str]) -> bool:
    """True for 1, 2, 3 or for Fiat, Volvo; not for 1, 3, 7, which an unquoted 1,5 may have left."""
    if len(cells) < 2 or not all(map(str.isdecimal, cells)):
        return 1 < len(set(cells)) == len(cells) and not any(map(is_quantity, cells))
    numbers = list(map(float, cells))
    return _rises(numbers) and (numbers[-1] - numbers[0] < len(cells) or len(cells) >= ENOUGH_ROWS)


def _rises(numbers: list[float]) -> bool:
    return all(low < high for low, high in pairwise(numbers))


class _Evidence(NamedTuple):
    """How many of a row's cells relate in each way to the column below them."""

    words: int = 0  # `age` or `400 nm` above 31, 45: a sign of a header
    novel: int = 0  # `colour` above red, blue, red: a weaker one
    numbers: int = 0  # 28 above 31, 45: a sign of data
    repeats: int = 0  # `red` above red, blue, red: a stronger one
    others: int = 0  # anything above free text

    @property
    def like_data(self) -> int:
        return self.numbers + self.repeats


class _HeaderFinder:
    """Tells titles, headers and data apart by comparing each row with those below it."""

    def __init__(self, source: Source, rows: dict[int, list[str]]) -> None:
        self.source, self.is_known_header = source, source.is_known_header
        self.lines, self.rows = list(rows), list(rows.values())
        self.filled = [sum(map(bool, cells)) for cells in self.rows]
        self.width = mode(map(len, self.rows[::-1]))  # On a tie, lower rows are likelier data.
        self.form_of, self.evidence = cache(form_of), cache(self._evidence)

    def find_top(self, header: bool | None) -> tuple[int, bool]:
        """The first row of the table, and whether it is a header."""
        usual = min(median_high(self.filled[len(self.rows) // 2 :]), self.width)
        first = next((at for at, n in enumerate(self.filled) if usual <= n <= self.width), 0)
        while first and self._is_data(first - 1):  # Above the first full row, data may have gaps.
            first -= 1
        if header is not False and (at := self._find_header(first, header)) is not None:
            return at, True
        return next((at for at in range(first) if not self._is_title(at)), first), False

    def _find_header(self, first: int, header: bool | None) -> int | None:
        for at, cells in enumerate(self.rows[: first + 2]):
            if self.is_known_header(cells):
                return at
        # `a,b,y` may lie below a full line, such as a comment, or `Report,Q1,2024` and a gap.
        for at in range(first + 1, min(first + 20, len(self.rows) - 2)):
            if self._is_data(at - 1):
                break
            is_set_off = self.lines[at] > self.lines[at - 1] + 1 or self.rows[at - 1][0][:2] == "# "
            is_full = self.filled[at] >= self.filled[first]
            if is_set_off and is_full and not self.evidence(at).like_data and self._is_data(at + 1):
                return at
        if self._is_header(first, header):
            return first
        # A header may be less full than the data, since an index column has no name.
        may_name = first and 2 * self.filled[first - 1] > self.filled[first]
        if may_name and not self._is_title(first - 1) and self._is_header(first - 1, header):
            return first - 1
        return first if header else None

    def require_no_details(self, top: int) -> None:
        """Refuse full rows of words, such as a survey's questions, between header and data."""

        def is_details(at: int) -> bool:
            cells, evidence = self.rows[at], self.evidence(at)
            is_odd = evidence.words or (evidence.novel > 1 and len(self.rows) > ENOUGH_ROWS)
            is_full = self.filled[at] >= self.filled[top] and cells != self.rows[top]
            return bool(is_odd and is_full and not self._may_be_data(at))

        if n_details := len(list(takewhile(is_details, range(top + 1, len(self.rows) - 2)))):
            advice = "Pass over details with {skip}, or titles with {header}; {skip:0} keeps all."
            fact = f"{counted(n_details, 'row')} below the header cannot be data."
            raise self.source.error(self.lines[top + 1], fact, advice, skip=n_details)

    def _evidence(self, at: int) -> _Evidence:
        cells = self.rows[at]
        below = [row for row in self.rows[at + 1 :] if len(row) == self.width]
        if len(cells) == self.width - 1 and any(row[-1] for row in below):
            cells = ["", *cells]  # R gives its row names no name
        count = min(len(cells), self.width) if below else 0
        compared = (it for it in range(count) if min(it, count - 1 - it) < COLUMNS_COMPARED)
        pairs = ((cells[it], [row[it] for row in below if row[it]]) for it in compared if cells[it])
        return _Evidence(**Counter(filter(None, starmap(self._relation, pairs))))

    def _relation(self, cell: str, column: list[str]) -> str | None:
        """The field of `_Evidence` that a cell counts towards."""
        forms = [self.form_of(text) for text in column[-15:] if not is_missing_mark(text)]
        if 2 * forms.count(None) < len(forms):
            form = self.form_of(cell)
            is_alike = form == "" or (form is not None and form in map(self.form_of, column))
            return None if is_missing_mark(cell) else "numbers" if is_alike else "words"
        if cell in column:
            return "repeats"
        return "novel" if column and 2 * len(set(column)) <= len(column) + 1 else "others"

    def _is_data(self, at: int) -> bool:
        evidence = self.evidence(at)
        return len(self.rows[at]) == self.width and evidence.like_data > max(sum(evidence) / 2, 1)

    def _may_be_data(self, at: int) -> bool:
        return self.evidence(at).like_data > 0 or self.is_known_header(self.rows[at]) is False

    def _is_title(self, at: int) -> bool:
        """True for `Pets,,` or `# by, the, vet`; not for `,,cat` above other cats."""
        first = next(filter(None, self.rows[at]))
        is_title = first.startswith("#") or (self.filled[at] == 1 and not is_quantity(first))
        return is_title and not (len(self.rows[at]) == self.width and self._may_be_data(at))

    def _is_header(self, at: int, header: bool | None) -> bool:
        """True for `a,b,y` above `1,2,cat`, and not for `3,4,cat`. `7,size,3` is an error."""
        if self.is_known_header(self.rows[at]) is False:
            return False
        if at + 1 == len(self.rows):
            return not any(map(is_quantity, self.rows[at]))
        words, novel, numbers, repeats, _ = self.evidence(at)
        if not numbers + repeats or (words > numbers and words >= repeats):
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
        numbers, *below = (
            [number for cell in cells if isfinite(number := read_number(cell).us)]
            for cells in self.rows[at : at + 4]
        )
        if len(numbers) >= 4 and numbers == list(range(len(numbers))):
            return numbers not in below
        if len(numbers) >= 4 and numbers == list(range(1, self.width + 1)):
            return not all(map(_rises, below))
        steps = {high - low for low, high in pairwise(numbers)}
        regular = len(numbers) >= 6 or (len(steps) == 1 and (len(numbers) > 2 or numbers[0] > 1000))
        return beside_a_name and regular and _rises(numbers) and not all(map(_rises, below))
