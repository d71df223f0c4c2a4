"""Workbooks: choose the sheet, and take its cells. pandas reads them through an engine."""

import warnings
from collections.abc import Callable
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd

from knnx.tables.notes import Name, TableError, library_errors, listed, quoted, refusal
from knnx.tables.read import sheet_styles
from knnx.tables.read.arrays import arrays_of
from knnx.tables.read.layout import find_layout
from knnx.tables.read.source import HEAD_ROWS, Piece, Source
from knnx.tables.read.text import text_of

ROWS_COMPARED = 40  # Sheets longer than this count as equally long.


class Engine(NamedTuple):
    """One of pandas' readers, and how to ask its workbook for what pandas does not pass on."""

    name: Any  # one of the literals that pandas lists
    requirement: str
    hidden_sheets: Callable[[Any], set[str]] = lambda book: set()
    # Takes a sheet's title and a number of rows. Gives the row and the column of each such cell.
    percent_cells: Callable[[Any, str, int], set[tuple[int, int]]] = lambda *_: set()
    settings: dict[str, bool] | None = None


XLSX = Engine("openpyxl", "openpyxl>=3.1.5", sheet_styles.xlsx_hidden, sheet_styles.xlsx_percents)
XLSB = Engine("pyxlsb", "pyxlsb>=1.0.10")
ODS = Engine("odf", "odfpy>=1.4.1", sheet_styles.ods_hidden, sheet_styles.ods_percents)
XLS = Engine(
    "xlrd",
    "xlrd>=2.0.1",
    sheet_styles.xls_hidden,
    sheet_styles.xls_percents,
    {"formatting_info": True},
)
# A file that each zipped format holds.
ENGINE_BY_MEMBER = {"xl/workbook.xml": XLSX, "xl/workbook.bin": XLSB, "content.xml": ODS}


def open_workbook(stream: IO[bytes], engine: Engine, source: Source) -> None:
    source.kind = "workbook"
    with library_errors(source.name, "a workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and other things that hold no data
        with _open_book(stream, engine, source.name) as book:
            title = _choose_sheet(book, engine, source)
            sheet = book.parse(title, header=None, dtype=object, na_filter=False)
            percent_cells = engine.percent_cells(book.book, title, HEAD_ROWS)
    records = enumerate((list(map(text_of, cells)) for cells in sheet.to_numpy()), 1)
    start = find_layout(source, records, f"sheet {quoted(title)} of a workbook")
    data = sheet.iloc[start - 1 :]
    source.percent_columns = {
        name
        for at, name in enumerate(source.names)
        if _shows_percent(data[at].loc[: HEAD_ROWS - 1], percent_cells)
    }
    piece = Piece(arrays_of(data.infer_objects()), start + np.arange(len(data)))
    source.pieces = lambda as_written: [piece]


def _open_book(stream: IO[bytes], engine: Engine, name: str) -> pd.ExcelFile:
    try:
        return pd.ExcelFile(stream, engine=engine.name, engine_kwargs=engine.settings)
    except ImportError:
        command = f'pip install "{engine.requirement}"'
        raise TableError(f"{name} is a workbook that needs {command}.") from None


def _shows_percent(column: pd.Series, percent_cells: set[tuple[int, int]]) -> bool:
    """Whether most of a column's numbers are shown as percentages."""
    if not percent_cells:
        return False
    rows = [row for row, cell in column.items() if isinstance(cell, int | float)]
    return 2 * sum((row, column.name) in percent_cells for row in rows) > len(rows)


def _choose_sheet(book: pd.ExcelFile, engine: Engine, source: Source) -> str:
    """The sheet asked for, or the only visible one that is not short, as one of notes would be."""
    titles = list(map(str, book.sheet_names))
    if source.options.sheet is not None:
        return _named_sheet(titles, source.options.sheet, source.name)
    hidden = engine.hidden_sheets(book.book)
    visible = [title for title in titles if title not in hidden] or titles
    lengths = {title: _table_length(book, title) for title in visible}
    candidates = [title for title in visible if 2 * lengths[title] >= max(lengths.values())]
    if len(candidates) > 1:
        fact = f"{source.name} has the sheets {listed(candidates)}."
        raise refusal(fact, "Choose one with {sheet}.")
    return candidates[0]


def _named_sheet(titles: list[str], wanted: Name, name: str) -> str:
    by_key = {str(at): title for at, title in enumerate(titles)}
    by_key |= {title.casefold(): title for title in titles}
    if (title := by_key.get(str(wanted).casefold())) is None:
        raise TableError(f"{name} has no sheet {quoted(wanted)}. It has {listed(titles)}.")
    return title


def _table_length(book: pd.ExcelFile, title: str) -> int:
    """A sheet of one column is taken for notes."""
    top = book.parse(title, header=None, nrows=ROWS_COMPARED)
    return len(top) if top.shape[1] > 1 else 0
