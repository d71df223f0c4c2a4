"""Query the core's tree in batches, on several threads."""

from typing import TYPE_CHECKING

import numpy as np

from knnx.search import limits
from knnx.search.metrics import Metric
from knnx.search.prepare import Convert, as_doubles
from knnx.search.results import Neighborhoods
from knnx.search.threads import checkpoint, for_each_range, thread_count

if TYPE_CHECKING:
    from knnx.core.search import Searchable

# Larger batches share more of the walk, until their own state crowds the cache.
BATCH_BYTES = 16 << 20
MIN_THREADED_NANOSECONDS = 150_000  # Below this, waking a thread costs more than it saves.
# What a radius query is taken to return, when its batches are sized.
RADIUS_K = 200
# After a probe, radius batches aim at this many results. One that finds four times as many
# starts again in parts.
BATCH_RESULTS = 1 << 18
PROBE_QUERIES = 64
IN_RADIUS = "the neighbours within this radius"


def nearest(
    tree: "Searchable",
    queries: np.ndarray,
    k: int,
    n_jobs: int | None,
    convert: Convert = as_doubles,
) -> tuple[np.ndarray, np.ndarray]:
    n_queries = len(queries)
    if n_queries * k > limits.MAX_RESULTS:
        raise limits.too_many_results(f"{k:,} neighbours for each of {n_queries:,} queries")
    keys, indices = np.empty((n_queries, k)), np.empty((n_queries, k), np.intp)
    if n_queries == 1:
        tree.nearest(convert(queries), keys, indices, checkpoint)
    elif n_queries > 1:

        def search(start: int, stop: int) -> None:
            batch = convert(queries[start:stop])
            tree.nearest(batch, keys[start:stop], indices[start:stop], checkpoint)

        for_each_range(search, n_queries, *_plan(tree, queries, k, n_jobs))
    return keys, indices


def within(
    metric: Metric,
    tree: "Searchable",
    queries: np.ndarray,
    radius: float,
    n_jobs: int | None,
    convert: Convert = as_doubles,
) -> Neighborhoods:
    max_key, allowance = metric.largest_key(radius), limits.MAX_RESULTS
    offsets = np.zeros(len(queries) + 1, np.intp)
    parts: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def search(first: int, stop: int) -> None:
        nonlocal allowance
        start, size, n_found = first, PROBE_QUERIES, 0
        while start < stop:
            checkpoint()  # A short batch never calls it.
            batch = convert(queries[start : min(start + size, stop)])
            room = allowance if len(batch) == 1 else min(allowance, 4 * BATCH_RESULTS)
            try:
                keys, rows = tree.within(batch, max_key, offsets[start + 1 :], room, checkpoint)
            except OverflowError:
                if room >= allowance:
                    raise limits.too_many_results(IN_RADIUS) from None
                size = -(-len(batch) // 4)
                continue
            parts[start] = metric.distances(keys), rows
            allowance -= len(rows)
            if allowance < 0:  # Batches that run side by side may each keep within it.
                raise limits.too_many_results(IN_RADIUS)
            start, n_found = start + len(batch), n_found + len(rows)
            size = BATCH_RESULTS * (start - first) // (n_found + 1) + 1

    if len(queries):
        for_each_range(search, len(queries), *_plan(tree, queries, RADIUS_K, n_jobs))
    return _gathered(parts, offsets.cumsum(), n_jobs)


def _gathered(
    parts: dict[int, tuple[np.ndarray, np.ndarray]], offsets: np.ndarray, n_jobs: int | None
) -> Neighborhoods:
    """Join the batches' answers, each listed under its first query."""
    found = Neighborhoods(np.empty(offsets[-1]), np.empty(offsets[-1], np.intp), offsets)
    starts = list(parts)

    def copy(first: int, last: int) -> None:
        for start in starts[first:last]:
            distances, rows = parts.pop(start)
            place = slice(offsets[start], offsets[start] + len(rows))
            found.distances[place], found.indices[place] = distances, rows

    for_each_range(copy, len(starts), 1 if offsets[-1] > BATCH_RESULTS else len(starts), n_jobs)
    return found


def _plan(tree: "Searchable", queries: np.ndarray, k: int, n_jobs: int | None) -> tuple[int, int]:
    """The size of a batch and the number of threads. Each thread gets as many batches."""
    n_queries = len(queries)
    quick = n_queries * tree.nanoseconds_per_query(k) < MIN_THREADED_NANOSECONDS
    n_threads = 1 if quick else thread_count(n_jobs)
    n_rounds = tree.scratch_bytes(n_queries, k) // (BATCH_BYTES * n_threads) + 1
    return -(-n_queries // (n_rounds * n_threads)), n_threads
