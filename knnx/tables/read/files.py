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
from typing import Any
from zipfile import BadZipFile, ZipFile

from knnx.storage import is_container
from knnx.tables.notes import TableError, listed, refusal
from knnx.tables.options import Options
from knnx.tables.read.delimited import open_delimited
from knnx.tables.read.frames import library_errors, open_in_memory, open_parquet
from knnx.tables.read.source import Recogniser, Source
from knnx.tables.read.workbooks import ENGINES, open_workbook

COMPRESSIONS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}
ZIP, OLD_EXCEL, PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"


@contextmanager
def open_source(
    data: Any, options: Options, recognise: Recogniser = lambda cells: None
) -> Iterator[Source]:
    """The source may be read only inside the `with` block."""
    if not isinstance(data, str | os.PathLike) and not callable(getattr(data, "read", None)):
        yield open_in_memory(data, Source("the table", options))
        return
    encoding = (not isinstance(data, io.TextIOBase) and options.encoding) or "UTF-8"
    with ExitStack() as stack:
        name, stream = _open_bytes(data, stack)
        source = Source(name, options, recognise)
        try:
            stream, engine = _unpacked(stream, name, stack)
            if engine:
                yield open_workbook(_seekable(stream), engine, source)
            elif stream.peek(8).startswith(PARQUET):
                yield open_parquet(_seekable(stream), source)
            elif is_container(stream.peek(8)):
                raise TableError(f"{name} is a saved knnx model, not a table.")
            else:
                text = _decoded(stream, encoding)
                stack.callback(text.detach)
                yield open_delimited(text, source)
        except UnicodeError:
            advice = 'Name its encoding with {encoding}, such as "cp1252", "utf-16" or "gbk".'
            raise refusal(f"{name} is not {encoding} text.", advice) from None
        except (EOFError, gzip.BadGzipFile, BadZipFile, zlib.error, lzma.LZMAError) as error:
            raise TableError(f"{name} is damaged or cut short ({error}).") from None


def _open_bytes(data: Any, stack: ExitStack) -> tuple[str, Any]:
    """A name for messages, and bytes to peek at."""
    if data == "-":
        name, data = "standard input", sys.stdin.buffer
    elif isinstance(data, str | os.PathLike):
        return Path(data).name, stack.enter_context(Path(data).expanduser().open("rb"))
    else:
        path = getattr(data, "name", None)
        name = Path(path).name if path and isinstance(path, str) else "the stream"
    if not isinstance(data, io.BufferedIOBase):
        content = data.read()
        data = io.BytesIO(content.encode() if isinstance(content, str) else content)
    stream = io.BufferedReader(data)
    stack.callback(stream.detach)  # The caller's file stays open.
    return name, stream


def _unpacked(stream: Any, name: str, stack: ExitStack) -> tuple[Any, str | None]:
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
            for member in ENGINES.keys() & members:
                return stream, ENGINES[member]
            if len(members) != 1:
                raise TableError(f"{name} holds {listed(members) or 'no file'}. Unzip the table.")
            stream = stack.enter_context(archive.open(members[0]))
    return stream, "xlrd" if stream.peek(8).startswith(OLD_EXCEL) else None


def _seekable(stream: Any) -> Any:
    return stream if stream.seekable() else io.BytesIO(stream.read())


def _decoded(stream: Any, encoding: str) -> io.TextIOWrapper:
    try:
        return io.TextIOWrapper(stream, encoding)
    except LookupError:
        raise refusal(f"{encoding!r} is not an encoding.", "Name one with {encoding}.") from None
