"""How the time and the peak memory of fit and predict grow when one size grows tenfold."""

import multiprocessing
import pickle
import resource
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from field_data import generate_sparse
from timing import best_time

import knnx
from data import generate
from jobs.contest import Job, Outcome

SMALL = {"rows": 30_000, "queries": 3_000, "columns": 24, "classes": 300}
NEEDED_GROWTH = {"rows": 10, "queries": 10, "columns": 10, "classes": 1}
N_WORDS = 1_000_000  # the columns of the sparse rows
ALLOWANCE = 1.25  # for caches, a tree's logarithm and noise


def jobs() -> Iterator[Job]:
    for figure in ("time", "peak memory"):
        for size in SMALL:
            yield Job(f"ten times the {size}, {figure}", 1, partial(growth, size, figure))
        run = partial(growth, "rows", figure, is_sparse=True)
        yield Job(f"ten times the stored cells, {figure}", 1, run)


def growth(size: str, figure: str, is_sparse: bool = False) -> Outcome:
    large = measure(**SMALL | {size: 10 * SMALL[size]}, is_sparse=is_sparse)
    small = measure(**SMALL, is_sparse=is_sparse)
    return Outcome("limit", large[figure] / small[figure], NEEDED_GROWTH[size] * ALLOWANCE, "x")


@cache
def measure(
    rows: int, queries: int, columns: int, classes: int, is_sparse: bool
) -> dict[str, float]:
    """In a new process, which reads its input without temporaries: its peak is knnx's own."""
    n_rows = rows + queries
    X = generate_sparse(n_rows + 5_000, N_WORDS)[0] if is_sparse else generate(n_rows, columns)[0]
    with TemporaryDirectory() as folder, multiprocessing.get_context("forkserver").Pool(1) as pool:
        path = Path(folder, "rows.pickle")
        path.write_bytes(pickle.dumps((X[:rows], X[rows:]), protocol=5))
        return pool.apply(_fit_and_predict, (path, classes))


def _fit_and_predict(path: Path, n_classes: int) -> dict[str, float]:
    with path.open("rb") as file:
        rows, queries = pickle.load(file)
    labels = np.arange(rows.shape[0]) % n_classes

    def work(rows: Any = rows, queries: Any = queries) -> None:
        knnx.KNeighborsClassifier().fit(rows, labels[: rows.shape[0]]).predict(queries)

    work(rows[:100], queries[:10])  # Loads the code, so that its pages are not counted.
    before = _peak_memory()
    work()
    return {"peak memory": _peak_memory() - before, "time": best_time(work, budget=0.3)}


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
