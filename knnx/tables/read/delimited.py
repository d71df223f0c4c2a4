"""Delimited text. Its first lines tell the dialect; then it is scanned and parsed in pieces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from statistics import median
from threading import Lock
from typing import Any, TextIO

import numpy as np
import pandas as pd

from knnx.core.distinct import number_distinct
from knnx.core.records import GAP_MARKS, GAPS, NUMBERS, TEXT, Scanner
from knnx.search.threads import for_each_range
from knnx.tables.notes import TableError, counted, refusal
from knnx.tables.read.frames import arrays_of
from knnx.tables.read.layout import find_layout
from knnx.tables.read.quantities import is_quantity
from knnx.tables.read.source import Piece, Places, Source
from knnx.tables.read.text import text_of

OTHER_FORMATS = {
    "an ARFF file": re.compile(r"(?:%.*\n|\s)*@relation\s", re.IGNORECASE),
    "JSON": re.compile(r'\s*(?:\[\s*)?\{\s*"'),
    "HTML or XML": re.compile(r"\s*<(?:\?xml|!doctype|html|table)", re.IGNORECASE),
}
SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
# A rule as Markdown and databases draw them, a code fence, or the end-of-file mark of DOS.
DECORATION = re.compile(r"(?=.*(?:---|===))[-=+|:,;\s]*|(?:```\w*|\x1a)\n")
COMMENT = re.compile(r"#+ .*|\(\d+ rows?(?: affected)?\)")  # or a database shell's last line
GROUPED_BY_POINTS = re.compile(r"-?[1-9]\d{0,2}(?:\.\d{3})+")
BOM = "\ufeff"  # Joined files have one at each join.
HEAD_BYTES = 1 << 16
MORE_HEAD_LINES = 20  # however long they are
PIECE_BYTES = 1 << 21  # hides the cost of a call to pandas; larger buffers take fresh pages
PIECES_AT_A_TIME = 16
WIDEST_BYTES = 64  # of a text cell that is parsed as fixed-width bytes
# From 3.1, pandas always rounds as float() does, and warns if it is asked to.
EXACT: Any = {} if pd.__version__.split(".") >= ["3", "1"] else {"float_precision": "round_trip"}


def open_delimited(stream: TextIO, source: Source) -> None:
    options, source.unit = source.options, "line"
    lines = stream.readlines(HEAD_BYTES)
    lines += islice(stream, MORE_HEAD_LINES + (options.header or 0) + (options.skip or 0))
    lines = [line.replace(BOM, "") for line in lines]
    head = "".join(lines)
    _require_text(head, source, 1)
    for form, pattern in OTHER_FORMATS.items():
        if pattern.match(head):
            raise TableError(f"{source.name} is {form}, which knnx does not read. Save it as CSV.")
    dialect = _find_dialect(lines, source)
    if options.quote is None and "'" in head and dialect.has_single_quotes(lines):
        advice = "Read them as quotes with {quote}, or as text with {quote:'none'}."
        raise refusal(f"{source.name} has separators inside single quotes.", advice, quote="'")
    form = f"{SEPARATORS.get(dialect.sep, repr(dialect.sep))}-separated text"
    start = find_layout(source, dialect.records(lines), form)
    start += any(map(DECORATION.fullmatch, lines[start - 1 : start]))  # a rule below the header
    source.has_semicolons = dialect.sep == ";"
    source.pieces = partial(_Parser(source, dialect, start).pieces, head, stream)


def _require_text(text: str, source: Source, first_line: int) -> None:
    if "\0" in text:
        line = first_line + text.count("\n", 0, text.index("\0"))
        advice = 'Remove it or, if the file is UTF-16, say so with {encoding:"utf-16"}.'
        raise source.error(line, "a NUL character, which text does not hold.", advice)


@dataclass(frozen=True)
class _Dialect:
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

    def first_rows(self, lines: list[str]) -> list[list[str]]:
        return [row for _, row in islice(self.records(lines), 100) if any(row)]

    def has_single_quotes(self, lines: list[str]) -> bool:
        """True for `1,'a, b',c`, where they hold a separator; not for `1,'a',it's`."""
        with suppress(csv.Error):
            single = [len(cells) for cells in replace(self, quote="'").split(lines, strict=True)]
            double = [len(cells) for cells in self.split(lines)]
            is_as_even = len(single) == len(double) and len(set(single)) <= len(set(double))
            return is_as_even and sum(single) < sum(double)
        return False


def _find_dialect(lines: list[str], source: Source) -> _Dialect:
    """The separator gives the most even rows, and leaves the fewest others inside cells.

    `1,5;2,5` splits evenly either way, but only the semicolon leaves whole numbers.
    """
    options = source.options
    quote = "" if options.quote == "none" else options.quote or '"'
    table = lines[0 if options.header is True else options.header or 0 :]

    def score(sep: str) -> float:
        rows = _Dialect(sep, quote).first_rows(table)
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
    is_known = bool(table) and source.is_known_header([text_of(table[0])])
    if is_known or (options.with_text and _is_list_of_texts(table, quote)):
        seps = ["\t"]  # one column, whose name and cells may hold spaces and commas
    sep = options.sep or (max(seps, key=score) if len(seps) > 1 else seps[0])
    is_spaced = 2 * text.count(f"{sep} ") > text.count(sep) or f"{sep} {quote}" in text
    return _Dialect(sep, quote, padded=sep == " " or is_spaced)


def _is_list_of_texts(lines: list[str], quote: str) -> bool:
    """True for titles or names, one a line, whose spaces separate words and not columns."""
    by_separator = {sep: _Dialect(sep, quote).first_rows(lines) for sep in SEPARATORS}
    spaced = by_separator.pop(" ")
    if not spaced or any(median(map(len, rows or [""])) > 1 for rows in by_separator.values()):
        return False
    words = [word for row in spaced for word in row[:50]]
    is_even = len({len(row) for row in spaced[1:]}) == 1 and len(spaced[0]) > 1
    return not is_even and 2 * sum(map(is_quantity, words)) < len(words)


def _may_hold_thousands(cells: Sequence[str]) -> bool:
    """True for 1.250 beside 900, which must stay text whatever the other columns prove."""
    if not all(map(GROUPED_BY_POINTS.fullmatch, (cell for cell in cells if "." in cell))):
        return False
    return any(cell.lstrip("-0").isdecimal() for cell in cells) and "." in "".join(cells)


class _Parser:
    """Turns each piece of text into columns. The data begin on the line `start`."""

    def __init__(self, source: Source, dialect: _Dialect, start: int) -> None:
        self.source, self.width, self.start = source, len(source.names), start
        # pandas and the scanner take one byte, so a control character stands in for any other.
        self.written_sep = dialect.sep
        self.dialect = dialect if dialect.sep.isascii() else replace(dialect, sep="\x1f")
        # If 1.234 is in doubt there is no mark. Such cells stay text, for their column to decide.
        proofs = source.proofs["number"]
        decimal = source.options.decimal or ("" if not proofs else "," if proofs == {1} else ".")
        self.in_doubt = [at for at, cells in enumerate(source.head) if _may_hold_thousands(cells)]
        self.decimal = "" if decimal == dialect.sep else decimal
        self.skipped: list[int] = []  # the lines of comments and footers
        self.is_finished = False
        self.last_record = b""  # of the piece before
        self.footer_fault: TableError | None = None  # to raise if a row follows the footer

    def pieces(self, head: str, stream: TextIO, as_written: Collection[int]) -> Iterator[Piece]:
        """Threads take turns to scan, and parse side by side, a few pieces at a time."""
        pieces, turn, parsed = enumerate(self._scanned(head, stream)), Lock(), dict[int, Piece]()

        def parse_next(*_: int) -> None:
            with turn:
                number, piece = next(pieces, (0, None))
            if piece:
                parsed[number] = self._parse(as_written, *piece)

        while not self.is_finished:
            for_each_range(parse_next, PIECES_AT_A_TIME, 1, 1 if len(head) < HEAD_BYTES else None)
            yield from (parsed.pop(number) for number in sorted(parsed))
        if self.skipped:
            where = Places(self.source.name, "line", np.array(self.skipped))
            self.source.note("skipped", None, f"Skipped {where}: not part of the table.")

    def _scanned(self, head: str, stream: TextIO) -> Iterator[tuple]:
        """A few megabytes of rows, their lines, and what the scan found in each column."""
        sep, quote, padded = self.dialect.sep, self.dialect.quote, self.dialect.padded
        scanner = Scanner(sep, quote, self.decimal, padded, self.width, self.start)
        size = PIECE_BYTES * min(1 + self.width // 200, 8)  # pandas also pays by the column
        text, line = head, 1
        while not self.is_finished:
            more = stream.read(size)
            text, self.is_finished = "".join([text, more, stream.readline()]), len(more) < size
            _require_text(text, self.source, line)
            data = text.replace(self.written_sep, sep).replace(BOM, "").encode()
            data = data if data.endswith(b"\n") else data + b"\n"
            starts, lines, widths = scanner.scan(data, line)
            # The last record may stop inside quotes, so it waits for the next piece.
            count = len(widths) if self.is_finished else max(len(widths) - 1, 1)
            text, line = data[starts[count] :].decode(), lines[count]
            rows = self._only_rows(data, starts, lines[: count + 1], widths[:count])
            yield *rows, scanner.contents.copy(), scanner.sizes.copy()

    def _only_rows(self, data: bytes, starts: Any, lines: Any, widths: Any) -> tuple[bytes, Any]:
        """The scanned records that are rows of the table, and their lines. Checks the others."""
        is_row = (widths == self.width) & (lines[:-1] >= self.start)
        spans_lines = np.diff(lines) > 1
        for at in np.flatnonzero(~is_row | spans_lines):
            record = data[starts[at] : starts[at + 1]].decode()
            if spans_lines[at]:
                self._require_sound_quotes(record.removesuffix("\n").split("\n"), lines[at])
            if lines[at] >= self.start and not is_row[at]:
                above = data[starts[at - 1] : starts[at]] if at else self.last_record
                self._skip_or_refuse(record, lines[at], widths[at], above.decode())
        self.last_record = data[starts[len(widths) - 1] : starts[len(widths)]]
        row_lines = lines[:-1][is_row]
        if self.footer_fault and (row_lines > self.footer_fault.row).any():
            raise self.footer_fault
        runs = starts[np.flatnonzero(np.diff(is_row, prepend=False, append=False))]
        return b"".join(data[start:stop] for start, stop in runs.reshape(-1, 2)), row_lines

    def _skip_or_refuse(self, record: str, line: int, width: int, above: str) -> None:
        """Skip a blank line, a rule, a comment or a footer. Any other wrong width is a fault."""
        cells = [text_of(cell).strip('"') for cell in record.split(self.dialect.sep)]
        if not any(cells) or DECORATION.fullmatch(record):
            return
        if not COMMENT.fullmatch(record.strip()):
            fact = f"{counted(width, 'field')}, where the table has {self.width}."
            advice = "Mend the line, or set {sep}, {quote} or {header} if the table was misjudged."
            quote = {"quote": "'"} if self.dialect.has_single_quotes([record]) else {}
            fault = self.source.error(line, fact, advice, **quote)
            is_prose = width < self.width / 2 and not any(map(is_quantity, cells))
            is_below_blank = not above.strip(f'{self.dialect.sep}" \t\n')
            if not (is_prose and (is_below_blank or self.footer_fault)):
                raise fault
            self.footer_fault = self.footer_fault or fault
        self.skipped.append(line)

    def _require_sound_quotes(self, lines: list[str], line: int) -> None:
        """Refuse `1,"a,x` above `2,b",y`, but not `1,2,"Main St` above `Leeds, Yorks, UK"`."""
        end = line + len(lines) - 1
        try:
            next(self.dialect.split(lines, strict=True))
            rows = list(filter(None, replace(self.dialect, quote="").split(lines)))
        except csv.Error as error:
            fact = f"a quote is not closed as it should be by line {end} ({error})."
            advice = "Mend it, or read quotes as text with {quote:'none'}."
            raise self.source.error(line, fact, advice) from None
        has_numbers = (any(map(is_quantity, map(text_of, row))) for row in rows)
        is_prose = next(has_numbers) and not any(has_numbers)  # below a first line with numbers
        are_full = sum(len(row) == self.width for row in rows) > 0.9 * len(rows)
        if are_full and not is_prose and self.source.options.quote is None:
            fact = f"a quote opens here and closes on line {end}, across rows."
            advice = "Read quotes as text with {quote:'none'}, or as quotes with {quote:'\"'}."
            raise self.source.error(line, fact, advice)

    def _parse(
        self, as_written: Collection[int], rows: bytes, lines: Any, contents: Any, sizes: Any
    ) -> Piece:
        head, is_text = self.source.head, contents & (NUMBERS | TEXT) != NUMBERS
        is_text[[*as_written, *self.in_doubt]] = True
        dtypes: dict[Any, Any] = dict.fromkeys(np.flatnonzero(is_text).tolist(), object)
        # Short text that repeats is far quicker to number as bytes than as Python's strings.
        # pandas' "category" type would not do, since it reads 007 as 7.
        repeats = (at for at in dtypes if 2 * len(set(head[at])) <= len(head[at]))
        as_bytes = {at: f"S{sizes[at] // 8 * 8 + 8}" for at in repeats if sizes[at] < WIDEST_BYTES}
        with_gaps: Any = np.flatnonzero((contents & GAPS > 0) & ~is_text).tolist()
        frame = pd.read_csv(
            io.BytesIO(rows),
            sep=r"\s+" if self.dialect.sep == " " else self.dialect.sep,
            decimal=self.decimal or ".",
            names=range(self.width),
            dtype=dtypes | as_bytes,
            na_values=dict.fromkeys(with_gaps, GAP_MARKS),
            keep_default_na=False,
            skip_blank_lines=False,
            low_memory=False,
            **self.dialect.settings | EXACT,
        )
        arrays = arrays_of(frame)
        for at, dtype in as_bytes.items():
            distinct, codes = number_distinct(np.asarray(arrays[at], dtype))
            texts = pd.Index([cell.decode() for cell in distinct.tolist()], dtype=object)
            arrays[at] = pd.Categorical.from_codes(codes, texts, validate=False)
        return arrays, lines
