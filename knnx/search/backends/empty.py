"""No rows at all: every query is checked, and finds nothing."""

import numpy as np

from knnx.search.backends.batches import empty_neighbors
from knnx.search.backends.protocol import Backend
from knnx.search.metrics import Metric
from knnx.search.request import Queries, Request, Transformed
from knnx.search.results import Neighborhoods, Neighbors
from knnx.search.sparse import Rows


class EmptyBackend(Backend[Rows]):
    path, n_rows, nbytes = "empty", 0, 0
    takes_sparse_queries = True

    @staticmethod
    def accepts(rows: Rows, metric: Metric) -> bool:
        return not rows.shape[0]

    def __init__(self, rows: Rows, metric: Metric) -> None:
        self.metric, self._rows = metric, rows

    def rows(self) -> Rows:
        return self._rows

    def nearest(self, queries: Queries, request: Request) -> Neighbors:
        keys, indices = empty_neighbors(self._count(queries), request.k)
        keys[:], indices[:] = np.inf, -1
        return keys, indices

    def join_nearest(self, request: Request, without_self: bool) -> Neighbors:
        return empty_neighbors(0, request.k)

    def within(self, queries: Queries, request: Request) -> Neighborhoods:
        offsets = np.zeros(self._count(queries) + 1, np.intp)
        return Neighborhoods(np.empty(0), np.empty(0, np.intp), offsets)

    @staticmethod
    def pairwise(queries: Rows, rows: Rows, metric: Metric, n_jobs: int | None) -> np.ndarray:
        return np.empty((queries.shape[0], 0))

    def _count(self, queries: Queries) -> int:
        if not isinstance(queries, Transformed):
            self.metric.check_cells(queries)
        return queries.shape[0]
