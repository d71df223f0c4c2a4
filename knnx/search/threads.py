"""Python threads over calls that release the GIL."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from numbers import Integral
from queue import Empty, SimpleQueue
from typing import Any

MAX_THREADS = 256

Task = tuple[Any, ...]
_current = threading.local()


def thread_count(n_jobs: int | None) -> int:
    """The threads for `n_jobs`: None is every core that we may use, -1 all, -2 all but one."""
    if n_jobs is None:
        # joblib and Dask set this in their workers, to share the cores out.
        share = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        cores = _usable_cores()
        return min(cores, int(share) or cores) if share.isdecimal() else cores
    if not isinstance(n_jobs, int | Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    wanted = int(n_jobs) if n_jobs > 0 else _usable_cores() + 1 + int(n_jobs)
    return min(max(wanted, 1), MAX_THREADS)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def for_each_range(
    work: Callable[[int, int], object], n_items: int, step: int, n_jobs: int | None
) -> None:
    """Call `work(start, stop)` on each run of `step` items. A single run needs no thread."""
    if n_items <= step:
        work(0, n_items)
        return

    def work_only(start: int, stop: int) -> list[Task]:
        work(start, stop)
        return []

    runs = [(start, min(start + step, n_items)) for start in range(0, n_items, step)]
    run_tasks(work_only, runs, min(thread_count(n_jobs), len(runs)))


def run_tasks(work: Callable[..., Sequence[Task]], tasks: Sequence[Task], n_threads: int) -> None:
    """Call `work(*task)` for each task, and for each further task that those calls return."""
    job = _Job(work, tasks)
    job.take_part(n_invited=n_threads - 1)
    if job.errors:
        if isinstance(job.errors[0], MemoryError):
            # Or the others would go on taking memory while the caller tries to recover.
            wait([helper for helper in job.helpers if not helper.cancel()])
        # Popped, not kept: the traceback would tie the job and its arrays into a cycle.
        raise job.errors.pop()


def checkpoint() -> None:
    """Long kernels call this often: Python handles Ctrl-C, and a failed job's threads stop."""
    if getattr(_current, "stopped", None):
        raise CancelledError


class _Job:
    def __init__(self, work: Callable[..., Sequence[Task]], tasks: Sequence[Task]) -> None:
        self.work: Callable[..., Sequence[Task]] | None = work
        self.errors: list[BaseException] = []
        self.stopped: list[bool] = []
        self.helpers: list[Future[None]] = []
        self.lock = threading.Lock()
        self.unfinished = len(tasks)
        self.queue: SimpleQueue[Task | None] = SimpleQueue()
        for task in tasks:
            self.queue.put(task)

    def take_part(self, n_invited: int = 0) -> None:
        outer = getattr(_current, "stopped", None)  # A task may run a job of its own.
        try:
            _current.stopped = self.stopped
            # If no thread can start, as at interpreter exit, this one does all the work.
            with suppress(RuntimeError):
                for _ in range(n_invited):
                    self.helpers.append(_pool().submit(self.take_part))
            while (task := self._next_task()) is not None and (work := self.work):
                self._finish_one(work(*task))
        except BaseException as error:
            with self.lock:
                if not self.stopped:
                    self.errors.append(error)
                    self.stopped.append(True)
        finally:
            _current.stopped, self.work = outer, None
            self.queue.put(None)  # Wakes the next thread, which passes it on.

    def _next_task(self) -> Task | None:
        while True:
            # Ctrl-C cannot end a wait on Windows, nor anywhere if another thread got the signal.
            with suppress(Empty):
                return self.queue.get(timeout=0.05)

    def _finish_one(self, further: Sequence[Task]) -> None:
        with self.lock:
            self.unfinished += len(further) - 1
            for task in further if self.unfinished else [None]:
                self.queue.put(task)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, "knnx")


if hasattr(os, "register_at_fork"):
    # A forked child has the pool but not its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)
