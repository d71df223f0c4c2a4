"""The saved index."""

from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from index_cases import LAYOUTS, index_on_path, search_spoiled_file
from knnx import Index, load_index
from knnx.search.backends import tree
from knnx.storage import ContainerError, read_container, write_container

# Saved by knnx 0.2.0. Never write it again: every later version must read this very file.
FORMAT_2 = Path(__file__).with_name("format-2.knnx")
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


@pytest.mark.parametrize("mmap", [False, True])
def test_format_2_stays_readable(mmap):
    index = load_index(FORMAT_2, mmap=mmap)
    assert index.ids.tolist() == [0, 1, 2, *range(4, 16), 900, 40, 70]
    np.testing.assert_array_equal(index.get(900), np.array([[6, 2, 9]], np.float32), strict=True)
    wanted = [[0, 0, 3.5], [6, 6, 7.5]], [[0, 11, 10], [2, 13, 14]]
    np.testing.assert_equal(index.search([[0, 7, 3], [5, 5, 5]], 3), wanted)
    with pytest.raises(ValueError, match=r"\['x', 'y', 'z'\]"):
        index.add(pytest.importorskip("pandas").DataFrame([[0, 0, 0]], columns=list("zyx")))
    assert index.add([[0, 0, 0]]).tolist() == [2**62 + 1]


def test_saved_angles_open_even_if_new_ones_would_be_refused(path):
    arrays = {"ids": np.array([0, 1]), "rows": np.array([[2.0, 100], [0, 0]])}
    write_container(path, "index", DESCRIPTION | {"metric": "haversine"}, arrays)
    assert load_index(path).search([2, 100], 1)[1].tolist() == [0]


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize("mmap", [False, True])
def test_a_layout_is_searched_as_it_was_saved(layout, mmap, path, monkeypatch):
    index, rows = index_on_path(*layout)
    index.save(path)
    with monkeypatch.context() as patch:
        patch.setattr(tree, "build_tree", None)
        loaded = load_index(path, mmap=mmap)
    for queries in rows[7:8], rows[::-30]:
        np.testing.assert_equal(loaded.search(queries, 9), index.search(queries, 9))
    np.testing.assert_equal(loaded.pairs(1e-5), index.pairs(1e-5))
    loaded.save(path.with_name("again"))
    index_on_path(*layout)[0].save(path.with_name("twin"))
    assert path.with_name("again").read_bytes() == path.read_bytes()
    assert path.with_name("twin").read_bytes() == path.read_bytes(), "It holds stray memory."


@pytest.mark.parametrize("maker", [{"target": "another"}, {"version": "99"}], ids=str)
def test_a_layout_of_other_kernels_is_not_read(maker, path):
    index, rows = index_on_path("euclidean", "coded", 20, "f4")
    index.save(path)
    _, description, arrays = read_container(path, "index")
    description["layout"] |= maker
    write_container(path, "index", description, arrays | {"layout.nodes": np.zeros(1)})
    np.testing.assert_equal(load_index(path, mmap=True).search(rows, 2), index.search(rows, 2))


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        *(("plan", place, value) for place in range(4) for value in (-1, 2**40)),
        ("plan", 1, 1),
        ("order", 5, 1500),
        ("order", slice(2), 0),
        ("leaves", 0, 0),
        ("leaves", 1, 2**30),
        ("nodes", 0, 99),
        ("nodes", 1, 2**20),
        ("nodes", 2, 2**20),
        ("nodes", 3, 0),
        ("nodes", 3, -9999),
        ("columns", 0, 20),
    ],
    ids=str,
)
def test_a_layout_that_is_not_safe_to_search_is_refused(name, place, value, path):
    index_on_path("euclidean", "coded", 20, "f4")[0].save(path)
    _, description, arrays = read_container(path, "index")
    arrays[f"layout.{name}"] = spoiled = arrays[f"layout.{name}"].copy()
    spoiled[place] = value
    write_container(path, "index", description, arrays)
    with pytest.raises(ContainerError, match=f'valid index. In its layout, "{name}"'):
        load_index(path, mmap=True)


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_no_values_in_a_file_crash_a_search(layout, path):
    """A few rounds of tests/fuzz/fuzz_layout.py."""
    index, rows = index_on_path(*layout)
    index.save(path)
    rng, spoiled = np.random.default_rng(0), [path.with_name(str(number)) for number in range(6)]
    assert sum(search_spoiled_file(path, each, rows[::-40], rng) for each in spoiled) > 0


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("density", [0.02, 0.5])
def test_sparse_rows_stay_sparse(density, mmap, path):
    rows, index = sparse.csr_array(sparse.random(50, 90, density, random_state=0)), Index()
    index.add(rows)
    index.save(path)
    loaded = load_index(path, mmap=mmap)
    assert (loaded.get(loaded.ids) != rows).nnz == 0
    np.testing.assert_equal(loaded.search(rows, 3), index.search(rows, 3))
    _, description, arrays = read_container(path, "index")
    write_container(path.with_name("bad"), "index", description | {"n_columns": 9}, arrays)
    with pytest.raises(ContainerError, match="out of range"):
        load_index(path.with_name("bad"))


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
