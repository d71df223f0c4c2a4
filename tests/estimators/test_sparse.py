"""Sparse rows give the dense answer in every estimator."""

import numpy as np
import pytest

import knnx
from learning_cases import assert_same_bits

sparse = pytest.importorskip("scipy.sparse")

RANDOM = np.random.default_rng(0)
ROWS, QUERIES = np.split(
    RANDOM.integers(1, 3, (230, 20)) * (RANDOM.random((230, 20)) < 0.06), [200]
)
LABELS = RANDOM.integers(3, size=200)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (knnx.KNeighborsClassifier(include_ties=True), "predict_proba"),
        (knnx.KNeighborsRegressor(weights="distance", p=1, include_ties=True), "predict"),
        (knnx.RadiusNeighborsClassifier(2, outlier_label=-1), "predict"),
        (knnx.RadiusNeighborsRegressor(9, metric="hamming"), "predict"),
        (knnx.KNeighborsTransformer(metric="jaccard"), "transform"),
        (knnx.RadiusNeighborsTransformer(2), "transform"),
    ],
    ids=repr,
)
def test_sparse_and_dense_may_be_mixed(model, method):
    def answer(rows, queries):
        found = getattr(model.fit(rows, LABELS), method)(queries)
        return found.toarray() if sparse.issparse(found) else found

    expected = answer(ROWS, QUERIES)
    assert_same_bits(answer(sparse.csc_matrix(ROWS), sparse.coo_array(QUERIES)), expected)
    assert_same_bits(answer(sparse.lil_array(ROWS), QUERIES), expected)
    assert_same_bits(answer(ROWS, sparse.csr_matrix(QUERIES)), expected)


def test_leaving_each_row_out_among_sparse_duplicates():
    model = knnx.KNeighborsClassifier(include_ties=True)
    expected = model.fit(ROWS, LABELS).predict_proba(None)
    assert_same_bits(model.fit(sparse.csr_array(ROWS), LABELS).predict_proba(None), expected)


def test_pairwise_distances():
    found = knnx.pairwise_distances(sparse.coo_matrix(QUERIES), sparse.csc_array(ROWS))
    assert_same_bits(found, knnx.pairwise_distances(QUERIES, ROWS))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (sparse.csc_matrix([[0, 0], [0, 1], [0, np.nan]]), "NaN at row 2, column 1"),
        (sparse.csr_matrix([[1j, 0]]), "Complex"),
        (sparse.csr_matrix((3, 0)), "0 feature"),
        (sparse.csr_matrix((0, 2)), "no rows"),
        (sparse.csr_matrix(([1.0], [70], [0, 1, 1, 1]), (3, 2)), "out of range"),
        (sparse.csc_matrix(([1.0], [-1], [0, 1, 1]), (3, 2)), "out of range"),
        (sparse.csr_matrix(([1.0, 1], [0, 1], [0, 9, 2]), (2, 2)), "out of order"),
    ],
)
def test_bad_sparse_rows(rows, message):
    with pytest.raises(ValueError, match=message):
        knnx.NearestNeighbors().fit(rows)


def test_the_scaler_needs_dense_rows():
    with pytest.raises(TypeError, match=r"X\.toarray\(\)"):
        knnx.MinMaxScaler().fit(sparse.csr_matrix(ROWS))


@pytest.mark.parametrize("settings", [{"p": 3}, {"metric": "canberra"}, {"metric": "dice"}])
def test_a_metric_without_a_sparse_form_names_those_that_have_one(settings):
    names = "chebyshev, cosine, euclidean, hamming, inner_product, jaccard, manhattan, sqeuclidean"
    with pytest.raises(ValueError, match=f"toarray.*{names}, a function, and minkowski at p = 1"):
        knnx.NearestNeighbors(**settings).fit(sparse.csr_array(ROWS))


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array])
def test_a_damaged_graph_is_refused(kind):
    graph = kind(([1.0, 2.0], [0, 70], [0, 1, 2]), (2, 2))
    with pytest.raises(ValueError, match="out of range"):
        knnx.NearestNeighbors(1, metric="precomputed").fit(graph)
