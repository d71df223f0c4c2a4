"""Kingma and Ba's optimiser."""

import numpy as np


class RunningMean:
    """A mean in which each earlier value counts `decay` times as much as the next."""

    def __init__(self, decay: float) -> None:
        self._decay, self._count = decay, 0.0
        self._total: np.ndarray | float = 0.0

    def update(self, value: np.ndarray) -> np.ndarray:
        self._total = self._decay * self._total + value
        self._count = self._decay * self._count + 1
        return self._total / self._count


class Adam:
    """Its rate falls to 0 over the second half of the steps."""

    def __init__(self, rate: float, n_steps: int) -> None:
        self._rates = iter(rate * np.linspace(2, 0, n_steps, endpoint=False).clip(max=1))
        self._mean, self._mean_square = RunningMean(0.8), RunningMean(0.95)

    def step(self, gradient: np.ndarray) -> np.ndarray:
        size = np.sqrt(self._mean_square.update(np.square(gradient))) + 1e-4
        return next(self._rates) * self._mean.update(gradient) / size
