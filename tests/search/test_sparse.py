"""Sparse rows: the forms that they come in, and the bounds of the inverted index.

test_contract.py covers radii, masks, limits, self-queries and pickling.
"""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from knnx.errors import InputError, MagnitudeError, NotFiniteError
from knnx.search import StaticIndex, as_csr, pairwise, resolve_metric
from knnx.search.backends import dense_queries, inverted
from knnx.search.metrics.registry import sparse_metric_names

sparse = pytest.importorskip("scipy.sparse")

METRICS = sparse_metric_names()
EUCLIDEAN, COSINE = resolve_metric("euclidean"), resolve_metric("cosine")


def scattered(n_rows, n_columns=40, share=0.08, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < share)


def assert_same(found, expected):
    for found_part, expected_part in zip(found, expected, strict=True):
        assert_array_equal(found_part, expected_part)


def near_ties(rng, shape):
    """Cells that differ by about float32's rounding, which then decides the order of scores."""
    return rng.uniform(0.5, 2, shape[1]) * (1 + rng.normal(size=shape) * 1e-7)


def last_bit_ties(rng, shape):
    """Sums that differ only by the order in which their terms are added."""
    return rng.choice([0.1, 0.3, 0.7], shape)


CELLS = [
    near_ties,
    last_bit_ties,
    lambda rng, shape: np.ones(shape),
    lambda rng, shape: rng.integers(-2, 3, shape),
    lambda rng, shape: rng.integers(4, size=shape) + 50_000,  # whole, but their squares round
    lambda rng, shape: rng.normal(size=shape),
    lambda rng, shape: rng.random(shape) * 1e-22,  # Their products underflow float32.
    lambda rng, shape: rng.random(shape) * 10.0 ** rng.choice([-60, 18, 60]),
    lambda rng, shape: rng.normal(size=shape) * 10.0 ** rng.integers(-30, 14, shape),
]


@pytest.mark.usefixtures("target")
@given(
    seed=st.integers(0, 2**32),
    name=st.sampled_from(METRICS),
    cells=st.sampled_from(CELLS),
    n_rows=st.sampled_from([600, 65, 8193, 17_000]),
    k=st.sampled_from([3, 1, 30, 550]),
)
def test_no_bound_rules_out_a_neighbour(seed, name, cells, n_rows, k):
    rng = np.random.default_rng(seed)
    shape = n_rows + 6, 24
    shares = rng.choice([0.001, 0.07], shape[1], p=[0.2, 0.8])
    shares[: rng.choice([0, 0, 5])] = rng.choice([0.5, 1])
    table = cells(rng, shape) * (rng.random(shape) < shares)
    table[[0, 7]] *= rng.random() < 0.5  # An empty query and an empty row.
    is_weighted = "w" in resolve_metric(name).options and rng.random() < 0.3
    options = {"w": 10 ** rng.uniform(-2, 2, shape[1])} if is_weighted else {}
    check_bounds(table, name, k, options)


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("name", ["euclidean", "manhattan", "cosine", "inner_product"])
@pytest.mark.parametrize("cells", CELLS)
def test_bounds_tell_apart_rows_that_store_the_same_columns(name, cells):
    rng = np.random.default_rng(0)
    table = cells(rng, (300, 6))
    table[150:] = 0  # Or the columns would be shifted towards 0.
    check_bounds(table, name, 5, {})


@pytest.mark.parametrize("name", ["euclidean", "manhattan"])
def test_bounds_allow_for_the_order_in_which_disjoint_rows_add_up(name):
    rng = np.random.default_rng(0)
    table = np.zeros((300, 400))
    table[:6, ::40] = rng.random((6, 10))
    row = np.append(rng.random(8), np.zeros(382))
    table[6:, np.arange(400) % 40 > 0] = rng.permuted(np.tile(row, (294, 1)), axis=1)
    check_bounds(table, name, 5, {})


def check_bounds(table, name, k, options):
    """The first 6 rows are the queries."""
    rows, queries, n_rows = sparse.csr_array(table[6:]), table[:6], len(table) - 6
    metric = resolve_metric(name, 2, options)
    index = StaticIndex(rows, metric, path="inverted")

    # Asking for every row rules none out.
    keys, order = index.nearest_keys(queries, n_rows)
    expected = np.take_along_axis(oracle.keys(queries, table[6:], name, **options), order, 1)
    assert_allclose(keys, expected, rtol=0, atol=1e-12 if name == "cosine" else 0)
    distances = np.take_along_axis(pairwise(queries, rows, metric), order, 1)
    assert_array_equal(distances, metric.distances(keys.copy()))
    k = min(k, n_rows)
    assert_same(index.nearest_keys(queries, k), (keys[:, :k], order[:, :k]))
    found = index.within_keys(queries, keys[:, k - 1])
    assert_array_equal(found.indices, order[keys <= keys[:, [k - 1]]])


