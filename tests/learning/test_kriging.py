"""The kriging kernels, against NumPy's linear algebra, on every instruction set."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import expit

from knnx.core import dispatch
from knnx.learning import rules
from knnx.learning.rules import Kriging, Neighbors

CONSTANTS = np.array([0.3, 0.2])
problems = st.tuples(
    st.integers(0, 1000), st.integers(1, 34), st.integers(1, 9), st.sampled_from(rules.RULES[1:])
)


def neighbors_of(seed, k, n_axes):
    random = np.random.default_rng(seed)
    points, queries = random.integers(3, size=(k + 3, n_axes)) / 2, random.random((2, n_axes))
    places = np.array([random.permutation(len(points))[:k] for _ in queries])
    labels, counts = random.integers(3, size=(2, k)) / 2, random.uniform(0.5, 3, (2, k))
    return Neighbors(points, queries, places, labels, counts, random.normal(size=(2, k)), None)


def covariances(rule: Kriging, near, query):
    """Among the neighbours, and of each with the query."""
    points = np.vstack([near.points[near.places[query]], near.queries[query]])
    distances = cdist(points, points, rule.metric.replace("manhattan", "cityblock"))
    whole = CONSTANTS[1] + (1 + distances / 2) ** -2
    return whole[:-1, :-1], whole[:-1, -1]


@given(problems)
def test_the_weights_solve_the_kriging_equations(problem):
    near, rule = neighbors_of(*problem[:3]), problem[3]
    for query, weights in enumerate(rule.weigh(near, CONSTANTS, None).weights):
        among, with_query = covariances(rule, near, query)
        expected = np.linalg.solve(among + np.diag(CONSTANTS[0] / near.counts[query]), with_query)
        np.testing.assert_allclose(weights, expected, atol=1e-12)


@given(problems)
def test_working_responses_give_the_likeliest_log_odds(problem):
    near, rule = neighbors_of(*problem[:3]), problem[3]
    weights, responses, _ = rule.weigh(near, CONSTANTS, near.trends)
    for query, trends in enumerate(near.trends):
        among, with_query = covariances(rule, near, query)
        trust, log_odds = near.counts[query] / CONSTANTS[0], trends
        for _ in range(300):  # A curvature of 1/4 is slow, but cannot overshoot.
            goals = log_odds - trends + 4 * (near.labels[query] - expit(log_odds))
            pulls = np.linalg.solve(among + np.diag(4 / trust), goals)
            log_odds = trends + among @ pulls
        found = weights[query] @ (responses[query] - trends)
        assert found == pytest.approx(with_query @ pulls, abs=0.1)


@pytest.mark.parametrize("rule", rules.RULES[1:], ids=lambda rule: rule.metric)
@pytest.mark.parametrize("k", [1, 7, 8, 13, 63])
def test_every_instruction_set_gives_the_same_bits(rule, k, monkeypatch):
    near, found = neighbors_of(0, k, 5), []
    for target in dispatch.available_targets():
        monkeypatch.setattr(dispatch, "chosen_target", lambda target=target: target)
        monkeypatch.setattr(rules, "kernels", dispatch.kernels.__wrapped__)
        weighing = rule.weigh(near, CONSTANTS, near.trends)
        found.append([*weighing, *rule.gradients(near, CONSTANTS, weighing, near.counts)])
    for each in found:
        np.testing.assert_equal(each, found[0])
        assert all(np.isfinite(array).all() for array in each)
