"""Each scoring against scikit-learn's."""

import numpy as np
import pytest

from knnx.predict import SCORINGS, roc_curve, scorings_for
from knnx.predict.scores import r_squared

metrics = pytest.importorskip("sklearn.metrics")
WEIGHTS = pytest.mark.parametrize(
    "weights", [None, 1.0 + np.arange(300) % 7], ids=["even", "uneven"]
)


@pytest.mark.parametrize("frequencies", [[0.8, 0.2], [0.3, 0.7], [0.5, 0.3, 0.2]], ids=str)
@WEIGHTS
def test_class_scorings(frequencies, weights):
    random, n_classes = np.random.default_rng(0), len(frequencies)
    truth = random.choice(n_classes, 300, p=frequencies)
    votes = (
        random.multinomial(4, frequencies, 300) + np.eye(n_classes)[truth] * (truth != 1)[:, None]
    )
    shares = votes / votes.sum(axis=1, keepdims=True)
    predicted, is_binary = shares.argmax(axis=1), n_classes == 2
    rarer, weighted = np.argmin(frequencies), {"sample_weight": weights}
    kind = weighted | ({"pos_label": rarer} if is_binary else {"average": "macro"})
    ranking = shares[:, rarer] if is_binary else shares
    expected = {
        "accuracy": metrics.accuracy_score(truth, predicted, **weighted),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted, **weighted),
        "f1": metrics.f1_score(truth, predicted, **kind),
        "roc_auc": metrics.roc_auc_score(
            truth, shares[:, 1] if is_binary else shares, multi_class="ovr", **weighted
        ),
        "average_precision": metrics.average_precision_score(truth, ranking, **kind),
        "log_loss": metrics.log_loss(truth, shares, **weighted),
    }
    assert expected == pytest.approx(
        {
            scoring.name: scoring(truth, shares if scoring.needs_shares else predicted, weights)
            for scoring in scorings_for("classification")
        }
    )
    curve = metrics.roc_curve(truth == 1, shares[:, 1], drop_intermediate=False, **weighted)
    np.testing.assert_allclose(roc_curve(truth == 1, shares[:, 1], weights), curve[:2])


@WEIGHTS
def test_number_scorings(weights):
    truth, noise = np.random.default_rng(0).normal(size=(2, 300))
    truth[0], predicted = 0, truth + noise
    repeats = 1 if weights is None else weights[1:].astype(int)
    expected = {
        "r2": metrics.r2_score(truth, predicted, sample_weight=weights),
        "mae": metrics.mean_absolute_error(truth, predicted, sample_weight=weights),
        "rmse": metrics.root_mean_squared_error(truth, predicted, sample_weight=weights),
        "median_percentage_error": np.median(abs(noise[1:] / truth[1:]).repeat(repeats)),
    }
    found = {it.name: it(truth, predicted, weights) for it in scorings_for("regression")}
    assert found == pytest.approx(expected)


def test_scores_that_the_rows_cannot_give():
    assert np.isnan(SCORINGS["roc_auc"](np.zeros(3, int), np.full((3, 2), 0.5)))
    assert np.isnan(SCORINGS["r2"](np.ones(1), np.ones(1)))
    assert SCORINGS["r2"](np.full(3, 0.1), np.zeros(3)) == 0


def test_r_squared_weighs_rows_and_averages_outputs():
    truth, noise = np.random.default_rng(0).normal(size=(2, 50, 3))
    weights = np.arange(50.0)
    expected = metrics.r2_score(truth, truth + noise, sample_weight=weights)
    assert r_squared(truth, truth + noise, weights) == pytest.approx(expected)


def test_a_target_is_constant_if_it_is_so_on_the_rows_that_count():
    truth, weights = np.array([7, 0.1, 0.1, 0.1]), np.array([0.0, 1, 1, 1])
    assert r_squared(truth, np.zeros(4), weights) == 0


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_targets_whose_squares_leave_float64(unit):
    truth, predicted = np.array([[0, 4], [1, 3]]) * unit
    assert SCORINGS["r2"](truth, predicted) == pytest.approx(0.75)
    assert SCORINGS["rmse"](truth, predicted) / unit == pytest.approx(1)
