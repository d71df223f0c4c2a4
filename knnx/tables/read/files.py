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
from pathlib import Path
from typing import IO, Any, cast
from zipfile import BadZipFile, ZipFile

import pandas as pd

from knnx.storage import is_container
from knnx.tables.notes import TableError, library_errors, listed, refusal
from knnx.tables.read.arrow import open_parquet
from knnx.tables.read.delimited import open_delimited
from knnx.tables.read.frames import open_in_memory
from knnx.tables.read.source import Source
from knnx.tables.read.workbooks import ENGINE_BY_MEMBER, XLS, Engine, open_workbook

# The first bytes of each format.
COMPRESSIONS = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}
ZIP, OLD_EXCEL, PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"
MAGIC_BYTES = 8
MAX_NESTED_ZIPS = 2  # A workbook is a zip file, and may be inside another.
NO_FILE = re.compile("/$|^__MACOSX/")  # in a zip file: a folder, or what macOS adds
DAMAGE = (EOFError, gzip.BadGzipFile, BadZipFile, zlib.error, lzma.LZMAError)


@contextmanager
def open_source(data: object, source: Source) -> Iterator[Source]:
    """Fill in `source` from a path, a stream or a table. Read it inside the `with` block."""
    if not _is_file(data):
        open_in_memory(data, source)
        yield source
        return
    encoding = source.options.encoding
    if not encoding or isinstance(data, io.TextIOBase):  # which has been decoded already
        encoding = "UTF-8"
    with ExitStack() as stack:
        stream = _open_bytes(data, source, stack)
        try:
            _open_by_format(stream, encoding, source, stack)
            yield source
        except UnicodeError:
            advice = 'Name its encoding with {encoding}, such as "cp1252", "utf-16" or "gbk".'
            raise refusal(f"{source.name} is not {encoding} text.", advice) from None
        except DAMAGE as error:
            raise TableError(f"{source.name} is damaged or cut short ({error}).") from None


def _is_file(data: object) -> bool:
    if isinstance(data, pd.DataFrame | pd.Series):  # which may have a column named "read"
        return False
    return isinstance(data, str | os.PathLike) or hasattr(data, "read")


def _open_bytes(data: Any, source: Source, stack: ExitStack) -> IO[bytes]:
    """Bytes to peek at. Gives the source its name for messages."""
    if data == "-":
        source.name = "standard input"
        data = sys.stdin.buffer
    elif isinstance(data, str | os.PathLike):
        source.name = Path(data).name
        data = stack.enter_context(Path(data).expanduser().open("rb"))
    else:
        path = getattr(data, "name", None)
        source.name = Path(path).name if path and isinstance(path, str) else "the stream"
    if not isinstance(data, io.BufferedIOBase):
        content = data.read()
        data = io.BytesIO(content.encode() if isinstance(content, str) else content)
    stream = io.BufferedReader(data)
    stack.callback(stream.detach)  # The caller's file stays open.
    return stream


def _open_by_format(stream: IO[bytes], encoding: str, source: Source, stack: ExitStack) -> None:
    stream, engine = _unpacked(stream, source.name, stack)
    if engine:
        open_workbook(_seekable(stream), engine, source)
    elif _first_bytes(stream).startswith(PARQUET):
        open_parquet(_seekable(stream), source)
    elif is_container(_first_bytes(stream)):
        raise TableError(f"{source.name} is a saved knnx model, not a table.")
    else:
        with library_errors(source.name, f"{encoding} text"):
            text = io.TextIOWrapper(stream, encoding)
        stack.callback(text.detach)
        open_delimited(text, source)


def _unpacked(stream: IO[bytes], name: str, stack: ExitStack) -> tuple[IO[bytes], Engine | None]:
    """The file inside any compression and, if it is a workbook, the engine that reads it."""
    for magic, module in COMPRESSIONS.items():
        if re.match(magic, _first_bytes(stream)):
            stream = stack.enter_context(module.open(stream))
    for _ in range(MAX_NESTED_ZIPS):
        if not _first_bytes(stream).startswith(ZIP):
            break
        with library_errors(name, "a workbook or a zip file"):
            stream = _seekable(stream)
            archive = stack.enter_context(ZipFile(stream))
            members = [member for member in archive.namelist() if not NO_FILE.search(member)]
            if known := ENGINE_BY_MEMBER.keys() & members:
                return stream, ENGINE_BY_MEMBER[known.pop()]
            if len(members) != 1:
                raise TableError(f"{name} holds {listed(members) or 'no file'}. Unzip the table.")
            stream = stack.enter_context(archive.open(members[0]))
    return stream, XLS if _first_bytes(stream).startswith(OLD_EXCEL) else None


def _first_bytes(stream: IO[bytes]) -> bytes:
    """Every stream here can peek, but they share no type that says so."""
    return cast(io.BufferedReader, stream).peek(MAGIC_BYTES)


def _seekable(stream: IO[bytes]) -> IO[bytes]:
    return stream if stream.seekable() else io.BytesIO(stream.read())
