"""A backend over any compiled searcher: queries go to it in batches, on several threads."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from knnx.search import limits
from knnx.search.backends.protocol import Backend
from knnx.search.metrics import Metric
from knnx.search.prepare import OwnRows, row_major
from knnx.search.results import (
    Neighborhoods,
    joined,
    keep,
    neighborhoods_without_self,
    owners,
    padded,
    reordered,
    without_self,
)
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
BANDS_PER_DOUBLING = 8  # Queries whose limits are within about 9% share a radius search.

Convert = Callable[[Any], Any]


class BatchedBackend(Backend):
    """A subclass builds `searcher`, and says in `convert` what form of queries it reads."""

    metric: Metric
    n_rows: int
    searcher: "Searchable"

    def convert(self, batch: Any) -> Any:
        """Transformed queries, as the searcher reads them."""
        return row_major(batch)

    def rows(self) -> Any:
        return self.searcher.rows()

    def nearest(
        self,
        queries: Any,
        k: int,
        n_jobs: int | None,
        keep_self: bool,
        allowed: np.ndarray | None,
        max_keys: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        if queries is None and not keep_self:
            return without_self(*self.nearest(None, k + 1, n_jobs, True, allowed, max_keys))
        queries, convert = self._reading(queries)
        if allowed is not None:
            keys, indices = self._nearest_allowed(queries, convert, k, n_jobs, allowed)
        elif k > self.n_rows:
            keys, indices = padded(
                *nearest(self.searcher, queries, self.n_rows, n_jobs, convert), k
            )
        else:
            keys, indices = nearest(self.searcher, queries, k, n_jobs, convert)
        if max_keys is not None:
            beyond = keys > max_keys[:, None]
            keys[beyond], indices[beyond] = np.inf, -1
        return keys, indices

    def within(
        self,
        queries: Any,
        max_keys: float | np.ndarray,
        n_jobs: int | None,
        keep_self: bool,
        allowed: np.ndarray | None,
    ) -> Neighborhoods:
        drops_self = queries is None and not keep_self
        queries, convert = self._reading(queries)
        if isinstance(max_keys, np.ndarray):
            found = _within_each(self.searcher, queries, max_keys, n_jobs, convert)
        else:
            found = within(self.searcher, queries, max_keys, n_jobs, convert)
        if allowed is not None:
            found = keep(found, allowed[found.indices])
        return neighborhoods_without_self(found) if drops_self else found

    def _reading(self, queries: Any) -> tuple[Any, Convert]:
        """The queries, and what turns a batch of them into the searcher's form."""
        if queries is None:
            return self.rows(), self.convert
        if type(queries) is OwnRows:
            return queries.values, self.convert
        return queries, self._transform_and_convert

    def _transform_and_convert(self, batch: Any) -> Any:
        return self.convert(self.metric.transform(batch))

    def _nearest_allowed(
        self, queries: Any, convert: Convert, k: int, n_jobs: int | None, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Search an index of the allowed rows alone."""
        chosen = np.flatnonzero(allowed)
        if len(chosen) == 0:
            self.metric.check_cells(queries)
            nothing = np.empty((queries.shape[0], 0))
            return padded(nothing, nothing.astype(np.intp), k)
        part = type(self)(self.rows()[chosen], self.metric, n_jobs, self.path, True)
        keys, places = nearest(part.searcher, queries, min(k, len(chosen)), n_jobs, convert)
        return padded(keys, chosen[places], k)


def nearest(
    searcher: "Searchable",
    queries: Any,
    k: int,
    n_jobs: int | None,
    convert: Convert = row_major,
) -> tuple[np.ndarray, np.ndarray]:
    n_queries = queries.shape[0]
    if n_queries * k > limits.MAX_RESULTS:
        raise limits.too_many_results(f"{k:,} neighbours for each of {n_queries:,} queries")
    keys, indices = np.empty((n_queries, k)), np.empty((n_queries, k), np.intp)
    if n_queries == 1:
        searcher.nearest(convert(queries), keys, indices, checkpoint)
    elif n_queries > 1:

        def search(start: int, stop: int) -> None:
            batch = convert(queries[start:stop])
            searcher.nearest(batch, keys[start:stop], indices[start:stop], checkpoint)

        for_each_range(search, n_queries, *_plan(searcher, queries, k, n_jobs))
    return keys, indices


def within(
    searcher: "Searchable",
    queries: Any,
    max_key: float,
    n_jobs: int | None,
    convert: Convert = row_major,
) -> Neighborhoods:
    allowance, n_queries = limits.MAX_RESULTS, queries.shape[0]
    offsets = np.zeros(n_queries + 1, np.intp)
    parts: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def search(first: int, stop: int) -> None:
        nonlocal allowance
        start, size, n_found = first, PROBE_QUERIES, 0
        while start < stop:
            checkpoint()  # A short batch never calls it.
            size = min(size, stop - start)
            batch = convert(queries[start : start + size])
            room = allowance if size == 1 else min(allowance, 4 * BATCH_RESULTS)
            try:
                keys, rows = searcher.within(batch, max_key, offsets[start + 1 :], room, checkpoint)
            except OverflowError:
                if room >= allowance:
                    raise limits.too_many_results(IN_RADIUS) from None
                size = -(-size // 4)
                continue
            parts[start] = keys, rows
            allowance -= len(rows)
            if allowance < 0:  # Batches that run side by side may each keep within it.
                raise limits.too_many_results(IN_RADIUS)
            start, n_found = start + size, n_found + len(rows)
            size = BATCH_RESULTS * (start - first) // (n_found + 1) + 1

    if n_queries:
        for_each_range(search, n_queries, *_plan(searcher, queries, RADIUS_K, n_jobs))
    return _gathered(parts, offsets.cumsum(), n_jobs)


def _within_each(
    searcher: "Searchable", queries: Any, max_keys: np.ndarray, n_jobs: int | None, convert: Convert
) -> Neighborhoods:
    """Search queries with like limits together, so that one wide radius slows no other."""
    if len(max_keys) == 0:
        return within(searcher, queries, 0.0, n_jobs, convert)
    order = max_keys.argsort()
    with np.errstate(divide="ignore"):
        steps = np.floor(np.log2(np.abs(max_keys[order])) * BANDS_PER_DOUBLING)
    bands = np.split(order, np.flatnonzero(steps[1:] != steps[:-1]) + 1)
    parts = [within(searcher, queries[band], max_keys[band[-1]], n_jobs, convert) for band in bands]
    found = reordered(joined(parts), order.argsort())
    return keep(found, found.distances <= max_keys[owners(found.offsets)])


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


def _plan(searcher: "Searchable", queries: Any, k: int, n_jobs: int | None) -> tuple[int, int]:
    """The size of a batch and the number of threads. Each thread gets as many batches."""
    n_queries = queries.shape[0]
    quick = n_queries * searcher.nanoseconds_per_query(k) < MIN_THREADED_NANOSECONDS
    n_threads = 1 if quick else thread_count(n_jobs)
    n_rounds = searcher.scratch_bytes(n_queries, k) // (BATCH_BYTES * n_threads) + 1
    return -(-n_queries // (n_rounds * n_threads)), n_threads
