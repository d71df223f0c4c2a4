"""Which workers hold a block, and the memory and threads that they were given."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Lock
from typing import Any

from dask.distributed import futures_of, get_worker

from knnx.distributed.blocks import Blocks, call_each

_worker_locks: defaultdict[str, Lock] = defaultdict(Lock)


def holders_of(persisted: Blocks) -> list[list[str]]:
    """The addresses of the workers that hold each persisted block now. Without a cluster, none."""
    futures = futures_of(persisted)
    holders = futures[0].client.who_has(futures) if futures else {}
    return [sorted(holders.get(key, ())) for key in persisted.keys]


def memory_limit(persisted: Blocks) -> float:
    """The lowest limit in bytes among the workers that the client hears of, or infinity."""
    futures = futures_of(persisted)
    workers = futures[0].client.scheduler_info()["workers"].values() if futures else ()
    return min((worker["memory_limit"] or math.inf for worker in workers), default=math.inf)


def ask_each(persisted: Blocks, function: Callable, *arguments: Any) -> list:
    """Wait for each persisted block, and return `function(block, *arguments)` from its worker."""
    calls = [(block, *arguments) for block in persisted.refs]
    # Dask starts a task with one input beside that input, so no worker needs naming.
    return call_each(function, calls, [persisted], workers=[[]] * len(calls)).compute()


@contextmanager
def worker_threads(n_jobs: int | None) -> Iterator[int | None]:
    """The `n_jobs` for a task: by default, all the threads of its worker.

    A worker of T threads starts T tasks at once. They take turns, or there would be T * T threads.
    """
    if n_jobs not in (None, -1):
        yield n_jobs
        return
    address = ""
    with suppress(ValueError):  # Dask's local schedulers have no workers.
        worker = get_worker()
        address, n_jobs = worker.address, worker.state.nthreads
    with _worker_locks[address]:
        yield n_jobs
