"""An explanation adds up to its prediction, and names the columns and words behind it."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import knnx

TOWNS, WORDS = list("ABCDEFG"), ["bright", "damp", "quiet", "flat", "house", "view"]
MODELS = {
    "plain": {"n_neighbors": 7, "weights": "distance"},
    "vote": {"n_neighbors": 30, "metric": "learned", "weights": "kernel"},
    "kriging": {"n_neighbors": 30, "metric": "learned", "weights": "kriging"},
}


@cache
def listings():
    """The last 30 rows repeat the features of the first."""
    random = np.random.default_rng(0)
    X = pd.DataFrame({"area": random.uniform(50, 150, 150), "noise": random.normal(size=150)})
    X["town"] = random.choice(TOWNS, 150)
    X["title"] = [" ".join(random.choice(WORDS, 3)) for _ in range(150)]
    X = pd.concat([X, X[:30]], ignore_index=True)
    worth = X["area"] / 50 + (X["town"] == "A") - X["title"].str.contains("damp")
    return X, worth + random.normal(scale=0.1, size=len(X))


@cache
def fitted(kind, label):
    X, worth = listings()
    y = {
        "units": worth,
        "logs": np.exp(2 * worth),
        "two": worth > 2,
        "three": np.digitize(worth, [1.5, 2.2]),
    }[label]
    text = {"drop": "title"} if kind == "plain" else {"text": ["title"]}
    weights = 1 + np.arange(len(X)) % 3
    return knnx.Model(**MODELS[kind]).fit(X, y, groups=False, sample_weight=weights, **text)


rows = st.fixed_dictionaries(
    {
        "area": st.none() | st.floats(10, 400),
        "noise": st.floats(-3, 3),
        "town": st.sampled_from(TOWNS),
        "title": st.lists(st.sampled_from([*WORDS, "new"]), max_size=4).map(" ".join),
    }
) | st.integers(0, 179).map(lambda at: listings()[0].iloc[at].to_dict())


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("label", ["units", "logs", "two", "three"])
@settings(max_examples=settings.default.max_examples // 4)
@given(rows)
def test_every_explanation_sums_to_its_prediction(kind, label, row):
    model = fitted(kind, label)
    explanation, grid = (found := model.explain(row)), found.grid
    adjusted = grid["label"] + explanation.adjustments.sum(axis=1)
    total = adjusted @ grid["weight"] + explanation.rest
    assert explanation.prediction == model.predict_one(row)
    assert explanation.total == pytest.approx(total)
    if explanation.votes.empty:
        converted = np.exp(total) - explanation.shift if explanation.scale == "log" else total
        floor = 0 if label == "logs" or listings()[1].min() >= 0 else -np.inf
        assert max(converted, floor) == pytest.approx(explanation.prediction)
    elif explanation.scale == "score":
        (code,) = np.flatnonzero(model.classes_ == explanation.prediction)
        features = model.pipeline.row_reader.read(row, [])
        assert total == pytest.approx(model.pipeline.totals(features, code)[0])
    else:
        converted = expit(total) if explanation.scale == "log-odds" else total
        assert converted == pytest.approx(model.predict_proba([row]).max())


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("label", ["logs", "two"])
def test_effects_lead_from_the_average_to_the_total(kind, label):
    row = {"area": 145, "noise": 2, "town": "B", "title": "quiet flat"}
    explanation = fitted(kind, label).explain(row)
    effects = explanation.effects
    assert explanation.average + effects.sum() == pytest.approx(explanation.total)
    assert effects.index[0] == "area"
    assert effects["area"] > 2 * abs(effects["noise"])


def test_labels_and_adjustments_are_those_of_the_table():
    model, (X, worth) = fitted("kriging", "logs"), listings()
    explanation = model.explain(X.iloc[40].to_dict() | {"area": 100})
    rows = explanation.grid.index
    assert explanation.scale == "log"
    in_units = np.exp(explanation.grid) - explanation.shift
    np.testing.assert_allclose(in_units["label"], np.exp(2 * worth[rows]))
    np.testing.assert_allclose(explanation.neighbors["adjusted"], in_units["adjusted"].clip(0))
    assert (explanation.adjustments["town"][X["town"][rows] == X["town"][40]] == 0).all()
    heaviest = explanation.grid["weight"].nlargest(10).index
    by_area = explanation.adjustments["area"][heaviest]
    assert (np.sign(by_area) == np.sign(100 - X["area"][heaviest])).all()


def test_a_text_has_one_share_and_shows_the_words_that_counted():
    row = {"area": 100, "noise": 0, "town": "B", "title": "Damp quiet flat"}
    explanation = fitted("kriging", "units").explain(row)
    assert list(explanation.shares) == ["area", "noise", "town", "title"]
    assert explanation.words["title"].index[0] == "damp"
    assert 'Words that counted in "title": damp -0.' in str(explanation)


def test_the_printed_amounts_add_up_and_negative_weights_stay_negative():
    explanation = fitted("kriging", "units").explain(
        listings()[0].iloc[50].to_dict() | {"area": 77}
    )
    assert (explanation.grid["weight"] < 0).any()
    (table,) = (it for it in explanation.blocks() if "amount" in getattr(it, "columns", ()))
    amounts = table["amount"].astype(float)
    assert list(table.index[-2:]) == ["others", "total"]
    assert amounts.iloc[:-1].sum() == pytest.approx(explanation.prediction, abs=0.006)
    assert amounts["total"] == pytest.approx(explanation.prediction, abs=0.0005)


def test_several_rows_get_one_explanation_each():
    model, X = fitted("plain", "units"), listings()[0][:3]
    for form in X, X.to_dict("records"), X.drop(columns="title").to_numpy().tolist():
        explanations = model.explain(form)
        assert [each.prediction for each in explanations] == model.predict(X).tolist()
    assert str(explanations).count("Prediction:") == 3
    json.dumps(explanations[0].to_dict(), allow_nan=False)
