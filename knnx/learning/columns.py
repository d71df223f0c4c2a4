"""How one column of the table is coded.

A code is a curve of the column: a height for each knot and one for a gap. Codes are handed over
as the rows of a matrix.
"""

from typing import Protocol

import numpy as np

from knnx.learning.curves import choose_knots
from knnx.learning.moments import spread

MAX_FLAGGED_LEVELS = 4  # A category with more is coded by its levels' mean outcomes.
MAX_BASIS_LEVELS = 64  # Rarer levels play no part in the linear scores.
RAMP_HEIGHT = 0.25  # The lower it is, the more the ridge penalty resists a bend.
PRIOR_ROWS = 20  # A level's mean counts this many more rows, all of the overall mean.


class Column(Protocol):
    """`basis` holds the codes of which the linear scores are sums."""

    knots: np.ndarray
    basis: np.ndarray

    def codes(self, outcomes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The column's own features, learned from the centred `outcomes` of `rows` alone."""


class NumberColumn:
    """Halfway between the rank and the value. A gap is the median, and has a flag.

    With `may_bend`, the basis also has a ramp from each knot to the next.
    """

    def __init__(self, values: np.ndarray, may_bend: bool) -> None:
        gaps = np.isnan(values)
        known = np.zeros(1) if gaps.all() else values[~gaps]
        self.knots, ranks = choose_knots(known)
        size = np.abs(self.knots).max() or 1  # Dividing by it keeps squares from overflowing.
        knots, known = self.knots / size, known / size
        rank = (ranks - ranks[0]) / spread(np.interp(known, knots, ranks))
        value = (knots - knots[0]) / spread(known - knots[0])
        ramps = list(np.tri(len(knots)).T[1:]) if may_bend and len(knots) > 2 else []
        median = np.median(known)
        rank, value, *ramps = (
            np.append(heights, np.interp(median, knots, heights))
            for heights in (rank, value, *ramps)
        )
        gap_flags = [np.append(np.zeros(len(knots)), 1)] if gaps.any() else []
        self._codes = np.array([(rank + value) / 2, *gap_flags])
        lines = [rank / np.sqrt(2), value / np.sqrt(2)]
        self.basis = np.array([*lines, *(RAMP_HEIGHT * ramp for ramp in ramps), *gap_flags])

    def codes(self, outcomes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self._codes


class CategoryColumn:
    """A flag for each of a few levels, or else each level's mean outcomes.

    A gap is one more level. A level that the rows lack gets the rows' mean code.
    """

    def __init__(self, values: np.ndarray) -> None:
        # The two outer knots stand for every level below 0 or above those seen.
        self.knots = np.arange(-1, np.fmax.reduce(values, initial=-1) + 2)
        self._slots = np.nan_to_num(values.clip(-1) + 1, nan=len(self.knots)).astype(np.intp)
        counts = np.bincount(self._slots, minlength=len(self.knots) + 1)
        self._n_levels = np.count_nonzero(counts)
        commonest = np.argsort(-counts, kind="stable")[: min(self._n_levels, MAX_BASIS_LEVELS)]
        flags = commonest[:, None] == np.arange(len(counts))
        self.basis = np.where(counts > 0, flags, counts[commonest, None] / len(values))

    def codes(self, outcomes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if self._n_levels <= 2:
            return self.basis[:1]
        if self._n_levels <= MAX_FLAGGED_LEVELS:
            return self.basis
        slots, n_slots = self._slots[rows], len(self.knots) + 1
        sums = [np.bincount(slots, outcome[rows], n_slots) for outcome in outcomes.T]
        return np.array(sums) / (np.bincount(slots, minlength=n_slots) + PRIOR_ROWS)
