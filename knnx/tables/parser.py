"""Pieces of delimited text to blocks. pandas parses them; `csv` checks any that look uneven."""

import csv
import io
import re
import warnings
from collections import deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.errors import DtypeWarning

from knnx.search.threads import thread_count
from knnx.tables.dialect import REMARK, RULE, Dialect, decoded_lines, is_blank
from knnx.tables.grid import Block, Grid, Places
from knnx.tables.notes import Note, TableError, counted, listed
from knnx.tables.pieces import count, count_lines, count_plain_lines, has_lone_return
from knnx.tables.quantities import is_quantity
from knnx.tables.spellings import is_mark, text_of

MAX_THREADS = 8  # each holds a piece in memory
WIDEST_BYTES = 64  # of a cell that is read as fixed-width bytes
COMMON_MARKS = {"", "?", "NA", "NaN", "nan", "NULL"}  # others are found later, more slowly
WORDY = re.compile(r"^(?!true|false|[-+]?inf|nan)(?![-+.,\de]*$)", re.IGNORECASE)
PANDAS_FAULTS = (ValueError, LookupError, OverflowError)  # the careful way names their cause
# Before 3.1, pandas rounds as float() does only on request.
OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
EXACT_FLOATS = {"float_precision": "round_trip"} if OLD_PANDAS else {}


class _Feed(deque[bytes]):
    """Hands pandas whole pieces. It would decode, encode and copy those of a `BytesIO`."""

    def read(self, size: int = -1) -> bytes:
        return self.popleft() if self else b""


def _categories(column: pd.Series, dtype: str) -> pd.Categorical | None:
    """Tell fixed-width bytes apart, eight at a time. None if a cell may have been cut short."""
    if isinstance(column.dtype, pd.StringDtype):
        return pd.Categorical.from_codes(*pd.factorize(column.array), validate=False)
    cells = np.ascontiguousarray(column, dtype)
    first, *others = cells.view(np.uint64).reshape(len(cells), -1).T
    codes, distinct = pd.factorize(first, size_hint=64)
    for word in filter(np.any, others):
        word_codes, words = pd.factorize(word, size_hint=64)
        codes, distinct = pd.factorize(
            (codes * len(words) + word_codes).astype(np.uint64), size_hint=64
        )
    rows = np.empty(len(distinct), np.intp)
    rows[codes] = np.arange(len(codes))
    if max(map(len, written := cells[rows].tolist())) == cells.itemsize:
        return None
    texts = pd.Index([cell.decode() for cell in written], dtype=object)
    return pd.Categorical.from_codes(codes, texts, validate=False)


def _to_categories(frame: pd.DataFrame, narrow: dict[int, str], map_: Any = map) -> bool:
    """Turn the columns of fixed-width bytes into categories, unless a cell was cut short."""
    columns = list(map_(_categories, [frame[at] for at in narrow], narrow.values()))
    for at, column in zip(narrow, columns, strict=True):
        if column is None:
            return False
        frame[at] = column
    return True


def _may_be_padded(frame: pd.DataFrame) -> bool:
    """pandas refuses a long row but pads a short one, which leaves its last cell blank."""
    last = frame.iloc[:, -1]
    return bool(last.hasnans or (last.dtype.kind == "O" and (last == "").any()))


