"""The index's contract, on every backend and instruction set.

Each example first asks for every row, which rules none out, and checks those keys against the
oracle. All other answers must then follow from those keys, bit for bit.
"""

import pickle
from typing import Any, NamedTuple

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import oracle
import strategies
from knnx.search import SelfJoin, StaticIndex, metric_names, pairwise, resolve_metric
from knnx.search.backends import BACKENDS
from knnx.search.metrics.registry import sparse_metric_names

pytestmark = pytest.mark.usefixtures("target")

# Tables on which rounded metrics keep their digits.
MILD = [strategies.uniform, strategies.lattice, strategies.duplicates, strategies.clusters]

PRUNED_ROWS = 160  # more than two leaves


def as_given(rng, table):
    return table


def with_gaps(rng, table):
    return np.where(rng.random(table.shape) < rng.choice([0, 0.02, 0.5]), np.nan, table)


def as_angles(rng, table):
    return np.clip(table[:, [0, -1]], -4, 4) * rng.choice([0.35, 1e-6])


def as_bits(rng, table):
    return table > np.quantile(table, rng.choice([0.1, 0.5, 0.9]), axis=0)


def mostly_zeros(rng, table):
    """Each column has its own share of zeros, so that some get lists and some stay dense."""
    shares = rng.choice([0.01, 0.05, 0.3, 1], table.shape[1], p=[0.5, 0.42, 0.05, 0.03])
    return np.where(rng.random(table.shape) < shares, table, 0)


def manhattan(a, b):
    return np.abs(a - b).cumsum()[-1]


class Case(NamedTuple):
    metric: str
    is_rounded: bool = False  # If not, it has the oracle's bits.
    cells: Any = as_given
    p: float = 2


TREE_CASES = [
    Case("euclidean"),
    Case("manhattan"),
    Case("sqeuclidean"),
    Case("cosine", is_rounded=True),
    Case("correlation", is_rounded=True),
    Case("seuclidean", is_rounded=True),
    Case("mahalanobis", is_rounded=True),
    Case("minkowski", is_rounded=True, p=3),
    Case("chebyshev"),
]
CASES = {
    "exact": [
        *TREE_CASES,
        Case("inner_product"),
        Case("hamming"),
        Case("haversine", is_rounded=True, cells=as_angles),
    ],
    "float32": [*TREE_CASES, Case("hamming")],
    "coded": [*TREE_CASES, Case("inner_product")],
    "fine": [case for case in TREE_CASES if case.metric not in ("manhattan", "chebyshev")],
    "blocks": [Case("canberra"), Case("braycurtis"), Case("nan_euclidean", cells=with_gaps)],
    "bits": [
        Case(metric, cells=as_bits)
        for metric in ("hamming", *oracle.BOOLEAN)
        if metric in metric_names()
    ],
    "inverted": [
        Case(metric, is_rounded=metric == "cosine", cells=mostly_zeros)
        for metric in sparse_metric_names()
    ],
    "precomputed": [Case("precomputed")],
    "function": [Case("pyfunc")],
}


class Demand(NamedTuple):
    """What an example must have, on a table that is large enough to prune."""

    share: float | None  # of the rows that are allowed
    is_self_join: bool
    k: int


# Each two of a mask, a self-join and a large k meet once.
DEMANDS = [Demand(0.5, False, 30), Demand(0.5, True, 3), Demand(None, True, 30)]


class Example(NamedTuple):
    index: StaticIndex
    queries: Any
    allowed: np.ndarray | None
    k: int
    n_jobs: int
    keys: np.ndarray  # from each query to each row
    eligible: np.ndarray  # which of those may be neighbours
    rng: np.random.Generator


def draw_options(rng, metric, weights, n_columns):
    if metric == "seuclidean":
        return {"V": rng.uniform(0.1, 10, n_columns)}
    if metric == "mahalanobis":
        root = np.eye(n_columns) + rng.normal(size=(n_columns, n_columns)) / n_columns / 2
        return {"VI": root @ root.T}
    takes_weights = "w" in (resolve_metric(metric).options or ())
    return {"w": weights} if takes_weights else {}


def draw_tables(draw, rng, path, case, demand):
    """The rows and queries as the index gets them, the metric, the oracle's keys, and k."""
    kinds = MILD if case.is_rounded else strategies.KINDS
    # Rows narrower than a vector always take the exact path.
    widths = [17, 24, 70] if path in ("float32", "coded", "fine") else [9, 1, 3, 17, 70]
    row_counts = st.just(PRUNED_ROWS) if demand else strategies.ROW_COUNTS
    rows, queries, k, weights = draw(
        strategies.problems(kinds, st.sampled_from(widths), row_counts)
    )
    k = demand.k if demand else k
    assume(weights is None or np.count_nonzero(weights) >= min(*widths, 8))
    of_rows = demand.is_self_join if demand else draw(st.booleans())
    rows = rows[: 40 if path == "function" else 300 if of_rows or path == "precomputed" else None]
    table = case.cells(rng, np.vstack([rows, queries]))
    rows, queries = np.split(table, [len(rows)])
    queries = rows if of_rows else queries
    if case.metric in ("precomputed", "pyfunc"):
        expected = oracle.keys(queries, rows, "manhattan")
        if case.metric == "pyfunc":
            return rows, queries, resolve_metric(manhattan), expected, k
        square = oracle.keys(rows, rows, "manhattan")
        return square, square if of_rows else expected, resolve_metric(case.metric), expected, k
    weights = None if path == "bits" else weights  # Bits are counted, so all weigh the same.
    options = draw_options(rng, case.metric, weights, rows.shape[1])
    expected = oracle.keys(queries, rows, case.metric, case.p, **options)
    if path == "inverted":
        rows = pytest.importorskip("scipy.sparse").csr_array(rows)
        queries = rows if of_rows else type(rows)(queries)
    return rows, queries, resolve_metric(case.metric, case.p, options), expected, k


