"""The neighbours of some queries, as a task reads them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from knnx.predict.ties import Ties
from knnx.search import Metric, Neighborhoods


@dataclass(eq=False, slots=True)
class Voters:
    """`rows`, `keys` and `weights` hold one value a neighbour, nearest first.

    They are (queries, k), or flat, and query i then owns `offsets[i]:offsets[i + 1]`.
    """

    rows: np.ndarray
    keys: np.ndarray
    metric: Metric | None  # None if the keys are distances already
    queries: Any  # a slice or an array: the numbers of these queries among all that were asked
    include_ties: bool = False
    ties: Ties | None = None  # set if each query has more rows at its k-th key than `rows` shows
    offsets: np.ndarray | None = None
    weights: np.ndarray | None = None

    @classmethod
    def within_radius(cls, found: Neighborhoods) -> "Voters":
        queries = slice(0, len(found.offsets) - 1)
        return cls(found.indices, found.distances, None, queries, offsets=found.offsets)

    def __len__(self) -> int:
        return len(self.rows) if self.offsets is None else len(self.offsets) - 1

    @property
    def distances(self) -> np.ndarray:
        """A new array."""
        keys = self.keys.copy()
        return keys if self.metric is None else self.metric.distances(keys)

    def query_number(self, query: int) -> int:
        queries = self.queries
        return queries.start + query if isinstance(queries, slice) else int(queries[query])

    def part(self, start: int, stop: int) -> "Voters":
        """The voters of queries `start` to `stop`, without a copy."""
        cells, offsets, queries = slice(start, stop), self.offsets, self.queries
        if offsets is not None:
            cells = slice(offsets[start], offsets[stop])
            offsets = offsets[start : stop + 1] - offsets[start]
        if isinstance(queries, slice):
            queries = slice(queries.start + start, queries.start + stop)
        else:
            queries = queries[start:stop]
        return replace(
            self,
            rows=self.rows[cells],
            keys=self.keys[cells],
            queries=queries,
            ties=self.ties and self.ties.part(start, stop),
            offsets=offsets,
            weights=None if self.weights is None else self.weights[cells],
        )

    def chosen(self, numbers: np.ndarray, ties: Ties | None) -> "Voters":
        """The voters of some of all the queries, with their ties."""
        return Voters(self.rows[numbers], self.keys[numbers], self.metric, numbers, True, ties)

    def weighted(self, weights: np.ndarray) -> "Voters":
        # `replace` would double the time of one row's vote.
        fields = self.rows, self.keys, self.metric, self.queries, self.include_ties, self.ties
        return Voters(*fields, self.offsets, weights)
