"""Delimited text. pandas parses pieces of it on threads; `csv` checks any that look uneven."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections import deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from knnx.search.threads import thread_count
from knnx.tables.dialect import SEPARATORS, Dialect, decoded_lines, find_separator, is_blank
from knnx.tables.grid import Block, Grid, Places
from knnx.tables.layout import HEAD_ROWS, Recogniser, find_layout
from knnx.tables.notes import TableError, counted
from knnx.tables.options import Options
from knnx.tables.pieces import Pieces, count
from knnx.tables.spellings import is_mark

OTHER_FORMATS = {
    "an ARFF file": re.compile(rb"(?:%.*\n|\s)*@relation\s", re.IGNORECASE),
    "JSON": re.compile(rb'\s*(?:\[\s*)?\{\s*"'),
    "HTML or XML": re.compile(rb"\s*<(?:\?xml|!doctype|html|table)", re.IGNORECASE),
}
HEAD_BYTES = 1 << 16
PIECE_BYTES = 1 << 22  # large enough to hide the cost of a call to pandas
MAX_THREADS = 8  # each holds a piece in memory
COMMON_MARKS = {"", "?", "NA", "NaN", "nan", "NULL"}  # others are found later, more slowly
# Before 3.1, pandas rounds as float() does only on request.
OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
EXACT_FLOATS = {"float_precision": "round_trip"} if OLD_PANDAS else {}


def open_delimited(
    stream: BinaryIO, source: str, options: Options, recognise: Recogniser | None
) -> Grid:
    pieces, n_skipped = Pieces(stream), int(options.header or 0)
    head = pieces.read(HEAD_BYTES).removeprefix(BOM_UTF8)
    while len(head.splitlines()) < n_skipped + 20 and (more := pieces.read(len(head) + 1)):
        head += more
    for name, pattern in OTHER_FORMATS.items():
        if pattern.match(head):
            raise TableError(f"{source} is {name}, which knnx does not read. Save it as CSV.")
    lines = decoded_lines(head, source, 1)
    sep = options.sep or find_separator(
        lines[0 if options.header is True else n_skipped :], recognise
    )
    dialect = Dialect(sep, padded=sep == " " or f'{sep} "' in "".join(lines))
    if not (rows := dialect.head(lines, n_skipped + HEAD_ROWS)):
        list(dialect.records(lines, source, 1))  # names the fault, if that is why
    layout = find_layout(rows, source, options.header, recognise)
    first_line = (layout.header or layout.data[0]).number
    if layout.header:
        first_line = next(dialect.records(lines[first_line - 1 :], source, first_line))[0].stop

    def blocks(as_written: Collection[int]) -> Iterator[Block]:
        comma = options.decimal == "," if options.decimal else grid.conventions["number"]
        start = b"".join(head.splitlines(keepends=True)[first_line - 1 :])
        size = PIECE_BYTES * min(1 + len(grid.names) // 100, 8)  # pandas also pays by the column
        return _Parser(dialect, grid, as_written, comma).blocks(
            pieces.rest(start, size), first_line
        )

    notes = layout.notes(f"{SEPARATORS.get(sep, repr(sep))}-separated text")
    grid = Grid(source, layout.names, bool(layout.header), layout.head, blocks, notes, sep == ";")
    return grid


class _Feed(deque[bytes]):
    """Hands pandas whole pieces. It would decode, encode and copy those of a `BytesIO`."""

    def read(self, size: int = -1) -> bytes:
        return self.popleft() if self else b""


class _Parser:
    """Turns pieces of text into blocks. Plain numbers are parsed; the rest stays as written."""

    def __init__(
        self, dialect: Dialect, grid: Grid, as_written: Collection[int], comma: bool | None
    ) -> None:
        self.dialect, self.source, self.width = dialect, grid.source, len(grid.names)
        self.decimal = "," if comma else "."
        fraction = "" if comma is None and grid.points_may_group else rf"([{self.decimal}]\d*)?"
        plain = re.compile(rf"[-+]?\d*{fraction}([eE][-+]?\d+)?", re.ASCII)
        self.dtypes: dict[int, Any] = {}
        self.marks: dict[int, set[str]] = {}
        for position in range(self.width):
            texts = {row[position] for row in grid.head}
            others = {text for text in texts if not plain.fullmatch(text)}
            if position not in as_written and all(map(is_mark, others)):
                self.marks[position] = COMMON_MARKS | others | {f" {mark}" for mark in others}
            elif 2 * len(texts) <= len(grid.head):
                self.dtypes[position] = "category"

    def blocks(self, pieces: Iterator[bytes], first_line: int) -> Iterator[Block]:
        for piece, even in self._attempts(pieces):
            frame, offsets, n_lines = even or self._parse_uneven(piece, first_line)
            if len(frame):
                yield Block(frame, Places(self.source, "line", first_line + offsets))
            first_line += n_lines

    def _attempts(self, pieces: Iterator[bytes]) -> Iterator[tuple[bytes, Any]]:
        """Each piece with the result of `_parse_even`, worked out a few pieces ahead."""
        first_two = list(islice(pieces, 2))
        if len(first_two) < 2:
            yield from ((piece, self._parse_even(piece)) for piece in first_two)
            return
        n_threads = min(thread_count(None), MAX_THREADS)
        pending: deque[tuple[bytes, Future]] = deque()
        with ThreadPoolExecutor(n_threads) as pool:
            for piece in chain(first_two, pieces):
                pending.append((piece, pool.submit(self._parse_even, piece)))
                if len(pending) > n_threads:
                    piece, attempt = pending.popleft()
                    yield piece, attempt.result()
            yield from ((piece, attempt.result()) for piece, attempt in pending)

    def _parse(self, data: bytes, dialect: Dialect) -> pd.DataFrame:
        settings: dict[str, Any] = {"dtype": self.dtypes, "na_values": self.marks, **EXACT_FLOATS}
        if OLD_PANDAS and self.decimal == "," and b"." in data:
            settings["dtype"] = str  # it would take a thousands point for a decimal one
        # A made-up first row fixes the width, and keeps pandas from reading 01 as 1 or "true" as
        # True: one empty cell is enough to make a column of text stay text.
        first_row = dialect.sep.join('"0"' if at in self.marks else '""' for at in range(self.width))
        feed: Any = _Feed([f"{first_row}\n".encode(), data])
        frame = pd.read_csv(
            feed,
            sep=r"\s+" if dialect.sep == " " else dialect.sep,
            skipinitialspace=dialect.padded,
            decimal=self.decimal,
            header=None,
            keep_default_na=False,
            low_memory=False,
            **settings,
        )
        return frame.iloc[1:]

    def _parse_even(self, data: bytes) -> tuple[pd.DataFrame, np.ndarray, int] | None:
        """The rows, their lines' offsets and the line count, if each line is one whole row."""
        sep = self.dialect.sep
        if b"\0" in data or not sep.isascii() or sep == self.decimal or self.width == 1:
            return None
        if b"\r" in data and count(data, "\r") != count(data, "\n"):
            data = b"\n".join(data.splitlines()) + b"\n"  # pandas trips over a lone \r
        if not data.isascii():
            data.decode()  # raises unless it is UTF-8
        try:
            frame = self._parse(data, self.dialect)
        except (ValueError, IndexError, OverflowError):
            return None
        n_breaks, tail = count(data, "\n"), data[-1000:]
        n_rows = n_breaks + 1 - tail.count(b"\n", len(tail.rstrip(b"\r\n")))
        if frame.shape != (n_rows, self.width):
            return None
        # pandas refuses a long row but pads a short one, which leaves its last cell blank.
        last = frame[self.width - 1]
        if last.hasnans or (last.dtype.kind == "O" and (last == "").any()):
            codes = np.frombuffer(data, np.uint8)
            separators = codes == ord(sep)
            if b'"' in data:
                separators &= ~np.logical_xor.accumulate(codes == ord('"'))
            if sep == " " or np.count_nonzero(separators) != n_rows * (self.width - 1):
                return None
        return frame, np.arange(n_rows), n_breaks

    def _parse_uneven(self, data: bytes, first_line: int) -> tuple[pd.DataFrame, np.ndarray, int]:
        """Check each row, and hand pandas a tidy copy."""
        lines = decoded_lines(data, self.source, first_line)
        tidy, offsets = io.StringIO(), []
        writer = csv.writer(tidy, delimiter=";", quoting=csv.QUOTE_ALL)
        for numbers, cells in self.dialect.records(lines, self.source, first_line):
            if len(cells) != self.width:
                if not is_blank(cells):
                    raise TableError(
                        f"{self.source}, line {numbers.start}: {counted(len(cells), 'field')}, "
                        f"where the table has {self.width}. Mend the line, or set sep= or header= "
                        "if the table was misjudged."
                    )
                if len(cells) <= 1 < self.width:  # a blank line is no row
                    continue
                cells = [""] * self.width
            writer.writerow(cells)
            offsets.append(numbers.start - first_line)
        if not offsets:
            return pd.DataFrame(), np.arange(0), len(lines)
        frame = self._parse(tidy.getvalue().encode(), Dialect(";", padded=False))
        return frame, np.array(offsets), len(lines)
