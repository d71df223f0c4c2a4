"""Damaged and edited files, for the fuzzers of saved models and indexes.

Random bytes would never pass the check, so most inputs are given a right one. The first byte picks
the way: a whole file, a file to sign, a description to wrap, or a list of edits to a valid file.
"""

import json
import struct
from contextlib import suppress
from pathlib import Path
from zlib import crc32

NUMBERS = [0, 1, 2, 3, -1, 0.5, 2**31, 2**63, -(2**63), 10**400, 1e308, -1e308, 1e-300, 9.2e18]


def signed(body):
    """For a body of one block."""
    return body + struct.pack("<I", crc32(body))


def parts(valid):
    """The header and the arrays."""
    end = 20 + int.from_bytes(valid[12:20], "little")
    return valid[20:end], valid[end:-4]


def wrapped(valid, header, arrays):
    header += b" " * (-(20 + len(header)) % 64)
    return signed(valid[:12] + struct.pack("<Q", len(header)) + header + arrays)


def slots(node):
    """Every (container, key) of a JSON value."""
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from slots(node[key])


def edited(valid, edits, words):
    """Each edit takes four bytes (what, where, with which), so mutations stay local."""
    state, arrays = json.loads(parts(valid)[0]), bytearray(parts(valid)[1])
    values = [*NUMBERS, *words.split(), None, True, False, "", "\ud800", float("nan"), float("inf")]
    for what, where, which in struct.iter_unpack("<BHB", edits[:16].ljust(16, b"\0")):
        places, value = list(slots(state)), values[which % len(values)]
        if not places:
            break
        node, key = places[where % len(places)]
        if what % 8 == 1:
            del node[key]
        elif what % 8 == 2:
            other, other_key = places[which % len(places)]
            node[key] = json.loads(json.dumps(other[other_key]))
        elif what % 8 == 3:
            arrays[where % len(arrays)] = which
        elif what % 8 == 4:
            with suppress(struct.error, OverflowError):
                struct.pack_into("<d", arrays, 8 * where % len(arrays), value)
        elif what % 8:
            node[key] = [value] if what % 8 == 5 else value
    return wrapped(valid, json.dumps(state).encode(), bytes(arrays))


def file_from(data, valid_files, words):
    """`words` are texts that mean something to the loader."""
    way, rest = data[0] if data else 0, data[1:]
    valid = valid_files[way % len(valid_files)]
    makers = {0: bytes, 1: signed, 2: lambda text: wrapped(valid, text, parts(valid)[1])}
    return makers[way](rest) if way in makers else edited(valid, rest, words)


def write_seeds(arguments, valid_files):
    """One for each way, if the first argument is a corpus."""
    if len(arguments) > 1 and Path(arguments[1]).is_dir():
        first, second, third = valid_files[:3]
        seeds = [first, second[:-4], parts(third)[0], *[bytes(16)] * len(valid_files)]
        for way, seed in enumerate(seeds):
            Path(arguments[1], f"seed-{way}").write_bytes(bytes([way]) + seed)
