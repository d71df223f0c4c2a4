"""Rows wide enough to overflow a careless accumulator or offset."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from knnx.search import StaticIndex, resolve_metric

pytestmark = pytest.mark.usefixtures("target")

WIDEST_CODED = 32_768
# NumPy accumulates from left to right, and far sooner than the oracle's loop over columns.
DISTANCES = {
    "euclidean": lambda gaps: np.sqrt((gaps * gaps).cumsum(axis=1)[:, -1]),
    "manhattan": lambda gaps: gaps.cumsum(axis=1)[:, -1],
    "chebyshev": lambda gaps: gaps.max(axis=1),
}


def check_nearest(index, rows, queries, metric):
    distances = np.array([DISTANCES[metric](np.abs(rows - query)) for query in queries])
    order = distances.argsort(axis=1, kind="stable")
    for k in 2, len(rows) - 1:
        found_distances, found_order = index.nearest(queries, k)
        assert_array_equal(found_order, order[:, :k])
        assert_array_equal(found_distances, np.take_along_axis(distances, order[:, :k], 1))


@pytest.mark.parametrize("metric", DISTANCES)
def test_a_hundred_thousand_columns(metric):
    rows, queries = np.split(np.random.default_rng(0).random((12, 100_000)), [10])
    check_nearest(StaticIndex(rows, resolve_metric(metric)), rows, queries, metric)


@pytest.mark.parametrize("metric", DISTANCES)
def test_the_widest_coded_rows_at_the_ends_of_the_grid(metric):
    # Rows of nearly all 0 and nearly all 1 give the largest sums of codes, of either sign.
    shares = np.append(np.linspace(0, 0.001, 10), np.linspace(0.999, 1, 10))
    rows = (np.random.default_rng(0).random((20, WIDEST_CODED)) < shares[:, None]).astype(float)
    queries = np.outer([0, 1, -50, 50], np.ones(WIDEST_CODED))
    index = StaticIndex(rows, resolve_metric(metric), path="coded")
    assert index.path == "coded"
    check_nearest(index, rows, queries, metric)
