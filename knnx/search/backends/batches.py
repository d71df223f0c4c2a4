"""A backend over any compiled searcher: queries go to it in batches, on several threads."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from knnx.core.errors import TooManyNeighbors
from knnx.search import limits
from knnx.search.backends.protocol import Backend, HeldRows, Searchable
from knnx.search.backends.radius import search_in_growing_batches
from knnx.search.backends.row_sharing import RowSharing
from knnx.search.prepare import row_major
from knnx.search.progress import progress_of
from knnx.search.request import Queries, Request, Transformed
from knnx.search.results import Neighborhoods, Neighbors
from knnx.search.sparse import Rows
from knnx.search.threads import checkpoint, for_each_range, thread_count

if TYPE_CHECKING:
    from knnx.core.tree_search import Searcher

# Larger batches share more of the walk, until their own state crowds the cache.
BATCH_BYTES = 16 << 20
MIN_THREADED_NANOSECONDS = 150_000  # Below this, waking a thread costs more than it saves.
# What a radius query is taken to return, when its batches are sized.
RADIUS_K = 200
QUICK_RESULTS = 1 << 14  # Sorting more is worth waking threads for.
ROW_NUMBER = np.dtype(np.intp)


class Batches(NamedTuple):
    """Queries that are put in the searcher's form one batch at a time."""

    size: int
    batch: Callable[[int, int], Any]  # from a start to a stop
    places: np.ndarray | None = None  # int32: where each answer goes, if not in the order given
    batch_bytes: int | None = None  # if not the usual


