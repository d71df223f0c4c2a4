"""Rows that stay in a file: fits on a read-only memory map, and `load_index(mmap=True)`."""

import os
import pickle
import sys

import numpy as np
import pytest

from children import MEGABYTE, run_in_child
from knnx import Index, KNeighborsRegressor, NearestNeighbors, load_index

ROWS = np.random.default_rng(0).random((2000, 40), np.float32)


@pytest.fixture
def mapped(tmp_path):
    np.save(tmp_path / "rows.npy", ROWS)
    return np.load(tmp_path / "rows.npy", mmap_mode="r")


@pytest.fixture
def saved(tmp_path):
    index = Index()
    index.add(ROWS)
    index.save(tmp_path / "rows.knnx")
    return tmp_path / "rows.knnx"


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation", "canberra"])
@pytest.mark.parametrize("view", [np.s_[:], np.s_[100:900], np.s_[::2, 3:]], ids=str)
def test_a_fit_on_a_map_gives_the_bits_of_one_in_memory(metric, view, mapped):
    on_disk, in_memory = (NearestNeighbors(metric=metric).fit(x[view]) for x in (mapped, ROWS))
    for queries in None, ROWS[view][:9] + 0.1:
        np.testing.assert_equal(on_disk.kneighbors(queries), in_memory.kneighbors(queries))


def test_a_changed_file_is_an_error_but_not_for_a_pickle(mapped):
    model = KNeighborsRegressor().fit(mapped, ROWS[:, 0]).partial_fit(ROWS[:1], [0])
    copy, before = pickle.loads(pickle.dumps(model)), model.predict(ROWS[:9])
    os.utime(mapped.filename, (1, 1))
    for call in lambda: model.predict(ROWS[:9]), model.kneighbors, lambda: pickle.dumps(model):
        with pytest.raises(ValueError, match=r"rows\.npy has changed"):
            call()
    np.testing.assert_array_equal(copy.predict(ROWS[:9]), before)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot cut a mapped file")
def test_a_file_that_was_cut_short_is_an_error_and_no_crash(saved):
    index = load_index(saved, mmap=True)
    os.truncate(saved, 0)
    for call in (
        lambda: index.search(ROWS, 1),
        lambda: index.get(5),
        lambda: index.pairs(1),
        lambda: index.add(ROWS[:500]) + index.search(ROWS, 1),
        lambda: index.save(saved.with_name("other")),
    ):
        with pytest.raises(ValueError, match=r"rows\.knnx has changed"):
            call()


def test_a_writable_map_is_copied(tmp_path):
    rows = np.memmap(tmp_path / "rows", np.float32, "w+", shape=ROWS.shape)
    rows[:] = ROWS
    search = NearestNeighbors(1).fit(rows)
    rows[:] = 0
    assert search.kneighbors(ROWS[7:8])[1] == 7


def test_a_mapped_index_changes_without_reading_its_rows_into_memory(saved):
    mapped, in_memory = load_index(saved, mmap=True), load_index(saved)
    (in_file,) = mapped._row_ids.index.layout.segments
    for index in mapped, in_memory:
        index.add(ROWS[:1900] + 0.01)
        index.remove(np.arange(1500))
        index.add(ROWS[:2], [1600, 1601], replace=True)
        index.search(ROWS, 1)
    assert mapped._row_ids.index.layout.segments[0] is in_file
    np.testing.assert_equal(mapped.search(ROWS[::50], 5), in_memory.search(ROWS[::50], 5))


def test_saving_over_the_mapped_file_is_safe(saved):
    index, other = load_index(saved, mmap=True), load_index(saved, mmap=True)
    before = other.search(ROWS[:9], 3)
    index.remove(np.arange(5))
    if sys.platform == "win32":
        with pytest.raises(PermissionError):
            index.save(saved)
    else:
        index.save(saved)
        np.testing.assert_equal(load_index(saved).search(ROWS[:9], 3), index.search(ROWS[:9], 3))
    np.testing.assert_equal(other.search(ROWS[:9], 3), before)


def test_rows_larger_than_the_process_may_allocate(tmp_path):
    rng, shape, spare = np.random.default_rng(0), (48_000, 256), 70
    rows = rng.standard_normal((shape[0], 8)) @ rng.standard_normal((8, shape[1]))
    np.save(tmp_path / "rows.npy", rows)
    assert rows.nbytes > 1.3 * spare * MEGABYTE
    queries = rows[:5] + 0.1
    wanted = NearestNeighbors(3, n_jobs=1).fit(rows[:-1]).kneighbors(queries)

    def search():
        mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
        with pytest.raises(MemoryError):
            np.array(mapped)
        found = NearestNeighbors(3, n_jobs=1).fit(mapped[:-1]).kneighbors(queries)
        np.testing.assert_equal(found, wanted)
        index = Index(n_jobs=1)
        index.remove(index.add(mapped)[-1])
        index.save(tmp_path / "rows.knnx")
        index = load_index(tmp_path / "rows.knnx", mmap=True, n_jobs=1)
        np.testing.assert_equal(index.search(queries, 3), wanted)

    run_in_child(search, spare)
