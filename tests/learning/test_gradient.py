"""The descent's gradient, against finite differences."""

import numpy as np
import pytest

from knnx.learning.loss import Batch, BrierLoss, SquaredLoss
from knnx.learning.scales import Scales

STEP = 1e-6


@pytest.mark.parametrize("n_classes", [2, 5, None])
@pytest.mark.parametrize("n_features", [1, 7])
def test_the_gradient_matches_finite_differences(n_classes, n_features):
    random = np.random.default_rng(0)
    features = random.normal(size=(60, n_features))
    features[:, 0] = features[:, 0].round()  # tied rows, and fewer knots than the others have
    if n_classes is None:
        loss = SquaredLoss(random.normal(size=60))
    else:
        loss = BrierLoss(random.integers(n_classes, size=60), n_classes)
    scales = Scales(features, random.uniform(0.2, 1, n_features))
    batch = Batch(np.arange(20), random.integers(20, 60, (20, 9), np.intp))
    given = loss, batch, scales.locate(features), features[:, -1]
    parameters = random.normal(scale=0.3, size=scales.n_parameters)

    _, gradient = scales.error(parameters, *given)

    differences = [
        scales.error(parameters + step, *given)[0] - scales.error(parameters - step, *given)[0]
        for step in STEP * np.eye(len(parameters))
    ]
    assert np.abs(gradient).max() > 1e-3
    np.testing.assert_allclose(gradient, np.divide(differences, 2 * STEP), rtol=1e-5, atol=1e-8)