@pytest.mark.parametrize("name", ["euclidean", "manhattan", "cosine"])
def test_a_column_far_from_zero_and_rows_without_it(name):
    rows = np.abs(scattered(400))
    rows[:, 5] = 2000 + np.arange(400) % 11 / 7
    rows[1:4, 5] = rows[3] = rows[6:9] = 0
    index = StaticIndex(sparse.csr_array(rows), resolve_metric(name), path="inverted")
    keys, order = index.nearest_keys(rows[:30], 400)
    assert_allclose(keys, np.sort(oracle.keys(rows[:30], rows, name)), rtol=1e-9)
    assert_same(index.nearest_keys(rows[:30], 4), (keys[:, :4], order[:, :4]))


def test_threads_build_the_same_index(monkeypatch):
    monkeypatch.setattr(inverted, "MIN_BAND_CELLS", 1)
    rows = scattered(700)
    rows[:, 3] = 2000 + np.arange(700) % 7
    expected = oracle.nearest(rows[:50], rows, 4)
    for n_jobs in 2, 5, 40:
        index = StaticIndex(sparse.csr_array(rows), EUCLIDEAN, n_jobs, "inverted")
        assert_same(index.nearest(rows[:50], 4), expected)


def messy(rows):
    """Unsorted 64-bit indices, stored zeros, cells in three parts, and parts that cancel."""
    rng = np.random.default_rng(1)
    down, across = np.tile(rows.nonzero(), 3)
    cells = rows[down, across] * rng.random(len(down))
    extra = rng.integers(rows.shape, size=(20, 2)).T
    down, across = np.hstack([[down, across], extra, extra, extra[:, :5] // 2])
    cells = np.concatenate([cells, np.ones(20), -np.ones(20), np.zeros(5)])
    order = np.lexsort((rng.random(len(down)), down))
    starts = down[order].searchsorted(np.arange(len(rows) + 1))
    matrix = sparse.csr_array((cells[order], across[order], starts), rows.shape)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), starts.astype(np.int64)
    return matrix


@pytest.mark.parametrize("name", METRICS)
def test_a_messy_matrix_gives_the_dense_answer_and_is_not_changed(name):
    matrix = messy(scattered(60, 200, 0.1) * (np.arange(60) % 9 > 0)[:, None])
    arrays = matrix.data, matrix.indices, matrix.indptr
    before = [array.copy() for array in arrays]
    metric, rows = resolve_metric(name), matrix.toarray()
    index = StaticIndex(matrix, metric)
    assert index.path == "inverted"
    found, expected = index.nearest(matrix, 60), StaticIndex(rows, metric).nearest(rows, 60)
    if name == "cosine":
        assert_allclose(found[0], expected[0], rtol=0, atol=1e-12)
    else:
        assert_same(found, expected)
    assert_array_equal(np.sort(pairwise(matrix, matrix, metric)), found[0])
    assert_same((matrix.data, matrix.indices, matrix.indptr), before)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
def test_any_format(form, kind):
    rows = scattered(30)
    matrix = getattr(sparse, f"{form}_{kind}")(rows)
    assert_same(StaticIndex(matrix, EUCLIDEAN).nearest(matrix, 3), oracle.nearest(rows, rows, 3))
    assert_array_equal(pairwise(matrix, rows, EUCLIDEAN), oracle.distances(rows, rows))


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.int64, np.float32, np.longdouble])
def test_duplicates_add_up_in_the_type_of_the_matrix(dtype):
    rng = np.random.default_rng(0)
    cells = rng.uniform(0, 100, 500).astype(dtype)
    matrix = sparse.coo_array((cells, rng.integers([[5], [20]], size=(2, 500))), (9, 300))
    rows = matrix.toarray()
    assert_same(StaticIndex(matrix, EUCLIDEAN).nearest(matrix, 9), oracle.nearest(rows, rows, 9))


def test_a_clean_matrix_is_read_in_place_and_the_index_keeps_a_copy():
    rows = scattered(50)
    matrix = sparse.csr_array(rows)
    assert as_csr(matrix) is matrix
    index = StaticIndex(matrix, EUCLIDEAN)
    matrix.data[:], matrix.indices[:] = 7, 0
    assert_same(index.nearest(rows, 3), oracle.nearest(rows, rows, 3))


