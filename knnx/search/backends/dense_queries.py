"""Sparse queries for a backend that reads only arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from knnx.search import limits
from knnx.search.backends.protocol import Backend
from knnx.search.results import Neighborhoods, joined

CHUNK_CELLS = 1 << 23


class DenseQueries:
    """The backend's searches, for a CSR matrix of queries that is made dense a chunk at a time."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def nearest(
        self,
        queries: Any,
        k: int,
        n_jobs: int | None,
        keep_self: bool,
        allowed: np.ndarray | None,
        max_keys: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        limits.require_results(queries.shape[0], k)

        def search(chunk: np.ndarray, own_limits: Any) -> tuple[np.ndarray, np.ndarray]:
            return self.backend.nearest(chunk, k, n_jobs, keep_self, allowed, own_limits)

        keys, indices = zip(*_by_chunk(search, queries, max_keys), strict=True)
        return np.concatenate(keys), np.concatenate(indices)

    def within(self, queries: Any, max_keys: Any, *options: Any) -> Neighborhoods:
        return joined(_by_chunk(self.backend.within, queries, max_keys, *options))

    def count_within(self, queries: Any, max_keys: Any, *options: Any) -> np.ndarray:
        return np.concatenate(_by_chunk(self.backend.count_within, queries, max_keys, *options))


def _by_chunk(search: Callable[..., Any], queries: Any, max_keys: Any, *options: Any) -> list[Any]:
    n_queries, n_columns = queries.shape
    height = CHUNK_CELLS // n_columns + 1
    if n_queries <= height:
        return [search(queries.toarray(), max_keys, *options)]
    answers = []
    for start in range(0, n_queries, height):
        these = slice(start, start + height)
        own_limits = max_keys[these] if isinstance(max_keys, np.ndarray) else max_keys
        answers.append(search(queries[these].toarray(), own_limits, *options))
    return answers
