"""Which records of delimited text are rows. The others are skipped, or refused by their line.

pandas pads a short row and lets a stray quote swallow others, so it is given only checked rows.
"""

import csv
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from knnx.tables.notes import TableError, counted
from knnx.tables.read.cells import Places
from knnx.tables.read.dialect import DECORATION, Dialect
from knnx.tables.read.quantities import is_quantity
from knnx.tables.read.source import Source
from knnx.tables.read.text import text_of

COMMENT = re.compile(r"#+ .*|\(\d+ rows?(?: affected)?\)")  # or a database shell's last line
NEARLY_ALL = 0.9  # of the lines inside a quote, which then look like rows


class Records(NamedTuple):
    """What the scanner found in some text. `starts` and `lines` go on to the record after these."""

    data: bytes
    starts: np.ndarray
    lines: np.ndarray
    widths: np.ndarray  # the number of fields in each

    def text(self, at: int) -> str:
        return self.data[self.starts[at] : self.starts[at + 1]].decode()


class RowFilter:
    """Takes the pieces of one file in order. The data begin on the line `start`."""

    def __init__(self, source: Source, dialect: Dialect, start: int) -> None:
        self.source, self.dialect, self.start = source, dialect, start
        self.width = len(source.names)
        self.skipped: list[int] = []  # the lines of comments and footers
        self.last_record = ""  # of the piece before
        self.footer_fault: TableError | None = None  # to raise if a row follows the footer

    def rows_of(self, records: Records) -> tuple[bytes, np.ndarray]:
        """The text of the rows, and their lines."""
        lines = records.lines[:-1]
        is_row = (records.widths == self.width) & (lines >= self.start)
        spans_lines = np.diff(records.lines) > 1
        for at in np.flatnonzero(~is_row | spans_lines).tolist():
            record = records.text(at)
            if spans_lines[at]:
                self._require_sound_quotes(record.removesuffix("\n").split("\n"), lines[at])
            if lines[at] >= self.start and not is_row[at]:
                above = records.text(at - 1) if at else self.last_record
                self._skip_or_refuse(record, lines[at], records.widths[at], above)
        self.last_record = records.text(len(lines) - 1)

        row_lines = lines[is_row]
        if self.footer_fault and (row_lines > self.footer_fault.row).any():
            raise self.footer_fault
        edges_of_runs = np.flatnonzero(np.diff(is_row, prepend=False, append=False))
        runs = records.starts[edges_of_runs].reshape(-1, 2)
        return b"".join(records.data[start:stop] for start, stop in runs), row_lines

    def note_skipped(self) -> None:
        if self.skipped:
            where = Places(self.source.name, "line", np.array(self.skipped))
            self.source.note("skipped", None, f"Skipped {where}: not part of the table.")

    def _skip_or_refuse(self, record: str, line: int, width: int, above: str) -> None:
        """Skip a blank line, a rule, a comment or a footer. Any other wrong width is a fault."""
        cells = [text_of(cell).strip('"') for cell in record.split(self.dialect.sep)]
        if not any(cells) or DECORATION.fullmatch(record):
            return
        if not COMMENT.fullmatch(record.strip()):
            fault = self._wrong_width(record, line, width)
            is_prose = width < self.width / 2 and not any(map(is_quantity, cells))
            is_below_blank = not above.strip(f'{self.dialect.sep}" \t\n')
            if not (is_prose and (is_below_blank or self.footer_fault)):
                raise fault
            self.footer_fault = self.footer_fault or fault
        self.skipped.append(line)

    def _wrong_width(self, record: str, line: int, width: int) -> TableError:
        fact = f"{counted(width, 'field')}, where the table has {self.width}."
        advice = "Mend the line, or set {sep}, {quote} or {header} if the table was misjudged."
        if self.dialect.has_single_quotes([record]):
            return self.source.error(line, fact, advice, quote="'")
        return self.source.error(line, fact, advice)

    def _require_sound_quotes(self, lines: list[str], line: int) -> None:
        """Refuse `1,"a,x` above `2,b",y`, but not `1,2,"Main St` above `Leeds, Yorks, UK"`."""
        end = line + len(lines) - 1
        try:
            next(self.dialect.split(lines, strict=True))
            unquoted = list(filter(None, replace(self.dialect, quote="").split(lines)))
        except csv.Error as error:
            fact = f"a quote is not closed as it should be by line {end} ({error})."
            advice = "Mend it, or read quotes as text with {quote:'none'}."
            raise self.source.error(line, fact, advice) from None
        if self.source.options.quote is None and self._look_like_rows(unquoted):
            fact = f"a quote opens here and closes on line {end}, across rows."
            advice = "Read quotes as text with {quote:'none'}, or as quotes with {quote:'\"'}."
            raise self.source.error(line, fact, advice)

    def _look_like_rows(self, rows: list[list[str]]) -> bool:
        if sum(len(row) == self.width for row in rows) <= NEARLY_ALL * len(rows):
            return False
        is_prose_below_numbers = _has_numbers(rows[0]) and not any(map(_has_numbers, rows[1:]))
        return not is_prose_below_numbers


def _has_numbers(row: list[str]) -> bool:
    return any(is_quantity(text_of(cell)) for cell in row)
