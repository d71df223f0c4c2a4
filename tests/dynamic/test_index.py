"""`Index`: IDs, bad input, threads, interruptions and memory."""

import copy
import itertools
import sys
import threading
import tracemalloc
from unittest import mock

import numpy as np
import pytest
from scipy import sparse

import oracle
from children import run_in_child
from knnx import Index, NearestNeighbors
from knnx.errors import MagnitudeError
from knnx.search import StaticIndex, growth
from knnx.search.backends import row_sharing
from knnx.search.merging import nearest_places

ROWS = np.random.default_rng(0).random((3000, 3))


@pytest.fixture(autouse=True)
def short_tail(monkeypatch):
    """So that a few hundred rows make a segment."""
    monkeypatch.setattr(growth, "MAX_TAIL_ROWS", 512)


def layout_of(index):
    return index._row_ids.index.layout


def in_pieces(rows=ROWS, **options):
    """Two segments and a tail."""
    index = Index(**options)
    for piece in np.split(rows, [len(rows) - 300, len(rows) - 20]):
        index.add(piece)
    assert len(layout_of(index).segments) == 2 and layout_of(index).tail
    return index


def state(index):
    return index.ids, index.search(ROWS[::300], 4)


def test_a_counted_id_is_never_used_twice():
    index = Index()
    assert index.add(ROWS[:3]).tolist() == [0, 1, 2]
    index.remove({0, 1, 2})
    assert index.add(ROWS[:1]).tolist() == [3]
    assert index.add(ROWS[:2], ids=(50, 1)).tolist() == [50, 1]
    index.remove(50)
    assert index.add(ROWS[:1]).tolist() == [51]
    assert [each in index for each in (1, 50, -1, 2**70, "1")] == [True] + [False] * 4
    index.add(ROWS[:1], 2**63 - 1)
    with pytest.raises(ValueError, match="run out"):
        index.add(ROWS[:1])
    assert index.ids.tolist() == [3, 1, 51, 2**63 - 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.add(ROWS[:2], [7000, 7000]), "ID 7000 twice"),
        (lambda index: index.add(ROWS[:2], [7000, 2999]), "ID 2999 is in the index"),
        (lambda index: index.add(ROWS[:2], [7000, -1]), "holds -1"),
        (lambda index: index.add(ROWS[:2], [7000, 2**63]), f"holds {2**63}"),
        (lambda index: index.add(ROWS[:2], [7000, 2**70]), f"holds {2**70}"),
        (lambda index: index.add(ROWS[:2], [7000, 7001.5]), "integers, not 7001.5"),
        (lambda index: index.add(ROWS[:2], [7000]), "1 IDs, but there are 2 rows"),
        (lambda index: index.add(ROWS[:2, :2]), "2 columns, but the index has 3"),
        (lambda index: index.add(ROWS[0]), "Reshape"),
        (lambda index: index.add([[0, 0, 0], [0, np.nan, 0]]), "NaN at row 1, column 1"),
        (lambda index: index.add(ROWS[:2], [5, 5], replace=True), "ID 5 twice"),
        (lambda index: index.add([[0, 0, np.inf]], 5, replace=True), "infinity at row 0"),
        (lambda index: index.add(ROWS[:1], 5, replace="no"), "replace"),
        (lambda index: index.get([5, 3000]), "No row has the ID 3000"),
        (lambda index: index.search(ROWS[:1], 1, excluded=[-1]), "holds -1"),
        (lambda index: index.search(ROWS[:4, 0], 1), "4 columns, but the index has 3"),
        (lambda index: index.search(ROWS[:2, None], 1), "shape"),
        (lambda index: index.pairs(-1), "radius must be"),
        (lambda index: index.pairs([1, 2]), "one number"),
        (lambda index: index.remove([1, 2999, 1]), "ID 1 twice"),
        (lambda index: index.remove([1, 3000]), "No row has the ID 3000"),
        (lambda index: index.remove(np.ma.masked_equal([1, 2], 2)), "integers, not None"),
        (lambda index: index.remove([[1, 2]]), "shape"),
        (lambda index: index.search(ROWS[:1], 0), "k must be"),
        (lambda index: index.search(ROWS[:1], 2**40), "at most"),
        (lambda index: index.search([[0, 0, np.nan]], 1), "NaN at row 0, column 2"),
        (lambda index: index.search([[0, 0, np.nan]], 1, allowed=[]), "NaN at row 0, column 2"),
        (lambda index: index.search([[0, 0, 1e200]], 1), "overflows"),
        (lambda index: index.search(ROWS[:1], 1, allowed=ROWS[:, 0] > 0.5), "integers, not"),
        (lambda index: index.within(ROWS[:3], -1), "radius must be"),
        (lambda index: index.within(ROWS[:3], [1, 2]), "2 values, but there are 3"),
    ],
)
def test_bad_input_changes_nothing(call, message):
    index = in_pieces()
    before = state(index)
    with pytest.raises((ValueError, TypeError), match=message):
        call(index)
    np.testing.assert_equal(state(index), before)
    assert index.add(ROWS[:1]).tolist() == [3000]


