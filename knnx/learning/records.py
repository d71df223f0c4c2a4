"""Rows that are the same record as a query, though they may differ in a date or a place.

Copies stay in one fold, so the descent cannot learn how far to trust them. A query's copies
therefore vote once more, under the first member's distance, and get a share of the answer.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from knnx.hashing import row_hashes
from knnx.learning.examples import Examples
from knnx.learning.members import Member, estimate
from knnx.learning.outcomes import Outcome
from knnx.learning.rules import Neighbors

NEARLY_ALWAYS = 0.9
MAX_COPIES = 16  # More distinct rows with one key are a kind of row, and no record.
DOUBTFUL_PAIRS = 5  # Copies get at most n / (n + this) of an answer, where n pairs were tested.
N_SHARES_TRIED = 50


@dataclass(frozen=True, eq=False)
class Records:
    """Rows that are equal in the `columns` are one record, and get this `share` of its answers."""

    columns: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    share: float = 0.0

    def keys(self, values: np.ndarray) -> np.ndarray:
        return row_hashes(values[:, self.columns])


class Copies(NamedTuple):
    queries: np.ndarray  # those that have any
    places: np.ndarray  # MAX_COPIES for each, so that its sums have the same bits in any batch
    is_padding: np.ndarray


class CopyFinder:
    """Among the rows `values`, which are distinct."""

    def __init__(self, records: Records, values: np.ndarray) -> None:
        self._records, keys = records, records.keys(values)
        self._order = keys.argsort(kind="stable")
        self._keys = keys[self._order]

    def find(self, queries: np.ndarray) -> Copies:
        keys = self._records.keys(queries)
        starts = self._keys.searchsorted(keys)
        sizes = self._keys.searchsorted(keys, "right") - starts
        (copied,) = np.nonzero((sizes > 0) & (sizes <= MAX_COPIES))
        steps, starts, sizes = np.arange(MAX_COPIES), starts[copied, None], sizes[copied, None]
        return Copies(copied, self._order[starts + steps % sizes], steps >= sizes)


def fit_records(
    examples: Examples,
    trends: np.ndarray,
    vote: Member,
    outcome: Outcome,
    tested: np.ndarray,
    scores: np.ndarray,
) -> Records:
    """The `tested` rows had these `scores` without their copies. Would one copy have helped?"""
    if examples.groups is None:
        return Records()
    columns = _key_columns(examples.values, examples.groups)
    partners = _partners(Records(columns).keys(examples.values))[tested]
    has_partner = partners != tested
    rows, partners, scores = tested[has_partner], partners[has_partner, None], scores[has_partner]
    if not len(rows):
        return Records()
    near = Neighbors(
        points=np.zeros((1, 1)),
        queries=np.zeros((len(rows), 1)),
        places=np.zeros_like(partners),
        labels=examples.targets[partners],
        counts=np.ones(partners.shape),
        trends=trends[partners],
        query_trends=trends[rows],
    )
    changes = estimate(near, vote.rule, vote.constants, vote.slope, outcome).scores - scores
    targets, weights = examples.targets[rows], examples.weights[rows] / examples.weights[rows].sum()
    shares = np.linspace(0, len(rows) / (len(rows) + DOUBTFUL_PAIRS), N_SHARES_TRIED)
    best = min(shares, key=lambda it: outcome.loss(scores + it * changes, targets, weights).value)
    return Records(columns, float(best))


def _key_columns(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Those in which a group's rows are equal, if they also tell the groups apart. Else all."""
    rows, partners = _one_pair_each(groups)
    cells = np.fmin(values, np.inf)  # so that gaps are equal
    n_equal = (cells[rows] == cells[partners]).sum(axis=0)
    columns = np.flatnonzero(n_equal >= NEARLY_ALWAYS * len(rows)).astype(np.int64)
    if len(columns):
        rows, partners = _one_pair_each(Records(columns).keys(values))
        if np.sum(groups[rows] == groups[partners]) >= NEARLY_ALWAYS * len(rows):
            return columns
    return np.arange(values.shape[1], dtype=np.int64)


def _one_pair_each(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two rows for each key that repeats."""
    rows = np.unique(keys, return_index=True)[1]
    partners = _partners(keys)[rows]
    return rows[partners != rows], partners[partners != rows]


def _partners(keys: np.ndarray) -> np.ndarray:
    """For each row, the next with its key, going round. A row with no other gets itself."""
    order = keys.argsort(kind="stable")
    ordered, partners = keys[order], np.empty_like(order)
    following = np.arange(1, len(keys) + 1)
    is_last = following == ordered.searchsorted(ordered, "right")
    partners[order] = order[np.where(is_last, ordered.searchsorted(ordered), following)]
    return partners
