"""A weight for each row, in votes and in scores."""

import numpy as np
import pandas as pd
import pytest

import knnx

N = 200
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.integers(0, 4, (N, 2)).astype(float), columns=["a", "b"])  # many ties
CLASSES, NUMBERS = RANDOM.integers(0, 3, N), RANDOM.normal(5, 1, N)
WEIGHTS = RANDOM.uniform(0.1, 9, N)
QUERIES = pd.DataFrame(RANDOM.integers(0, 7, (30, 2)) / 2, columns=["a", "b"])


def places(query, k, without=None):
    """Each row gets 1 of the k places if it is nearer than the k-th. The tied share the rest."""
    distances = np.abs(X.to_numpy() - query).sum(axis=1)
    if without is not None:
        distances[without] = np.inf
    is_nearer, is_tied = (op(distances, np.sort(distances)[k - 1]) for op in (np.less, np.equal))
    return is_nearer + is_tied * (k - is_nearer.sum()) / is_tied.sum()


def fit(labels, k=20, weights=WEIGHTS, rows=slice(None), **settings):
    model = knnx.Model(k, metric="manhattan", scaling="none", **settings)
    return model.fit(X[rows], labels[rows], sample_weight=weights[rows], groups=False)


@pytest.mark.parametrize("k", [1, 20])
def test_each_rows_part_of_the_vote_is_multiplied_by_its_weight(k):
    votes = np.array([places(query, k) * WEIGHTS for query in QUERIES.to_numpy()])
    votes /= votes.sum(axis=1, keepdims=True)
    shares, classifier = votes @ np.eye(3)[CLASSES], fit(CLASSES, k)
    np.testing.assert_allclose(fit(NUMBERS, k).predict(QUERIES), votes @ NUMBERS)
    np.testing.assert_allclose(classifier.predict_proba(QUERIES), shares)
    np.testing.assert_array_equal(classifier.predict(QUERIES), shares.argmax(axis=1))
    explained = classifier.explain(QUERIES.iloc[0]).neighbors["vote"]
    np.testing.assert_allclose(explained, votes[0, explained.index])


def test_a_row_that_is_left_out_takes_its_weight_along():
    votes = np.array([places(row, 5, at) * WEIGHTS for at, row in enumerate(X.to_numpy())])
    predicted = fit(NUMBERS, 5).predict(X, leave_one_out=True)
    np.testing.assert_allclose(predicted, votes @ NUMBERS / votes.sum(axis=1))


def test_row_order_and_saving_change_no_bit(tmp_path):
    fit(CLASSES, rows=slice(None, None, -1)).save(tmp_path / "model")
    shares = knnx.load_model(tmp_path / "model").predict_proba(QUERIES)
    np.testing.assert_array_equal(shares, fit(CLASSES).predict_proba(QUERIES))


@pytest.mark.parametrize(("ties", "winner"), [("first", "a"), ("nearest", "b")])
def test_a_tied_vote_follows_its_rule(ties, winner):
    model = knnx.Model(3, ties=ties).fit([[0], [1], [2]], list("baa"), sample_weight=[2, 1, 1])
    assert model.predict_one([0]) == winner


def test_equal_weights_change_nothing():
    plain, weighted = (knnx.evaluate(X, NUMBERS, sample_weight=it) for it in (None, [3] * N))
    assert weighted.predictions.equals(plain.predictions)
    assert weighted.scores == pytest.approx(plain.scores)


@pytest.mark.parametrize("options", [{}, {"cv": 3}])
def test_scores_and_baselines_are_weighted(options):
    weights = WEIGHTS * np.where(CLASSES == 2, 9, 1)
    report = knnx.evaluate(X, CLASSES, sample_weight=weights, **options)
    actual, predicted = report.predictions["actual"], report.predictions["predicted"]
    tested = weights[actual.index]
    assert report.accuracy == pytest.approx(np.average(actual == predicted, weights=tested))
    assert report.n_correct == (actual == predicted).sum()
    assert report.interval[0] < report.accuracy < report.interval[1]
    assert report.majority_class == 2
    assert report.baseline == pytest.approx(np.average(actual == 2, weights=tested))


def test_score_and_a_test_table_take_weights():
    table = X.assign(y=NUMBERS, w=WEIGHTS)
    options = {"label": "y", "sample_weight": "w", "scoring": "mae"}
    report = knnx.evaluate(table[:150], test=table[150:], **options)
    errors = abs(report.model.predict(table[150:]) - NUMBERS[150:])
    assert report.score == pytest.approx(np.average(errors, weights=WEIGHTS[150:]))
    assert report.model.score(table[150:], sample_weight="w", scoring="mae") == report.score
    by_value = knnx.evaluate(
        X[:150], NUMBERS[:150], test=(X[150:], NUMBERS[150:]), sample_weight=WEIGHTS[:150]
    )
    assert by_value.mae == pytest.approx(errors.mean())


def test_tune_chooses_by_the_weighted_score():
    options = {"metric": "manhattan", "weights": "uniform", "cv": 4, "sample_weight": WEIGHTS}
    tuning = knnx.tune(X, CLASSES, n_neighbors=[3, 9], test_size=0, **options)
    expected = [knnx.evaluate(X, CLASSES, n_neighbors=k, **options).score for k in (3, 9)]
    assert tuning.table["accuracy"].tolist() == pytest.approx(expected)
