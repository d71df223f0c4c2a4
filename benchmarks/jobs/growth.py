"""How the time and the peak memory of fit and predict grow when one size grows tenfold."""

import multiprocessing
import resource
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import best_time

import knnx
from data import generate
from jobs.contest import Job, Outcome

SMALL = {"rows": 30_000, "queries": 3_000, "columns": 24, "classes": 300}
NEEDED_GROWTH = {"rows": 10, "queries": 10, "columns": 10, "classes": 1}
ALLOWANCE = 1.25  # for caches, a tree's logarithm and noise


def jobs() -> Iterator[Job]:
    for size in SMALL:
        for figure in ("time", "peak memory"):
            yield Job(f"ten times the {size}, {figure}", 1, partial(growth, size, figure))


def growth(size: str, figure: str) -> Outcome:
    large, small = measure(**SMALL | {size: 10 * SMALL[size]}), measure(**SMALL)
    return Outcome("limit", large[figure] / small[figure], NEEDED_GROWTH[size] * ALLOWANCE, "x")


@cache
def measure(rows: int, queries: int, columns: int, classes: int) -> dict[str, float]:
    """In a new process, which reads its input without temporaries: its peak is knnx's own."""
    X, _ = generate(rows + queries, columns)
    with TemporaryDirectory() as folder, multiprocessing.get_context("forkserver").Pool(1) as pool:
        np.save(Path(folder, "X.npy"), X)
        return pool.apply(_fit_and_predict, (Path(folder, "X.npy"), rows, classes))


def _fit_and_predict(path: Path, n_rows: int, n_classes: int) -> dict[str, float]:
    X, y = np.load(path), np.arange(n_rows) % n_classes

    def work(n_rows: int = n_rows, n_queries: int = len(X) - n_rows) -> None:
        knnx.KNeighborsClassifier().fit(X[:n_rows], y[:n_rows]).predict(X[-n_queries:])

    work(100, 10)  # Loads the code, so that its pages are not counted.
    before = _peak_memory()
    work()
    return {"peak memory": _peak_memory() - before, "time": best_time(work, budget=0.3)}


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
