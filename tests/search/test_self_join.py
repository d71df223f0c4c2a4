"""The self-join that compares each pair once gives the answers of the one that does not."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import knnx
import oracle
import strategies
from knnx.search import SelfJoin, StaticIndex, pairwise, resolve_metric
from knnx.search.backends import long_jobs, self_join
from knnx.search.request import Request

pytestmark = pytest.mark.usefixtures("target")

PATHS_AND_METRICS = [
    *(("exact", name) for name in ("euclidean", "cosine", "minkowski", "hamming")),
    *(("float32", name) for name in ("euclidean", "manhattan", "hamming")),
    *(("coded", name) for name in ("euclidean", "cosine", "manhattan", "chebyshev", "minkowski")),
    ("fine", "euclidean"),
]


@pytest.fixture(autouse=True)
def joins(monkeypatch):
    """Every job is long and is joined once, in small groups. The mock records those joins."""
    monkeypatch.setattr(long_jobs, "MIN_QUERIES", 1)
    monkeypatch.setattr(long_jobs, "MIN_TERMS", 0)
    monkeypatch.setattr(self_join, "MIN_VISITED_SHARE", 0)
    monkeypatch.setattr(self_join, "MIN_GROUP", 50)
    monkeypatch.setattr(long_jobs, "join_once", spy := mock.Mock(wraps=self_join.join_once))
    return spy


def assert_same(found, expected):
    for found_part, expected_part in zip(found, expected, strict=True):
        assert_array_equal(found_part, expected_part)


def assert_joins_as_it_searches(index, k, without_self=True, n_jobs=3):
    """A mask keeps a join from comparing each pair once."""
    queries, everything = SelfJoin(without_self), np.ones(index.n_rows, bool)
    expected = index.nearest_keys(queries, k, allowed=everything)
    assert_same(index.nearest_keys(queries, k, n_jobs), expected)


@pytest.mark.parametrize(("path", "metric"), PATHS_AND_METRICS)
@settings(max_examples=max(settings().max_examples // 5, 1))
@given(
    kind=st.sampled_from(strategies.KINDS),
    n_columns=st.sampled_from([70, 9]),
    k=st.sampled_from([5, 1, 24, 70]),
    without_self=st.booleans(),
    seed=st.integers(0, 2**32),
)
def test_every_path_joins_once_to_the_same_bits(
    path, metric, joins, kind, n_columns, k, without_self, seed
):
    rows = kind(np.random.default_rng(seed), (400, n_columns))
    index = StaticIndex(rows, resolve_metric(metric, 3), path=path)
    joins.reset_mock()
    assert_joins_as_it_searches(index, k, without_self)
    assert (index.path, joins.call_count) == (path, 1)


@pytest.mark.parametrize("path", ["exact", "float32", "coded", "fine"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_row_takes_a_query_that_lies_exactly_on_its_limit(path, metric):
    """On a line every bound is tight. Most rows have two second neighbours, and want the lower."""
    places = np.random.default_rng(0).permutation(1500)
    rows = np.outer(places + 0.45, np.ones(16))
    index = StaticIndex(rows, resolve_metric(metric), path=path)
    assert_joins_as_it_searches(index, 3)


@pytest.mark.parametrize("path", ["exact", "float32", "coded", "fine"])
def test_a_lone_row_is_found_by_queries_that_do_not_want_it(path):
    """Its neighbours all lie in tight clusters, so only its own limit brings them to its leaf."""
    rng = np.random.default_rng(0)
    rows = np.repeat(rng.normal(size=(12, 16)), 100, axis=0) + rng.normal(size=(1200, 16)) / 50
    rows[::30] = rng.normal(size=(40, 16))
    index = StaticIndex(rows, resolve_metric("euclidean"), path=path)
    distances, indices = oracle.nearest(rows, rows, 6)
    assert_same(index.nearest(None, 5), (distances[:, 1:], indices[:, 1:]))


def test_a_dense_region_and_zero_rows_are_joined():
    rows = np.random.default_rng(0).random((2400, 12))
    rows[::2] = 0.3 + 1e-6 * rows[::2]
    rows[::101] = 0
    index = StaticIndex(rows, resolve_metric("cosine"), path="coded")
    assert index.backend.searcher.has_dense_regions
    assert_joins_as_it_searches(index, 7)


def test_places_on_a_sphere_are_joined():
    rows = np.random.default_rng(0).uniform(-1, 1, (600, 2)) * 0.05
    assert_joins_as_it_searches(StaticIndex(rows, resolve_metric("haversine")), 7)


def test_sums_that_overflow_only_within_a_group_are_no_error():
    """Each row has one near neighbour, and the first split parts some of those."""
    rows = np.repeat(np.arange(201.0) * 1e160, 2)[:, None]
    index = StaticIndex(rows, resolve_metric("euclidean"))
    assert_array_equal(index.nearest(None, 1)[1].ravel(), np.arange(402) ^ 1)
    with pytest.raises(ValueError, match="overflows"):
        index.nearest(None, 2)


def test_the_estimators_reach_it(joins):
    rows = np.random.default_rng(0).random((300, 20))
    fitted = knnx.NearestNeighbors().fit(rows)
    assert_same(fitted.kneighbors(rows.copy()), oracle.nearest(rows, rows, 5))
    fitted.kneighbors()
    knnx.KNeighborsTransformer().fit_transform(rows)
    knnx.LocalOutlierFactor().fit(rows)
    assert joins.call_count == 4
    changed = rows.copy()
    changed[170, 3] += 1e-9
    assert_same(fitted.kneighbors(changed), oracle.nearest(changed, rows, 5))
    assert joins.call_count == 4


@pytest.mark.parametrize("path", ["exact", "float32", "coded", "fine"])
@pytest.mark.parametrize("radius", [0, 0.1, 1])
def test_allowed_pairs_come_once_with_their_keys(path, radius):
    rng = np.random.default_rng(0)
    rows = rng.normal(1, 1, (500, 8))
    rows[rng.random(500) < 0.3] = rows[0]
    rows[::40] = 0
    metric, allowed = resolve_metric("cosine"), rng.random(500) < 0.8
    backend = StaticIndex(rows, metric, path=path).backend
    keys, pairs = backend.pair_keys_within(Request(0, float(radius), allowed, 3))
    distances, order = pairwise(rows, rows, metric), np.lexsort(pairs.T[::-1])
    wanted = np.triu(distances <= radius, 1) & np.outer(allowed, allowed)
    assert_same((pairs[order], keys[order]), (np.argwhere(wanted), distances[wanted]))
