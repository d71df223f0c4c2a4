"""Write a table in batches, in the format that its file name asks for.

    with table_writer("out.xlsx", ["id", "prediction"]) as writer:
        writer.write([ids, predictions])

Users' text stays text: no spreadsheet runs it as a formula, and no terminal obeys it.
"""

import bz2
import gzip
import json
import lzma
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import date
from functools import partial
from math import isfinite
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from knnx.escaping import printable
from knnx.optional import require
from knnx.storage import atomic_file
from knnx.workflow.display import json_values

Column: TypeAlias = Any  # an array of NumPy or of pandas

CELLS_AT_A_TIME = 1 << 16  # as Python objects, these stay in the cache
MAX_EXACT_INTEGER = 10**15  # a float, and so Excel, keeps 15 digits
FORMULA = re.compile(r"\s*[-+=@]")
HARMLESS = re.compile(r"[-+](\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|[-+]")
ORDINARY_TEXT = re.compile(r"\w[\w .:/-]*")  # needs neither quotes nor an apostrophe


class Writer:
    """Nothing is written before the first batch, so input that cannot be read gives no output."""

    keeps_types = False  # whether the format tells the number 1 from the text "1"

    def __init__(self, stream: BinaryIO, header: list[str]) -> None:
        self.stream, self.header, self.n_rows = stream, header, 0

    def prepare(self, column: Column) -> Column:
        """A column whose cells will be written many times, in the form that is quickest then."""
        return column

    def write(self, columns: list[Column]) -> None:
        step = max(1, CELLS_AT_A_TIME // len(columns))
        for start in range(0, len(columns[0]), step):
            batch = [column[start : start + step] for column in columns]
            self._write(batch)
            self.n_rows += len(batch[0])

    def _write(self, columns: list[Column]) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Called once every batch has been written."""

    def close(self) -> None:
        """Called last, also after a failure."""


class Fields(np.ndarray):
    """Cells as a line of delimited text spells them."""


class DelimitedWriter(Writer):
    def __init__(self, stream: BinaryIO, header: list[str], separator: str = ",") -> None:
        super().__init__(stream, header)
        self.separator, self.to_terminal = separator, stream.isatty()

    def _write(self, columns: list[Column]) -> None:
        if not self.n_rows:
            self._write_header()
        self._write_lines([self.prepare(column).tolist() for column in columns])

    def finish(self) -> None:
        if not self.n_rows:
            self._write_header()

    def _write_header(self) -> None:
        self._write_lines([[self._field(name)] for name in self.header])

    def _write_lines(self, columns: list[list[str]]) -> None:
        text = "\n".join(map(self.separator.join, zip(*columns, strict=True))) + "\n"
        self.stream.write(text.encode(errors="backslashreplace"))

    def prepare(self, column: Column) -> Fields:
        """Each distinct value is formatted once."""
        if isinstance(column, Fields):
            return column
        if column.dtype == object and infer_dtype(column) != "string":
            # Or 1, 1.0 and True would be one value.
            column = np.where(pd.isna(column), np.array(None), np.frompyfunc(str, 1, 1)(column))
        codes, distinct = pd.factorize(column)
        spell: Callable[[Any], str] = repr if distinct.dtype.kind in "biuf" else self._field
        gap = '""' if len(self.header) == 1 else ""  # a blank line would be no row
        return np.array([*map(spell, distinct.tolist()), gap], object).take(codes).view(Fields)

    def _field(self, cell: Any) -> str:
        text = str(cell)
        if ORDINARY_TEXT.fullmatch(text):
            return text
        text = printable(text) if self.to_terminal else re.sub(r"\r\n?", "\n", text)
        if FORMULA.match(text) and not HARMLESS.fullmatch(text):
            text = f"'{text}"
        if any(mark in text for mark in (self.separator, '"', "\n")):
            text = '"' + text.replace('"', '""') + '"'
        return text


class JsonLinesWriter(Writer):
    def _write(self, columns: list[Column]) -> None:
        self.stream.write(("\n".join(self._objects(columns)) + "\n").encode())

    def _objects(self, columns: list[Column]) -> Iterator[str]:
        for row in zip(*map(json_values, columns), strict=True):
            yield json.dumps(dict(zip(self.header, row, strict=True)))


class JsonArrayWriter(JsonLinesWriter):
    def _write(self, columns: list[Column]) -> None:
        opening = ",\n" if self.n_rows else "[\n"
        self.stream.write((opening + ",\n".join(self._objects(columns))).encode())

    def finish(self) -> None:
        self.stream.write(b"\n]\n" if self.n_rows else b"[]\n")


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
        for row in zip(*(_series(column).tolist() for column in columns), strict=True):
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


class ParquetWriter(Writer):
    keeps_types = True

    def __init__(self, stream: BinaryIO, header: list[str]) -> None:
        super().__init__(stream, header)
        self.arrow = require("pyarrow", "13", "Parquet files")
        self.file: Any = None

    def _write(self, columns: list[Column]) -> None:
        from pyarrow import parquet

        batch = self.arrow.table(list(map(self._array, columns)), self.header)
        self.file = self.file or parquet.ParquetWriter(self.stream, batch.schema)
        self.file.write_table(batch.cast(self.file.schema))

    def finish(self) -> None:
        if not self.n_rows:
            self._write([np.empty(0, object)] * len(self.header))

    def close(self) -> None:
        if self.file:
            self.file.close()

    def _array(self, column: Column) -> Any:
        """The type must not depend on the values, since the first batch fixes it for all."""
        series = _series(column)
        is_text = series.dtype == object or isinstance(series.dtype, pd.CategoricalDtype)
        return self.arrow.array(series.astype("string") if is_text else series)


def _series(column: Column) -> pd.Series:
    return pd.Series(column, dtype=column.dtype, copy=False)


WRITERS: dict[str, Callable[[BinaryIO, list[str]], Writer]] = {
    ".tsv": partial(DelimitedWriter, separator="\t"),
    ".tab": partial(DelimitedWriter, separator="\t"),
    ".json": JsonArrayWriter,
    ".jsonl": JsonLinesWriter,
    ".ndjson": JsonLinesWriter,
    ".xlsx": ExcelWriter,
    ".parquet": ParquetWriter,
    ".pq": ParquetWriter,
}
COMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
OTHER_FORMATS = re.compile(
    r"\.(xls[mb]?|ods|feather|arrow|ipc|orc|avro|h5|hdf5?|np[yz]|pkl|pickle|db|sqlite3?|dta|sav"
    r"|rds|arff|html?|xml|ya?ml|pdf|docx?|zip|zst|tar|tgz|7z|knnx)"
)


def choose_writer(output: str | None, as_json: bool) -> Callable[[BinaryIO, list[str]], Writer]:
    """A name that says nothing about its format, or no name, means CSV."""
    name = Path((output or "").lower())
    suffix = Path(name.stem).suffix if name.suffix in COMPRESSORS else name.suffix
    if OTHER_FORMATS.fullmatch(suffix):
        raise ValueError(f"knnx cannot write {suffix}. Use .csv, .tsv, .json, .xlsx or .parquet.")
    writer = WRITERS.get(suffix, DelimitedWriter)
    if as_json and writer in (ExcelWriter, ParquetWriter):
        raise ValueError(f"--json cannot be written to a {suffix} file. Leave one of them out.")
    return JsonLinesWriter if as_json else writer


@contextmanager
def table_writer(output: str | None, header: list[str], as_json: bool = False) -> Iterator[Writer]:
    """Without an `output`, the table goes to standard output."""
    make_writer = choose_writer(output, as_json)
    with ExitStack() as stack:
        stream = sys.stdout.buffer if output is None else stack.enter_context(atomic_file(output))
        if compressor := COMPRESSORS.get(Path(output or "").suffix.lower()):
            stream = stack.enter_context(compressor(stream, "wb"))
        writer = make_writer(stream, header)
        stack.callback(writer.close)
        yield writer
        writer.finish()
