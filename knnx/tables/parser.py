"""Pieces of delimited text to blocks. pandas parses them; `csv` checks any that look uneven."""

import csv
import io
from collections import deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from knnx.search.threads import thread_count
from knnx.tables.dialect import REMARK, RULE, Dialect, decoded_lines, is_blank
from knnx.tables.frames import OLD_PANDAS, FrameReader
from knnx.tables.grid import Block, Grid, Places
from knnx.tables.notes import Note, TableError, counted, listed
from knnx.tables.pieces import count, count_lines, count_plain_lines, has_lone_return
from knnx.tables.quantities import is_quantity
from knnx.tables.spellings import is_mark, text_of

MAX_THREADS = 8  # each holds a piece in memory
PANDAS_FAULTS = (ValueError, LookupError, OverflowError)  # the careful way names their cause


def _n_threads() -> int:
    return min(thread_count(None), MAX_THREADS)


def _may_be_padded(frame: pd.DataFrame) -> bool:
    """pandas refuses a long row but pads a short one, which leaves its last cell blank."""
    last = frame.iloc[:, -1]
    return bool(last.hasnans or (last.dtype.kind == "O" and (last == "").any()))


class Parser:
    """Makes sure that each row has the table's width, and knows the line that it came from."""

    def __init__(
        self, dialect: Dialect, grid: Grid, as_written: Collection[int], comma: bool | None
    ) -> None:
        self.dialect, self.grid, self.reader = dialect, grid, FrameReader(grid, as_written, comma)
        self.source, self.width = grid.source, len(grid.names)
        self.suits_pandas = dialect.sep.isascii() and dialect.sep != self.reader.decimal
        self.suits_pandas &= self.width > 1  # else a blank line is a row
        self.remarks: list[int] = []  # the lines that were skipped
        self.footer_fault: TableError | None = None  # to raise if a row follows the footer

    def whole_file(self, path: Path, first_line: int) -> Block | None:
        """Every row, if the file holds no surprise. Given a path, pandas is twice as fast."""
        ends_in_gaps = any(is_mark(row[-1]) for row in self.grid.head)
        if OLD_PANDAS or ends_in_gaps or not (self.suits_pandas and self.reader.knows_every_kind):
            return None
        with ThreadPoolExecutor(_n_threads()) as pool:
            counting = pool.submit(count_plain_lines, path)
            try:
                frame = self.reader.read_file(path, self.dialect, first_line - 1, pool.map)
                lines = np.arange(first_line, (counting.result() or 0) + 1)
            except PANDAS_FAULTS:
                return None
        if frame is None or frame.shape != (len(lines), self.width) or _may_be_padded(frame):
            return None
        return Block(frame, Places(self.source, "line", lines))

    def blocks(self, pieces: Iterator[bytes], first_line: int) -> Iterator[Block]:
        for piece, even in self._attempts(pieces):
            frame, offsets, n_lines = even or self._parse_uneven(piece, first_line)
            if even and self.footer_fault:
                raise self.footer_fault
            if len(frame):
                yield Block(frame, Places(self.source, "line", first_line + offsets))
            first_line += n_lines
        if self.remarks:
            where = f"line{'s' * (len(self.remarks) > 1)} {listed(self.remarks, 5)}"
            self.grid.notes.append(Note("skipped", f"Skipped {where}: not part of the table."))

    def _attempts(self, pieces: Iterator[bytes]) -> Iterator[tuple[bytes, Any]]:
        """Each piece with the result of `_parse_even`, worked out a few pieces ahead."""
        first_two = list(islice(pieces, 2))
        if len(first_two) < 2:
            yield from ((piece, self._parse_even(piece)) for piece in first_two)
            return
        n_threads = _n_threads()
        pending: deque[tuple[bytes, Future]] = deque()
        with ThreadPoolExecutor(n_threads) as pool:
            for piece in chain(first_two, pieces):
                pending.append((piece, pool.submit(self._parse_even, piece)))
                if len(pending) > n_threads:
                    piece, attempt = pending.popleft()
                    yield piece, attempt.result()
            yield from ((piece, attempt.result()) for piece, attempt in pending)

    def _parse_even(self, data: bytes) -> tuple[pd.DataFrame, np.ndarray, int] | None:
        """The rows, their lines' offsets and the line count, if each line is one whole row."""
        sep = self.dialect.sep
        if b"\0" in data or not self.suits_pandas:
            return None
        if has_lone_return(data):
            data = b"\n".join(data.splitlines()) + b"\n"  # pandas trips over a lone \r
        if not data.isascii():
            data.decode()  # raises unless it is UTF-8
        try:
            frame = self.reader.read_piece(data, self.dialect)
        except PANDAS_FAULTS:
            return None
        n_rows = count_lines(data)
        if frame.shape != (n_rows, self.width):
            return None
        if _may_be_padded(frame):
            codes = np.frombuffer(data, np.uint8)
            separators = codes == ord(sep)
            if b'"' in data:
                separators &= ~np.logical_xor.accumulate(codes == ord('"'))
            if sep == " " or np.count_nonzero(separators) != n_rows * (self.width - 1):
                return None
        return frame, np.arange(n_rows), count(data, "\n")

    def _parse_uneven(self, data: bytes, first_line: int) -> tuple[pd.DataFrame, np.ndarray, int]:
        """Check each row, and hand pandas a tidy copy."""
        lines = decoded_lines(data, self.source, first_line)
        tidy, offsets = io.StringIO(), []
        writer = csv.writer(tidy, delimiter=";", quoting=csv.QUOTE_ALL)
        after_gap = False
        for numbers, cells in self.dialect.records(lines, self.source, first_line):
            if is_blank(cells):
                after_gap = True
                if len(cells) <= 1 < self.width or self.footer_fault:  # a blank line is no row
                    continue
                cells = cells if len(cells) == self.width else [""] * self.width
            elif len(cells) != self.width:
                self._skip(numbers.start, lines[numbers.start - first_line], cells, after_gap)
                continue
            elif self.footer_fault:
                raise self.footer_fault
            else:
                after_gap = False
            writer.writerow(cells)
            offsets.append(numbers.start - first_line)
        if not offsets:
            return pd.DataFrame(), np.arange(0), len(lines)
        frame = self.reader.read_piece(tidy.getvalue().encode(), Dialect(";", padded=False))
        return frame, np.array(offsets), len(lines)

    def _skip(self, number: int, line: str, cells: list[str], after_gap: bool) -> None:
        """Pass over a rule, a comment or a footer. Any other line of the wrong width is a fault."""
        if RULE.fullmatch(line):
            return
        if not REMARK.fullmatch(line.strip()):
            fault = TableError(
                f"{self.source}, line {number}: {counted(len(cells), 'field')}, where the table "
                f"has {self.width}. Mend the line, or set sep= or header= if the table was "
                "misjudged."
            )
            is_prose = len(cells) < self.width / 2 and not any(
                map(is_quantity, map(text_of, cells))
            )
            if not (after_gap and is_prose):
                raise fault
            self.footer_fault = self.footer_fault or fault
        self.remarks.append(number)
