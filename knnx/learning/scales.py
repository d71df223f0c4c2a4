"""From features to points: what the descent fits, and its gradient.

Each feature goes through a rising curve, whose height is its weight. The most relevant features
may then add a part of themselves to each other, which turns the axes.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from knnx.core.mixing import add_mixing_gradient, add_mixture
from knnx.core.pairs import add_point_gradient, pair_distances
from knnx.learning.curves import MAX_KNOTS, Curves, choose_knots
from knnx.learning.loss import Batch, Loss, vote_shares
from knnx.learning.moments import spread

FIRST_TREND = 0.7
MAX_MIXED = 16
# The precisions of normal priors. They matter less as the rows grow in number.
WEIGHT_PRECISION, SLOPE_PRECISION, MIXING_PRECISION = 3.0, 10.0, 100.0
RATE = 0.1
# Mixing has the most parameters, so a table with fewer rows learns it more slowly, in proportion.
MIXING_RATE, FULL_RATE_ROWS = 0.01, 5_000


class Parameters(NamedTuple):
    """All are 0 at the start. All but `mixing` are the logarithms of factors."""

    trend: np.ndarray  # one, for the trend's slope
    weights: np.ndarray  # one for each axis
    slopes: np.ndarray  # one for each segment of each axis's curve
    mixing: np.ndarray  # the part of each of the first axes that is added to each of them


class Scales:
    """Starts from straight lines, on which one standard deviation of a feature is its weight.

    The points have one axis for each feature, the heaviest first.
    """

    def __init__(self, features: np.ndarray, weights: np.ndarray) -> None:
        self._knots = [choose_knots(feature)[0] for feature in features.T]
        self._sources: list[int] = np.argsort(-weights, kind="stable").tolist()
        self._first_rises = np.zeros((len(weights), MAX_KNOTS + 1))
        slopes = weights / spread(features)
        for axis, source in enumerate(self._sources):
            knots = self._knots[source]
            self._first_rises[axis, 1 : len(knots)] = slopes[source] * np.diff(knots)
        self._lines = Curves.of(self._knots, self._own_curves(self._first_rises.cumsum(axis=1)))

    def start(self) -> Parameters:
        n_axes = len(self._sources)
        n_mixed = min(MAX_MIXED, n_axes)
        slopes, mixing = np.zeros_like(self._first_rises), np.zeros((n_mixed, n_mixed))
        return Parameters(np.zeros(1), np.zeros(n_axes), slopes, mixing)

    def locate(self, features: np.ndarray) -> np.ndarray:
        return self._lines.locate(features)

    def points(self, parameters: Parameters, positions: np.ndarray) -> np.ndarray:
        return _mixed(self._unmixed(parameters, positions), parameters.mixing)

    def curves(self, parameters: Parameters) -> Curves:
        """`points` as one map of the features."""
        heights = self._rises(parameters).cumsum(axis=1)
        curves = self._own_curves(heights)
        for (axis, output), part in np.ndenumerate(parameters.mixing):
            curves.append((self._sources[axis], output, part * heights[axis]))
        return Curves.of(self._knots, curves)

    def error(self, parameters: Parameters, loss: Loss, batch: Batch) -> tuple[float, Parameters]:
        """The error of the batch's votes, and its gradient with respect to the parameters."""
        unmixed, trend = self._unmixed(parameters, batch.positions), trend_slope(parameters)
        points, distances = _mixed(unmixed, parameters.mixing), np.empty(batch.neighbors.shape)
        pair_distances(points, batch.queries, batch.neighbors, distances)
        error = loss.error(batch, vote_shares(distances), trend)

        grad_point = np.zeros_like(points)
        add_point_gradient(points, batch.queries, batch.neighbors, error.grad_distance, grad_point)
        grad_mixing = np.zeros_like(parameters.mixing)
        add_mixing_gradient(unmixed, grad_point, grad_mixing)
        grad_unmixed = _mixed(grad_point, parameters.mixing.T)
        grad_height = self._lines.height_gradient(batch.positions, grad_unmixed)
        grad_height = grad_height.reshape(self._first_rises.shape)
        grad_rise = grad_height[:, ::-1].cumsum(axis=1)[:, ::-1]  # A rise lifts every later knot.
        grad_slope = grad_rise * self._rises(parameters)
        grad_trend = np.array([error.grad_trend * trend])
        return error.value, Parameters(grad_trend, grad_slope.sum(axis=1), grad_slope, grad_mixing)

    def _rises(self, parameters: Parameters) -> np.ndarray:
        return self._first_rises * np.exp(parameters.weights[:, None] + parameters.slopes)

    def _unmixed(self, parameters: Parameters, positions: np.ndarray) -> np.ndarray:
        heights = self._rises(parameters).cumsum(axis=1)
        return replace(self._lines, heights=heights.ravel()).at(positions)

    def _own_curves(self, heights: np.ndarray) -> list[tuple[int, int, np.ndarray]]:
        return [(source, axis, heights[axis]) for axis, source in enumerate(self._sources)]


def _mixed(rows: np.ndarray, mixing: np.ndarray) -> np.ndarray:
    mixed = rows.copy()
    add_mixture(rows, np.ascontiguousarray(mixing), mixed)
    return mixed


def trend_slope(parameters: Parameters) -> float:
    return float(FIRST_TREND * np.exp(parameters.trend[0]))


def prior_gradient(parameters: Parameters) -> Parameters:
    """It keeps the curves straight and unmixed, and the weights in proportion at any size."""
    return Parameters(
        np.zeros(1),
        WEIGHT_PRECISION * (parameters.weights - parameters.weights.mean()),
        SLOPE_PRECISION * parameters.slopes,
        MIXING_PRECISION * parameters.mixing,
    )


def learning_rates(n_rows: int) -> list[float]:
    """One for each field of `Parameters`."""
    return [RATE, RATE, RATE, MIXING_RATE * min(1, n_rows / FULL_RATE_ROWS)]
