"""Every path, instruction set and thread count against the oracle."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import oracle
import strategies
from knnx.search import StaticIndex, pairwise, resolve_metric
from knnx.search.backends import radius as radius_batches
from strategies import KINDS, problems

pytestmark = pytest.mark.usefixtures("target")

BIT_EXACT = ["euclidean", "manhattan", "chebyshev", "hamming"]
OTHERS = [("cosine", 2), *(("minkowski", p) for p in (0.5, 1.5, 3, 7, 200))]
THREADS = st.sampled_from([1, 2, 3])


def indexes(rows, metric, weights=None, p=2, n_jobs=1):
    resolved = resolve_metric(metric, p, {"w": weights})
    exact, coded = (StaticIndex(rows, resolved, n_jobs, path) for path in ("exact", "coded"))
    # Hamming has no codes, and nor have rows that may be narrower than a vector.
    counted = rows if weights is None else rows[:, weights > 0]
    is_empty = metric == "cosine" and not counted.any()  # Zero rows stay out of the tree.
    assert exact.path == "exact"
    assert coded.path == "coded" or metric == "hamming" or counted.shape[1] < 8 or is_empty
    return [exact, coded] if coded.path == "coded" else [exact]


def assert_same(found, expected):
    for found_part, expected_part in zip(found, expected, strict=True):
        assert_array_equal(found_part, expected_part)


def assert_within(index, queries, radius, distances, order, n_jobs=1):
    """`distances` and `order` list every row for each query, nearest first."""
    inside = distances <= radius
    expected = distances[inside], order[inside], np.append(0, inside.sum(axis=1).cumsum())
    assert_same(index.within(queries, radius, n_jobs), expected)


@pytest.mark.parametrize("kind", KINDS)
@given(data=st.data(), metric=st.sampled_from(BIT_EXACT[:2] * 2 + BIT_EXACT[2:]), n_jobs=THREADS)
def test_nearest_rows_have_the_oracles_bits(kind, data, metric, n_jobs):
    rows, queries, k, weights = data.draw(problems([kind]))
    expected = oracle.nearest(queries, rows, k, metric, w=weights)
    for index in indexes(rows, metric, weights, n_jobs=n_jobs):
        assert_same(index.nearest(queries, k, n_jobs), expected)


@pytest.mark.parametrize("metric", BIT_EXACT)
@given(problem=problems(), n_jobs=THREADS)
def test_a_radius_on_a_rows_distance_takes_that_row_in(metric, problem, n_jobs):
    rows, queries, k, weights = problem
    distances, order = oracle.nearest(queries, rows, len(rows), metric, w=weights)
    for index in indexes(rows, metric, weights):
        for radius in distances[0, k - 1], np.nextafter(distances[0, k - 1], 0):
            assert_within(index, queries, radius, distances, order, n_jobs)


@given(problem=problems(), metric=st.sampled_from(BIT_EXACT), n_jobs=THREADS)
def test_pairwise_distances_have_the_oracles_bits(problem, metric, n_jobs):
    rows, queries, _, weights = problem
    found = pairwise(queries, rows, resolve_metric(metric, params={"w": weights}), n_jobs)
    assert_array_equal(found, oracle.distances(queries, rows, metric, w=weights))


@given(
    problem=problems([strategies.uniform, strategies.lattice, strategies.clusters]),
    dtype=st.sampled_from(["f2", "f4", ">f4", "i1", "i4", "i8", "?"]),
    metric=st.sampled_from(BIT_EXACT),
)
def test_narrow_input_is_taken_as_float64(problem, dtype, metric):
    rows, queries = (np.clip(part * 3, -99, 99).astype(dtype) for part in problem[:2])
    expected = oracle.nearest(queries, rows, problem.k, metric)
    for index in indexes(rows, metric):
        assert_same(index.nearest(queries, problem.k), expected)


def check_rounded_metric(rows, queries, k, metric, p=2, weights=None):
    """The distances are close to the oracle's, and each path returns their very bits."""
    expected = oracle.distances(queries, rows, metric, p=p, w=weights)
    distances = pairwise(queries, rows, resolve_metric(metric, p, {"w": weights}))
    assert_allclose(distances, expected, rtol=1e-12, atol=1e-14 if metric == "cosine" else 0)
    order = np.argsort(distances, axis=1, kind="stable")
    distances = np.take_along_axis(distances, order, 1)
    for index in indexes(rows, metric, weights, p):
        assert_same(index.nearest(queries, k, 2), (distances[:, :k], order[:, :k]))
        assert_within(index, queries, distances[0, k - 1], distances, order)


