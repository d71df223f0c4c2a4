"""Threads: ours, the caller's, and those that a fork leaves behind."""

import os
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import knnx
import oracle
from children import PATIENCE, run_in_child
from knnx import cores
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
    assert index.path == path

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
    monkeypatch.setattr(cores, "cpu_quota", lambda: None)
    monkeypatch.setattr(cores, "_threadpool_limit", lambda: None)
    monkeypatch.setenv("OMP_NUM_THREADS", share)
    monkeypatch.setattr(cores, "WORKER_SHARE", cores.thread_variable("OMP_NUM_THREADS"))
    assert thread_count(n_jobs) == expected


def run_script(script, **variables):
    """What a fresh interpreter prints."""
    inherited = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    command = [sys.executable, "-c", textwrap.dedent(script)]
    return subprocess.check_output(command, env=inherited | variables, timeout=PATIENCE).split()


@pytest.mark.parametrize("at_import", ["", "1"])
def test_the_workers_share_is_read_when_knnx_is_imported(at_import):
    script = f"""
        import os, knnx
        os.environ["OMP_NUM_THREADS"] = {"" if at_import else "1"!r}
        from knnx.search import thread_count
        print(thread_count(None), thread_count(-1))
    """
    default, every_core = run_script(script, OMP_NUM_THREADS=at_import)
    assert default == (b"1" if at_import else every_core)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 6),
        ({"cpu.max": "max 100000"}, 6),
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu.max": "5000 100000"}, 1),
        ({"cpu.max": "900000 100000"}, 6),
        ({"pod/cpu.max": "300000 100000", "pod/box/cpu.max": "400000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, 4),
        ({"cpu/job/cpu.cfs_quota_us": "200000", "cpu/job/cpu.cfs_period_us": "100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 6),
    ],
)
def test_a_containers_quota_caps_the_cores(monkeypatch, tmp_path, files, expected):
    for name, text in (files | {"own": "2:cpuset:/\n1:cpu,cpuacct:/job/step\n0::/pod/box"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(6)), raising=False)
    monkeypatch.setattr(cores, "CGROUP_ROOT", str(tmp_path))
    monkeypatch.setattr(cores, "OWN_CGROUPS", str(tmp_path / "own"))
    monkeypatch.setattr(cores, "cpu_quota", cores.cpu_quota.__wrapped__)
    assert thread_count(-1) == expected


def test_threadpool_limits_caps_the_default_only():
    threadpoolctl = pytest.importorskip("threadpoolctl")
    if not any(pool["user_api"] == "blas" for pool in threadpoolctl.threadpool_info()):
        pytest.skip("threadpoolctl cannot set this BLAS")
    script = """
        import numpy, knnx, threadpoolctl
        with threadpoolctl.threadpool_limits(1):
            from knnx.search import thread_count
            print(thread_count(None), thread_count(2))
        print(thread_count(None) > 1 or thread_count(-1) == 1)
    """
    assert run_script(script) == [b"1", b"2", b"True"]


def test_a_job_in_a_daemon_thread_does_not_hold_up_the_exit():
    script = """
        import threading
        from knnx.search import for_each_range
        all_begun = threading.Barrier(3)

        def never_finish(start, stop):
            all_begun.wait()
            threading.Event().wait()

        threading.Thread(target=for_each_range, args=(never_finish, 2, 1, 2), daemon=True).start()
        all_begun.wait()
        print("leaving")
    """
    assert run_script(script) == [b"leaving"]


def test_a_thread_that_outlives_the_main_one_can_search():
    script = """
        import threading, numpy, knnx

        def search():
            threading.main_thread().join()
            rows = numpy.random.default_rng(0).random((5000, 12))
            print(knnx.NearestNeighbors(n_jobs=2).fit(rows).kneighbors(rows)[1][-1, 0])

        threading.Thread(target=search).start()
    """
    assert run_script(script) == [b"4999"]


def test_a_joblib_worker_starts_no_thread(monkeypatch):
    def work():
        knnx.KNeighborsRegressor().fit(ROWS, ROWS[:, 0]).predict(ROWS)
        assert threading.active_count() == 1

    monkeypatch.setattr(cores, "WORKER_SHARE", 1)
    run_in_child(work)


def test_the_work_is_done_where_no_thread_can_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    run_in_child(fit_and_query)


def test_helpers_that_come_late_are_not_joined_by_ever_more(monkeypatch):
    monkeypatch.setattr(threads._Pool, "_help", lambda pool: None)
    monkeypatch.setattr(threads, "_pool", threads._Pool())
    for _ in range(20):
        threads.for_each_range(lambda start, stop: None, 3, 1, n_jobs=3)
    assert threads._pool.n_threads == 2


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
        except threads.Cancelled:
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
