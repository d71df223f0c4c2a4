"""Open a path, a stream or a table in memory as a `Grid`."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import warnings
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd

from knnx.tables.delimited import open_delimited
from knnx.tables.grid import Block, Grid, Places, unique_names
from knnx.tables.layout import HEAD_ROWS, Recogniser, Row, find_layout
from knnx.tables.notes import Name, Note, TableError, listed, quoted
from knnx.tables.options import Options
from knnx.tables.spellings import text_of

COMPRESSIONS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}
ZIP = b"PK\x03\x04"
WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")
PARQUET = b"PAR1\x15"


@contextmanager
def open_grid(source: Any, options: Options, recognise: Recogniser | None = None) -> Iterator[Grid]:
    """The first bytes of a file tell its format, so its name does not matter."""
    if not isinstance(source, str | os.PathLike) and not callable(getattr(source, "read", None)):
        yield _memory_grid(source)
        return
    with ExitStack() as stack:
        name, stream = _open_bytes(source, stack)
        file = stream
        encoding = None if isinstance(source, io.TextIOBase) else options.encoding
        try:
            for magic, module in COMPRESSIONS.items():
                if re.match(magic, stream.peek(8)):
                    stream = stack.enter_context(module.open(stream))
            if stream.peek(8).startswith(ZIP):
                stream = _unzipped(stream, name, stack)
            if stream.peek(8).startswith(WORKBOOKS):
                yield _workbook_grid(stream, name, options, recognise)
            elif stream.peek(8).startswith(PARQUET):
                yield _parquet_grid(stream, name)
            else:
                stream = _as_utf8(stream, encoding, stack)
                path = (
                    Path(file.name) if stream is file and isinstance(file.raw, io.FileIO) else None
                )
                yield open_delimited(stream, name, options, recognise, path)
        except UnicodeError:
            raise TableError(
                f"{name} is not {encoding or 'UTF-8'} text. Name its encoding with encoding=, "
                'such as "cp1252", "utf-16" or "gbk".'
            ) from None
        except (EOFError, gzip.BadGzipFile, BadZipFile, zlib.error, lzma.LZMAError) as error:
            raise TableError(f"{name} is damaged or cut short ({error}).") from None


class _Borrowed(io.RawIOBase):
    """Another stream, binary or text, as bytes. Closing this leaves that one open."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.unread = b""  # text may encode to more bytes than were asked for

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.unread or self.stream.read(len(buffer))
        data = data.encode() if isinstance(data, str) else data
        data, self.unread = data[: len(buffer)], data[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)


def _open_bytes(source: Any, stack: ExitStack) -> tuple[str, Any]:
    if source == "-":
        return "standard input", io.BufferedReader(_Borrowed(sys.stdin.buffer))
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        return path.name, stack.enter_context(path.open("rb"))
    name = getattr(source, "name", None)
    name = Path(name).name if name and isinstance(name, str) else "the stream"
    return name, io.BufferedReader(_Borrowed(source))


def _unzipped(stream: Any, source: str, stack: ExitStack) -> Any:
    """The one file of an archive. A workbook, which is a zip file too, stays whole."""
    stream = _seekable(stream)
    with _library_errors(source, "a workbook or a zip file", "excel"):
        archive = stack.enter_context(ZipFile(stream))
        names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX/", name)]
        if len(names) == 1:
            return stack.enter_context(archive.open(names[0]))
    if not {"[Content_Types].xml", "mimetype"} & set(names):
        raise TableError(f"{source} holds {listed(names) or 'no file'}. Unzip the table first.")
    stream.seek(0)
    return stream


def _as_utf8(stream: Any, encoding: str | None, stack: ExitStack) -> Any:
    if encoding is None:
        return stream
    try:
        return io.BufferedReader(_Borrowed(stack.enter_context(io.TextIOWrapper(stream, encoding))))
    except LookupError:
        raise TableError(f"encoding={encoding!r} is not an encoding that Python knows.") from None


def _memory_grid(data: Any) -> Grid:
    if isinstance(data, pd.Series):
        data = data.to_dict()
    if isinstance(data, Mapping) and not any(map(np.ndim, data.values())):
        data = [data]  # one row
    elif hasattr(data, "to_pandas"):
        data = data.to_pandas()
    is_frame = isinstance(data, pd.DataFrame)
    if not is_frame:
        try:
            if isinstance(data, np.ndarray):  # pandas takes only the machine's byte order
                data = data.astype(data.dtype.newbyteorder("="), copy=False)
            if not isinstance(data, Mapping) and len(data) and np.isscalar(data[0]):
                raise ValueError("it has one dimension, where rows and columns need two")
            data = pd.DataFrame(data)
        except (TypeError, ValueError) as error:
            raise TableError(
                f"Cannot read this {type(data).__name__} as a table: {error}."
            ) from None
    return replace(_frames_grid("the table", data, iter(())), is_frame=is_frame)


