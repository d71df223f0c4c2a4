"""Sparse neighbour graphs, out and in."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import knnx
from learning_cases import assert_same_bits, problems

sparse = pytest.importorskip("scipy.sparse")

ROWS = [[0], [1], [3]]


@given(problems(), st.sampled_from(["csr", "csc", "coo", "lil"]))
def test_a_graph_stands_in_for_the_rows(problem, layout):
    rows, queries, metric = problem.rows, problem.queries, problem.metric
    k = min(problem.k, len(rows) - 1)
    transformer = knnx.KNeighborsTransformer(k, metric=metric).fit(rows)
    direct = knnx.KNeighborsRegressor(k, metric=metric, weights="distance")
    by_graph = knnx.KNeighborsRegressor(k, metric="precomputed", weights="distance")
    direct.fit(rows, problem.targets)
    by_graph.fit(transformer.transform(rows).asformat(layout), problem.targets)
    graph = transformer.transform(queries).asformat(layout)
    assert_same_bits(by_graph.predict(graph), direct.predict(queries))
    assert_same_bits(by_graph.predict(None), direct.predict(None))


@given(problems())
def test_a_radius_graph_serves_a_smaller_radius(problem):
    transformer = knnx.RadiusNeighborsTransformer(3, metric=problem.metric)
    search = knnx.NearestNeighbors(radius=1, metric="precomputed")
    search.fit(transformer.fit_transform(problem.rows))
    found = search.radius_neighbors(transformer.transform(problem.queries), return_distance=False)
    assert [rows.tolist() for rows in found] == [rows.tolist() for _, rows in problem.within(1)]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [[0, 1, 0], [1, 0, 0], [0, 1, 0]]),
        ({"mode": "distance", "include_self": "auto"}, [[0, 1, 0], [1, 0, 0], [0, 2, 0]]),
        ({"include_self": True}, np.eye(3).tolist()),
        ({"include_self": "auto"}, np.eye(3).tolist()),
    ],
)
def test_kneighbors_graph(options, expected):
    assert knnx.kneighbors_graph(ROWS, 1, **options).toarray().tolist() == expected


def test_a_fitted_estimator_in_place_of_the_rows():
    search = knnx.NearestNeighbors().fit(ROWS)
    graph = knnx.radius_neighbors_graph(search, 1)
    assert graph.toarray().tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]
    with pytest.raises(ValueError, match="the fitted estimator has 2"):
        knnx.kneighbors_graph(search, 1, p=1)
    with pytest.raises(TypeError, match="metrik"):
        knnx.kneighbors_graph(search, 1, metrik="l1")


def test_column_weights_must_be_the_fitted_estimators():
    rows = [[0, 0], [1, 2]]
    search = knnx.NearestNeighbors(metric_params={"w": np.array([0, 1])}).fit(rows)
    graph = knnx.kneighbors_graph(search, 1, mode="distance", metric_params={"w": [0, 1]})
    assert graph.data.tolist() == [2, 2]
    with pytest.raises(ValueError, match="the fitted estimator has"):
        knnx.kneighbors_graph(search, 1, metric_params={"w": np.array([1, 1])})


@given(problems(), st.sampled_from(["euclidean", "cosine", "precomputed"]), st.booleans())
def test_including_self_is_querying_with_the_rows(problem, metric, fitted):
    rows = knnx.pairwise_distances(problem.rows) if metric == "precomputed" else problem.rows
    search = knnx.NearestNeighbors(metric=metric).fit(rows)
    for name, size in ("kneighbors_graph", problem.k), ("radius_neighbors_graph", 1):
        graph = getattr(knnx, name)(
            search if fitted else rows, size, mode="distance", metric=metric, include_self=True
        )
        expected = getattr(search, name)(rows, size, mode="distance")
        for part in "data", "indices", "indptr":
            assert np.array_equal(getattr(graph, part), getattr(expected, part))


def test_a_graph_has_named_columns_but_is_no_frame():
    transformer = knnx.KNeighborsTransformer(1).fit(ROWS)
    assert transformer.get_feature_names_out()[-1] == "kneighborstransformer2"
    with pytest.raises(ValueError, match="sparse matrix"):
        transformer.set_output(transform="pandas").transform(ROWS)


def test_a_graph_with_too_few_neighbors():
    graph = knnx.radius_neighbors_graph(ROWS, 1, mode="distance")
    with pytest.raises(ValueError, match="row 2 of the graph offers 0"):
        knnx.NearestNeighbors(1, metric="precomputed").fit(graph).kneighbors()


def test_the_callers_graph_keeps_its_order():
    graph = knnx.kneighbors_graph(ROWS, 2, mode="distance")
    before = graph.indices.tolist()
    knnx.NearestNeighbors(1, metric="precomputed").fit(graph).kneighbors(graph)
    graph.data[-1] = -1
    with pytest.raises(ValueError, match="Negative"):
        knnx.NearestNeighbors(1, metric="precomputed").fit(graph)
    assert graph.indices.tolist() == before


def test_a_fitted_graph_is_a_copy():
    graph = knnx.kneighbors_graph(ROWS, 2, mode="distance")
    search = knnx.NearestNeighbors(1, metric="precomputed").fit(graph)
    graph.data[:], graph.indices[:] = 7, 0
    np.testing.assert_equal(search.kneighbors(), ([[1], [1], [2]], [[1], [0], [1]]))


@pytest.mark.parametrize("include_self", [False, True])
@pytest.mark.parametrize("k", [1, 7, 30, 390])
def test_a_sorted_graph_gives_what_a_shuffled_one_does(k, include_self):
    random = np.random.default_rng(0)
    rows = random.integers(7, size=(400, 2))  # Duplicates push some rows off their own lists.
    graph = knnx.kneighbors_graph(rows, k + 1, mode="distance", include_self=include_self)
    graph.data[graph.data == 0] = -0.0
    order = random.permuted(np.arange(graph.nnz).reshape(400, -1), axis=1).ravel()
    shuffled = sparse.csr_array((graph.data[order], graph.indices[order], graph.indptr), (400, 400))
    direct = knnx.NearestNeighbors(k).fit(rows)
    for each in graph, shuffled:
        search = knnx.NearestNeighbors(k, metric="precomputed").fit(each)
        answers = [*search.kneighbors(), *search.kneighbors(each)]
        expected = [*direct.kneighbors(), *direct.kneighbors(rows if include_self else None)]
        for found, wanted in zip(answers, expected, strict=True):
            assert_same_bits(found, wanted)


def test_a_rows_own_cell_is_not_one_of_its_neighbors():
    graph = knnx.kneighbors_graph(ROWS, 2, mode="distance", include_self=True)
    with pytest.raises(ValueError, match="row 0 of the graph offers 1"):
        knnx.NearestNeighbors(2, metric="precomputed").fit(graph).kneighbors()


def test_sparse_input_that_cannot_be_used():
    search = knnx.NearestNeighbors(metric="precomputed")
    with pytest.raises(TypeError, match="dia format"):
        search.fit(sparse.dia_array(np.eye(3)))
    with pytest.raises(ValueError, match="NaN at row 1, column 0"):
        search.fit(sparse.csr_array([[0, 1], [np.nan, 0]]))


def test_sparse_rows_can_be_split():
    rows = np.arange(20).reshape(10, 2)
    parts = knnx.train_test_split(rows, sparse.coo_array(rows), random_state=0)
    assert parts[3].toarray().tolist() == parts[1].tolist()


@pytest.mark.parametrize("distances", [[1, 1, 1], [2, 2, 1]])
def test_a_graph_in_any_order(distances):
    graph = sparse.csr_array((distances, [2, 1, 0], [0, 3]), shape=(1, 3))
    search = knnx.NearestNeighbors(3, metric="precomputed").fit(np.zeros((3, 3)))
    assert search.kneighbors(graph, return_distance=False).tolist() == [[0, 1, 2]]
