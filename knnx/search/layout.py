"""The segments of an index, and how they grow and merge.

A layout never changes. Each change makes a new one, which shares all that it can with the old.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search.backends import Searchable
from knnx.search.backends.batches import BatchedSearch
from knnx.search.backends.chosen import PlainRows
from knnx.search.backends.empty import EmptyBackend
from knnx.search.backends.pairwise import compiled_measure
from knnx.search.backends.segments import SegmentedBackend
from knnx.search.backends.sparse import fastest_form
from knnx.search.caching import cached_property
from knnx.search.finite import NOT_FINITE
from knnx.search.growth import MAX_TAIL_ROWS, first_overdue, first_to_merge, tail_capacity
from knnx.search.limits import MAX_ROWS, require_size
from knnx.search.prepare import cell_type
from knnx.search.segments import RowSettings, Segment, Table, gathered
from knnx.search.sparse import Rows, is_sparse, to_sparse
from knnx.storage import ContainerError, MappedFile

if TYPE_CHECKING:
    from knnx.core.tree_search import Tail

Part: TypeAlias = "Segment | Tail"


class Layout:
    """Rows are numbered through the segments and then the tail, which holds the newest few.

    There is a tail only after a segment. The first segment may be in a file, which `n_mapped`
    counts. It may not fit in memory, so merges leave it out. Methods that take `remaining`, a flag
    for each row, drop the other rows from the parts that they merge.
    """

    def __init__(
        self,
        settings: RowSettings,
        segments: Sequence[Segment] = (),
        tail: "Tail | None" = None,
        backend: Searchable | None = None,
    ) -> None:
        self.settings, self.segments, self.tail = settings, segments, tail
        self.n_mapped = int(bool(segments and segments[0].file))
        self.backend = backend or self._joined_backend()

    def _joined_backend(self) -> Searchable:
        backends: list[Any] = [segment.backend for segment in self.segments]
        if not backends:
            return EmptyBackend(np.empty((0, self.settings.n_columns)), self.settings.metric)
        if len(backends) == 1 and self.tail is None:
            return backends[0]
        return SegmentedBackend(backends, self.settings.n_columns, self.tail)

    @classmethod
    def of(
        cls, settings: RowSettings, stored: Rows, n_jobs: int | None, file: MappedFile | None = None
    ) -> "Layout":
        """One segment, which takes over the `stored` rows."""
        if not stored.shape[0]:
            return cls(settings)
        if settings.is_sparse:
            stored = fastest_form(to_sparse(stored), settings.metric)
        return cls(settings, [Segment.of(stored, settings, n_jobs, file=file)])

    @property
    def parts(self) -> Sequence[Part]:
        return [*self.segments, self.tail] if self.tail else self.segments

    @cached_property
    def starts(self) -> list[int]:
        """The number of each part's first row, and then the number of rows."""
        return list(accumulate((part.n_rows for part in self.parts), initial=0))

    @cached_property
    def plain_rows(self) -> PlainRows | None:
        """None unless the stored rows are what the tree's kernels read."""
        metric, whole = self.settings.metric, self.backend
        if not (self.settings.keeps_given and isinstance(whole, BatchedSearch)):
            return None
        stored = (part.rows() for part in self.parts)
        tables = [x for x in stored if isinstance(x, np.ndarray) and x.dtype == cell_type(x.dtype)]
        if len(tables) < len(self.parts) or not self.segments[0].backend.sums_plain_rows:
            return None
        first_row = tables[0][:1]
        if metric.transform(first_row) is not first_row:
            return None
        return PlainRows(whole, compiled_measure(metric.formula(first_row.size)), tables)

    def split(self, numbers: np.ndarray) -> list[np.ndarray]:
        """For each part, the places in it of those of these rising numbers that it has."""
        starts = self.starts
        if len(starts) == 2:
            return [numbers]
        bounds = pairwise(numbers.searchsorted(np.array(starts, numbers.dtype)).tolist())
        return [numbers[first:last] - starts[at] for at, (first, last) in enumerate(bounds)]

    def pieces(self, numbers: np.ndarray) -> list[tuple[Table, np.ndarray]]:
        """The stored rows of each part that has some of these rising numbers, and their places."""
        by_part = zip(self.parts, self.split(numbers), strict=True)
        return [(part.rows(), places) for part, places in by_part if len(places)]

    def read(self, numbers: np.ndarray, n_jobs: int | None, more: Rows | None = None) -> Rows:
        """A copy of the stored rows with these rising numbers, followed by `more`."""
        pieces = self.pieces(numbers)
        if more is not None:
            pieces.append((more, np.arange(more.shape[0])))
        return gathered(pieces, n_jobs) if pieces else np.empty((0, self.settings.n_columns))

    def stored_rows(self) -> Rows:
        """A copy of them all, unless they are precomputed distances."""
        if len(self.parts) == 1 and not self.settings.keeps_given:
            return cast(Rows, self.segments[0].rows())
        return self.read(self.numbers(None), None)

    def only(self, numbers: np.ndarray, n_jobs: int | None) -> "Layout":
        """These rows, in one segment."""
        return self.of_own(self.read(numbers, n_jobs), n_jobs)

    def of_own(self, stored: Rows, n_jobs: int | None, file: MappedFile | None = None) -> "Layout":
        """As `of`, for rows that were checked when they came, unless a damaged file held them."""
        try:
            return Layout.of(self.settings, stored, n_jobs, file)
        except NOT_FINITE:
            raise ContainerError("A stored row is not finite: its file is damaged.") from None

    def with_rows(self, given: Rows, n_jobs: int | None, remaining: np.ndarray | None) -> "Layout":
        """With these rows last. Each costs amortised logarithmic time."""
        if longer := self._with_longer_tail(given):
            return longer
        settings, n_new = self.settings, given.shape[0]
        counts = self._counts(remaining)
        require_size(sum(counts) + n_new, settings.n_columns)
        stored = settings.stored(given, n_jobs)
        if not self._can_keep_segments(stored):
            settings = settings._replace(is_sparse=settings.is_sparse or is_sparse(given))
            return Layout.of(settings, self.read(self.numbers(remaining), n_jobs, stored), n_jobs)
        if not self.tail and self.segments[0].backend.sums_plain_rows:
            capacity = tail_capacity(settings.n_columns)
            if 2 * n_new <= capacity and (longer := self._with_first_tail(given, stored, capacity)):
                return longer
        n_segments = len(self.segments)
        n_merged = n_new + sum(counts[n_segments:])
        start = first_to_merge(counts[:n_segments], n_merged, settings.n_columns)
        return self.merged(max(start, self.n_mapped), None, remaining, n_jobs, stored)

    def with_tail(self, tail: "Tail") -> "Layout":
        """With a longer tail in place of its own."""
        backend = cast(SegmentedBackend, self.backend).with_tail(tail)
        return Layout(self.settings, self.segments, tail, backend)

    def merged(
        self,
        start: int,
        stop: int | None,
        remaining: np.ndarray | None,
        n_jobs: int | None,
        more: Rows | None = None,
    ) -> "Layout":
        """With one segment, or none, in place of `parts[start:stop]`. `more` rows end it."""
        starts = self.starts
        stop = len(starts) - 1 if stop is None else stop
        before, after = self.segments[:start], self.segments[stop:]
        if not before and not after:  # The tail joins in too, since it may not stand alone.
            rows = self.read(self.numbers(remaining), n_jobs, more)
            return Layout.of(self.settings, rows, n_jobs)
        rows = self.read(self.numbers(remaining, starts[start], starts[stop]), n_jobs, more)
        made, kind = [], type(self.segments[0].backend)
        if rows.shape[0]:
            made.append(Segment.of(self._as_held(rows), self.settings, n_jobs, kind))
        tail = self.tail if stop < len(starts) - 1 else None
        return Layout(self.settings, [*before, *made, *after], tail)

    def first_overdue(self, counts: Sequence[int], n_queries: int) -> int | None:
        """Count these queries. Returns the first part of those that are worth merging, if any."""
        n_rows, n_columns = self.backend.n_rows, self.settings.n_columns
        return first_overdue(self.segments, counts, n_rows, n_columns, n_queries)

    def numbers(
        self, remaining: np.ndarray | None, first: int = 0, last: int | None = None
    ) -> np.ndarray:
        """Those of the rows from `first` up to `last` that remain."""
        if remaining is None:
            return np.arange(first, self.backend.n_rows if last is None else last)
        return first + remaining[first:last].nonzero()[0]

    def _counts(self, remaining: np.ndarray | None) -> list[int]:
        if remaining is None:
            return [part.n_rows for part in self.parts]
        return [int(np.count_nonzero(run)) for run in np.split(remaining, self.starts[1:])[:-1]]

    def _can_keep_segments(self, stored: Rows) -> bool:
        """False if the row numbers would run out, or these rows need another kind of backend."""
        if not self.segments or self.backend.n_rows + stored.shape[0] + MAX_TAIL_ROWS > MAX_ROWS:
            return False
        first = self.segments[0].backend
        if first.module is None or (is_sparse(stored) and not self.settings.is_sparse):
            return False
        return self.settings.is_sparse or first.can_hold(stored, self.settings.metric)

    def _as_held(self, rows: Rows) -> Rows:
        """Sparse or dense, as the segments are."""
        if self.segments[0].backend.holds_sparse_rows:
            return to_sparse(rows)
        return rows if isinstance(rows, np.ndarray) else rows.toarray()

    def _with_first_tail(self, given: Rows, stored: Rows, capacity: int) -> "Layout | None":
        metric, core = self.settings.metric, kernels()
        width = self.settings.transformed(stored[:1], 1).shape[1]
        cells = np.zeros((capacity, stored.shape[1]), stored.dtype)
        tail = core.Tail.empty(compiled_measure(metric.formula(width)), cells, width)
        return Layout(self.settings, self.segments, tail)._with_longer_tail(given)

    def _with_longer_tail(self, given: Rows) -> "Layout | None":
        """None if the rows do not fit."""
        settings = self.settings
        if self.tail is None or given.shape[0] > self.tail.capacity:
            return None
        if is_sparse(given) and not settings.is_sparse:
            return None
        rows = given if isinstance(given, np.ndarray) else given.toarray()
        transformed = np.asarray(settings.metric.transform(rows))
        queries = cast(SegmentedBackend, self.backend).convert(transformed)
        tail = self.tail.extended(rows if settings.keeps_given else transformed, queries)
        return None if tail is None else self.with_tail(tail)
