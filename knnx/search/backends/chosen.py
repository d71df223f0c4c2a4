"""Only some of an index's rows, searched without reading the others."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search.backends.batches import BatchedSearch
from knnx.search.backends.protocol import Searchable
from knnx.search.backends.row_sharing import RowSharing
from knnx.search.request import Queries, Request
from knnx.search.results import Neighborhoods, Neighbors
from knnx.search.sparse import Rows

if TYPE_CHECKING:
    from knnx.core.tree_search import Measure


class PlainRows(NamedTuple):
    """An index's rows, in tables that the tree's kernels can read as they are."""

    whole: BatchedSearch
    measure: "Measure"
    tables: Sequence[np.ndarray]


class ChosenBackend(BatchedSearch):
    """Compares each query with every chosen row, where that row lies."""

    def __init__(self, rows: PlainRows, chosen: Sequence[np.ndarray]) -> None:
        """`chosen` has the int32 numbers of some rows within each table."""
        core, placed, first_row = kernels(), [], 0
        self._whole, self.metric, self.nbytes = rows.whole, rows.whole.metric, 0
        for table, numbers in zip(rows.tables, chosen, strict=True):
            if len(numbers):
                placed.append(
                    (core.ChosenRows(rows.measure, table, numbers), first_row, len(table))
                )
                self.nbytes += len(numbers) * table.strides[0]
            first_row += len(table)
        self.searcher = core.Segments(placed)
        if RowSharing.may_pay(self.nbytes):  # A byte takes as long to fetch as a code does.
            self._row_sharing = RowSharing(self.nbytes, "coded")

    def convert(self, batch: Rows) -> Any:
        return self._whole.convert(batch)


class Renumbered(Searchable):
    """A backend of copies of some rows, which answers with their `numbers` in the whole."""

    def __init__(self, backend: Searchable, numbers: np.ndarray) -> None:
        self._backend, self._numbers = backend, np.append(numbers.astype(np.intp), -1)
        self.metric, self.takes_sparse_queries = backend.metric, backend.takes_sparse_queries

    def nearest(self, queries: Queries, request: Request) -> Neighbors:
        keys, indices = self._backend.nearest(queries, request)
        return keys, self._numbers[indices]

    def within(self, queries: Queries, request: Request) -> Neighborhoods:
        found = self._backend.within(queries, request)
        return found._replace(indices=self._numbers[found.indices])
