"""Binary rows, on tables made to sit on their search's bound. test_contract.py has the rest."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import knnx
import oracle
from knnx.search import StaticIndex, pairwise, resolve_metric

METRICS = ["hamming", *oracle.BOOLEAN]
THREADS = st.sampled_from([1, 2, 3])
# Around the sizes of words, of each target's blocks and of the counters' steps and planes.
ROW_COUNTS = st.sampled_from([2100, 1, 2, 63, 65, 256, 257, 513, 1024, 1025])
COLUMN_COUNTS = st.sampled_from([40, 1, 3, 8, 13, 16, 17, 31, 32, 63, 64, 65, 130])
NEIGHBOR_COUNTS = st.sampled_from([5, 1, 2, 24, 25, 70, 600, 10**6])


def coins(rng, shape):
    return rng.random(shape) < rng.choice([0.03, 0.2, 0.5, 0.9])


def any_density(rng, shape):
    """From empty rows to full ones, so that a block's rows differ widely in their set bits."""
    return rng.random(shape) < rng.uniform(-0.1, 1.1, (shape[0], 1))


def families(rng, shape):
    """Many copies and near copies."""
    parents = coins(rng, (rng.integers(1, 30), shape[1]))
    return rng.choice(parents, shape[0]) ^ (rng.random(shape) < rng.choice([0, 1, 3]) / shape[1])


def nested(rng, shape):
    """Rows that hold one another, but for a bit: they share all that their sizes allow."""
    prefixes = np.arange(shape[1]) < rng.integers(shape[1] + 1, size=(shape[0], 1))
    return prefixes ^ (rng.random(shape) < 1 / shape[1])


def equal_sizes(rng, shape):
    """Every row sits on its block's bound, and ties decide most places."""
    return rng.random(shape).argsort(axis=1) < rng.integers(1, 5)


