"""One query, or a few more rows, straight to the tree's kernels.

Such a call takes microseconds, and passing through the layers would double that. If anything is
unusual about it, the shortcut returns None and leaves the call to them.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from knnx.search.backends.batches import ROW_NUMBER, BatchedSearch
from knnx.search.backends.row_sharing import RowSharing
from knnx.search.filters import FLAGS
from knnx.search.finite import NOT_FINITE
from knnx.search.layout import Layout
from knnx.search.prepare import row_major
from knnx.search.results import Neighbors
from knnx.search.threads import checkpoint

if TYPE_CHECKING:
    from knnx.core.tree_search import Searcher, Tail


class Shortcut:
    """Stands for `base` with `tail` in place of its own tail, until that layout is needed."""

    __slots__ = "base", "max_k", "n_rows", "read", "searcher", "tail"

    def __init__(
        self,
        base: Layout,
        tail: "Tail | None",
        searcher: "Searcher",
        n_rows: int,
        read: Callable[[np.ndarray], np.ndarray],
        max_k: int,
    ) -> None:
        self.base, self.tail, self.searcher = base, tail, searcher
        self.n_rows, self.read, self.max_k = n_rows, read, max_k

    @classmethod
    def of(cls, layout: Layout) -> "Shortcut | None":
        backend, settings = layout.backend, layout.settings
        if not isinstance(backend, BatchedSearch) or settings.metric.learns_from_extremes:
            return None
        if not layout.segments[0].backend.sums_plain_rows:
            return None
        probe = np.zeros((1, settings.n_columns))
        transformed = settings.metric.transform(probe)
        if transformed is not probe and layout.tail and not settings.keeps_given:
            return None  # The tail would need the transformed rows too.
        read = row_major if backend.convert(transformed) is probe else backend.read
        # A file must be checked, and the rows of a large index are shared among threads.
        is_quick = not (layout.n_mapped or RowSharing.may_pay(backend.n_rows * probe.size))
        max_k = backend.n_rows if is_quick else 0
        return cls(layout, layout.tail, backend.searcher, backend.n_rows, read, max_k)

    def layout(self) -> Layout:
        return self.base if self.tail is None else self.base.with_tail(self.tail)

    def nearest(self, query: np.ndarray, k: int, allowed: np.ndarray | None) -> Neighbors | None:
        if not 0 < k <= self.max_k:
            return None
        if allowed is not None and not (
            allowed.dtype is FLAGS and allowed.strides == (1,) and len(allowed) == self.n_rows
        ):
            return None
        keys, indices = np.empty((1, k)), np.empty((1, k), ROW_NUMBER)
        try:
            self.searcher.nearest(self.read(query), keys, indices, checkpoint, allowed)
        except NOT_FINITE:
            return None
        return keys, indices

    def extended(self, rows: np.ndarray) -> "Shortcut | None":
        if self.tail is None or len(rows) > self.tail.capacity:
            return None
        try:
            tail = self.tail.extended(rows, self.read(rows))
        except NOT_FINITE:
            return None
        if tail is None:
            return None
        searcher = self.searcher.with_last(tail, tail.n_rows)  # type: ignore[attr-defined]
        return Shortcut(self.base, tail, searcher, self.n_rows + len(rows), self.read, self.max_k)
