"""Fuzz `load_model`: every input must end in a working model or in a `ContainerError`.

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

with atheris.instrument_imports(
    include=["knnx.workflow", "knnx.tables", "knnx.storage", "knnx.settings", "knnx.learning"]
):
    from knnx.storage import ContainerError
    from knnx.tables import TableError
    from knnx.workflow import Model, load_model

FORMAT_1 = Path(__file__).parents[1] / "workflow" / "format-1.knnx"
NUMBERS = [0, 1, 2, 3, -1, 0.5, 2**31, 2**63, -(2**63), 10**400, 1e308, -1e308, 1e-300, 9.2e18]
WORDS = "number date text bool int8 uint64 float16 row minkowski cosine hamming distance nearest"
WORDS += " learned kernel rank standard balanced regression classification"
VALUES = [*NUMBERS, *WORDS.split(), None, True, False, "", "\ud800", float("nan"), float("inf")]


def signed(body):
    return body + sha256(body).digest()


def valid_files(path):
    """One of format 1, and of today's format a learned regression and a weighted classifier."""
    rows = load_model(FORMAT_1).pipeline.table.features
    yield FORMAT_1.read_bytes()
    Model(metric="learned", task="regression").fit(rows, range(len(rows))).save(path)
    yield path.read_bytes()
    weighted = Model(scaling="rank", column_weights={"weight": 2}, class_weight={0: 3})
    weighted.fit(rows, [0, 1] * 4, id="price").save(path)
    yield path.read_bytes()


def parts(valid):
    """The header and the arrays."""
    end = 20 + int.from_bytes(valid[12:20], "little")
    return valid[20:end], valid[end:-32]


def wrapped(valid, header, arrays):
    return signed(valid[:12] + struct.pack("<Q", len(header)) + header + arrays)


def slots(node):
    """Every (container, key) of a JSON value."""
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from slots(node[key])


def edited(valid, edits):
    """Each edit takes three bytes (what, where, with which), so mutations stay local."""
    state, arrays = json.loads(parts(valid)[0]), bytearray(parts(valid)[1])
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
    return wrapped(valid, json.dumps(state).encode(), bytes(arrays))


def check(data):
    way, rest = data[0] if data else 0, data[1:]
    valid = VALID[way % len(VALID)]
    makers = {0: bytes, 1: signed, 2: lambda text: wrapped(valid, text, parts(valid)[1])}
    PATH.write_bytes(makers[way](rest) if way in makers else edited(valid, rest))
    try:
        model = load_model(PATH)
    except ContainerError:
        return
    pipeline = model.pipeline
    predicted = pipeline.predict(pipeline.table.values).predicted
    assert len(pipeline.targets.decode(predicted)) == len(pipeline.table)
    assert len(pipeline.table.features) == len(pipeline.table)
    if way < 224:  # explaining takes ten times as long as all the rest
        return
    with suppress(TableError):  # an edit may leave a row that cannot be read back
        explanation = model.explain(pipeline.table.features.iloc[0])
        assert str(explanation) and json.dumps(explanation.to_dict(), allow_nan=False)


if __name__ == "__main__":
    warnings.simplefilter("error")
    with TemporaryDirectory() as folder:
        PATH = Path(folder, "fuzzed.knnx")
        VALID = list(valid_files(PATH))
        if len(sys.argv) > 1 and Path(sys.argv[1]).is_dir():
            seeds = [VALID[0], VALID[1][:-32], parts(VALID[2])[0], *[bytes(12)] * len(VALID)]
            for way, seed in enumerate(seeds):
                Path(sys.argv[1], f"seed-{way}").write_bytes(bytes([way]) + seed)
        atheris.Setup(sys.argv, check)
        atheris.Fuzz()
