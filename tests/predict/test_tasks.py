"""One contract for both tasks: the oracle's answer, with and without the rows that tie."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import knnx.predict
import oracle
import oracle_learning
from knnx.predict import Classify, Regress, VoterSearch, balanced_weights
from knnx.search import StaticIndex, resolve_metric
from learning_cases import assert_same_bits, fading, problems, seeds


def by_rank(distances):
    return np.arange(distances.shape[1], 0, -1)[None] / 7


weightings = st.sampled_from(["uniform", "distance", "kernel", fading, by_rank])


@st.composite
def cases(draw):
    problem, weighting = draw(problems()), draw(weightings)
    if draw(st.booleans()):
        return problem, Regress(problem.targets, weighting)
    classes, codes = np.unique(problem.labels, return_inverse=True)
    class_weights = balanced_weights(codes, len(classes)) if draw(st.booleans()) else None
    rule = draw(st.sampled_from(["first", "nearest"]))
    return problem, Classify(codes, len(classes), weighting, rule, class_weights)


MODULES = [
    getattr(knnx.predict, name) for name in ("duplicates", "rounds", "search", "task", "ties")
]
TINY_THRESHOLDS = {
    "EXTRA_NEIGHBORS": 2,
    "EXTRA_FOR_ONE_QUERY": 2,
    "GROWTH": 2,
    "BATCH_CELLS": 30,
    "PROBE_QUERIES": 2,
    "MIN_PROBED_QUERIES": 5,
    "MAX_UNGROUPED_COPIES": 1,
    "UNION_QUERIES": 4,
    "MIN_REMEMBERED_ROWS": 6,
    "MIN_REMEMBERED_GROUP_SIZE": 1,
    "NEIGHBORS_PER_STEP": 12,
}


@pytest.fixture(autouse=True, params=[{}, TINY_THRESHOLDS], ids=["as shipped", "tiny thresholds"])
def thresholds(request, monkeypatch):
    """Small tables must reach the batches, the threads, the groups and the remembered tallies."""
    for name, value in request.param.items():
        modules = [module for module in MODULES if hasattr(module, name)]
        assert modules
        for module in modules:
            monkeypatch.setattr(module, name, value)


def finder(rows, metric="euclidean"):
    return VoterSearch(StaticIndex(np.asarray(rows), resolve_metric(metric)))


def answers(task, found, queries, k, include_ties=True, **options):
    """(predictions, estimates)."""

    def both(voters):
        return task.predict(voters, 2), task.estimate(voters, 2)

    return found.answer(both, queries, k, include_ties=include_ties, **options)


@given(cases())
def test_tied_rows_share_the_places_left(case):
    problem, task = case
    found = finder(problem.rows, problem.metric)
    for _ in range(2):  # The second call uses what the first has remembered.
        predicted, estimates = answers(task, found, problem.queries, problem.k)
        for query, own in enumerate(problem.runs(task.weights)):
            if task.name == "regression":
                assert predicted[query] == oracle_learning.tied_mean(task.targets, own)
                assert estimates[query] == predicted[query]
                continue
            votes = oracle_learning.tied_votes(task.targets, own, task.class_weights)
            assert predicted[query] == oracle_learning.tied_winner(votes, task.ties)
            assert estimates[query].argmax() == oracle_learning.tied_winner(votes)
            shares = [votes.get(code, 0) / sum(votes.values()) for code in range(task.n_classes)]
            np.testing.assert_allclose(estimates[query], shares, rtol=1e-13)


@given(cases(), seeds)
def test_the_order_of_the_training_rows_changes_no_bit(case, seed):
    problem, task = case
    order = np.random.default_rng(seed).permutation(len(problem.rows))
    shuffled = replace(task, targets=task.targets[order])
    before = answers(task, finder(problem.rows, problem.metric), problem.queries, problem.k)
    after = answers(
        shuffled, finder(problem.rows[order], problem.metric), problem.queries, problem.k
    )
    for one, other in zip(before, after, strict=True):
        assert_same_bits(one, other)
    assert task.baseline() == shuffled.baseline()


@given(cases(), seeds)
def test_without_equal_distances_the_option_changes_no_bit(case, seed):
    problem, task = case
    found = finder(problem.rows + np.random.default_rng(seed).random(problem.rows.shape))
    without = answers(task, found, problem.queries, problem.k, include_ties=False)
    for one, other in zip(answers(task, found, problem.queries, problem.k), without, strict=True):
        assert_same_bits(one, other)


@given(cases(), st.booleans())
def test_one_search_serves_every_smaller_k(case, include_ties):
    problem, task = case
    found, ks = finder(problem.rows, problem.metric), [problem.k, *range(1, problem.k, 3)]

    def each_k(voters):
        both = task.predict_each_k(voters, ks, 2), task.estimate_each_k(voters, ks, 2)
        return tuple(each.swapaxes(0, 1) for each in both)

    at_once = found.answer(each_k, problem.queries, problem.k, include_ties=include_ties)
    for at, k in enumerate(ks):
        alone = answers(task, found, problem.queries, k, include_ties)
        for one, other in zip(at_once, alone, strict=True):
            assert_same_bits(one[:, at], other)


@given(cases(), st.booleans(), st.sampled_from(["manhattan", "cosine"]))
def test_leaving_a_row_out_equals_fitting_without_it(case, include_ties, metric):
    problem, task = case
    rows, found = problem.rows, finder(problem.rows, metric)
    k, some = min(problem.k, len(rows) - 1), np.arange(len(rows))[::-4]
    everyone = answers(task, found, None, k, include_ties)
    chosen = answers(task, found, rows[some], k, include_ties, leave_out=some)
    for at, row in enumerate(some):
        others = replace(task, targets=np.delete(task.targets, row))
        refit = answers(
            others, finder(np.delete(rows, row, 0), metric), rows[[row]], k, include_ties
        )
        for whole, part, expected in zip(everyone, chosen, refit, strict=True):
            assert_same_bits(whole[row], part[at])
            slack = 1e-14 * np.abs(others.targets).max() if task.name == "regression" else 0
            np.testing.assert_allclose(part[at], expected[0], rtol=0, atol=slack)


@given(cases(), st.booleans())
def test_the_voters_shares_add_up_to_the_estimate(case, include_ties):
    problem, task = case
    distances = oracle.distances(problem.queries, problem.rows, problem.metric)
    found = finder(problem.rows, problem.metric)
    for voters in found.batches(problem.queries, problem.k, include_ties=include_ties):
        for query, estimate in enumerate(task.estimate(voters)):
            rows, far, shares = task.explain(voters, query)
            assert len(set(rows)) == len(rows) >= problem.k
            assert_same_bits(far, distances[voters.query_number(query), rows])
            if task.name == "regression":
                total = shares @ task.targets[rows]
            else:
                total = np.bincount(task.targets[rows], shares, task.n_classes)
            np.testing.assert_allclose(total, estimate, atol=1e-13 * np.abs(task.targets).max())


def test_a_sorted_table_gives_each_tier_its_majority():
    tiers, renewed = np.repeat([0, 1, 0, 1], [30, 10, 10, 30]), np.repeat([0, 1], 40)
    predicted, shares = answers(Classify(renewed, 2), finder(tiers[:, None]), np.c_[[0, 1]], 3)
    assert predicted.tolist() == [0, 1]
    assert shares.tolist() == [[0.75, 0.25], [0.25, 0.75]]


def test_duplicates_are_tallied_once_for_all_queries_and_calls():
    tallied = []

    class Counting(Regress):
        def tally(self, rows, offsets):
            tallied.append(len(rows))
            return super().tally(rows, offsets)

    random = np.random.default_rng(0)
    rows, task = random.integers(0, 2, (3000, 2)), Counting(random.normal(size=(3000, 2)))
    found, queries = finder(rows), random.random((40, 2))
    for _ in range(2):
        means = found.answer(task.predict, queries, 5, include_ties=True)
    assert tallied == [3000]
    own = task.targets[(rows == queries[0].round()).all(axis=1)]
    np.testing.assert_allclose(means[0], own.mean(axis=0))
    copy = pickle.loads(pickle.dumps(found))
    assert_same_bits(copy.answer(task.predict, queries, 5, include_ties=True), means)


@pytest.mark.parametrize("row", [1, 4500])
def test_a_bad_query_is_named_in_whichever_batch_it_is(row):
    queries = np.zeros((5000, 1))
    queries[row] = np.nan
    with pytest.raises(ValueError, match=f"NaN at row {row}, column 0"):
        answers(Regress(np.zeros(50)), finder(np.zeros((50, 1))), queries, 1)


def test_a_huge_target_left_out_does_not_swamp_the_others():
    means, _ = answers(Regress(np.r_[1e30, [1, 2, 3] * 20]), finder(np.zeros((61, 1))), None, 2)
    assert means[0] == 2


def test_huge_weights_survive_many_tied_rows():
    task = Classify(np.arange(50) % 5 // 3, 2, lambda distances: distances + 1e307)
    _, shares = answers(task, finder(np.zeros((50, 1))), np.zeros((1, 1)), 2)
    np.testing.assert_allclose(shares, [[0.6, 0.4]])


def test_kernel_weights_do_not_underflow_far_from_the_rows():
    task = Regress(np.array([0, 1]), "kernel")
    means, _ = answers(task, finder([[0], [1]]), np.array([[5000]]), 2)
    assert means == pytest.approx([1 / (1 + np.exp(-1))])


@pytest.mark.parametrize("class_weights", [[1], [1, 0], [1, np.nan], [1, np.inf]])
def test_unusable_class_weights(class_weights):
    with pytest.raises(ValueError, match="above 0 for each of the 2 classes"):
        Classify(np.array([0, 1]), 2, class_weights=class_weights)


@given(problems(), weightings, st.booleans())
def test_each_of_many_outputs_is_averaged_as_if_alone(problem, weighting, include_ties):
    targets = problem.targets[:, None] / np.arange(1, 12)
    asked = finder(problem.rows, problem.metric), problem.queries, problem.k, include_ties
    together, _ = answers(Regress(targets, weighting), *asked)
    for output in 0, 6, 10:
        alone, _ = answers(Regress(targets[:, output], weighting), *asked)
        assert_same_bits(together[:, output], alone)
