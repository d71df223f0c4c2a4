"""Limits and memory, each under a cap that a careless allocation would break."""

import gc
import tracemalloc

import numpy as np
import pytest

import knnx
from children import MEGABYTE, run_in_child
from knnx.search import StaticIndex, limits, resolve_metric

ROWS = np.random.default_rng(0).random((20_000, 16))


def repeated(row, n_rows):
    """A table of any size that takes no memory."""
    return np.broadcast_to(row, (n_rows, len(row)))


def fitted(rows=ROWS, **settings):
    return knnx.NearestNeighbors(**settings).fit(rows)


def assert_usable(model):
    assert model.kneighbors(ROWS[:500], 1)[1].ravel().tolist() == list(range(500))


TOO_TALL = repeated([0.5], limits.MAX_ROWS + 1)
TOO_WIDE = np.broadcast_to(0.5, (100, limits.MAX_COLUMNS + 1))
MANY_QUERIES = repeated(ROWS[0], 10**9)
PAST_THE_LIMITS = {
    "rows": (lambda: fitted(TOO_TALL), "at most 2,147,483,646 rows"),
    "columns": (lambda: fitted(TOO_WIDE), "at most 16,777,216 columns"),
    "pairwise columns": (lambda: knnx.pairwise_distances(TOO_WIDE), "at most 16,777,216 columns"),
    "neighbours": (lambda: fitted().kneighbors(MANY_QUERIES), "queries in batches"),
    "cosine": (lambda: fitted(metric="cosine").kneighbors(MANY_QUERIES), "queries in batches"),
    "distances": (lambda: knnx.pairwise_distances(MANY_QUERIES, ROWS), "queries in batches"),
}


@pytest.mark.parametrize(("call", "message"), PAST_THE_LIMITS.values(), ids=PAST_THE_LIMITS)
def test_what_is_past_a_limit_is_refused_before_any_allocation(call, message):
    def check():
        with pytest.raises(ValueError, match=message):
            call()

    run_in_child(check, spare_megabytes=64)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_radius_search_stops_at_the_limit_on_results(monkeypatch, n_jobs):
    model = fitted(n_jobs=n_jobs)
    monkeypatch.setattr(limits, "MAX_RESULTS", 100 * len(ROWS))
    assert len(model.radius_neighbors(ROWS[:100], 9)[0][-1]) == len(ROWS)
    with pytest.raises(ValueError, match="within this radius"):
        model.radius_neighbors(ROWS[:101], 9)


TOO_MUCH = {
    "fit": lambda model: model.fit(repeated(ROWS[0], 10**8)),
    "neighbours": lambda model: model.kneighbors(ROWS, len(ROWS)),
    "radius": lambda model: model.radius_neighbors(ROWS, 9),
}


@pytest.mark.parametrize("call", TOO_MUCH.values(), ids=TOO_MUCH)
def test_running_out_of_memory_leaves_the_model_usable(call):
    model = fitted(n_jobs=2)

    def check():
        with pytest.raises(MemoryError):
            call(model)
        assert_usable(model)

    run_in_child(check, spare_megabytes=150)


@pytest.mark.parametrize(
    ("metric", "dtype", "path"),
    [
        ("euclidean", "f8", "exact"),
        ("euclidean", "f4", "coded"),
        ("manhattan", "u1", "coded"),
        ("chebyshev", ">i8", "exact"),
        ("cosine", "f4", None),
    ],
)
def test_scratch_does_not_grow_with_the_queries(metric, dtype, path):
    rows = (ROWS.reshape(-1, 400)[:100] * 100).astype(dtype)
    queries = repeated(rows[7], 60_000)  # 192 MB as float64
    index = StaticIndex(rows, resolve_metric(metric), path=path)
    assert path in (None, index.path)

    def check():
        assert (index.nearest(queries, 1, n_jobs=2)[1] == 7).all()
        assert (index.within(queries, 1e-9, n_jobs=2).indices == 7).all()

    run_in_child(check, spare_megabytes=2 * 64)


def test_no_matrix_of_queries_by_rows():
    run_in_child(lambda: fitted(n_jobs=2).kneighbors(), spare_megabytes=2 * 64)


def test_memory_stays_flat_without_the_garbage_collector():
    rows, labels = ROWS[:300], np.arange(300) % 3
    bad_queries = np.vstack([rows[:99], np.full(16, np.nan)])

    def use_a_model():
        model = knnx.RadiusNeighborsClassifier(1.5, n_jobs=2).fit(rows, labels)
        model.predict(rows[:50])
        search = fitted(rows, n_neighbors=20, n_jobs=2)
        search.kneighbors(rows[:100])
        try:
            search.kneighbors(bad_queries)
        except ValueError:
            return
        raise AssertionError

    def check():
        use_a_model()
        gc.disable()
        tracemalloc.start()
        for _ in range(2000):
            use_a_model()
        assert tracemalloc.get_traced_memory()[0] < MEGABYTE

    # tracemalloc sees Python and NumPy; the cap sees the core's own allocations.
    run_in_child(check, spare_megabytes=100)


@pytest.mark.parametrize("path", [None, "float32", "coded"])
@pytest.mark.parametrize("n_columns", [32, 33, 41, 65, 300])
@pytest.mark.parametrize(
    ("dtype", "metric", "most"),
    [("f4", "cosine", 1.5), ("f4", "manhattan", 1.5), ("u1", "euclidean", 2.6)],
)
def test_an_index_is_little_larger_than_its_rows(dtype, metric, most, n_columns, path):
    rows = (np.random.default_rng(0).random((8000, n_columns)) * 255).astype(dtype)
    assert StaticIndex(rows, resolve_metric(metric), path=path).nbytes <= most * rows.nbytes
