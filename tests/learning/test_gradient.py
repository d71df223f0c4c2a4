"""The descent's gradient, against finite differences."""

import numpy as np
import pytest

from knnx.learning.loss import Batch, BrierLoss, SquaredLoss
from knnx.learning.scales import Parameters, Scales

STEP = 1e-7


def random_parameters(scales, random):
    return Parameters(*(random.normal(scale=0.3, size=each.shape) for each in scales.start()))


@pytest.mark.parametrize("n_classes", [2, 5, None])
@pytest.mark.parametrize("n_features", [1, 7, 18])
def test_the_gradient_matches_finite_differences(n_classes, n_features):
    random = np.random.default_rng(0)
    features = random.normal(size=(60, n_features))
    features[:, 0] = features[:, 0].round()  # tied rows, and fewer knots than the others have
    if n_classes is None:
        loss = SquaredLoss(random.normal(size=60))
    else:
        loss = BrierLoss(random.integers(n_classes, size=60), n_classes)
    scales = Scales(features, random.uniform(0.2, 1, n_features))
    queries, neighbors = np.arange(5, 20), random.integers(20, 60, (15, 9))
    batch = Batch.of(queries, neighbors, scales.locate(features), features[:, -1], loss.targets)
    parameters = random_parameters(scales, random)

    _, gradients = scales.error(parameters, loss, batch)

    for values, gradient in zip(parameters, gradients, strict=True):
        differences = np.empty_like(values)
        for at, value in np.ndenumerate(values.copy()):
            values[at] = value + STEP
            above, _ = scales.error(parameters, loss, batch)
            values[at] = value - STEP
            below, _ = scales.error(parameters, loss, batch)
            values[at], differences[at] = value, (above - below) / (2 * STEP)
        np.testing.assert_allclose(gradient, differences, rtol=1e-5, atol=1e-8)
    assert all(np.abs(gradient).max() > 1e-4 for gradient in gradients[1:])


def test_the_stored_curves_give_the_points_that_the_descent_saw():
    random = np.random.default_rng(0)
    features = random.normal(size=(60, 20))
    scales = Scales(features, random.uniform(0.2, 1, 20))
    parameters = random_parameters(scales, random)
    points = scales.points(parameters, scales.locate(features))
    np.testing.assert_allclose(scales.curves(parameters)(features), points, atol=1e-12)
