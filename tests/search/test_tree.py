"""What is particular to the tree: its three paths and its cell types."""

import pickle
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import oracle
import strategies
from knnx.errors import NotFiniteError
from knnx.search import StaticIndex, resolve_metric
from knnx.search.backends import query_order, row_sharing
from strategies import problems

pytestmark = pytest.mark.usefixtures("target")

PATHS = "exact", "float32", "coded", "fine"
BIT_EXACT = "euclidean", "manhattan", "chebyshev", "hamming"
CELL_TYPES = "f8", "f4", "f2", "i2", "u2", "i1", "u1"
WIDE_ENOUGH = st.sampled_from([8, 9, 33, 129, 137, 270])  # around the widths of a strip


def assert_same(found, expected):
    for found_part, expected_part in zip(found, expected, strict=True):
        assert_array_equal(found_part, expected_part)


def spy_on_merges():
    """Threads that shared out the rows have their answers merged."""
    return mock.patch.object(row_sharing, "nearest_places", wraps=row_sharing.nearest_places)


@given(problem=problems(columns=WIDE_ENOUGH), metric=st.sampled_from(BIT_EXACT))
def test_the_float32_path_has_the_oracles_bits(problem, metric):
    rows, queries, k, weights = problem
    index = StaticIndex(rows, resolve_metric(metric, params={"w": weights}), path="float32")
    assert index.path == "float32" or (weights > 0).sum() < 8
    assert_same(index.nearest(queries, k), oracle.nearest(queries, rows, k, metric, w=weights))


@pytest.mark.parametrize("dtype", CELL_TYPES)
@given(
    problem=problems([strategies.uniform, strategies.lattice], WIDE_ENOUGH),
    metric=st.sampled_from(["euclidean", "manhattan", "cosine", "minkowski"]),
    path=st.sampled_from(PATHS),
)
def test_rows_in_their_own_type_have_the_bits_of_float64(dtype, problem, metric, path):
    signs = 1 if dtype[0] == "u" else -1
    rows = (signs * np.clip(problem.rows[:200] * 9, 0, 99)).astype(dtype)
    queries, k = problem.queries[:8] * 9, min(problem.k, len(rows))
    resolved = resolve_metric(metric, 3)
    index = StaticIndex(rows, resolved, path=path)
    expected = StaticIndex(rows.astype(float), resolved, path="exact").nearest(queries, k)
    assert_same(index.nearest(queries, k), expected)
    stored = pickle.loads(pickle.dumps(index)).own_rows().values
    assert stored.dtype == dtype
    assert_array_equal(stored, rows)


def test_every_float16_is_widened_exactly():
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    finite = values[np.isfinite(values)]
    index = StaticIndex(finite[:, None], resolve_metric("manhattan"))
    assert_array_equal(index.own_rows().values[:, 0], finite)
    for fault in np.inf, -np.inf, np.nan:
        with pytest.raises(NotFiniteError, match="row 1"):
            StaticIndex(np.array([[0], [fault]], np.float16), resolve_metric("manhattan"))


@pytest.mark.parametrize(
    ("n_columns", "n_free_columns", "dtype", "path"),
    [
        (3, 3, "f8", "exact"),
        (64, 64, "f8", "coded"),
        (64, 1, "f8", "exact"),
        (64, 1, "f4", "float32"),
    ],
)
def test_codes_are_chosen_only_where_boxes_rule_out_little(n_columns, n_free_columns, dtype, path):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(5000, n_free_columns)) @ rng.normal(size=(n_free_columns, n_columns))
    assert StaticIndex(rows.astype(dtype), resolve_metric("euclidean")).path == path


@given(
    problem=problems(columns=st.sampled_from([128, 131, 300])),
    metric=st.sampled_from(["euclidean", "cosine"]),
    share_allowed=st.sampled_from([1, 0.5]),
    n_jobs=st.sampled_from([1, 3]),
)
def test_one_query_at_a_time_has_the_bits_of_a_batch(problem, metric, share_allowed, n_jobs):
    """Single queries alone use the coarse codes, and here their threads share out the rows."""
    rows, queries, k, weights = problem
    allowed = np.random.default_rng(0).random(len(rows)) < share_allowed
    resolved = resolve_metric(metric, params={"w": weights})
    expected = StaticIndex(rows, resolved, path="exact").nearest(queries[:4], k, allowed=allowed)
    with mock.patch.object(row_sharing, "MIN_SHARED_WORK", 1), spy_on_merges() as merges:
        index = StaticIndex(rows, resolved, path="coded")
        found = [index.nearest(query[None], k, n_jobs, allowed=allowed) for query in queries[:4]]
    assert_same(map(np.vstack, zip(*found, strict=True)), expected)
    assert merges.called == (n_jobs > 1 and k <= row_sharing.MAX_K)


def test_a_search_of_small_leaves_counts_some_work():
    """The count decides among how many threads the next query shares the rows."""
    answer = np.empty((1, 5)), np.empty((1, 5), np.intp)
    for seed in range(5):
        rows = strategies.between_codes(np.random.default_rng(seed), (1500, 128))
        tree = StaticIndex(rows, resolve_metric("euclidean"), path="coded").backend.searcher
        assert all(tree.nearest(row[None], *answer, lambda: None) > 0 for row in rows[:50])


def test_a_single_query_reads_coarse_codes_and_so_does_less_work():
    rows = np.random.default_rng(0).normal(size=(3000, 128))
    tree = StaticIndex(rows, resolve_metric("euclidean"), path="coded").backend.searcher

    def work(n_copies):
        answer = np.empty((n_copies, 1)), np.empty((n_copies, 1), np.intp)
        return tree.nearest(rows[[7] * n_copies] + 0.1, *answer, lambda: None) / n_copies

    assert work(1) < 0.7 * work(2)


