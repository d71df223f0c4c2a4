"""What pandas leaves out of a workbook: which sheets are hidden, and which cells show percentages.

Each `book` is its library's own object. Rows and columns count from 0.
"""

import re
from collections.abc import Iterator
from typing import Any

# In a number format, a sign in quotes or after a backslash is only shown, and scales nothing.
LITERAL_TEXT = re.compile(r'"[^"]*"|\\.')


def _is_percent_format(number_format: str | None) -> bool:
    return "%" in LITERAL_TEXT.sub("", number_format or "")


def xlsx_hidden(book: Any) -> set[str]:
    return {sheet.title for sheet in book.worksheets if sheet.sheet_state != "visible"}


def xlsx_percents(book: Any, title: str, n_rows: int) -> set[tuple[int, int]]:
    return {
        (row, column)
        for row, cells in enumerate(book[title].iter_rows(max_row=n_rows))
        for column, cell in enumerate(cells)
        if _is_percent_format(cell.number_format)
    }


def xls_hidden(book: Any) -> set[str]:
    return {sheet.name for sheet in book.sheets() if sheet.visibility}


def xls_percents(book: Any, title: str, n_rows: int) -> set[tuple[int, int]]:
    formats = [book.format_map[style.format_key].format_str for style in book.xf_list]
    sheet = book.sheet_by_name(title)
    return {
        (row, column)
        for row in range(min(sheet.nrows, n_rows))
        for column, cell in enumerate(sheet.row(row))
        if _is_percent_format(formats[cell.xf_index])
    }


def ods_hidden(book: Any) -> set[str]:
    from odf.style import TableProperties
    from odf.table import Table

    hidden_styles = {
        properties.parentNode.getAttribute("name")
        for properties in book.getElementsByType(TableProperties)
        if properties.getAttribute("display") == "false"
    }
    sheets = book.getElementsByType(Table)
    return {
        sheet.getAttribute("name")
        for sheet in sheets
        if sheet.getAttribute("stylename") in hidden_styles
    }


def ods_percents(book: Any, title: str, n_rows: int) -> set[tuple[int, int]]:
    from odf.table import Table, TableRow

    sheet = next(it for it in book.getElementsByType(Table) if it.getAttribute("name") == title)
    found: set[tuple[int, int]] = set()
    first = 0
    for row in sheet.getElementsByType(TableRow):
        end = min(first + int(row.getAttribute("numberrowsrepeated") or 1), n_rows)
        found.update((at, column) for column in _ods_percents_in(row) for at in range(first, end))
        if (first := end) == n_rows:
            break
    return found


def _ods_percents_in(row: Any) -> Iterator[int]:
    first = 0
    for cell in row.childNodes:
        if cell.nodeType == cell.ELEMENT_NODE:
            end = first + int(cell.getAttribute("numbercolumnsrepeated") or 1)
            if cell.getAttribute("valuetype") == "percentage":
                yield from range(first, end)
            first = end
