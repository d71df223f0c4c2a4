"""The metrics that the races leave out, beside scikit-learn's."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from field_data import generate_bits
from sklearn import metrics, neighbors
from timing import THREADS

import knnx
from data import generate
from jobs.contest import Job, Outcome, same_program

ON_NUMBERS = "seuclidean", "mahalanobis", "canberra", "braycurtis", "correlation", "nan_euclidean"
ON_BITS = "hamming", "jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"
SHAPES = (500, 8), (6_000, 24)
BITS_PER_COLUMN = 8


def jobs() -> Iterator[Job]:
    for metric in *ON_NUMBERS, *ON_BITS:
        for n_rows, n_columns in SHAPES:
            run = partial(fit_and_query, metric, n_rows, n_columns)
            yield Job(f"metric {metric}, fit and query, {n_rows:,} rows", 3, run)
    for metric in *ON_NUMBERS, "jaccard":
        yield Job(f"metric {metric}, pairwise_distances", 3, partial(pairwise, metric))
    run = partial(fit_and_query, lambda a, b: np.abs(a - b).sum(), *SHAPES[0])
    yield Job(f"metric as a function, fit and query, {SHAPES[0][0]} rows", 1, run)
    for method in "kneighbors", "radius_neighbors":
        yield Job(f"metric precomputed, fit and {method}", 2, partial(precomputed, method))


def inputs(metric: Any, n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray, dict]:
    """Rows, queries and the metric's options."""
    n_queries = max(n_rows // 20, 100)
    if metric in ON_BITS:
        rows, queries = generate_bits(n_rows + 2_000, n_columns * BITS_PER_COLUMN, 0.3)
        return rows, queries[:n_queries], {}
    table, _ = generate(n_rows + n_queries, n_columns)
    table -= table.min(axis=0)
    if metric == "nan_euclidean":
        table[np.random.default_rng(0).random(table.shape) < 0.1] = np.nan
    options = {}
    if metric == "seuclidean":
        options["V"] = table.var(axis=0)
    if metric == "mahalanobis":
        options["VI"] = np.linalg.inv(np.cov(table.T))
    return table[:n_rows], table[n_rows:], options


def fit_and_query(metric: Any, n_rows: int, n_columns: int) -> Outcome:
    rows, queries, options = inputs(metric, n_rows, n_columns)
    # On small tables scikit-learn's threads cost more than they save.
    n_jobs = THREADS if n_rows > 1_000 else None

    def program(library: Any) -> object:
        search = library.NearestNeighbors(metric=metric, metric_params=options, n_jobs=n_jobs)
        return search.fit(rows).kneighbors(queries)

    return same_program(program, knnx, "scikit-learn", neighbors)


def precomputed(method: str) -> Outcome:
    distances = knnx.pairwise_distances(generate(2_000, 8)[0])
    radius = float(np.quantile(distances[:50], 0.02))

    def program(library: Any) -> object:
        search = library.NearestNeighbors(radius=radius, metric="precomputed", n_jobs=THREADS)
        return getattr(search.fit(distances), method)(distances)

    return same_program(program, knnx, "scikit-learn", neighbors)


def pairwise(metric: str) -> Outcome:
    rows, queries, options = inputs(metric, 5_000, 24)

    def program(library: Any) -> object:
        return library.pairwise_distances(queries, rows, metric, n_jobs=THREADS, **options)

    return same_program(program, knnx, "scikit-learn", metrics)
