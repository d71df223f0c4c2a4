"""From features to points: what the descent fits, and its gradient.

Each feature goes through a rising curve, whose height is its weight. The most relevant features
may then add a part of themselves to each other, which turns the axes.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from knnx.core.pairs import add_point_gradient, pair_distances
from knnx.learning.curves import MAX_KNOTS, Curves, choose_knots
from knnx.learning.loss import Batch, Loss, vote_shares
from knnx.learning.moments import spread

FIRST_TREND = 0.7
MAX_MIXED = 16
# The precisions of normal priors. They matter less as the rows grow in number.
WEIGHT_PRECISION, SLOPE_PRECISION, MIXING_PRECISION = 3.0, 10.0, 100.0
RATE = 0.15
# Mixing has the most parameters, so a table with fewer rows learns it more slowly, in proportion.
MIXING_RATE, FULL_RATE_ROWS = 0.01, 5_000


class Parameters(NamedTuple):
    """All are 0 at the start. All but `mixing` are the logarithms of factors."""

    trend: np.ndarray  # one, for the trend's slope
    weights: np.ndarray  # one for each feature
    slopes: np.ndarray  # one for each segment of each feature's curve
    mixing: np.ndarray  # the part of each mixed feature that is added to each one


class Scales:
    """Starts from straight lines, on which one standard deviation of a feature is its weight."""

    def __init__(self, features: np.ndarray, weights: np.ndarray) -> None:
        self._knots = [choose_knots(feature)[0] for feature in features.T]
        self._first_rises = np.zeros((len(weights), MAX_KNOTS + 1))
        for feature, slope in enumerate(weights / spread(features)):
            knots = self._knots[feature]
            self._first_rises[feature, 1 : len(knots)] = slope * np.diff(knots)
        lines = enumerate(self._first_rises.cumsum(axis=1))
        self._lines = Curves.of(self._knots, ((at, at, line) for at, line in lines))
        self._mixed = np.argsort(-weights, kind="stable")[:MAX_MIXED]

    def start(self) -> Parameters:
        shapes = 1, len(self._knots), self._first_rises.shape, (len(self._mixed),) * 2
        return Parameters(*map(np.zeros, shapes))

    def locate(self, features: np.ndarray) -> np.ndarray:
        return self._lines.locate(features)

    def points(self, parameters: Parameters, positions: np.ndarray) -> np.ndarray:
        return self._mix(self._unmixed(parameters, positions), parameters.mixing)

    def curves(self, parameters: Parameters) -> Curves:
        """`points` as one map of the features."""
        heights = self._rises(parameters).cumsum(axis=1)
        curves = [(at, at, own) for at, own in enumerate(heights)]
        for source, parts in zip(self._mixed, parameters.mixing, strict=True):
            for output, part in zip(self._mixed, parts, strict=True):
                curves.append((source, output, part * heights[source]))
        return Curves.of(self._knots, curves)

    def error(
        self,
        parameters: Parameters,
        loss: Loss,
        batch: Batch,
        positions: np.ndarray,
        scores: np.ndarray,
    ) -> tuple[float, Parameters]:
        """The error of the batch's votes, and its gradient by the parameters."""
        unmixed, trend = self._unmixed(parameters, positions), trend_slope(parameters)
        points, distances = self._mix(unmixed, parameters.mixing), np.empty(batch.neighbors.shape)
        pair_distances(points, batch.queries, batch.neighbors, distances)
        error = loss.error(batch, vote_shares(distances), scores, trend)

        by_point = np.zeros_like(points)
        add_point_gradient(points, batch.queries, batch.neighbors, error.by_distance, by_point)
        by_mixing = unmixed[:, self._mixed].T @ by_point[:, self._mixed]
        by_unmixed = self._mix(by_point, parameters.mixing.T)
        by_height = self._lines.height_gradient(positions, by_unmixed).reshape(len(self._knots), -1)
        by_rise = by_height[:, ::-1].cumsum(axis=1)[:, ::-1]  # A rise lifts every later knot.
        by_slope = by_rise * self._rises(parameters)
        by_trend = np.array([error.by_trend * trend])
        return error.value, Parameters(by_trend, by_slope.sum(axis=1), by_slope, by_mixing)

    def _rises(self, parameters: Parameters) -> np.ndarray:
        return self._first_rises * np.exp(parameters.weights[:, None] + parameters.slopes)

    def _unmixed(self, parameters: Parameters, positions: np.ndarray) -> np.ndarray:
        heights = self._rises(parameters).cumsum(axis=1)
        return replace(self._lines, heights=heights.ravel()).at(positions)

    def _mix(self, columns: np.ndarray, mixing: np.ndarray) -> np.ndarray:
        mixed = columns.copy()
        mixed[:, self._mixed] += columns[:, self._mixed] @ mixing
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
