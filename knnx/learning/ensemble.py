"""Predict with what was learned, and say which rows made an answer."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from knnx.learning.comparables import Comparables, DistinctExamples
from knnx.learning.examples import Contents, Examples
from knnx.learning.learned import Learned
from knnx.learning.members import Estimate, Member, estimate
from knnx.learning.rules import Neighbors
from knnx.search import for_each_range

QUERIES_PER_STEP, QUERIES_PER_REPORT = 256, 1 << 14


class Contributions(NamedTuple):
    """One score as `weights @ (labels + slopes * trend differences) + rest`, with tails aside."""

    rows: np.ndarray
    weights: np.ndarray
    labels: np.ndarray  # as scores
    slopes: np.ndarray
    rest: float  # the trend's own estimate, times the weight that the rows leave


class Ensemble:
    """`examples` are all the rows that vote, with any measurements on the learned scale."""

    def __init__(self, learned: Learned, examples: Examples, n_jobs: int | None) -> None:
        self._learned, self._targets, self._n_jobs = learned, examples.targets, n_jobs
        self._distinct = distinct = DistinctExamples.of(
            examples, examples.own_order(), learned.outcome.averages_labels
        )
        trends, *points = learned.encode(examples.values, examples.contents, learned.members)
        firsts = distinct.first_rows
        self._comparables = [
            Comparables(distinct, points.pop(0)[firsts], trends[firsts], member.rule.metric, n_jobs)
            for member in learned.members
        ]

    def scores(
        self,
        values: np.ndarray,
        contents: Contents,
        k: int,
        progress: Callable[[int, int], object] | None = None,
    ) -> np.ndarray:
        """A matrix with a row for each of `values`."""
        scores = np.zeros((len(values), len(self._learned.outcome.base)))

        def score(first: int, start: int, stop: int) -> None:
            rows = slice(first + start, first + stop)
            texts = {at: each[rows] for at, each in contents.items()}
            for member, _, found in self._estimates(values[rows], texts, k):
                scores[rows] += member.share * found.scores

        for first in range(0, len(values), QUERIES_PER_REPORT):
            n_queries = min(QUERIES_PER_REPORT, len(values) - first)
            for_each_range(partial(score, first), n_queries, QUERIES_PER_STEP, self._n_jobs)
            if progress:
                progress(first + n_queries, len(values))
        return scores + self._learned.beyond_trend(values)[:, None]

    def contributions(
        self, values: np.ndarray, contents: Contents, k: int, score: int
    ) -> Contributions:
        """To one of the scores of one row."""
        outcome, rest, parts = self._learned.outcome, 0.0, []
        for member, near, found in self._estimates(values, contents, k):
            rows, weights, labels = self._by_row(near, found, score)
            weights *= member.share
            parts.append((rows, weights, weights * labels, weights * member.slope))
            trend = near.query_trends[0, outcome.trended == score].sum()
            rest += (member.share - weights.sum()) * (outcome.base[score] + member.slope * trend)
        all_rows, *amounts = map(np.concatenate, zip(*parts, strict=True))
        rows, places = np.unique(all_rows, return_inverse=True)
        weights, labels, slopes = (np.bincount(places, each) for each in amounts)
        kept = weights != 0
        rows, weights, labels, slopes = (each[kept] for each in (rows, weights, labels, slopes))
        return Contributions(rows, weights, labels / weights, slopes / weights, float(rest))

    def _estimates(
        self, values: np.ndarray, contents: Contents, k: int
    ) -> Iterator[tuple[Member, Neighbors, Estimate]]:
        learned = self._learned
        trends, *points = learned.encode(values, contents, learned.members)
        for member, comparables, queries in zip(
            learned.members, self._comparables, points, strict=True
        ):
            rule = member.rule
            near = comparables.near(queries, trends, rule.n_neighbors(k), learned.match_factor)
            yield (
                member,
                near,
                estimate(near, rule, member.constants, member.slope, learned.outcome),
            )

    def _by_row(
        self, near: Neighbors, found: Estimate, score: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows in the neighbours' sets, with their weights and their labels as scores."""
        distinct, sets = self._distinct, near.places[0]
        starts, stops = distinct.starts[sets], distinct.starts[sets + 1]
        places = np.concatenate(list(map(np.arange, starts, stops)))
        owners = np.arange(len(sets)).repeat(stops - starts)
        weights, responses, gains = (
            np.broadcast_to(each, near.places.shape)[0, owners] for each in found.weighing
        )
        rows = distinct.rows[places]
        weights = weights * distinct.row_counts[places] / distinct.counts[sets[owners]]
        if not self._learned.outcome.averages_labels:
            return rows, weights, (responses == score).astype(np.float64)
        return rows, weights, responses + gains * (self._targets[rows] - near.labels[0, owners])
