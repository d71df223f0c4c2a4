"""Maps from rows to rows, in which each output is a sum of piecewise-linear curves."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from knnx.core.curves import add_height_gradient, add_heights, locate

MAX_KNOTS = 9
# Knots lie closer in the tails, so that an outlier flattens only a few rows' differences.
EVEN_QUANTILES = np.linspace(0, 1, MAX_KNOTS)
KNOT_QUANTILES = (EVEN_QUANTILES + np.sin(EVEN_QUANTILES * np.pi / 2) ** 2) / 2


@dataclass(frozen=True, eq=False)
class Curves:
    """Each curve reads one input column and adds to one output. It is flat beyond its knots.

    Attributes
    ----------
    knots : each input column's rising knots and then NaN, which stands for a gap, end to end.
    inputs, outputs : each curve's two columns.
    offsets : where each curve starts in `heights`.
    heights : for each curve, one for each knot of its input, and one for a gap.
    """

    knots: np.ndarray
    inputs: np.ndarray
    outputs: np.ndarray
    offsets: np.ndarray
    heights: np.ndarray

    @classmethod
    def of(
        cls, knots: Sequence[np.ndarray], curves: Iterable[tuple[int, int, np.ndarray]]
    ) -> "Curves":
        """From each input's knots, and each curve's input, output and heights."""
        inputs, outputs, heights = zip(*curves, strict=True)
        lengths = np.array([len(each) for each in heights], np.int64)
        return cls(
            knots=np.concatenate([part for each in knots for part in (each, [np.nan])]),
            inputs=np.array(inputs, np.int64),
            outputs=np.array(outputs, np.int64),
            offsets=lengths.cumsum() - lengths,
            heights=np.concatenate(heights),
        )

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self.at(self.locate(values))

    @property
    def n_inputs(self) -> int:
        return len(self._starts) - 1

    @cached_property
    def n_outputs(self) -> int:
        return int(self.outputs.max()) + 1

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.append(0, np.flatnonzero(np.isnan(self.knots)) + 1).astype(np.int64)

    def locate(self, values: np.ndarray) -> np.ndarray:
        """Each cell's position among its column's knots: 2.5 is halfway from knot 2 to knot 3."""
        if values.shape[1] != self.n_inputs:
            raise ValueError(f"Rows need {self.n_inputs} columns, not {values.shape[1]}.")
        positions = np.empty(values.shape)
        locate(values, self.knots, self._starts, positions)
        return positions

    def at(self, positions: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(positions), self.n_outputs))
        add_heights(positions, self.inputs, self.outputs, self.offsets, self.heights, sums)
        return sums

    def height_gradient(self, positions: np.ndarray, grad_output: np.ndarray) -> np.ndarray:
        """The gradient for `heights`, from that for the outputs at `positions`."""
        found = np.zeros(len(self.heights))
        add_height_gradient(positions, self.inputs, self.outputs, self.offsets, grad_output, found)
        return found

    def knots_of(self, column: int) -> np.ndarray:
        return self.knots[self._starts[column] : self._starts[column + 1] - 1]

    def heights_of(self, column: int, output: int) -> np.ndarray:
        """At each of a column's knots, all that it adds to one output."""
        starts = self.offsets[(self.inputs == column) & (self.outputs == output)]
        return self.heights[starts[:, None] + np.arange(len(self.knots_of(column)))].sum(axis=0)

    def separated(self) -> "Curves":
        """The same curves, each with an output of its own."""
        return replace(self, outputs=np.arange(len(self.inputs), dtype=np.int64))

    def is_sound(self) -> bool:
        """Whether the kernels, which check nothing, may be given these arrays."""
        floats, integers = (self.knots, self.heights), (self.inputs, self.outputs, self.offsets)
        if not (
            all(each.dtype == np.float64 and each.ndim == 1 for each in floats)
            and all(each.dtype == np.int64 and each.ndim == 1 for each in integers)
            and len(self.inputs) == len(self.outputs) == len(self.offsets) > 0
        ):
            return False
        lengths = np.diff(self._starts)
        return bool(
            self._starts[-1] == len(self.knots)
            and (lengths >= 2).all()
            and not (self.knots[1:] <= self.knots[:-1]).any()
            and min(each.min() for each in integers) >= 0
            and self.inputs.max() < self.n_inputs
            and self.outputs.max() < len(self.outputs)
            and (self.offsets <= len(self.heights) - lengths[self.inputs]).all()
            and np.isfinite(self.heights).all()
        )


def choose_knots(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Up to MAX_KNOTS of the values, the extremes among them, and their ranks from 0 to 1."""
    distinct, counts = np.unique(values, return_counts=True)
    ranks = (counts.cumsum() - counts / 2) / len(values)
    if len(distinct) <= MAX_KNOTS:
        return distinct, ranks
    # By rank alone, a column that is 0 in most rows would have no knot among its other values.
    quantiles = (ranks - ranks[0]) / (ranks[-1] - ranks[0]) / 2 + np.linspace(0, 0.5, len(ranks))
    chosen = np.unique(np.searchsorted(quantiles, KNOT_QUANTILES))
    return distinct[chosen], ranks[chosen]