class BatchedSearch(Searchable):
    """A subclass builds `searcher`, and says in `convert` what form of queries it reads."""

    searcher: "Searcher"
    batch_bytes = BATCH_BYTES
    _row_sharing: RowSharing | None = None  # where a few queries are worth several threads

    def convert(self, batch: Any) -> Any:
        """Transformed queries, as the searcher reads them."""
        return row_major(batch)

    def given_batches(self, queries: Queries, n_jobs: int | None) -> Batches:
        """Other rows, in any order that suits the searcher."""
        return self.in_batches(queries)

    def nearest(self, queries: Queries, request: Request) -> Neighbors:
        n_queries = queries.shape[0]
        k, max_keys, allowed, n_jobs = request
        if self._row_sharing and self._row_sharing.suits(n_queries, k):
            return self._row_sharing.nearest(self.searcher, self.read(queries), request)
        keys, indices = empty_neighbors(n_queries, k)
        if k > 0 and (n_queries == 1 or self._is_quick(n_queries, k)):
            self.searcher.nearest(self.read(queries), keys, indices, checkpoint, allowed, max_keys)
        elif keys.size:
            self._fill_in_batches(keys, indices, self.given_batches(queries, n_jobs), request)
        return keys, indices

    def _fill_in_batches(
        self,
        keys: np.ndarray,
        indices: np.ndarray,
        source: Batches,
        request: Request,
        without_self: bool = False,
    ) -> None:
        def search(start: int, stop: int) -> None:
            places = None if source.places is None else source.places[start:stop]
            these = slice(start, stop)
            output = these if places is None else slice(None)
            self.searcher.nearest(
                source.batch(start, stop),
                keys[output],
                indices[output],
                checkpoint,
                request.allowed,
                request.max_keys_of(these if places is None else places),
                places,
                without_self,
            )
            advance(stop - start)

        advance = progress_of(source.size)
        plan = self.plan(source.size, request.k, request.n_jobs, source.batch_bytes)
        for_each_range(search, source.size, *plan)

    def within(self, queries: Queries, request: Request) -> Neighborhoods:
        if room := self._room_for_one_batch(queries.shape[0]):
            batch, max_keys, allowed = self.read(queries), request.max_keys, request.allowed
            try:
                return Neighborhoods._make(
                    self.searcher.within(batch, max_keys, room, checkpoint, allowed)
                )
            except TooManyNeighbors:
                pass  # The radius is wide, so threads will pay after all.
        return self._within_in_batches(self.in_batches(queries), request)

    def _room_for_one_batch(self, n_queries: int) -> int:
        """The results that a quick radius search may find without threads; 0 if it is not quick."""
        if n_queries == 1:
            return limits.MAX_ROWS
        nanoseconds = n_queries * self.searcher.nanoseconds_per_query(0)
        is_quick = 0 < nanoseconds < 2 * MIN_THREADED_NANOSECONDS
        return min(QUICK_RESULTS, limits.MAX_RESULTS) if is_quick else 0

    def _within_in_batches(self, source: Batches, request: Request) -> Neighborhoods:
        if source.size == 0:
            return Neighborhoods(np.empty(0), np.empty(0, np.intp), np.zeros(1, np.intp))
        sizes = np.zeros(source.size + 1, np.intp)

        def search(start: int, stop: int, max_found: int) -> tuple[np.ndarray, np.ndarray]:
            max_keys = request.max_keys_of(slice(start, stop))
            keys, indices, offsets = self.searcher.within(
                source.batch(start, stop), max_keys, max_found, checkpoint, request.allowed
            )
            np.subtract(offsets[1:], offsets[:-1], sizes[start + 1 : stop + 1])
            return keys, indices

        plan = self.plan(source.size, RADIUS_K, request.n_jobs)
        keys, indices = search_in_growing_batches(search, source.size, *plan)
        return Neighborhoods(keys, indices, sizes.cumsum())

    def count_within(self, queries: Queries, request: Request) -> np.ndarray:
        n_queries, allowed = queries.shape[0], request.allowed
        counts = np.empty(n_queries, np.intp)
        if n_queries == 1:
            batch = self.read(queries)
            self.searcher.count_within(batch, request.max_keys, counts, checkpoint, allowed)
            return counts
        source = self.in_batches(queries)

        def count(start: int, stop: int) -> None:
            max_keys = request.max_keys_of(slice(start, stop))
            self.searcher.count_within(
                source.batch(start, stop), max_keys, counts[start:stop], checkpoint, allowed
            )

        if n_queries:
            for_each_range(count, n_queries, *self.plan(n_queries, 0, request.n_jobs))
        return counts

    def read(self, queries: Queries) -> Any:
        """Queries as the caller gave them, in the searcher's form."""
        return self.convert(self.transformed(queries))

    def transformed(self, queries: Queries) -> Rows:
        if isinstance(queries, Transformed):
            return queries.values
        return self.metric.transform(queries)

    def in_batches(self, queries: Queries) -> Batches:
        return Batches(queries.shape[0], lambda start, stop: self.read(queries[start:stop]))

    def _is_quick(self, n_queries: int, k: int) -> bool:
        """Whether there are queries, but too few to be worth threads or batches."""
        return 0 < n_queries * self.searcher.nanoseconds_per_query(k) < MIN_THREADED_NANOSECONDS

    def plan(
        self, n_queries: int, k: int, n_jobs: int | None, batch_bytes: int | None = None
    ) -> tuple[int, int]:
        """The size of a batch and the number of threads. Each thread gets as many batches."""
        n_threads = 1 if self._is_quick(n_queries, k) else thread_count(n_jobs)
        round_bytes = (batch_bytes or self.batch_bytes) * n_threads
        n_rounds = self.searcher.scratch_bytes(n_queries, k) // round_bytes + 1
        return -(-n_queries // (n_rounds * n_threads)), n_threads


class BatchedBackend(BatchedSearch, Backend[HeldRows]):
    """Its self-join passes the training rows as queries."""

    def own_batches(self) -> Batches:
        """The training rows, in any order that suits the searcher."""
        in_order = self.in_batches(Transformed(self.rows()))
        return in_order._replace(places=np.arange(self.n_rows, dtype=np.int32))

    def join_nearest(self, request: Request, without_self: bool) -> Neighbors:
        keys, indices = empty_neighbors(self.n_rows, request.k)
        if keys.size:
            self._fill_in_batches(keys, indices, self.own_batches(), request, without_self)
        return keys, indices


def empty_neighbors(n_queries: int, k: int) -> Neighbors:
    """Room for an answer, unless it is past the limit."""
    limits.require_results(n_queries, k)
    return np.empty((n_queries, k)), np.empty((n_queries, k), ROW_NUMBER)
