"""`StaticIndex.extended` gives the index of all the rows."""

import pickle

import numpy as np
import pytest

from knnx.errors import NotFiniteError
from knnx.search import StaticIndex, resolve_metric

CUTS = [200, 220, 221, 222, 260, 261, 275, 600, 610]


def table(n_rows, n_columns=2, top=4):
    return np.random.default_rng(0).integers(0, top, (n_rows, n_columns)).astype(float)


def grow(rows, metric):
    """The index at each of the cuts."""
    indexes = [StaticIndex(rows[: CUTS[0]], resolve_metric(metric))]
    for stop in CUTS[1:]:
        indexes.append(indexes[-1].extended(rows[indexes[-1].n_rows : stop]))
    return indexes


def assert_same_answers(index, fresh, queries):
    for asked, k in (queries, 3), (queries, 40), (None, 3):
        np.testing.assert_equal(index.nearest(asked, k), fresh.nearest(asked, k))
    allowed = np.arange(index.n_rows) % 3 == 2
    for ask in "within", "count_within":
        found, wanted = (getattr(x, ask)(queries, 0.5, allowed=allowed) for x in (index, fresh))
        np.testing.assert_equal(found, wanted)


@pytest.mark.parametrize(
    ("metric", "n_columns"),
    [("euclidean", 2), ("cosine", 40), ("haversine", 2), ("canberra", 3), ("jaccard", 9)],
)
def test_every_stage_answers_as_a_fresh_index(metric, n_columns, target):
    rows = table(CUTS[-1], n_columns, top=2 if metric == "haversine" else 4)
    indexes = grow(rows, metric)
    assert max(len(index.layout.parts) for index in indexes) >= 2
    for index in (*indexes[::2], pickle.loads(pickle.dumps(indexes[-1]))):
        fresh = StaticIndex(rows[: index.n_rows], resolve_metric(metric))
        assert_same_answers(index, fresh, rows[-5:])


def test_hamming_leaves_the_bits_path_when_a_row_is_not_binary():
    rows = table(CUTS[-1], 9, top=2)
    rows[260, 0] = 2
    indexes = grow(rows, "hamming")
    assert [index.path == "bits" for index in indexes[4:6]] == [True, False]
    assert_same_answers(indexes[6], StaticIndex(rows[:275], resolve_metric("hamming")), rows[:5])


def test_sparse_and_dense_rows_may_follow_each_other():
    sparse = pytest.importorskip("scipy.sparse")
    rows, metric = table(90, 300, top=100) // 99, resolve_metric("manhattan")
    index = StaticIndex(sparse.csr_array(rows[:50]), metric)
    index = index.extended(rows[50:60].astype(np.float16)).extended(sparse.coo_matrix(rows[60:]))
    assert index.path == "inverted"
    assert_same_answers(index, StaticIndex(rows, metric), rows[:5])


def test_errors_count_within_the_new_rows():
    index = StaticIndex(np.zeros((9, 2)), resolve_metric("euclidean"))
    with pytest.raises(NotFiniteError, match="row 1, column 0"):
        index.extended(np.array([[1, 1], [np.nan, 1]]))


def test_two_indexes_may_grow_from_one():
    rows, metric = np.random.default_rng(0).random((103, 3)), resolve_metric("euclidean")
    base = StaticIndex(rows[:100], metric).extended(rows[100:101])
    one, other = base.extended(rows[101:102]), base.extended(rows[102:])
    assert one.layout.tail and one.layout.segments is base.layout.segments
    for index, own in (base, rows[:101]), (one, rows[:102]), (other, np.delete(rows, 101, 0)):
        assert_same_answers(index, StaticIndex(own, metric), rows[-3:])


def test_mahalanobis_answers_as_a_fresh_fit_when_rows_move_its_origin():
    rows = np.random.default_rng(0).normal([1e9, 5], size=(300, 2))
    rows[200:, 0] -= 1e9
    metric = resolve_metric("mahalanobis", params={"VI": [[2, 1], [1, 3]]})
    index = StaticIndex(rows[:1], metric)
    for stop in 2, 3, 50, 200, 201, 300:
        index = pickle.loads(pickle.dumps(index)).extended(rows[index.n_rows : stop])
        assert_same_answers(index, StaticIndex(rows[:stop], metric), rows[stop - 2 : stop])


def test_no_rows_add_no_segment():
    index = StaticIndex(np.eye(3), resolve_metric("euclidean"))
    assert index.extended(np.empty((0, 3)), 1).backend is index.backend
