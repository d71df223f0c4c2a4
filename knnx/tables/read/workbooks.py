"""One sheet of a workbook."""

import warnings
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from knnx.tables.notes import Name, TableError, listed, quoted, refusal
from knnx.tables.read.cells import Chunk, Places
from knnx.tables.read.frames import arrays_of, library_errors
from knnx.tables.read.layout import Record, find_layout, head_size
from knnx.tables.read.source import Source
from knnx.tables.read.text import text_of

# A file that each zipped format holds, and pandas' engine for that format.
ENGINES = {"xl/workbook.xml": "openpyxl", "xl/workbook.bin": "pyxlsb", "content.xml": "odf"}
MIN_VERSIONS = {"openpyxl": "3.1.5", "pyxlsb": "1.0.10", "odf": "1.4.1", "xlrd": "2.0.1"}
TABLE_ROWS = 20  # a sheet this long holds a table, however long the others are


def open_workbook(stream: Any, engine: Any, source: Source) -> Source:
    name, source.kind = source.name, "workbook"
    with library_errors(name, "a workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and other things that hold no data
        try:
            with pd.ExcelFile(stream, engine=engine) as book:
                title = _choose_sheet(book, name, source.options.sheet)
                sheet = book.parse(title, header=None, dtype=object, na_filter=False)
        except ImportError:
            package = f"{'odfpy' if engine == 'odf' else engine}>={MIN_VERSIONS[engine]}"
            raise TableError(f'{name} is a workbook that needs pip install "{package}".') from None
    rows = (Record(at, list(map(text_of, cells))) for at, cells in enumerate(sheet.to_numpy(), 1))
    head = list(islice((row for row in rows if any(row.cells)), head_size(source)))
    start = find_layout(source, head, f"sheet {quoted(title)} of a workbook")
    data = sheet.iloc[start - 1 :].infer_objects()
    chunk = Chunk(source.names, arrays_of(data), Places(name, "row", start + np.arange(len(data))))
    source.chunks = lambda as_written: iter([chunk])
    return source


def _choose_sheet(book: pd.ExcelFile, name: str, wanted: Name | None) -> str:
    """The sheet asked for, or the only one that is not short, as a sheet of notes would be."""
    titles = list(map(str, book.sheet_names))
    if wanted is not None:
        by_key = {str(at): title for at, title in enumerate(titles)}
        by_key |= {title.casefold(): title for title in titles}
        if str(wanted).casefold() not in by_key:
            raise TableError(f"{name} has no sheet {quoted(wanted)}. It has {listed(titles)}.")
        return by_key[str(wanted).casefold()]
    tops = {title: book.parse(title, header=None, nrows=2 * TABLE_ROWS) for title in titles}
    sizes = {title: len(top) * (top.shape[1] > 1) for title, top in tops.items()}
    titles = [title for title in titles if 2 * sizes[title] >= max(sizes.values())]
    if len(titles) > 1:
        raise refusal(f"{name} has the sheets {listed(titles)}.", "Choose one with {sheet}.")
    return titles[0]
