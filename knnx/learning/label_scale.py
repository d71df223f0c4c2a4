"""The scale on which measurements are averaged."""

from dataclasses import dataclass

import numpy as np

from knnx.learning.moments import standardized

MIN_SKEW = 0.5  # Labels that lean less than this gain nothing from logs.
LARGEST_LOG = 700.0  # Its exponential still fits in float64.
SMALLEST = np.finfo(np.float64).tiny


@dataclass(frozen=True)
class LabelScale:
    """The label's own units, or their logs. No estimate is below `lowest`."""

    is_log: bool = False
    lowest: float = -np.inf

    @classmethod
    def of(cls, labels: np.ndarray, is_log: bool = False) -> "LabelScale":
        return cls(is_log, 0.0 if labels.min() >= 0 else -np.inf)

    def forward(self, labels: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(labels, SMALLEST)) if self.is_log else labels

    def inverse(self, scaled: np.ndarray) -> np.ndarray:
        if self.is_log:
            return np.exp(np.minimum(scaled, LARGEST_LOG))
        return np.maximum(scaled, self.lowest)

    def offset_to_mean(self, scaled: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
        """What to add to these estimates so that they are right on average, in the label's units.

        A mean of logs is below the log of the mean.
        """
        if not self.is_log or not len(labels):
            return 0.0
        total, estimated = (
            np.logaddexp.reduce(logs + np.log(weights)) for logs in (np.log(labels), scaled)
        )
        return float(total - estimated)


def may_suit_logs(labels: np.ndarray) -> bool:
    if labels.min() <= 0:
        return False
    return bool(np.mean(standardized(labels / labels.max()) ** 3) > MIN_SKEW)
