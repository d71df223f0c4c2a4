"""Open delimited text: its first lines tell the separator, the header and the kinds of cell."""

import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator
from itertools import tee
from pathlib import Path
from typing import BinaryIO

from knnx.tables.dialect import RULE, SEPARATORS, Dialect, decoded_lines, find_separator, is_padded
from knnx.tables.grid import Block, Grid
from knnx.tables.layout import HEAD_ROWS, Recogniser, find_layout
from knnx.tables.notes import TableError
from knnx.tables.options import Options
from knnx.tables.parser import Parser
from knnx.tables.pieces import Pieces

OTHER_FORMATS = {
    "an ARFF file": re.compile(rb"(?:%.*\n|\s)*@relation\s", re.IGNORECASE),
    "JSON": re.compile(rb'\s*(?:\[\s*)?\{\s*"'),
    "HTML or XML": re.compile(rb"\s*<(?:\?xml|!doctype|html|table)", re.IGNORECASE),
}
HEAD_BYTES = 1 << 16
PIECE_BYTES = 1 << 22  # large enough to hide the cost of a call to pandas


def open_delimited(
    stream: BinaryIO, source: str, options: Options, recognise: Recogniser | None, path: Path | None
) -> Grid:
    """`path` is that of the file, if it holds the very bytes of `stream`."""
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
    dialect = Dialect(sep, is_padded("".join(lines), sep))
    if not (rows := dialect.head(lines, n_skipped + HEAD_ROWS)):
        list(dialect.records(lines, source, 1))  # names the fault, if that is why
    layout = find_layout(rows, source, options.header, recognise)
    first_line = layout.first_number
    if layout.header:
        first_line = next(dialect.records(lines[first_line - 1 :], source, first_line))[0].stop
        first_line += any(map(RULE.fullmatch, lines[first_line - 1 : first_line]))

    def parser(as_written: Collection[int]) -> Parser:
        comma = options.decimal == "," if options.decimal else grid.conventions["number"]
        return Parser(dialect, grid, as_written, comma)

    def rest() -> Iterator[bytes]:
        start = b"".join(head.splitlines(keepends=True)[first_line - 1 :])
        size = PIECE_BYTES * min(1 + len(grid.names) // 100, 8)  # pandas also pays by the column
        return pieces.rest(start, size)

    def blocks(as_written: Collection[int]) -> Iterator[Block]:
        return parser(as_written).blocks(rest(), first_line)

    def all_blocks(as_written: Collection[int]) -> list[Block]:
        """A column that turns out to hold text is read again: as a number, 01 has become 1."""
        text, again = tee(rest())
        found = list(parser(as_written).blocks(text, first_line))
        kinds = [[dtype.kind in "if" for dtype in block.frame.dtypes] for block in found]
        mixed = [at for at, each in enumerate(zip(*kinds, strict=True)) if len(set(each)) > 1]
        if not mixed:
            return found
        found.clear()
        grid.notes[:] = first_notes
        return list(parser({*as_written, *mixed}).blocks(again, first_line))

    notes = layout.notes(f"{SEPARATORS.get(sep, repr(sep))}-separated text")
    grid = Grid(source, layout.names, bool(layout.header), layout.head, blocks, notes, sep == ";")
    grid.all_blocks, first_notes = all_blocks, notes.copy()
    if path and path.stat().st_size > 2 * PIECE_BYTES:
        grid.at_once = lambda as_written: parser(as_written).whole_file(path, first_line)
    return grid
