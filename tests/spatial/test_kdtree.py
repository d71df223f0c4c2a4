"""`knnx.spatial`, against the oracle and beside SciPy."""

import pickle
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.spatial

import knnx
import oracle
from knnx import spatial
from knnx.search import pair_counts
from knnx.spatial import KDTree, cKDTree

random = np.random.default_rng(0)
POINTS, OTHERS = random.random((200, 3)), random.random((24, 3))
GRID = random.integers(0, 4, (60, 2))  # many ties, and distances that equal the radius
POWERS = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}


@pytest.fixture(params=["KDTree", "cKDTree"])
def classes(request):
    return getattr(spatial, request.param), getattr(scipy.spatial, request.param)


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    assert np.shape(ours) == np.shape(theirs)
    assert np.asarray(ours).dtype == np.asarray(theirs).dtype
    np.testing.assert_allclose(ours, theirs, rtol=1e-12)


@pytest.mark.parametrize("x", [OTHERS, OTHERS[0], OTHERS[:0], OTHERS.reshape(2, 4, 3, 3)])
@pytest.mark.parametrize("k", [1, 3, 205, np.int32(1), [1], [4, 2, 300]])
@pytest.mark.parametrize("options", [{}, {"distance_upper_bound": 0.12}, {"p": 3}])
def test_query_gives_scipys_shapes_types_and_marks(classes, x, k, options):
    ours, theirs = (kind(POINTS).query(x, k, **options) for kind in classes)
    assert_same(ours[0], theirs[0])
    assert_same(ours[1], theirs[1])


@pytest.mark.parametrize("p", POWERS)
def test_query_is_exact_whatever_eps_says(p):
    distances, indices = KDTree(GRID).query(GRID, 7, eps=10, p=p)
    expected = oracle.nearest(GRID, GRID, 7, POWERS[p])
    assert np.array_equal(distances, expected[0])
    assert np.array_equal(indices, expected[1])


def test_a_number_is_a_point_on_a_line():
    tree = KDTree([[0], [1]])
    assert tree.query(0.75, p=np.array(1)) == (0.25, 1)
    assert tree.query_ball_point(0.75, 0.5) == [1]


def test_the_upper_bound_is_exclusive():
    tree = KDTree([[0], [1]])
    assert tree.query([0], 2, distance_upper_bound=1)[1].tolist() == [0, 2]
    assert tree.query([0], 2, distance_upper_bound=0)[1].tolist() == [2, 2]


@pytest.mark.parametrize("p", POWERS)
@pytest.mark.parametrize("r", [0, 1, 2.0, np.inf])
def test_each_radius_method_finds_the_oracles_pairs(p, r):
    queries = GRID[:25] + 1
    tree, other = KDTree(queries), KDTree(GRID)
    distances = oracle.distances(queries, GRID, POWERS[p])
    near = distances <= r
    lists = [np.flatnonzero(row).tolist() for row in near]
    assert other.query_ball_point(queries, r, p).tolist() == lists
    assert other.query_ball_point(queries[0], r, p, return_sorted=True) == lists[0]
    assert other.query_ball_point(queries, r, p, return_length=True).tolist() == [*map(len, lists)]
    assert tree.query_ball_tree(other, r, p) == lists
    assert tree.count_neighbors(other, r, p) == near.sum()
    entries = {(i, j): distances[i, j] for i, j in np.argwhere(near).tolist()}
    assert tree.sparse_distance_matrix(other, r, p, "dict") == entries
    records = tree.sparse_distance_matrix(other, r, p, "ndarray").tolist()
    assert sorted(records) == [(*place, value) for place, value in entries.items()]
    pairs = np.argwhere(np.triu(oracle.distances(GRID, GRID, POWERS[p]) <= r, 1)).tolist()
    assert other.query_pairs(r, p) == set(map(tuple, pairs))
    assert sorted(other.query_pairs(r, p, output_type="ndarray").tolist()) == pairs


