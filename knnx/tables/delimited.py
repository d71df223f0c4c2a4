"""Delimited text. pandas parses blocks of lines on threads; `csv` checks any that look uneven."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TextIO

import numpy as np
import pandas as pd

from knnx.search.threads import thread_count
from knnx.tables.grid import Block, Grid, Places
from knnx.tables.layout import HEAD_ROWS, Recogniser, Row, find_layout
from knnx.tables.notes import TableError, counted
from knnx.tables.options import Options
from knnx.tables.quantities import is_quantity
from knnx.tables.spellings import is_mark, text_of

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
OTHER_FORMATS = {
    "an ARFF file": r"(?im)^@relation\s[\s\S]*^@attribute\s",
    "JSON": r'\A\s*(\[\s*)?\{\s*"',
    "HTML or XML": r"(?i)\A\s*<(\?xml|!doctype|html|table)",
}
HEAD_CHARACTERS = 1 << 16
BLOCK_CHARACTERS = 1 << 22
MAX_THREADS = 8
COMMON_MARKS = {"", "?", "-", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "#N/A"}
# Before 3.1, pandas rounds as float() does only on request.
PANDAS_VERSION = tuple(map(int, pd.__version__.split(".")[:2]))
EXACT_FLOATS = {"float_precision": "round_trip"} if PANDAS_VERSION < (3, 1) else {}


def open_delimited(
    stream: TextIO, source: str, options: Options, recognise: Recogniser | None
) -> Grid:
    lines = _first_lines(stream, options.header or 0)
    text = "".join(lines)
    _refuse_nul(text, source, 1)
    for name, pattern in OTHER_FORMATS.items():
        if re.search(pattern, text):
            raise TableError(f"{source} is {name}, which knnx does not read. Save it as CSV.")
    sep = options.sep or _find_separator(lines[int(options.header or 0) :] or lines, recognise)
    dialect = Dialect(sep, padded=sep == " " or f'{sep} "' in text)
    layout = find_layout(dialect.head(lines), source, options.header, recognise)
    n_above = layout.data[0].number - 1 if layout.data else len(lines)
    if layout.header:  # blank rows below it still count as rows
        n_above = layout.header.number + dialect.extra_lines(lines[layout.header.number - 1 :])

    def blocks(as_written: Collection[int]) -> Iterator[Block]:
        comma = options.decimal == "," if options.decimal else grid.conventions["number"]
        parser = _Parser(dialect, grid, as_written, comma)
        texts = _texts("".join(lines[n_above:]), stream, len(grid.names))
        return parser.blocks(texts, n_above + 1)

    notes = layout.notes(f"{SEPARATORS.get(sep, repr(sep))}-separated text")
    grid = Grid(source, layout.names, bool(layout.header), layout.head, blocks, notes, sep == ";")
    return grid


def _first_lines(stream: TextIO, n_skipped: int) -> list[str]:
    """Enough lines to see the layout: fewer of them when they are long."""
    lines = list(islice(stream, min(n_skipped, 1 << 30) + 30))
    return lines + stream.readlines(HEAD_CHARACTERS)


def _refuse_nul(text: str, source: str, first_line: int) -> None:
    if "\0" in text:
        line = first_line + text.count("\n", 0, text.index("\0"))
        raise TableError(
            f"{source}, line {line}: a NUL character, which text does not hold. "
            'Remove it or, if the file is UTF-16, say so with encoding="utf-16".'
        )


@dataclass(frozen=True)
class Dialect:
    sep: str  # a space stands for any run of spaces and tabs
    padded: bool = False  # whether spaces may come before an opening quote

    def reader(self, lines: list[str], strict: bool = False) -> Any:
        if self.sep == " ":
            lines = [line.replace("\t", " ").strip(" \n") + "\n" for line in lines]
        return csv.reader(lines, delimiter=self.sep, skipinitialspace=self.padded, strict=strict)

    def head(self, lines: list[str], limit: int | None = None) -> list[Row]:
        """The first rows that are not blank. Faults are left for the full reading to name."""
        reader, rows, n_read = self.reader(lines), [], 0
        with suppress(csv.Error):
            for record in islice(reader, limit):
                if any(cells := list(map(text_of, record))):
                    rows.append(Row(n_read + 1, cells))
                n_read = reader.line_num
                if len(rows) >= HEAD_ROWS:
                    break
        return rows

    def extra_lines(self, lines: list[str]) -> int:
        """How many line breaks the first record holds."""
        reader = self.reader(lines)
        next(reader)
        return reader.line_num - 1


def _find_separator(lines: list[str], recognise: Recogniser | None) -> str:
    """The separator that gives the most even rows and leaves the fewest others inside cells."""
    if recognise and lines and recognise([text_of(lines[0])]):
        return "\t"  # one column, whose name and cells may hold spaces and commas

    def score(sep: str) -> float:
        rows = [row.cells for row in Dialect(sep, padded=True).head(lines, limit=100)]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        if not widths:
            return 0
        width, n_even = widths.most_common(1)[0]
        cells = [cell for row in rows[-10:] if len(row) == width for cell in row[:50]]
        n_whole = sum(not re.search(r"[\t;,|]", cell) or is_quantity(cell) for cell in cells)
        return n_even / len(rows) * (1 + n_whole / max(len(cells), 1))

    text = "".join(lines[:100])
    return max((sep for sep in SEPARATORS if sep in text or sep == " "), key=score)


def _texts(start: str, stream: TextIO, width: int) -> Iterator[str]:
    """The rest of the stream, in pieces that end where a row ends."""
    size = BLOCK_CHARACTERS * min(1 + width // 100, 8)  # pandas pays for each column of a block
    while text := "".join([start, stream.read(size), stream.readline()]):
        start, rest = "", []
        in_quotes = '"' in text and text.count('"') % 2
        # A lone quote may also be an inch mark, so the search for its partner has an end.
        while in_quotes and len(rest) < 10_000 and (line := stream.readline()):
            rest.append(line)
            in_quotes = line.count('"') % 2 == 0
        yield "".join([text, *rest])


class _Parser:
    """Turns pieces of text into blocks. Plain numbers become floats; the rest stays as written."""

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
                marks = COMMON_MARKS | others
                self.marks[position] = marks | {f" {mark}" for mark in marks}
            else:
                self.dtypes[position] = "category" if 2 * len(texts) <= len(grid.head) else str

    def blocks(self, texts: Iterator[str], first_line: int) -> Iterator[Block]:
        for text, (frame, n_lines) in self._attempts(texts):
            if frame is None:
                frame, numbers = self._parse_uneven(text, first_line)
            else:
                numbers = np.arange(first_line, first_line + len(frame))
            if len(frame):
                yield Block(frame, Places(self.source, "line", numbers))
            first_line += n_lines

    def _attempts(self, texts: Iterator[str]) -> Iterator[tuple[str, Any]]:
        """Each text with the result of `_parse_even`, worked out a few texts ahead."""
        first_two = list(islice(texts, 2))
        if len(first_two) < 2:
            yield from ((text, self._parse_even(text)) for text in first_two)
            return
        n_threads = min(thread_count(None), MAX_THREADS)
        pending: deque[tuple[str, Future]] = deque()
        with ThreadPoolExecutor(n_threads) as pool:
            for text in chain(first_two, texts):
                pending.append((text, pool.submit(self._parse_even, text)))
                if len(pending) > n_threads:
                    text, attempt = pending.popleft()
                    yield text, attempt.result()
            yield from ((text, attempt.result()) for text, attempt in pending)

    def _parse(self, data: bytes, sep: str, padded: bool) -> pd.DataFrame:
        settings: dict[str, Any] = {"dtype": self.dtypes, "na_values": self.marks, **EXACT_FLOATS}
        return pd.read_csv(
            io.BytesIO(data),
            sep=r"\s+" if sep == " " else sep,
            skipinitialspace=padded,
            decimal=self.decimal,
            header=None,
            keep_default_na=False,
            low_memory=False,
            **settings,
        )

    def _parse_even(self, text: str) -> tuple[pd.DataFrame | None, int]:
        """The rows, provided that each line holds one whole row, and the number of lines."""
        data, sep = text.encode(), self.dialect.sep
        codes = np.frombuffer(data, np.uint8)
        n_lines = int(np.count_nonzero(codes == ord("\n"))) + (not text.endswith("\n"))
        if "\0" in text or not sep.isascii() or sep == self.decimal or self.width == 1:
            return None, n_lines
        try:
            frame = self._parse(data, sep, self.dialect.padded)
        except (ValueError, IndexError, OverflowError):
            return None, n_lines
        tail = text[-1000:]
        n_blank_at_end = max(len(tail) - len(tail.rstrip("\n")) - 1, 0)
        if frame.shape != (n_lines - n_blank_at_end, self.width):
            return None, n_lines
        # pandas refuses a long row but pads a short one, which leaves its last cell blank.
        last = frame[self.width - 1]
        if last.hasnans or (last.dtype.kind == "O" and (last == "").any()):
            separators = codes == ord(sep)
            if '"' in text:
                separators &= ~np.logical_xor.accumulate(codes == ord('"'))
            if sep == " " or np.count_nonzero(separators) != len(frame) * (self.width - 1):
                return None, n_lines
        return frame, n_lines

    def _parse_uneven(self, text: str, first_line: int) -> tuple[pd.DataFrame, np.ndarray]:
        """Check each row, and hand pandas a tidy copy."""
        _refuse_nul(text, self.source, first_line)
        tidy, numbers = io.StringIO(), []
        writer = csv.writer(tidy, delimiter=";", quoting=csv.QUOTE_ALL)
        for number, cells in self._records(io.StringIO(text).readlines(), first_line):
            if len(cells) != self.width:
                if any(map(text_of, cells)):
                    raise TableError(
                        f"{self.source}, line {number}: {counted(len(cells), 'field')}, where the "
                        f"table has {self.width}. Mend the line, or set sep= or header= if the "
                        "table was misjudged."
                    )
                if len(cells) <= 1 < self.width:  # a blank line is no row
                    continue
                cells = [""] * self.width
            writer.writerow(cells)
            numbers.append(number)
        frame = self._parse(tidy.getvalue().encode(), ";", False) if numbers else pd.DataFrame()
        return frame, np.array(numbers, dtype=np.int64)

    def _records(self, lines: list[str], first_line: int) -> Iterator[tuple[int, list[str]]]:
        reader, start = self.dialect.reader(lines), 0
        try:
            for cells in reader:
                if reader.line_num > start + 1 or (cells and cells[-1].endswith("\n")):
                    # A stray quote would swallow the rows below it without a word.
                    next(self.dialect.reader(lines[start : reader.line_num], strict=True))
                yield first_line + start, cells
                start = reader.line_num
        except csv.Error as error:
            raise TableError(
                f"{self.source}, line {first_line + start}: a quote is not closed, or a cell is "
                f"too long ({error}). Mend the line."
            ) from None
