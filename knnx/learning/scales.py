"""From features to points: the distance that the descent fits, and its gradient.

Each feature goes through a rising curve, whose height is its weight. The most relevant features
may then add a part of themselves to each other, which turns the axes.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from knnx.learning.curves import MAX_KNOTS, Curves

MAX_MIXED = 16


class Shape(NamedTuple):
    """All are 0 at the start. All but `mixing` are the logarithms of factors."""

    weights: np.ndarray  # one for each axis
    slopes: np.ndarray  # one for each segment of each axis's curve
    mixing: np.ndarray  # the part of each of the first axes that is added to each of them


class Scales:
    """Starts from straight lines with these `slopes`, over each feature's `knots`.

    The points have an axis for each of the features `sources`.
    """

    def __init__(
        self, knots: Sequence[np.ndarray], slopes: np.ndarray, sources: Sequence[int]
    ) -> None:
        self._knots, self._sources = knots, sources
        self._first_rises = np.zeros((len(sources), MAX_KNOTS + 1))
        for axis, source in enumerate(sources):
            rises = slopes[source] * np.diff(knots[source])
            self._first_rises[axis, 1 : len(rises) + 1] = rises
        self._lines = Curves.of(knots, self._own_curves(self._first_rises.cumsum(axis=1)))

    def start(self) -> Shape:
        n_axes = len(self._sources)
        n_mixed = min(MAX_MIXED, n_axes)
        return Shape(np.zeros(n_axes), np.zeros_like(self._first_rises), np.zeros((n_mixed,) * 2))

    def unmixed(self, shape: Shape, positions: np.ndarray) -> np.ndarray:
        """`positions` are those of the features among their knots."""
        heights = self._rises(shape).cumsum(axis=1)
        return replace(self._lines, heights=heights.ravel()).at(positions)

    def curves(self, shape: Shape) -> Curves:
        """`unmixed` and `mixed` as one map of the features."""
        heights = self._rises(shape).cumsum(axis=1)
        curves = self._own_curves(heights)
        for (axis, output), part in np.ndenumerate(shape.mixing):
            curves.append((self._sources[axis], output, part * heights[axis]))
        return Curves.of(self._knots, curves)

    def gradient(
        self, shape: Shape, positions: np.ndarray, unmixed: np.ndarray, grad_point: np.ndarray
    ) -> Shape:
        n_mixed = len(shape.mixing)
        grad_mixing = unmixed[:, :n_mixed].T @ grad_point[:, :n_mixed]
        grad_height = self._lines.height_gradient(positions, mixed(grad_point, shape.mixing.T))
        grad_height = grad_height.reshape(self._first_rises.shape)
        grad_rise = grad_height[:, ::-1].cumsum(axis=1)[:, ::-1]  # A rise lifts every later knot.
        grad_slope = grad_rise * self._rises(shape)
        return Shape(grad_slope.sum(axis=1), grad_slope, grad_mixing)

    def _rises(self, shape: Shape) -> np.ndarray:
        return self._first_rises * np.exp(shape.weights[:, None] + shape.slopes)

    def _own_curves(self, heights: np.ndarray) -> list[tuple[int, int, np.ndarray]]:
        return [(source, axis, heights[axis]) for axis, source in enumerate(self._sources)]


def mixed(rows: np.ndarray, mixing: np.ndarray) -> np.ndarray:
    points = rows.copy()
    points[:, : len(mixing)] += rows[:, : len(mixing)] @ mixing
    return points
