"""A cluster gives the bits that one machine gives."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import knnx
import oracle
from distributed_cases import (
    N_ROWS,
    as_frame,
    assert_same,
    cut,
    cut_blindly,
    cut_frame,
    deal,
    tied_rows,
)
from knnx.distributed import candidates, inputs, shards

pytestmark = pytest.mark.usefixtures("client")

ROWS, QUERIES = tied_rows(), tied_rows(30, seed=1) + np.array([0, 0, 1 / 6])
QUERIES[:10] = ROWS[35:45]
QUERY_CUTS = (11, 0, 19)
LABELS = np.random.default_rng(2).choice(["b", "c", "d"], N_ROWS)
LABELS[40] = "a"  # The block of one row alone holds the class that sorts first.
TARGETS = np.random.default_rng(3).normal(size=(N_ROWS, 2))


@pytest.fixture
def block_shards(monkeypatch):
    """Each block is a shard, and the merge takes several rounds."""
    monkeypatch.setattr(shards, "MAX_SHARD_BYTES", 1)
    monkeypatch.setattr(candidates, "FAN_IN", 2)
    monkeypatch.setattr(candidates, "MIN_LIMITED_QUERIES", 1)


def both(name, X, y=None, lazy_y=None, **settings):
    local = getattr(knnx, name)(**settings).fit(ROWS, y)
    return getattr(knnx.distributed, name)(**settings).fit(
        X, y if lazy_y is None else lazy_y
    ), local


@pytest.mark.usefixtures("block_shards")
@pytest.mark.parametrize("k", [1, 7, N_ROWS])
def test_uneven_empty_and_small_shards_match_the_oracle(k):
    search = knnx.distributed.NearestNeighbors(k).fit(cut(ROWS))
    assert len(search._state.search.checksums) == 6
    assert_same(search.kneighbors(QUERIES), oracle.nearest(QUERIES, ROWS, k, "euclidean"))


@pytest.mark.parametrize(
    "settings",
    [
        {"metric": "manhattan"},
        {"metric": "chebyshev"},
        {"metric": "cosine"},
        {"metric": "hamming"},
        {"p": 3, "metric_params": {"w": [2, 0, 1]}},
    ],
    ids=str,
)
def test_interleaved_shards_break_ties_by_global_row(client, settings):
    spread, local = both("NearestNeighbors", deal(client, ROWS), n_neighbors=9, **settings)
    assert_same(spread.kneighbors(QUERIES), local.kneighbors(QUERIES))
    assert spread.effective_metric_ == local.effective_metric_


@pytest.mark.parametrize(
    "settings",
    [
        {"metric": "jaccard"},
        {"metric": "nan_euclidean"},
        {"metric": "inner_product"},
        {"metric": lambda a, b: abs(a - b).sum()},
    ],
    ids=["jaccard", "nan_euclidean", "inner_product", "function"],
)
def test_each_kind_of_metric(client, monkeypatch, settings):
    monkeypatch.setattr(candidates, "MIN_LIMITED_QUERIES", 1)
    spread, local = both("NearestNeighbors", deal(client, ROWS), **settings)
    assert_same(spread.kneighbors(QUERIES[8:12]), local.kneighbors(QUERIES[8:12]))


def test_mahalanobis_shifts_every_shard_by_the_whole_tables_origin(client):
    rows = np.random.default_rng(0).random((N_ROWS, 3)) + 1e6
    settings = {"metric": "mahalanobis", "metric_params": {"VI": np.eye(3) + 0.5}}
    spread = knnx.distributed.NearestNeighbors(**settings).fit(deal(client, rows))
    local = knnx.NearestNeighbors(**settings).fit(rows)
    assert_same(spread.kneighbors(rows[:9]), local.kneighbors(rows[:9]))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_blocks(client, monkeypatch, metric):
    sparse = pytest.importorskip("scipy.sparse")
    monkeypatch.setattr(candidates, "MIN_LIMITED_QUERIES", 1)
    rows, queries = (np.pad(each * (each > 0.5), [(0, 0), (0, 20)]) for each in (ROWS, QUERIES))
    rows[:40] += np.random.default_rng(0).random((40, 23))  # A shard of these is nearly dense.
    lazy = deal(client, rows, (40, 80, 0, 80), sorted(client.nthreads())[::-1])
    spread, local = (
        library.KNeighborsClassifier(metric=metric, include_ties=True).fit(X, LABELS)
        for library, X in (
            (knnx.distributed, lazy.map_blocks(sparse.coo_matrix)),
            (knnx, sparse.csr_matrix(rows)),
        )
    )
    for form in cut(queries, QUERY_CUTS).map_blocks(sparse.csc_array), sparse.csr_array(queries):
        assert_same(spread.predict_proba(form), local.predict_proba(queries))
    assert_same(spread.kneighbors(queries), local.kneighbors(queries))


def test_sums_that_share_a_root_stay_in_order(client):
    rows = np.array([[1, 2.0**-26], [1, 0]])
    search = knnx.distributed.NearestNeighbors(2).fit(deal(client, rows, (1, 1)))
    assert_same(search.kneighbors([[0, 0]]), (np.ones((1, 2)), np.array([[1, 0]])))


def test_wide_float32_rows_cut_along_both_axes():
    rows = np.random.default_rng(0).random((3000, 64), np.float32)
    search = knnx.distributed.NearestNeighbors().fit(da.from_array(rows, chunks=(700, 20)))
    found = search.kneighbors(da.from_array(rows[:50], chunks=(30, 50)))
    assert_same(found, knnx.NearestNeighbors().fit(rows).kneighbors(rows[:50]))


def test_unknown_chunk_sizes():
    spread, local = both("KNeighborsClassifier", cut_blindly(ROWS), LABELS, cut_blindly(LABELS))
    queries = cut_blindly(QUERIES, QUERY_CUTS)
    assert spread.n_samples_fit_ == N_ROWS
    assert_same(spread.kneighbors(queries), local.kneighbors(QUERIES))
    assert_same(spread.predict(queries), local.predict(QUERIES))


def test_queries_in_memory_of_any_number(monkeypatch):
    spread, local = both("NearestNeighbors", cut(ROWS))
    monkeypatch.setattr(inputs, "BLOCK_CELLS", 200)
    for queries in QUERIES, QUERIES[:0], QUERIES[:1].tolist():
        found = spread.kneighbors(queries, 3, return_distance=False)
        assert type(found) is np.ndarray
        assert_same(found, local.kneighbors(queries, 3, return_distance=False))


def test_a_graph_of_queries_in_memory():
    pytest.importorskip("scipy")
    spread, local = both("NearestNeighbors", cut(ROWS))
    assert_same(*(search.kneighbors_graph(QUERIES).toarray() for search in (spread, local)))


@pytest.mark.usefixtures("block_shards")
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"ties": "nearest", "include_ties": True},
        {"weights": "distance"},
        {"weights": lambda d: 9 - d},
    ],
)
def test_votes_with_a_class_that_one_shard_holds(settings):
    spread, local = both(
        "KNeighborsClassifier", cut(ROWS), LABELS, cut(LABELS, (150, 50)), n_neighbors=6, **settings
    )
    assert_same(spread.classes_, local.classes_)
    assert local.predict_proba(QUERIES)[:, 0].any()
    assert_same(spread.predict(QUERIES), local.predict(QUERIES))
    assert_same(spread.predict_proba(cut(QUERIES, QUERY_CUTS)), local.predict_proba(QUERIES))


def test_several_outputs_of_labels(client):
    labels = np.column_stack([LABELS, np.where(TARGETS[:, 0] > 0, "up", "down")])
    spread, local = both("KNeighborsClassifier", deal(client, ROWS), labels)
    assert_same(spread.classes_, local.classes_)
    assert_same(spread.predict(cut(QUERIES, QUERY_CUTS)), local.predict(QUERIES))
    assert_same(spread.predict_proba(QUERIES), local.predict_proba(QUERIES))


@pytest.mark.parametrize(
    ("targets", "weights"), [(TARGETS[:, 0], "uniform"), (TARGETS, "distance")]
)
def test_means(client, targets, weights):
    y = cut(targets, (7, 0, 193))
    spread, local = both("KNeighborsRegressor", deal(client, ROWS), targets, y, weights=weights)
    assert_same(spread.predict(cut(QUERIES, QUERY_CUTS)), local.predict(QUERIES))
    assert spread.score(cut(ROWS), y) == local.score(ROWS, targets)


@pytest.mark.parametrize("k", [4, N_ROWS])
def test_means_with_ties_among_duplicates_in_several_shards(client, k):
    rows, queries = (ROWS[:, :1] > 0.5) * 1.0, np.c_[[0, 0.2, 0.5, 2]]
    rows[:6, 0] = np.arange(6) / 50 + 2
    spread, local = (
        library.KNeighborsRegressor(k, include_ties=True).fit(X, TARGETS)
        for library, X in ((knnx.distributed, deal(client, rows)), (knnx, rows))
    )
    assert_same(spread.predict(cut(queries, (3, 0, 1))), local.predict(queries))


def test_parquet_from_scaling_to_score(tmp_path):
    table = as_frame(ROWS * 7).assign(
        flag=ROWS[:, 0] > 0.5, label=pd.Series(LABELS, dtype="category")
    )
    cut_frame(table).to_parquet(tmp_path)
    answers = []
    for library, frame in (knnx.distributed, dd.read_parquet(tmp_path)), (knnx, table):
        frame = frame[frame.x1 > 0]
        X, y = frame.drop(columns="label"), frame["label"]
        scaled = library.MinMaxScaler().fit_transform(X)
        model = library.KNeighborsClassifier().fit(scaled, y)
        answers.append((model.predict(scaled), np.float64(model.score(scaled, y))))
    assert_same(*answers)


def test_frames_keep_their_column_names():
    search = knnx.distributed.NearestNeighbors().fit(cut_frame(as_frame(ROWS)))
    expected = knnx.NearestNeighbors().fit(ROWS).kneighbors(QUERIES)
    queries = cut_frame(as_frame(QUERIES), QUERY_CUTS)
    assert_same(search.kneighbors(queries), expected)
    assert_same(search.kneighbors(as_frame(QUERIES)), expected)
    with pytest.raises(ValueError, match="not in the same order"):
        search.kneighbors(queries[["x2", "x1", "x0"]])


def test_results_are_ordinary_dask_arrays():
    spread, local = both("KNeighborsRegressor", cut(ROWS), TARGETS[:, 0])
    lazy, expected = spread.predict(cut(QUERIES, QUERY_CUTS)), local.predict(QUERIES)
    assert lazy.chunks == (QUERY_CUTS,)
    assert_same(np.abs(lazy[3:] - 1), np.abs(expected[3:] - 1))
    assert_same(np.concatenate([lazy.persist(), lazy]), np.tile(expected, 2))


@pytest.mark.filterwarnings("ignore:Running on a single-machine scheduler")
def test_dasks_local_scheduler_needs_no_cluster():
    with dask.config.set(scheduler="threads"):
        spread, local = both("KNeighborsClassifier", cut(ROWS), LABELS)
        assert_same(spread.predict(QUERIES), local.predict(QUERIES))