@pytest.mark.parametrize("name", ["euclidean", "jaccard", "canberra"])
def test_sparse_queries_of_dense_rows(name, monkeypatch):
    monkeypatch.setattr(dense_queries, "CHUNK_CELLS", 300)
    rows, radii = scattered(50), np.linspace(0, 3, 50)
    index, queries = StaticIndex(rows, resolve_metric(name)), sparse.coo_array(rows)
    assert_same(index.nearest(queries, 4, max_keys=radii), index.nearest(rows, 4, max_keys=radii))
    assert_same(index.within(queries, radii), index.within(rows, radii))
    assert_array_equal(index.count_within(queries, 1), index.count_within(rows, 1))


def test_rows_with_few_zeros_are_searched_densely():
    assert StaticIndex(sparse.csr_array(scattered(50, 3, 1)), EUCLIDEAN).path != "inverted"


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
@pytest.mark.parametrize("name", ["euclidean", "manhattan", "cosine", "inner_product"])
def test_an_array_of_mostly_zeros_gets_the_bits_of_the_tree(name, dtype):
    rows, metric = (scattered(400, 300, 0.015) * 100).astype(dtype), resolve_metric(name)
    rows[3] = 0
    index, tree = StaticIndex(rows, metric), StaticIndex(rows, metric, path="exact")
    assert index.path == "inverted"
    assert index.nbytes < rows.nbytes / 2
    assert_array_equal(index.own_rows().values, rows)
    for queries in rows[:20], scattered(10, 300, 1):
        assert_same(index.nearest(queries, 30), tree.nearest(queries, 30))
        distances = np.sort(pairwise(queries, rows, metric))
        assert_array_equal(distances, tree.nearest(queries, 400)[0])
        assert_same(
            index.within(queries, distances[:, 300]), tree.within(queries, distances[:, 300])
        )


@pytest.mark.parametrize("name", ["euclidean", "cosine"])
def test_ties_between_one_hot_rows_go_to_the_first(name):
    rng = np.random.default_rng(0)
    rows = np.eye(200)[rng.integers(200, size=500)] * rng.integers(-1, 4, (500, 1))
    found = StaticIndex(rows, resolve_metric(name)).nearest(rows[:40], 10)
    assert_same(found, oracle.nearest(rows[:40], rows, 10, name))
    assert_array_equal(np.sort(pairwise(rows[:40], rows, resolve_metric(name)))[:, :10], found[0])


def test_a_full_column_keeps_an_array_in_the_tree():
    rows = scattered(400, 300, 0.015)
    rows[:, 7] = np.arange(400) + 1
    assert StaticIndex(rows, EUCLIDEAN).path != "inverted"


@pytest.mark.parametrize("name", METRICS)
def test_queries_with_far_more_cells_than_the_rows(name):
    rows, queries = np.eye(90)[np.arange(700) % 90] * 0.3, np.full((3, 90), 0.1)
    queries[1:] += scattered(2, 90)
    metric = resolve_metric(name)
    found = StaticIndex(sparse.csr_array(rows), metric).nearest(queries, 20)
    distances = pairwise(queries, sparse.csr_array(rows), metric)
    assert_allclose(distances, oracle.distances(queries, rows, name), atol=1e-12)
    assert_array_equal(found[0], np.sort(distances)[:, :20])
    assert_array_equal(found[0], np.take_along_axis(distances, found[1], 1))


def test_cosine_puts_rows_that_share_no_column_at_exactly_1_in_row_order():
    rows = np.zeros((300, 9))
    rows[5:, :7] = np.random.default_rng(0).random((295, 7))
    rows[100, 7] = 1
    query = np.array([[0, 0, 0, 0, 0, 0, 0, 0.3, 0.7]])
    distances, indices = StaticIndex(sparse.csr_array(rows), COSINE).nearest(query, 50)
    assert indices.tolist() == [[100, *range(49)]]
    assert distances[0, 0] < 1
    assert (distances[0, 1:] == 1).all()


