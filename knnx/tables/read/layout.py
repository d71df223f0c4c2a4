"""Name the columns of a file or a sheet from its first records, and find where its data begin."""

from collections.abc import Iterable, Sequence
from itertools import islice
from statistics import mode, multimode

from knnx.tables.notes import Name, TableError, counted, refusal
from knnx.tables.read.header import ENOUGH_ROWS, HeaderFinder, Row, rises
from knnx.tables.read.quantities import is_quantity
from knnx.tables.read.source import HEAD_ROWS, Source


def find_layout(source: Source, records: Iterable[tuple[int, Row]], form: str) -> int:
    """`records` come with their lines, and `form` is for the note. Returns where data begin."""
    header, skip = source.options.header, source.options.skip
    filled = ((line, cells) for line, cells in records if any(cells))
    rows = dict(islice(filled, HEAD_ROWS + (header or 0) + (skip or 0)))
    if not rows:
        raise TableError(f"{source.name} is empty.")

    finder = HeaderFinder(source, rows)
    if header is None or isinstance(header, bool):
        top, has_header = finder.find_top(header)
    else:
        top, has_header = sum(line <= header for line in rows), True
    first_data = top + has_header + (skip or 0)
    if first_data >= len(rows) + has_header:  # A header alone is a table without rows.
        raise refusal(f"{source.name} has nothing below", "the lines of {header} and {skip}.")
    if has_header and skip is None:
        finder.require_no_details(top)

    _set_columns(source, finder.rows[top] if has_header else None, finder.rows[first_data:])
    titles = f", below {counted(top, 'title line')}" if top else ""
    source.note("read", None, f"Read as {form} with {'a' if has_header else 'no'} header{titles}.")
    if has_header:
        return finder.lines[first_data - 1] + 1
    return finder.lines[first_data] if first_data else 1


def _set_columns(source: Source, header: Row | None, data: list[Row]) -> None:
    names: Sequence[Name] = range(mode(map(len, data))) if header is None else _fitted(header, data)
    whole_rows = [cells for cells in data if len(cells) == len(names)]
    head = list(zip(*whole_rows, strict=True)) if whole_rows else [()] * len(names)
    source.set_columns(names, head)


def _fitted(header: Row, data: list[Row]) -> Row:
    """Fit the header to the rows, which may differ by trailing separators or by R's row names."""
    usual_widths = multimode(map(len, data))
    if len(header) in usual_widths or not data:
        return header
    width = usual_widths[0]
    rows = [cells for cells in data if len(cells) == width]
    extra_cells = [*header[width:], *(cell for cells in rows for cell in cells[len(header) :])]
    if not any(extra_cells):
        return (header + [""] * width)[:width]
    if width == len(header) + 1 and _are_row_names([cells[0] for cells in rows]):
        return ["", *header]
    return header


def _are_row_names(cells: list[str]) -> bool:
    """True for 1, 2, 3 or for Fiat, Volvo; not for 1, 3, 7, which an unquoted 1,5 may have left."""
    if len(cells) < 2:
        return False
    if not all(map(str.isdecimal, cells)):
        return len(set(cells)) == len(cells) and not any(map(is_quantity, cells))
    numbers = list(map(float, cells))
    are_consecutive = numbers[-1] - numbers[0] < len(cells)
    return rises(numbers) and (are_consecutive or len(cells) >= ENOUGH_ROWS)
