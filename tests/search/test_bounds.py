"""Inputs on which each of the tree's bounds is tight, so that any less slack loses a row."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from knnx.search import SelfJoin, StaticIndex, pairwise, resolve_metric

pytestmark = pytest.mark.usefixtures("target")


def assert_same(found, expected):
    for found_part, expected_part in zip(found, expected, strict=True):
        assert_array_equal(found_part, expected_part)


def assert_rows_on_the_radius_count(rows, query, metric, path="coded"):
    """One query a call, with each row's distance as the radius in turn."""
    index = StaticIndex(rows, resolve_metric(metric), path=path)
    assert index.path == path
    distances = np.sort(oracle.distances(query[None], rows, metric)[0])
    counts = [index.count_within(query[None], radius)[0] for radius in distances]
    assert_array_equal(counts, distances.searchsorted(distances, "right"))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("offset", [0, 1e5], ids=["rounded sums", "rounded cells"])
@pytest.mark.parametrize(("path", "n_columns"), [("float32", 140), ("exact", 30)])
def test_float32_rounding_rules_out_no_row_on_the_radius(metric, offset, path, n_columns):
    rows = np.random.default_rng(0).random((300, n_columns))
    rows[::7] += offset  # A few rows, far from the origin that the others set.
    queries = rows[:70:7] + 0.01
    distances = np.sort(oracle.distances(queries, rows, metric))
    index = StaticIndex(rows, resolve_metric(metric), path=path)
    assert index.path == path
    for rank in range(30):
        assert (index.count_within(queries, distances[:, rank]) > rank).all()


@pytest.mark.parametrize("place", [0.45, 100.1, 300.45, 450.8, 599.45])
def test_coarse_codes_rule_out_no_row_on_the_radius(place):
    """On a line the triangle inequality is tight."""
    rows = np.outer(np.arange(600.0), np.ones(128))
    assert_rows_on_the_radius_count(rows, np.full(128, place), "euclidean")


@pytest.mark.parametrize("place", [0.45, 300.45, 599.45, 1e5])
@pytest.mark.parametrize("n_columns", [8, 5000], ids=["rounded scores", "rounded cells"])
def test_fine_codes_rule_out_no_row_on_the_radius(place, n_columns):
    """All of a row's cells round alike, so its error lies along the line."""
    rows = np.outer(np.arange(0.0, 600, 4), np.ones(n_columns))
    assert_rows_on_the_radius_count(rows, np.full(n_columns, place), "euclidean", "fine")


@pytest.mark.parametrize("sign", [1, -1])
def test_a_rows_rounding_rules_out_no_inner_product(sign):
    """Each row's error is parallel to the query, so Cauchy-Schwarz is tight."""
    rows = np.outer(np.random.default_rng(0).random(400), np.ones(16))
    assert_rows_on_the_radius_count(rows, np.full(16, float(sign)), "inner_product")


def test_a_querys_rounding_rules_out_no_inner_product():
    """Rows are on the grid. The query's small cells round to 0, and make up the last row's key."""
    rows = np.zeros((400, 32))
    rows[-31:, 1:] = np.tri(31)
    assert_rows_on_the_radius_count(rows, np.append(1, np.full(31, 0.002)), "inner_product")


@pytest.mark.parametrize("k", [1, 6, 12, 20])
@pytest.mark.parametrize("size", [1, 1e-44, 1e-60], ids=["normal", "subnormal", "underflow"])
def test_a_first_limit_in_float32_rules_out_no_neighbor(k, size):
    """The block's keys differ, but all round down to one float32."""
    nearest_float32 = float(np.float32(size)) or size
    rows = nearest_float32 * (1 + 1e-9 * np.random.default_rng(k).random((60, 1)))
    query = np.zeros((1, 1))
    index = StaticIndex(rows, resolve_metric("manhattan"), path="exact")
    assert_same(index.nearest(query, k), oracle.nearest(query, rows, k, "manhattan"))


@pytest.mark.parametrize("size", [1e-12, 1e-7, 1e-3, 0.02, 0.05, 1])
@pytest.mark.parametrize("centre", [(0, 0), (0.9, 3.14), (1.57, -2), (-1.2, 6.28)])
def test_haversine_has_the_oracles_digits_and_order_at_every_scale(size, centre):
    rows = centre + size * np.random.default_rng(0).uniform(-1, 0, (400, 2))
    rows[:, 0] = np.maximum(rows[:, 0], -1.5)
    rows[::3, 1] -= 2 * np.pi  # the same places, a turn away
    metric = resolve_metric("haversine")
    distances = pairwise(rows, rows, metric)
    assert_allclose(distances, oracle.distances(rows, rows, "haversine"), rtol=1e-14)
    order = distances.argsort(kind="stable")[:, :12]
    expected = np.take_along_axis(distances, order, 1), order
    index = StaticIndex(rows, metric)
    assert_same(index.nearest(rows, 12), expected)
    assert_same(index.nearest(SelfJoin(without_self=False), 12), expected)
    assert (index.count_within(rows, expected[0][:, -1]) >= 12).all()


@pytest.mark.parametrize("k", [1, 5, 20])
def test_haversine_orders_rows_by_angle_where_their_chords_disagree(k):
    """The rows lie on a ring so thin that rounding decides the order of their chords."""
    rng = np.random.default_rng(k)
    query, bearings = np.array([[0.7, 0.3]]), rng.uniform(0, 2 * np.pi, 60)
    rows = query + 1e-9 * np.column_stack([np.cos(bearings), np.sin(bearings) / np.cos(0.7)])
    metric = resolve_metric("haversine")
    order = pairwise(query, rows, metric).argsort(kind="stable")[:, :k]
    assert_array_equal(StaticIndex(rows, metric).nearest(query, k)[1], order)
