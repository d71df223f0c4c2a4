"""Generated inputs on which one grid, or one choice of path, for a whole table goes wrong."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from heats import K
from tasks import FitAndQuery, QueryBuilt, SelfQuery, Task

Arrays = tuple[np.ndarray, np.ndarray]
N_QUERIES = 1_000
WIDE_QUERIES = 800


class Cliff(NamedTuple):
    generate: Callable[[np.random.Generator], Arrays]
    metric: str = "euclidean"
    task: Task = FitAndQuery(K)


def _split(table: np.ndarray, n_queries: int = N_QUERIES) -> Arrays:
    return table[n_queries:], table[:n_queries]


def wild_cells(n_cells: int, value: float, n_columns: int, rng: np.random.Generator) -> Arrays:
    rows, queries = _split(rng.normal(size=(50_000 + N_QUERIES, 256)))
    rows[rng.choice(len(rows), n_cells), rng.choice(n_columns, n_cells)] = value
    return rows, queries


def large_column(rng: np.random.Generator) -> Arrays:
    table = rng.normal(size=(20_000 + N_QUERIES, 200))
    table[:, 100] = 10_000 * rng.integers(2, size=len(table))
    return _split(table)


def heavy_tails(rng: np.random.Generator) -> Arrays:
    return _split(rng.standard_cauchy((20_000 + N_QUERIES, 200)))


def tight_cluster(rng: np.random.Generator) -> Arrays:
    rows = rng.random((400_000, 16))
    cluster, queries = _split(0.5 + rng.uniform(-1e-4, 1e-4, (50_000 + N_QUERIES, 16)))
    rows[::8] = cluster
    return rows, queries


def gps_fixes(rng: np.random.Generator) -> Arrays:
    metre = 1 / 6_371_000
    rows = np.radians([48.86, 2.35]) + rng.uniform(0, metre, (160_000, 2))
    return rows, rows[:0]


def one_hot(rng: np.random.Generator) -> Arrays:
    return _split(np.eye(2_000)[rng.integers(2_000, size=10_000 + N_QUERIES)])


def very_wide(rng: np.random.Generator) -> Arrays:
    return _split(rng.normal(size=(1_100, 32_769)), 100)


def gene_counts(n_columns: int, rng: np.random.Generator) -> Arrays:
    """Poisson counts, with a rate for each column."""
    rates = rng.lognormal(0, 1.5, n_columns)
    return _split(rng.poisson(rates, (2_800 + WIDE_QUERIES, n_columns)).astype(float), WIDE_QUERIES)


def wide_uniform(rng: np.random.Generator) -> Arrays:
    return _split(rng.random((2_800 + WIDE_QUERIES, 20_000)), WIDE_QUERIES)


CLIFFS = {
    "3 wild cells of 9999": Cliff(partial(wild_cells, 3, 9999, 1)),
    "50 wild cells of -999": Cliff(partial(wild_cells, 50, -999, 8)),
    "one large column": Cliff(large_column),
    "heavy tails": Cliff(heavy_tails),
    "tight cluster": Cliff(tight_cluster),
    "tight cluster, built": Cliff(tight_cluster, task=QueryBuilt(K, 1, N_QUERIES)),
    "dense GPS fixes": Cliff(gps_fixes, "haversine", SelfQuery(K)),
    "one-hot rows": Cliff(one_hot, task=FitAndQuery(10)),
    "very wide rows": Cliff(very_wide),
    **{f"counts of {n:,} genes": Cliff(partial(gene_counts, n)) for n in (2_000, 8_000, 24_000)},
    "20,000 uniform columns": Cliff(wide_uniform),
}
