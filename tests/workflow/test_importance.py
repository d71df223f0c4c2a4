"""What is lost without each column, and the pictures of a report."""

import numpy as np
import pandas as pd
import pytest

import knnx
from knnx.workflow.reports import report as report_module
from knnx.workflow.validation import importance, stand_ins

N = 600
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.random((N, 3)), columns=["noise", "small", "large"])
PRICES = 10 + 6 * X["large"] + 2 * X["small"] + RANDOM.normal(0, 0.1, N)
CLASSES = np.where(X["large"] + RANDOM.normal(0, 0.05, N) > 0.85, "rare", "usual")
DATED = X.assign(day=pd.date_range("2024-01-01", periods=N))


def panels_of(result):
    pytest.importorskip("matplotlib")
    return {axes.get_title().split()[0]: axes for axes in result.plot().axes}


@pytest.mark.parametrize(("scoring", "sign"), [("r2", 1), ("mae", -1)])
def test_the_loss_is_at_most_that_of_blanking_the_column(scoring, sign):
    report = knnx.evaluate(X, PRICES, scoring=scoring)
    rows = report.predictions.index
    assert report.importance.index.tolist() == ["large", "small", "noise"]
    for name, loss in report.importance["loss"].items():
        blanked = X.loc[rows].assign(**{name: np.nan})
        without = report.model.score(blanked, PRICES[rows], scoring=scoring)
        assert loss <= sign * (report.score - without) + 1e-12
    large, small, noise = report.importance.itertuples()
    assert large.loss > 3 * small.loss > 15 * abs(noise.loss)
    assert 0 < small.error < small.loss / 3


@pytest.mark.parametrize("metric", ["euclidean", "learned"])
def test_the_loss_is_near_that_of_a_fit_without_the_column(metric):
    table = X.assign(twin=X["large"] + RANDOM.normal(0, 0.02, N))
    report = knnx.evaluate(table, PRICES, metric=metric)
    for name, loss in report.importance["loss"].items():
        refitted = knnx.evaluate(table, PRICES, metric=metric, drop=[name])
        assert loss == pytest.approx(report.score - refitted.score, abs=0.05)
    assert report.importance.index[0] == "small"


def test_a_category_is_guessed_from_the_other_columns():
    table = X.assign(size=np.where(X["large"] > 0.5, "big", "little"))
    pipeline = knnx.Model().fit(table, PRICES)._pipeline
    features = pipeline.table.features
    guessed = stand_ins.guessed(pipeline, stand_ins.blanked(features, 3), 3)
    assert np.mean(guessed.values[:, 3] == features.values[:, 3]) > 0.95
    np.testing.assert_array_equal(guessed.values[:, :3], features.values[:, :3])


def test_a_sample_of_the_rows_measures_a_rare_class(monkeypatch):
    options = {"test_size": 0.7, "n_neighbors": 5}
    whole = knnx.evaluate(X, CLASSES, **options).importance.loc["large", "loss"]
    monkeypatch.setattr(importance, "N_PREDICTIONS", 0)
    sampled = knnx.evaluate(X, CLASSES, **options).importance.loc["large", "loss"]
    assert sampled != whole
    assert sampled == pytest.approx(whole, abs=0.03)


def test_without_held_out_rows_it_is_measured_on_a_fold():
    tuning = knnx.tune(X, PRICES, metric="manhattan", test_size=0)
    for result in tuning, knnx.evaluate(X, PRICES, cv=3):
        assert result.importance.index.tolist() == ["large", "small", "noise"]


def test_tune_measures_it_only_when_it_is_shown(monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(report_module, "importance_on")
        tuning = knnx.tune(X, PRICES, metric="manhattan")
    assert "R² lost on the test rows without each column" in str(tuning)
    assert tuning.to_dict()["report"]["importance"][0]["column"] == "large"


def test_a_text_is_blanked_whole():
    features = knnx.tables.Features(np.ones((1, 2)), {1: np.array(["lamp"], object)})
    blanked = stand_ins.blanked(features, 1)
    assert np.isnan(blanked.values).tolist() == [[False, True]]
    assert (blanked.contents[1][0], features.contents[1][0]) == ("", "lamp")


def test_predictions_have_the_probabilities():
    report = knnx.evaluate(X, CLASSES, scoring="average_precision")
    shares = report.predictions[["probability_rare", "probability_usual"]]
    np.testing.assert_array_equal(shares, report.model.predict_proba(X.loc[shares.index]))
    assert report.baseline == pytest.approx((report.predictions["actual"] == "rare").mean())
    assert report.score == report.average_precision > 0.7


def test_a_regression_report_has_the_median_percentage_error():
    report = knnx.evaluate(X, PRICES)
    actual, predicted = report.predictions.to_numpy().T
    assert report.median_percentage_error == pytest.approx(np.median(abs(predicted / actual - 1)))
    assert f"{report.median_percentage_error:.2%}" in str(report)
    assert "Median" not in str(knnx.evaluate(X, PRICES - 14))


def test_the_pictures_of_a_classifier():
    report = knnx.evaluate(X, CLASSES, n_neighbors=9)
    panels, rows = panels_of(report), report.predictions
    assert [*panels] == ["Cross-validation", "Test", "ROC", "Precision", "Calibration", "Without"]
    recall, precision = panels["Precision"].lines[0].get_data()
    assert np.diff(recall) @ precision[1:] == pytest.approx(report.average_precision)
    said, came_true = panels["Calibration"].lines[1].get_data()
    expected = (rows["actual"] == "rare").groupby(rows["probability_rare"]).mean()
    np.testing.assert_allclose([said, came_true], [expected.index, expected])
    assert panels["Without"].get_yticklabels()[0].get_text() == "large"


def test_the_pictures_of_a_dated_regressor():
    report = knnx.evaluate(DATED, PRICES)
    panels = panels_of(report)
    assert (
        panels["Test"].collections[0].get_offsets().tolist() == report.predictions.values.tolist()
    )
    days, errors = panels["Error"].lines[0].get_data()
    assert len(days) == 4
    assert days[0] > DATED["day"][480]
    assert np.mean(errors) == pytest.approx(report.mae)


def test_the_k_curve_is_drawn_only_where_k_matters():
    apart = knnx.evaluate(
        X + 9 * X[["large"]].round().to_numpy(), X["large"].round(), scaling="none"
    )
    for report in apart, knnx.evaluate(X[:200], PRICES[:200], metric="learned"):
        assert "Cross-validation" not in panels_of(report)
