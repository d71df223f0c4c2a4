"""Ctrl-C stops long work, and leaves the model usable.

Python handles a signal only between its own instructions. So a long kernel must call back into
Python, and other long work must come in pieces. These tests count such chances; none uses a clock.
"""

import signal
import traceback
from itertools import count

import numpy as np
import pytest

import knnx
from knnx.search import StaticIndex, resolve_metric, threads
from knnx.search.backends import batches, blocks, self_join
from knnx.search.backends import radius as radius_batches
from learning_cases import assert_same_bits


@pytest.fixture(scope="module")
def rows():
    """Too many columns for boxes to rule rows out."""
    return np.random.default_rng(0).random((30_000, 32))


@pytest.fixture(autouse=True)
def ctrl_c_raises():
    earlier_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier_handler)


def ctrl_c_at(nth_call, function):
    """`function`, but Ctrl-C is pressed during its nth call."""
    calls = count(1)

    def pressing(*arguments):
        if next(calls) == nth_call:
            signal.raise_signal(signal.SIGINT)
        return function(*arguments)

    return pressing


def plan_one_round(backend, n_queries, k, n_jobs, batch_bytes=None):
    n_threads = threads.thread_count(n_jobs)
    return -(-n_queries // n_threads), n_threads


def assert_kernel_is_interrupted(module, action):
    """The work goes to the kernel whole, so only its own checkpoints can let the signal in."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt) as caught:
        patch.setattr(batches.BatchedBackend, "plan", plan_one_round)
        patch.setattr(radius_batches, "PROBE_QUERIES", 1 << 40)
        patch.setattr(module, "checkpoint", ctrl_c_at(2, threads.checkpoint))
        action()
    caller = next(
        frame for frame in traceback.extract_tb(caught.tb)[::-1] if frame.name != "pressing"
    )
    assert caller.filename.endswith(".pxi")


@pytest.mark.parametrize(
    ("metric", "path"),
    [
        *((name, path) for name in ("euclidean", "manhattan") for path in ("exact", "coded")),
        *((name, "exact") for name in ("chebyshev", "hamming", "minkowski", "cosine")),
        *((name, "blocks") for name in ("canberra", "braycurtis", "nan_euclidean")),
    ],
)
def test_a_long_query(rows, metric, path):
    index = StaticIndex(rows, resolve_metric(metric, 3), path=path)
    assert index.path == path
    distances, before = index.nearest(rows[:2], 3)
    radius = min(distances[0, 1], 0.99 if metric == "hamming" else np.inf)
    assert_kernel_is_interrupted(batches, lambda: index.nearest(rows[1:], 3, 1))
    assert_kernel_is_interrupted(batches, lambda: index.within(rows, radius, 1))
    assert_kernel_is_interrupted(batches, lambda: index.count_within(rows, radius, 1))
    assert_same_bits(index.nearest(rows[:2], 3)[1], before)


def test_a_long_self_join(rows):
    index = StaticIndex(rows, resolve_metric("euclidean"))
    assert_kernel_is_interrupted(self_join, lambda: index.nearest(None, 3, 1))


def test_many_zero_queries_that_count_every_row(rows):
    index = StaticIndex(rows.reshape(-1, 2)[:100_000], resolve_metric("cosine"))
    assert_kernel_is_interrupted(batches, lambda: index.count_within(np.zeros((9000, 2)), 1.0, 1))


def test_a_long_query_of_sparse_rows(rows):
    matrix = pytest.importorskip("scipy.sparse").csr_array(rows * (rows > 0.7))
    index = StaticIndex(matrix, resolve_metric("cosine"))
    assert_kernel_is_interrupted(batches, lambda: index.nearest(matrix, 3, 1))
    assert_kernel_is_interrupted(batches, lambda: index.count_within(matrix, 0.1, 1))


def test_a_long_fit_of_boxed_blocks(rows):
    tall = rows.reshape(-1, 2)
    assert_kernel_is_interrupted(blocks, lambda: StaticIndex(tall, resolve_metric("canberra")))


def test_a_long_copy_of_the_scans_rows(rows):
    index = StaticIndex(rows.reshape(2, -1).repeat(18, axis=0), resolve_metric("canberra"))
    assert_kernel_is_interrupted(blocks, index.own_rows)


def test_a_long_copy_of_the_trees_rows(rows, monkeypatch):
    index = StaticIndex(np.tile(rows.astype("f4"), (3, 1)), resolve_metric("euclidean"))
    copy_some = ctrl_c_at(2, index.backend.rows_in_tree_order)
    monkeypatch.setattr(index.backend, "rows_in_tree_order", copy_some)
    with pytest.raises(KeyboardInterrupt):
        index.own_rows()


def assert_interrupted_between_tasks(action):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(threads._Job, "_finish_one", ctrl_c_at(4, threads._Job._finish_one))
        action()


@pytest.mark.parametrize("metric", ["minkowski", "canberra"])
def test_long_pairwise_distances(rows, metric):
    assert_interrupted_between_tasks(
        lambda: knnx.pairwise_distances(rows[:2000], metric=metric, p=3, n_jobs=1)
    )


def test_a_long_fit(rows):
    model = knnx.NearestNeighbors(1, n_jobs=1).fit(rows)
    assert_interrupted_between_tasks(lambda: model.fit(np.tile(rows.astype("f4"), (10, 1))))
    assert model.kneighbors(rows[:3])[1].tolist() == [[0], [1], [2]]