@st.composite
def examples(draw, path, case, demand=None):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, queries, metric, expected, k = draw_tables(draw, rng, path, case, demand)
    n_jobs = draw(st.sampled_from([1, 2, 3]))
    index = StaticIndex(rows, metric, n_jobs, path)
    assert index.path == path

    found, order = index.nearest_keys(queries, index.n_rows)
    keys = np.take_along_axis(found, order.argsort(axis=1), 1)
    if case.is_rounded:
        assert_allclose(keys, expected, rtol=1e-12, atol=1e-13 * expected.max() + 1e-28)
    else:
        assert_array_equal(keys, expected)
    assert_array_equal(pairwise(queries, rows, metric, n_jobs), index.metric.distances(keys.copy()))

    eligible = np.ones(keys.shape, bool)
    if queries is rows:
        queries = SelfJoin(without_self=draw(st.booleans()))
        np.fill_diagonal(eligible, not queries.without_self)
    share = demand.share if demand else draw(st.sampled_from([None, None, 0.5, 0.03, 0.97, 0]))
    allowed = None if share is None else rng.random(index.n_rows) < share
    eligible &= True if allowed is None else allowed
    return Example(index, queries, allowed, k, n_jobs, keys, eligible, rng)


def limits_on_the_edge(example, values):
    """For each query, one of its lower values, or the float just below that."""
    ranks = example.rng.integers(min(2 * example.k, values.shape[1]), size=len(values))
    chosen = np.nan_to_num(np.sort(values, axis=1)[np.arange(len(values)), ranks])
    lower = (example.rng.random(len(values)) < 0.3) & (chosen != 0)
    return np.where(lower, np.nextafter(chosen, -np.inf), chosen)


def in_order(keys, eligible):
    """Each query's keys, rows and eligibility, with the eligible rows first and nearest first."""
    order = np.lexsort((keys, ~eligible))
    return np.take_along_axis(keys, order, 1), order, np.take_along_axis(eligible, order, 1)


def assert_same(found, expected):
    for found_part, expected_part in zip(found, expected, strict=True):
        assert_array_equal(found_part, expected_part)


def check_nearest(example, max_keys):
    index, queries, allowed, k, n_jobs, keys, eligible, _ = example
    if max_keys is not None:
        eligible = eligible & (keys <= max_keys[:, None])
    keys, rows, filled = (
        np.pad(part, [(0, 0), (0, k)])[:, :k] for part in in_order(keys, eligible)
    )
    found = index.nearest_keys(queries, k, n_jobs, allowed=allowed, max_keys=max_keys)
    assert_same(found, (np.where(filled, keys, np.inf), np.where(filled, rows, -1)))


def check_radius(example, distances, radius):
    index, queries, allowed, _, n_jobs, keys, eligible, _ = example
    inside = eligible & (distances <= np.reshape(radius, (-1, 1)))
    _, rows, filled = in_order(keys, inside)
    counts = inside.sum(axis=1)
    expected = np.take_along_axis(distances, rows, 1)[filled], rows[filled], [0, *counts.cumsum()]
    assert_same(index.within(queries, radius, n_jobs, allowed=allowed), expected)
    counted = index.count_within(queries, radius, n_jobs, allowed=allowed)
    assert_array_equal(counted, counts)


def check_pairs(example, distances, radius):
    pairs = example.index.pairs_within(radius, example.n_jobs)
    assert_array_equal(
        pairs[np.lexsort(pairs.T[::-1])], np.argwhere(np.triu(distances <= radius, 1))
    )


def check_copies(example):
    """A pickled index gives the same keys."""
    check_nearest(example._replace(index=pickle.loads(pickle.dumps(example.index))), None)


every_case = pytest.mark.parametrize(
    ("path", "case"),
    [
        pytest.param(path, case, id=f"{path}-{case.metric}")
        for path in CASES
        for case in CASES[path]
    ],
)


@every_case
@pytest.mark.parametrize("demand", DEMANDS, ids=str)
@settings(max_examples=max(settings().max_examples // 40, 1))
@given(data=st.data())
def test_masks_self_joins_and_a_large_k(path, case, demand, data):
    example = data.draw(examples(path, case, demand))
    check_nearest(example, None)
    distances = example.index.metric.distances(example.keys.copy())
    check_radius(example, distances, limits_on_the_edge(example, distances))


@every_case
@settings(max_examples=max(settings().max_examples // 10, 1))
@given(data=st.data())
def test_the_contract(path, case, data):
    example = data.draw(examples(path, case))
    check_nearest(example, None)
    check_nearest(example, limits_on_the_edge(example, example.keys))
    check_copies(example)

    distances = example.index.metric.distances(example.keys.copy())
    radii = limits_on_the_edge(example, distances)
    check_radius(example, distances, radii)
    check_radius(example, distances, radii[0])
    if isinstance(example.queries, SelfJoin):
        check_pairs(example, distances, radii[0])


def test_every_path_and_metric_has_a_case():
    assert set(CASES) == {path for backend in BACKENDS for path in backend.paths}
    assert {case.metric for cases in CASES.values() for case in cases} == set(metric_names())
