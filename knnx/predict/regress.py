"""Regression: the neighbours' targets are averaged."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from knnx.core.vote import average, sorted_sums
from knnx.predict.task import Ks, Task
from knnx.predict.ties import Tallies
from knnx.predict.voters import Voters
from knnx.predict.weights import Weighting, require_weighting

OUTPUTS_PER_VOTE = 8  # Adding a row of this many outputs takes about as long as one vote.


def sorted_mean(values: np.ndarray) -> Any:
    """Each column's mean, with the same bits in any order of the rows."""
    return np.sort(values, axis=0).mean(axis=0)


@dataclass(frozen=True, eq=False)
class Regress(Task):
    """`targets` are finite numbers: one a row, or one column an output."""

    name = "regression"

    targets: np.ndarray
    weights: Weighting = "uniform"

    def __post_init__(self) -> None:
        require_weighting(self.weights)
        object.__setattr__(self, "targets", np.ascontiguousarray(self.targets, np.float64))
        n_outputs = math.prod(self.targets.shape[1:])
        object.__setattr__(self, "_work_per_neighbor", n_outputs // OUTPUTS_PER_VOTE + 1)

    def baseline(self) -> Any:
        return sorted_mean(self.targets)

    def tally(self, rows: np.ndarray, offsets: np.ndarray) -> Tallies:
        """Each set's sum of targets, and its number of rows."""
        by_output = np.atleast_2d(self.targets[rows].T)
        sums = sorted_sums(np.ascontiguousarray(by_output), offsets)
        return Tallies(sums, np.diff(offsets), np.arange(len(offsets)))

    def _new_predictions(self, n_ks: int, n_queries: int) -> np.ndarray:
        return np.empty((n_ks, n_queries, *self.targets.shape[1:]))

    def _new_estimates(self, n_ks: int, n_queries: int) -> np.ndarray:
        return self._new_predictions(n_ks, n_queries)

    def _fill(
        self, voters: Voters, tallies: Tallies | None, ks: Ks, out: np.ndarray, first: int
    ) -> None:
        if not average(voters, tallies, ks, out, first, self.targets):
            raise ValueError(
                f"Targets of magnitude {np.abs(self.targets).max():.3g} overflow float64 when they "
                "are weighted and added. Rescale y."
            )
