"""Rows beyond the training range, training rows passed off as new, and refits."""

import warnings

import numpy as np
import pandas as pd
import pytest

import knnx
from knnx.workflow.reports.fitted_model import report_on
from workflow_cases import noise, visits

RANDOM = np.random.default_rng(0)
AREAS = RANDOM.uniform(50, 150, 400)
HOUSES = pd.DataFrame({"area": AREAS, "day": pd.date_range("2020-01-01", periods=400)})
PRICES = 3000 * AREAS + RANDOM.normal(0, 5000, 400)


@pytest.mark.parametrize("metric", ["euclidean", "learned"])
def test_an_interval_widens_with_the_distance_and_holds_the_trend(metric):
    areas = np.array([140, 170, 300, 1500, 10])
    model = knnx.Model(20, metric=metric).fit(HOUSES[["area"]], PRICES)
    with pytest.warns(UserWarning, match=r'"area" has values well beyond .*4 rows'):
        low, high = model.predict_interval(pd.DataFrame({"area": areas})).T
    assert (np.diff((high - low)[:4]) > 0).all() and low.min() >= 0
    assert ((low <= 3000 * areas) & (3000 * areas <= high)).all()


def test_every_way_to_ask_warns_from_a_tenth_of_the_range_or_the_tested_horizon():
    model = knnx.Model().fit(HOUSES, PRICES)
    calls = model.predict_one, lambda row: model.predict(pd.DataFrame([row] * 2))
    near = {"area": 158.0, "day": "2021-05-01"}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert [call(near) for call in calls] and not model.explain(near).notes
    for name, cell in ("area", 162.0), ("day", "2021-06-01"):
        assert model.explain(near | {name: cell}).notes[0].column == name
        for call in calls:
            with pytest.warns(UserWarning, match=f'"{name}" has values well beyond'):
                call(near | {name: cell})
    with pytest.warns(UserWarning, match="well beyond"):
        knnx.Model().fit(AREAS[:, None], PRICES).predict(np.array([[30.0], [90.0]]))


def test_a_score_leaves_out_whichever_training_rows_the_table_has():
    table = pd.concat(noise(320), axis=1)
    report = report_on(knnx.Model().fit(table[:300]), table[1:])
    assert report.predictions.index.tolist() == list(range(299, 319))


def test_leave_one_out_on_coin_flips_scores_chance():
    X, y = noise(200, 30)
    model = knnx.Model(50, metric="learned", weights="kernel").fit(X, y)
    assert model.score(X, y, leave_one_out=True) < 0.6 < model.score(X, y)
    assert knnx.Model().fit(visits()).score(visits(), leave_one_out=True) < 0.7


def test_a_refit_keeps_the_columns_the_task_and_the_time(tmp_path):
    base = pytest.importorskip("sklearn.base")
    X = HOUSES.assign(leak=PRICES + 1, week=np.arange(400) // 7)
    result = knnx.tune(X, PRICES, drop="leak", time="week", metric="euclidean", n_neighbors=3)
    fitted = knnx.Model().fit(X, PRICES, drop="leak", time="week")
    fitted.save(tmp_path / "model.knnx")
    clones = map(base.clone, [result.model, fitted, knnx.load_model(tmp_path / "model.knnx")])
    for model in result.model, knnx.Model(**result.best_params), *clones:
        assert base.is_regressor(model)
        for table in X, X.drop(columns="leak"):
            assert model.fit(table, PRICES).features_ == ["area", "day", "week"]
            assert model.pipeline.table.time_name == "week"


def test_load_table_hands_on_the_task_of_its_own_label():
    X, y = knnx.load_table(knnx.tables.RED_WINE_QUALITY, task="regression")
    assert knnx.Model().fit(X, y).task_ == "regression"
    assert knnx.Model().fit(X, y > 5).task_ == "classification"


@pytest.mark.filterwarnings("ignore:.*well beyond")
def test_a_widened_interval_has_the_same_bits_in_any_order_of_the_rows():
    random = np.random.default_rng(0)
    X = random.uniform(0, 1, (400, 2))
    y = 3 * X[:, 0] + random.normal(0, 0.1, len(X))
    far = np.column_stack([np.linspace(-2, 3, 20), np.full(20, 0.5)])
    orders = [random.permutation(len(X)) for _ in range(5)]
    models = [knnx.Model().fit(X[order], y[order]) for order in orders]
    assert len({model.predict_interval(far).tobytes() for model in models}) == 1
