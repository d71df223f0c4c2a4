"""`KDTree` and `BallTree`, against the oracle and beside scikit-learn's."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

import knnx
import oracle

random = np.random.default_rng(0)
ROWS, QUERIES = random.random((150, 2)), random.random((20, 2))
GRID = random.integers(0, 4, (60, 2))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("KDTree", {}),
        ("BallTree", {"p": 3, "w": np.array([0.5, 2])}),
        ("KDTree", {"metric": "infinity"}),
        ("BallTree", {"metric": "haversine"}),
        ("BallTree", {"metric": "mahalanobis", "V": np.cov(ROWS.T)}),
        ("BallTree", {"metric": "pyfunc", "func": math.dist}),
    ],
)
def test_results_are_scikit_learns(name, options):
    neighbors = pytest.importorskip("sklearn.neighbors")
    theirs = getattr(neighbors, name)(ROWS, 5, **options)
    ours = pickle.loads(pickle.dumps(getattr(knnx, name)(ROWS, 5, **options)))
    radii = np.linspace(0, 0.3, len(QUERIES))
    for call in [
        lambda tree: tree.query(QUERIES),
        lambda tree: tree.query(QUERIES, 4, return_distance=False),
        lambda tree: np.concatenate(tree.query_radius(QUERIES, 0.2, True, sort_results=True)),
        lambda tree: [np.sort(rows) for rows in tree.query_radius(QUERIES, radii)],
        lambda tree: tree.query_radius(QUERIES, radii, count_only=True),
        lambda tree: tree.two_point_correlation(QUERIES, radii),
        lambda tree: np.asarray(tree.data),
        lambda tree: tree.get_arrays()[0],
    ]:
        for actual, expected in zip(call(ours), call(theirs), strict=True):
            assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
            np.testing.assert_allclose(actual, expected, rtol=1e-10)


def test_ties_come_in_training_order_and_the_radius_is_inclusive():
    tree = knnx.KDTree(GRID)
    assert np.array_equal(tree.query(GRID, 9), oracle.nearest(GRID, GRID, 9))
    distances = oracle.distances(GRID, GRID)
    expected = [(distances <= radius).sum() for radius in (2, 0, 1)]
    assert tree.two_point_correlation(GRID, [2, 0, 1]).tolist() == expected


def test_an_inner_product_takes_a_negative_radius():
    tree = knnx.BallTree([[1], [2], [3]], metric="inner_product")
    assert tree.query_radius([[1]], -2)[0].tolist() == [2, 1]


def test_the_rows_are_copied():
    rows = ROWS.copy()
    tree = knnx.BallTree(rows)
    rows[:] = 0
    assert np.array_equal(tree.data, ROWS)
    assert not tree.data.flags.writeable
    assert np.array_equal(tree.query(QUERIES, 3), oracle.nearest(QUERIES, ROWS, 3))


@pytest.mark.parametrize("value", [np.nan, np.inf, None, "far"])
def test_a_bad_cell_is_named(value):
    bad = ROWS.tolist()
    bad[7][1] = value
    tree = knnx.KDTree(ROWS)
    for call in [
        knnx.BallTree,
        tree.query,
        lambda X: tree.query_radius(X, np.linspace(1, 0, len(X))),
        lambda X: tree.two_point_correlation(X, 1),
    ]:
        with pytest.raises(ValueError, match="row 7, column 1"):
            call(bad)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tree: knnx.KDTree(ROWS[:0]), "no rows"),
        (lambda tree: knnx.KDTree(ROWS, 0), "^leaf_size must"),
        (lambda tree: knnx.KDTree(ROWS, metric="precomputed"), "features, not distances"),
        (lambda tree: knnx.KDTree(ROWS, leafsize=3), "no option leafsize"),
        (lambda tree: tree.query(QUERIES, 151), "from 1 to the 150 rows"),
        (lambda tree: tree.query([[0, 0, 0]]), "3 columns, but the tree has 2"),
        (lambda tree: tree.query_radius(QUERIES, [1, 2]), "2 values, but there are 20"),
        (lambda tree: tree.query_radius(QUERIES, 1, True, True), "count_only"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(knnx.KDTree(ROWS))


def test_what_is_left_out_is_refused_by_name():
    tree = knnx.BallTree(ROWS)
    for name in "get_tree_stats", "node_data":
        with pytest.raises(AttributeError, match=f"BallTree has no {name}"):
            getattr(tree, name)
    _, _, node_data, node_bounds = tree.get_arrays()
    for read in lambda: node_data["is_leaf"], lambda: np.asarray(node_bounds):
        with pytest.raises(NotImplementedError, match="node_data or node_bounds"):
            read()


def test_a_frame_with_its_columns_in_another_order_is_refused():
    rows = pd.DataFrame({"lat": [0, 5], "lon": [5, 0]})
    tree = knnx.KDTree(rows)
    assert tree.query(rows)[1].tolist() == tree.query(rows.to_numpy())[1].tolist() == [[0], [1]]
    with pytest.raises(ValueError, match="in the tree's order"):
        tree.query(rows[["lon", "lat"]])
