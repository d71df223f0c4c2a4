"""Only some of an index's rows, searched without reading the others."""

from collections.abc import Sequence

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search.backends.batches import BatchedBackend
from knnx.search.backends.pairwise import compiled_measure
from knnx.search.backends.protocol import Backend
from knnx.search.backends.row_sharing import RowSharing
from knnx.search.request import Queries, Request
from knnx.search.results import Neighborhoods, Neighbors


class ChosenBackend(BatchedBackend):
    """Compares each query with every chosen row, where that row lies."""

    def __init__(
        self, whole: BatchedBackend, pieces: Sequence[tuple[np.ndarray, int, np.ndarray]]
    ) -> None:
        """Each piece is a table, the number of its first row, and the chosen ones within it."""
        core, n_columns = kernels(), pieces[0][0].shape[1]
        self.metric, self.convert = whole.metric, whole.convert
        measure = compiled_measure(self.metric.formula(n_columns))
        placed = [
            (core.ChosenRows(measure, table, numbers), first, len(table))
            for table, first, numbers in pieces
        ]
        self.searcher = core.Segments(placed)
        self.nbytes = n_bytes = sum(len(numbers) * table.strides[0] for table, _, numbers in pieces)
        if RowSharing.may_pay(n_bytes):  # A byte takes as long to fetch as a code does.
            self._row_sharing = RowSharing(n_bytes, "coded")


class Renumbered(Backend):
    """A backend of copies of some rows, which answers with their `numbers` in the whole."""

    def __init__(self, backend: Backend, numbers: np.ndarray) -> None:
        self._backend, self._numbers = backend, np.append(numbers, -1).astype(np.intp)
        self.metric, self.takes_sparse_queries = backend.metric, backend.takes_sparse_queries

    def nearest(self, queries: Queries, request: Request) -> Neighbors:
        keys, indices = self._backend.nearest(queries, request)
        return keys, self._numbers[indices]

    def within(self, queries: Queries, request: Request) -> Neighborhoods:
        found = self._backend.within(queries, request)
        return found._replace(indices=self._numbers[found.indices])