@st.composite
def problems(draw):
    kind = draw(st.sampled_from([coins, any_density, families, nested, equal_sizes]))
    n_rows, n_queries = draw(ROW_COUNTS), draw(st.sampled_from([8, 1, 13]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, queries = np.split(kind(rng, (n_rows + n_queries, draw(COLUMN_COUNTS))), [n_rows])
    queries[1:2], queries[2:3], queries[3:4] = False, True, rows[-1]
    return rows, queries, min(draw(NEIGHBOR_COUNTS), n_rows), rng


def bits_index(rows, metric, n_jobs=1):
    index = StaticIndex(rows, resolve_metric(metric), n_jobs)
    assert index.path == "bits"
    return index


def assert_same(found, expected):
    for found_part, expected_part in zip(found, expected, strict=True):
        assert_array_equal(found_part, expected_part)


def assert_searches(index, queries, rows, k, metric, n_jobs=1):
    """The k nearest; and all within the k-th distance, and within a hair less."""
    distances, order = oracle.nearest(queries, rows, len(rows), metric)
    assert_same(index.nearest(queries, k, n_jobs), (distances[:, :k], order[:, :k]))
    for radii in distances[:, k - 1], np.nextafter(distances[:, k - 1], 0):
        inside = distances <= radii[:, None]
        expected = distances[inside], order[inside], np.append(0, inside.sum(axis=1).cumsum())
        assert_same(index.within(queries, radii, n_jobs), expected)
        assert_array_equal(index.count_within(queries, radii, n_jobs), inside.sum(axis=1))


@pytest.mark.usefixtures("target")
class TestEachInstructionSet:
    @given(problem=problems(), n_jobs=THREADS)
    def test_searches_have_the_oracles_bits(self, problem, n_jobs):
        rows, queries, k, rng = problem
        for metric in rng.choice(METRICS, 3, replace=False):
            assert_searches(bits_index(rows, metric, n_jobs), queries, rows, k, metric, n_jobs)

    @given(problem=problems(), dtype=st.sampled_from([float, np.uint8, np.int64, np.float32]))
    def test_hamming_takes_queries_that_are_not_binary(self, problem, dtype):
        rows, queries, k, rng = problem
        others = rng.choice([2, 0.5, -1, 255], queries.shape)
        is_other = rng.random(queries.shape) < rng.choice([0, 0.05, 0.5, 1], (len(queries), 1))
        queries = np.where(is_other, others if dtype is float else abs(others), queries)
        rows, queries = rows.astype(dtype), queries.astype(dtype)
        assert_searches(bits_index(rows, "hamming"), queries, rows, k, "hamming")
        found = pairwise(queries, rows, resolve_metric("hamming"))
        assert_array_equal(found, oracle.distances(queries, rows, "hamming"))

    @given(problem=problems(), metric=st.sampled_from(METRICS), n_jobs=THREADS)
    def test_pairwise_distances_have_the_oracles_bits(self, problem, metric, n_jobs):
        rows, queries, _, _ = problem
        found = pairwise(queries, rows, resolve_metric(metric), n_jobs)
        assert_array_equal(found, oracle.distances(queries, rows, metric))

    @given(problem=problems())
    def test_the_rows_survive_pickling(self, problem):
        index = pickle.loads(pickle.dumps(bits_index(problem[0], "jaccard")))
        assert_array_equal(index.own_rows().values, problem[0])

    def test_a_tie_goes_to_the_lower_row_in_a_later_block(self):
        rows = np.random.default_rng(0).random((2100, 64)) < 0.5
        rows[0], rows[1] = True, np.arange(64) == 0  # in the last block, and in the first
        found = bits_index(rows, "jaccard").nearest(np.zeros((1, 64)), 1)
        assert_same(found, ([[1]], [[0]]))

    def test_counts_may_pass_16_bits(self):
        rows = np.random.default_rng(0).random((5, 70_000)) < [[0.01], [0.5], [0.95], [0.99], [1]]
        assert_searches(bits_index(rows, "jaccard"), rows, rows, 3, "jaccard")


@pytest.mark.parametrize("metric", oracle.BOOLEAN)
def test_boolean_metrics_agree_with_scikit_learn(metric):
    metrics = pytest.importorskip("sklearn.metrics")
    rows = (
        np.random.default_rng(0).integers(-1, 2, (20, 30)) * 2.5
    )  # Any other value than 0 is true.
    if metric == "yule":
        expected = metrics.pairwise_distances(rows != 0, metric=metric)
    else:
        expected = metrics.DistanceMetric.get_metric(metric).pairwise(rows)
    assert_allclose(knnx.pairwise_distances(rows, metric=metric), expected, rtol=1e-15)


@pytest.mark.parametrize("metric", ["jaccard", "dice", "sokalsneath", "yule"])
def test_two_empty_rows_are_at_zero(metric):
    assert_array_equal(knnx.pairwise_distances(np.zeros((2, 3)), metric=metric), np.zeros((2, 2)))


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_any_layout_gives_the_same_answer(metric):
    rows = coins(np.random.default_rng(0), (50, 70))
    expected = oracle.nearest(rows, rows, 3, metric)
    masks = (rows * np.uint8(255)).view(bool)  # True need not be stored as 1.
    for given_rows in masks, np.asfortranarray(rows), rows.repeat(2, 1)[:, ::2], rows * 1.0:
        assert_same(bits_index(given_rows, metric).nearest(given_rows, 3), expected)


def test_hamming_on_other_values_or_with_weights_is_left_to_the_tree():
    rows = np.zeros((50_000, 3))
    assert StaticIndex(rows, resolve_metric("hamming", params={"w": [1, 2, 3]})).path != "bits"
    rows[-1, -1] = 2
    assert StaticIndex(rows, resolve_metric("hamming")).path != "bits"


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_cell_that_is_not_finite_is_named(metric, value):
    rows = np.eye(4)
    spoiled = rows.copy()
    spoiled[2, 1] = value
    for call in (
        lambda: knnx.NearestNeighbors(1, metric=metric).fit(spoiled),
        lambda: knnx.NearestNeighbors(1, metric=metric).fit(rows).kneighbors(spoiled),
        lambda: knnx.pairwise_distances(spoiled, rows, metric=metric),
    ):
        with pytest.raises(ValueError, match="row 2, column 1"):
            call()


def test_an_index_takes_about_one_bit_a_cell():
    rows = coins(np.random.default_rng(0), (4096, 1024))
    assert bits_index(rows, "hamming").nbytes < 1.2 * rows.size / 8
