"""The file that holds a saved model or index. docs/file-format.md specifies it.

    start     the magic bytes, the format number and the length of the header
    header    JSON: the kind of content, its description, and each array's dtype and shape
    arrays    little-endian and uncompressed, each starting on a cache line
    checks    a CRC-32 for each block of all that comes before; up to format 2, one SHA-256

Nothing in a file is ever run, and no size that it claims is ever allocated. The checks detect
damage, but anyone can compute them: the caller must still check what the file holds.
"""

import json
import mmap
import struct
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from io import SEEK_END, BufferedIOBase, BytesIO
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from knnx.errors import InputError
from knnx.storage.atomic import FilePath, atomic_file
from knnx.storage.checks import RunningChecks, are_intact, body_size, read_checked
from knnx.storage.mapped import MappedFile

MAGIC = b"\x89KNNX\r\n\x1a"  # not text, and spoilt by any transfer that takes it for text
FORMAT = 3
START = struct.Struct("<8sIQ")
ALIGNMENT = 64
EARLY_ALIGNMENT = 8  # up to format 2
DIGEST_BYTES = 32
DTYPES = (
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *(f"float{bits}" for bits in (16, 32, 64)),
)


class ContainerError(InputError):
    """A file that is of another kind, is damaged, or comes from a later version of knnx."""


class Container(NamedTuple):
    """The arrays are read-only. Format 1 listed none, so its bytes come as one array, "bytes"."""

    format: int
    description: Any
    arrays: dict[str, np.ndarray]


def is_container(first_bytes: bytes) -> bool:
    """Whether a file that starts like this is a saved model or index."""
    return first_bytes.startswith(MAGIC)


def kind_of_container(path: Path) -> str | None:
    """What a file's header says that it holds, or None if it has no such header."""
    with path.open("rb") as stream, suppress(ValueError, TypeError, KeyError, RecursionError):
        if is_container(start := stream.read(START.size)) and len(start) == START.size:
            _, version, n_header_bytes = START.unpack(start)
            header = stream.read(min(n_header_bytes, path.stat().st_size))
            return "model" if version == 1 else str(json.loads(header)["kind"])
    return None


def write_container(
    path: FilePath, kind: str, description: Any, arrays: Mapping[str, np.ndarray]
) -> None:
    """Save plain JSON values, and arrays of numbers or booleans in their own dtype."""
    for name, array in arrays.items():
        if array.dtype.name not in DTYPES:
            raise TypeError(f'The array "{name}" holds {array.dtype}, which cannot be saved.')
    layout = {
        name: {"dtype": each.dtype.name, "shape": each.shape} for name, each in arrays.items()
    }
    header = {"kind": kind, "description": description, "arrays": layout}
    text = json.dumps(header, allow_nan=False).encode()
    text += b" " * (-(START.size + len(text)) % ALIGNMENT)
    checks = RunningChecks()
    with atomic_file(path) as stream:

        def write(part: bytes | memoryview) -> None:
            checks.update(memoryview(part))
            stream.write(part)

        write(START.pack(MAGIC, FORMAT, len(text)) + text)
        for array in arrays.values():
            cells = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1)
            write(cells.view(np.uint8).data)
            write(bytes(-array.nbytes % ALIGNMENT))
        stream.write(checks.tobytes())


def read_container(path: FilePath, kind: str) -> Container:
    """Read what `write_container` saved under this `kind`, such as "model" or "index"."""
    path = Path(path).expanduser()
    with path.open("rb") as file:
        version = _format_of(file.peek(), path, kind)
        stream: BufferedIOBase = file if file.seekable() else BytesIO(file.read())
        data = _aligned_bytes(stream.seek(0, SEEK_END))
        stream.seek(0)
        if version >= 3:
            is_intact, body = read_checked(stream, data), data[: body_size(len(data))]
        else:
            stream.readinto(data)
            body = data[:-DIGEST_BYTES]
            is_intact = sha256(body).digest() == data[-DIGEST_BYTES:]
    if not is_intact:
        raise _damaged(path)
    return _parsed(body.toreadonly(), path, kind)[0]


