"""What is particular to each metric. test_contract.py has what they share."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import knnx
import oracle
from knnx.errors import InputError, InputTypeError, MagnitudeError, NotFiniteError
from knnx.search import StaticIndex, pairwise, resolve_metric

ROWS, QUERIES = np.split(np.random.default_rng(0).gamma(2, size=(230, 5)), [200])
WEIGHTS = np.array([1, 0, 0.3, 7, 2])
LEARNED = ["seuclidean", "mahalanobis"]
SCANNED = ["canberra", "braycurtis", "nan_euclidean"]


def search(metric, rows=ROWS, queries=QUERIES, **params):
    model = knnx.NearestNeighbors(n_neighbors=3, metric=metric, metric_params=params)
    return model.fit(rows).kneighbors(queries)


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        *((name, {}) for name in [*LEARNED, "canberra", "braycurtis", "correlation"]),
        *((name, {"w": WEIGHTS}) for name in ["canberra", "braycurtis", "correlation"]),
        ("seuclidean", {"V": WEIGHTS + 1}),
        ("mahalanobis", {"VI": np.cov(QUERIES.T)}),
        ("mahalanobis", {"VI": np.diag(WEIGHTS)}),
    ],
)
def test_distances_are_scipys(metric, options):
    distance = pytest.importorskip("scipy.spatial.distance")
    expected = distance.squareform(distance.pdist(ROWS, metric, **options))
    found = knnx.pairwise_distances(ROWS, metric=metric, **options)
    assert_allclose(found, expected, rtol=1e-11, atol=1e-14)


@pytest.mark.parametrize("gap", [np.nan, -1])
def test_nan_euclidean_is_scikit_learns(gap):
    metrics = pytest.importorskip("sklearn.metrics")
    rows = np.where(ROWS > 1.5, gap, ROWS)
    expected = metrics.pairwise.nan_euclidean_distances(rows, rows[1:], missing_values=gap)
    found = knnx.pairwise_distances(rows, rows[1:], "nan_euclidean", missing_values=gap)
    assert np.isnan(found).any()
    assert_allclose(found, expected, atol=1e-7)


def test_rows_that_share_no_column_come_last_and_are_within_no_radius():
    rows = np.array([[np.nan, 1], [1e100, np.nan], [np.nan, 0], [2, 2]])
    index = StaticIndex(rows, resolve_metric("nan_euclidean"))
    distances, indices = index.nearest(np.array([[2, np.nan]]), 4)
    assert_array_equal(indices, [[3, 1, 0, 2]])
    assert_allclose(distances, [[0, 2**0.5 * 1e100, np.nan, np.nan]])
    assert index.within(np.array([[2, np.nan]]), np.inf).indices.tolist() == [3, 1]


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("metric", SCANNED)
def test_the_scan_with_three_levels_of_boxes(metric):
    rng = np.random.default_rng(0)
    rows, queries = np.split(rng.integers(-40, 200, (34_000, 2)) / 7, [33_960])
    if metric == "nan_euclidean":
        rows[::5000, 0] = queries[::9, 1] = np.nan
    index, keys = StaticIndex(rows, resolve_metric(metric)), oracle.keys(queries, rows, metric)
    order = keys.argsort(kind="stable")
    assert_array_equal(index.nearest(queries, 30)[1], order[:, :30])
    # On a lattice, many rows are at the corner of their box, where its bound is their key.
    for rank in 0, 30, 3000:
        limits = np.take_along_axis(keys, order[:, [rank]], 1)
        found = index.within_keys(queries, limits.ravel())
        assert_array_equal(np.diff(found.offsets), (keys <= limits).sum(axis=1))


@pytest.mark.parametrize("metric", LEARNED)
@pytest.mark.parametrize("scales", [[1e-40, 1, 1e3, 1e17, 1e40], [1e-100] * 5])
def test_learned_variances_make_units_irrelevant(metric, scales):
    distances, indices = search(metric, ROWS * scales, QUERIES * scales)
    assert_allclose(distances, search(metric)[0], rtol=1e-12)
    assert_array_equal(indices, search(metric)[1])


@pytest.mark.parametrize("metric", LEARNED)
def test_a_column_far_from_zero_keeps_its_digits(metric):
    rows, queries, offset = np.round(ROWS * 64), np.round(QUERIES * 64), [0, 1.7e12, 0, 0, -1e9]
    moved = search(metric, rows + offset, queries + offset)
    assert_allclose(moved[0], search(metric, rows, queries)[0], rtol=1e-12)


def test_a_constant_column_is_left_out_of_seuclidean_and_refused_by_mahalanobis():
    rows, queries = np.insert(ROWS, 2, 0.1, axis=1), np.insert(QUERIES, 2, 9, axis=1)
    assert_array_equal(search("seuclidean", rows, queries)[0], search("seuclidean")[0])
    with pytest.raises(InputError, match="no inverse"):
        search("mahalanobis", rows, queries)


@pytest.mark.parametrize("metric", [*LEARNED, *SCANNED, "correlation"])
def test_bits_ignore_layout_and_batch(metric):
    expected = search(metric)[0]
    assert_array_equal(search(metric, *map(np.asfortranarray, (ROWS, QUERIES)))[0], expected)
    assert_array_equal(search(metric, ROWS, QUERIES[7:8])[0], expected[7:8])


@pytest.mark.parametrize("metric", LEARNED)
def test_there_is_nothing_to_learn_from_no_rows(metric):
    assert knnx.pairwise_distances(ROWS, ROWS[:0], metric).shape == (200, 0)


def test_a_constant_row_is_at_correlation_distance_one():
    found = knnx.pairwise_distances([[0.1] * 3, [1, 2, 4]], metric="correlation")
    assert found.tolist() == [[1, 1], [1, 0]]


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
@pytest.mark.parametrize("magnitude", [5e-324, 1e-310, 1e-201, 1e300])
def test_weighted_angles_ignore_magnitude(metric, magnitude):
    rows, weights = np.array([[3.0, 4, 1], [-4, 3, 2], [0, 2, 7]]), [0.3, 1, 1e-3]
    found = pairwise(rows * magnitude, rows, resolve_metric(metric, params={"w": weights}))
    assert_allclose(found, oracle.distances(rows, rows, metric, w=weights), rtol=1e-12, atol=1e-28)


@pytest.mark.parametrize("metric", [*LEARNED, *SCANNED, "correlation", lambda a, b: 0])
def test_a_bad_cell_is_named(metric):
    bad = ROWS.copy()
    bad[170, 3] = np.inf if metric == "nan_euclidean" else np.nan
    for call in (
        lambda: search(metric, bad),
        lambda: search(metric, ROWS, bad),
        lambda: knnx.pairwise_distances(bad, ROWS, metric),
    ):
        with pytest.raises(NotFiniteError, match="row 170, column 3") as caught:
            call()
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    ("metric", "scale"),
    [
        *((name, 1e300) for name in LEARNED + SCANNED),
        ("nan_euclidean", 1e-150),
        ("seuclidean", 1e-170),
    ],
)
def test_an_extreme_magnitude_is_refused(metric, scale):
    with pytest.raises(MagnitudeError, match="magnitude"):
        search(metric, ROWS * scale)


@pytest.mark.parametrize(
    ("metric", "params", "message"),
    [
        ("seuclidean", {"V": WEIGHTS}, "above 0"),
        ("seuclidean", {"V": [1, 2]}, "2 variances, but X has 5"),
        ("seuclidean", {"w": WEIGHTS}, "no option w"),
        ("mahalanobis", {"VI": np.eye(4)}, "4 columns, but X has 5"),
        ("mahalanobis", {"V": np.ones((9, 9))}, "9 columns, but X has 5"),
        ("mahalanobis", {"VI": -np.eye(5)}, "negative eigenvalue"),
        ("mahalanobis", {"VI": np.where(np.eye(5), 1, 1e308)}, "negative eigenvalue"),
        ("mahalanobis", {"V": np.where(np.eye(5), 1e-300, 1e300)}, "negative eigenvalue"),
        ("mahalanobis", {"V": np.ones(5)}, "square matrix"),
        ("mahalanobis", {"V": np.ones((5, 5))}, "no inverse"),
        ("canbera", {}, "canberra"),
    ],
)
def test_bad_options(metric, params, message):
    with pytest.raises(InputError, match=message):
        search(metric, **params)


def test_a_function_gets_the_query_first_and_every_option():
    def uphill(query, row, p):
        return p * max(row[0] - query[0], 0) + max(query[0] - row[0], 0)

    model = knnx.KNeighborsRegressor(2, metric=uphill, metric_params={"p": 10}, weights="distance")
    assert model.fit([[0], [3], [9]], [0, 6, 99]).predict([[2]]) == pytest.approx(1)
    distances, indices = search(uphill, [[0], [3], [9]], [[2]], p=10)
    assert (distances.tolist(), indices.tolist()) == ([[2, 10, 70]], [[0, 1, 2]])


def test_a_function_must_return_a_number():
    with pytest.raises(InputError, match="NaN or None for query 1 and training row 2"):
        search(lambda a, b: np.nan if a[0] + b[0] == 15 else 1, [[0], [3], [9]], [[2], [6]])
    with pytest.raises(InputTypeError, match="one number"):
        search(np.subtract)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in ["euclidean", "manhattan", "chebyshev", "canberra", "braycurtis"]),
        ("minkowski", {"p": 3}),
        ("minkowski", {"p": 2, "w": WEIGHTS}),
        ("seuclidean", {"V": WEIGHTS + 1}),
        ("mahalanobis", {"V": np.cov(ROWS.T)}),
        ("pyfunc", {"func": lambda a, b, by: by * abs(a - b).sum(), "by": 3}),
    ],
)
def test_a_distance_metric_object(name, options):
    metric = pytest.importorskip("sklearn.metrics").DistanceMetric.get_metric(name, **options)
    expected = np.sort(metric.pairwise(QUERIES, ROWS))[:, :3]
    assert_allclose(search(metric)[0], expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("metric", "params", "expected"),
    [
        ("euclidean", {}, [1, 4, 16]),
        ("manhattan", {"w": [8, 1, 0]}, [8, 2, 0]),
        ("minkowski", {"p": 3}, [1, 8, 64]),
        ("chebyshev", {}, [0, 0, 1]),
        ("chebyshev", {"w": [4, 1, 1]}, [1, 0, 1]),
        ("hamming", {}, [1, 1, 1]),
        ("canberra", {}, [1 / 3, 2 / 4, 4 / 6]),
        ("seuclidean", {"V": [1, 4, 1]}, [1, 1, 16]),
        ("mahalanobis", {"VI": np.diag([1, 4, 1])}, [1, 16, 16]),
        ("nan_euclidean", {"missing_values": 3}, [1, 0, 16]),
    ],
)
def test_each_columns_share_of_a_distance(metric, params, expected):
    query, rows = np.ones(3), np.array([[2.0, 3, 5], [1, 1, 1]])
    shares = resolve_metric(metric, params=params).column_shares(query, rows, np.arange(3))
    assert_allclose(shares, [np.divide(expected, sum(expected)), [0, 0, 0]], atol=1e-15)


def test_a_function_may_return_infinity():
    rows = np.arange(4.0)[:, None]
    metric = resolve_metric(lambda a, b: np.inf if b[0] % 2 else abs(a[0] - b[0]))
    index, expected = StaticIndex(rows, metric), [0, 2, np.inf, np.inf]
    distances, indices = index.nearest(rows[:1], 4)
    assert (distances.tolist(), indices.tolist()) == ([expected], [[0, 2, 1, 3]])
    assert index.within(rows[:1], np.inf).distances.tolist() == expected
    assert index.count_within(rows[:1], 1e300) == 2
    assert pairwise(rows[:1], rows, metric).tolist() == [[0, np.inf, 2, np.inf]]


def test_a_mark_for_gaps_is_rounded_as_the_cells_were():
    def distance(mark, cell, dtype):
        rows = np.array([[cell, 0], [1, 1]], dtype)
        return pairwise(rows, rows, resolve_metric("nan_euclidean", 2, {"missing_values": mark}))

    assert distance(-999.9, -999.9, np.float32)[0, 1] == np.sqrt(2)
    assert distance(1e6, 1, np.float16)[0, 1] == 1
    with pytest.raises(ValueError, match="inf"):
        distance(1e6, np.inf, np.float16)


def test_a_function_that_writes_to_its_rows_harms_nothing():
    rows = np.arange(6.0).reshape(3, 2)
    metric = resolve_metric(lambda a, b: np.abs(np.subtract(b, a, out=b)).sum())
    index = StaticIndex(rows, metric)
    for call in lambda: index.nearest(rows, 1), lambda: pairwise(rows, rows, metric):
        with pytest.raises(ValueError, match="wrote to a row"):
            call()
    assert rows.ravel().tolist() == index.own_rows().values.ravel().tolist() == [*range(6)]


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("euclidean", "w"),
        ("seuclidean", "V"),
        ("mahalanobis", "VI"),
        ("nan_euclidean", "missing_values"),
    ],
)
def test_an_option_that_is_no_number_is_named(name, option):
    with pytest.raises(ValueError, match=f"metric_params=, {option} takes numbers, not '\\?'"):
        resolve_metric(name, 2, {option: "?"})
