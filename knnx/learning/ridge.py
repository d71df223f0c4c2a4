"""Ridge regression, linear or logistic, in which each block of terms has a penalty of its own.

The penalties are those under which the labels are likeliest, by MacKay's rule: a block's slopes
have the variance of their sum of squares over their degrees of freedom. Everything is solved by
conjugate gradients, so sparse terms take time in proportion to their cells.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.special import expit

from knnx.learning.examples import Fold

MAX_EXACT_TERMS = 1_000  # Inverting them takes time in proportion to the cube of this.
PENALTY_ROUNDS, NEWTON_ROUNDS, STEPS_PER_ROUND, MAX_STEPS = 7, 5, 6, 25
TOLERANCE = 2e-6  # Solving stops once a step gains less than this share of the sum of squares.
LOGISTIC_VARIANCE = 4.0  # stands for the labels' variance, on the scale of log-odds
LONGEST_STEP, LEAST_CURVATURE = 4.0, 1e-3  # so that Newton's method cannot overshoot
LEAST_NOISE, LEAST_VARIANCE = 1e-4, 1e-8  # as shares of the labels' variance
INTERCEPT_PENALTY = 1e-3
# The trend takes this share of the variance between many levels. What it leaves of a rare level,
# the neighbours pass on to similar ones, such as the next town.
LEVELS_SHARE = 0.2
FAMILY_FREEDOM = 1.0  # the degrees of freedom for which its family's variance counts in a block's


class Family(IntEnum):
    """Blocks of a family are drawn towards the same penalty."""

    LINES = 0
    BENDS = 1
    FEW_LEVELS = 2
    VALUES = 3
    MANY_LEVELS = 4
    CONTENTS = 5

    @property
    def first_variance(self) -> float:
        """Of a slope, as a share of the labels'."""
        return 0.1 if self >= Family.MANY_LEVELS else 0.01


class Block(NamedTuple):
    terms: np.ndarray | csr_array  # float32, with a row for each example
    family: Family


class Slopes(NamedTuple):
    """All have a column for each outcome."""

    intercepts: np.ndarray
    by_block: list[np.ndarray]
    fitted: np.ndarray  # for every row, held out or not


