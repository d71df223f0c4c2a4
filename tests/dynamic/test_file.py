"""The saved index."""

import numpy as np
import pytest

from knnx import Index, load_index
from knnx.storage import ContainerError, read_container, write_container

DESCRIPTION = {"metric": "minkowski", "next_id": 9, "columns": ["x", "y"]}
ARRAYS = {
    "ids": np.array([7, 2]),
    "rows": np.array([[0, 0], [3, 4]], np.int8),
    "metric.p": np.array(1.0),
    "metric.w": np.array([1.0, 2.0]),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "rows.knnx"


def test_a_file_in_the_documented_format_loads(path):
    write_container(path, "index", DESCRIPTION, ARRAYS)
    index = load_index(path)
    np.testing.assert_equal(index.search([[0, 0]], 2), ([[0, 11]], [[7, 2]]))
    assert index.add([[1, 1]]).tolist() == [9]


@pytest.mark.parametrize("dtype", [bool, "uint8", "int64", "float16", ">f4"])
def test_the_file_holds_only_the_remaining_rows_in_their_own_type(dtype, path):
    rows, index = (np.arange(30).reshape(10, 3) % 7).astype(dtype), Index("correlation")
    index.add(rows[:8])
    index.add(rows[8:])
    index.remove([0, 9])
    index.save(path)
    saved = read_container(path, "index").arrays["rows"]
    assert saved.dtype.name == rows.dtype.name
    np.testing.assert_array_equal(saved, rows[1:9])


def test_an_emptied_index_keeps_its_width_and_its_count(path):
    index = Index("minkowski", p=np.inf)
    index.remove(index.add([[1, 2]]))
    index.save(path)
    index = load_index(path)
    with pytest.raises(ValueError, match="the index has 2"):
        index.add([[1]])
    assert index.add([[1, 2]]).tolist() == [1]
    assert index.search([[0, 0]], 1)[0] == 2


@pytest.mark.parametrize(
    "edit",
    [
        {"metric": "precomputed"},
        {"metric": "haversine"},
        {"metric": None},
        {"next_id": 7},
        {"next_id": 2**64},
        {"columns": ["x"]},
        {"ids": np.array([2, 2])},
        {"ids": np.array([2, -2])},
        {"ids": np.array([2])},
        {"ids": np.array([7.0, 2.0])},
        {"rows": np.array([[0, 0], [3, np.nan]])},
        {"rows": np.zeros(2)},
        {"rows": ARRAYS["rows"].view(bool)},
        {"metric.w": np.ones(3)},
        {"metric.p": np.ones(2)},
    ],
    ids=str,
)
def test_contents_that_make_no_index_are_refused(edit, path):
    parts = (
        {name: edit.get(name, value) for name, value in part.items()}
        for part in (DESCRIPTION, ARRAYS)
    )
    write_container(path, "index", *parts)
    with pytest.raises(ContainerError, match=r"rows\.knnx does not hold a valid index"):
        load_index(path)


def test_damage_is_noticed(path):
    write_container(path, "index", DESCRIPTION, ARRAYS)
    path.write_bytes(path.read_bytes().replace(b"\x03\x04", b"\x03\x05"))
    with pytest.raises(ContainerError, match="damaged"):
        load_index(path)
