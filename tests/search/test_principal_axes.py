"""Bounds on other axes change no answer, however poor the axes and their rounding are."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import oracle
import strategies
from knnx.core.dispatch import kernels
from knnx.search import StaticIndex, resolve_metric
from knnx.search.backends import long_jobs, principal_axes, self_join, stage_plan
from knnx.search.backends.principal_axes import Job, Plan
from knnx.search.backends.trial import Trial

pytestmark = pytest.mark.usefixtures("target")

FINE_COLUMNS = 0, 16, 1000


@pytest.fixture(autouse=True)
def every_job_is_long(monkeypatch):
    monkeypatch.setattr(long_jobs, "MIN_QUERIES", 1)
    monkeypatch.setattr(long_jobs, "MIN_TERMS", 0)
    monkeypatch.setattr(self_join, "MIN_VISITED_SHARE", 0)
    monkeypatch.setattr(self_join, "MIN_GROUP", 50)


def assert_same(found, expected):
    for found_part, expected_part in zip(found, expected, strict=True):
        assert_array_equal(found_part, expected_part)


def random_axes(n_columns):
    return np.linalg.qr(np.random.default_rng(0).normal(size=(n_columns, n_columns)))[0]


def rotate(index, mean, axes, scale, n_fine):
    """Put the index on these axes for good. False if the rotated tree was given up."""
    plan = Plan(mean, axes, scale, list(range(16, len(axes), 16))[:7], n_fine, np.inf)
    tree = index.backend
    with mock.patch.multiple(
        principal_axes, _plan=lambda *_: plan, may_repay_rotation=lambda *_: True
    ):
        index.layout.backend = principal_axes.rotated_if_quicker(
            tree, Job(0, 0), Trial(None, None, 1), 2
        )
    return index.backend is not tree


@given(
    problem=strategies.problems(columns=st.sampled_from([70, 9, 140])),
    metric=st.sampled_from(["euclidean", "cosine"]),
    n_fine=st.sampled_from(FINE_COLUMNS),
    longest=st.sampled_from([16_000, 30, 1e6]),  # the usual; mostly rounding; mostly clipping
)
def test_a_rotated_tree_has_the_bits_of_the_first(problem, metric, n_fine, longest):
    rows, queries, k, weights = problem
    rows, k = rows[:400], min(k, 100)
    weights = None if weights is None else weights + 0.5
    plain, rotated = (
        StaticIndex(rows, resolve_metric(metric, params={"w": weights}), path="coded")
        for _ in range(2)
    )
    cells = plain.backend.convert(plain.own_rows().values)
    mean = cells.mean(axis=0)
    scale = longest / np.clip(np.abs(cells - mean).max() * 10, 1e-100, 1e100)
    if plain.path != "coded" or not rotate(rotated, mean, random_axes(len(mean)), scale, n_fine):
        return
    k = min(k, len(rows))
    keys, _ = expected = plain.nearest_keys(queries, k)
    assert_same(rotated.nearest_keys(queries, k), expected)
    assert_same(rotated.within_keys(queries, keys[:, -1]), plain.within_keys(queries, keys[:, -1]))
    assert_same(rotated.nearest_keys(None, k - 1, 3), plain.nearest_keys(None, k - 1))


@pytest.mark.parametrize("n_fine", FINE_COLUMNS)
@pytest.mark.parametrize(
    ("stretch", "scale"), [(1, 8), (1.02, 8), (1, 0.05)], ids=["codes", "defect", "whole numbers"]
)
def test_no_error_of_the_rotation_rules_out_a_row_on_the_radius(n_fine, stretch, scale):
    """On a line, and along the one axis that is stretched, the triangle inequality is tight."""
    rows = np.outer(np.random.default_rng(0).permutation(600) + 0.0, np.eye(24)[0])
    axes = np.diag([stretch] + [1] * 23) @ (random_axes(24) if scale > 1 else np.eye(24))
    index = StaticIndex(rows, resolve_metric("euclidean"), path="coded")
    assert rotate(index, rows.mean(axis=0), axes, scale, n_fine)
    queries = np.outer([-900.5, 0.45, 300.45, 599.45], np.eye(24)[0])
    distances = np.sort(oracle.distances(queries, rows))
    for rank in range(0, 600, 7):
        assert (index.count_within(queries, distances[:, rank]) > rank).all()
    distances, indices = oracle.nearest(rows, rows, 4)
    assert_same(index.nearest(None, 3), (distances[:, 1:], indices[:, 1:]))
    assert len(index.pairs_within(500)) == 600 * 599 // 2 - 100 * 99 // 2


@pytest.mark.parametrize("n_columns", [17, 300])
def test_the_stated_error_covers_the_measured_one_and_little_more(n_columns):
    rows = np.random.default_rng(0).normal(size=(200, n_columns))
    tree = StaticIndex(rows, resolve_metric("euclidean"), path="coded").backend.searcher
    core, exact = kernels(), random_axes(n_columns)
    axes = core.Axes(core.Measure("square"), 200, np.zeros(n_columns), exact, 500, [], 0)
    stated = core.turn_tree_rows(axes, tree, 0, 200)
    measured = np.linalg.norm(axes.coordinates - 500 * rows @ exact, axis=1).max()
    assert measured <= stated < 2 * measured


def test_rows_that_only_rounding_makes_equal_are_not_taken_for_copies():
    rows = np.random.default_rng(0).normal(size=(600, 24))
    rows[:300] = 1 + 1e-9 * rows[:300]
    index = StaticIndex(rows, resolve_metric("euclidean"), path="coded")
    assert not rotate(index, np.zeros(24), np.eye(24), 1000, 0)
    rows[:300] = 1
    index = StaticIndex(rows, resolve_metric("euclidean"), path="coded")
    assert rotate(index, np.zeros(24), np.eye(24), 1000, 0)


@pytest.mark.parametrize(("decay", "is_rotated"), [(0.97, True), (1, False)])
def test_rows_are_rotated_only_where_few_axes_hold_their_spread(decay, is_rotated, monkeypatch):
    monkeypatch.setattr(principal_axes, "_planning_cost", lambda *_: 0)
    monkeypatch.setattr(principal_axes, "_rotation_cost", lambda *_: 0)
    monkeypatch.setattr(
        principal_axes, "build_on_axes", spy := mock.Mock(wraps=principal_axes.build_on_axes)
    )
    table = np.random.default_rng(0).normal(size=(1020, 256)) * decay ** np.arange(256)
    queries, rows = np.split(table @ random_axes(256), [20])
    index = StaticIndex(rows, resolve_metric("euclidean"), path="coded")
    assert_same(index.nearest(queries, 5), oracle.nearest(queries, rows, 5))
    assert spy.called == is_rotated


def test_stages_end_where_many_queries_stop():
    shares = np.repeat([1, 0.1, 0.001], [2, 10, 20])
    cost, stops = stage_plan.cheapest_stages(shares, 0)
    assert stops == [32, 192]
    assert cost == pytest.approx(32 + 16 + 0.32 + 1.101 * stage_plan.CHECK_COST)
