"""Time `knnx.Index` on generated rows: sliding windows, a long history, and filtered search.

    python benchmarks/window.py [--only PATTERN]

A window's step finds some new rows' 10 neighbours, adds those rows and removes the oldest. knnx is
timed over a whole turn of the window, so that rebuilding counts. A peer stops after a time limit,
which can only spare it rebuilding. Each ratio is the peer's time over ours.
"""

import argparse
import re
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from timing import THREADS, blas_kernels, machine, set_up_peers, wait_for_spinning_workers

set_up_peers()  # NumPy and the peers read its variables as they load.

import faiss  # noqa: E402
import numpy as np  # noqa: E402
from flannrust import DynamicKDTree  # noqa: E402
from jobs.contest import Entry, Job, Outcome, contest, duel  # noqa: E402
from width import table_row  # noqa: E402

import knnx  # noqa: E402

K = 10
WINDOWS = (50_000, 3), (25_000, 27), (30_000, 384)
EMBEDDINGS = WINDOWS[-1]
PEER_SECONDS = 1.0

# Takes the new rows, and the number of the oldest row.
Step = Callable[[np.ndarray, int], object]


@cache
def stream(size: int, n_columns: int) -> np.ndarray:
    """Three windows of clustered rows. Wide ones are float32 unit rows, as embeddings are."""
    rng, n_rows = np.random.default_rng(0), 3 * size
    n_factors = min(n_columns, 4 + n_columns // 6)
    factors = rng.normal(size=(50, n_factors))[rng.integers(50, size=n_rows)]
    factors += 0.7 * rng.normal(size=factors.shape)
    rows = factors @ rng.normal(size=(n_factors, n_columns))
    rows += 0.1 * n_factors**0.5 * rng.standard_normal(rows.shape, np.float32)
    if metric_for(n_columns) == "euclidean":
        return rows
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def metric_for(n_columns: int) -> str:
    return "cosine" if n_columns >= 100 else "euclidean"


def knnx_window(index: knnx.Index) -> Step:
    ids = index.ids

    def step(rows: np.ndarray, oldest: int) -> None:
        index.search(rows, K)
        index.add(rows)
        index.remove(ids[oldest : oldest + len(rows)])

    return step


def flannrust_window(first: np.ndarray, workers: int) -> Step:
    tree = DynamicKDTree(first.shape[1], first.dtype.name)
    tree.add_points(first)

    def step(rows: np.ndarray, oldest: int) -> None:
        tree.query(rows, K, workers=workers)
        tree.add_points(rows)
        for number in range(oldest, oldest + len(rows)):
            tree.remove_point(number)

    return step


def faiss_window(first: np.ndarray) -> Step:
    ring, is_cosine = first.copy(), metric_for(first.shape[1]) == "cosine"
    metric = faiss.METRIC_INNER_PRODUCT if is_cosine else faiss.METRIC_L2

    def step(rows: np.ndarray, oldest: int) -> None:
        faiss.knn(rows, ring, K, metric)
        ring[oldest % len(ring) :][: len(rows)] = rows

    return step


def seconds_a_step(step: Step, rows: np.ndarray, height: int, limit: float = np.inf) -> float:
    wait_for_spinning_workers()
    start, n_steps = time.perf_counter(), 0
    for oldest in range(0, len(rows), height):
        step(rows[oldest : oldest + height], oldest)
        n_steps += 1
        if (took := time.perf_counter() - start) > limit:
            break
    return took / n_steps


def filled(rows: np.ndarray, metric: str) -> knnx.Index:
    index = knnx.Index(metric, n_jobs=THREADS)
    index.add(rows)
    return index


def require_fresh_answers(index: knnx.Index, rows: np.ndarray, metric: str, queries: Any) -> None:
    distances, numbers = knnx.NearestNeighbors(K, metric=metric).fit(rows).kneighbors(queries)
    np.testing.assert_equal(index.search(queries, K), (distances, index.ids[numbers]))


def sliding(size: int, n_columns: int, height: int) -> Outcome:
    first, second, later = np.split(stream(size, n_columns), 3)
    metric = metric_for(n_columns)
    index = filled(first, metric)
    ours = seconds_a_step(knnx_window(index), second, height)
    require_fresh_answers(index, second, metric, later[:20])
    # Otherwise faiss skips BLAS on small batches.
    faiss.cvar.distance_compute_blas_threshold = 4 * n_columns
    peers = [("faiss", faiss_window(first.astype(np.float32)), second.astype(np.float32))]
    for workers in {1, min(height, THREADS)}:
        peers.append(("flannrust", flannrust_window(first, workers), second))
    theirs, rival = min(
        (seconds_a_step(step, rows, height, PEER_SECONDS), name) for name, step, rows in peers
    )
    return Outcome(rival, ours, theirs)


def after_history(size: int, n_columns: int, n_queries: int) -> Outcome:
    """The mean over a second turn, in which nothing else is searched."""
    rows, metric, height = stream(size, n_columns), metric_for(n_columns), 100
    index, queries = filled(rows[:size], metric), rows[:n_queries]
    ours = theirs = 0.0
    checks = range(size + size // 10, 2 * size, size // 5)
    for oldest in range(0, 2 * size, height):
        if oldest in checks:
            fresh = knnx.NearestNeighbors(K, metric=metric, n_jobs=THREADS)
            fresh.fit(rows[oldest : oldest + size])
            theirs += seconds_a_step(
                lambda new, _, on=fresh: on.kneighbors(new), queries, n_queries
            )
            ours += seconds_a_step(lambda new, _: index.search(new, K), queries, n_queries)
        index.add(rows[size + oldest :][:height])
        index.remove(np.arange(oldest, oldest + height))
    return Outcome("a fresh fit", ours / len(checks), theirs / len(checks))


@cache
def stores() -> tuple[knnx.Index, Any, np.ndarray]:
    """Ours and faiss's, of rows that differ in length, and queries."""
    rows, _, queries = np.split(stream(*EMBEDDINGS), 3)
    rows = rows * np.random.default_rng(0).uniform(0.5, 2, (len(rows), 1)).astype(np.float32)
    flat = faiss.IndexFlatIP(rows.shape[1])
    flat.add(rows)
    index = filled(rows, "inner_product")
    require_fresh_answers(index, rows, "inner_product", queries[:20])
    faiss.cvar.distance_compute_blas_threshold = 4 * rows.shape[1]
    return index, flat, queries


def inner_product(n_queries: int) -> Outcome:
    index, flat, queries = stores()
    asked = queries[:n_queries]
    return duel(partial(index.search, asked, K), "faiss", partial(flat.search, asked, K))


def filtered(share: float, n_queries: int) -> Outcome:
    """Each call starts from an array of IDs."""
    index, flat, queries = stores()
    ids = np.flatnonzero(np.random.default_rng(0).random(len(index)) < share)

    def by_batch(asked: np.ndarray) -> Any:
        return flat.search(asked, K, params=faiss.SearchParameters(sel=faiss.IDSelectorBatch(ids)))

    def by_bitmap(asked: np.ndarray) -> Any:
        flags = np.zeros(flat.ntotal, bool)
        flags[ids] = True
        selector = faiss.IDSelectorBitmap(np.packbits(flags, bitorder="little"))
        return flat.search(asked, K, params=faiss.SearchParameters(sel=selector))

    ours = Entry("knnx", partial(index.search, k=K, allowed=ids), queries[:n_queries])
    np.testing.assert_array_equal(ours.work(queries[:1])[1], by_bitmap(queries[:1])[1])
    return contest(ours, [Entry("faiss", way, ours.items) for way in (by_batch, by_bitmap)])


def jobs() -> Iterator[Job]:
    for size, n_columns in WINDOWS:
        name, shape = f"{size:,} x {n_columns}", (size, n_columns)
        yield Job(f"{name}, steps of 100 rows", 2, partial(sliding, *shape, 100))
        yield Job(f"{name}, steps of one row", 1, partial(sliding, *shape, 1))
        yield Job(f"{name}, 500 queries after a history", 0.67, partial(after_history, *shape, 500))
    for n_queries, batch in (1, "one query"), (100, "100 queries"):
        yield Job(f"inner product, {batch}", 2, partial(inner_product, n_queries))
        for share in 0.001, 0.1, 0.9:
            yield Job(f"{share:.1%} allowed, {batch}", 2, partial(filtered, share, n_queries))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--only", default="", help="a regular expression for the jobs' names")
    pattern = parser.parse_args().only
    print("| Job | Fastest peer | knnx | Peer | Ratio | Target | Holds |")
    print("|---|---|--:|--:|--:|--:|---|")
    for job in jobs():
        if re.search(pattern, job.name):
            print(table_row(job, job.run()), flush=True)
    print(f"\n{machine()}. OpenBLAS kernels: {', '.join(sorted(blas_kernels()))}.")


if __name__ == "__main__":
    main()
