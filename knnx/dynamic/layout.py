"""The segments of an index at one moment.

Two changes are made in place, each by one native call: rows join the tail, and rows are marked as
removed. A search first takes a mask of the rows that remain, which neither of them alters. Any
other change makes a new layout and leaves this one as it was.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from knnx.core.ids import RowIds
from knnx.dynamic.segments import MAX_TAIL_ROWS, NO_IDS, Segment, Settings, Tail, tail_capacity
from knnx.search import Neighborhoods
from knnx.search.backends.row_sharing import MIN_SHARED_WORK
from knnx.search.backends.segments import SegmentedBackend, first_to_merge
from knnx.search.backends.tree import TreeBackend
from knnx.search.finite import NOT_FINITE, overflow_error, require_span
from knnx.search.growth import can_follow
from knnx.search.limits import MAX_ROWS, require_results, require_size
from knnx.search.prepare import row_major
from knnx.search.threads import checkpoint

NO_FLAGS = np.empty(0, bool)


class Layout:
    """Rows are numbered through the segments and then the tail, removed ones included.

    `parts` lists them all. There is a tail only after a segment.
    """

    def __init__(
        self,
        settings: Settings,
        next_id: int,
        segments: Sequence[Segment] = (),
        tail: Tail | None = None,
        flags: np.ndarray = NO_FLAGS,
    ) -> None:
        self.settings, self.segments, self.tail = settings, segments, tail
        self.parts: Sequence[Segment | Tail] = [*segments, tail] if tail else segments
        self.starts = list(accumulate((part.id_table.capacity for part in self.parts), initial=0))
        self.row_ids = RowIds([part.id_table for part in self.parts], flags, next_id)
        backends = [segment.backend for segment in segments]
        self.backend: Any = backends[0] if backends else None
        if len(self.parts) > 1:
            searcher = tail.searcher if tail else None
            self.backend = SegmentedBackend(backends, settings.n_columns, searcher)
        # Until two rows differ enough, each addition must be checked for too narrow a span.
        self.has_checked_span = bool(segments) and self.backend.span >= settings.metric.min_span
        # A step of one row takes microseconds, so it skips the calls that it can. One query goes
        # straight to the searcher, unless the rows are enough to share among threads.
        n_columns = settings.n_columns
        self._max_direct_k = self.starts[-1] if self.starts[-1] * n_columns < MIN_SHARED_WORK else 0
        self._read: Any = _reader(backends[0], n_columns) if segments else None

    @classmethod
    def of(cls, settings: Settings, next_id: int, rows: np.ndarray, ids: np.ndarray) -> "Layout":
        """One segment, which keeps `rows`."""
        if not len(rows):
            return cls(settings, next_id)
        segment = Segment(rows, ids, settings, None)
        return cls(settings, next_id, [segment], None, np.ones(len(rows), bool))

    def nearest(
        self, queries: np.ndarray, k: int, mask: Any, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Keys and IDs. `mask` is None only if every row is wanted."""
        if self.backend is None:
            self.settings.metric.check_cells(queries)
            require_results(len(queries), k)
            return np.full((len(queries), k), np.inf), np.full((len(queries), k), -1, np.int64)
        try:
            if len(queries) == 1 and k <= self._max_direct_k:
                keys, rows = np.empty((1, k)), np.empty((1, k), np.intp)
                self.backend.searcher.nearest(self._read(queries), keys, rows, checkpoint, mask)
            else:
                keys, rows = self.backend.nearest(queries, k, n_jobs, False, mask, None)
        except NOT_FINITE:
            return self._after_overflow(queries, mask).nearest(queries, k, None, n_jobs)
        return keys, self.row_ids.to_ids(rows)

    def within(
        self, queries: np.ndarray, max_keys: Any, mask: Any, n_jobs: int | None
    ) -> Neighborhoods:
        """As `nearest`, for the rows up to each query's limit."""
        if self.backend is None:
            self.settings.metric.check_cells(queries)
            return Neighborhoods(np.empty(0), NO_IDS, np.zeros(len(queries) + 1, np.intp))
        try:
            found = self.backend.within(queries, max_keys, n_jobs, False, mask)
        except NOT_FINITE:
            return self._after_overflow(queries, mask).within(queries, max_keys, None, n_jobs)
        return found._replace(indices=self.row_ids.to_ids(found.indices))

    def _after_overflow(self, queries: np.ndarray, mask: Any) -> "Layout":
        """A layout to try again on, as the cause may be a row that is masked. Or the error."""
        self.settings.metric.check_cells(queries)
        flags = np.ones(self.starts[-1], bool) if mask is None else mask
        if mask is None and len(self.parts) == 1:
            raise overflow_error(self.settings.metric, self.read(flags)[0], queries) from None
        return self.only(flags)

    def only(self, flags: np.ndarray) -> "Layout":
        """The flagged rows, in one segment."""
        return Layout.of(self.settings, self.row_ids.next_id, *self.read(flags))

    def ids(self, flags: np.ndarray) -> np.ndarray:
        return np.concatenate([NO_IDS, *(part.id_table.ids for part in self.parts)])[flags]

    def read(
        self,
        flags: np.ndarray,
        places: slice = slice(None),
        more: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Copies of the flagged rows of `parts[places]` and of their IDs, followed by `more`."""
        spans = zip(self.parts[places], list(pairwise(self.starts))[places], strict=True)
        chosen = [(part, flags[start:stop].nonzero()[0]) for part, (start, stop) in spans]
        chosen = [(part, numbers) for part, numbers in chosen if len(numbers)]
        id_runs = [part.id_table.ids.take(numbers) for part, numbers in chosen]
        dtypes = [part.dtype for part, _ in chosen]
        if more:
            dtypes.append(more[0].dtype)
            id_runs.append(more[1])
        ids = np.concatenate([NO_IDS, *id_runs])
        rows = np.empty((len(ids), self.settings.n_columns), np.result_type(bool, *dtypes))
        start = 0
        for part, numbers in chosen:
            part.read(numbers, rows[start : start + len(numbers)])
            start += len(numbers)
        if more:
            rows[start:] = more[0]
        return rows, ids

    def with_rows(self, rows: np.ndarray, ids: np.ndarray) -> "Layout":
        """This layout, if its tail takes the rows, or else a new one."""
        tail = self.tail
        if tail is not None and self.has_checked_span and rows.dtype == tail.dtype:
            start = tail.id_table.size
            if start + len(rows) <= tail.id_table.capacity:
                tail.searcher.write(start, rows, self._read(rows))
                self.row_ids.append(ids)
                return self
        require_size(self.row_ids.n_rows + len(rows), rows.shape[1])
        metric = self.settings.metric
        if not self._can_keep_segments(rows):
            whole = self.rebuilt(0, more=(rows, ids))
            require_span(whole.backend.span, metric)
            return whole
        is_tree = isinstance(self.segments[0].backend, TreeBackend)
        is_few = 2 * len(rows) <= tail_capacity(rows.shape[1])
        if tail is None and self.has_checked_span and is_tree and is_few:
            return self._with_tail(rows).with_rows(rows, ids)
        sizes = [segment.id_table.n_remaining for segment in self.segments]
        n_new = len(rows) + (tail.id_table.n_remaining if tail else 0)
        return self.rebuilt(first_to_merge(sizes, n_new, rows.shape[1]), more=(rows, ids))

    def _can_keep_segments(self, rows: np.ndarray) -> bool:
        """False if row numbers run out, or these rows need another backend or a span check."""
        if not self.segments or self.row_ids.capacity + len(rows) + MAX_TAIL_ROWS > MAX_ROWS:
            return False
        first = self.segments[0]
        if not self.has_checked_span:
            first_row = np.empty((1, rows.shape[1]), first.dtype)
            first.read(np.zeros(1, np.intp), first_row)
            if (rows != first_row).any():
                return False
        return can_follow(first.backend, rows, self.settings.metric)

    def _with_tail(self, rows: np.ndarray) -> "Layout":
        tail = Tail(rows.dtype, self.settings)
        flags = np.concatenate([self.row_ids.remaining(), np.zeros(tail.id_table.capacity, bool)])
        return Layout(self.settings, self.row_ids.next_id, self.segments, tail, flags)

    def rebuilt(
        self, start: int, stop: int | None = None, more: tuple[np.ndarray, np.ndarray] | None = None
    ) -> "Layout":
        """With one segment in place of `parts[start:stop]`: their remaining rows, then `more`."""
        flags, next_id = self.row_ids.remaining(), self.row_ids.next_id
        stop = len(self.parts) if stop is None else stop
        before, after = self.segments[:start], self.segments[stop:]
        if not before and not after:
            return Layout.of(self.settings, next_id, *self.read(flags, more=more))
        rows, ids = self.read(flags, slice(start, stop), more)
        kind = type(self.segments[0].backend)
        new = [Segment(rows, ids, self.settings, kind)] if len(rows) else []
        pieces = flags[: self.starts[start]], np.ones(len(rows), bool), flags[self.starts[stop] :]
        tail = self.tail if stop < len(self.parts) else None
        return Layout(self.settings, next_id, [*before, *new, *after], tail, np.concatenate(pieces))

    def compacted(self) -> "Layout":
        """With no segment that has lost over half of its rows."""
        layout = self
        while (place := layout.row_ids.first_mostly_removed()) >= 0:
            layout = layout.rebuilt(place, place + 1)
        return layout


def _reader(backend: Any, n_columns: int) -> Callable[[np.ndarray], np.ndarray]:
    """The shortest way to put rows in the searcher's form. A tree checks their cells itself."""
    probe = np.zeros((1, n_columns))
    is_as_given = isinstance(backend, TreeBackend) and backend.read(probe) is probe
    return row_major if is_as_given else backend.read