def _frames_grid(source: str, first: pd.DataFrame, rest: Iterator[pd.DataFrame]) -> Grid:
    names = unique_names(list(first.columns))

    def blocks(as_written: Collection[int]) -> Iterator[Block]:
        start, frame = 0, first
        while frame is not None:
            places = Places(source, "row", np.arange(start, start + len(frame)))
            numbered = frame.copy(deep=False)
            numbered.columns, numbered.attrs = pd.RangeIndex(len(names)), {}
            yield Block(numbered, places)
            start, frame = start + len(frame), next(rest, None)  # type: ignore[assignment]

    is_text = [dtype.kind in "OU" for dtype in first.dtypes]
    cells = first.iloc[:HEAD_ROWS, is_text].to_numpy(object).flat if any(is_text) else ()
    head = [[text_of(cell) for cell in cells if isinstance(cell, str)]]
    return Grid(source, names, names != list(range(len(names))), head, blocks, is_typed=True)


@contextmanager
def _library_errors(source: str, form: str, extra: str) -> Iterator[None]:
    """The libraries behind pandas raise errors of every type for a damaged file."""
    try:
        yield
    except ImportError as error:
        raise TableError(
            f'{source} is {form}, so it needs pip install "knnx[{extra}]". {error}'
        ) from None
    except MemoryError:
        raise
    except Exception as error:
        raise TableError(f"{source} cannot be read as {form}: {error}") from None


def _seekable(stream: Any) -> Any:
    return stream if stream.seekable() else io.BufferedReader(io.BytesIO(stream.read()))


def _parquet_grid(stream: Any, source: str) -> Grid:
    def frames() -> Iterator[pd.DataFrame]:
        with _library_errors(source, "a Parquet file", "parquet"):
            from pyarrow.parquet import ParquetFile

            file = ParquetFile(_seekable(stream))
            batches = file.iter_batches() if file.metadata.num_rows else [file.read()]
            yield from (batch.to_pandas().reset_index(drop=True) for batch in batches)

    rest = frames()
    grid = _frames_grid(source, next(rest), rest)
    grid.notes.append(Note("read", "Read as a Parquet file."))
    return grid


def _workbook_grid(
    stream: Any, source: str, options: Options, recognise: Recogniser | None
) -> Grid:
    with _library_errors(source, "a workbook", "excel"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and other things that hold no data
        sheets = pd.read_excel(_seekable(stream), None, header=None, dtype=object, na_filter=False)
    title = _choose_sheet(sheets, source, options.sheet)
    sheet = sheets[title]
    rows = (
        Row(number, list(map(text_of, cells))) for number, cells in enumerate(sheet.to_numpy(), 1)
    )
    head = list(islice((row for row in rows if any(row.cells)), HEAD_ROWS + (options.header or 0)))
    layout = find_layout(head, source, options.header, recognise)
    n_above = layout.first_number - (not layout.header)
    places = Places(source, "row", np.arange(n_above, len(sheet)) + 1)
    block = Block(sheet.iloc[n_above:].reset_index(drop=True).infer_objects(), places)
    notes = layout.notes(f"sheet {quoted(title)} of a workbook")
    return Grid(
        source, layout.names, bool(layout.header), layout.head, lambda _: iter([block]), notes
    )


def _choose_sheet(sheets: dict[Any, pd.DataFrame], source: str, wanted: Name | None) -> str:
    titles = list(sheets)
    if wanted is None:
        # Sheets of notes are small beside the one that holds the data.
        sizes = {title: len(sheet) * (sheet.shape[1] > 1) for title, sheet in sheets.items()}
        largest = max(sizes.values(), default=0)
        titles = [title for title in titles if sizes[title] >= min(largest / 2, 20)]
        if len(titles) == 1:
            return titles[0]
        raise TableError(f"{source} has the sheets {listed(titles)}. Choose one with sheet=.")
    by_key = {str(at): title for at, title in enumerate(titles)}
    by_key |= {title.casefold(): title for title in titles}
    if str(wanted).casefold() not in by_key:
        raise TableError(f"{source} has no sheet {quoted(wanted)}. It has {listed(titles)}.")
    return by_key[str(wanted).casefold()]
