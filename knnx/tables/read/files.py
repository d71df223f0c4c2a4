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
from knnx.tables.read.layout import Recogniser
from knnx.tables.read.source import Source
from knnx.tables.read.workbooks import ENGINES, open_workbook

COMPRESSIONS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}
ZIP, OLD_EXCEL, PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"


@contextmanager
def open_source(
    data: Any, options: Options, recognise: Recogniser = lambda cells: None
) -> Iterator[Source]:
    if not isinstance(data, str | os.PathLike) and not callable(getattr(type(data), "read", None)):
        yield open_in_memory(data)
        return
    encoding = (not isinstance(data, io.TextIOBase) and options.encoding) or "UTF-8"
    with ExitStack() as stack:
        name, stream = _open_bytes(data, stack)
        try:
            stream, engine = _unpacked(stream, name, stack)
            if engine:
                yield open_workbook(_seekable(stream), engine, name, options, recognise)
            elif stream.peek(8).startswith(PARQUET):
                yield open_parquet(_seekable(stream), name)
            elif is_container(stream.peek(8)):
                raise TableError(f"{name} is a saved knnx model, not a table.")
            else:
                text = stack.enter_context(_decoded(stream, encoding))
                yield open_delimited(text, name, options, recognise)
        except UnicodeError:
            advice = 'Name its encoding with {encoding}, such as "cp1252", "utf-16" or "gbk".'
            raise refusal(f"{name} is not {encoding} text.", advice) from None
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


def _open_bytes(data: Any, stack: ExitStack) -> tuple[str, Any]:
    if data == "-":
        return "standard input", io.BufferedReader(_Borrowed(sys.stdin.buffer))
    if isinstance(data, str | os.PathLike):
        return Path(data).name, stack.enter_context(Path(data).expanduser().open("rb"))
    name = getattr(data, "name", None)
    name = Path(name).name if name and isinstance(name, str) else "the stream"
    return name, io.BufferedReader(_Borrowed(data))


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