@pytest.mark.parametrize("metric", ["precomputed", "seuclidean", "mahalanobis", "nearest", min])
def test_metrics_that_cannot_keep_the_promise_are_refused(metric):
    with pytest.raises(ValueError, match="metric="):
        Index(metric)


def test_a_failed_first_addition_does_not_set_the_width():
    index = Index()
    with pytest.raises(ValueError, match="NaN"):
        index.add([[np.nan]])
    index.add(np.empty((0, 5)))
    assert index.add(ROWS[:1]).tolist() == [0]


def test_any_layout_of_rows_and_any_ids():
    ids = np.random.default_rng(0).integers(2**63, size=3000)
    index, rows = Index(), np.asfortranarray(ROWS.astype(">f8"))
    for place in np.s_[:2900], np.s_[2900:2990], np.s_[2990:]:
        index.add(rows[place], ids.repeat(2)[::2][place])
    distances, numbers = oracle.nearest(ROWS[-12:], ROWS, 3)
    np.testing.assert_equal(index.search(rows[-12:], 3), (distances, ids[numbers]))
    assert index.search(ROWS[:0], 3)[1].shape == (0, 3)
    assert len(index.within(ROWS[:0], 1, allowed=ids)[1]) == 0


def test_named_columns_must_keep_their_order():
    frame = pytest.importorskip("pandas").DataFrame(ROWS, columns=["x", "y", "z"])
    index = Index()
    index.add(frame)
    assert index.search(frame[5:6], 1)[1] == index.search(ROWS[5:6], 1)[1] == 5
    with pytest.raises(ValueError, match="in its order"):
        index.search(frame[["y", "x", "z"]], 1)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_one_hot_rows_are_added_without_indexing_the_others_again(metric):
    rng = np.random.default_rng(0)
    rows = np.eye(100)[rng.integers(100, size=(1100, 2))].sum(axis=1)
    rows[1000::9], rows[1001::9] = 0, rng.random(100)
    index = Index(metric)
    index.add(rows[:1000])
    (first,) = layout_of(index).segments
    for piece in np.split(rows[1000:], [1, 2, 70, 90, 99]):
        index.add(piece)
    assert layout_of(index).segments[0] is first and first.backend.path == "inverted"
    index.remove(np.arange(0, 1100, 7))
    fresh, queries = NearestNeighbors(metric=metric).fit(rows[index.ids]), rows[995:1015]
    for k in 3, 200:
        distances, numbers = fresh.kneighbors(queries, k)
        np.testing.assert_equal(index.search(queries, k), (distances, index.ids[numbers]))
    numbers = fresh.radius_neighbors(queries, 1.0, sort_results=True)[1]
    np.testing.assert_equal(list(index.within(queries, 1.0)[1]), [index.ids[at] for at in numbers])


@pytest.mark.parametrize("n_before", [10, 2999])
def test_a_removed_row_cannot_overflow(n_before):
    rows = ROWS.copy()
    rows[n_before] = 1e308
    index = in_pieces(rows, metric="inner_product")
    with pytest.raises(MagnitudeError, match="1e\\+308"):
        index.search([[3, -3, 1]], 2)
    index.remove(n_before)
    rest = np.delete(rows, n_before, axis=0)
    wanted = oracle.nearest([[3, -3, 1]], rest, 2, "inner_product")[0]
    np.testing.assert_array_equal(index.search([[3, -3, 1]], 2)[0], wanted)


