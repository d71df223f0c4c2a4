from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import knnx
from knnx import learning
from knnx.workflow import tuning as tuning_module
from knnx.workflow.fitting import space
from workflow_cases import fruit, houses, labelled_frames, metric_settings, noise

pytestmark = pytest.mark.filterwarnings("ignore:.*training lacked")


def n_correct_by_refitting(X, y, folds, **params):
    def n_correct(training, test):
        model = knnx.Model(**params).fit(X.iloc[training], y.iloc[training], features=list(X))
        return np.sum(model.predict(X.iloc[test]) == y.iloc[test].to_numpy())

    return sum(n_correct(*fold) for fold in folds)


@pytest.mark.parametrize("cv", [3, "loo"])
@settings(max_examples=settings().max_examples // 3)
@given(labelled_frames(), metric_settings(), st.sampled_from([0, 2]), st.integers(0, 9))
def test_the_table_equals_fitting_each_setting(cv, frames, fixed, test_size, seed):
    X, y = frames
    options = {"cv": cv, "test_size": test_size, "random_state": seed, "features": list(X)}
    tuning = knnx.tune(X, y, n_neighbors=[4, 1 + seed % 3], **fixed, **options)
    assert len(tuning.table) == 4
    for row in tuning.table.itertuples():
        varied = {"n_neighbors": row.n_neighbors, "weights": row.weights}
        assert row.n_correct == n_correct_by_refitting(X, y, tuning.folds(), **fixed, **varied)
        assert row.accuracy == row.n_correct / (len(X) - test_size)


@given(labelled_frames(max_rows=25), metric_settings())
def test_leave_one_out_shares_an_index_only_where_the_encoders_agree(frames, fixed):
    X, y = frames
    options = {"cv": "loo", "test_size": 0, "features": list(X), "time": False}
    tuning = knnx.tune(X, y, n_neighbors=3, **options, **fixed)
    data, chosen = tuning._data, tuning.model.pipeline.settings
    for fold in tuning._folds:
        shared = data.fit(chosen, None, fold).encoder.encode(data.table.features)
        for row in fold.test:
            alone = data.take(np.delete(np.arange(len(X)), row)).fit(chosen, None)
            assert alone.encoder.encode(data.table.features).tolist() == shared.tolist()


@pytest.mark.parametrize("cv", [5, "loo"])
def test_batches_change_nothing(cv, monkeypatch):
    whole = knnx.tune(*knnx.load_wine(), cv=cv, metric="manhattan").table
    monkeypatch.setattr(space, "BATCH_CELLS", 1000)
    assert knnx.tune(*knnx.load_wine(), cv=cv, metric="manhattan").table.equals(whole)


def test_the_plain_grid():
    X, y = knnx.load_wine()
    calls = []
    tuning = knnx.tune(
        X, y, weights=["uniform", "distance"], progress=lambda *call: calls.append(call)
    )
    assert len(tuning.table) == 30 * 2 * 2
    assert calls[-1] == (2 * 143, 2 * 143)
    best = tuning.table.loc[tuning.table["accuracy"].idxmax()]
    assert tuning.best_params == best[["n_neighbors", "metric", "weights"]].to_dict()
    refitted = knnx.Model(**tuning.best_params).fit(X, y)
    assert (tuning.model.predict_proba(X * 1.05) == refitted.predict_proba(X * 1.05)).all()


def test_folds_are_stratified_and_seeded():
    X, y = knnx.load_wine()

    def test_rows(seed):
        tuning = knnx.tune(X, y, n_neighbors=1, metric="euclidean", test_size=0, random_state=seed)
        return [test.tolist() for _, test in tuning.folds()]

    assert test_rows(0) == test_rows(0) != test_rows(1)
    assert sorted(np.concatenate(test_rows(0))) == list(range(len(X)))
    counts = np.array([np.bincount(y.iloc[rows]) for rows in test_rows(0)])
    assert np.ptp(counts, axis=0).max() <= 1


def test_the_estimate_comes_from_rows_that_played_no_part():
    X, y = knnx.load_wine()
    tuning = knnx.tune(X, y)
    set_aside = tuning.report.predictions.index
    assert not set(set_aside) & set(np.concatenate(next(iter(tuning.folds()))))
    assert tuning.accuracy == tuning.report.model.score(X.loc[set_aside], y.loc[set_aside])
    assert (tuning.report.n_train, tuning.report.n_test) == (143, 35)
    X = X.mul(np.where(X.index.isin(set_aside), 1000, 1), axis=0)
    assert knnx.tune(X, y).table.equals(tuning.table)


def test_with_nothing_set_aside_there_is_no_estimate():
    tuning = knnx.tune(*fruit(), test_size=0, cv=2)
    assert tuning.accuracy is tuning.report is tuning.to_dict()["accuracy"] is None
    assert tuning.table["n_neighbors"].max() == 4
    assert "No rows were set aside" in str(tuning)


def test_a_test_table_frees_every_row_for_the_choice():
    table = pd.concat(knnx.load_wine(), axis=1)
    tuning = knnx.tune(table[::2], test=table[1::2])
    assert (tuning.report.n_train, tuning.report.n_test) == (89, 89)


def test_p_applies_to_minkowski_alone():
    X, y = knnx.load_wine()
    table = knnx.tune(X, y, metric=["manhattan", "minkowski"], p=1).table
    assert table["n_correct"][:60].tolist() == table["n_correct"][60:].tolist()


def test_a_scikit_learn_splitter():
    splitter = pytest.importorskip("sklearn.model_selection").ShuffleSplit(2, random_state=0)
    X, y = knnx.load_red_wine_quality()
    tuning = knnx.tune(
        X, y, n_neighbors=3, metric="euclidean", cv=splitter, test_size=0, groups=False
    )
    assert tuning.table["n_correct"][0] == n_correct_by_refitting(X, y, splitter.split(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "cv must be"),
        ({"cv": 500}, "143 training rows"),
        ({"n_neighbors": []}, "n_neighbors= is empty"),
        ({"n_neighbors": [1, 200]}, "k=200"),
        ({"weights": ["uniform", "heavy"]}, "weights must be"),
        ({"metric": ["euclidean", "nearby"]}, "metric must be"),
        ({"scoring": "mae"}, "For classification, scoring= must be one of 'accuracy'"),
        ({"metric": "learned", "cv": "loo"}, "for every row"),
        ({"cv": "loo", "shuffle": False}, "trains on later rows"),
        ({"p": 3}, 'needs metric="minkowski"'),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        knnx.tune(*knnx.load_wine(), **options)


def test_the_default_learns_which_columns_matter():
    (X, _), calls = noise(), []
    y = X["x3"] > 0
    result = knnx.tune(X, y, progress=lambda *call: calls.append(call))
    assert result.best_params == {"n_neighbors": 100, "metric": "learned", "weights": "kriging"}
    assert result.accuracy > 0.93 > knnx.tune(X, y, metric="euclidean").accuracy
    assert result.model.column_weights_["x3"] > 0.5
    refitted = knnx.Model(**result.best_params).fit(X, y)
    assert (
        refitted.predict_proba(X * 1.1).tobytes() == result.model.predict_proba(X * 1.1).tobytes()
    )
    assert calls == sorted(calls) and calls[-1][0] == calls[-1][1] and len(calls) > 20


def test_the_learned_row_of_the_table_equals_fitting_each_fold():
    X, y = noise(90, 3)
    result = knnx.tune(X, y, metric="learned", cv=3, test_size=0)
    expected = n_correct_by_refitting(X, y, result.folds(), **result.best_params)
    assert result.table["n_correct"].tolist() == [expected]


def test_pure_noise_scores_chance_and_the_first_line_says_so():
    results = [knnx.tune(*noise(300, 20, seed), cv=3, test_size=0.4) for seed in range(4)]
    scores = np.mean([(each.accuracy, each.table["accuracy"][0]) for each in results], axis=0)
    assert (abs(scores - 0.5) < 3 * 0.5 / np.sqrt([4 * 120, 4 * 180])).all()
    # Luck alone clearly beats the baseline about one time in twenty.
    assert sum("better than the baseline" in str(each).splitlines()[0] for each in results) >= 3


def test_the_plain_model_is_kept_where_it_validates_better(monkeypatch):
    def learn_nothing(examples, *others):
        return learn(replace(examples, values=0 * examples.values), *others)

    learn = learning.learn
    monkeypatch.setattr(learning, "learn", learn_nothing)
    assert knnx.tune(*knnx.load_wine()).best_params["metric"] != "learned"


@pytest.mark.parametrize(
    "options", [{"metric": "cosine"}, {"weights": "uniform"}, {"cv": "loo"}, {"scaling": "rank"}]
)
def test_a_named_grid_is_all_that_is_searched(options):
    assert "learned" not in knnx.tune(*noise(30, 2), **options).table["metric"].tolist()


@pytest.mark.parametrize(("n_false_alarms", "metric"), [(4, "learned"), (30, "euclidean")])
def test_a_plain_model_that_only_matches_the_baseline_needs_a_wide_lead(
    monkeypatch, n_false_alarms, metric
):
    def score_with_false_alarms(data, folds, grid, *others):
        scores = score_grid(data, folds, grid, *others)
        if grid.work_per_row:
            answers = np.zeros(100, int)
            answers[np.flatnonzero(scores.card.truth == 0)[:n_false_alarms]] = 1
            scores = replace(scores, card=replace(scores.card, answers=answers))
        return scores

    score_grid = tuning_module.score_grid
    monkeypatch.setattr(tuning_module, "score_grid", score_with_false_alarms)
    result = knnx.tune(noise(100, 2)[0], np.arange(100) % 20 == 0, test_size=0)
    assert result.best_params["metric"] == metric


def test_a_large_table_tests_a_limited_number_of_rows(monkeypatch):
    monkeypatch.setattr(tuning_module, "VALIDATION_ROWS", 10)
    monkeypatch.setattr(tuning_module, "MAX_ROWS_SET_ASIDE", 25)
    result = knnx.tune(houses(), label="price")
    ((training, test),) = result.folds()
    assert (len(training), len(test), result.report.n_test) == (300, 25, 25)


def test_costs_are_chosen_to_suit_the_scoring():
    X, _ = noise(600, 2)
    y = np.random.default_rng(1).random(600) < np.where(X["x0"] > 0.5, 0.25, 0.01)
    blind = knnx.tune(X, y)
    assert 'scoring="balanced_accuracy"' in str(blind).splitlines()[1]
    result = knnx.tune(X, y, scoring="balanced_accuracy")
    assert result.best_params["costs"] in ("sqrt", "balanced")
    assert result.model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.02)
    assert result.score > 0.7 > blind.report.balanced_accuracy


@pytest.mark.parametrize("scoring", ["roc_auc", "log_loss", "f1"])
def test_the_winner_is_the_best_by_the_scoring(scoring):
    X, y = knnx.load_wine()
    result = knnx.tune(X, y, metric="chebyshev", scoring=scoring, test_size=0)
    scores = result.table[scoring]
    best = result.table.loc[scores.idxmin() if scoring == "log_loss" else scores.idxmax()]
    assert (result.model.n_neighbors, result.model.weights) == (best.n_neighbors, best.weights)


def test_a_grid_that_is_scored_in_parts_gives_the_same_result(monkeypatch):
    options = {"metric": "euclidean", "n_neighbors": range(1, 6), "scoring": "log_loss"}
    whole = knnx.tune(*knnx.load_wine(), **options)
    monkeypatch.setattr("knnx.workflow.validation.grid.MAX_SHARES_HELD", 2000)
    parted = knnx.tune(*knnx.load_wine(), **options)
    assert parted.table["n_neighbors"].tolist() == [1, 2, 1, 2, 3, 4, 3, 4, 5, 5]
    assert sorted(parted.table.to_numpy().tolist()) == sorted(whole.table.to_numpy().tolist())
    assert parted.best_params == whole.best_params
