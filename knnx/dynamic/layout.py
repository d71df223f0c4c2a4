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
from knnx.dynamic.segments import MAX_TAIL_ROWS, NO_IDS, IndexSettings, Segment, Tail, tail_capacity
from knnx.search import Neighborhoods
from knnx.search.backends.batches import ROW_NUMBER
from knnx.search.backends.row_sharing import RowSharing
from knnx.search.backends.segments import SegmentedBackend, can_follow, first_to_merge
from knnx.search.backends.tree import TreeBackend
from knnx.search.finite import NOT_FINITE, overflow_error
from knnx.search.limits import MAX_ROWS, require_results, require_size
from knnx.search.prepare import row_major
from knnx.search.request import Request
from knnx.search.threads import checkpoint

NO_FLAGS = np.empty(0, bool)


class Layout:
    """Rows are numbered through the segments and then the tail, removed ones included.

    `parts` lists them all. There is a tail only after a segment.
    """

    def __init__(
        self,
        settings: IndexSettings,
        next_id: int,
        segments: Sequence[Segment] = (),
        tail: Tail | None = None,
        flags: np.ndarray = NO_FLAGS,
    ) -> None:
        """`flags` says for each row whether it remains. The layout takes it over."""
        self.settings, self.segments, self.tail = settings, segments, tail
        self.parts: Sequence[Segment | Tail] = [*segments, tail] if tail else segments
        self.starts = list(accumulate((part.id_table.capacity for part in self.parts), initial=0))
        self.row_ids = RowIds([part.id_table for part in self.parts], flags, next_id)
        backends = [segment.backend for segment in segments]
        self.backend: Any = backends[0] if backends else None
        if len(self.parts) > 1:
            searcher = tail.searcher if tail else None
            self.backend = SegmentedBackend(backends, settings.n_columns, searcher)
        # A step of one row takes microseconds, so it skips the calls that it can. One query goes
        # straight to the searcher, unless the rows are enough to share among threads.
        n_rows, n_columns = self.starts[-1], settings.n_columns
        self._max_direct_k = 0 if RowSharing.may_pay(n_rows * n_columns) else n_rows
        self._convert: Any = _converter(backends[0], n_columns) if segments else None

    @classmethod
    def of(
        cls, settings: IndexSettings, next_id: int, rows: np.ndarray, ids: np.ndarray
    ) -> "Layout":
        """One segment, which keeps `rows`."""
        if not len(rows):
            return cls(settings, next_id)
        segment = Segment(rows, ids, settings, None)
        return cls(settings, next_id, [segment], None, np.ones(len(rows), bool))

    def remaining_rows(self) -> np.ndarray:
        """Their numbers."""
        return self.row_ids.remaining().nonzero()[0]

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
                keys, rows = np.empty((1, k)), np.empty((1, k), ROW_NUMBER)
                self.backend.searcher.nearest(self._convert(queries), keys, rows, checkpoint, mask)
            else:
                keys, rows = self.backend.nearest(queries, Request(k, None, mask, n_jobs))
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
            found = self.backend.within(queries, Request(0, max_keys, mask, n_jobs))
        except NOT_FINITE:
            return self._after_overflow(queries, mask).within(queries, max_keys, None, n_jobs)
        return found._replace(indices=self.row_ids.to_ids(found.indices))

    def _after_overflow(self, queries: np.ndarray, mask: Any) -> "Layout":
        """A layout without masked rows, since one of those may be the cause. If none is, raise."""
        self.settings.metric.check_cells(queries)
        numbers = np.arange(self.starts[-1]) if mask is None else mask.nonzero()[0]
        if mask is None and len(self.parts) == 1:
            raise overflow_error(self.settings.metric, self.read(numbers)[0], queries) from None
        return self.only(numbers)

    def only(self, numbers: np.ndarray) -> "Layout":
        """These rows, in one segment."""
        return Layout.of(self.settings, self.row_ids.next_id, *self.read(numbers))

    def read(
        self, numbers: np.ndarray, more: tuple[np.ndarray, np.ndarray] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Copies of the rows with these rising numbers and of their IDs, followed by `more`."""
        bounds = pairwise(numbers.searchsorted(self.starts).tolist())
        runs = [
            (part, start, slice(first, last))
            for part, start, (first, last) in zip(self.parts, self.starts, bounds, strict=False)
            if first < last
        ]
        ids, dtypes = self.row_ids.to_ids(numbers.copy()), [part.dtype for part, _, _ in runs]
        if more:
            ids, dtypes = np.concatenate([ids, more[1]]), [*dtypes, more[0].dtype]
        rows = np.empty((len(ids), self.settings.n_columns), np.result_type(bool, *dtypes))
        for part, start, run in runs:
            part.read(numbers[run] - start, rows[run])
        if more:
            rows[len(numbers) :] = more[0]
        return rows, ids

    def with_rows(self, rows: np.ndarray, ids: np.ndarray) -> "Layout":
        """This layout, if its tail takes the rows, or else a new one."""
        tail = self.tail
        if tail is not None and rows.dtype == tail.dtype:
            start = tail.id_table.size
            if start + len(rows) <= tail.id_table.capacity:
                tail.searcher.write(start, rows, self._convert(rows))
                self.row_ids.append(ids)
                return self
        require_size(self.row_ids.n_rows + len(rows), rows.shape[1])
        if not self._can_keep_segments(rows):
            return self.rebuilt(0, more=(rows, ids))
        is_tree = isinstance(self.segments[0].backend, TreeBackend)
        if tail is None and is_tree and 2 * len(rows) <= tail_capacity(rows.shape[1]):
            return self._with_tail(rows.dtype).with_rows(rows, ids)
        sizes = [segment.id_table.n_remaining for segment in self.segments]
        n_new = len(rows) + (tail.id_table.n_remaining if tail else 0)
        return self.rebuilt(first_to_merge(sizes, n_new, rows.shape[1]), more=(rows, ids))

    def _can_keep_segments(self, rows: np.ndarray) -> bool:
        """False if the row numbers would run out, or these rows need another kind of backend."""
        if not self.segments or self.row_ids.capacity + len(rows) + MAX_TAIL_ROWS > MAX_ROWS:
            return False
        return can_follow(self.segments[0].backend, rows, self.settings.metric)

    def _with_tail(self, dtype: np.dtype) -> "Layout":
        tail = Tail(dtype, self.settings)
        flags = np.concatenate([self.row_ids.remaining(), np.zeros(tail.id_table.capacity, bool)])
        return Layout(self.settings, self.row_ids.next_id, self.segments, tail, flags)

    def rebuilt(
        self, start: int, stop: int | None = None, more: tuple[np.ndarray, np.ndarray] | None = None
    ) -> "Layout":
        """With one segment in place of `parts[start:stop]`: their remaining rows, then `more`."""
        flags, next_id = self.row_ids.remaining(), self.row_ids.next_id
        stop = len(self.parts) if stop is None else stop
        before, after = self.segments[:start], self.segments[stop:]
        if not before and not after:  # The tail joins in too, since it may not stand alone.
            return Layout.of(self.settings, next_id, *self.read(flags.nonzero()[0], more))
        first, last = self.starts[start], self.starts[stop]
        rows, ids = self.read(first + flags[first:last].nonzero()[0], more)
        kind = type(self.segments[0].backend)
        new = [Segment(rows, ids, self.settings, kind)] if len(rows) else []
        pieces = flags[:first], np.ones(len(rows), bool), flags[last:]
        tail = self.tail if stop < len(self.parts) else None
        return Layout(self.settings, next_id, [*before, *new, *after], tail, np.concatenate(pieces))

    def compacted(self) -> "Layout":
        """With no segment that has lost over half of its rows."""
        layout = self
        while (place := layout.row_ids.first_mostly_removed()) >= 0:
            layout = layout.rebuilt(place, place + 1)
        return layout


def _converter(backend: Any, n_columns: int) -> Callable[[np.ndarray], np.ndarray]:
    """The shortest way to put rows in the searcher's form. A tree checks their cells itself."""
    probe = np.zeros((1, n_columns))
    is_as_given = isinstance(backend, TreeBackend) and backend.read(probe) is probe
    return row_major if is_as_given else backend.read
