"""Neighbour search, in the forms that the race leaves out."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from peers import KNNX, PEERS, Contestant
from scipy.spatial.distance import cdist
from timing import THREADS

import knnx
from data import Split, generate
from jobs.contest import Entry, Job, Outcome, contest, duel

K = 5
ROWS_IN_RADIUS = 30  # for the median query
LAYOUTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "float32": lambda table: table.astype(np.float32),
    "uint8": lambda table: (table.clip(0, 1) * 255).round().astype(np.uint8),
    "Fortran order": np.asfortranarray,
}


def on_table(name: str, data: Split) -> Iterator[Job]:
    rows, queries = data.rows, data.queries
    for size in (1, 10, 100, 10_000):
        target = 2 if size >= 100 else 1
        yield Job(f"query alone, batch of {size}, {name}", target, partial(query_alone, data, size))
    for k in (1, 50, 200):
        yield Job(f"fit and query, k={k}, {name}", 2, partial(fit_and_query, rows, queries, k=k))
    for metric in ("cosine", "chebyshev"):
        run = partial(fit_and_query, rows, queries, metric)
        yield Job(f"fit and query, {metric}, {name}", 2, run)
    for layout, convert in LAYOUTS.items():
        run = partial(fit_and_query, convert(rows), convert(queries))
        yield Job(f"fit and query, {layout}, {name}", 2, run)
    yield Job(f"self-query, {name}", 2, partial(self_query, rows))
    yield Job(f"radius search, {name}", 2, partial(radius_search, rows, queries))
    for metric in ("euclidean", "cityblock", "cosine"):
        run = partial(pairwise, queries[:500], rows[:5_000], metric)
        yield Job(f"pairwise_distances, {metric}, {name}", 2, run)
    run = partial(pairwise, queries[:100], rows[:100], "euclidean")
    yield Job(f"pairwise_distances, 100 by 100, {name}", 2, run)
    run = partial(pairwise, queries[:1], rows, "cosine")
    yield Job(f"pairwise_distances, cosine, one query, {name}", 1, run)


def on_embeddings() -> Iterator[Job]:
    for n_columns in (384, 768):
        yield Job(f"cosine, embeddings of {n_columns} columns", 2, partial(embeddings, n_columns))


def _peers(rows: np.ndarray, metric: str = "euclidean") -> list[Contestant]:
    return [peer for peer in PEERS if peer.enters(metric, rows.shape[1])]


def _fitting(
    contestant: Contestant, rows: np.ndarray, queries: np.ndarray, metric: str, k: int
) -> Entry:
    rows = contestant.handed(rows)

    def work(queries: np.ndarray) -> object:
        return contestant.fit(rows, metric, THREADS)(queries, k)

    return Entry(contestant.name, work, contestant.handed(queries))


def fit_and_query(
    rows: np.ndarray, queries: np.ndarray, metric: str = "euclidean", k: int = K
) -> Outcome:
    enter = partial(_fitting, rows=rows, queries=queries, metric=metric, k=k)
    return contest(enter(KNNX), [enter(peer) for peer in _peers(rows, metric)])


def embeddings(n_columns: int) -> Outcome:
    table = generate(21_000, n_columns)[0].astype(np.float32)
    enter = partial(_fitting, rows=table[1_000:], queries=table[:1_000], metric="cosine", k=K)
    return contest(enter(KNNX), [enter(peer) for peer in PEERS if peer.name == "faiss"])


def query_alone(data: Split, size: int) -> Outcome:
    """The time of one batch. A peer may run small batches on one thread, if that is quicker."""
    n_batches = min(200, max(1_000 // size, 1))
    queries = np.resize(data.queries, (n_batches, size, data.queries.shape[1]))

    def enter(contestant: Contestant, threads: int) -> Entry:
        query = contestant.fit(contestant.handed(data.rows), "euclidean", threads)
        batches = contestant.handed(queries)
        if n_batches == 1:
            return Entry(contestant.name, lambda batch: query(batch, K), batches[0], threads)

        def work(batches: list[np.ndarray]) -> None:
            for batch in batches:
                query(batch, K)

        return Entry(contestant.name, work, list(batches), threads)

    thread_counts = {1: [1], 10: [1, THREADS], 100: [1, THREADS]}.get(size, [THREADS])
    peers = [peer for peer in _peers(data.rows) if peer.keeps_index]
    entries = [enter(peer, threads) for peer in peers for threads in thread_counts]
    return contest(enter(KNNX, THREADS), entries, n_batches)


def self_query(rows: np.ndarray) -> Outcome:
    """A peer without a call for this asks for one more neighbour, and need not drop the row."""

    def enter(contestant: Contestant) -> Entry:
        entry = _fitting(contestant, rows, rows, "euclidean", K + 1)
        if contestant.self_query is None:
            return entry
        return entry._replace(
            whole=partial(contestant.self_query, entry.items, "euclidean", THREADS, K)
        )

    return contest(enter(KNNX), [enter(peer) for peer in _peers(rows)])


def radius_search(rows: np.ndarray, queries: np.ndarray) -> Outcome:
    distances, _ = knnx.NearestNeighbors(ROWS_IN_RADIUS).fit(rows).kneighbors(queries)
    radius = float(np.median(distances[:, -1]))

    def enter(contestant: Contestant) -> Entry:
        training = contestant.handed(rows)

        def work(queries: np.ndarray) -> object:
            return contestant.fit_radius(training, THREADS)(queries, radius)

        return Entry(contestant.name, work, contestant.handed(queries))

    return contest(enter(KNNX), [enter(peer) for peer in _peers(rows) if peer.fit_radius])


def pairwise(queries: np.ndarray, rows: np.ndarray, metric: str) -> Outcome:
    ours = partial(knnx.pairwise_distances, queries, rows, metric)
    return duel(ours, "cdist", partial(cdist, queries, rows, metric))
