"""One contestant on one cell, in a process that holds no other contestant's threads."""

import os
import pickle
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from peers import KNNX, PEERS, Contestant
from tasks import FitAndQuery, Task
from timing import best_time, wait_for_spinning_workers

K = 5
METRICS = "euclidean", "manhattan"
BUDGET = 0.3  # seconds of repeats, beyond three runs
LONG_RUN = 5  # seconds; knnx does not repeat a run this long
TRIAL_SHARES = 256, 16


class Cell(NamedTuple):
    arrays: Path  # a scratch file, through which each process gets the rows and queries
    metric: str
    task: Task = FitAndQuery(K)

    def save(self, rows: Any, queries: Any) -> None:
        with self.arrays.open("wb") as file:
            pickle.dump((rows, queries), file, pickle.HIGHEST_PROTOCOL)

    def load(self, contestant: Contestant = KNNX) -> tuple[Any, Any]:
        with self.arrays.open("rb") as file:
            rows, queries = pickle.load(file)
        # Copies, because NumPy asks for huge pages only for arrays that it allocates.
        return contestant.handed(rows.copy()), contestant.handed(queries.copy())


@cache
def process_of(name: str) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, get_context("spawn"))


def in_process(name: str, work: Callable[..., Any], *arguments: Any) -> Any:
    """Run `work` in the process of that name, and return once its threads are idle."""
    result = process_of(name).submit(work, *arguments).result()
    process_of(name).submit(wait_for_spinning_workers).result()
    return result


def heat(contestant: Contestant, cell: Cell, to_beat: float = np.inf) -> float:
    """The seconds for the cell's task; or for a part of it, if that is far behind `to_beat`."""
    rows, queries = cell.load(contestant)
    # This imports the library and starts its threads.
    cell.task.prepare(contestant, rows[:500], queries[:10], cell.metric)(TRIAL_SHARES[0])
    work = cell.task.prepare(contestant, rows, queries, cell.metric)
    for share in (*TRIAL_SHARES, 1) if to_beat < np.inf else (1,):
        seconds = best_time(partial(work, share), budget=0, at_least=1)
        # Twice the time, so that no winner is lost to one slow run.
        if seconds > 2 * to_beat + 0.02:
            return seconds
    return min(seconds, best_time(partial(work, 1), BUDGET, at_least=2))


def checked_heat(cell: Cell) -> float:
    """knnx's seconds, once its answers have matched the oracle's."""
    rows, queries = cell.load()
    work = cell.task.prepare(KNNX, rows, queries, cell.metric)
    start = time.perf_counter()
    answer = work(1)
    seconds = time.perf_counter() - start
    cell.task.check(answer, rows, queries, cell.metric)
    return seconds if seconds > LONG_RUN else best_time(partial(work, 1), BUDGET)


def capped_heat(cell: Cell, instruction_set: str) -> float:
    """Needs a process in which knnx has not been imported under another instruction set."""
    os.environ["KNNX_SIMD"] = instruction_set
    return checked_heat(cell)


def table_peers(metric: str, n_columns: int) -> list[Contestant]:
    """The likely winners come first, so that the hopeless can stop early."""
    entered = (peer for peer in PEERS if peer.enters(metric, n_columns))
    return sorted(entered, key=lambda peer: (peer.dtype is np.float32) != (n_columns > 60))


def peer_times(cell: Cell, peers: Sequence[Contestant], ours: float = np.inf) -> dict[str, float]:
    """Each peer's time, or for one that is far behind the others or `ours`, a lower bound on it."""
    times: dict[str, float] = {}
    for peer in peers:
        times[peer.name] = in_process(peer.module, heat, peer, cell, min([ours, *times.values()]))
    return times


def full_heat(contestant: Contestant, cell: Cell) -> float:
    """The seconds for the whole task, however far behind that is. A long run is not repeated."""
    work = cell.task.prepare(contestant, *cell.load(contestant), cell.metric)
    return best_time(partial(work, 1), BUDGET, at_least=1)
