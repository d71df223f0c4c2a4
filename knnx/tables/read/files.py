"""Open a path or a stream. A file's first bytes tell its format, so its name does not matter."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd

from knnx.optional import require
from knnx.storage import is_container
from knnx.tables.notes import TableError, listed, refusal
from knnx.tables.read.delimited import open_delimited
from knnx.tables.read.frames import arrays_of, from_arrow, library_errors, open_in_memory
from knnx.tables.read.source import Piece, Source
from knnx.tables.read.workbooks import ENGINE_BY_MEMBER, XLS, Engine, open_workbook

COMPRESSIONS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}
ZIP, OLD_EXCEL, PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"


@contextmanager
def open_source(data: Any, source: Source) -> Iterator[Source]:
    """Fill in `source` from a path, a stream or a table. Read it inside the `with` block."""
    is_table = isinstance(data, pd.DataFrame | pd.Series)  # which may have a column named "read"
    if is_table or not (isinstance(data, str | os.PathLike) or hasattr(data, "read")):
        open_in_memory(data, source)
        yield source
        return
    encoding = (not isinstance(data, io.TextIOBase) and source.options.encoding) or "UTF-8"
    with ExitStack() as stack:
        stream, name = _open_bytes(data, source, stack), source.name
        try:
            stream, engine = _unpacked(stream, name, stack)
            if engine:
                open_workbook(_seekable(stream), engine, source)
            elif stream.peek(8).startswith(PARQUET):
                _open_parquet(_seekable(stream), source)
            elif is_container(stream.peek(8)):
                raise TableError(f"{name} is a saved knnx model, not a table.")
            else:
                with library_errors(name, f"{encoding} text"):
                    text = io.TextIOWrapper(stream, encoding)
                stack.callback(text.detach)
                open_delimited(text, source)
            yield source
        except UnicodeError:
            advice = 'Name its encoding with {encoding}, such as "cp1252", "utf-16" or "gbk".'
            raise refusal(f"{name} is not {encoding} text.", advice) from None
        except (EOFError, gzip.BadGzipFile, BadZipFile, zlib.error, lzma.LZMAError) as error:
            raise TableError(f"{name} is damaged or cut short ({error}).") from None


def _open_bytes(data: Any, source: Source, stack: ExitStack) -> Any:
    """Bytes to peek at. Gives the source its name for messages."""
    if data == "-":
        source.name, data = "standard input", sys.stdin.buffer
    elif isinstance(data, str | os.PathLike):
        source.name, data = Path(data).name, stack.enter_context(Path(data).expanduser().open("rb"))
    else:
        path = getattr(data, "name", None)
        source.name = Path(path).name if path and isinstance(path, str) else "the stream"
    if not isinstance(data, io.BufferedIOBase):
        content = data.read()
        data = io.BytesIO(content.encode() if isinstance(content, str) else content)
    stream = io.BufferedReader(data)
    stack.callback(stream.detach)  # The caller's file stays open.
    return stream


def _unpacked(stream: Any, name: str, stack: ExitStack) -> tuple[Any, Engine | None]:
    """The file inside any compression and, if it is a workbook, the engine that reads it."""
    for magic, module in COMPRESSIONS.items():
        if re.match(magic, stream.peek(8)):
            stream = stack.enter_context(module.open(stream))
    for _ in range(2):  # a workbook is a zip file, and may be inside another
        if not stream.peek(8).startswith(ZIP):
            break
        with library_errors(name, "a workbook or a zip file"):
            archive = stack.enter_context(ZipFile(stream := _seekable(stream)))
            members = [each for each in archive.namelist() if not re.search("/$|^__MACOSX/", each)]
            if known := ENGINE_BY_MEMBER.keys() & members:
                return stream, ENGINE_BY_MEMBER[known.pop()]
            if len(members) != 1:
                raise TableError(f"{name} holds {listed(members) or 'no file'}. Unzip the table.")
            stream = stack.enter_context(archive.open(members[0]))
    return stream, XLS if stream.peek(8).startswith(OLD_EXCEL) else None


def _seekable(stream: Any) -> Any:
    return stream if stream.seekable() else io.BytesIO(stream.read())


def _open_parquet(stream: Any, source: Source) -> None:
    def read_pieces() -> Iterator[Piece]:
        with library_errors(source.name, "a Parquet file"):
            require("pyarrow", "14", "Parquet files")
            from pyarrow.parquet import ParquetFile

            file, start = ParquetFile(stream, pre_buffer=False), 0  # or memory grows with the file
            for batch in file.iter_batches() if file.metadata.num_rows else [file.read()]:
                arrays = arrays_of(frame := from_arrow(batch, start, file.metadata.num_rows))
                if not start:
                    source.set_columns(frame.columns.tolist(), arrays)
                yield arrays, start + np.arange(len(frame))
                start += len(frame)

    first = next(pieces := read_pieces())  # which names the columns
    source.kind, source.pieces = "parquet", lambda as_written: chain([first], pieces)
    source.note("read", None, "Read as a Parquet file.")
