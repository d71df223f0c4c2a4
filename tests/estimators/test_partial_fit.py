"""Rows added in parts give the bits of one fit."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import knnx
from learning_cases import assert_same_bits, problems, weightings


@given(problems(), weightings, st.booleans(), st.lists(st.integers(1, 40), max_size=5))
def test_any_parts_give_the_bits_of_one_fit(problem, weighting, include_ties, cuts):
    settings = {"metric": problem.metric, "weights": weighting, "include_ties": include_ties}
    k, names = min(problem.k, len(problem.rows) - 1), problem.labels.astype(str)
    for estimator, y, method in (
        (knnx.KNeighborsClassifier, names, "predict"),
        (knnx.KNeighborsClassifier, problem.labels, "predict_proba"),
        (knnx.KNeighborsClassifier, np.c_[problem.labels, problem.labels[::-1]], "predict"),
        (knnx.KNeighborsRegressor, problem.targets, "predict"),
        (knnx.KNeighborsRegressor, np.c_[problem.targets, problem.labels], "predict"),
    ):
        whole, grown = estimator(k, **settings).fit(problem.rows, y), estimator(k, **settings)
        for part in np.split(np.arange(len(y)), sorted(cuts)):
            grown.partial_fit(problem.rows[part], y[part])
        assert grown.n_samples_fit_ == len(y)
        for queries in problem.queries, None:
            assert_same_bits(getattr(grown, method)(queries), getattr(whole, method)(queries))


def test_sparse_and_dense_parts():
    sparse = pytest.importorskip("scipy.sparse")
    rows, targets = np.eye(12) * np.arange(12), np.arange(12)
    model = knnx.KNeighborsRegressor(2).fit(sparse.csr_array(rows[:5]), targets[:5])
    model.partial_fit(rows[5:8], targets[5:8]).partial_fit(sparse.coo_matrix(rows[8:]), targets[8:])
    assert_same_bits(
        model.predict(rows), knnx.KNeighborsRegressor(2).fit(rows, targets).predict(rows)
    )


def test_classes_may_be_named_before_they_have_rows():
    model = knnx.KNeighborsClassifier(1).partial_fit([[0]], ["b"], classes=["c", "a", "b"])
    assert model.predict_proba([[0]]).tolist() == [[0, 1, 0]]
    assert model.partial_fit([[9]], ["longer"]).classes_.tolist() == ["a", "b", "c", "longer"]
    assert model.predict([[1], [8]]).tolist() == ["b", "longer"]


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        ([[3], [np.nan]], [5, 6], "NaN at row 1, column 0"),
        ([[3, 4]], [5], "has 2 features"),
        ([[3]], [5, 6], "y has 2 rows"),
        ([[3]], ["five"], "labels are text, but the model's classes are numbers"),
        ([[3]], [[5, 6]], "2 outputs"),
        ([[3]], [0.5], "continuous"),
    ],
)
def test_a_call_that_fails_adds_nothing(rows, labels, message):
    model = knnx.KNeighborsClassifier(1).partial_fit([[0]], [1]).partial_fit([[1]], [2])
    with pytest.raises((TypeError, ValueError), match=message):
        model.partial_fit(rows, labels)
    assert (model.n_samples_fit_, model.classes_.tolist()) == (2, [1, 2])
    assert model.predict([[3]]) == 2


def test_a_metric_that_learns_from_all_rows_refuses_more():
    model = knnx.KNeighborsRegressor(1, metric="seuclidean").fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="depends on all the training rows"):
        model.partial_fit([[5]], [2])


@pytest.mark.parametrize("clone", [copy.copy, lambda model: pickle.loads(pickle.dumps(model))])
def test_copies_grow_apart(clone):
    one = knnx.KNeighborsRegressor(1).fit(np.c_[:9], range(9)).partial_fit([[9]], [9])
    other = clone(one)
    one.partial_fit([[20]], [1])
    other.partial_fit([[30]], [2])
    assert one.predict([[9], [30]]).tolist() == [9, 1]
    assert other.predict([[9], [20]]).tolist() == [9, 2]


def test_threads_lose_no_rows():
    model, rows = knnx.KNeighborsRegressor(1), np.c_[:200]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda row: model.partial_fit([row], row), rows))
    assert model.predict(rows).tolist() == list(range(200))


@pytest.mark.parametrize("later", [np.array([7.0]), np.array([7], np.uint64)])
def test_labels_of_another_dtype_do_not_merge_large_integers(later):
    model = knnx.KNeighborsClassifier(1).fit([[0], [1]], [2**62 + 1, 2**62 + 2])
    model.partial_fit([[2]], later)
    assert model.predict([[0], [1], [2]]).tolist() == [2**62 + 1, 2**62 + 2, 7]


def test_the_first_calls_metric_says_whether_rows_can_be_added():
    rows, targets = np.c_[:9], range(9)
    plain = knnx.KNeighborsRegressor(1).fit(rows, targets).set_params(metric="seuclidean")
    assert plain.partial_fit([[20]], [5]).predict([[19]]) == 5
    learned = knnx.KNeighborsRegressor(1, metric="seuclidean").fit(rows, targets)
    with pytest.raises(ValueError, match="depends on all the training rows"):
        learned.set_params(metric="euclidean").partial_fit([[20]], [5])


def test_mahalanobis_follows_a_column_far_from_zero_as_one_fit_does():
    rows = np.random.default_rng(0).normal(size=(600, 3)).round(1) + np.array([0, 1e6, 2020])
    settings = {"metric": "mahalanobis", "metric_params": {"VI": np.eye(3) + 0.5}}
    whole = knnx.KNeighborsRegressor(**settings).fit(rows, rows[:, 0])
    grown = knnx.KNeighborsRegressor(**settings)
    for part in np.split(rows, 100):
        grown.partial_fit(part, part[:, 0])
    np.testing.assert_equal(grown.kneighbors(rows + 0.05), whole.kneighbors(rows + 0.05))
