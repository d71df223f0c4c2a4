"""Periodic boxes, against a plain loop and beside SciPy."""

import pickle

import numpy as np
import pytest
import scipy.spatial

import oracle
from knnx.search import pair_counts
from knnx.spatial import cKDTree, periodic

POWERS = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
random = np.random.default_rng(0)
# (points, queries, boxsize). Tenths tie, and round differently on the two sides of a face.
CASES = {
    "even": (random.random((150, 3)), random.random((40, 3)) * 3 - 1, 1),
    "tenths": (random.integers(0, 10, (150, 2)) / 10, random.integers(0, 10, (60, 2)) / 10, 1),
    "slab": (random.random((150, 3)) * [2, 0.3, 5], random.random((40, 3)) * 2, [2, 0.3, 0]),
    "corner": (random.random((80, 2)) / 50, 1 - random.random((30, 2)) / 50, 1),
    "few": (random.random((3, 4)), random.random((20, 4)), 1),
    "line": (random.integers(0, 7, (30, 1)) * 0.1, np.arange(7)[:, None] * 0.1, 0.7),
}


@pytest.fixture(params=["images", "rings"], autouse=True)
def each_search(request, monkeypatch):
    monkeypatch.setattr(periodic, "MAX_IMAGE_AXES", 9 if request.param == "images" else 0)
    monkeypatch.setattr(pair_counts, "BATCH_PAIRS", 500)
    monkeypatch.setattr(periodic.images, "MAX_IMAGE_ROWS", 500)


def keys_and_distances(queries, points, boxsize, p):
    sizes = np.broadcast_to(boxsize, points.shape[1])
    queries = np.where(sizes > 0, queries % np.where(sizes > 0, sizes, 1), queries)
    gaps = queries[:, None] - points
    gaps = np.where(gaps > sizes / 2, gaps - sizes, np.where(gaps < -sizes / 2, gaps + sizes, gaps))
    keys = np.array([oracle.keys(0 * points[:1], own, POWERS[p])[0] for own in gaps])
    return keys, np.sqrt(keys) if p == 2 else keys


@pytest.mark.parametrize("p", POWERS)
@pytest.mark.parametrize("case", CASES)
def test_query_has_the_bits_and_order_of_the_plain_loop(case, p):
    points, queries, boxsize = CASES[case]
    tree = cKDTree(points, boxsize=boxsize)
    keys, distances = keys_and_distances(queries, points, boxsize, p)
    order = keys.argsort(kind="stable")
    distances = np.take_along_axis(distances, order, 1)
    for k in 1, 3, 7, len(points) + 2:
        for bound in np.inf, 0.2:
            found = tree.query(queries, range(1, k + 1), p=p, distance_upper_bound=bound)
            beyond = ((0, 0), (0, 9))
            expected = np.pad(distances, beyond, constant_values=np.inf)[:, :k]
            is_found = expected < bound
            assert np.array_equal(found[0], np.where(is_found, expected, np.inf))
            rows = np.where(is_found, np.pad(order, beyond)[:, :k], len(points))
            assert np.array_equal(found[1], rows)


@pytest.mark.parametrize("p", POWERS)
@pytest.mark.parametrize("case", CASES)
def test_each_radius_method_finds_the_pairs_of_the_plain_loop(case, p):
    points, queries, boxsize = CASES[case]
    tree = cKDTree(points, boxsize=boxsize)
    to_queries = keys_and_distances(queries, points, boxsize, p)[1]
    between = keys_and_distances(points, points, boxsize, p)[1]
    radii = [0, 0.1, 0.2, 0.3, 0.5, 0.7, np.inf]
    for r in radii:
        lists = [np.flatnonzero(own <= r).tolist() for own in to_queries]
        assert tree.query_ball_point(queries, r, p).tolist() == lists
        counts = tree.query_ball_point(queries, r, p, return_length=True)
        assert counts.tolist() == list(map(len, lists))
        pairs = tree.query_pairs(r, p, output_type="ndarray")
        assert sorted(pairs.tolist()) == np.argwhere(np.triu(between <= r, 1)).tolist()
    entries = tree.sparse_distance_matrix(tree, 0.3, p, "ndarray")
    assert len(entries) == (between <= 0.3).sum()
    assert np.array_equal(entries["v"], between[entries["i"], entries["j"]])
    assert tree.count_neighbors(tree, radii, p).tolist() == [(between <= r).sum() for r in radii]


