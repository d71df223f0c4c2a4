"""Votes, weights and means: the oracle's bits, then the edges."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import knnx
import oracle_learning as oracle
from learning_cases import assert_same_bits, problems, weightings

tie_rules = st.sampled_from(["first", "nearest"])
radii = st.sampled_from([0, 1, 1.5, 2, np.inf])


def ballots(neighborhoods, values, weighting):
    return [(values[rows], oracle.weights(far, weighting)) for far, rows in neighborhoods]


@given(problems(), weightings, tie_rules)
def test_k_neighbor_vote(problem, weighting, ties):
    model = knnx.KNeighborsClassifier(
        problem.k, metric=problem.metric, weights=weighting, ties=ties
    ).fit(problem.rows, problem.labels)
    cast = ballots(problem.nearest(), problem.labels, weighting)
    classes = sorted(set(problem.labels))
    assert_same_bits(model.classes_, classes)
    assert_same_bits(model.predict(problem.queries), [oracle.winner(*one, ties) for one in cast])
    shares = model.predict_proba(problem.queries)
    assert_same_bits(shares, [oracle.shares(*one, classes) for one in cast])
    assert_same_bits(model.classes_[shares.argmax(axis=1)], [oracle.winner(*one) for one in cast])


@given(problems(), radii, weightings, tie_rules)
def test_radius_vote(problem, radius, weighting, ties):
    classes = sorted(set(problem.labels))
    outlier = classes[-1]
    model = knnx.RadiusNeighborsClassifier(
        radius, metric=problem.metric, weights=weighting, ties=ties, outlier_label=outlier
    ).fit(problem.rows, problem.labels)
    cast = ballots(problem.within(radius), problem.labels, weighting)
    cast = [one if one[1] else ([outlier], [1.0]) for one in cast]
    assert_same_bits(model.predict(problem.queries), [oracle.winner(*one, ties) for one in cast])
    assert_same_bits(
        model.predict_proba(problem.queries), [oracle.shares(*one, classes) for one in cast]
    )


@given(problems(), weightings)
def test_k_neighbor_mean(problem, weighting):
    model = knnx.KNeighborsRegressor(problem.k, metric=problem.metric, weights=weighting)
    predicted = model.fit(problem.rows, problem.targets).predict(problem.queries)
    cast = ballots(problem.nearest(), problem.targets, weighting)
    assert_same_bits(predicted, [oracle.mean(*one) for one in cast])


@pytest.mark.filterwarnings("ignore:.*no neighbors within the radius")
@given(problems(), radii, weightings)
def test_radius_mean(problem, radius, weighting):
    model = knnx.RadiusNeighborsRegressor(radius, metric=problem.metric, weights=weighting)
    predicted = model.fit(problem.rows, problem.targets).predict(problem.queries)
    cast = ballots(problem.within(radius), problem.targets, weighting)
    assert_same_bits(predicted, [oracle.mean(*one) if one[1] else np.nan for one in cast])


@given(problems(), weightings, tie_rules)
def test_include_ties(problem, weighting, ties):
    settings = {"metric": problem.metric, "weights": weighting, "include_ties": True}
    classifier = knnx.KNeighborsClassifier(problem.k, ties=ties, **settings)
    regressor = knnx.KNeighborsRegressor(problem.k, **settings)
    runs = problem.runs(weighting)
    assert_same_bits(
        classifier.fit(problem.rows, problem.labels).predict(problem.queries),
        [oracle.tied_winner(oracle.tied_votes(problem.labels, own), ties) for own in runs],
    )
    assert_same_bits(
        regressor.fit(problem.rows, problem.targets).predict(problem.queries),
        [oracle.tied_mean(problem.targets, own) for own in runs],
    )


def test_include_ties_with_precomputed_distances():
    distances = np.array([[1, 2, 2, 2, 9], [1, 2, 3, 3, 3]])
    model = knnx.KNeighborsRegressor(2, metric="precomputed", include_ties=True)
    model.fit(np.zeros((5, 5)), [0, 3, 6, 9, 50])
    assert model.predict(distances).tolist() == [3, 1.5]
    sparse = pytest.importorskip("scipy.sparse")
    assert model.predict(sparse.csr_matrix(distances * (distances < 3))).tolist() == [3, 1.5]
    with pytest.raises(ValueError, match="2 neighbours are needed"):
        model.predict(sparse.csr_matrix(distances * (distances < 2)))


def test_weights_and_ties_may_change_after_fit():
    model = knnx.KNeighborsClassifier(2).fit([[1], [9]], ["z", "a"])
    assert model.predict([[2]]) == "a"
    assert model.set_params(ties="nearest").predict([[2]]) == "z"
    assert model.set_params(ties="first", weights="distance").predict([[2]]) == "z"


@given(problems(), weightings)
def test_no_query_is_leave_one_out(problem, weighting):
    rows, targets = problem.rows, problem.targets
    k = min(problem.k, len(rows) - 1)
    model = knnx.KNeighborsRegressor(k, metric=problem.metric, weights=weighting)
    one_by_one = [
        model.fit(np.delete(rows, row, 0), np.delete(targets, row)).predict(rows[[row]])[0]
        for row in range(len(rows))
    ]
    assert_same_bits(model.fit(rows, targets).predict(None), one_by_one)


@pytest.mark.parametrize(
    "model",
    [
        knnx.KNeighborsClassifier(weights="distance"),
        knnx.KNeighborsRegressor(weights="distance"),
        knnx.KNeighborsClassifier(metric="hamming", include_ties=True),
        knnx.KNeighborsRegressor(metric="hamming", include_ties=True),
        knnx.RadiusNeighborsClassifier(0.5),
        knnx.RadiusNeighborsRegressor(0.5),
    ],
    ids=repr,
)
def test_each_output_is_predicted_as_if_alone(model):
    random = np.random.default_rng(0)
    rows, queries = random.random((60, 2)), random.random((9, 2))
    outputs = np.asfortranarray(random.integers(0, [2, 5, 9], (60, 3)))
    alone = [model.fit(rows, column).predict(queries) for column in outputs.T]
    assert_same_bits(model.fit(rows, outputs).predict(queries), np.transpose(alone))


def test_the_labels_of_many_queries():
    queries = np.random.default_rng(0).random((70_000, 1))
    model = knnx.KNeighborsClassifier(1).fit([[0], [1]], ["low", "high"])
    assert_same_bits(model.predict(queries), np.where(queries[:, 0] > 0.5, "high", "low"))


def test_an_exact_match_votes_alone():
    model = knnx.KNeighborsClassifier(3, weights="distance").fit([[2], [3], [3]], [1, 0, 0])
    assert model.predict_proba([[2]]).tolist() == [[0, 1]]


@pytest.mark.parametrize(("ties", "expected"), [("first", "a"), ("nearest", "z")])
def test_a_tied_vote(ties, expected):
    model = knnx.KNeighborsClassifier(2, ties=ties).fit([[1], [9]], ["z", "a"])
    assert model.predict([[1.5]]).tolist() == [expected]


def test_shares_that_round_alike_still_show_the_winner():
    weights = np.array([[np.nextafter(1.9, 0), 1.9, 1.1]])
    assert len(set(weights[0] / oracle.total(weights[0]))) == 2
    model = knnx.KNeighborsClassifier(3, weights=lambda _: weights).fit(np.c_[:3], [0, 1, 2])
    assert model.predict([[0]]) == model.predict_proba([[0]]).argmax() == 1


def test_distances_too_small_to_invert_keep_their_proportions():
    model = knnx.KNeighborsRegressor(2, metric="manhattan", weights="distance")
    assert model.fit([[1e-320], [2e-320]], [0, 3]).predict([[0]]).tolist() == [1]


def test_a_mean_that_overflows_is_an_error():
    with pytest.raises(ValueError, match=r"magnitude 1e\+308"):
        knnx.KNeighborsRegressor(2).fit([[0], [1]], [1e308, 1e308]).predict([[0]])


@pytest.mark.parametrize("estimator", [knnx.KNeighborsClassifier, knnx.RadiusNeighborsRegressor])
@pytest.mark.parametrize("bad", [0, -1, np.nan, -np.inf])
def test_unusable_weights_name_the_query(estimator, bad):
    model = estimator(1, weights=lambda distances: np.where(distances > 0, bad, 1))
    with pytest.raises(ValueError, match="gave query 1 the weights"):
        model.fit([[0], [9]], [0, 1]).predict([[0], [1]])


@pytest.mark.filterwarnings("ignore:divide by zero")
@given(problems())
def test_infinite_weights_count_alone_like_exact_matches(problem):
    by_name, by_function = (
        knnx.KNeighborsRegressor(problem.k, metric=problem.metric, weights=weights)
        .fit(problem.rows, problem.targets)
        .predict(np.vstack([problem.rows, problem.queries]))
        for weights in ("distance", np.reciprocal)
    )
    assert_same_bits(by_function, by_name)


@pytest.mark.parametrize("weights", [[np.inf, -1], [np.inf, np.nan], [1e308, 1e308]])
def test_bad_weights_beside_huge_ones(weights):
    model = knnx.KNeighborsClassifier(2, weights=lambda _: [weights])
    with pytest.raises(ValueError, match="gave query 0 the weights"):
        model.fit([[0], [9]], [0, 1]).predict([[1]])


def test_one_row_of_weights_serves_every_query():
    model = knnx.KNeighborsRegressor(2, weights=lambda _: [[3, 1]]).fit([[0], [9]], [0, 8])
    assert model.predict([[1], [8], [7]]).tolist() == [2, 6, 6]


def test_a_function_that_returns_none_weighs_all_alike():
    model = knnx.KNeighborsRegressor(2, weights=lambda _: None).fit([[0], [9]], [0, 8])
    assert model.predict([[1]]) == 4


@pytest.mark.parametrize("weights", ["distance", "kernel"])
def test_rows_that_share_no_column_count_only_if_no_others_do(weights):
    model = knnx.KNeighborsRegressor(2, metric="nan_euclidean", weights=weights)
    model.fit([[1, np.nan, np.nan], [np.nan, 1, np.nan]], [2, 6])
    assert model.predict([[0, np.nan, np.nan], [np.nan, np.nan, 0]]).tolist() == [2, 4]


def test_renamed_classes_are_predicted():
    model = knnx.KNeighborsClassifier(1).fit([[0], [9]], [0, 1])
    model.classes_ = np.array(["low", "high"])
    assert model.predict([[8], [1]]).tolist() == ["high", "low"]


def test_weights_of_the_wrong_shape():
    model = knnx.KNeighborsClassifier(2, weights=lambda distances: distances[:, :1])
    with pytest.raises(ValueError, match="one weight a distance"):
        model.fit([[0], [9]], [0, 1]).predict([[1]])


def test_an_empty_radius_predicts_nan_with_a_warning():
    model = knnx.RadiusNeighborsRegressor(1).fit([[3], [4]], [10, 21])
    with pytest.warns(UserWarning, match="first at row 1"):
        assert_same_bits(model.predict([[3.5], [50]]), [15.5, np.nan])


@pytest.mark.parametrize(
    ("labels", "outlier_label", "expected"),
    [
        (["a", "b", "b"], "most_frequent", np.array(["a", "b"])),
        (["a", "b", "b"], "unknown", np.array(["a", "unknown"])),
        (pd.Series(["a", "b", "b"]), "unknown", np.array(["a", "unknown"], object)),
        (np.int8([1, 2, 2]), -1, np.int8([1, -1])),
        (np.uint8([1, 2, 2]), -1, np.array([1, -1])),
        ([1, 2, 2], np.nan, np.array([1, np.nan])),
        ([[1, 5], [2, 6], [2, 6]], [-1, -2], np.array([[1, 5], [-1, -2]])),
    ],
)
def test_outlier_labels(labels, outlier_label, expected):
    model = knnx.RadiusNeighborsClassifier(outlier_label=outlier_label)
    predicted = model.fit([[0], [5], [6]], labels).predict([[0], [50]])
    np.testing.assert_array_equal(predicted, expected, strict=True)


def test_outliers_need_a_fitting_label():
    rows, labels = [[0], [5]], [1, 2]
    with pytest.raises(ValueError, match=r"first at row 1.*outlier_label"):
        knnx.RadiusNeighborsClassifier().fit(rows, labels).predict([[0], [50]])
    with pytest.raises(TypeError, match="same kind"):
        knnx.RadiusNeighborsClassifier(outlier_label="far").fit(rows, labels)
    with pytest.raises(ValueError, match="2 labels for 1 outputs"):
        knnx.RadiusNeighborsClassifier(outlier_label=[1, 2]).fit(rows, labels)
    model = knnx.RadiusNeighborsClassifier(outlier_label=9).fit(rows, labels)
    with pytest.warns(UserWarning, match="not a training class"):
        assert model.predict_proba([[0], [50]]).tolist() == [[1, 0], [0, 0]]


@pytest.mark.parametrize("estimator", [knnx.KNeighborsRegressor, knnx.RadiusNeighborsClassifier])
def test_a_functions_negative_distance_gives_no_weight(estimator):
    model = estimator(2, metric=lambda a, b: a[0] - b[0], weights="distance")
    model.fit([[0], [2]], [0, 10])
    assert model.predict([[2]]).tolist() == [10]
    with pytest.raises(ValueError, match="query 1 a negative one"):
        model.predict([[2], [1]])