@pytest.mark.parametrize("r", [0.2, np.linspace(0, 0.4, 6), np.linspace(0, 0.4, 24).reshape(4, 6)])
def test_radii_are_broadcast_over_the_points(classes, r):
    x = OTHERS.reshape(4, 6, 3)
    ours, theirs = (kind(POINTS).query_ball_point(x, r) for kind in classes)
    assert ours.shape == theirs.shape
    assert ours.tolist() == theirs.tolist()
    for points, radii in (x, r), (x[0, 0], 0.3):
        assert_same(
            *(kind(POINTS).query_ball_point(points, radii, return_length=True) for kind in classes)
        )


@pytest.mark.parametrize("r", [0.3, [0.3], [0, 0.1, 0.1, 0.5, 9], []])
@pytest.mark.parametrize("cumulative", [True, False])
@pytest.mark.parametrize("weighted", [(), (0,), (1,), (0, 1)])
def test_counts_are_scipys(classes, r, cumulative, weighted, monkeypatch):
    monkeypatch.setattr(pair_counts, "BATCH_PAIRS", 500)
    monkeypatch.setattr(pair_counts, "BATCH_CELLS", 500)
    sides = enumerate([POINTS[:, 0] - 0.2, OTHERS[:, 1]])
    weights = tuple(side.copy() if i in weighted else None for i, side in sides)
    options = {"weights": weights if weighted else None, "cumulative": cumulative}
    assert_same(*(kind(POINTS).count_neighbors(kind(OTHERS), r, **options) for kind in classes))


def test_counts_come_in_the_order_of_the_radii():
    tree = KDTree([[0], [1], [3]])
    assert tree.count_neighbors(tree, [3, 0, 1]).tolist() == [9, 3, 5]
    assert tree.count_neighbors(tree, 1, weights=np.array([1, 2, 3])) == 1 + 4 + 9 + 2 * 2


@pytest.mark.parametrize("output_type", ["dok_matrix", "coo_matrix"])
def test_sparse_matrices_store_distances_of_zero(classes, output_type):
    ours, theirs = (
        kind(GRID).sparse_distance_matrix(kind(GRID[:9]), 1.5, output_type=output_type)
        for kind in classes
    )
    assert type(ours) is type(theirs)
    assert ours.nnz == theirs.nnz
    assert np.array_equal(ours.toarray(), theirs.toarray())


def test_the_other_tree_may_be_scipys(classes):
    ours, theirs = classes
    expected = theirs(POINTS).query_ball_tree(theirs(OTHERS), 0.3)
    assert ours(POINTS).query_ball_tree(theirs(OTHERS), 0.3) == expected


def test_a_tree_may_have_no_points():
    empty, full = KDTree(np.empty((0, 3))), KDTree(OTHERS)
    assert empty.query(OTHERS[0]) == (np.inf, 0)
    assert empty.query_ball_point(OTHERS[0], 9, p=1) == []
    assert full.query_ball_tree(empty, 9) == [[]] * len(OTHERS)
    assert empty.query_ball_tree(full, 9) == []
    assert empty.query_pairs(9) == set()
    assert empty.count_neighbors(full, 9, weights=(None, OTHERS[:, 0])) == 0
    assert full.sparse_distance_matrix(empty, 9, output_type="dict") == {}


def test_writing_to_the_data_changes_no_answer():
    points = POINTS.copy()
    tree = KDTree(points)
    assert tree.data is points
    points[:] = 0
    assert np.array_equal([tree.mins, tree.maxes], [POINTS.min(axis=0), POINTS.max(axis=0)])
    expected = oracle.nearest(OTHERS, POINTS, 2, "manhattan")[1]
    for each in tree, pickle.loads(pickle.dumps(tree)):
        assert np.array_equal(each.query(OTHERS, 2, p=1)[1], expected)