def test_an_images_rounding_does_not_choose_the_neighbour():
    # The image at 1 + ulp rounds to 1, and from there the first two points seem the nearest.
    ulp, gap = 2.0**-53, 2.0**-30
    points = [[1 - gap, 0], [1 - gap, 0], [1 - ulp, gap + ulp / 2]]
    assert cKDTree(points, boxsize=[1, 0]).query([ulp, 0])[1] == 2


@pytest.mark.parametrize("case", CASES)
def test_one_query_a_call_gets_the_same_answer(case):
    points, queries, boxsize = CASES[case]
    tree = cKDTree(points, boxsize=boxsize)
    nearest, lists = tree.query(queries, 2)[1], tree.query_ball_point(queries, 0.2)
    for query, rows, within in zip(queries, nearest, lists, strict=True):
        assert np.array_equal(tree.query(query, 2)[1], rows)
        assert tree.query_ball_point(query, 0.2, return_sorted=True) == within


@pytest.mark.parametrize("p", [1.5, 2, 3])
def test_results_are_scipys(p):
    points, queries, boxsize = CASES["slab"]
    others, weights = queries % [2, 0.3, 9], points[:, 0]

    def answers(kind):
        tree = pickle.loads(pickle.dumps(kind(points, boxsize=boxsize)))
        other = kind(others, boxsize=boxsize)
        assert tree.boxsize.tolist() == boxsize
        yield from tree.query(queries, 4, p=p)
        yield from tree.query(queries[0], p=p)
        yield tree.query_ball_point(queries, queries[:, 0] / 2, p, return_length=True)
        yield np.concatenate(tree.query_ball_tree(other, 0.4, p))
        yield sorted(tree.query_pairs(0.4, p))
        yield tree.count_neighbors(other, [0.1, 0.4], p, (weights, None), cumulative=False)
        yield tree.sparse_distance_matrix(other, 0.4, p).toarray()

    for ours, theirs in zip(answers(cKDTree), answers(scipy.spatial.cKDTree), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-12)


@pytest.mark.parametrize("kind", [cKDTree, scipy.spatial.cKDTree])
def test_the_box_of_the_tree_that_is_asked_counts(kind):
    assert cKDTree([[0.05]], boxsize=1).count_neighbors(kind([[1.95]]), 0.2) == 1
    assert cKDTree([[0.05]]).count_neighbors(kind([[0.95]], boxsize=1), 0.2) == 0


def test_no_points_and_no_queries():
    none = np.empty((0, 2))
    assert cKDTree(none, boxsize=1).query([0, 0]) == (np.inf, 0)
    tree = cKDTree([[0, 0]], boxsize=1)
    assert tree.query(none)[0].shape == tree.query_ball_point(none, 1).shape == (0,)


def test_the_callers_arrays_are_left_alone():
    points, queries = np.array([[0.0], [0.5]]), np.array([[-1e-20], [1.5]])
    tree = cKDTree(points, boxsize=1)
    points[:] = 0.25
    assert tree.query(queries)[0].tolist() == [0, 0]
    assert queries.tolist() == [[-1e-20], [1.5]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cKDTree([[0, 0], [0, 1]], boxsize=1), "1 at row 1, column 1, outside the box"),
        (lambda: cKDTree([[-0.5, 0]], boxsize=1), "-0.5 at row 0, column 0, outside the box"),
        (lambda: cKDTree([[0, np.nan]], boxsize=1), "row 0, column 1"),
        (lambda: cKDTree([[0, 0]], boxsize=[1, 1, 1]), "^boxsize must"),
        (lambda: cKDTree([[0, 0]], boxsize=-1), "^boxsize must"),
        (lambda: cKDTree([[0, 0]], boxsize=np.nan), "^boxsize must"),
        (lambda: cKDTree([[0, 0]], boxsize=1).query([0, np.inf]), "row 0, column 1"),
        (lambda: cKDTree([[0, 0]], boxsize=1).query([0, np.nan]), "row 0, column 1"),
        (lambda: cKDTree([[0, 0]], boxsize=1).query([0, 0], p=0.5), "p must be at least 1"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
