"""Ctrl-C stops every thread, and leaves the model usable."""

import os
import signal
import threading
import time

import numpy as np
import pytest

import knnx
from knnx.search import StaticIndex, resolve_metric
from knnx.search.backends import batches
from learning_cases import assert_same_bits

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")

# Seconds of processor time, which a busy machine does not stretch. Each query below needs more.
GENEROUS = 2


@pytest.fixture(scope="module")
def rows():
    """Too many columns for boxes to rule rows out, and one so wide that codes cannot either."""
    rows = np.random.default_rng(0).random((200_000, 32))
    rows[::2, 0] += 1000
    return rows


@pytest.fixture(autouse=True)
def one_batch_a_thread(monkeypatch):
    """So that only the kernels' own checkpoints can let the signal in."""
    monkeypatch.setattr(batches, "BATCH_BYTES", 1 << 40)


def interrupt(action):
    """Repeat `action` until Ctrl-C arrives, then wait for its threads to fall idle."""
    earlier_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    started = time.process_time()

    def press():
        while time.process_time() < started + 0.15:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Thread(target=press).start()
            while True:
                action()
    finally:
        signal.signal(signal.SIGINT, earlier_handler)
    spent = 0
    while time.process_time() - started > spent + 0.005:
        spent = time.process_time() - started
        assert spent < GENEROUS
        time.sleep(0.03)


def check_queries(index, rows, radius, n_jobs):
    before = index.nearest(rows[:2], 3)
    interrupt(lambda: index.nearest(rows[:50_000], 3, n_jobs))
    interrupt(lambda: index.within(rows[:50_000], radius, n_jobs))
    assert_same_bits(index.nearest(rows[:2], 3, n_jobs)[1], before[1])


@pytest.mark.parametrize(("path", "n_jobs"), [("exact", 1), ("coded", 2)])
@pytest.mark.parametrize(
    ("metric", "radius"),
    [("euclidean", 1), ("manhattan", 4), ("chebyshev", 0.5), ("hamming", 0.5), ("minkowski", 0.9)],
)
def test_a_long_query(rows, metric, radius, path, n_jobs):
    check_queries(StaticIndex(rows, resolve_metric(metric, 3), path=path), rows, radius, n_jobs)


def test_a_long_cosine_query(rows):
    check_queries(StaticIndex(rows, resolve_metric("cosine")), rows, 1e-7, 2)


def test_a_long_haversine_query(rows):
    angles = rows[:, 1:3] * 1e-8  # So close together that each pair goes to libm.
    check_queries(StaticIndex(angles, resolve_metric("haversine")), angles, 1e-12, 2)


def test_long_pairwise_distances(rows):
    wide = rows.reshape(-1, 1600)
    interrupt(lambda: knnx.pairwise_distances(wide, metric="minkowski", p=3, n_jobs=2))


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("n_columns", [2, 32])
def test_a_long_fit(rows, n_columns, n_jobs):
    rows = rows.reshape(-1, n_columns)
    model = knnx.NearestNeighbors(1, n_jobs=n_jobs).fit(rows)
    interrupt(lambda: model.fit(rows))
    assert model.kneighbors(rows[:3])[1].tolist() == [[0], [1], [2]]


@pytest.mark.parametrize("path", ["exact", "coded"])
def test_a_long_copy_of_the_training_rows(rows, path):
    index = StaticIndex(rows, resolve_metric("euclidean"), path=path)
    interrupt(index.own_rows)
    assert_same_bits(index.own_rows().values, rows)
