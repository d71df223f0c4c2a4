"""Two Dask workers beside two threads. `cluster.py` has larger tables, and the client's memory."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

from timing import THREADS, best_time

import knnx
from data import generate, split
from jobs.contest import Job, Outcome

SHAPE = 150_000, 256
TARGET = round(1 / 1.5, 2)  # The workers may take half as long again.


def jobs() -> Iterator[Job]:
    if find_spec("distributed"):
        yield Job("Dask, fit and query", TARGET, fit_and_query)


def fit_and_query() -> Outcome:
    from cluster import scattered, workers

    rows, queries, _ = split(*generate(*SHAPE))

    def program(library: Any, rows: Any, n_jobs: int | None) -> object:
        return library.NearestNeighbors(n_jobs=n_jobs).fit(rows).kneighbors(queries)

    with workers() as client:
        ours = partial(program, knnx.distributed, scattered(rows, client), None)
        local = partial(program, knnx, rows, THREADS)
        # A duel runs a job this long once, which would time the workers' imports too.
        return Outcome("two threads", best_time(ours), best_time(local))
