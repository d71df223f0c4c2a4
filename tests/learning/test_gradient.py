"""Every gradient, against finite differences."""

from dataclasses import replace

import numpy as np
import pytest

from knnx.learning.blend import blend_loss
from knnx.learning.descent import Descent
from knnx.learning.outcomes import outcome_of
from knnx.learning.preparation import Preparation
from knnx.learning.rules import RULES
from knnx.learning.scales import mixed
from learned_cases import examples_of

STEP = 1e-7
TASKS = pytest.mark.parametrize("n_classes", [2, 5, None])


def differences(function, values):
    """The change in `function()` for each of `values`, which it reads."""
    found = np.empty_like(values)
    for at, value in np.ndenumerate(values.copy()):
        values[at] = value + STEP
        above = function()
        values[at] = value - STEP
        found[at] = (above - function()) / (2 * STEP)
        values[at] = value
    return found


def random_targets(n_classes, random, n_rows):
    return random.randint(n_classes, size=n_rows) if n_classes else random.normal(size=n_rows)


def prepared(n_classes, n_columns, random):
    values = random.normal(size=(40, n_columns))
    values[:, 0] = values[:, 0].round()  # tied rows, and fewer knots than the others have
    targets, weights = random_targets(n_classes, random, 40), random.uniform(0.5, 1.5, 40)
    return Preparation(examples_of(values, targets, n_classes, weights=weights))


@TASKS
@pytest.mark.parametrize("rule", RULES, ids=["vote", "manhattan", "euclidean"])
def test_the_descents_gradient(n_classes, rule, monkeypatch):
    monkeypatch.setattr("knnx.learning.rules.NEWTON_TOLERANCE", 0)
    monkeypatch.setattr("knnx.learning.scales.MAX_MIXED", 3)
    random = np.random.RandomState(0)
    ready = prepared(n_classes if n_classes != 2 else None, 3, random)
    trial = ready.trials[0]._replace(trends=random.normal(0, 0.1, ready.trials[0].trends.shape))
    outcome = ready.outcome
    if n_classes == 2:
        outcome = outcome_of(np.arange(2), 2, np.ones(2))
        distinct = replace(trial.distinct, labels=1.0 * (trial.distinct.labels > 0))
        trial = trial._replace(distinct=distinct, targets=trial.targets > 0)
    descent = Descent(rule, ready.scales(ready.first_weights, 5), 0.8, outcome, 40, 1, random)
    for values in descent.parameters.arrays:
        values += random.normal(scale=0.3, size=values.shape)
    # With much noise, no probability is so extreme that Newton's steps are damped.
    descent.parameters.constants[:1] += 1.5 * (n_classes == 2)
    batch = descent.batch(trial, np.arange(6))

    _, gradients = descent.loss(batch)

    for values, gradient in zip(descent.parameters.arrays, gradients, strict=True):
        expected = differences(lambda: descent.loss(batch)[0], values)
        np.testing.assert_allclose(gradient, expected, rtol=1e-4, atol=1e-7)
        assert not gradient.size or np.abs(gradient).max() > 1e-5


@TASKS
def test_the_blends_gradient(n_classes):
    random = np.random.RandomState(0)
    targets, weights = random_targets(n_classes, random, 30), random.uniform(0.5, 1.5, 30)
    outcome = replace(outcome_of(targets, n_classes, weights), link=random.normal(size=3))
    logits, scores = random.normal(size=3), random.normal(0.1, 0.1, (3, 30, len(outcome.base)))

    def loss():
        return blend_loss(logits, scores, targets, weights, outcome)

    for values, gradient in zip([logits, outcome.link], loss()[1:], strict=True):
        np.testing.assert_allclose(gradient, differences(lambda: loss()[0], values), atol=1e-6)


def test_the_stored_curves_give_the_points_that_the_descent_saw():
    random = np.random.RandomState(0)
    ready = prepared(None, 20, random)
    scales = ready.scales(ready.first_weights, 18)
    shape = scales.start()
    for values in shape:
        values += random.normal(scale=0.3, size=values.shape)
    curves, features = scales.curves(shape), ready.feature_map(ready.examples.values, {})
    points = mixed(scales.unmixed(shape, curves.locate(features)), shape.mixing)
    np.testing.assert_allclose(curves(features), points, atol=1e-12)