class Design:
    """All the terms as one matrix: an intercept, the dense blocks, and then the sparse ones."""

    def __init__(self, blocks: Sequence[Block], n_rows: int) -> None:
        order = sorted(range(len(blocks)), key=lambda at: isinstance(blocks[at].terms, csr_array))
        parts = [blocks[at].terms for at in order]
        dense = [each for each in parts if isinstance(each, np.ndarray)]
        self.dense = np.hstack([np.ones((n_rows, 1), np.float32), *dense])
        empty = csr_array((n_rows, 0), dtype=np.float32)
        self.sparse = hstack([empty, *parts[len(dense) :]], format="csr")
        self.n_dense = self.dense.shape[1]
        self.n_exact = self.n_dense if self.n_dense <= MAX_EXACT_TERMS else 1
        # Each term's block, the intercept aside.
        self.owners = np.repeat(order, [each.shape[1] for each in parts])
        self.families = np.array([block.family for block in blocks])
        ends = 1 + np.cumsum([each.shape[1] for each in parts])
        places = {
            at: slice(end - blocks[at].terms.shape[1], end)
            for at, end in zip(order, ends, strict=True)
        }
        self.places = [places[at] for at in range(len(blocks))]

    def times(self, slopes: np.ndarray) -> np.ndarray:
        return self.dense @ slopes[: self.n_dense] + self.sparse @ slopes[self.n_dense :]

    def transpose_times(self, columns: np.ndarray) -> np.ndarray:
        return np.concatenate([self.dense.T @ columns, self.sparse.T @ columns])

    def curvature(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weighted products of the exact terms with each other, and of the others' squares."""
        exact = self.dense[:, : self.n_exact] * np.sqrt(weights)[:, None]
        dense_squares = weights @ np.square(self.dense[:, self.n_exact :])
        squares = np.concatenate([dense_squares, self.sparse.power(2).T @ weights])
        return (exact.T @ exact).astype(np.float64), squares


class Equations:
    """A design under some penalties, with an approximate inverse that speeds their solution."""

    def __init__(
        self, design: Design, curvature: tuple[np.ndarray, np.ndarray], penalties: np.ndarray
    ) -> None:
        self.design, (products, squares), n_exact = design, curvature, design.n_exact
        self.penalties = np.append(INTERCEPT_PENALTY, penalties).astype(np.float32)[:, None]
        # Rounding in float32 must not make the products' matrix indefinite.
        added = np.maximum(self.penalties[:n_exact, 0], 1e-5 * products.diagonal())
        inverse = np.linalg.inv(products + np.diag(added))
        self.exact_freedoms = 1 - added * inverse.diagonal()
        self._inverse = inverse.astype(np.float32)
        self._scales = 1 / (squares[:, None] + self.penalties[n_exact:])

    def solve(
        self, weights: np.ndarray, responses: np.ndarray, slopes: np.ndarray, max_steps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """From these `slopes` on, a weighted fit for each column; and the fitted values."""
        design, tiny = self.design, np.finfo(np.float32).tiny
        fitted, enough = design.times(slopes), TOLERANCE * (weights * responses**2).sum(axis=0)
        downhill = design.transpose_times(weights * (responses - fitted)) - self.penalties * slopes
        direction = self._divided(downhill)
        descent = (downhill * direction).sum(axis=0)
        for _ in range(max_steps):
            change = design.times(direction)
            bending = design.transpose_times(weights * change) + self.penalties * direction
            step = descent / np.maximum((direction * bending).sum(axis=0), tiny)
            slopes, fitted = slopes + step * direction, fitted + step * change
            if (step * descent <= enough).all():
                break
            downhill -= step * bending
            steepest, previous = self._divided(downhill), descent
            descent = (downhill * steepest).sum(axis=0)
            direction = steepest + descent / np.maximum(previous, tiny) * direction
        return slopes, fitted

    def _divided(self, gradient: np.ndarray) -> np.ndarray:
        exact, others = np.split(gradient, [self.design.n_exact])
        return np.concatenate([self._inverse @ exact, self._scales * others])


def ridge_slopes(
    design: Design,
    outcomes: np.ndarray,
    base: np.ndarray,
    is_logistic: bool,
    weights: np.ndarray,
    folds: Sequence[Fold],
) -> list[Slopes]:
    """Those of each fold's training rows, and last those of all rows. They add to `base`."""
    outcomes, base, weights = (each.astype(np.float32) for each in (outcomes, base, weights))
    equations, slopes = _choose_penalties(design, outcomes, base, is_logistic, weights)

    n_fits = len(folds) + 1
    used = np.zeros((len(weights), n_fits), np.float32)
    used[:, -1] = weights
    for at, fold in enumerate(folds):
        used[fold.training, at] = weights[fold.training]
    used = used.repeat(outcomes.shape[1], axis=1)
    # A fold starts from nothing, or what it holds out would linger in its slopes.
    slopes = np.hstack([np.zeros_like(slopes)] * len(folds) + [slopes])
    outcomes, base, fitted = np.tile(outcomes, n_fits), np.tile(base, n_fits), design.times(slopes)
    n_rounds, n_steps = (NEWTON_ROUNDS, STEPS_PER_ROUND) if is_logistic else (1, MAX_STEPS)
    for _ in range(n_rounds):
        curvatures, responses = _least_squares(outcomes, base, fitted, is_logistic)
        slopes, fitted = equations.solve(used * curvatures, responses, slopes, n_steps)
    return [
        Slopes(each[0], [each[place] for place in design.places], values)
        for each, values in zip(np.hsplit(slopes, n_fits), np.hsplit(fitted, n_fits), strict=True)
    ]


def _least_squares(
    outcomes: np.ndarray, base: np.ndarray, fitted: np.ndarray, is_logistic: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and responses whose least squares is the next step of Newton's method."""
    if not is_logistic:
        return np.ones_like(fitted), outcomes - base
    chances = expit(base + fitted)
    errors = outcomes - chances
    curvatures = np.maximum(chances * (1 - chances), np.abs(errors) / LONGEST_STEP)
    curvatures = np.maximum(curvatures, LEAST_CURVATURE)
    return curvatures, fitted + errors / curvatures


def _choose_penalties(
    design: Design, outcomes: np.ndarray, base: np.ndarray, is_logistic: bool, weights: np.ndarray
) -> tuple[Equations, np.ndarray]:
    """Also the slopes of all rows."""
    n_rows, n_outcomes = outcomes.shape
    size = LOGISTIC_VARIANCE if is_logistic else float(outcomes.var(axis=0).mean()) or 1.0
    variances = size * np.array([Family(each).first_variance for each in design.families])
    noise = 1.0 if is_logistic else size / 2
    # How closely a block follows random signs is, on average, its degrees of freedom (Hutchinson).
    signs = np.random.RandomState(0).choice([-1, 1], (n_rows, 1)).astype(np.float32)
    slopes = np.zeros((1 + len(design.owners), n_outcomes + 1), np.float32)
    fitted = np.zeros((n_rows, n_outcomes + 1), np.float32)
    for n_done in range(PENALTY_ROUNDS):
        curvatures, responses = _least_squares(outcomes, base, fitted[:, :-1], is_logistic)
        counts = curvatures[:, :1] * weights[:, None]
        if is_logistic or not n_done:
            curvature = design.curvature(counts[:, 0])
            probe = design.transpose_times(np.sqrt(counts) * signs)[:, 0]
        equations = Equations(design, curvature, noise / variances[design.owners])
        goals = np.hstack([responses, signs / np.sqrt(counts)])
        slopes, fitted = equations.solve(counts, goals, slopes, STEPS_PER_ROUND)

        freedoms = np.append(equations.exact_freedoms, (probe * slopes[:, -1])[design.n_exact :])
        squares = np.square(slopes[:, :-1]).mean(axis=1)
        variances = _slope_variances(design, squares[1:], freedoms[1:], n_rows)
        variances = np.maximum(variances, LEAST_VARIANCE * size)
        if not is_logistic:
            left = max(weights.sum() - freedoms.sum(), weights.sum() / 10)
            unexplained = (counts * np.square(responses - fitted[:, :-1])).mean(axis=1).sum()
            noise = max(unexplained / left, LEAST_NOISE * size)
    variances[design.families == Family.MANY_LEVELS] *= LEVELS_SHARE
    return Equations(design, curvature, noise / variances[design.owners]), slopes[:, :-1]


def _slope_variances(
    design: Design, squares: np.ndarray, freedoms: np.ndarray, n_rows: int
) -> np.ndarray:
    """For each block."""
    families = design.families
    squares = np.bincount(design.owners, squares, len(families))
    freedoms = np.bincount(design.owners, freedoms, len(families))
    family_freedoms = np.maximum(np.bincount(families, freedoms), 0.01)
    pooled = (np.bincount(families, squares) / family_freedoms)[families]
    own = (squares + FAMILY_FREEDOM * pooled) / (np.maximum(freedoms, 0) + FAMILY_FREEDOM)
    if design.n_dense <= min(MAX_EXACT_TERMS, n_rows / 2):
        return own
    # Among very many columns, a penalty for each would pick those that fit by chance.
    return np.where(families <= Family.VALUES, pooled, own)