@pytest.mark.parametrize("scale", [1e-320, 1e-170, 1e300])
@pytest.mark.parametrize("weights", [None, np.arange(40.0)])
def test_cosine_ignores_the_scale(scale, weights):
    rows = np.round(scattered(30) * 4)
    metric = resolve_metric("cosine", 2, {"w": weights})
    scaled = sparse.csr_array(rows * 2.0 ** np.round(np.log2(scale)))
    expected = oracle.distances(rows, rows, "cosine", w=weights)
    assert_allclose(pairwise(scaled, scaled, metric), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("name", METRICS)
def test_memory_follows_the_stored_cells(name):
    rows = scattered(200)
    narrow = sparse.csr_array(rows)
    wide = sparse.csr_array((narrow.data, narrow.indices * 250_000, narrow.indptr), (200, 10**7))
    metric = resolve_metric(name)
    expected = StaticIndex(narrow[:150], metric).nearest(narrow, 3)[1]
    tracemalloc.start()
    found = StaticIndex(wide[:150], metric).nearest(wide, 3)[1]
    pairwise(wide, wide, metric)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(found, expected)
    assert peak < 2_000_000


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_cell_that_is_not_finite_is_named(name, value):
    rows, metric = scattered(20), resolve_metric(name)
    good = sparse.csr_array(rows)
    rows[13, 7] = value
    bad = sparse.csc_array(rows)
    for call in (
        lambda: StaticIndex(bad, metric),
        lambda: StaticIndex(good, metric).nearest(bad, 1),
        lambda: StaticIndex(good, metric).within(rows, 1),
        lambda: StaticIndex(good.toarray(), metric).nearest(bad, 1),
        lambda: pairwise(good, bad, metric),
    ):
        with pytest.raises(NotFiniteError, match=r"row 13, column 7"):
            call()


def test_an_overflow_is_refused():
    rows = sparse.csr_array(scattered(20) * 1e200)
    with pytest.raises(MagnitudeError, match="overflows"):
        StaticIndex(rows, EUCLIDEAN).nearest(rows, 20)
    with pytest.raises(MagnitudeError, match="overflows"):
        pairwise(rows, rows, EUCLIDEAN)


@pytest.mark.parametrize("name", ["correlation", "canberra", "dice", "seuclidean", "minkowski"])
@pytest.mark.parametrize("share", [0.1, 1])
def test_a_metric_without_a_sparse_form_is_refused(name, share):
    rows = sparse.csr_array(scattered(20, share=share))
    with pytest.raises(InputError, match=r"toarray\(\)"):
        StaticIndex(rows, resolve_metric(name, 3))


def test_an_index_out_of_range_is_refused():
    matrix = sparse.csr_array(scattered(20))
    matrix.indices[-1] = 40
    with pytest.raises(ValueError, match="damaged"):
        StaticIndex(matrix, EUCLIDEAN)


def test_a_matrix_that_stores_nothing():
    empty = sparse.csr_array((70, 5))
    distances, indices = StaticIndex(empty, EUCLIDEAN).nearest(sparse.eye_array(1, 5), 2)
    assert (distances.tolist(), indices.tolist()) == ([[1, 1]], [[0, 1]])


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("query_share", [0.05, 0.6], ids=["in_lanes", "one_by_one"])
def test_pairwise_distances_have_the_bits_of_dense_rows(name, query_share):
    metric = resolve_metric(name)
    queries, rows = scattered(67, share=query_share, seed=1), scattered(83)
    expected = pairwise(queries, rows, metric)
    # Column numbers of three bytes, so that every pass of their sort matters.
    places = np.sort(np.random.default_rng(0).choice(200_000, 40, replace=False))
    spread = sparse.csr_array((np.ones(40), (np.arange(40), places)), shape=(40, 200_000))
    queries, rows = (sparse.csr_array(table) @ spread for table in (queries, rows))
    for n_queries in 1, 2, 65, 67:
        found = pairwise(queries[:n_queries], rows, metric)
        if name in ("cosine", "hamming"):  # Hamming's share is now of all those columns.
            scale = 200_000 / 40 if name == "hamming" else 1
            assert_allclose(found * scale, expected[:n_queries], rtol=1e-12)
        else:
            assert_array_equal(found, expected[:n_queries])


@pytest.mark.parametrize("name", ["canberra", "dice", lambda a, b: float(a @ b)])
def test_any_metric_takes_sparse_queries_of_dense_rows(name):
    rows, metric = scattered(9), resolve_metric(name)
    expected = pairwise(rows, rows, metric)
    assert_array_equal(pairwise(sparse.csr_array(rows), rows, metric), expected)
    found, _ = StaticIndex(rows, metric).nearest(sparse.csr_array(rows), 9)
    assert_array_equal(found, np.sort(expected))
