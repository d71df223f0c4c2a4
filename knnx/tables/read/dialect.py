"""How lines split into cells, and how to tell from the first few."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from knnx.tables.read.quantities import is_quantity
from knnx.tables.read.source import Source
from knnx.tables.read.text import text_of

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
# A rule as Markdown and databases draw them, a code fence, or the end-of-file mark of DOS.
DECORATION = re.compile(r"(?=.*(?:---|===))[-=+|:,;\s]*|(?:```\w*|\x1a)\n")


@dataclass(frozen=True)
class Dialect:
    sep: str  # a space stands for any run of spaces and tabs
    quote: str  # empty for none
    padded: bool = True  # whether spaces may come before an opening quote

    @property
    def settings(self) -> dict[str, Any]:
        """Those that `csv` and pandas share."""
        quoting = {"quotechar": self.quote} if self.quote else {"quoting": csv.QUOTE_NONE}
        return {"skipinitialspace": self.padded, **quoting}

    def split(self, lines: list[str], strict: bool = False) -> Any:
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

    def has_single_quotes(self, lines: list[str]) -> bool:
        """True for `1,'a, b',c`, where they hold a separator; not for `1,'a',it's`."""
        if not any("'" in line for line in lines):
            return False
        with suppress(csv.Error):
            single = [len(cells) for cells in replace(self, quote="'").split(lines, strict=True)]
            double = [len(cells) for cells in self.split(lines)]
            is_as_even = len(single) == len(double) and len(set(single)) <= len(set(double))
            return is_as_even and sum(single) < sum(double)
        return False


def find_dialect(lines: list[str], source: Source) -> Dialect:
    """The separator gives the most even rows, and leaves the fewest others inside cells.

    `1,5;2,5` splits evenly either way, but only the semicolon leaves whole numbers.
    """
    options = source.options
    quote = "" if options.quote == "none" else options.quote or '"'
    table = lines[0 if options.header is True else options.header or 0 :]

    def score(sep: str) -> float:
        rows = [cells for _, cells in islice(Dialect(sep, quote).records(table), 100) if any(cells)]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        if not widths:
            return 0
        width, n_even = widths.most_common(1)[0]
        cells = [cell for row in rows[-10:] if len(row) == width for cell in row[:50]]
        unsplit = [cell for cell in cells if re.search(r"[\t;,|]|^\d+ \d+$", cell)]
        n_unsplit = len(unsplit) - sum(map(is_quantity, unsplit))
        return n_even / len(rows) * (2 - n_unsplit / max(len(cells), 1))

    text = "".join(table)
    seps = [sep for sep in SEPARATORS if sep in text or (sep == " " and "\t" in text)] or [","]
    if table and source.recognise([text_of(table[0])]):
        seps = ["\t"]  # one column, whose name and cells may hold spaces and commas
    sep = options.sep or (max(seps, key=score) if len(seps) > 1 else seps[0])
    is_spaced = 2 * text.count(f"{sep} ") > text.count(sep) or f"{sep} {quote}" in text
    return Dialect(sep, quote, padded=sep == " " or is_spaced)
