"""The error of a vote in which each neighbour counts exp(-distance), and its gradient."""

from typing import NamedTuple, Protocol

import numpy as np

from knnx.learning.moments import spread

MAX_OUTCOMES = 12  # Rarer classes get no mean or linear score of their own.


class Batch(NamedTuple):
    """Some queries and each one's neighbours, as row numbers of the three other arrays."""

    queries: np.ndarray
    neighbors: np.ndarray
    positions: np.ndarray  # of the features, among their knots
    scores: np.ndarray  # the last linear score
    targets: np.ndarray

    @classmethod
    def of(cls, queries: np.ndarray, neighbors: np.ndarray, *arrays: np.ndarray) -> "Batch":
        """Keeps only the rows that are named, so that a long table makes a step no slower."""
        is_named = np.zeros(len(arrays[0]), bool)
        is_named[queries] = is_named[neighbors] = True
        numbers = is_named.cumsum(dtype=np.intp) - 1
        return cls(numbers[queries], numbers[neighbors], *(each[is_named] for each in arrays))


class Error(NamedTuple):
    """A mean squared error, and its gradients for each pair's distance and the trend's slope."""

    value: float
    grad_distance: np.ndarray
    grad_trend: float


class Loss(Protocol):
    """What depends on the task.

    Attributes
    ----------
    targets : as `error` wants them in a batch.
    outcomes : the targets as centred columns, for the features to predict.
    trend_unit : what the last linear score is multiplied by to be in the target's units.
    """

    targets: np.ndarray
    outcomes: np.ndarray
    trend_unit: float

    def error(self, batch: Batch, shares: np.ndarray, trend: float) -> Error:
        """`shares` are the neighbours' shares of each vote."""


class BrierLoss:
    """The squared error of the classes' shares. A vote is not adjusted by any trend."""

    trend_unit = 0.0

    def __init__(self, codes: np.ndarray, n_classes: int) -> None:
        self.targets, self._n_classes = codes.astype(np.intp), n_classes
        commonest = np.argsort(-np.bincount(self.targets), kind="stable")
        flags = codes[:, None] == commonest[: 1 if n_classes == 2 else MAX_OUTCOMES]
        self.outcomes = flags - flags.mean(axis=0)

    def error(self, batch: Batch, shares: np.ndarray, trend: float) -> Error:
        n_queries = len(batch.queries)
        starts = np.arange(n_queries) * self._n_classes
        voted_classes = starts[:, None] + batch.targets[batch.neighbors]
        residuals = np.bincount(voted_classes.ravel(), shares.ravel(), n_queries * self._n_classes)
        residuals[starts + batch.targets[batch.queries]] -= 1
        grad_share = residuals[voted_classes] * (2 / n_queries)
        return Error(
            np.square(residuals).sum() / n_queries, _distance_gradient(shares, grad_share), 0.0
        )


class SquaredLoss:
    """The squared error of the neighbours' mean, each adjusted by the trend up to the query."""

    def __init__(self, targets: np.ndarray) -> None:
        size = np.abs(targets).max() or 1
        centred = targets / size - np.mean(targets / size)
        self.targets = centred / spread(centred)
        self.outcomes = self.targets[:, None]
        self.trend_unit = float(size * centred.std())

    def error(self, batch: Batch, shares: np.ndarray, trend: float) -> Error:
        targets, scores = batch.targets, batch.scores
        score_differences = scores[batch.queries, None] - scores[batch.neighbors]
        adjusted = targets[batch.neighbors] + trend * score_differences
        residuals = (shares * adjusted).sum(axis=1) - targets[batch.queries]
        grad_mean = residuals[:, None] * (2 / len(residuals))
        grad_distance = _distance_gradient(shares, grad_mean * adjusted)
        return Error(
            np.square(residuals).mean(),
            grad_distance,
            (grad_mean * shares * score_differences).sum(),
        )


def vote_shares(distances: np.ndarray) -> np.ndarray:
    weights = np.exp(distances.min(axis=1, keepdims=True) - distances)
    return weights / weights.sum(axis=1, keepdims=True)


def _distance_gradient(shares: np.ndarray, grad_share: np.ndarray) -> np.ndarray:
    """The chain rule through `vote_shares`."""
    return shares * ((shares * grad_share).sum(axis=1, keepdims=True) - grad_share)
