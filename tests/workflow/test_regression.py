import json

import numpy as np
import pytest

import knnx
from knnx.tables import RED_WINE_QUALITY
from workflow_cases import houses


@pytest.fixture(scope="module")
def tuned():
    return knnx.tune(houses(), label="price")


def test_named_measurements_mean_regression_unless_the_task_says_otherwise():
    table = houses(60)
    assert knnx.Model().fit(table, label="price").task_ == "regression"
    assert knnx.Model().fit(table[["area"]], table["price"]).task_ == "regression"
    assert knnx.Model().fit(RED_WINE_QUALITY, label="quality").task_ == "classification"
    assert knnx.Model(task="regression").fit(RED_WINE_QUALITY).task_ == "regression"
    with pytest.raises(ValueError, match="label="):
        knnx.Model().fit(table)


def test_a_prediction_is_the_neighbours_mean():
    model = knnx.Model(2, task="regression").fit([[0], [1], [3], [3]], [10, 20, 40, 60])
    assert model.predict([[0], [1.9]]).tolist() == [15, 35]
    assert model.predict_one([1.9]) == model.explain([1.9]).prediction == 35
    assert model.score([[0], [1.9]], [15, 45], scoring="mae") == 5
    with pytest.raises(ValueError, match="Probabilities are for classes"):
        model.predict_proba([[0]])
    with pytest.raises(ValueError, match=r"too few for coverage=0\.9"):
        model.predict_interval([[0]])


def test_the_report_scores_beside_the_mean():
    table = houses()
    report = knnx.evaluate(table, label="price")
    actual, predicted = report.predictions.to_numpy().T
    mean = table["price"].drop(report.predictions.index).mean()
    assert report.mae == pytest.approx(np.abs(actual - predicted).mean())
    assert report.rmse == pytest.approx(np.sqrt(np.mean((actual - predicted) ** 2)))
    assert report.score == report.r2 == pytest.approx(1 - report.rmse**2 / actual.var())
    assert report.baselines["mae"] == pytest.approx(np.abs(actual - mean).mean())
    low, high = report.model.predict_interval(table.loc[report.predictions.index]).T
    assert report.coverage == np.mean((low <= actual) & (actual <= high))
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["task"] == "regression"


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover_new_rows_and_widen_where_prices_vary(tuned, coverage):
    new = houses(2000, seed=1)
    low, high = tuned.model.predict_interval(new, coverage).T
    assert new["price"].between(low, high).mean() == pytest.approx(coverage, abs=0.06)
    assert (high - low)[new["area"] > 200].mean() > 1.3 * (high - low)[new["area"] < 80].mean()


def test_tune_learns_and_explains_its_estimate(tuned):
    new, model = houses(300, seed=1), tuned.model
    assert tuned.accuracy is None and tuned.score > 0.9
    assert min(model.column_weights_, key=model.column_weights_.get) == "door"
    refitted = knnx.Model(**tuned.best_params).fit(houses(), label="price")
    assert refitted.predict(new).tobytes() == model.predict(new).tobytes()
    explanation = model.explain(new[:1])
    assert explanation.prediction == model.predict(new)[0] == model.predict_one(new.iloc[0])
    total = model.pipeline.scale.inverse(explanation.total)
    assert total == pytest.approx(explanation.prediction)
