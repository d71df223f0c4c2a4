"""Rows that arrive over time, held in several backends that never change, and searched as one."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search.backends.batches import BatchedBackend
from knnx.search.backends.bits import BitsBackend
from knnx.search.backends.blocks import BlocksBackend
from knnx.search.backends.mostly_zeros import MostlyZerosBackend
from knnx.search.backends.protocol import Backend
from knnx.search.backends.row_sharing import RowSharing
from knnx.search.backends.tree import TreeBackend
from knnx.search.metrics import Metric

if TYPE_CHECKING:
    from knnx.core.tree_search import Tail

# The backends whose queries have one form, whatever their rows, and the kernel module of each.
MODULES: dict[type, str] = {
    TreeBackend: "tree",
    BlocksBackend: "blocks",
    BitsBackend: "bits",
    MostlyZerosBackend: "sparse",
}
# Narrow rows are quick to index, and each further segment slows their queries by about a quarter.
MAX_NARROW_COLUMNS, NARROW_RATIO, WIDE_RATIO = 32, 8, 2


def can_follow(first: Backend, rows: Any, metric: Metric) -> bool:
    """Whether these rows can be a segment of the same kind as `first`."""
    if isinstance(first, MostlyZerosBackend):
        return isinstance(rows, np.ndarray)  # It is chosen for some arrays, but can hold any.
    return type(first) in MODULES and first.accepts(rows, metric)


def first_to_merge(sizes: Sequence[int], n_new: int, n_columns: int) -> int:
    """The first of the segments that are rebuilt together with `n_new` rows.

    A segment stays if it is at least the ratio times the size of what follows it. So the number of
    segments, and how often a row is rebuilt, both grow as log n.
    """
    start, ratio = len(sizes), NARROW_RATIO if n_columns <= MAX_NARROW_COLUMNS else WIDE_RATIO
    while start and sizes[start - 1] < ratio * n_new:
        start -= 1
        n_new += sizes[start]
    return start


class SegmentedBackend(BatchedBackend):
    """Rows are numbered through the `parts`, which are of one class, and then through the tail."""

    paths = ()

    def __init__(self, parts: Sequence[Any], n_columns: int, tail: "Tail | None" = None) -> None:
        *first_rows, self.n_rows = accumulate((part.n_rows for part in parts), initial=0)
        # The largest goes first, since its rows bring the limits down the most.
        order = sorted(range(len(parts)), key=lambda at: -parts[at].n_rows)
        placed = [(parts[at].searcher, first_rows[at], parts[at].n_rows) for at in order]
        if tail is not None:
            placed.append((tail, self.n_rows, tail.capacity))
        self.parts, self._largest = parts, parts[order[0]]
        self.searcher = kernels(MODULES[type(self._largest)]).Segments(placed)
        self.metric, self.path = self._largest.metric, self._largest.path
        self.nbytes = sum(part.nbytes for part in parts)
        n_cells = self.n_rows * n_columns
        if isinstance(self._largest, TreeBackend) and RowSharing.may_pay(n_cells):
            self._row_sharing = RowSharing(self.searcher, n_cells, self.path)

    @staticmethod
    def accepts(rows: Any, metric: Metric) -> bool:
        return False  # It is made from other backends, not from rows.

    @staticmethod
    def pairwise(queries: Any, rows: Any, metric: Metric, n_jobs: int | None) -> np.ndarray:
        raise NotImplementedError

    def convert(self, batch: Any) -> Any:
        return self._largest.convert(batch)

    def rows(self) -> np.ndarray:
        """The rows of the parts. Whoever gave the tail holds its rows."""
        return np.concatenate([part.rows() for part in self.parts])
