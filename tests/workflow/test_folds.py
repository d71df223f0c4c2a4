"""Groups and time order hold in every hold-out and fold."""

import numpy as np
import pandas as pd
import pytest

import knnx
from workflow_cases import noise, visits

PLAIN = {"metric": "euclidean", "n_neighbors": [1, 3]}


def random_walk():
    """Whether a walk is higher 20 steps later: alike in nearby rows, but not predictable."""
    walks = np.random.default_rng(0).normal(size=(620, 3)).cumsum(axis=0)
    return walks[:600], walks[20:, 0] > walks[:600, 0]


@pytest.mark.parametrize("options", [{}, {"cv": 4}, {"cv": "loo"}, {"stratify": True}])
def test_a_patient_is_never_on_both_sides_in_evaluate(options):
    table = visits()
    assert knnx.evaluate(table, groups=False, **options).accuracy == 1
    report = knnx.evaluate(table, **options)
    assert report.accuracy < 0.8 and "patient_id" in str(report)
    assert "patient_id" not in report.model.features_
    assert set(table["patient_id"][report.predictions.index].value_counts()) == {5}


@pytest.mark.parametrize("options", [{}, {"cv": "loo"}, {"shuffle": False}, {"cv": "KFold"}])
def test_a_patient_is_never_on_both_sides_in_tune(options):
    table = (
        visits().sort_values("patient_id", ignore_index=True).rename(columns={"patient_id": "p"})
    )
    if options.get("cv") == "KFold":
        options = {"cv": pytest.importorskip("sklearn.model_selection").KFold(7)}
    result = knnx.tune(table, groups="p", **PLAIN, **options)
    set_aside = set(table["p"][result.report.predictions.index])
    for training, test in result.folds():
        trained, tested = set(table["p"][training]), set(table["p"][test])
        assert not trained & tested and not (trained | tested) & set_aside


def test_a_patient_is_never_on_both_sides_with_a_test_table():
    table = visits()
    is_new = table["patient_id"] >= 310
    training = table[:160][~is_new[:160]]
    report = knnx.evaluate(training, test=table[160:])
    assert report.predictions.index.tolist() == list(range(30, 40))
    assert "30 rows whose group the training rows have too" in str(report)
    with pytest.raises(ValueError, match="groups=False"):
        knnx.tune(table[:160], test=table[160:])
    assert knnx.evaluate(training, test=table[160:], groups=False).n_test == 40


def test_without_shuffle_the_test_rows_follow_the_training_rows():
    X, y = random_walk()
    assert knnx.evaluate(X, y).accuracy > 0.8
    assert knnx.evaluate(X, y, shuffle=False).predictions.index.tolist() == list(range(480, 600))
    assert knnx.evaluate(X, y, shuffle=False, cv=5).accuracy < 0.65
    result = knnx.tune(X, y, shuffle=False, **PLAIN)
    assert result.report.predictions.index.min() == 480
    assert [(len(training), test[0], test[-1]) for training, test in result.folds()] == [
        (start, start, start + 79) for start in range(80, 480, 80)
    ]


def test_groups_that_overlap_in_time_obey_both_rules():
    table = visits()  # every patient's first visit, then every second one, and so on
    result = knnx.tune(table, shuffle=False, cv=3, **PLAIN)
    held_out = result.report.model.pipeline.table.places.numbers, result.report.predictions.index
    for training, test in [held_out, *result.folds()]:
        assert training.max() < test.min()
        assert not set(table["patient_id"][training]) & set(table["patient_id"][test])
    assert list(map(len, held_out)) == [96, 24]


def test_many_small_folds_set_aside_every_class_of_a_sorted_table():
    selection = pytest.importorskip("sklearn.model_selection")
    result = knnx.tune(noise(40, 2)[0], [0] * 20 + [1] * 20, cv=selection.LeaveOneOut(), **PLAIN)
    assert result.report.per_class["n_test"].tolist() == [4, 4]


def test_a_splitter_sees_the_table_in_order_and_gives_the_estimate_too():
    selection = pytest.importorskip("sklearn.model_selection")
    X, y = random_walk()
    result = knnx.tune(X, y, cv=selection.TimeSeriesSplit(), **PLAIN)
    *earlier, (_, last) = selection.TimeSeriesSplit().split(X)
    np.testing.assert_equal(list(result.folds()), earlier)
    assert result.report.predictions.index.tolist() == last.tolist()
    assert result.table["accuracy"].max() < 0.65
    assert result.model.pipeline.table.times is not None


def test_a_predefined_split():
    selection = pytest.importorskip("sklearn.model_selection")
    X, y = noise(60, 2)
    result = knnx.tune(X, y, cv=selection.PredefinedSplit([-1] * 40 + [0] * 20), **PLAIN)
    np.testing.assert_equal(list(result.folds()), [(np.arange(40), np.arange(40, 60))])
    assert result.report is None
    with pytest.raises(ValueError, match="names rows beyond the 59"):
        labels = pd.Series([None, *y[1:]], dtype=object)
        knnx.tune(X, labels, cv=selection.PredefinedSplit([-1] * 40 + [0] * 20))