@pytest.mark.parametrize(("metric", "p"), OTHERS)
@given(problem=problems(columns=st.sampled_from([9, 1, 2, 3, 8, 17, 40])))
def test_other_metrics_match_the_oracle(metric, p, problem):
    rows, queries, k, weights = problem
    check_rounded_metric(rows[:700], queries[:20], min(k, 700), metric, p, weights)


@given(
    problem=problems(
        [strategies.uniform, strategies.lattice, strategies.duplicates], columns=st.just(2)
    ),
    scale=st.sampled_from([0.35, 0.01, 1e-6, 1e-10]),
)
def test_haversine_matches_the_oracle(problem, scale):
    rows, queries = (np.clip(part, -2, 2) * [scale, 2 * scale] + [0.1, 3] for part in problem[:2])
    check_rounded_metric(rows, queries, problem.k, "haversine")


@given(problem=problems([strategies.lattice], st.integers(1, 4)), share=st.sampled_from([0.3, 1]))
def test_zero_rows_are_at_cosine_distance_one(problem, share):
    rows, queries, k = problem.rows - 1, problem.queries - 1, problem.k
    rows[: int(len(rows) * share)] = queries[0] = 0
    check_rounded_metric(rows, queries[::-1], k, "cosine")
    for index in indexes(rows, "cosine"):
        assert_same(index.nearest(queries[:1], k), ([[1] * k], [range(k)]))


@pytest.mark.parametrize("magnitude", [5e-324, 1e-200, 1e-101, 1e-99, 1e99, 1e101, 1e200, 4e307])
def test_cosine_ignores_magnitude(magnitude):
    rows = np.array([[3.0, 4], [-4, 3], [0, 2]])
    found = pairwise(rows * magnitude, rows, resolve_metric("cosine"))
    assert_allclose(found, oracle.distances(rows, rows, "cosine"), rtol=1e-12, atol=1e-30)


@pytest.mark.parametrize("metric", BIT_EXACT[:3])
@pytest.mark.parametrize(("n_columns", "offset"), [(8, 0.45), (8, -0.45), (3001, 0)])
def test_each_row_in_turn_is_alone_on_the_radius(metric, n_columns, offset):
    """On a line the triangle inequality is tight, and on long rows float32 scores cancel."""
    rows = np.outer(np.arange(256.0), np.ones(n_columns))
    queries = rows[[1, 100, 254]] + offset
    distances, order = oracle.nearest(queries, rows, len(rows), metric)
    for index in indexes(rows, metric):
        for radius in np.unique(distances[:, : 256 if offset else 12]):
            assert_within(index, queries, radius, distances, order)


def test_a_radius_whose_square_overflows_drops_no_row_silently():
    for index in indexes(np.array([[0.0] * 8, [1e160] * 8]), "euclidean"):
        with pytest.raises(ValueError, match=r"magnitude of 1e\+160"):
            index.within(np.zeros((1, 8)), 1e200)


def test_a_radius_batch_that_finds_too_much_is_taken_in_parts(monkeypatch):
    monkeypatch.setattr(radius_batches, "BATCH_RESULTS", 40)
    monkeypatch.setattr(radius_batches, "PROBE_QUERIES", 8)
    rows, queries = np.split(np.random.default_rng(0).normal(size=(750, 8)), [700])
    distances, order = oracle.nearest(queries, rows, len(rows))
    for index in indexes(rows, "euclidean"):
        assert_within(index, queries, 3, distances, order, 2)


@pytest.mark.parametrize("latitude", [1.5, np.pi / 2 - 1e-5])
def test_haversine_between_opposite_points(latitude):
    rows, queries = np.split(1e-6 * np.random.default_rng(0).normal(size=(2000, 2)), [1000])
    rows, queries = np.add(rows, [latitude, 1]), np.add(queries, [-latitude, 1 + np.pi])
    distances = pairwise(queries, rows, resolve_metric("haversine"))
    for index in indexes(rows, "haversine"):
        assert_array_equal(index.nearest(queries, 3)[1], distances.argsort(kind="stable")[:, :3])


@pytest.mark.parametrize(
    ("rows", "fault"),
    [([[1.35, 103.8], [1.14, 101.7]], "longitude"), (np.radians([[103.8, 1.35]]), "latitude")],
    ids=["degrees", "swapped"],
)
def test_haversine_refuses_what_is_no_place_on_the_sphere(rows, fault):
    with pytest.raises(ValueError, match=f"radians, and got a {fault}"):
        indexes(np.array(rows), "haversine")
    indexes(np.radians([[90, 360], [-90, -180]], dtype=np.float32), "haversine")


def test_copies_of_two_adjacent_floats_are_stored_once():
    rows = np.repeat([[0.3], [0.1 + 0.2]], [3000, 7000], axis=0)
    assert indexes(rows, "euclidean")[0].nbytes < 0.6 * rows.nbytes
