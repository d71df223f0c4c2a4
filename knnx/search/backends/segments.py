"""Several backends of one class, and perhaps a tail, searched as one."""

from collections.abc import Sequence
from copy import copy
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from knnx.core.dispatch import kernels
from knnx.search.backends.batches import BatchedBackend, BatchedSearch
from knnx.search.backends.row_sharing import RowSharing
from knnx.search.sparse import Rows

if TYPE_CHECKING:
    from knnx.core.tree_search import Segments, Tail


class SegmentedBackend(BatchedSearch):
    """Rows are numbered through the `parts`, and then through the tail.

    It answers queries only. A self-join goes to one backend of all the rows, which is quicker.
    """

    searcher: "Segments"

    def __init__(
        self, parts: Sequence[BatchedBackend], n_columns: int, tail: "Tail | None" = None
    ) -> None:
        *first_rows, self.n_rows = accumulate((part.n_rows for part in parts), initial=0)
        # The largest goes first, since its rows bring the limits down the most.
        order = sorted(range(len(parts)), key=lambda at: -parts[at].n_rows)
        placed = [(parts[at].searcher, first_rows[at], parts[at].n_rows) for at in order]
        self._n_indexed = self.n_rows
        if tail is not None:
            placed.append((tail, self.n_rows, tail.n_rows))
            self.n_rows += tail.n_rows
        largest = parts[order[0]]
        self._largest, self.searcher = largest, kernels(str(largest.module)).Segments(placed)
        self.metric, self.path = largest.metric, largest.path
        self.takes_sparse_queries = largest.takes_sparse_queries
        self.nbytes = sum(part.nbytes for part in parts)
        n_cells = self.n_rows * n_columns
        if largest.sums_plain_rows and RowSharing.may_pay(n_cells):
            self._row_sharing = RowSharing(n_cells, self.path)

    def convert(self, batch: Rows) -> Any:
        return self._largest.convert(batch)

    def with_tail(self, tail: "Tail") -> "SegmentedBackend":
        """With a longer tail in place of its own. It keeps what searches have shown so far."""
        longer = copy(self)
        longer.n_rows = self._n_indexed + tail.n_rows
        longer.searcher = self.searcher.with_last(tail, tail.n_rows)
        return longer