@pytest.mark.parametrize("n_jobs", [1, 2, 3, 5])
def test_far_rows_that_overflow_fail_no_thread_that_shares_the_rows(n_jobs, monkeypatch):
    monkeypatch.setattr(row_sharing, "MIN_SHARED_WORK", 1)
    rows = np.random.default_rng(0).random((3000, 4))
    rows[300:] *= 1e200
    index = StaticIndex(rows, resolve_metric("euclidean"))
    with mock.patch.object(row_sharing, "for_each_range", wraps=row_sharing.for_each_range) as run:
        found = index.nearest(rows[:1], 3, n_jobs)
    assert run.call_args_list[0].args[1] == n_jobs
    assert_same(found, oracle.nearest(rows[:1], rows[:300], 3))
    with pytest.raises(ValueError, match="overflows"):
        StaticIndex(rows[298:], resolve_metric("euclidean")).nearest(rows[:1], 3, n_jobs)


@given(problem=problems(columns=st.integers(1, 4)), n_jobs=st.sampled_from([1, 3]))
def test_each_pair_within_a_radius_is_found_once(problem, n_jobs):
    rows = problem.rows[:500]
    distances = oracle.distances(rows, rows)
    radius = np.sort(distances[0])[min(problem.k, len(rows)) - 1]
    pairs = StaticIndex(rows, resolve_metric("euclidean"), path="exact").pairs_within(
        radius, n_jobs
    )
    assert_array_equal(
        pairs[np.lexsort(pairs.T[::-1])], np.argwhere(np.triu(distances <= radius, 1))
    )


@pytest.mark.parametrize(
    ("n_columns", "metric", "k", "size"),
    [
        (8, "euclidean", 40, 1e-9),
        (12, "manhattan", 1, 1e-3),
        (12, "chebyshev", 5, 1e-9),
        (130, "euclidean", 5, 1e-3),
    ],
)
def test_a_tight_cluster_in_a_coded_table_has_the_oracles_bits(n_columns, metric, k, size):
    table = np.random.default_rng(k).random((2420, n_columns))
    spread_out = StaticIndex(table[20:], resolve_metric(metric), path="coded")
    table[::2] = 0.3 + size * table[::2]
    queries, rows = table[:20], table[20:]
    index = StaticIndex(rows, resolve_metric(metric), path="coded")
    assert index.backend.searcher.has_dense_regions
    assert not spread_out.backend.searcher.has_dense_regions
    distances, indices = oracle.nearest(queries, rows, k, metric)
    assert_same(index.nearest(queries, k), (distances, indices))
    assert_same(index.nearest(queries[:1], k), (distances[:1], indices[:1]))
    assert (index.count_within(queries, distances[:, -1]) == k).all()


@pytest.mark.parametrize(
    ("spoil", "path"),
    [
        (lambda rows: rows[::100, 0].fill(-999), "coded"),
        (lambda rows: rows[::2, 0].fill(1e4), "float32"),
    ],
    ids=["wild cells", "a large column"],
)
def test_long_rows_never_fall_back_on_the_exact_path(spoil, path):
    rows = np.random.default_rng(0).normal(size=(5003, 100))
    spoil(rows)
    assert StaticIndex(rows, resolve_metric("euclidean")).path == path


@pytest.mark.parametrize(
    ("draw", "n_columns", "path"),
    [("random", 200, "coded"), ("random", 33_000, "fine"), ("standard_cauchy", 200, "fine")],
)
def test_codes_are_fine_where_bytes_cannot_tell_the_distances_apart(draw, n_columns, path):
    rows = getattr(np.random.default_rng(0), draw)((300, n_columns))
    index = StaticIndex(rows, resolve_metric("euclidean"))
    assert index.path == path
    assert_same(index.nearest(rows[:3] / 2, 4), oracle.nearest(rows[:3] / 2, rows, 4))


@given(
    problem=problems(columns=st.sampled_from([1, 3, 9, 40])),
    metric=st.sampled_from(BIT_EXACT),
    dtype=st.sampled_from(["f8", "f4"]),
)
def test_reordered_queries_get_their_own_answers_and_limits(problem, metric, dtype):
    rows, queries, k, _ = problem
    queries = np.clip(queries, -1e30, 1e30).astype(dtype)
    index = StaticIndex(rows, resolve_metric(metric))
    max_keys = index.nearest_keys(queries, k)[0][:, k // 2].copy()
    expected = index.nearest_keys(queries, k, max_keys=max_keys)
    with mock.patch.multiple(query_order, MIN_QUERIES=0, LAST_CACHE_BYTES=0, QUERIES_PER_BIN=1):
        assert query_order.reordering_pays(queries, index.nbytes)
        assert_same(index.nearest_keys(queries, k, 3, max_keys=max_keys), expected)


def test_reordering_puts_near_queries_together_and_names_a_bad_one_as_given(monkeypatch):
    queries = np.random.default_rng(0).random((query_order.MIN_QUERIES, 2))
    order = query_order.nearby_together(queries, 2)
    assert_array_equal(np.sort(order), np.arange(len(queries)))
    assert np.abs(np.diff(queries[order], axis=0)).mean() < 0.1  # It is 1/3 as they come.
    monkeypatch.setattr(query_order, "LAST_CACHE_BYTES", 0)
    index = StaticIndex(queries[:100], resolve_metric("euclidean"))
    queries[[77, 5000], 1] = np.nan
    with pytest.raises(NotFiniteError, match="row 77"):
        index.nearest(queries, 1)
