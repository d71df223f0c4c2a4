"""The neighbours of some queries, as a task reads them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from knnx.predict.ties import Ties
from knnx.search import Metric, Neighborhoods


@dataclass(eq=False, slots=True)
class Voters:
    """`rows`, `keys` and `weights` hold one value a neighbour, nearest first.

    They are (queries, neighbours) arrays or, after a radius search, flat ones in which query i owns
    `offsets[i]:offsets[i + 1]`. With `include_ties`, a query may have more than k neighbours: all
    the rows that tie at the k-th place are listed, unless `ties` holds them.
    """

    rows: np.ndarray
    keys: np.ndarray
    metric: Metric | None  # None if the keys are distances already
    queries: slice | np.ndarray  # the numbers of these queries among all that were asked
    k: int  # 0 with `offsets`
    include_ties: bool = False
    ties: Ties | None = None
    offsets: np.ndarray | None = None
    weights: np.ndarray | None = None

    @classmethod
    def within_radius(cls, found: Neighborhoods) -> "Voters":
        queries = slice(0, len(found.offsets) - 1)
        return cls(found.indices, found.distances, None, queries, 0, offsets=found.offsets)

    @property
    def distances(self) -> np.ndarray:
        """The keys as distances, in a new array that the caller may change."""
        keys = self.keys.copy()
        return keys if self.metric is None else self.metric.distances(keys)

    def query_number(self, query: int) -> int:
        return int(numbers_at(self.queries, query))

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
            ties=None if self.ties is None else self.ties.part(start, stop),
            offsets=offsets,
            weights=None if self.weights is None else self.weights[cells],
        )

    def chosen(self, places: np.ndarray, ties: Ties | None = None) -> "Voters":
        """A copy for the queries at `places`, with these ties."""
        rows, keys = self.rows.take(places, 0), self.keys.take(places, 0)
        return Voters(rows, keys, self.metric, numbers_at(self.queries, places), self.k, True, ties)

    def weighted(self, weights: np.ndarray) -> "Voters":
        # `replace` would double the time of one row's vote.
        fields = self.rows, self.keys, self.metric, self.queries, self.k, self.include_ties
        return Voters(*fields, self.ties, self.offsets, weights)


def numbers_at(numbers: slice | np.ndarray, places: Any) -> Any:
    """`numbers[places]`, where a slice stands for its range."""
    return numbers.start + places if isinstance(numbers, slice) else numbers[places]
