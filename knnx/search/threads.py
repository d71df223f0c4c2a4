"""Python threads over calls that release the GIL."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral


def thread_count(n_jobs: int | None) -> int:
    """The threads for `n_jobs`: None is every usable core, -1 too, -2 all but one."""
    cores = len(os.sched_getaffinity(0))
    if n_jobs is None:
        return cores
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, cores + 1 + int(n_jobs))


def for_each_range(
    work: Callable[[int, int], object], n_items: int, step: int, n_jobs: int | None
) -> None:
    """Call `work(start, stop)` on each run of `step` items. A single run needs no thread."""
    if n_items <= step:
        work(0, n_items)
        return
    with ThreadPoolExecutor(thread_count(n_jobs)) as pool:
        starts = range(0, n_items, step)
        list(pool.map(lambda start: work(start, min(start + step, n_items)), starts))