@pytest.mark.parametrize("data", [GRID, GRID.astype(np.float32), GRID.tolist(), pd.DataFrame(GRID)])
def test_attributes(data):
    tree = pickle.loads(pickle.dumps(cKDTree(data)))
    assert (tree.n, tree.m, tree.leafsize, tree.boxsize) == (60, 2, 16, None)
    assert tree.data.dtype == np.float64
    assert np.array_equal(tree.data, GRID)
    assert (tree.mins.tolist(), tree.maxes.tolist()) == ([0, 0], [3, 3])
    assert np.array_equal(tree.query(data, 2)[1], oracle.nearest(GRID, GRID, 2)[1])


@pytest.mark.parametrize("value", [np.nan, np.inf, None, "far"])
def test_a_bad_cell_is_named(value):
    bad = POINTS.tolist()
    bad[7][2] = value
    tree = KDTree(POINTS)
    for call in KDTree, tree.query, lambda x: tree.query_ball_point(x, 1, return_length=True):
        with pytest.raises(ValueError, match="row 7, column 2"):
            call(bad)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tree: KDTree(POINTS, None), "^leafsize must"),
        (lambda tree: tree.query([0, 0]), r"3 coordinates .* \(2,\)"),
        (lambda tree: tree.query(OTHERS, 0), "^k must"),
        (lambda tree: tree.query(OTHERS, [1, 2.5]), "^k must"),
        (lambda tree: tree.query(OTHERS, p=0), "p must be"),
        (lambda tree: tree.query(OTHERS, workers=0), "^workers must"),
        (
            lambda tree: tree.query(OTHERS, distance_upper_bound=np.nan),
            "^distance_upper_bound must",
        ),
        (lambda tree: tree.query_ball_point(OTHERS, [1, 2]), r"^r has shape \(2,\)"),
        (lambda tree: tree.query_pairs(-1), "^r must be"),
        (lambda tree: tree.query_pairs(1, output_type="list"), "output_type"),
        (lambda tree: tree.query_ball_tree(KDTree(GRID), 1), "3 and 2 coordinates"),
        (lambda tree: tree.count_neighbors(tree, [2, 1], cumulative=False), "not decrease"),
        (lambda tree: tree.count_neighbors(KDTree(POINTS), 1, weights=POINTS[:, 0]), "tuple"),
        (lambda tree: tree.count_neighbors(tree, 1, weights=[1, 2]), "has 200 points"),
        (lambda tree: tree.count_neighbors(tree, 1, weights=[1, np.nan] * 100), "row 1"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(KDTree(POINTS))


@pytest.mark.parametrize("name", ["tree", "indices", "size", "leafnode"])
def test_the_nodes_are_refused_by_name(name):
    with pytest.raises(AttributeError, match=f"KDTree has no {name}"):
        getattr(KDTree(POINTS), name)


def test_all_workers_need_a_count_of_cores_as_in_scipy(monkeypatch):
    tree = KDTree([[0], [1]])
    assert tree.query([1], workers=-1) == (0, 1)
    monkeypatch.setattr("os.cpu_count", lambda: None)
    assert tree.query([1]) == (0, 1)
    with pytest.raises(NotImplementedError, match="Pass a number"):
        tree.query([1], workers=-1)


@pytest.mark.parametrize("radius", [0.5, 4])
def test_lists_own_their_integers_whether_or_not_they_share_them(radius):
    line = np.arange(600.0)[:, None]  # Python keeps its own copies of the integers up to 256.
    lists = KDTree(line).query_ball_point(line[300:], radius)
    reach = int(radius)
    expected = [list(range(at - reach, min(at + reach + 1, 600))) for at in range(300, 600)]
    assert lists.tolist() == expected
    number = lists[10][reach]
    n_references = sys.getrefcount(number)
    del lists
    assert n_references - sys.getrefcount(number) == 2 * reach + 1


@pytest.mark.parametrize("build", [partial(cKDTree, boxsize=1), knnx.BallTree])
def test_too_many_points_are_refused_before_they_are_copied(build):
    with pytest.raises(ValueError, match="at most 2,147,483,646 rows"):
        build(np.broadcast_to(0.0, (2**31, 1000)))
