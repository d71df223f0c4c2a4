"""One contestant on one cell, in a process that holds no other contestant's threads."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from peers import SCIKIT_LEARN, Contestant
from timing import PAUSE, THREADS, best_time

K = 5


class Cell(NamedTuple):
    arrays: Path  # an .npz file of `rows` and `queries`
    metric: str

    def load(self, dtype: type = np.float64) -> tuple[np.ndarray, np.ndarray]:
        with np.load(self.arrays) as arrays:
            return arrays["rows"].astype(dtype), arrays["queries"].astype(dtype)


@cache
def process_of(name: str) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, get_context("spawn"))


def in_own_process(contestant: Contestant, work: Callable[..., Any], *arguments: Any) -> Any:
    result = process_of(contestant.name).submit(work, *arguments).result()
    time.sleep(PAUSE)
    return result


def heat(contestant: Contestant, cell: Cell, to_beat: float = np.inf) -> float:
    """The seconds for fit plus query; infinity if a part of the job was far behind `to_beat`."""
    rows, queries = cell.load(contestant.dtype)

    def job(rows: np.ndarray, queries: np.ndarray) -> Callable[[], Any]:
        return lambda: contestant.fit(rows, cell.metric, THREADS)(queries, K)

    job(rows[:500], queries[:10])()  # imports, and starts threads
    may_drop_out = 0.1 < to_beat < np.inf and contestant != SCIKIT_LEARN
    for share in (256, 16) if may_drop_out else ():
        part = job(rows, queries[: len(queries) // share + 1])
        # Twice the time, so that no winner is lost to one slow run.
        if best_time(part, budget=0, at_least=1) > 2 * to_beat:
            return np.inf
    first = best_time(job(rows, queries), budget=0, at_least=1)
    if first > 2 * to_beat + 0.02:
        return first
    return min(first, best_time(job(rows, queries), budget=0.6, at_least=2))
