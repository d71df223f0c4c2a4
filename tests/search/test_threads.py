"""Threads: ours, the caller's, and those that a fork leaves behind."""

import os
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor

import numpy as np
import pytest

import knnx
import oracle
from children import PATIENCE, run_in_child
from knnx.search import StaticIndex, for_each_range, resolve_metric, thread_count, threads
from learning_cases import assert_same_bits

ROWS, QUERIES = np.split(np.random.default_rng(0).random((5300, 12)), [5000])
NEAREST = oracle.nearest(QUERIES, ROWS, 5)[1]


def fit_and_query():
    found = knnx.NearestNeighbors(n_jobs=2).fit(ROWS).kneighbors(QUERIES)[1]
    assert_same_bits(found, NEAREST)


def meet_on_two_threads():
    barrier = threading.Barrier(2, timeout=PATIENCE)
    for_each_range(lambda start, stop: barrier.wait(), 2, 1, 2)


def test_a_forked_child_gets_threads_of_its_own():
    def use_threads():
        fit_and_query()
        meet_on_two_threads()

    use_threads()
    run_in_child(use_threads)


@pytest.mark.parametrize("path", ["exact", "coded"])
def test_eight_threads_query_one_index(path):
    index = StaticIndex(ROWS, resolve_metric("euclidean"), path=path)

    def ask(start):
        assert_same_bits(index.nearest(QUERIES[start:], 5, 2)[1], NEAREST[start:])

    with ThreadPoolExecutor(8) as callers:
        list(callers.map(ask, range(len(QUERIES))))


def test_eight_threads_share_one_classifier():
    model = knnx.KNeighborsClassifier(1).fit(ROWS, np.arange(len(ROWS)))
    with ThreadPoolExecutor(8) as callers:
        predicted = list(callers.map(model.predict, np.split(QUERIES, 60)))
    assert_same_bits(np.concatenate(predicted), NEAREST[:, 0])


@pytest.mark.parametrize(
    ("share", "n_jobs", "expected"),
    [
        *((share, None, 6) for share in ("", "0", "99", "-1", "many")),
        ("1", None, 1),
        (" 4,2", None, 4),
        ("1", 3, 3),
        ("1", -1, 6),
        ("", -2, 5),
        ("", -99, 1),
        ("", np.int8(2), 2),
        ("", 10**9, threads.MAX_THREADS),
    ],
)
def test_the_number_of_threads(monkeypatch, share, n_jobs, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(6)), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", share)
    assert thread_count(n_jobs) == expected


def test_a_joblib_worker_starts_no_thread(monkeypatch):
    def work():
        knnx.KNeighborsRegressor().fit(ROWS, ROWS[:, 0]).predict(ROWS)
        assert threading.active_count() == 1

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    run_in_child(work)


def test_the_work_is_done_where_no_thread_can_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    run_in_child(fit_and_query)


def test_a_failure_cancels_the_other_threads_even_after_a_nested_job():
    barrier = threading.Barrier(2, timeout=PATIENCE)
    raised, cancelled = threading.Event(), []

    def work(start, stop):
        for_each_range(lambda start, stop: None, 2, 1, 1)
        barrier.wait()
        if threading.current_thread() is threading.main_thread():
            raise ZeroDivisionError
        raised.wait(PATIENCE)
        try:
            threads.checkpoint()
        except CancelledError:
            cancelled.append(True)
        barrier.wait()

    with pytest.raises(ZeroDivisionError):
        for_each_range(work, 2, 1, 2)
    raised.set()
    barrier.wait()
    assert cancelled


def test_a_job_out_of_memory_leaves_no_task_running():
    both_begun, ended = threading.Barrier(2), []

    def work(start, stop):
        both_begun.wait()
        if threading.current_thread() is threading.main_thread():
            raise MemoryError
        time.sleep(0.05)
        ended.append(start)

    with pytest.raises(MemoryError):
        for_each_range(work, 2, 1, 2)
    assert len(ended) == 1
