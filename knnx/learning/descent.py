"""Fit one member: lower its loss on held-out rows by stochastic gradient descent."""

from typing import NamedTuple

import numpy as np

from knnx.learning.adam import Adam
from knnx.learning.comparables import Comparables, DistinctExamples
from knnx.learning.members import Member, estimate
from knnx.learning.outcomes import Outcome
from knnx.learning.rules import Neighbors, Rule
from knnx.learning.scales import Scales, Shape, mixed

STEPS_PER_SEARCH, BATCH_ROWS = 3, 300
RATE, CONSTANTS_RATE, SLOPE_RATE = 0.1, 0.15, 0.05
# Mixing has the most parameters, so a table with fewer rows learns it more slowly, in proportion.
MIXING_RATE, FULL_RATE_ROWS = 0.01, 5_000
# The precisions of normal priors. They matter less as the rows grow in number.
WEIGHT_PRECISION, SIZE_PRECISION, BEND_PRECISION, MIXING_PRECISION = 3.0, 0.5, 10.0, 100.0
CONSTANTS_PRECISION = 0.3


class Trial(NamedTuple):
    """One fold, with features that were fitted to its training rows alone.

    `targets`, `weights` and `drifts` are those of the `held_out` rows.
    """

    distinct: DistinctExamples
    held_out: np.ndarray
    positions: np.ndarray  # of every example's features, among their knots
    trends: np.ndarray  # of every example
    targets: np.ndarray
    weights: np.ndarray
    drifts: np.ndarray  # what the trend's tail in time adds to the scores


class Batch(NamedTuple):
    """Some held-out rows and their neighbours. `positions` has the neighbours, then the queries."""

    near: Neighbors
    positions: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    drifts: np.ndarray


class Parameters(NamedTuple):
    shape: Shape
    constants: np.ndarray  # the logarithms of factors on the rule's first ones
    slope: np.ndarray  # one; the same for the trend's slope

    @property
    def arrays(self) -> list[np.ndarray]:
        return [*self.shape, self.constants, self.slope]


class Descent:
    """A member in training. With a `first_slope` of 0 it never uses the trend."""

    def __init__(
        self,
        rule: Rule,
        scales: Scales,
        first_slope: float,
        outcome: Outcome,
        n_rows: int,
        n_searches: int,
        random: np.random.RandomState,
    ) -> None:
        self._rule, self._scales, self._outcome = rule, scales, outcome
        self._first_slope, self._n_rows, self._random = first_slope, n_rows, random
        self._first_constants = rule.first_constants(outcome.is_logistic)
        constants = np.zeros_like(self._first_constants)
        self.parameters = Parameters(scales.start(), constants, np.zeros(1))
        mixing_rate = MIXING_RATE * min(1, n_rows / FULL_RATE_ROWS)
        rates = RATE, RATE, mixing_rate, CONSTANTS_RATE, SLOPE_RATE
        self._optimizers = [Adam(rate, n_searches * STEPS_PER_SEARCH) for rate in rates]

    def train(self, trial: Trial) -> None:
        """One search, and some steps on what it found."""
        chosen = self._random.permutation(len(trial.held_out))[:BATCH_ROWS]
        batch = self.batch(trial, chosen)
        for _ in range(STEPS_PER_SEARCH):
            _, gradients = self.loss(batch)
            for values, optimizer, gradient, prior in zip(
                self.parameters.arrays, self._optimizers, gradients, self._priors(), strict=True
            ):
                values -= optimizer.step(gradient + prior / self._n_rows)

    def held_out_scores(self, trial: Trial, chosen: np.ndarray) -> np.ndarray:
        near = self._near(trial, chosen, self._rule.n_neighbors())
        found = estimate(near, self._rule, self._constants, self._slope, self._outcome)
        return found.scores + trial.drifts[chosen, None]

    def member(self) -> Member:
        curves = self._scales.curves(self.parameters.shape)
        return Member(self._rule, curves, self._constants, self._slope)

    def batch(self, trial: Trial, chosen: np.ndarray) -> Batch:
        """Keeps only the rows that are named, so that a long table makes a step no slower."""
        near = self._near(trial, chosen, self._rule.n_neighbors(in_training=True))
        is_named = np.zeros(len(near.points), bool)
        is_named[near.places] = True
        near = near._replace(places=(is_named.cumsum(dtype=np.intp) - 1)[near.places])
        rows = np.append(trial.distinct.first_rows[is_named], trial.held_out[chosen])
        weights = trial.weights[chosen] / trial.weights[chosen].sum()
        return Batch(
            near, trial.positions[rows], trial.targets[chosen], weights, trial.drifts[chosen]
        )

    def loss(self, batch: Batch) -> tuple[float, list[np.ndarray]]:
        """Also its gradient for each of the parameters' arrays."""
        rule, outcome, shape = self._rule, self._outcome, self.parameters.shape
        constants, slope = self._constants, self._slope
        unmixed = self._scales.unmixed(shape, batch.positions)
        points, queries = np.split(mixed(unmixed, shape.mixing), [-len(batch.targets)])
        near = batch.near._replace(points=points, queries=queries)
        scores, weighing, trend_gaps = estimate(near, rule, constants, slope, outcome)
        loss = outcome.loss(scores + batch.drifts[:, None], batch.targets, batch.weights)

        grad_trend = slope * loss.grad_score[:, outcome.trended]
        grad_weight = outcome.grad_weight(loss.grad_score, weighing.responses)
        grad_weight -= np.einsum("qt,qkt->qk", grad_trend, near.trends)
        gradients = rule.gradients(near, constants, weighing, grad_weight)
        grad_point = np.concatenate([gradients.points, gradients.queries])
        grad_shape = self._scales.gradient(shape, batch.positions, unmixed, grad_point)
        grad_slope = np.array([(grad_trend * trend_gaps).sum()])
        return loss.value, [*grad_shape, gradients.constants, grad_slope]

    def _near(self, trial: Trial, chosen: np.ndarray, k: int) -> Neighbors:
        shape = self.parameters.shape
        known, asked = trial.distinct.first_rows, trial.held_out[chosen]
        points, queries = (
            mixed(self._scales.unmixed(shape, trial.positions[rows]), shape.mixing)
            for rows in (known, asked)
        )
        comparables = Comparables(trial.distinct, points, trial.trends[known], self._rule.metric)
        return comparables.near(queries, trial.trends[asked], k)

    @property
    def _constants(self) -> np.ndarray:
        return self._first_constants * np.exp(self.parameters.constants)

    @property
    def _slope(self) -> float:
        return float(self._first_slope * np.exp(self.parameters.slope[0]))

    def _priors(self) -> list[np.ndarray]:
        """Their gradients. They keep the curves straight and unmixed, and the weights alike."""
        (weights, slopes, mixing), constants, slope = self.parameters
        size = weights.mean()
        return [
            WEIGHT_PRECISION * (weights - size) + SIZE_PRECISION * size,
            BEND_PRECISION * slopes,
            MIXING_PRECISION * mixing,
            CONSTANTS_PRECISION * constants,
            slope,
        ]
