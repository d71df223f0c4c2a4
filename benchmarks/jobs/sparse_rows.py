"""Sparse matrices through the estimators, beside scikit-learn. The field race has faster peers."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from field_data import generate_sparse
from sklearn import metrics, neighbors, preprocessing
from timing import THREADS

import knnx
from jobs.contest import Job, Outcome, same_program

SIZES = 1_000, 12_000
N_CALLS = 20
PEER = "scikit-learn"


def jobs() -> Iterator[Job]:
    for kind in "text", "one-hot":
        for metric in "cosine", "euclidean", "manhattan":
            for size in SIZES:
                run = partial(classify, kind, size, metric)
                yield Job(f"sparse {kind}, classification, {metric}, {size:,} rows", 2, run)
        yield Job(f"sparse {kind}, one row a call", 1, partial(one_row, kind))
        yield Job(f"sparse {kind}, kneighbors_graph", 2, partial(graph, kind))
        yield Job(f"sparse {kind}, radius search", 2, partial(radius_search, kind))
        for metric in "cosine", "euclidean":
            run = partial(pairwise, kind, metric)
            yield Job(f"sparse {kind}, pairwise_distances, {metric}", 2, run)
    for layout in "csc", "coo":
        run = partial(classify, "text", SIZES[-1], "cosine", layout)
        yield Job(f"sparse text, classification, {layout.upper()} format", 2, run)


@cache
def inputs(kind: str, n_rows: int) -> tuple[Any, Any]:
    """Rows, and a twentieth as many queries."""
    n_queries = max(n_rows // 20, 200)
    if kind == "text":
        rows, queries = generate_sparse(n_rows + 5_000, 30_000)
        return rows, queries[:n_queries]
    n_levels = [2, 2, 3, 5, 8, 12, 30, 50, 200, 1_000]
    draws = np.random.default_rng(0).random((n_rows + n_queries, len(n_levels)))
    table = preprocessing.OneHotEncoder().fit_transform((draws**2 * n_levels).astype(int))
    return table[:n_rows], table[n_rows:]


def classify(kind: str, n_rows: int, metric: str, layout: str = "csr") -> Outcome:
    rows, queries = (table.asformat(layout) for table in inputs(kind, n_rows))
    labels, n_jobs = np.arange(n_rows) % 10, THREADS if n_rows > 1_000 else None

    def program(library: Any) -> object:
        model = library.KNeighborsClassifier(metric=metric, n_jobs=n_jobs)
        return model.fit(rows, labels).predict(queries)

    return same_program(program, knnx, PEER, neighbors)


def one_row(kind: str) -> Outcome:
    rows, queries = inputs(kind, SIZES[-1])
    each = [queries[[row]] for row in range(N_CALLS)]
    ours, theirs = (side.NearestNeighbors(metric="cosine").fit(rows) for side in (knnx, neighbors))
    return same_program(lambda search: [*map(search.kneighbors, each)], ours, PEER, theirs, N_CALLS)


def graph(kind: str) -> Outcome:
    rows = inputs(kind, SIZES[-1])[0][:5_000]

    def program(library: Any) -> object:
        return library.kneighbors_graph(rows, 15, metric="cosine", n_jobs=THREADS)

    return same_program(program, knnx, PEER, neighbors)


def radius_search(kind: str) -> Outcome:
    rows, queries = inputs(kind, SIZES[-1])
    distances, _ = knnx.NearestNeighbors(30, metric="cosine").fit(rows).kneighbors(queries)
    radius = float(np.median(distances[:, -1]))

    def program(library: Any) -> object:
        search = library.NearestNeighbors(radius=radius, metric="cosine", n_jobs=THREADS)
        return search.fit(rows).radius_neighbors(queries)

    return same_program(program, knnx, PEER, neighbors)


def pairwise(kind: str, metric: str) -> Outcome:
    rows, queries = inputs(kind, SIZES[-1])

    def program(library: Any) -> object:
        return library.pairwise_distances(queries[:500], rows[:5_000], metric)

    return same_program(program, knnx, PEER, metrics)
