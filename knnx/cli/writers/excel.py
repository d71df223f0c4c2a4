"""Workbooks, through openpyxl."""

import re
from datetime import date
from io import BytesIO
from math import isfinite
from typing import Any, BinaryIO

import pandas as pd

from knnx.cli.writers.base import MAX_EXACT_INTEGER, Column, Writer, as_series
from knnx.escaping import printable
from knnx.optional import require

NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
YEARS = range(1900, 10_000)  # that Excel can show


class ExcelWriter(Writer):
    MAX_ROWS, MAX_COLUMNS, MAX_TEXT_LENGTH = 1_048_575, 16_384, 32_767
    keeps_types = True

    def __init__(self, stream: BinaryIO, header: list[str], verbatim: bool) -> None:
        super().__init__(stream, header, verbatim)
        self.openpyxl = require("openpyxl", "3.1.5", "Excel files")
        self._require_room(len(header), self.MAX_COLUMNS, "columns")
        self.book = self.openpyxl.Workbook(write_only=True)
        self.sheet = self.book.create_sheet()
        self.sheet.append(list(map(self._cell, header)))

    def _write(self, columns: list[Column]) -> None:
        self._require_room(self.n_rows + len(columns[0]), self.MAX_ROWS, "rows below the header")
        for row in zip(*(as_series(column).tolist() for column in columns), strict=True):
            self.sheet.append(list(map(self._cell, row)))

    def finish(self) -> None:
        # Saving seeks backwards, which a compressed stream cannot, and one that appends ignores.
        self.book.save(content := BytesIO())
        self.stream.write(content.getbuffer())

    def close(self) -> None:
        if not self.sheet.closed:
            self.sheet.close()

    def _cell(self, value: Any) -> Any:
        if pd.isna(value) is True:
            return None
        if (
            (isinstance(value, float) and isfinite(value))
            or (isinstance(value, int) and abs(value) < MAX_EXACT_INTEGER)
            or (isinstance(value, date) and _can_be_shown(value))
        ):
            return value
        text = NOT_IN_XML.sub(lambda found: printable(found[0]), str(value))
        length = len(text.encode("utf-16-le")) // 2  # An emoji counts twice.
        self._require_room(length, self.MAX_TEXT_LENGTH, "characters in a cell")
        cell = self.openpyxl.cell.WriteOnlyCell(self.sheet, text)
        cell.data_type = "s"  # or "=1+1" would be a formula, and "#N/A" an error
        return cell

    def _require_room(self, count: int, limit: int, what: str) -> None:
        if count > limit:
            raise ValueError(f"Excel holds at most {limit:,} {what}. Write .csv or .parquet.")


def _can_be_shown(day: date) -> bool:
    return day.year in YEARS and getattr(day, "tzinfo", None) is None
