"""What `learn` promises, on arrays."""

import importlib
import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import threadpoolctl

from knnx.learning import ALL_MEMBERS, VOTE_ALONE, Ensemble, from_arrays, learn, to_arrays
from learned_cases import examples_of

TASKS = pytest.mark.parametrize("n_classes", [2, 3, None])


def mixed_table(n_classes, n_rows=150, **others):
    """Three numbers and three categories, with gaps and repeated rows."""
    random = np.random.default_rng(0)
    values = np.c_[random.normal(size=(n_rows, 3)), random.integers([2, 4, 40], size=(n_rows, 3))]
    targets = values[:, 0] + values[:, 5] % 2 + random.normal(scale=0.3, size=n_rows)
    values[random.random(values.shape) < 0.05] = np.nan
    values[-20:] = values[:20]
    if n_classes:
        targets = targets.argsort().argsort() * n_classes // n_rows
    return examples_of(values, targets, n_classes, 3, **others)


def quickly(examples, **options):
    return learn(examples, ALL_MEMBERS, quick=True, **options)


@cache
def learned_from_mixed(n_classes):
    return learn(mixed_table(n_classes), ALL_MEMBERS)


def assert_same(one, other):
    np.testing.assert_equal(to_arrays(one), to_arrays(other))


def estimates(learned, examples, queries):
    return learned.outcome.estimates(Ensemble(learned, examples, 1).scores(queries, {}, 100))


def held_out(examples, quick=True):
    """Learn from the first half. The second half's estimates, and its targets."""
    known, asked = map(examples.take, np.split(np.arange(len(examples)), 2))
    learned = learn(known, ALL_MEMBERS, quick)
    return learned, estimates(learned, known, asked.values)[:, -1], asked.targets


@TASKS
@pytest.mark.parametrize("is_grouped", [False, True])
def test_row_order_and_threads_change_no_bit(n_classes, is_grouped, monkeypatch):
    monkeypatch.setattr(importlib.import_module("knnx.learning.learn"), "MIN_ROWS_FOR_THREADS", 0)
    rows = np.arange(150)
    examples = mixed_table(
        n_classes, groups=rows // 4 if is_grouped else None, weights=1.0 + rows % 2
    )
    shuffled = examples.take(np.random.default_rng(1).permutation(150))
    if is_grouped:
        shuffled = replace(shuffled, groups=99 - shuffled.groups)
    learned = quickly(examples, n_jobs=1)
    assert_same(learned, quickly(shuffled, n_jobs=2))
    queries = examples.values + 0.01
    np.testing.assert_equal(*(estimates(learned, each, queries) for each in (examples, shuffled)))


def test_the_number_of_blas_threads_changes_no_bit():
    values = np.random.default_rng(0).normal(size=(700, 16))
    examples = examples_of(values, values[:, 0] * values[:, 1], None)
    with threadpoolctl.threadpool_limits(1):
        on_one_thread = quickly(examples)
    before = threadpoolctl.threadpool_info()
    assert_same(quickly(examples), on_one_thread)
    assert threadpoolctl.threadpool_info() == before


def test_a_sample_of_a_long_table_ignores_row_order_and_keeps_its_mix(monkeypatch):
    monkeypatch.setattr("knnx.learning.examples.MAX_ROWS", 2000)
    examples = examples_of(np.repeat([0.0, 1.0], [8000, 2000])[:, None], np.zeros(10_000), None)
    sample = examples.sample().values
    assert len(sample) == 2000
    assert sample.mean() == pytest.approx(0.2, abs=0.03)
    assert (sample == examples.take(np.arange(10_000)[::-1]).sample().values).all()


