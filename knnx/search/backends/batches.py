"""A backend over any compiled searcher: queries go to it in batches, on several threads."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from knnx.core.errors import TooManyNeighbors
from knnx.search import limits
from knnx.search.backends.protocol import Backend
from knnx.search.backends.radius import search_in_growing_batches
from knnx.search.backends.row_sharing import RowSharing
from knnx.search.metrics import Metric
from knnx.search.prepare import OwnRows, row_major
from knnx.search.results import Neighborhoods, neighborhoods_without_self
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


class Queries(NamedTuple):
    """Queries that are put in the searcher's form one batch at a time."""

    size: int
    batch: Callable[[int, int], Any]  # from a start to a stop
    places: np.ndarray | None = None  # int32: where each answer goes, if not in the order given
    batch_bytes: int | None = None  # if not the usual


class BatchedBackend(Backend):
    """A subclass builds `searcher`, and says in `convert` what form of queries it reads."""

    metric: Metric
    n_rows: int
    searcher: "Searcher"
    batch_bytes = BATCH_BYTES
    _row_sharing: RowSharing | None = None  # where a few queries are worth several threads

    def convert(self, batch: Any) -> Any:
        """Transformed queries, as the searcher reads them."""
        return row_major(batch)

    def own_queries(self) -> Queries:
        """The training rows, in any order that suits the searcher."""
        return self.in_batches(None)._replace(places=np.arange(self.n_rows, dtype=np.int32))

    def given_queries(self, queries: Any, n_jobs: int | None) -> Queries:
        """Other rows, in any order that suits the searcher."""
        return self.in_batches(queries)

    def nearest(
        self,
        queries: Any,
        k: int,
        n_jobs: int | None,
        keep_self: bool,
        allowed: np.ndarray | None,
        max_keys: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        if self._row_sharing and queries is not None and self._row_sharing.suits(queries, k):
            return self._row_sharing.nearest(self.read(queries), k, n_jobs, allowed, max_keys)
        n_queries = self.n_rows if queries is None else queries.shape[0]
        limits.require_results(n_queries, k)
        shape = n_queries, k
        keys, indices = np.empty(shape), np.empty(shape, ROW_NUMBER)
        if queries is not None and k > 0 and (n_queries == 1 or self._is_quick(n_queries, k)):
            self.searcher.nearest(self.read(queries), keys, indices, checkpoint, allowed, max_keys)
        elif keys.size:
            self._fill_in_batches(keys, indices, queries, n_jobs, keep_self, allowed, max_keys)
        return keys, indices

    def _fill_in_batches(
        self,
        keys: np.ndarray,
        indices: np.ndarray,
        queries: Any,
        n_jobs: int | None,
        keep_self: bool,
        allowed: np.ndarray | None,
        max_keys: np.ndarray | None,
    ) -> None:
        n_queries, k = keys.shape
        source = self.own_queries() if queries is None else self.given_queries(queries, n_jobs)
        without_self = queries is None and not keep_self

        def search(start: int, stop: int) -> None:
            places = None if source.places is None else source.places[start:stop]
            these = slice(start, stop)
            output = these if places is None else slice(None)
            own_limits = None if max_keys is None else max_keys[these if places is None else places]
            self.searcher.nearest(
                source.batch(start, stop),
                keys[output],
                indices[output],
                checkpoint,
                allowed,
                own_limits,
                places,
                without_self,
            )

        for_each_range(search, n_queries, *self.plan(n_queries, k, n_jobs, source.batch_bytes))

    def within(
        self,
        queries: Any,
        max_keys: float | np.ndarray,
        n_jobs: int | None,
        keep_self: bool,
        allowed: np.ndarray | None,
    ) -> Neighborhoods:
        if queries is not None and (room := self._room_for_one_batch(queries.shape[0])):
            try:
                return Neighborhoods._make(
                    self.searcher.within(self.read(queries), max_keys, room, checkpoint, allowed)
                )
            except TooManyNeighbors:
                pass  # The radius is wide, so threads will pay after all.
        found = self._within_in_batches(queries, max_keys, n_jobs, allowed)
        return neighborhoods_without_self(found) if queries is None and not keep_self else found

    def _room_for_one_batch(self, n_queries: int) -> int:
        """The results that a quick radius search may find without threads; 0 if it is not quick."""
        if n_queries == 1:
            return limits.MAX_ROWS
        nanoseconds = n_queries * self.searcher.nanoseconds_per_query(0)
        is_quick = 0 < nanoseconds < 2 * MIN_THREADED_NANOSECONDS
        return min(QUICK_RESULTS, limits.MAX_RESULTS) if is_quick else 0

    def _within_in_batches(
        self,
        queries: Any,
        max_keys: float | np.ndarray,
        n_jobs: int | None,
        allowed: np.ndarray | None,
    ) -> Neighborhoods:
        n_queries, batch, *_ = self.in_batches(queries)
        if n_queries == 0:
            return Neighborhoods(np.empty(0), np.empty(0, np.intp), np.zeros(1, np.intp))
        sizes = np.zeros(n_queries + 1, np.intp)

        def search(start: int, stop: int, max_found: int) -> tuple[np.ndarray, np.ndarray]:
            keys, indices, offsets = self.searcher.within(
                batch(start, stop), _part(max_keys, start, stop), max_found, checkpoint, allowed
            )
            np.subtract(offsets[1:], offsets[:-1], sizes[start + 1 : stop + 1])
            return keys, indices

        plan = self.plan(n_queries, RADIUS_K, n_jobs)
        keys, indices = search_in_growing_batches(search, n_queries, *plan)
        return Neighborhoods(keys, indices, sizes.cumsum())

    def count_within(
        self,
        queries: Any,
        max_keys: float | np.ndarray,
        n_jobs: int | None,
        keep_self: bool,
        allowed: np.ndarray | None,
    ) -> np.ndarray:
        if queries is None and not keep_self:  # A row need not be within its own radius.
            return super().count_within(None, max_keys, n_jobs, keep_self, allowed)
        n_queries = self.n_rows if queries is None else queries.shape[0]
        counts = np.empty(n_queries, np.intp)
        if n_queries == 1 and queries is not None:
            self.searcher.count_within(self.read(queries), max_keys, counts, checkpoint, allowed)
            return counts
        batch = self.in_batches(queries).batch

        def count(start: int, stop: int) -> None:
            own_limits = _part(max_keys, start, stop)
            self.searcher.count_within(
                batch(start, stop), own_limits, counts[start:stop], checkpoint, allowed
            )

        if n_queries:
            for_each_range(count, n_queries, *self.plan(n_queries, 0, n_jobs))
        return counts

    def read(self, queries: Any) -> Any:
        """Queries as the caller gave them, in the searcher's form."""
        is_transformed = type(queries) is OwnRows
        return self.convert(queries.values if is_transformed else self.metric.transform(queries))

    def in_batches(self, queries: Any) -> Queries:
        source = OwnRows(self.rows()) if queries is None else queries
        return Queries(source.shape[0], lambda start, stop: self.read(source[start:stop]))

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


def _part(max_keys: float | np.ndarray, start: int, stop: int) -> float | np.ndarray:
    return max_keys if isinstance(max_keys, float) else max_keys[start:stop]
