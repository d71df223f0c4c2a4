"""The rows that may vote, with equal rows as one, and the search among them."""

from dataclasses import dataclass

import numpy as np

from knnx.learning.examples import Examples
from knnx.learning.rules import Neighbors
from knnx.search import StaticIndex, resolve_metric


@dataclass(frozen=True, eq=False)
class DistinctExamples:
    """However many equal rows there are, they all vote, and take one place among the k.

    Set i holds `rows[starts[i]:starts[i + 1]]`. The sets' order owes nothing to the rows'.

    Attributes
    ----------
    row_counts : for how much each of `rows` counts. Copies within a group share one count.
    labels, counts : each set's mean label or its one class, and its total count.
    """

    rows: np.ndarray
    row_counts: np.ndarray
    starts: np.ndarray
    labels: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, examples: Examples, rows: np.ndarray, averages_labels: bool) -> "DistinctExamples":
        """`rows` are some of the examples, in their `own_order`."""
        hashes, targets, counts = (
            examples.hashes[rows],
            examples.targets[rows],
            examples.weights[rows],
        )
        is_first = np.append(True, hashes[1:] != hashes[:-1])
        if not averages_labels:
            is_first[1:] |= targets[1:] != targets[:-1]
        firsts, sets = np.flatnonzero(is_first), is_first.cumsum() - 1
        if examples.groups is not None:
            groups = np.unique(examples.groups[rows], return_inverse=True)[1]
            _, copies, sizes = np.unique(
                sets * len(rows) + groups, return_inverse=True, return_counts=True
            )
            counts = counts / sizes[copies]
        totals = np.add.reduceat(counts, firsts)
        labels = targets[firsts]
        if averages_labels:
            labels = np.add.reduceat(counts / totals[sets] * targets, firsts)
        return cls(rows, counts, np.append(firsts, len(rows)), labels, totals)

    @property
    def first_rows(self) -> np.ndarray:
        return self.rows[self.starts[:-1]]


class Comparables:
    """Distinct examples under one member's distance. `points` and `trends` have a row for each."""

    def __init__(
        self,
        distinct: DistinctExamples,
        points: np.ndarray,
        trends: np.ndarray,
        metric: str,
        n_jobs: int | None = 1,
    ) -> None:
        self._distinct, self._points, self._trends = distinct, points, trends
        self._index = StaticIndex(points, resolve_metric(metric), n_jobs, may_keep=True)

    def near(self, queries: np.ndarray, query_trends: np.ndarray, k: int) -> Neighbors:
        places = self._index.nearest_keys(queries, min(k, len(self._points)), 1)[1]
        return self.at(np.ascontiguousarray(places), queries, query_trends)

    def at(self, places: np.ndarray, queries: np.ndarray, query_trends: np.ndarray) -> Neighbors:
        labels, counts = self._distinct.labels[places], self._distinct.counts[places]
        trends = self._trends[places]
        return Neighbors(self._points, queries, places, labels, counts, trends, query_trends)
