"""What `learn_distance` promises, on arrays."""

import pickle
from functools import cache

import numpy as np
import pytest

from knnx.learning import LearnedDistance, distance, learn_distance, sampling

IS_CATEGORY = np.array([False, False, False, True, True, True])
TASKS = pytest.mark.parametrize("n_classes", [2, 3, None])


def mixed_table(n_classes, n_rows=150):
    """Three numbers and three categories, with gaps and repeated rows."""
    random = np.random.default_rng(0)
    values = np.c_[random.normal(size=(n_rows, 3)), random.integers([2, 4, 12], size=(n_rows, 3))]
    targets = values[:, 0] + values[:, 5] % 2 + random.normal(scale=0.3, size=n_rows)
    values[random.random(values.shape) < 0.05] = np.nan
    values[-20:] = values[:20]
    if n_classes:
        targets = targets.argsort().argsort() * n_classes // n_rows
    return values, targets


@cache
def learned_from_mixed(n_classes):
    values, targets = mixed_table(n_classes)
    return learn_distance(values, IS_CATEGORY, targets, n_classes)


def assert_same(one, other):
    np.testing.assert_equal(one.to_arrays(), other.to_arrays())


def distances_between(learned, queries, rows):
    return np.abs(learned.encode(queries)[:, None] - learned.encode(rows)).sum(axis=2)


def held_out_means(values, is_category, targets, n_classes):
    """Learn from the first half. The second half's predicted means, and its targets."""
    (training, test), (known, truth) = np.split(values, 2), np.split(targets, 2)
    learned = learn_distance(training, np.array(is_category), known, n_classes)
    weights = np.exp(-distances_between(learned, test, training))
    means = weights @ (known - learned.trend(training)) / weights.sum(axis=1)
    return learned, means + learned.trend(test), truth


@TASKS
@pytest.mark.parametrize("is_grouped", [False, True])
def test_row_order_and_threads_change_no_bit(n_classes, is_grouped):
    values, targets = mixed_table(n_classes)
    groups = np.arange(len(values)) // 4
    order = np.random.default_rng(1).permutation(len(values))
    given, renamed = (groups, 99 - groups[order]) if is_grouped else (None, None)
    assert_same(
        learn_distance(values, IS_CATEGORY, targets, n_classes, given, n_jobs=1),
        learn_distance(values[order], IS_CATEGORY, targets[order], n_classes, renamed, n_jobs=2),
    )


