"""What the descent fits: a weight and a rising curve for each feature, and the trend's slope.

The parameters are one vector of logarithms, all 0 at the start: a factor on the trend, one on
each feature's weight, and one on the slope of each segment of each curve.
"""

from dataclasses import replace

import numpy as np

from knnx.core.pairs import add_point_gradient, pair_distances
from knnx.learning.curves import MAX_KNOTS, Curves, choose_knots
from knnx.learning.loss import Batch, Loss, vote_shares
from knnx.learning.moments import spread

FIRST_TREND = 0.7
# The precisions of normal priors on the logarithms. They matter less as the rows grow in number.
WEIGHT_PRECISION, SLOPE_PRECISION = 3.0, 10.0


class Scales:
    """Starts from straight lines, on which one standard deviation of a feature is its weight."""

    def __init__(self, features: np.ndarray, weights: np.ndarray) -> None:
        knots = [choose_knots(feature)[0] for feature in features.T]
        self._first_rises = np.zeros((len(knots), MAX_KNOTS + 1))
        for rises, own, slope in zip(
            self._first_rises, knots, weights / spread(features), strict=True
        ):
            rises[1 : len(own)] = slope * np.diff(own)
        lines = self._first_rises.cumsum(axis=1)
        self._lines = Curves.of(knots, ((at, at, line) for at, line in enumerate(lines)))
        self.n_parameters = 1 + len(knots) + lines.size

    def locate(self, features: np.ndarray) -> np.ndarray:
        return self._lines.locate(features)

    def curves(self, parameters: np.ndarray) -> Curves:
        return replace(self._lines, heights=self._rises(parameters).cumsum(axis=1).ravel())

    def trend(self, parameters: np.ndarray) -> float:
        return float(FIRST_TREND * np.exp(parameters[0]))

    def error(
        self,
        parameters: np.ndarray,
        loss: Loss,
        batch: Batch,
        positions: np.ndarray,
        scores: np.ndarray,
    ) -> tuple[float, np.ndarray]:
        """The error of the batch's votes, and its gradient by the parameters."""
        curves, trend = self.curves(parameters), self.trend(parameters)
        points, distances = curves.at(positions), np.empty(batch.neighbors.shape)
        pair_distances(points, batch.queries, batch.neighbors, distances)
        error = loss.error(batch, vote_shares(distances), scores, trend)

        by_point = np.zeros_like(points)
        add_point_gradient(points, batch.queries, batch.neighbors, error.by_distance, by_point)
        by_height = curves.height_gradient(positions, by_point).reshape(self._first_rises.shape)
        by_rise = by_height[:, ::-1].cumsum(axis=1)[:, ::-1]  # A rise lifts every later knot.
        by_slope = by_rise * self._rises(parameters)
        return error.value, _joined(error.by_trend * trend, by_slope.sum(axis=1), by_slope)

    def prior_gradient(self, parameters: np.ndarray) -> np.ndarray:
        """It keeps the curves straight and the weights in proportion, whatever their size."""
        weights, slopes = self._split(parameters)
        return _joined(0, WEIGHT_PRECISION * (weights - weights.mean()), SLOPE_PRECISION * slopes)

    def _rises(self, parameters: np.ndarray) -> np.ndarray:
        weights, slopes = self._split(parameters)
        return self._first_rises * np.exp(weights[:, None] + slopes)

    def _split(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights, slopes = np.split(parameters[1:], [len(self._first_rises)])
        return weights, slopes.reshape(self._first_rises.shape)


def _joined(trend: float, weights: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    return np.concatenate([[trend], weights, slopes.ravel()])
