"""The ways to scale columns of numbers. None depends on the order of the training rows."""

from collections.abc import Callable, Sequence
from math import isfinite
from typing import Protocol

import numpy as np

from knnx.tables import Quantity, TableError, quoted

MICROSECONDS_PER_DAY = 86_400e6


class Scaling(Protocol):
    def apply(self, values: np.ndarray) -> np.ndarray:
        """A new row-major matrix, from values without gaps."""

    def apply_one(self, values: list[float]) -> list[float]:
        """The same bits for one row."""


class Linear:
    """`(x - origin) / unit`. A column whose unit is 0 scales to 0 for every value."""

    def __init__(self, columns: Sequence[Quantity], origins: np.ndarray, units: np.ndarray) -> None:
        self.columns, self.origins, self.units = columns, origins, units
        self._pairs = list(zip(origins.tolist(), units.tolist(), strict=True))

    def apply(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            scaled = np.subtract(values, self.origins, order="C")
            scaled /= self.units
        if not self.units.all():
            scaled[:, self.units == 0] = 0
        if not np.isfinite(scaled).all():
            row, at = np.argwhere(~np.isfinite(scaled))[0]
            raise TableError(
                f"Column {quoted(self.columns[at].name)}: a value of magnitude "
                f"{abs(values[row, at]):.3g} overflows when it is scaled. It lies far outside the "
                "training range."
            )
        return scaled

    def apply_one(self, values: list[float]) -> list[float]:
        scaled = [
            (value - origin) / unit if unit else 0.0
            for value, (origin, unit) in zip(values, self._pairs, strict=True)
        ]
        return scaled if isfinite(sum(scaled)) else self.apply(np.array([values]))[0].tolist()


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

    def apply_one(self, values: list[float]) -> list[float]:
        return self.apply(np.array([values]))[0].tolist()


def min_max(columns: Sequence[Quantity], values: np.ndarray) -> Linear:
    # Adding 0 turns -0.0 into 0.0. A column of nothing but gaps gives NaN.
    lows, highs = np.fmin.reduce(values) + 0.0, np.fmax.reduce(values) + 0.0
    with np.errstate(over="ignore"):
        spans = highs - lows
    if np.isinf(spans).any():
        at = int(np.isinf(spans).argmax())
        raise TableError(
            f"Column {quoted(columns[at].name)} runs from {lows[at]:.3g} to {highs[at]:.3g}: a "
            "range of that magnitude overflows float64. Divide it by a constant first."
        )
    return Linear(columns, lows, np.fmax(spans, 0))


def standard(columns: Sequence[Quantity], values: np.ndarray) -> Linear:
    """Mean 0 and standard deviation 1, summed in sorted order and from 0 to 1 against overflow."""
    ranges = min_max(columns, values)
    means, deviations = np.zeros((2, len(columns)))
    for at in np.flatnonzero(ranges.units):
        fractions = (np.sort(_present(values[:, at])) - ranges.origins[at]) / ranges.units[at]
        means[at], deviations[at] = fractions.mean(), fractions.std()
    return Linear(columns, ranges.origins + means * ranges.units, deviations * ranges.units)


def unscaled(columns: Sequence[Quantity], values: np.ndarray) -> Linear:
    """Numbers as they are, and dates in days."""
    units = [MICROSECONDS_PER_DAY if column.kind == "date" else 1.0 for column in columns]
    return Linear(columns, np.zeros(len(columns)), np.array(units))


SCALINGS: dict[str, Callable[[Sequence[Quantity], np.ndarray], Scaling]] = {
    "minmax": min_max,
    "standard": standard,
    "rank": Rank,
    "none": unscaled,
}


def median(column: np.ndarray) -> float:
    ordered = np.sort(_present(column))
    below, above = (ordered[[(len(ordered) - 1) // 2, len(ordered) // 2]] + 0.0).tolist()
    return below if below == above else below / 2 + above / 2


def _present(column: np.ndarray) -> np.ndarray:
    """The values that are not gaps, or one 0 if there are none."""
    present = column[~np.isnan(column)]
    return present if len(present) else np.zeros(1)
