"""Predict with what was learned, and say which rows made an answer."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from knnx.learning.comparables import Comparables, DistinctExamples
from knnx.learning.examples import Contents, Examples
from knnx.learning.learned import Learned
from knnx.learning.members import Estimate, Member, estimate
from knnx.learning.records import CopyFinder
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


class Part(NamedTuple):
    """What a member says of some of the queries, and its share of each one's answer."""

    member: Member
    queries: slice | np.ndarray
    shares: np.ndarray
    near: Neighbors
    found: Estimate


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
        records = learned.records
        self._copies = CopyFinder(records, examples.values[firsts]) if records.share else None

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
            for part in self._parts(values[rows], texts, k):
                scores[rows][part.queries] += part.shares[:, None] * part.found.scores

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
        for member, _, (share,), near, found in self._parts(values, contents, k):
            rows, weights, labels = self._by_row(near, found, score)
            weights *= share
            parts.append((rows, weights, weights * labels, weights * member.slope))
            trend = near.query_trends[0, outcome.trended == score].sum()
            rest += (share - weights.sum()) * (outcome.base[score] + member.slope * trend)
        all_rows, *amounts = map(np.concatenate, zip(*parts, strict=True))
        rows, places = np.unique(all_rows, return_inverse=True)
        weights, labels, slopes = (np.bincount(places, each) for each in amounts)
        kept = weights != 0
        rows, weights, labels, slopes = (each[kept] for each in (rows, weights, labels, slopes))
        return Contributions(rows, weights, labels / weights, slopes / weights, float(rest))

    def _parts(self, values: np.ndarray, contents: Contents, k: int) -> Iterator[Part]:
        learned, members, shares_left = self._learned, self._learned.members, np.ones(len(values))
        trends, *points = learned.encode(values, contents, members)
        if self._copies and len((copies := self._copies.find(values)).queries):
            copied, share = copies.queries, learned.records.share
            near = self._comparables[0].at(copies.places, points[0][copied], trends[copied])
            near.counts[copies.is_padding] = 0
            shares_left[copied] -= share
            yield self._part(members[0], copied, np.full(len(copied), share), near)
        for member, comparables, queries in zip(members, self._comparables, points, strict=True):
            near = comparables.near(queries, trends, member.rule.n_neighbors(k))
            yield self._part(member, slice(None), member.share * shares_left, near)

    def _part(
        self, member: Member, queries: slice | np.ndarray, shares: np.ndarray, near: Neighbors
    ) -> Part:
        found = estimate(near, member.rule, member.constants, member.slope, self._learned.outcome)
        return Part(member, queries, shares, near, found)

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
