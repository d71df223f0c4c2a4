"""Sparse queries for a backend that reads only arrays."""

from collections.abc import Iterator

import numpy as np

from knnx.search import limits
from knnx.search.backends.protocol import Searchable
from knnx.search.request import Request
from knnx.search.results import Neighborhoods, Neighbors, joined
from knnx.search.sparse import SparseRows

CHUNK_CELLS = 1 << 23


class DenseQueries:
    """The backend's searches, for a CSR matrix of queries that is made dense a chunk at a time."""

    def __init__(self, backend: Searchable) -> None:
        self.backend = backend

    def nearest(self, queries: SparseRows, request: Request) -> Neighbors:
        limits.require_results(queries.shape[0], request.k)
        answers = (self.backend.nearest(*chunk) for chunk in _chunks(queries, request))
        keys, indices = zip(*answers, strict=True)
        return np.concatenate(keys), np.concatenate(indices)

    def within(self, queries: SparseRows, request: Request) -> Neighborhoods:
        return joined([self.backend.within(*chunk) for chunk in _chunks(queries, request)])

    def count_within(self, queries: SparseRows, request: Request) -> np.ndarray:
        counts = [self.backend.count_within(*chunk) for chunk in _chunks(queries, request)]
        return np.concatenate(counts)


def _chunks(queries: SparseRows, request: Request) -> Iterator[tuple[np.ndarray, Request]]:
    n_queries, n_columns = queries.shape
    height = CHUNK_CELLS // n_columns + 1
    if n_queries <= height:
        yield queries.toarray(), request
        return
    for start in range(0, n_queries, height):
        these = slice(start, start + height)
        yield queries[these].toarray(), request._replace(max_keys=request.max_keys_of(these))
