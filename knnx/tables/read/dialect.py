"""The separator and the quotes of delimited text, judged from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from statistics import median
from typing import TYPE_CHECKING, Any

from knnx.tables.notes import refusal
from knnx.tables.read.quantities import is_quantity
from knnx.tables.read.source import Source
from knnx.tables.read.text import text_of

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
# A rule as Markdown and databases draw them, a code fence, or the end-of-file mark of DOS.
DECORATION = re.compile(r"(?=.*(?:---|===))[-=+|:,;\s]*|(?:```\w*|\x1a)\n")
MAY_BE_TWO_CELLS = re.compile(r"[\t;,|]|^\d+ \d+$")
ROWS_SPLIT = 100  # with each separator
ROWS_INSPECTED, CELLS_INSPECTED = 10, 50  # the last of those rows, and their first cells


@dataclass(frozen=True)
class Dialect:
    sep: str  # a space stands for any run of spaces and tabs
    quote: str  # empty for none
    padded: bool = True  # whether spaces may come before an opening quote

    def __str__(self) -> str:
        return f"{SEPARATORS.get(self.sep, repr(self.sep))}-separated text"

    @property
    def settings(self) -> dict[str, Any]:
        """The keyword arguments that `csv` and pandas share."""
        quoting = {"quotechar": self.quote} if self.quote else {"quoting": csv.QUOTE_NONE}
        return {"skipinitialspace": self.padded, **quoting}

    def split(self, lines: list[str], strict: bool = False) -> "Reader":
        if self.sep == " ":
            lines = [line.replace("\t", " ").strip(" \n") + "\n" for line in lines]
        return csv.reader(lines, delimiter=self.sep, strict=strict, **self.settings)

    def records(self, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
        """Each record's line and cells. Faults are left for the scan of the whole file."""
        reader, start = self.split(lines), 0
        with suppress(csv.Error):
            for cells in reader:
                if not DECORATION.fullmatch(lines[start]):
                    yield start + 1, list(map(text_of, cells))
                start = reader.line_num

    def first_rows(self, lines: list[str]) -> list[list[str]]:
        return [row for _, row in islice(self.records(lines), ROWS_SPLIT) if any(row)]

    def has_single_quotes(self, lines: list[str]) -> bool:
        """True for `1,'a, b',c`, where they hold a separator; not for `1,'a',it's`."""
        try:
            single = [len(cells) for cells in replace(self, quote="'").split(lines, strict=True)]
            double = [len(cells) for cells in self.split(lines)]
        except csv.Error:
            return False
        is_as_even = len(single) == len(double) and len(set(single)) <= len(set(double))
        return is_as_even and sum(single) < sum(double)


def find_dialect(lines: list[str], source: Source) -> Dialect:
    options = source.options
    quote = "" if options.quote == "none" else options.quote or '"'
    n_titles = 0 if options.header is True else options.header or 0
    table = lines[n_titles:]
    sep = options.sep or _find_separator(table, quote, source)

    text = "".join(table)
    is_padded = 2 * text.count(f"{sep} ") > text.count(sep) or f"{sep} {quote}" in text
    dialect = Dialect(sep, quote, padded=sep == " " or is_padded)
    has_apostrophes = any("'" in line for line in lines)
    if options.quote is None and has_apostrophes and dialect.has_single_quotes(lines):
        advice = "Read them as quotes with {quote}, or as text with {quote:'none'}."
        raise refusal(f"{source.name} has separators inside single quotes.", advice, quote="'")
    return dialect


def _find_separator(lines: list[str], quote: str, source: Source) -> str:
    is_one_known_column = bool(lines) and source.is_known_header([text_of(lines[0])])
    if is_one_known_column or (source.options.with_text and _is_list_of_texts(lines, quote)):
        return "\t"  # Its name and its cells may hold spaces and commas.
    text = "".join(lines)
    present = [sep for sep in SEPARATORS if sep in text or (sep == " " and "\t" in text)]
    if len(present) <= 1:
        return present[0] if present else ","
    return max(present, key=lambda sep: _score(Dialect(sep, quote).first_rows(lines)))


def _score(rows: list[list[str]]) -> float:
    """The right separator gives the most even rows, and leaves the fewest others inside cells.

    `1,5;2,5` splits evenly either way, but only the semicolon leaves whole numbers.
    """
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return 0
    [(width, n_even)] = widths.most_common(1)
    last_rows = [row for row in rows[-ROWS_INSPECTED:] if len(row) == width]
    cells = [cell for row in last_rows for cell in row[:CELLS_INSPECTED]]
    unsplit = [cell for cell in cells if MAY_BE_TWO_CELLS.search(cell) and not is_quantity(cell)]
    share_even, share_unsplit = n_even / len(rows), len(unsplit) / max(len(cells), 1)
    return share_even * (1 - share_unsplit / 2)


def _is_list_of_texts(lines: list[str], quote: str) -> bool:
    """True for titles or names, one a line, whose spaces separate words and not columns."""
    by_separator = {sep: Dialect(sep, quote).first_rows(lines) for sep in SEPARATORS}
    spaced = by_separator.pop(" ")
    if not spaced or any(median(map(len, rows or [[]])) > 1 for rows in by_separator.values()):
        return False
    words = [word for row in spaced for word in row[:CELLS_INSPECTED]]
    is_even = len({len(row) for row in spaced[1:]}) == 1 and len(spaced[0]) > 1
    return not is_even and 2 * sum(map(is_quantity, words)) < len(words)