class Parser:
    """Turns pieces of text into blocks. Plain numbers are parsed; the rest stays as written."""

    def __init__(
        self, dialect: Dialect, grid: Grid, as_written: Collection[int], comma: bool | None
    ) -> None:
        self.dialect, self.source, self.width = dialect, grid.source, len(grid.names)
        self.notes = grid.notes
        self.remarks: list[int] = []  # the lines that were skipped
        self.footer_fault: TableError | None = None  # to raise if a row follows the footer
        self.decimal = "," if comma else "."
        fraction = "" if comma is None and grid.points_may_group else rf"([{self.decimal}]\d*)?"
        plain = re.compile(rf"[-+]?\d*{fraction}([eE][-+]?\d+)?", re.ASCII)
        self.narrow: dict[int, str] = {}
        self.marks: dict[int, set[str]] = {}
        self.like_values: list[int] = []  # text that pandas might take for numbers or booleans
        self.looks_plain = not OLD_PANDAS and dialect.sep != self.decimal and self.width > 1
        for position in range(self.width):
            texts = {row[position] for row in grid.head}
            others = {text for text in texts if not plain.fullmatch(text)}
            if position not in as_written and all(map(is_mark, others)):
                self.marks[position] = COMMON_MARKS | others | {f" {mark}" for mark in others}
                self.looks_plain &= not texts <= self.marks[position]  # else its kind is unknown
                continue
            if not any(map(WORDY.search, texts)):
                self.like_values.append(position)
            if 2 * len(texts) <= len(grid.head):
                n_bytes = 8 * (max((len(text.encode()) for text in texts), default=0) // 8 + 2)
                if n_bytes <= WIDEST_BYTES:
                    self.narrow[position] = f"S{n_bytes}"
        self.looks_plain &= dialect.sep.isascii() and not any(is_mark(row[-1]) for row in grid.head)

    def whole_file(self, path: Path, first_line: int) -> Block | None:
        """Every row, if the file holds no surprise. Given a path, pandas is twice as fast."""
        if not self.looks_plain:
            return None
        # pandas is quickest left to itself, but must not read 01 as 1 or "true" as True.
        kinds = {at: self.narrow.get(at, "str") for at in self.like_values}
        with ThreadPoolExecutor(min(thread_count(None), MAX_THREADS)) as pool:
            counting = pool.submit(count_plain_lines, path)
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("error", DtypeWarning)
                    frame = self._read_csv(path, self.dialect, kinds, skiprows=first_line - 1)
                n_rows = (counting.result() or 0) - (first_line - 1)
                is_numeric = {at for at, dtype in frame.dtypes.items() if dtype.kind in "if"}
                if frame.shape != (n_rows, self.width) or is_numeric != self.marks.keys():
                    return None
                if not _to_categories(frame, self.narrow, pool.map):
                    return None
            except (*PANDAS_FAULTS, DtypeWarning):
                return None
        places = Places(self.source, "line", np.arange(first_line, first_line + n_rows))
        return None if _may_be_padded(frame) else Block(frame, places)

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
            self.notes.append(Note("skipped", f"Skipped {where}: not part of the table."))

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

    def _parse(self, data: bytes, dialect: Dialect, narrow: dict[int, str]) -> pd.DataFrame:
        """`narrow` names the columns of short, repeated text, which is fastest read as bytes."""
        kinds = narrow
        if OLD_PANDAS and self.decimal == "," and b"." in data:
            # It would take a thousands point for a decimal one.
            kinds = narrow | dict.fromkeys(self.marks, "str")
        # A made-up first row fixes the width, and keeps pandas from reading 01 as 1 or "true" as
        # True: one empty cell is enough to make a column of text stay text.
        first_row = dialect.sep.join(
            '"0"' if at in self.marks else '""' for at in range(self.width)
        )
        feed = _Feed([f"{first_row}\n".encode(), data])
        frame = self._read_csv(feed, dialect, kinds, low_memory=False)
        return frame.iloc[1:] if _to_categories(frame, narrow) else self._parse(data, dialect, {})

    def _read_csv(
        self, source: Any, dialect: Dialect, kinds: dict[int, str], **settings: Any
    ) -> pd.DataFrame:
        settings |= {"dtype": kinds, "na_values": self.marks, **EXACT_FLOATS}
        return pd.read_csv(
            source,
            sep=r"\s+" if dialect.sep == " " else dialect.sep,
            skipinitialspace=dialect.padded,
            decimal=self.decimal,
            header=None,
            keep_default_na=False,
            compression=None,
            **settings,
        )

    def _parse_even(self, data: bytes) -> tuple[pd.DataFrame, np.ndarray, int] | None:
        """The rows, their lines' offsets and the line count, if each line is one whole row."""
        sep = self.dialect.sep
        if b"\0" in data or not sep.isascii() or sep == self.decimal or self.width == 1:
            return None
        if has_lone_return(data):
            data = b"\n".join(data.splitlines()) + b"\n"  # pandas trips over a lone \r
        if not data.isascii():
            data.decode()  # raises unless it is UTF-8
        try:
            frame = self._parse(data, self.dialect, self.narrow)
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
        frame = self._parse(tidy.getvalue().encode(), Dialect(";", padded=False), self.narrow)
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
