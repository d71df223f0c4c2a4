"""How lines split into cells, and how to tell from the first few."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from knnx.tables.layout import Recogniser, Row
from knnx.tables.notes import TableError
from knnx.tables.quantities import is_quantity
from knnx.tables.spellings import text_of

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
DECORATION = re.compile(r"```\w*|\x1a")  # a code fence, or the end-of-file mark of DOS
RULE = re.compile(r"(?=.*(?:---|===))[-=+|:,;\s]*")  # as Markdown and databases draw them
REMARK = re.compile(r"#+ .*|\(\d+ rows?(?: affected)?\)")


def decoded_lines(data: bytes, source: str, first_line: int) -> list[str]:
    """The lines of UTF-8 text, each ended by a newline."""
    lines = [line.decode() + "\n" for line in data.splitlines()]
    if b"\0" in data:
        line = first_line + next(at for at, line in enumerate(lines) if "\0" in line)
        raise TableError(
            f"{source}, line {line}: a NUL character, which text does not hold. "
            'Remove it or, if the file is UTF-16, say so with encoding="utf-16".'
        )
    return lines


def is_blank(cells: list[str]) -> bool:
    return not any(map(text_of, cells)) or (
        len(cells) == 1 and bool(DECORATION.fullmatch(cells[0]))
    )


def is_padded(text: str, sep: str) -> bool:
    return sep == " " or f'{sep} "' in text or 2 * text.count(f"{sep} ") > text.count(sep)


@dataclass(frozen=True)
class Dialect:
    sep: str  # a space stands for any run of spaces and tabs
    padded: bool  # whether spaces may come before an opening quote

    def _reader(self, lines: list[str], strict: bool = False) -> Any:
        if self.sep == " ":
            lines = [line.replace("\t", " ").strip(" \n") + "\n" for line in lines]
        return csv.reader(lines, delimiter=self.sep, skipinitialspace=self.padded, strict=strict)

    def head(self, lines: list[str], n_rows: int) -> list[Row]:
        """The first rows that are not blank. Faults are left for `records` to name."""
        reader, rows, start = self._reader(lines), list[Row](), 0
        with suppress(csv.Error):
            for cells in reader:
                if not is_blank(cells) and not RULE.fullmatch(lines[start]):
                    rows.append(Row(start + 1, list(map(text_of, cells))))
                if len(rows) == n_rows:
                    break
                start = reader.line_num
        return rows

    def records(
        self, lines: list[str], source: str, first_line: int
    ) -> Iterator[tuple[range, Any]]:
        """Every row's line numbers and cells."""
        reader, start = self._reader(lines), 0
        try:
            for cells in reader:
                if reader.line_num > start + 1 or (cells and cells[-1].endswith("\n")):
                    # A stray quote would swallow the rows below it without a word.
                    next(self._reader(lines[start : reader.line_num], strict=True))
                yield range(first_line + start, first_line + reader.line_num), cells
                start = reader.line_num
        except csv.Error as error:
            raise TableError(
                f"{source}, line {first_line + start}: a quote is not closed, or a cell is too "
                f"long ({error}). Mend the line."
            ) from None


def find_separator(lines: list[str], recognise: Recogniser | None) -> str:
    """The separator that gives the most even rows and leaves the fewest others inside cells."""
    if recognise and lines and recognise([text_of(lines[0])]):
        return "\t"  # one column, whose name and cells may hold spaces and commas

    def score(sep: str) -> float:
        rows = [row.cells for row in Dialect(sep, padded=True).head(lines, 100)]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        if not widths:
            return 0
        width, n_even = widths.most_common(1)[0]
        cells = [cell for row in rows[-10:] if len(row) == width for cell in row[:50]]
        n_whole = sum(
            not re.search(r"[\t;,|]|^\d+ \d+$", cell) or is_quantity(cell) for cell in cells
        )
        return n_even / len(rows) * (1 + n_whole / max(len(cells), 1))

    text = "".join(lines)
    candidates = [sep for sep in SEPARATORS if sep in text or (sep == " " and "\t" in text)]
    return max(candidates, key=score) if len(candidates) > 1 else [*candidates, ","][0]
