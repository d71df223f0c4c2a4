"""Wider intervals for rows beyond the training rows' range, where no error was ever measured."""

import numpy as np

from knnx.predict import sorted_mean
from knnx.workflow.fitting.extent import Extent

EDGE = 0.1  # the share of the training rows that lie at each end of a column
SLACK = 1.25  # A slope is itself measured with an error.
MAX_EXCESS = 1e12  # spans; it keeps the ends finite


class Widening:
    """The label may go on as it did at that end of the column, or stop. An interval holds both."""

    def __init__(self, values: np.ndarray, labels: np.ndarray, extent: Extent) -> None:
        self._values, self._labels, self._extent = values, labels, extent
        self._slopes: dict[tuple[int, float], float] = {}  # by column and end, on first use

    def widened(self, ends: np.ndarray, predicted: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Rows inside the range keep their ends, to the bit."""
        excess = self._extent.excess(values).clip(-MAX_EXCESS, MAX_EXCESS)
        if not excess.any():
            return ends
        drift = np.zeros(len(values))
        for sign in -1.0, 1.0:
            beyond = (sign * excess).clip(0)
            for column in np.flatnonzero(beyond.any(axis=0)).tolist():
                drift += SLACK * self._slope(column, sign) * beyond[:, column]
        # Even where no slope shows, errors add up with the distance, as a random walk's steps do.
        growth = np.sqrt(1 + np.abs(excess).sum(axis=1, keepdims=True)) - 1
        return ends + growth * (ends - predicted[:, None]) + np.outer(drift, [-1, 1])

    def _slope(self, column: int, sign: float) -> float:
        """The label's change for each span, from the outer half of the column to its very end."""
        if (column, sign) not in self._slopes:
            is_present = ~np.isnan(cells := self._values[:, column])
            places = sign * cells[is_present] / self._extent.spans[column]
            labels = self._labels[is_present]
            is_edge = places >= np.quantile(places, 1 - EDGE, method="higher")
            if is_edge.all():  # Nearly every row is at that end.
                is_edge = places > places.min()
            is_inner = ~is_edge & (places >= np.median(places[~is_edge]))
            rise = sorted_mean(labels[is_edge]) - sorted_mean(labels[is_inner])
            run = sorted_mean(places[is_edge]) - sorted_mean(places[is_inner])
            self._slopes[column, sign] = float(min(abs(rise / run), 2 * np.ptp(labels)))
        return self._slopes[column, sign]
