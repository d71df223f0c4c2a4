"""Regression: the neighbours' targets are averaged."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from knnx.core.vote import average, sorted_sums
from knnx.predict.task import Task
from knnx.predict.ties import Tallies
from knnx.predict.voters import Voters
from knnx.predict.weights import Weighting, require_weighting


@dataclass(frozen=True, eq=False)
class Regress(Task):
    """`targets` are finite numbers: one a row, or one column an output."""

    name = "regression"

    targets: np.ndarray
    weights: Weighting = "uniform"

    def __post_init__(self) -> None:
        require_weighting(self.weights)
        object.__setattr__(self, "targets", np.ascontiguousarray(self.targets, np.float64))

    def baseline(self) -> Any:
        return np.sort(self.targets, axis=0).mean(axis=0)

    def tally(self, rows: np.ndarray, offsets: np.ndarray) -> Tallies:
        """Each set's sum of targets, and its number of rows."""
        sums = sorted_sums(np.ascontiguousarray(self._by_output[rows].T), offsets)
        return Tallies(sums, np.diff(offsets), np.arange(len(offsets)))

    @property
    def _by_output(self) -> np.ndarray:
        return self.targets if self.targets.ndim == 2 else self.targets[:, None]

    def _new_predictions(self, n_ks: int, n_queries: int) -> np.ndarray:
        return np.empty((n_ks, n_queries, *self.targets.shape[1:]))

    def _new_estimates(self, n_ks: int, n_queries: int) -> np.ndarray:
        return self._new_predictions(n_ks, n_queries)

    def _fill(
        self, voters: Voters, tallies: Tallies | None, ks: np.ndarray | None, out: np.ndarray
    ) -> None:
        means = out if out.ndim == 3 else out[:, :, None]
        if not average(voters, tallies, ks, means, self._by_output):
            raise ValueError(
                f"Targets of magnitude {np.abs(self.targets).max():.3g} overflow float64 when they "
                "are weighted and added. Rescale y."
            )