def test_a_sample_of_a_long_table_ignores_row_order_and_keeps_its_mix(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_ROWS", 2000)
    values, targets = np.repeat([0.0, 1.0], [8000, 2000])[:, None], np.zeros(10_000)
    sample = values[sampling.sample_rows(values, targets, None)]
    assert len(sample) == 2000
    assert sample.mean() == pytest.approx(0.2, abs=0.03)
    assert (sample == values[::-1][sampling.sample_rows(values[::-1], targets, None)]).all()


@TASKS
def test_a_row_gets_the_same_bits_alone_and_in_any_batch(n_classes, monkeypatch):
    values, _ = mixed_table(n_classes)
    learned = learned_from_mixed(n_classes)
    points, trend = learned.encode(values), learned.trend(values)
    assert (np.vstack([learned.encode(row[None]) for row in values]) == points).all()
    monkeypatch.setattr(distance, "BATCH_CELLS", 100)
    in_parts = LearnedDistance.from_arrays(learned.to_arrays(), IS_CATEGORY)
    assert (in_parts.encode(np.asfortranarray(values)) == points).all()
    assert (in_parts.trend(values) == trend).all()
    assert trend.any() == (n_classes is None)
    assert learned.encode(values[:0]).shape == (0, points.shape[1])


@TASKS
def test_the_columns_terms_add_up_to_the_distance(n_classes):
    values, _ = mixed_table(n_classes)
    learned = learned_from_mixed(n_classes)
    terms = learned.distance_terms(values[0], values)
    np.testing.assert_allclose(terms.sum(axis=1), distances_between(learned, values[:1], values)[0])
    assert (terms[values == values[0]] == 0).all()
    assert learned.column_weights.sum() == pytest.approx(1)


def test_it_is_stored_and_pickled_whole():
    learned = learned_from_mixed(None)
    assert_same(LearnedDistance.from_arrays(learned.to_arrays(), IS_CATEGORY), learned)
    assert_same(pickle.loads(pickle.dumps(learned)), learned)


@pytest.mark.parametrize(
    "damage",
    [
        lambda array: None,
        lambda array: array[:0],
        lambda array: array[None],
        lambda array: array.astype(np.float32),
        lambda array: np.full_like(array, 10**9 if array.dtype == np.int64 else np.nan),
        lambda array: np.full_like(array, -1 if array.dtype == np.int64 else np.inf),
    ],
)
def test_damaged_arrays_are_refused(damage):
    whole = learned_from_mixed(None).to_arrays()
    for name, array in whole.items():
        arrays = {**whole, name: damage(array)}
        arrays = {key: each for key, each in arrays.items() if each is not None}
        with pytest.raises(ValueError, match="learned distance"):
            LearnedDistance.from_arrays(arrays, IS_CATEGORY)


def test_unseen_levels_are_all_alike_and_far_values_are_clipped():
    learned = learned_from_mixed(2)
    rows = np.array([[1e300, 0, 0, -1, -1, -1], [50, 0, 0, 7, 7, 99]])
    assert distances_between(learned, rows, rows)[0, 1] == 0


def test_an_interaction_is_found_among_noise_columns():
    values = np.random.default_rng(0).normal(size=(1200, 10))
    codes = (values[:, 0] * values[:, 1] > 0).astype(int)
    learned, shares, truth = held_out_means(values, [False] * 10, codes, 2)
    assert np.mean((shares > 0.5) == truth) > 0.9
    assert learned.column_weights[:2].sum() > 0.7


def test_a_gap_is_information():
    random = np.random.default_rng(0)
    values, codes = random.normal(size=(400, 3)), random.integers(2, size=400)
    values[codes == 1, 0] = np.nan
    _, shares, truth = held_out_means(values, [False] * 3, codes, 2)
    assert ((shares > 0.5) == truth).all()


def test_a_category_that_nearly_names_each_row_is_not_trusted():
    random = np.random.default_rng(0)
    values = np.c_[random.normal(size=1000), random.integers(400, size=1000)]
    codes = (values[:, 0] + random.normal(size=1000) > 0).astype(int)
    learned, _, _ = held_out_means(values, [False, True], codes, 2)
    assert learned.column_weights[0] > 0.7


def test_the_trend_carries_a_sum_of_many_columns():
    values = np.random.default_rng(0).normal(size=(600, 20))
    _, means, truth = held_out_means(values, [False] * 20, 1e6 + 50 * values.sum(axis=1), None)
    assert np.mean(np.square(means - truth)) < 0.02 * truth.var()


def test_rows_of_one_group_do_not_teach_it_to_recognise_the_group():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(80), 6)
    codes, fingerprint = random.integers(2, size=80)[groups], random.normal(size=80)[groups]
    values = np.c_[fingerprint, codes + random.normal(size=len(codes))]
    is_category = np.zeros(2, bool)
    assert learn_distance(values, is_category, codes, 2).column_weights[0] > 0.7
    assert learn_distance(values, is_category, codes, 2, groups).column_weights[0] < 0.3


@pytest.mark.parametrize(
    "column",
    [
        [1.0],
        [1.0, 2.0],
        [3.0] * 7,
        [np.nan] * 7,
        [-1.7e308, 1.7e308, 0, 1, np.nan, 5e-324, 1e-323],
        [-1.7e308, 1.7e308] * 4,
        [1e15 + step for step in range(12)],
    ],
)
@pytest.mark.parametrize("n_classes", [1, 2, None])
def test_degenerate_tables_give_finite_points(column, n_classes):
    values = np.c_[column, np.full(len(column), np.nan)]
    targets = np.arange(len(column)) % n_classes if n_classes else np.nan_to_num(column) / 1e10
    learned = learn_distance(values, np.array([False, True]), targets, n_classes)
    queries = np.r_[values, [[1e308, 0]]]
    assert np.isfinite(learned.encode(queries)).all()
    assert np.isfinite(learned.trend(queries)).all()
    assert learned.column_weights.sum() == pytest.approx(1)
    LearnedDistance.from_arrays(learned.to_arrays(), np.array([False, True]))


def test_progress_counts_up_to_its_total():
    calls = []
    values, codes = mixed_table(2)
    learn_distance(values, IS_CATEGORY, codes, 2, progress=lambda *call: calls.append(call))
    assert calls == [(done, len(calls)) for done in range(1, calls[0][1] + 1)]


def test_the_number_of_blas_threads_changes_no_bit():
    threadpoolctl = pytest.importorskip("threadpoolctl")
    values = np.random.default_rng(0).normal(size=(700, 16))
    given = values, np.zeros(16, bool), values[:, 0] * values[:, 1], None
    with threadpoolctl.threadpool_limits(1):
        on_one_thread = learn_distance(*given)
    assert_same(learn_distance(*given), on_one_thread)
