import json
import os
import struct
from hashlib import sha256

import numpy as np
import pytest

from knnx.storage import (
    ContainerError,
    checks,
    is_container,
    map_container,
    read_container,
    write_container,
)
from knnx.storage.container import DTYPES, MAGIC


@pytest.fixture
def path(tmp_path):
    write_container(tmp_path / "saved", "index", {"k": 3}, {"ids": np.arange(3, dtype=np.uint8)})
    return tmp_path / "saved"


def test_arrays_keep_their_dtype_shape_and_values(path):
    arrays = {name: np.arange(15).reshape(5, 3).astype(name) for name in DTYPES}
    arrays |= {"strided": arrays["int16"].T, "none": np.empty((0, 4)), "one": np.array(2.5)}
    write_container(path, "index", ["é"], arrays | {"swapped": np.array([1, 2], ">i4")})
    saved = read_container(path, "index")
    assert saved.description == ["é"] and is_container(path.read_bytes())
    for name, array in (arrays | {"swapped": np.array([1, 2], np.int32)}).items():
        np.testing.assert_array_equal(saved.arrays[name], array, strict=True)
        assert saved.arrays[name].flags.aligned


def test_objects_are_refused(path):
    with pytest.raises(TypeError, match='"ids" holds object'):
        write_container(path, "index", None, {"ids": np.array([None])})


def test_another_kind_is_named(path):
    with pytest.raises(ContainerError, match="saved holds a knnx index, not a knnx model"):
        read_container(path, "model")


def test_every_cut_and_every_altered_byte_is_noticed(path):
    data = path.read_bytes()
    altered = (data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in range(len(data)))
    for damaged in (*(data[:size] for size in range(len(data))), *altered, data + b"\n"):
        path.unlink()  # some file systems flush a file that is written over
        path.write_bytes(damaged)
        with pytest.raises(ContainerError, match=r"^saved is"):
            read_container(path, "index")
        with pytest.raises(ContainerError, match=r"^saved is"):
            map_container(path, "index", ())


@pytest.mark.parametrize("n_bytes", [0, 1, 63, 64, 65, 192, 1000])
def test_a_file_of_many_blocks(path, monkeypatch, n_bytes):
    monkeypatch.setattr(checks, "BLOCK_BYTES", 128)
    monkeypatch.setattr(checks, "READ_BYTES", 256)
    cells = np.arange(n_bytes).astype(np.uint8)
    write_container(path, "index", None, {"cells": cells})
    for saved in read_container(path, "index"), map_container(path, "index", ())[0]:
        np.testing.assert_array_equal(saved.arrays["cells"], cells)
        assert not saved.arrays["cells"].flags.writeable


def test_a_mapped_file_is_checked_but_for_the_arrays_named(path, monkeypatch):
    monkeypatch.setattr(checks, "BLOCK_BYTES", 64)
    arrays = {"first": np.full(999, 1, np.uint8), "second": np.full(999, 2, np.uint8)}
    write_container(path, "index", None, arrays)
    path.write_bytes(path.read_bytes().replace(b"\2\2\2", b"\2\3\2", 1))
    assert map_container(path, "index", ("second",))[0].arrays["second"][1] == 3
    with pytest.raises(ContainerError, match="damaged"):
        map_container(path, "index", ("first",))


@pytest.mark.skipif(os.name != "posix", reason="needs a path for a pipe")
def test_a_pipe_is_read(path):
    reader, writer = os.pipe()
    os.write(writer, path.read_bytes())
    os.close(writer)
    assert read_container(f"/dev/fd/{reader}", "index").description == {"k": 3}
    os.close(reader)


@pytest.mark.parametrize(
    "arrays",
    [
        {"a": {"dtype": "O", "shape": [1]}},
        {"a": {"dtype": "int64", "shape": [-1]}},
        {"a": {"dtype": "int64", "shape": [10**30]}},
        {"a": {"dtype": "int64", "shape": [2]}},
        {"a": 1},
        {},
        [],
    ],
)
def test_a_right_digest_does_not_excuse_a_wrong_header(path, arrays):
    text = json.dumps({"kind": "index", "description": None, "arrays": arrays}).encode()
    body = MAGIC + struct.pack("<IQ", 2, len(text)) + text + bytes(8)
    path.write_bytes(body + sha256(body).digest())
    with pytest.raises(ContainerError, match="does not hold a valid index"):
        read_container(path, "index")
