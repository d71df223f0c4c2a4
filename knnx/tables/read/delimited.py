"""Delimited text. Its first lines tell the layout; then it is scanned and parsed in pieces."""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from threading import Lock
from typing import Any, NamedTuple, TextIO, cast

import numpy as np
import pandas as pd

from knnx.core.distinct import number_distinct
from knnx.core.records import GAP_MARKS, GAPS, NUMBERS, TEXT, Scanner
from knnx.search.threads import for_each_range
from knnx.tables.notes import TableError
from knnx.tables.read.arrays import arrays_of
from knnx.tables.read.dialect import DECORATION, Dialect, find_dialect
from knnx.tables.read.layout import find_layout
from knnx.tables.read.records import Records, RowFilter
from knnx.tables.read.source import Piece, Source

OTHER_FORMATS = {
    "an ARFF file": re.compile(r"(?:%.*\n|\s)*@relation\s", re.IGNORECASE),
    "JSON": re.compile(r'\s*(?:\[\s*)?\{\s*"'),
    "HTML or XML": re.compile(r"\s*<(?:\?xml|!doctype|html|table)", re.IGNORECASE),
}
GROUPED_BY_POINTS = re.compile(r"-?[1-9]\d{0,2}(?:\.\d{3})+")
BOM = "\ufeff"  # Joined files have one at each join.
ONE_BYTE_SEPARATOR = "\x1f"  # stands in for a longer one, which pandas and the scanner cannot take

HEAD_BYTES = 1 << 16
MORE_HEAD_LINES = 20  # however long they are
PIECE_BYTES = 1 << 21  # hides the cost of a call to pandas; larger buffers take fresh pages
# pandas also pays by the column, so a wide table has longer pieces.
COLUMNS_FOR_A_PIECE, MAX_PIECE_FACTOR = 200, 8
PIECES_AT_A_TIME = 16
WIDEST_BYTES = 64  # of a text cell that is parsed as fixed-width bytes
WORD_BYTES = 8  # which `number_distinct` compares at a time
# From 3.1, pandas always rounds as float() does, and warns if it is asked to.
ALWAYS_EXACT = pd.__version__.split(".") >= ["3", "1"]
EXACT: dict[str, Any] = {} if ALWAYS_EXACT else {"float_precision": "round_trip"}


def open_delimited(stream: TextIO, source: Source) -> None:
    options = source.options
    source.unit = "line"
    lines = stream.readlines(HEAD_BYTES)
    lines += islice(stream, MORE_HEAD_LINES + (options.header or 0) + (options.skip or 0))
    lines = [line.replace(BOM, "") for line in lines]
    head = "".join(lines)
    _require_text(head, source, 1)
    for form, pattern in OTHER_FORMATS.items():
        if pattern.match(head):
            raise TableError(f"{source.name} is {form}, which knnx does not read. Save it as CSV.")

    dialect = find_dialect(lines, source)
    form = str(dialect) if dialect.sep in head or dialect.sep == " " else "one column of text"
    start = find_layout(source, dialect.records(lines), form)
    if start <= len(lines) and DECORATION.fullmatch(lines[start - 1]):  # a rule below the header
        start += 1
    source.has_semicolons = dialect.sep == ";"
    source.pieces = partial(_Parser(source, dialect, start).pieces, head, stream)


def _require_text(text: str, source: Source, first_line: int) -> None:
    if "\0" in text:
        line = first_line + text.count("\n", 0, text.index("\0"))
        advice = 'Remove it or, if the file is UTF-16, say so with {encoding:"utf-16"}.'
        raise source.error(line, "a NUL character, which text does not hold.", advice)


class _Scanned(NamedTuple):
    """A few megabytes of rows, and what the scan has found in each column so far."""

    rows: bytes
    lines: np.ndarray
    contents: np.ndarray  # the flags NUMBERS, TEXT and GAPS
    sizes: np.ndarray  # of the longest cell, in bytes


