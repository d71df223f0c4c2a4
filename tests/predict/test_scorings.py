"""Each scoring against scikit-learn's."""

import numpy as np
import pytest

from knnx.predict import SCORINGS, roc_curve, scorings_for
from knnx.predict.scores import r_squared

metrics = pytest.importorskip("sklearn.metrics")


@pytest.mark.parametrize("frequencies", [[0.8, 0.2], [0.3, 0.7], [0.5, 0.3, 0.2]], ids=str)
def test_class_scorings(frequencies):
    random, n_classes = np.random.default_rng(0), len(frequencies)
    truth = random.choice(n_classes, 300, p=frequencies)
    votes = (
        random.multinomial(4, frequencies, 300) + np.eye(n_classes)[truth] * (truth != 1)[:, None]
    )
    shares = votes / votes.sum(axis=1, keepdims=True)
    predicted, is_binary = shares.argmax(axis=1), n_classes == 2
    f1_kind = {"pos_label": np.argmin(frequencies)} if is_binary else {"average": "macro"}
    expected = {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
        "f1": metrics.f1_score(truth, predicted, **f1_kind),
        "roc_auc": metrics.roc_auc_score(
            truth, shares[:, 1] if is_binary else shares, multi_class="ovr"
        ),
        "log_loss": metrics.log_loss(truth, shares),
    }
    assert expected == pytest.approx(
        {
            scoring.name: scoring(truth, shares if scoring.needs_shares else predicted)
            for scoring in scorings_for("classification")
        }
    )
    curve = metrics.roc_curve(truth == 1, shares[:, 1], drop_intermediate=False)
    np.testing.assert_allclose(roc_curve(truth == 1, shares[:, 1]), curve[:2])


def test_number_scorings():
    truth, noise = np.random.default_rng(0).normal(size=(2, 50))
    expected = {
        "r2": metrics.r2_score(truth, truth + noise),
        "mae": metrics.mean_absolute_error(truth, truth + noise),
        "rmse": metrics.root_mean_squared_error(truth, truth + noise),
    }
    found = {scoring.name: scoring(truth, truth + noise) for scoring in scorings_for("regression")}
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