def test_mahalanobis_keeps_the_digits_of_columns_far_from_zero():
    rows, options = ROWS[:50] + 1e12, {"VI": np.eye(3) + 0.5}
    index = Index("mahalanobis", metric_params=options)
    for row in rows:
        index.add([row])
    wanted = oracle.nearest(rows[:5], rows, 3, "mahalanobis", **options)[0]
    np.testing.assert_allclose(index.search(rows[:5], 3)[0], wanted, atol=1e-11)


def test_mahalanobis_forgets_a_removed_row():
    index = Index("mahalanobis", metric_params={"VI": [[1]]})
    for cell in 1e20, 1, 2, 3:
        index.add([[cell]])
    index.remove(0)
    assert index.search([3], 3)[0].tolist() == [0, 1, 2]
    index.add([[1e20], [1e20 + 2**14], [1e20 + 2**15]], [1, 2, 3], replace=True)
    assert index.search([1e20], 3)[0].tolist() == [0, 2**14, 2**15]


def test_one_query_as_a_vector_gets_vectors():
    index = in_pieces()
    for query in ROWS[7], ROWS[7].tolist(), tuple(ROWS[7]):
        distances, ids = index.search(ROWS[7:8], 3)
        for found, wanted in zip(index.search(query, 3), (distances[0], ids[0]), strict=True):
            np.testing.assert_array_equal(found, wanted, strict=True)
        np.testing.assert_array_equal(index.within(query, distances[0, 2])[1], ids[0], strict=True)


def test_a_row_of_a_frame_keeps_its_column_names():
    frame = pytest.importorskip("pandas").DataFrame(ROWS, columns=["x", "y", "z"])
    index = Index()
    index.add(frame)
    assert index.search(frame.iloc[5], 1)[1].tolist() == [5]
    with pytest.raises(ValueError, match="in its order"):
        index.search(frame.iloc[5][::-1], 1)


@pytest.mark.parametrize("dtype", [bool, "int8", "int64", "float16", "float32"])
@pytest.mark.parametrize("metric", ["correlation", "jaccard"])
def test_get_gives_copies_of_the_rows_as_they_came(dtype, metric):
    rows, index = (ROWS[:200] * 3).astype(int).astype(dtype), Index(metric)
    index.add(rows[:190])
    index.add(rows[190:])
    asked = [195, 3, 195, 0]
    index.get(np.arange(200))[:] = 0
    np.testing.assert_array_equal(index.get(asked), rows[asked], strict=True)
    np.testing.assert_array_equal(index.get(7), rows[7:8], strict=True)
    assert index.get([]).shape == (0, 3)


@pytest.mark.parametrize("metric", ["cosine", "manhattan"])
@pytest.mark.parametrize("density", [0.02, 0.5])
def test_sparse_rows_are_added_without_indexing_the_others_again(metric, density):
    rows = sparse.csr_array(sparse.random(500, 90, density, random_state=0))
    index = Index(metric)
    index.add(rows[:480])
    (first,) = layout_of(index).segments
    for piece in rows[480:481].tocoo(), rows[481:490].toarray(), rows[490:]:
        index.add(piece)
    assert layout_of(index).segments[0] is first
    index.remove(np.arange(0, 500, 7))
    assert (index.get(index.ids) != rows[index.ids]).nnz == 0
    fresh = NearestNeighbors(metric=metric).fit(rows[index.ids])
    distances, numbers = fresh.kneighbors(rows[475:], 9)
    for each in index, copy.copy(index):
        np.testing.assert_equal(each.search(rows[475:], 9), (distances, index.ids[numbers]))


def test_a_child_forked_during_a_change_can_make_its_own():
    index = in_pieces()
    with index._changing.lock:
        run_in_child(lambda: index.remove(5))


def test_the_native_ids_refuse_other_arrays():
    row_ids = in_pieces()._row_ids
    for wrong in np.zeros(4, np.int32), np.zeros(4), np.zeros(8, np.int64)[::2]:
        with pytest.raises((TypeError, ValueError)):
            row_ids.to_ids(wrong)
    with pytest.raises(IndexError):
        row_ids.to_ids(np.array([3000], np.int64))


