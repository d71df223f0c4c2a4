"""Python threads over calls that release the GIL."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from numbers import Integral
from queue import Empty, SimpleQueue
from typing import Any
from weakref import WeakSet

from knnx.cores import default_threads, usable_cores
from knnx.errors import InputError, OptionName

MAX_THREADS = 256

Task = tuple[Any, ...]
_current = threading.local()


def thread_count(n_jobs: int | None) -> int:
    """The threads for `n_jobs`: None is every core that we may use, -1 all, -2 all but one."""
    if n_jobs is None:
        return min(default_threads(), MAX_THREADS)
    if not isinstance(n_jobs, int | Integral) or n_jobs == 0:
        raise InputError(
            OptionName("n_jobs"), f" must be None or a whole number other than 0, not {n_jobs!r}."
        )
    wanted = int(n_jobs) if n_jobs > 0 else usable_cores() + 1 + int(n_jobs)
    return min(max(wanted, 1), MAX_THREADS)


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
            while job.working:
                time.sleep(0.001)
        # Popped, not kept: the traceback would tie the job and its arrays into a cycle.
        raise job.errors.pop()


class Cancelled(Exception):
    """Another thread of the job has failed."""


def checkpoint() -> None:
    """Long kernels call this often: Python handles Ctrl-C, and a failed job's threads stop."""
    if getattr(_current, "stopped", None):
        raise Cancelled


class ProcessLock:
    """Holds a `lock`, and a new one in a forked child, which lacks any thread that had it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        _process_locks.add(self)


class _Job:
    def __init__(self, work: Callable[..., Sequence[Task]], tasks: Sequence[Task]) -> None:
        self.work: Callable[..., Sequence[Task]] | None = work
        self.errors: list[BaseException] = []
        self.stopped: list[bool] = []
        self.working: set[int] = set()  # the threads inside `take_part`
        self.lock = threading.Lock()
        self.unfinished = len(tasks)
        self.queue: SimpleQueue[Task | None] = SimpleQueue()
        for task in tasks:
            self.queue.put(task)

    def take_part(self, n_invited: int = 0) -> None:
        outer = getattr(_current, "stopped", None)  # A task may run a job of its own.
        try:
            _current.stopped = self.stopped
            self.working.add(threading.get_ident())
            if n_invited:
                _pool.invite(self, n_invited)
            while (task := self._next_task()) is not None and (work := self.work):
                self._finish_one(work(*task))
        except BaseException as error:
            with self.lock:
                if not self.stopped:
                    self.errors.append(error)
                    self.stopped.append(True)
        finally:
            _current.stopped, self.work = outer, None
            _pool.wanted.pop(self, None)
            self.working.discard(threading.get_ident())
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


class _Pool:
    """Helper threads, started as they are needed.

    They are daemons, which a ThreadPoolExecutor's are not: its threads hold up the interpreter's
    exit while they help a daemon thread, and it refuses work once the main thread has ended.
    """

    def __init__(self) -> None:
        self.invitations: SimpleQueue[_Job] = SimpleQueue()
        self.wanted: dict[_Job, int] = {}  # the helpers that each running job asked for
        self.n_threads = 0

    def invite(self, job: _Job, n_helpers: int) -> None:
        """Have more threads take part. If none can start, the job's own does the work."""
        self.wanted[job] = n_helpers
        while self.n_threads < sum(self.wanted.copy().values()) and self._add_thread():
            pass
        for _ in range(min(n_helpers, self.n_threads)):
            self.invitations.put(job)

    def _add_thread(self) -> bool:
        if self.n_threads >= MAX_THREADS:
            return False
        try:
            threading.Thread(target=self._help, name=f"knnx_{self.n_threads}", daemon=True).start()
        except RuntimeError:
            return False
        self.n_threads += 1
        return True

    def _help(self) -> None:
        while True:
            self.invitations.get().take_part()


def _forget_threads() -> None:
    global _pool
    _pool = _Pool()
    for each in _process_locks:
        each.lock = threading.Lock()


_pool = _Pool()
_process_locks: WeakSet[ProcessLock] = WeakSet()
if hasattr(os, "register_at_fork"):
    # A forked child has the pool but not its threads.
    os.register_at_fork(after_in_child=_forget_threads)
