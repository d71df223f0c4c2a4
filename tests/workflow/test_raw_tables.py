"""What the learned model makes of towns, texts, dates, places, embeddings and skewed labels."""

import numpy as np
import pandas as pd
import pytest

import knnx


@pytest.fixture
def random():
    return np.random.default_rng(0)


def learned(X, y, weights="kriging", **options):
    return knnx.Model(100, metric="learned", weights=weights).fit(X, y, **options)


def score_of_last_quarter(X, y, **options):
    cut = len(X) * 3 // 4
    return learned(X[:cut], y[:cut], **options).score(X[cut:], y[cut:])


def test_a_category_of_many_levels(random):
    towns = random.integers(150, size=1200)
    X = pd.DataFrame({"town": [f"Town {it}" for it in towns], "noise": random.normal(size=1200)})
    assert score_of_last_quarter(X, random.normal(size=150)[towns]) > 0.95


@pytest.mark.parametrize(
    ("letters", "space"), [("abcdefghijklmnop", " "), ("的一是不了人我在有他这中大来上国", "")]
)
def test_text_in_any_script(random, letters, space):
    words = np.array(["".join(random.choice(list(letters), 4)) for _ in range(40)])
    chosen = random.integers(40, size=(400, 6))
    X = pd.DataFrame({"review": [space.join(words[row]) for row in chosen]})
    assert score_of_last_quarter(X, (chosen < 4).any(axis=1)) > 0.9


def test_text_and_levels_that_are_noise_score_chance(random):
    words = np.array([f"word{at}" for at in range(300)])
    X = pd.DataFrame({"review": [" ".join(random.choice(words, 12)) for _ in range(600)]})
    X["town"] = [f"Town {at}" for at in random.integers(200, size=600)]
    assert -0.1 < score_of_last_quarter(X, random.normal(size=600)) < 0.03


def test_an_embedding(random, tmp_path):
    vectors = random.normal(size=(400, 24))
    X, y = pd.DataFrame({"embedding": list(vectors)}), vectors @ random.normal(size=24)
    model = learned(X[:300], y[:300])
    model.save(tmp_path / "model.knnx")
    assert model.score(X[300:], y[300:]) > 0.95
    assert (knnx.load_model(tmp_path / "model.knnx").predict(X) == model.predict(X)).all()


def test_a_date_is_a_calendar_and_a_trend(random):
    times = pd.date_range("2023-01-01", periods=800, freq="7h")
    sales = (
        np.arange(800) / 40 + 5 * (times.day_of_week >= 5) + 3 * np.sin(times.hour / 24 * 2 * np.pi)
    )
    y = sales.to_numpy() + random.normal(scale=0.3, size=800)
    assert score_of_last_quarter(pd.DataFrame({"time": times}), y) > 0.9


def test_a_trend_that_has_stopped_is_not_carried_on(random):
    days = pd.DataFrame({"day": pd.date_range("2023-01-01", periods=250)})
    y = np.minimum(2 * np.arange(250), 150) + random.normal(size=250)
    assert learned(days[:200], y[:200]).predict(days[-1:]) == pytest.approx([150], abs=5)


def test_coordinates_are_a_place(random):
    north, east = random.uniform(47, 48, 600), random.uniform(-123, -122, 600)
    y = np.sin(12 * (north + east * np.cos(np.radians(47.5))))
    as_place = score_of_last_quarter(pd.DataFrame({"Lat": north, "Long": east}), y)
    as_numbers = score_of_last_quarter(pd.DataFrame({"a": north, "b": east}), y)
    assert 1 - as_place < (1 - as_numbers) / 2


def test_a_skewed_label_is_learned_in_logs_and_answered_in_its_own_units(random):
    X = random.normal(size=(1600, 2))
    y = np.exp(10 + X.sum(axis=1) / 2 + random.normal(scale=0.5, size=1600))
    model, new = learned(X[:600], y[:600]), X[600:]
    estimates, (low, high) = model.predict(new), model.predict_interval(new).T
    assert model.explain(X[0]).scale == "log"
    assert np.mean(y[600:] / estimates) == pytest.approx(1, abs=0.06)  # 1.13 for a mean of logs
    assert (high - estimates > estimates - low).all()
    assert 0.85 < np.mean((low <= y[600:]) & (y[600:] <= high)) < 0.96


def test_counts_with_zeros_may_be_learned_in_logs(random):
    X = random.normal(size=(500, 3))
    model = learned(X, random.poisson(np.exp(1 + 0.7 * X.sum(axis=1))), task="regression")
    explanation = model.explain([1, 1, 1])
    assert explanation.scale == "log" and explanation.shift > 0
    assert explanation.prediction == pytest.approx(np.exp(3.1), rel=0.15)
    assert 0 <= model.predict_one([-2, -2, -2]) < 0.5


@pytest.mark.parametrize("weights", ["kriging", "kernel"])
def test_the_trend_goes_on_beyond_the_training_range(random, weights):
    X = pd.DataFrame({"area": random.uniform(50, 150, 300)})
    model = learned(X, 3000 * X["area"] + random.normal(scale=8000, size=300), weights)
    asked = pd.DataFrame({"area": [300, 1500, -500]})
    with pytest.warns(UserWarning, match='"area"'):
        estimates, intervals = model.predict(asked), model.predict_interval(asked)
    assert estimates == pytest.approx([900_000, 4_500_000, 0], rel=0.06)
    assert np.diff(intervals[1]) > 3 * np.diff(intervals[0])


def test_an_effect_that_has_levelled_off_stays_level(random):
    X = random.uniform(0, 10, (300, 1))
    model = learned(X, np.minimum(X[:, 0], 5) + random.normal(scale=0.1, size=300))
    assert model.predict([[20]]) == pytest.approx([5], abs=0.4)


@pytest.mark.parametrize("weights", ["kriging", "kernel"])
def test_an_estimate_may_exceed_every_label(random, weights):
    X = random.random((500, 6))
    model = learned(X, 100 * X.sum(axis=1), weights)
    assert model.predict([[0.95] * 6]) == pytest.approx([570], abs=8)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_record_that_is_listed_again_elsewhere_is_known_by_its_copy(random, task, tmp_path):
    records = pd.DataFrame(random.integers(1000, size=(300, 3)), columns=["votes", "cost", "year"])
    labels = random.integers(2, size=300) if task == "classification" else random.random(300)

    def listed():
        return records.assign(distance=random.random(300))

    X, again = pd.concat([listed(), listed()], ignore_index=True), listed()
    model = learned(X, np.tile(labels, 2), task=task)
    assert model.score(again, labels) > 0.95
    explanation = model.explain(again.iloc[7])
    assert explanation.grid["weight"][[7, 307]].sum() > 0.9
    total = model.pipeline.totals(model.pipeline.table.features[7:8], int(labels[7]))
    assert model.explain(X.iloc[7]).total == pytest.approx(total[0])

    model.save(tmp_path / "model.knnx")
    loaded = knnx.load_model(tmp_path / "model.knnx")
    assert [loaded.predict_one(again.iloc[at]) for at in range(9)] == list(model.predict(again[:9]))
