"""Workbooks, through openpyxl."""

from datetime import date
from math import isfinite
from typing import Any, BinaryIO

import pandas as pd

from knnx.cli.writers.base import MAX_EXACT_INTEGER, Column, Writer, as_series
from knnx.escaping import printable
from knnx.optional import require


class ExcelWriter(Writer):
    MAX_ROWS, MAX_COLUMNS, MAX_TEXT_LENGTH = 1_048_575, 16_384, 32_767
    keeps_types = True

    def __init__(self, stream: BinaryIO, header: list[str]) -> None:
        super().__init__(stream, header)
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
        self.book.save(self.stream)

    def close(self) -> None:
        if not self.sheet.closed:
            self.sheet.close()

    def _cell(self, value: Any) -> Any:
        if pd.isna(value) is True:
            return None
        if (
            (isinstance(value, float) and isfinite(value))
            or (isinstance(value, int) and abs(value) < MAX_EXACT_INTEGER)
            or (isinstance(value, date) and getattr(value, "tzinfo", None) is None)
        ):
            return value
        cells = self.openpyxl.cell.cell
        text = cells.ILLEGAL_CHARACTERS_RE.sub(lambda found: printable(found[0]), str(value))
        self._require_room(len(text), self.MAX_TEXT_LENGTH, "characters in a cell")
        cell = cells.WriteOnlyCell(self.sheet, text)
        cell.data_type = "s"  # or "=1+1" would be a formula, and "#N/A" an error
        return cell

    def _require_room(self, count: int, limit: int, what: str) -> None:
        if count > limit:
            raise ValueError(f"Excel holds at most {limit:,} {what}. Write .csv or .parquet.")
