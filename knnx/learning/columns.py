"""How one number or category is coded for the distance, and which terms it gives the trend.

A code is a curve of the column: a height for each knot and one for a gap. Codes are handed over
as the rows of a matrix.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from knnx.learning.curves import Curves, choose_knots
from knnx.learning.moments import spread
from knnx.learning.ridge import Block, Family

MAX_FLAGGED_LEVELS = 4  # A category with more is coded by its levels' mean outcomes.
MAX_DENSE_LEVELS = 32
RAMP_HEIGHT = 0.25  # The lower it is, the more the ridge penalty resists a bend.
PRIOR_ROWS = 20  # A level's mean counts this many more rows, all of the overall mean.
# Random codes keep apart two levels with the same mean. They start with less weight than others.
N_RANDOM_CODES, RANDOM_EMPHASIS = 2, 0.5


class Column(Protocol):
    """`emphasis` is a factor on the first weight of each code."""

    knots: np.ndarray
    blocks: list[Block]
    emphasis: list[float]

    def codes(self, outcomes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The column's own features, learned from the centred `outcomes` of `rows` alone."""

    def trends(self, slopes: Sequence[np.ndarray]) -> np.ndarray:
        """The column's part of each trend, from the slopes of its blocks."""


class NumberColumn:
    """Halfway between the rank and the value. A gap is the median, and has a flag.

    With `may_bend`, the trend also has a ramp from each knot to the next.
    """

    def __init__(self, values: np.ndarray, may_bend: bool) -> None:
        gaps = np.isnan(values)
        known = np.zeros(1) if gaps.all() else values[~gaps]
        self.knots, ranks = choose_knots(known)
        size = np.abs(self.knots).max() or 1  # Dividing by it keeps squares from overflowing.
        knots, known = self.knots / size, known / size
        rank, value = (
            (heights - heights[0]) / spread(np.interp(known, knots, heights - heights[0]))
            for heights in (ranks, _with_short_tails(knots, known))
        )
        ramps = list(np.tri(len(knots)).T[1:]) if may_bend and len(knots) > 2 else []
        median = np.median(known)
        rank, value, *ramps = (
            np.append(heights, np.interp(median, knots, heights))
            for heights in (rank, value, *ramps)
        )
        gap_flags = [np.append(np.zeros(len(knots)), 1)] if gaps.any() else []
        self._codes = np.array([(rank + value) / 2, *gap_flags])
        self.emphasis = [1.0] * len(self._codes)

        lines = [rank / np.sqrt(2), value / np.sqrt(2)]
        basis = np.array([*lines, *(RAMP_HEIGHT * ramp for ramp in ramps), *gap_flags])
        curves = [(0, term, heights) for term, heights in enumerate(basis)]
        terms = Curves.of([self.knots], curves)(values[:, None])
        means = terms.mean(axis=0)
        self._basis, terms = basis - means[:, None], (terms - means).astype(np.float32)
        self.blocks = [Block(terms[:, : len(lines)], Family.LINES)]
        if len(basis) > len(lines):
            self.blocks.append(Block(terms[:, len(lines) :], Family.BENDS))

    def codes(self, outcomes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self._codes

    def trends(self, slopes: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(slopes).T @ self._basis


def _with_short_tails(knots: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The knots, drawn in like logs outside the usual range, so that no outlier sets a slope."""
    low, high = np.quantile(np.unique(known), [0.1, 0.9])
    margin = (high - low) / 4
    if margin < np.finfo(float).eps:
        return knots
    inside = knots.clip(low - margin, high + margin)
    return inside + margin * np.arcsinh((knots - inside) / margin)


class CategoryColumn:
    """A flag for each of a few levels, or else each level's mean outcomes and a random place.

    A gap is one more level. A level that the rows lack gets the rows' mean code.
    """

    def __init__(self, values: np.ndarray, n_outcomes: int, seed: int) -> None:
        # The two outer knots stand for every level below 0 or above those seen.
        self.knots = np.arange(-1, np.fmax.reduce(values, initial=-1) + 2)
        self._slots = np.nan_to_num(values.clip(-1) + 1, nan=len(self.knots)).astype(np.intp)
        self._counts = np.bincount(self._slots, minlength=len(self.knots) + 1)
        self._seen = np.flatnonzero(self._counts)
        self._shares = self._counts[self._seen] / len(values)
        self.blocks = [self._flag_terms()]
        self._has_means = len(self._seen) > MAX_FLAGGED_LEVELS
        if self._has_means:
            places = np.random.RandomState(seed).normal(size=(N_RANDOM_CODES, len(self._seen)))
            self.emphasis = [n_outcomes**-0.5] * n_outcomes + [RANDOM_EMPHASIS] * N_RANDOM_CODES
        else:
            places = np.eye(len(self._seen))[: 1 if len(self._seen) <= 2 else None]
            self.emphasis = [1.0] * len(places)
        self._places = self._by_slot(places)

    def codes(self, outcomes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if not self._has_means:
            return self._places
        slots, n_slots = self._slots[rows], len(self._counts)
        sums = [np.bincount(slots, outcome[rows], n_slots) for outcome in outcomes.T]
        means = np.array(sums) / (np.bincount(slots, minlength=n_slots) + PRIOR_ROWS)
        return np.concatenate([means, self._places])

    def trends(self, slopes: Sequence[np.ndarray]) -> np.ndarray:
        return self._by_slot(slopes[0].T)

    def _flag_terms(self) -> Block:
        levels = self._seen.searchsorted(self._slots)
        flags = csr_array((np.ones(len(levels), np.float32), levels, np.arange(len(levels) + 1)))
        if len(self._seen) <= MAX_DENSE_LEVELS:
            return Block(flags.toarray(), Family.FEW_LEVELS)
        return Block(flags, Family.MANY_LEVELS)

    def _by_slot(self, by_level: np.ndarray) -> np.ndarray:
        heights = (by_level @ self._shares)[:, None].repeat(len(self._counts), axis=1)
        heights[:, self._seen] = by_level
        return heights


class RepeatedValues(CategoryColumn):
    """The levels of a number, which is in the distance already. Each may stray from its curve."""

    def __init__(self, values: np.ndarray) -> None:
        super().__init__(values, n_outcomes=1, seed=0)
        self.blocks = [Block(csr_array(self.blocks[0].terms), Family.VALUES)]
        self.emphasis = []

    def codes(self, outcomes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.empty((0, len(self.knots) + 1))
