"""The file that holds a saved model or index. docs/file-format.md specifies it.

    start     the magic bytes, the format number and the length of the header
    header    JSON: the kind of content, its description, and each array's dtype and shape
    arrays    little-endian and uncompressed, each padded to a multiple of 8 bytes
    digest    SHA-256 of all that comes before

Nothing in a file is ever run, and no size that it claims is ever allocated. The digest detects
damage, but anyone can compute one: the caller must still check what the file holds.
"""

import json
import struct
from collections.abc import Mapping
from hashlib import sha256
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from knnx.errors import InputError
from knnx.storage.atomic import FilePath, atomic_file

MAGIC = b"\x89KNNX\r\n\x1a"  # not text, and spoilt by any transfer that takes it for text
FORMAT = 2
START = struct.Struct("<8sIQ")
ALIGNMENT = 8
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
    digest = sha256()
    with atomic_file(path) as stream:

        def write(part: Any) -> None:
            digest.update(part)
            stream.write(part)

        write(START.pack(MAGIC, FORMAT, len(text)) + text)
        for array in arrays.values():
            write(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1))
            write(bytes(-array.nbytes % ALIGNMENT))
        stream.write(digest.digest())


def read_container(path: FilePath, kind: str) -> Container:
    """Read what `write_container` saved under this `kind`, such as "model" or "index"."""
    path = Path(path).expanduser()
    version, text, payload = _verified_parts(path, kind)
    try:
        header = json.loads(text)
        if version == 1:
            layout = {"bytes": {"dtype": "uint8", "shape": [len(payload)]}}
            header = {"kind": "model", "description": header, "arrays": layout}
        found, description = header["kind"], header["description"]
        arrays = _arrays(header["arrays"], payload)
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        raise ContainerError(
            f"{path.name} does not hold a valid {kind}. Its header cannot be read."
        ) from None
    if found != kind:
        raise ContainerError(f"{path.name} holds a knnx {found!s:.20}, not a knnx {kind}.")
    return Container(version, description, arrays)


def _verified_parts(path: Path, kind: str) -> tuple[int, bytes, memoryview]:
    """The format number, the header and the arrays' bytes."""
    damaged = ContainerError(f"{path.name} is damaged or cut short. Copy or save it again.")
    with path.open("rb") as stream:
        if not MAGIC.startswith(stream.peek()[: len(MAGIC)]):
            raise ContainerError(f"{path.name} is not a knnx {kind}.")
        data = memoryview(stream.read())
    if len(data) < START.size:
        raise damaged
    _, version, n_header_bytes = START.unpack_from(data)
    if version > FORMAT:
        raise ContainerError(
            f"{path.name} is in format {version}, and this knnx reads up to format {FORMAT}. "
            "Upgrade to a newer knnx."
        )
    body, header_end = data[:-DIGEST_BYTES], START.size + n_header_bytes
    if sha256(body).digest() != data[-DIGEST_BYTES:] or version < 1 or header_end > len(body):
        raise damaged
    return version, bytes(body[START.size : header_end]), body[header_end:]


def _arrays(layout: dict[str, Any], payload: memoryview) -> dict[str, np.ndarray]:
    arrays, offset = {}, 0
    for name, entry in layout.items():
        dtype, shape = entry["dtype"], entry["shape"]
        if dtype not in DTYPES or not all(type(size) is int and size >= 0 for size in shape):
            raise ValueError
        stored = np.frombuffer(payload, np.dtype(dtype).newbyteorder("<"), prod(shape), offset)
        arrays[name] = stored.astype(dtype, copy=False).reshape(shape)
        offset += stored.nbytes + -stored.nbytes % ALIGNMENT
    if offset != len(payload):
        raise ValueError
    return arrays