def test_few_queries_share_the_rows_of_large_segments_among_threads():
    rows = np.random.default_rng(0).standard_normal((17_000, 256), np.float32)
    index, fresh = in_pieces(rows, metric="cosine", n_jobs=2), NearestNeighbors(metric="cosine")
    wanted = fresh.fit(rows).kneighbors(rows[-30::5], 3)
    with mock.patch.object(row_sharing, "nearest_places", wraps=nearest_places) as merges:
        for _ in range(2):  # The first search shows how much work there is to share.
            np.testing.assert_equal(index.search(rows[-30::5], 3), wanted)
    assert merges.called


def test_an_index_that_is_only_searched_becomes_one_segment():
    index = in_pieces()
    index.remove(range(0, 3000, 9))
    for _ in range(10):
        index.search(ROWS[:200], 1)
    assert len(layout_of(index).parts) == 1 and layout_of(index).backend.n_rows == len(index)


def test_a_search_in_progress_sees_no_change(monkeypatch):
    index = in_pieces()
    index.remove(0)  # The search then holds the flags of the remaining rows.
    before, search = index.search(ROWS[-3:], 2), StaticIndex.nearest

    def change_then_search(*arguments, **options):
        index.remove([2999, *before[1][0, 1:]])
        index.add(ROWS[-3:])
        return search(*arguments, **options)

    monkeypatch.setattr(StaticIndex, "nearest", change_then_search)
    np.testing.assert_equal(index.search(ROWS[-3:], 2), before)


def test_threads_see_whole_changes():
    """Rows come and go in tens, so any other count is a change seen halfway."""
    index, counts, is_done = in_pieces(), [], threading.Event()

    def change():
        for _ in range(150):
            first, second = index.add(ROWS[:10]), index.add(ROWS[:10])
            index.remove(first)
        index.remove(second)

    def search():
        while not is_done.is_set():
            counts.append(len(index.within(ROWS[:1], 9)[1][0]))

    reader, *writers = threads = [threading.Thread(target=f) for f in (search, change, change)]
    for thread in threads:
        thread.start()
    for thread in writers:
        thread.join()
    is_done.set()
    reader.join()
    assert counts and not any(count % 10 for count in counts)
    assert len(index) == len(set(index.ids)) == 3000 + 2 * 1490


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
@pytest.mark.parametrize(
    "change",
    [
        lambda index: index.add(ROWS[:2]),
        lambda index: index.add(ROWS[:600]),
        lambda index: index.remove(np.arange(1000, 2990)),
        lambda index: index.add(ROWS[:3] + 1e-9, [300, 2999, 3000], replace=True),
        lambda index: index.add(ROWS[:1600], np.arange(1401, 3001), replace=True),
    ],
)
def test_a_change_that_fails_at_any_call_is_whole_or_undone(change, error):
    index = in_pieces()
    before = state(index)
    change(index)
    after = state(index)
    for n_calls in itertools.count():
        index, calls = in_pieces(), itertools.count()

        def fail(frame, event, _, calls=calls, n_calls=n_calls):
            is_ours = any(name in frame.f_code.co_filename for name in ("dynamic", "layout"))
            if is_ours and next(calls) == n_calls:
                raise error

        traced = sys.gettrace()
        try:
            sys.settrace(fail)
            change(index)
        except error:
            pass
        finally:
            sys.settrace(traced)
        np.testing.assert_equal(state(index), before if len(index) == 3000 else after)
        assert index.add(ROWS[:1])[0] >= 3000
        if next(calls) <= n_calls:
            break
    assert n_calls > 4


def test_memory_follows_the_rows_that_remain():
    rows = np.random.default_rng(0).random((2000, 64), np.float32)
    Index().add(rows)  # Modules load.
    tracemalloc.start()
    try:
        index = Index(n_jobs=1)  # A helper thread holds its last task until it next gets to run.
        ids = index.add(rows)
        for _ in range(5):
            for piece in np.split(rows, 20):
                ids = np.append(ids, index.add(piece))
                index.remove(ids[:100])
                ids = ids[100:]
                assert tracemalloc.get_traced_memory()[0] < 4 * rows.nbytes
        index.remove(ids[20:])
        assert tracemalloc.get_traced_memory()[0] < rows.nbytes / 5
    finally:
        tracemalloc.stop()
