"""Classification: the neighbours vote."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from knnx.core.vote import vote
from knnx.errors import InputError, OptionName
from knnx.predict.task import Ks, Task
from knnx.predict.ties import Tallies
from knnx.predict.voters import Voters
from knnx.predict.weights import Weighting, require_weighting


@dataclass(frozen=True, eq=False)
class Classify(Task):
    """`targets` are class codes from 0. A vote is multiplied by its class's positive weight.

    Of classes with equal votes the lowest code wins or, with `ties="nearest"`, the one that has
    the nearest neighbour.
    """

    name = "classification"

    targets: np.ndarray
    n_classes: int
    weights: Weighting = "uniform"
    ties: str = "first"
    class_weights: np.ndarray | None = None

    def __post_init__(self) -> None:
        require_weighting(self.weights)
        require_tie_rule(self.ties)
        object.__setattr__(self, "targets", np.ascontiguousarray(self.targets, np.intp))
        if self.class_weights is not None:
            object.__setattr__(self, "class_weights", self._checked_class_weights())

    def _checked_class_weights(self) -> np.ndarray:
        weights = np.array(self.class_weights, np.float64)
        if weights.shape != (self.n_classes,) or not (np.isfinite(weights) & (weights > 0)).all():
            raise InputError(
                OptionName("class_weight"),
                f" needs a number above 0 for each of the {self.n_classes} classes, not {weights}.",
            )
        # A power of two changes no share, and with the largest under 1 no vote can overflow.
        return np.ldexp(weights, -np.frexp(weights.max())[1])

    def baseline(self) -> int:
        return int(np.bincount(self.targets).argmax())

    def tally(self, rows: np.ndarray, offsets: np.ndarray) -> Tallies:
        """The classes in each set, with their numbers of rows."""
        firsts = np.arange(len(offsets)) * self.n_classes
        numbered = firsts[:-1].repeat(np.diff(offsets)) + self.targets[rows]
        if firsts[-1] <= len(rows):  # Counting is quicker than sorting, while the counters are few.
            counts = np.bincount(numbered)
            found = np.flatnonzero(counts)
            counts = counts[found]
        else:
            found, counts = np.unique(numbered, return_counts=True)
        return Tallies(found % self.n_classes, counts, found.searchsorted(firsts))

    def _new_predictions(self, n_ks: int, n_queries: int) -> np.ndarray:
        return np.empty((n_ks, n_queries), np.intp)

    def _new_estimates(self, n_ks: int, n_queries: int) -> np.ndarray:
        return np.zeros((n_ks, n_queries, self.n_classes))

    def _fill(
        self, voters: Voters, tallies: Tallies | None, ks: Ks, out: np.ndarray, first: int
    ) -> None:
        codes, n_classes, by_nearest = self.targets, self.n_classes, self.ties == "nearest"
        vote(voters, tallies, ks, out, first, codes, n_classes, by_nearest, self.class_weights)

    def _row_weights(self, rows: np.ndarray) -> Any:
        return 1.0 if self.class_weights is None else self.class_weights[self.targets[rows]]


def require_tie_rule(ties: object) -> None:
    if not isinstance(ties, str) or ties not in ("first", "nearest"):
        raise InputError(OptionName("ties"), f" must be one of 'first', 'nearest', not {ties!r}.")


def balanced_weights(
    codes: np.ndarray, n_classes: int, row_weights: np.ndarray | None = None
) -> np.ndarray:
    """Class weights under which each class's rows weigh the same in all."""
    totals = np.bincount(codes, row_weights, n_classes)
    return totals.sum() / (n_classes * np.where(totals, totals, 1))