def map_container(
    path: FilePath, kind: str, unchecked: tuple[str, ...]
) -> tuple[Container, MappedFile | None]:
    """As `read_container`, but the arrays stay in the file.

    Those whose names start with one of `unchecked` are not read, and so may be damaged. A file of
    format 1 or 2 has one digest for all its bytes, so it is read into memory.
    """
    path = Path(path).expanduser()
    with path.open("rb") as stream:
        if _format_of(stream.peek(), path, kind) < 3:
            return read_container(path, kind), None
        file = MappedFile(path.name, stream.fileno())
        data = memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
    body = data[: body_size(len(data))]
    header = range(min(START.size + START.unpack_from(data)[2], len(body)))
    if not are_intact(data, [header]):
        raise _damaged(path)
    container, spans = _parsed(body, path, kind)
    checked = [span for name, span in spans.items() if not name.startswith(unchecked)]
    if not are_intact(data, checked):
        raise _damaged(path)
    return container, file


def _format_of(first_bytes: bytes, path: Path, kind: str) -> int:
    if not MAGIC.startswith(first_bytes[: len(MAGIC)]):
        raise ContainerError(f"{path.name} is not a knnx {kind}.")
    version = START.unpack_from(first_bytes)[1] if len(first_bytes) >= START.size else 0
    if version > FORMAT:
        raise ContainerError(
            f"{path.name} is in format {version}, and this knnx reads up to format {FORMAT}. "
            "Upgrade to a newer knnx."
        )
    if version < 1:
        raise _damaged(path)
    return version


def _damaged(path: Path) -> ContainerError:
    return ContainerError(f"{path.name} is damaged or cut short. Copy or save it again.")


def _aligned_bytes(size: int) -> memoryview:
    """Room for a file. It is NumPy's, which asks for huge pages."""
    room = np.empty(size + ALIGNMENT, np.uint8)
    return room[-room.ctypes.data % ALIGNMENT :][:size].data


def _parsed(body: memoryview, path: Path, kind: str) -> tuple[Container, dict[str, range]]:
    """The contents, and the bytes of the file that each array takes."""
    if len(body) < START.size or len(body) < START.size + START.unpack_from(body)[2]:
        raise _damaged(path)
    _, version, n_header_bytes = START.unpack_from(body)
    header_end = START.size + n_header_bytes
    try:
        header = json.loads(bytes(body[START.size : header_end]))
        if version == 1:
            layout = {"bytes": {"dtype": "uint8", "shape": [len(body) - header_end]}}
            header = {"kind": "model", "description": header, "arrays": layout}
        found, description = header["kind"], header["description"]
        alignment = ALIGNMENT if version >= 3 else EARLY_ALIGNMENT
        arrays, spans = _arrays(header["arrays"], body, header_end, alignment)
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        raise ContainerError(
            f"{path.name} does not hold a valid {kind}. Its header cannot be read."
        ) from None
    if found != kind:
        raise ContainerError(f"{path.name} holds a knnx {found!s:.20}, not a knnx {kind}.")
    return Container(version, description, arrays), spans


def _arrays(
    layout: dict[str, Any], body: memoryview, offset: int, alignment: int
) -> tuple[dict[str, np.ndarray], dict[str, range]]:
    arrays, spans = {}, {}
    for name, entry in layout.items():
        dtype, shape = entry["dtype"], entry["shape"]
        if dtype not in DTYPES or not all(type(size) is int and size >= 0 for size in shape):
            raise ValueError
        stored = np.frombuffer(body, np.dtype(dtype).newbyteorder("<"), prod(shape), offset)
        arrays[name] = stored.astype(dtype, copy=False).reshape(shape)
        spans[name] = range(offset, offset + stored.nbytes)
        offset += stored.nbytes + -stored.nbytes % alignment
    if offset != len(body):
        raise ValueError
    return arrays, spans
