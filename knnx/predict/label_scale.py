"""The scale on which measurements are averaged."""

from dataclasses import dataclass

import numpy as np

LARGEST_LOG = 700.0  # Its exponential still fits in float64.
SMALLEST = np.finfo(np.float64).tiny


@dataclass(frozen=True)
class LabelScale:
    """The label's own units, or the log of the label plus `shift`.

    A shift admits labels of 0, and keeps tiny ones from outweighing the rest.
    """

    is_log: bool = False
    shift: float = 0.0
    lowest: float = -np.inf  # No estimate is below it.

    def forward(self, labels: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(labels + self.shift, SMALLEST)) if self.is_log else labels

    def inverse(self, scaled: np.ndarray) -> np.ndarray:
        labels = np.exp(np.minimum(scaled, LARGEST_LOG)) - self.shift if self.is_log else scaled
        return np.maximum(labels, self.lowest)

    def offset_to_mean(self, scaled: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
        """What to add to these estimates so that they are right on average, in the label's units.

        A mean of logs is below the log of the mean.
        """
        if not self.is_log or not len(labels):
            return 0.0
        total, estimated = (
            np.logaddexp.reduce(logs + np.log(weights)) for logs in (self.forward(labels), scaled)
        )
        return float(total - estimated)
