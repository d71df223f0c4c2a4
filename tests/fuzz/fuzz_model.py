"""Fuzz `load_model`: every input must end in a working model or in a `ModelFileError`.

    pip install atheris
    mkdir corpus && python tests/fuzz/fuzz_model.py corpus -max_total_time=600 -max_len=2000

Random bytes would never pass the digest, so most inputs are given a right one. The first byte picks
the way: a whole file, a file to sign, a description to wrap, or a list of edits to a valid model.
"""

import json
import struct
import sys
import warnings
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["knnx.workflow", "knnx.tables"]):
    from knnx.tables import TableError
    from knnx.workflow import ModelFileError, load_model

VALID = (Path(__file__).parents[1] / "workflow" / "format-1.knnx").read_bytes()
ARRAYS_START = 20 + int.from_bytes(VALID[12:20], "little")
DESCRIPTION, ARRAYS = VALID[20:ARRAYS_START], VALID[ARRAYS_START:-32]
NUMBERS = [0, 1, 2, 3, -1, 0.5, 2**31, 2**63, -(2**63), 10**400, 1e308, -1e308, 1e-300, 9.2e18]
WORDS = "number date text bool int8 uint64 float16 row minkowski cosine hamming distance nearest"
VALUES = [*NUMBERS, *WORDS.split(), None, True, False, "", "\ud800", float("nan"), float("inf")]


def signed(body):
    return body + sha256(body).digest()


def wrapped(description, arrays):
    return signed(VALID[:12] + struct.pack("<Q", len(description)) + description + arrays)


def slots(node):
    """Every (container, key) of a JSON value."""
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from slots(node[key])


def edited(edits):
    """Each edit takes three bytes (what, where, with which), so mutations stay local."""
    state, arrays = json.loads(DESCRIPTION), bytearray(ARRAYS)
    for what, where, which in struct.iter_unpack("3B", edits[:12].ljust(12, b"\0")):
        places, value = list(slots(state)), VALUES[which % len(VALUES)]
        node, key = places[where % len(places)]
        if what % 8 == 1:
            del node[key]
        elif what % 8 == 2:
            other, other_key = places[which % len(places)]
            node[key] = json.loads(json.dumps(other[other_key]))
        elif what % 8 == 3:
            arrays[(what // 8 * 256 + where) % len(arrays)] = which
        elif what % 8 == 4:
            with suppress(struct.error, OverflowError):
                struct.pack_into("<d", arrays, 8 * where % len(arrays), value)
        elif what % 8:
            node[key] = [value] if what % 8 == 5 else value
    return wrapped(json.dumps(state).encode(), bytes(arrays))


def check(data):
    way, rest = data[0] if data else 0, data[1:]
    makers = {0: bytes, 1: signed, 2: lambda text: wrapped(text, ARRAYS)}
    PATH.write_bytes(makers[way](rest) if way in makers else edited(rest))
    try:
        model = load_model(PATH)
    except ModelFileError:
        return
    pipeline = model.pipeline
    assert pipeline.predict(pipeline.table.values).max() < len(pipeline.classes)
    assert len(pipeline.table.features) == len(pipeline.table)
    if way < 224:  # explaining takes ten times as long as all the rest
        return
    with suppress(TableError):  # an edit may leave a row that cannot be read back
        explanation = model.explain(pipeline.table.features.iloc[0])
        assert str(explanation) and json.dumps(explanation.to_dict(), allow_nan=False)


if __name__ == "__main__":
    warnings.simplefilter("error")
    if len(sys.argv) > 1 and Path(sys.argv[1]).is_dir():
        for way, seed in enumerate([VALID, VALID[:-32], DESCRIPTION, bytes(12)]):
            Path(sys.argv[1], f"seed-{way}").write_bytes(bytes([way]) + seed)
    with TemporaryDirectory() as folder:
        PATH = Path(folder, "fuzzed.knnx")
        atheris.Setup(sys.argv, check)
        atheris.Fuzz()
