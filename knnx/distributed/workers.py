"""Which workers hold a block, and how many threads a task may use."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Lock

from dask.distributed import futures_of, get_worker, wait

from knnx.distributed.blocks import Blocks

_turns: defaultdict[str, Lock] = defaultdict(Lock)


def homes_of(held: Blocks) -> list[list[str]]:
    """The addresses of the workers that hold each persisted block now. Without a cluster, none."""
    futures = futures_of(held)
    holders = futures[0].client.who_has(futures) if futures else {}
    return [sorted(holders.get(key, ())) for key in held.keys]


def settled_homes_of(held: Blocks) -> list[list[str]]:
    """As `homes_of`, once every block has been computed or has failed."""
    if futures := futures_of(held):
        wait(futures)
    return homes_of(held)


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
    with _turns[address]:
        yield n_jobs