@pytest.mark.parametrize("kind", ["category", "text"])
def test_a_sample_grows_to_meet_every_repeated_level(monkeypatch, kind):
    monkeypatch.setattr("knnx.learning.examples.MAX_ROWS", 2000)

    def sampled_levels(rows_per_level):
        levels = (np.arange(10_000.0) // rows_per_level)[:, None]
        return replace(examples_of(levels, np.zeros(10_000), None), kinds=[kind]).sample().values

    assert len(np.unique(sampled_levels(4))) == 2500
    assert len(sampled_levels(1)) == len(sampled_levels(100)) == 2000


def test_folds_keep_groups_together_and_only_look_back():
    groups, times = np.arange(150) // 3, np.random.default_rng(0).integers(30, size=150)
    for dates in None, times:
        folds = mixed_table(2, groups=groups, times=dates).folds()
        assert len(folds) > 1
        for training, tested in folds:
            assert not set(groups[training]) & set(groups[tested])
            assert dates is None or times[training].max() < times[tested].min()


@TASKS
def test_a_row_gets_the_same_bits_alone_and_in_any_batch(n_classes, monkeypatch):
    examples, learned = mixed_table(n_classes), learned_from_mixed(n_classes)
    ensemble, values = Ensemble(learned, examples, 2), examples.values[:40] * 1.5 // 0.5
    scores = ensemble.scores(values, {}, 100)
    assert (np.vstack([ensemble.scores(row[None], {}, 100) for row in values]) == scores).all()
    monkeypatch.setattr("knnx.learning.learned.BATCH_CELLS", 100)
    monkeypatch.setattr("knnx.learning.ensemble.QUERIES_PER_STEP", 7)
    monkeypatch.setattr("knnx.learning.ensemble.QUERIES_PER_REPORT", 16)
    assert (ensemble.scores(np.asfortranarray(values), {}, 100) == scores).all()
    assert ensemble.scores(values[:0], {}, 100).shape == (0, scores.shape[1])


@TASKS
def test_the_columns_terms_add_up_to_the_distance(n_classes):
    values, learned = mixed_table(n_classes).values, learned_from_mixed(n_classes)
    pieces, vote = learned.features.pieces(values, {}), learned.members[0]
    terms = learned.features.distance_terms(vote.scales, pieces[:1], pieces)
    _, points = learned.encode(values, {}, [vote])
    np.testing.assert_allclose(terms.sum(axis=1), np.abs(points - points[0]).sum(axis=1), atol=1e-9)
    assert (terms[values == values[0]] == 0).all()
    assert learned.column_weights.sum() == pytest.approx(1)


def test_it_is_stored_and_pickled_whole():
    learned = learned_from_mixed(None)
    assert_same(from_arrays(to_arrays(learned), 6, {}, None), learned)
    assert_same(pickle.loads(pickle.dumps(learned)), learned)


@pytest.mark.parametrize(
    "damage",
    [
        lambda array: None,
        lambda array: array[:0],
        lambda array: array[None],
        lambda array: array.astype(np.float32),
        lambda array: np.full(array.shape, 10**9 if array.dtype == np.int64 else np.nan),
        lambda array: np.full(array.shape, -1 if array.dtype == np.int64 else np.inf),
    ],
)
def test_damaged_arrays_are_refused(damage):
    whole = to_arrays(learned_from_mixed(None))
    for name, array in ((name, array) for name, array in whole.items() if array.size):
        arrays = {**whole, name: damage(array)}
        arrays = {key: each for key, each in arrays.items() if each is not None}
        with pytest.raises(ValueError, match="learned distance"):
            from_arrays(arrays, 6, {}, None)


def test_unseen_levels_are_all_alike_and_far_values_are_at_the_edge():
    learned = learned_from_mixed(2)
    rows = np.array([[1e300, 0, 0, -1, -1, -1], [50, 0, 0, 7, 7, 99]])
    assert all((each[0] == each[1]).all() for each in learned.encode(rows, {}, learned.members))


def test_an_interaction_is_found_among_noise_columns():
    values = np.random.default_rng(0).normal(size=(1200, 10))
    codes = (values[:, 0] * values[:, 1] > 0).astype(int)
    learned, shares, truth = held_out(examples_of(values, codes, 2), quick=False)
    assert np.mean((shares > 0.5) == truth) > 0.9
    assert learned.column_weights[:2].sum() > 0.7


def test_a_gap_is_information():
    random = np.random.default_rng(0)
    values, codes = random.normal(size=(400, 3)), random.integers(2, size=400)
    values[codes == 1, 0] = np.nan
    _, shares, truth = held_out(examples_of(values, codes, 2))
    assert ((shares > 0.5) == truth).all()


def test_a_category_that_nearly_names_each_row_is_not_trusted():
    random = np.random.default_rng(0)
    values = np.c_[random.normal(size=500), random.integers(400, size=500)]
    codes = (values[:, 0] + random.normal(size=500) > 0).astype(int)
    assert learn(examples_of(values, codes, 2, 1), VOTE_ALONE).column_weights[0] > 0.7


def test_the_trend_carries_a_sum_of_many_columns():
    values = np.random.default_rng(0).normal(size=(600, 20))
    _, means, truth = held_out(examples_of(values, 1e6 + 50 * values.sum(axis=1), None))
    assert np.mean(np.square(means - truth)) < 0.02 * truth.var()


def test_rows_of_one_group_do_not_teach_it_to_recognise_the_group():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(80), 6)
    codes, fingerprint = random.integers(2, size=80)[groups], random.normal(size=80)[groups]
    values = np.c_[fingerprint, codes + random.normal(size=len(codes))]
    examples = examples_of(values, codes, 2)
    assert learn(examples, VOTE_ALONE).column_weights[0] > 0.7
    assert learn(replace(examples, groups=groups), VOTE_ALONE).column_weights[0] < 0.3


def test_copies_that_agree_are_trusted_and_those_that_differ_are_not():
    random = np.random.default_rng(0)
    groups, codes = np.tile(np.arange(100), 2), random.integers(2, size=200)
    examples = examples_of(random.normal(size=(100, 2))[groups], codes, 2, groups=groups)
    assert quickly(examples).records.share < 0.2
    assert quickly(replace(examples, targets=codes[groups])).records.share > 0.9


def test_heavier_rows_count_for_more():
    values = np.random.default_rng(0).normal(size=(400, 2))
    is_heavy = np.arange(400) % 2 == 0
    examples = examples_of(values, 1.0 * is_heavy, None, weights=np.where(is_heavy, 1.8, 0.2))
    assert estimates(quickly(examples), examples, values + 0.1).mean() == pytest.approx(
        0.9, abs=0.03
    )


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
def test_degenerate_tables_give_finite_answers(column, n_classes):
    values = np.c_[column, np.full(len(column), np.nan)]
    targets = np.arange(len(column)) % n_classes if n_classes else np.nan_to_num(column) / 1e10
    examples = examples_of(values, targets, n_classes, 1)
    learned = from_arrays(to_arrays(quickly(examples)), 2, {}, n_classes)
    assert np.isfinite(estimates(learned, examples, np.r_[values, [[1e308, 0]]])).all()
    assert learned.column_weights.sum() == pytest.approx(1)


def test_progress_counts_up_to_its_total():
    calls = []
    quickly(mixed_table(2), progress=lambda *call: calls.append(call))
    assert calls == [(done, len(calls)) for done in range(1, calls[0][1] + 1)]
