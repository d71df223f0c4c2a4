"""Search through the public names."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import knnx
import oracle
from learning_cases import assert_same_bits, problems


def nearest(rows, queries, k, **options):
    distances, indices = knnx.NearestNeighbors(k, **options).fit(rows).kneighbors(queries)
    return distances.tolist(), indices.tolist()


def as_lists(distances, indices):
    return [(far.tolist(), rows.tolist()) for far, rows in zip(distances, indices, strict=True)]


def fitted_and_queries(problem, precomputed):
    if not precomputed:
        return knnx.NearestNeighbors(metric=problem.metric).fit(problem.rows), problem.queries
    square, queries = (
        oracle.distances(rows, problem.rows, problem.metric)
        for rows in (problem.rows, problem.queries)
    )
    return knnx.NearestNeighbors(metric="precomputed").fit(square), queries


@given(problems(), st.booleans())
def test_k_nearest(problem, precomputed):
    search, queries = fitted_and_queries(problem, precomputed)
    distances, indices = oracle.nearest(problem.queries, problem.rows, problem.k, problem.metric)
    found = search.kneighbors(queries, problem.k)
    assert_same_bits(found[0], distances)
    assert_same_bits(found[1], indices)
    assert_same_bits(search.kneighbors(queries, problem.k, return_distance=False), indices)


@given(problems(), st.booleans(), st.sampled_from([0, 1, 2.5, np.inf]))
def test_within_a_radius(problem, precomputed, radius):
    search, queries = fitted_and_queries(problem, precomputed)
    expected = as_lists(*zip(*problem.within(radius), strict=True))
    assert as_lists(*search.radius_neighbors(queries, radius)) == expected
    indices = search.radius_neighbors(queries, radius, return_distance=False)
    assert indices.shape == (len(queries),)
    assert [rows.tolist() for rows in indices] == [rows for _, rows in expected]


@given(problems(), st.booleans())
def test_no_query_leaves_each_row_out(problem, precomputed):
    search, _ = fitted_and_queries(problem, precomputed)
    everyone = problem._replace(queries=problem.rows).within(np.inf)
    others = [(far[rows != row], rows[rows != row]) for row, (far, rows) in enumerate(everyone)]
    k = min(problem.k, len(problem.rows) - 1)
    assert as_lists(*search.kneighbors(n_neighbors=k)) == [
        (far[:k].tolist(), rows[:k].tolist()) for far, rows in others
    ]
    assert as_lists(*search.radius_neighbors(radius=2)) == [
        (far[far <= 2].tolist(), rows[far <= 2].tolist()) for far, rows in others
    ]


@pytest.mark.parametrize("metric", ["cosine", "correlation", "canberra", "jaccard", "haversine"])
def test_pairwise_distances_to_a_few_rows(metric):
    rows = np.random.default_rng(0).normal(size=(40, 2 if metric == "haversine" else 11)).round(1)
    rows = rows.clip(-1.5, 1.5)
    few = knnx.pairwise_distances(rows, rows[:3], metric)
    assert few.flags.c_contiguous
    assert_same_bits(few, knnx.pairwise_distances(rows, rows, metric)[:, :3])


def test_a_function_gets_the_query_first_however_few_the_rows():
    found = knnx.pairwise_distances(np.arange(9)[:, None], [[20]], lambda query, row: query[0])
    assert found.ravel().tolist() == list(range(9))


@pytest.mark.parametrize("metric", ["chebyshev", "hamming", "minkowski"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_cell_that_a_distance_would_hide(metric, value):
    good, bad = np.random.default_rng(0).random((2, 700, 5))
    bad[699, 1] = value
    for tables in (good[:9], bad), (bad, good[:9]):
        with pytest.raises(ValueError, match="row 699, column 1"):
            knnx.pairwise_distances(*tables, metric, p=7)


@given(problems())
def test_pairwise_distances(problem):
    rows, queries, metric = problem.rows, problem.queries, problem.metric
    assert_same_bits(
        knnx.pairwise_distances(queries, rows, metric), oracle.distances(queries, rows, metric)
    )
    assert_same_bits(
        knnx.pairwise_distances(rows, metric=metric), oracle.distances(rows, rows, metric)
    )


@pytest.mark.parametrize("options", [{"w": [2, 0]}, {"metric_params": {"w": [2, 0]}}])
def test_pairwise_distances_take_column_weights(options):
    assert knnx.pairwise_distances([[0, 0]], [[3, 4]], "minkowski", p=1, **options) == [[6]]


def test_one_radius_a_query():
    search = knnx.NearestNeighbors().fit([[0], [1], [2]])
    indices = search.radius_neighbors([[0], [0]], [0.5, 2], return_distance=False)
    assert [rows.tolist() for rows in indices] == [[0], [0, 1, 2]]
    with pytest.raises(ValueError, match="3 values, but there are 2 queries"):
        search.radius_neighbors([[0], [0]], [1, 2, 3])


def test_large_offsets_do_not_cancel():
    assert nearest(1.7e9 + np.array([[0], [5], [9]]), [[1.7e9 + 4]], 1) == ([[1]], [[1]])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "cosine", "hamming"])
def test_a_row_is_at_exactly_zero_from_its_copy(metric):
    rows = np.random.default_rng(0).normal(1e3, 1, (50, 20))
    assert nearest(rows, rows.copy(), 1, metric=metric)[0] == [[0]] * 50


@pytest.mark.parametrize("algorithm", ["auto", "ball_tree", "kd_tree", "brute"])
def test_equally_near_rows_come_in_training_order(algorithm):
    assert nearest([[1], [-1], [0]], [[0]], 2, algorithm=algorithm, leaf_size=1)[1] == [[2, 0]]


def test_self_among_duplicates():
    assert nearest([[4], [4], [4], [8]], None, 1)[1] == [[1], [0], [0], [0]]


def test_integers_do_not_wrap():
    assert nearest(np.uint8([[26]]), np.uint8([[10]]), 1)[0] == [[16]]


def test_a_large_power_does_not_overflow():
    assert nearest([[900], [500], [100]], [[0]], 2, p=200) == ([[100, 500]], [[2, 1]])


def test_squares_out_of_range_name_the_magnitude():
    with pytest.raises(ValueError, match=r"e\+?200"):
        nearest([[9e200], [5e200], [1e200]], [[0]], 1)


@pytest.mark.parametrize(
    ("distances", "message"),
    [([[0, 1]], "square"), ([[0, -1], [1, 0]], "Negative"), ([[0, 1], [np.nan, 0]], "row 1")],
)
def test_bad_precomputed_distances(distances, message):
    with pytest.raises(ValueError, match=message):
        knnx.NearestNeighbors(metric="precomputed").fit(distances)


@given(problems())
def test_a_pickled_model_gives_the_same_bits(problem):
    model = knnx.KNeighborsClassifier(problem.k, metric=problem.metric, weights="distance")
    model.fit(problem.rows, problem.labels)
    restored = pickle.loads(pickle.dumps(model))
    assert_same_bits(restored.predict_proba(problem.queries), model.predict_proba(problem.queries))


@given(problems(), st.booleans(), st.data())
def test_each_query_has_its_own_radius(problem, precomputed, data):
    rows, queries, metric = problem.rows, problem.queries, problem.metric
    each = st.sampled_from([0, 1, 1.01, 2, np.inf]) | st.floats(0, 9)
    radii = data.draw(st.lists(each, min_size=len(queries), max_size=len(queries)))
    if precomputed:
        rows, queries = (knnx.pairwise_distances(x, rows, metric) for x in (rows, queries))
    search = knnx.NearestNeighbors(metric="precomputed" if precomputed else metric).fit(rows)
    distances, indices = search.radius_neighbors(queries, radii)
    for query, radius in enumerate(radii):
        expected_distances, expected_indices = problem.within(radius)[query]
        assert indices[query].tolist() == expected_indices.tolist()
        assert_same_bits(distances[query], expected_distances)


def test_a_bad_query_is_named_whatever_its_radius():
    with pytest.raises(ValueError, match="NaN at row 2"):
        knnx.NearestNeighbors().fit([[0]]).radius_neighbors([[0], [1], [np.nan]], [9, 5, 1])


def test_precomputed_distances_of_several_blocks():
    rows = np.random.default_rng(0).integers(9, size=(700, 3))
    direct = knnx.NearestNeighbors().fit(rows)
    by_matrix = knnx.NearestNeighbors(metric="precomputed").fit(knnx.pairwise_distances(rows))
    np.testing.assert_equal(by_matrix.kneighbors(), direct.kneighbors())
    for found, expected in zip(
        by_matrix.radius_neighbors(), direct.radius_neighbors(), strict=True
    ):
        np.testing.assert_equal(list(found), list(expected))


def test_no_precomputed_queries():
    search = knnx.NearestNeighbors(2, metric="precomputed").fit(np.ones((3, 3)))
    assert search.kneighbors(np.empty((0, 3)))[1].shape == (0, 2)
    assert search.radius_neighbors(np.empty((0, 3)), [])[1].shape == (0,)


def peak_bytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "haversine"])
def test_one_wide_radius_widens_no_other_training_row(metric):
    rows, radii = np.random.default_rng(0).random((3000, 2)), np.full(3000, 1e-6)
    radii[7], rows[8] = 2, rows[9]
    search = knnx.NearestNeighbors(metric=metric).fit(rows)
    (_, indices), peak = peak_bytes(lambda: search.radius_neighbors(None, radii))
    with_self = search.radius_neighbors(rows, radii, return_distance=False)
    assert [each.tolist() for each in indices] == [
        each[each != row].tolist() for row, each in enumerate(with_self)
    ]
    assert len(indices[7]) == 2999 and indices[8][0] == 9
    assert peak < 10e6


def test_leaving_each_row_out_copies_no_result():
    rows = np.random.default_rng(0).random((20_000, 2))
    search = knnx.NearestNeighbors(50).fit(rows)
    (distances, indices), peak = peak_bytes(search.kneighbors)
    assert peak < 1.2 * (distances.nbytes + indices.nbytes)
    assert (indices == search.kneighbors(rows, 51)[1][:, 1:]).all()


def test_one_bad_radius_among_many_is_named():
    with pytest.raises(ValueError, match=r"not nan \(query 99\)\.$"):
        knnx.NearestNeighbors().fit([[0]]).radius_neighbors([[0]] * 100, [1] * 99 + [None])


def test_errors_name_what_the_user_passed():
    rows = np.arange(20)[:, None]
    with pytest.raises(ValueError, match="from 1 to 19, not k=20"):
        knnx.KNeighborsTransformer(n_neighbors=20).fit_transform(rows)
    with pytest.raises(TypeError, match="KNeighborsRegressor does not make this kind"):
        knnx.radius_neighbors_graph(knnx.KNeighborsRegressor().fit(rows, rows), 1)
    with pytest.raises(ValueError, match=r"no option squared.*sqeuclidean"):
        knnx.pairwise_distances(rows, squared=True)
    with pytest.raises(ValueError, match="distances to 1 rows, but Y has 20"):
        knnx.pairwise_distances(rows, rows, "precomputed")
