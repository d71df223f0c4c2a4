"""Each way to search a few rows gives the answers of a fit on just those."""

import numpy as np
import pytest

from knnx.search import StaticIndex, filters, resolve_metric
from knnx.search.backends import row_sharing
from knnx.search.backends.chosen import ChosenBackend, Renumbered
from knnx.search.request import Request

METRICS = ["euclidean", "cosine", "inner_product", "manhattan", "minkowski"]


def in_pieces(rows, name):
    index = StaticIndex.empty(resolve_metric(name, 3))
    for piece in np.split(rows, [len(rows) - 90, len(rows) - 9]):
        index = index.extended(piece)
    return index


def assert_as_a_fit(index, rows, numbers, queries, k):
    fresh = StaticIndex(rows[numbers], index.metric)
    distances, places = fresh.nearest(queries, k)
    np.testing.assert_equal(
        index.nearest(queries, k, allowed=numbers), (distances, numbers[places])
    )
    near = fresh.within(queries, distances[:, -1])
    found = index.within(queries, distances[:, -1], allowed=numbers)
    np.testing.assert_equal(found, near._replace(indices=numbers[near.indices]))


@pytest.fixture
def only_chosen(monkeypatch):
    monkeypatch.setattr(filters, "_masking_nanoseconds", lambda *_: np.inf)


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize(("n_columns", "dtype"), [(3, "f8"), (70, "f4"), (140, "f4"), (20, "i1")])
def test_chosen_rows(name, n_columns, dtype, target, only_chosen, monkeypatch):
    monkeypatch.setattr(row_sharing, "MIN_SHARED_WORK", 1000)
    rng = np.random.default_rng(0)
    rows = (rng.integers(-2, 3, (900, n_columns)) * rng.uniform(1, 2, (900, 1))).astype(dtype)
    rows[::50], rows[1::7] = 0, rows[1]
    index, numbers = in_pieces(rows, name), np.flatnonzero(rng.random(900) < 0.4).astype(np.int32)
    assert isinstance(filters.narrowed(index.layout, numbers, 1, Request(1))[0], ChosenBackend)
    for queries, k in (rows[1:2], 5), (rows[:40], 3), (rows[:3] + 0.3, 250):
        assert_as_a_fit(index, rows, numbers, queries, k)


@pytest.mark.parametrize("name", METRICS[:3])
@pytest.mark.parametrize("scale", [1e-25, 1e-11, 1, 1e10, 1e19])
def test_float32_rules_out_no_row_that_it_cannot_tell_apart(name, scale, target, only_chosen):
    """The rows differ in their last bits, so float32's rounding outweighs their distances."""
    rng = np.random.default_rng(0)
    rows = (scale * (rng.uniform(1, 2, 100) + 3e-7 * rng.normal(size=(900, 100)))).astype("f4")
    queries = rows[:6] * (1 + 1e-8 * rng.normal(size=(6, 100)))
    assert_as_a_fit(in_pieces(rows, name), rows, np.arange(0, 900, 2, np.int32), queries, 4)


def test_the_cost_follows_the_rows_allowed_and_the_queries():
    rows = np.random.default_rng(0).random((20_000, 8))
    index = in_pieces(rows, "euclidean")
    for step, n_queries, kind in (100, 1, ChosenBackend), (20, 999, Renumbered), (1, 1, None):
        numbers = np.arange(0, len(rows), step, np.int32)
        backend, _ = filters.narrowed(index.layout, numbers, n_queries, Request(3))
        assert isinstance(backend, kind) if kind else backend is index.backend
        assert_as_a_fit(index, rows, numbers, rows[:n_queries], 3)
