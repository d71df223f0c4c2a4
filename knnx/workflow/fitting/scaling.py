"""The ways to scale columns of numbers. None depends on the order of the training rows."""

from collections.abc import Callable, Sequence
from math import inf
from operator import sub
from typing import Protocol

import numpy as np

from knnx.tables import Quantity, TableError, quoted

MICROSECONDS_PER_DAY = 86_400e6


class Scaling(Protocol):
    def apply(self, values: np.ndarray) -> np.ndarray:
        """A new row-major matrix. A gap, or a value that overflows, may not be finite in it."""


class Linear:
    """`(x - origin) / unit`. A column whose unit is 0 or NaN scales to 0 for every number."""

    def __init__(self, origins: Sequence[float], units: Sequence[float]) -> None:
        # Any finite x - 0, divided by infinity, is 0.
        varies = np.greater(units, 0)
        self.origins, self.units = np.where(varies, origins, 0.0), np.where(varies, units, inf)

    def apply(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            scaled = np.subtract(values, self.origins, order="C")
            scaled /= self.units
        return scaled


class Rank:
    """A value's rank among the training rows, from 0 to 1. Equal values share their mean rank."""

    def __init__(self, columns: Sequence[Quantity], values: np.ndarray) -> None:
        self.curves = []
        for column in values.T:
            distinct, counts = np.unique(_present(column), return_counts=True)
            ranks = counts.cumsum() - (counts + 1) / 2
            self.curves.append((distinct, (ranks - ranks[0]) / (np.ptp(ranks) or 1)))

    def apply(self, values: np.ndarray) -> np.ndarray:
        scaled = np.empty(values.shape)
        for at, curve in enumerate(self.curves):
            scaled[:, at] = np.interp(values[:, at], *curve)
        return scaled


def min_max(columns: Sequence[Quantity], values: np.ndarray) -> Linear:
    lows, highs = np.fmin.reduce(values).tolist(), np.fmax.reduce(values).tolist()
    spans = [*map(sub, highs, lows)]  # NaN for a column of nothing but gaps
    if inf in spans:
        at = spans.index(inf)
        raise TableError(
            f"Column {quoted(columns[at].name)} runs from {lows[at]:.3g} to {highs[at]:.3g}: a "
            "range of that magnitude overflows float64. Divide it by a constant first."
        )
    return Linear(lows, spans)


def standard(columns: Sequence[Quantity], values: np.ndarray) -> Linear:
    """Mean 0 and standard deviation 1.

    The sums are taken in sorted order, and of min-max scaled values so that they cannot overflow.
    """
    ranges = min_max(columns, values)
    means, deviations = [], []
    lows, spans = ranges.origins.tolist(), ranges.units.tolist()
    for column, low, span in zip(values.T, lows, spans, strict=True):
        fractions = (np.sort(_present(column)) - low) / span
        means.append(low + float(fractions.mean()) * span)
        deviations.append(float(fractions.std()) * span)
    return Linear(means, deviations)  # A constant column has an infinite span, and so gets NaN.


def unscaled(columns: Sequence[Quantity], values: np.ndarray) -> Linear:
    """Numbers as they are, and dates in days."""
    units = [MICROSECONDS_PER_DAY if column.kind == "date" else 1.0 for column in columns]
    return Linear([0.0] * len(columns), units)


SCALINGS: dict[str, Callable[[Sequence[Quantity], np.ndarray], Scaling]] = {
    "minmax": min_max,
    "standard": standard,
    "rank": Rank,
    "none": unscaled,
}


def median(column: np.ndarray) -> float:
    """Of the values that are not gaps. Unlike NumPy's, it cannot overflow."""
    present = _present(column)
    middle = (len(present) - 1) // 2
    present.partition(middle)
    below, above = float(present[middle]), float(present[len(present) // 2 :].min())
    return below if below == above else below / 2 + above / 2


def _present(column: np.ndarray) -> np.ndarray:
    """A copy of the values that are not gaps, or one 0 if there are none."""
    present = column[~np.isnan(column)]
    return present if len(present) else np.zeros(1)
