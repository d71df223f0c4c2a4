"""The scale on which measurements are averaged."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class LabelScale:
    """The label's own units."""

    def forward(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def inverse(self, scaled: np.ndarray) -> np.ndarray:
        return scaled