class _Parser:
    """Turns each piece of text into columns. The data begin on the line `start`."""

    def __init__(self, source: Source, dialect: Dialect, start: int) -> None:
        self.source, self.start = source, start
        self.head = cast(Sequence[Sequence[str]], source.head)
        self.width = len(source.names)
        self.written_sep = dialect.sep
        if not dialect.sep.isascii():
            dialect = replace(dialect, sep=ONE_BYTE_SEPARATOR)
        self.dialect = dialect
        self.decimal = _decimal_mark(source, dialect.sep)
        self.in_doubt = [at for at, cells in enumerate(self.head) if _may_hold_thousands(cells)]
        self.filter = RowFilter(source, dialect, start)
        self.is_finished = False

    def pieces(self, head: str, stream: TextIO, as_written: Collection[int]) -> Iterator[Piece]:
        """Threads take turns to scan, and parse side by side, a few pieces at a time."""
        scans = enumerate(self._scan(head, stream))
        turn = Lock()
        parsed: dict[int, Piece] = {}

        def parse_next(*_: int) -> None:
            with turn:
                number, scanned = next(scans, (0, None))
            if scanned:
                parsed[number] = self._parse(scanned, as_written)

        n_jobs = 1 if len(head) < HEAD_BYTES else None
        while not self.is_finished:
            for_each_range(parse_next, PIECES_AT_A_TIME, 1, n_jobs)
            for number in sorted(parsed):
                yield parsed.pop(number)
        self.filter.note_skipped()

    def _scan(self, head: str, stream: TextIO) -> Iterator[_Scanned]:
        sep, quote, padded = self.dialect.sep, self.dialect.quote, self.dialect.padded
        scanner = Scanner(sep, quote, self.decimal, padded, self.width, self.start)
        size = PIECE_BYTES * min(1 + self.width // COLUMNS_FOR_A_PIECE, MAX_PIECE_FACTOR)
        text, line = head, 1
        while not self.is_finished:
            more = stream.read(size)
            self.is_finished = len(more) < size
            text = "".join([text, more, stream.readline()])
            _require_text(text, self.source, line)
            data = text.replace(self.written_sep, sep).replace(BOM, "").encode()
            if not data.endswith(b"\n"):
                data += b"\n"
            starts, lines, widths = scanner.scan(data, line)
            # The last record may stop inside quotes, so it waits for the next piece.
            count = len(widths) if self.is_finished else max(len(widths) - 1, 1)
            text, line = data[starts[count] :].decode(), lines[count]
            records = Records(data, starts, lines[: count + 1], widths[:count])
            rows, row_lines = self.filter.rows_of(records)
            yield _Scanned(rows, row_lines, scanner.contents.copy(), scanner.sizes.copy())

    def _parse(self, scanned: _Scanned, as_written: Collection[int]) -> Piece:
        is_text = scanned.contents & (NUMBERS | TEXT) != NUMBERS
        is_text[[*as_written, *self.in_doubt]] = True
        texts = np.flatnonzero(is_text).tolist()
        as_bytes = self._byte_types(texts, scanned.sizes)
        with_gaps = np.flatnonzero((scanned.contents & GAPS > 0) & ~is_text).tolist()
        settings = self.dialect.settings | EXACT
        settings["dtype"] = dict.fromkeys(texts, object) | as_bytes
        settings["na_values"] = dict.fromkeys(with_gaps, GAP_MARKS)
        frame = pd.read_csv(
            io.BytesIO(scanned.rows),
            sep=r"\s+" if self.dialect.sep == " " else self.dialect.sep,
            decimal=self.decimal or ".",
            names=range(self.width),
            keep_default_na=False,
            skip_blank_lines=False,
            low_memory=False,
            **settings,
        )
        arrays = arrays_of(frame)
        for at, dtype in as_bytes.items():
            arrays[at] = _as_categorical(np.asarray(arrays[at], dtype))
        return Piece(arrays, scanned.lines)

    def _byte_types(self, texts: list[int], sizes: np.ndarray) -> dict[int, str]:
        """Short text that repeats is far quicker to number as bytes than as Python's strings.

        pandas' "category" type would not do, since it reads 007 as 7.
        """
        return {
            at: f"S{(sizes[at] // WORD_BYTES + 1) * WORD_BYTES}"
            for at in texts
            if sizes[at] < WIDEST_BYTES and 2 * len(set(self.head[at])) <= len(self.head[at])
        }


def _decimal_mark(source: Source, sep: str) -> str:
    """Empty while 1.234 is in doubt. Such cells then stay text, for their column to decide."""
    proofs = source.proofs["number"]
    if source.options.decimal:
        mark = source.options.decimal
    elif proofs:
        mark = "," if proofs == {1} else "."
    else:
        return ""
    return "" if mark == sep else mark


def _may_hold_thousands(cells: Sequence[str]) -> bool:
    """True for 1.250 beside 900, which must stay text whatever the other columns prove."""
    if not all(GROUPED_BY_POINTS.fullmatch(cell) for cell in cells if "." in cell):
        return False
    return "." in "".join(cells) and any(cell.lstrip("-0").isdecimal() for cell in cells)


def _as_categorical(cells: np.ndarray) -> pd.Categorical:
    distinct, codes = number_distinct(cells)
    texts = pd.Index([cell.decode() for cell in distinct.tolist()], dtype=object)
    return pd.Categorical.from_codes(codes, texts, validate=False)
