"""One contestant on one cell, in a process that holds no other contestant's threads."""

import runpy
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from peers import KNNX, PEERS, SCIKIT_LEARN, Contestant
from timing import PAUSE, THREADS, best_time

K = 5
ORACLE = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "oracle.py"))
ORACLE_TERMS = 1e8  # for each cell: the plain loop is slow
METRICS = "euclidean", "manhattan"


class Cell(NamedTuple):
    arrays: Path  # an .npz file of `rows` and `queries`
    metric: str

    def save(self, rows: np.ndarray, queries: np.ndarray) -> None:
        np.savez(self.arrays, rows=rows, queries=queries)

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
    """The seconds for fit plus query; or for a part of the job, if that is far behind `to_beat`."""
    rows, queries = cell.load(contestant.dtype)

    def job(rows: np.ndarray, queries: np.ndarray) -> Callable[[], Any]:
        return lambda: contestant.fit(rows, cell.metric, THREADS)(queries, K)

    job(rows[:500], queries[:10])()  # imports, and starts threads
    may_drop_out = to_beat < np.inf and contestant != SCIKIT_LEARN
    for share in (256, 16) if may_drop_out else ():
        part = job(rows, queries[: len(queries) // share + 1])
        # Twice the time, so that no winner is lost to one slow run.
        if (seconds := best_time(part, budget=0, at_least=1)) > 2 * to_beat + 0.02:
            return seconds
    first = best_time(job(rows, queries), budget=0, at_least=1)
    if first > 2 * to_beat + 0.02:
        return first
    return min(first, best_time(job(rows, queries), budget=0.6, at_least=2))


def peer_times(cell: Cell, n_columns: int, ours: float = np.inf) -> dict[str, float]:
    """Each peer's time, or for one that is far behind the others or `ours`, a lower bound on it."""
    times: dict[str, float] = {}
    # The likely winners go first, so that the hopeless can stop early.
    for peer in sorted(PEERS, key=lambda peer: (peer.dtype is np.float32) != (n_columns > 60)):
        if peer.enters(cell.metric, n_columns) and (peer != SCIKIT_LEARN or ours == np.inf):
            times[peer.name] = in_own_process(peer, heat, peer, cell, min([ours, *times.values()]))
    return times


def check_answers(cell: Cell) -> None:
    """Search for every query, and compare the bits of an evenly spread sample."""
    rows, queries = cell.load()
    distances, indices = KNNX.fit(rows, cell.metric, THREADS)(queries, K)
    step = max(len(queries) // max(int(ORACLE_TERMS / rows.size), 20), 1)
    columns = np.asfortranarray(rows)
    for query in range(0, len(queries), step):
        (expected,), (expected_rows,) = ORACLE["nearest"](queries[[query]], columns, K, cell.metric)
        if (distances[query] != expected).any() or (indices[query] != expected_rows).any():
            raise AssertionError(f"{cell}: query {query} differs from the oracle.")
