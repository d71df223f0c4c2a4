"""The two ways to weigh a query's neighbours, and the chain rule through each."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import logit

from knnx.core.dispatch import kernels
from knnx.core.pairs import add_point_gradient, pair_distances

N_NEIGHBORS = 100
# Kriging's time grows with the cube of k. With the query, these fill whole vectors.
KRIGING_NEIGHBORS, KRIGING_NEIGHBORS_IN_TRAINING = 63, 39
FIRST_NOISE, FIRST_LOGISTIC_NOISE, FIRST_CONSTANT = 0.5, 1.0, 0.1
NEWTON_TOLERANCE = 0.3  # in log-odds; the step that is this short leaves far less error
LEAST_SHARE = 0.002  # A unanimous vote must have finite log-odds.


class Neighbors(NamedTuple):
    """Some queries, and k of the `points` for each. A point stands for one or more equal rows."""

    points: np.ndarray
    queries: np.ndarray
    places: np.ndarray  # (queries, k), among the points
    labels: np.ndarray  # (queries, k)
    counts: np.ndarray  # (queries, k): for how many rows each counts
    trends: np.ndarray  # (queries, k, trends)
    query_trends: np.ndarray  # (queries, trends)


class Weighing(NamedTuple):
    """Each neighbour's weight, and its label as a score. All are (queries, k).

    With two classes a label has no log-odds of its own. It counts as its working response: the
    log-odds near the neighbour, plus `gains` times the label's difference from their probability.
    """

    weights: np.ndarray
    responses: np.ndarray
    gains: np.ndarray | float = 1.0


class Gradients(NamedTuple):
    points: np.ndarray
    queries: np.ndarray
    constants: np.ndarray  # for their logarithms


class Rule(Protocol):
    @property
    def metric(self) -> str: ...

    def n_neighbors(self, wanted: int = N_NEIGHBORS, in_training: bool = False) -> int: ...

    def first_constants(self, is_logistic: bool) -> np.ndarray: ...

    def weigh(
        self, near: Neighbors, constants: np.ndarray, log_odds: np.ndarray | None
    ) -> Weighing:
        """With two classes, `log_odds` are the neighbours' by the trend alone."""

    def gradients(
        self, near: Neighbors, constants: np.ndarray, weighing: Weighing, grad_weight: np.ndarray
    ) -> Gradients: ...


@dataclass(frozen=True)
class Vote:
    """A neighbour counts exp(-distance), and the weights add up to 1."""

    metric = "manhattan"

    def n_neighbors(self, wanted: int = N_NEIGHBORS, in_training: bool = False) -> int:
        return wanted

    def first_constants(self, is_logistic: bool) -> np.ndarray:
        return np.empty(0)

    def weigh(
        self, near: Neighbors, constants: np.ndarray, log_odds: np.ndarray | None
    ) -> Weighing:
        distances = np.empty(near.places.shape)
        pair_distances(near.points, near.queries, near.places, distances)
        weights = near.counts * np.exp(distances.min(axis=1, keepdims=True) - distances)
        weights /= weights.sum(axis=1, keepdims=True)
        if log_odds is None:
            return Weighing(weights, near.labels)
        share, reach = (weights * near.labels).sum(axis=1, keepdims=True), 1 - 2 * LEAST_SHARE
        chance = LEAST_SHARE + reach * share
        gains = np.broadcast_to(reach / (chance * (1 - chance)), weights.shape)
        return Weighing(weights, logit(chance) + gains * (near.labels - share), gains)

    def gradients(
        self, near: Neighbors, constants: np.ndarray, weighing: Weighing, grad_weight: np.ndarray
    ) -> Gradients:
        weights = weighing.weights
        grad_distance = weights * ((weights * grad_weight).sum(axis=1, keepdims=True) - grad_weight)
        found = Gradients(np.zeros_like(near.points), np.zeros_like(near.queries), np.empty(0))
        add_point_gradient(near.points, near.queries, near.places, grad_distance, *found[:2])
        return found


@dataclass(frozen=True)
class Kriging:
    """The weights of the best linear estimate, which allows for the neighbours' own likeness.

    Its constants are a row's noise and the covariance of far rows, beside that of equal rows.
    """

    metric: str

    def n_neighbors(self, wanted: int = N_NEIGHBORS, in_training: bool = False) -> int:
        return min(wanted, KRIGING_NEIGHBORS_IN_TRAINING if in_training else KRIGING_NEIGHBORS)

    def first_constants(self, is_logistic: bool) -> np.ndarray:
        return np.array([FIRST_LOGISTIC_NOISE if is_logistic else FIRST_NOISE, FIRST_CONSTANT])

    def weigh(
        self, near: Neighbors, constants: np.ndarray, log_odds: np.ndarray | None
    ) -> Weighing:
        problem = *self._problem(near, constants), constants[0] / near.counts
        weights, responses, gains = np.empty((3, *near.places.shape))
        if log_odds is None:
            kernels("kriging").weigh(*problem, weights)
            return Weighing(weights, near.labels)
        kernels("kriging").weigh_log_odds(
            *problem, log_odds, near.labels, NEWTON_TOLERANCE, weights, responses, gains
        )
        return Weighing(weights, responses, gains)

    def gradients(
        self, near: Neighbors, constants: np.ndarray, weighing: Weighing, grad_weight: np.ndarray
    ) -> Gradients:
        noise, constant = constants
        noises, weights = noise * weighing.gains / near.counts, weighing.weights
        grad_point, grad_query = np.zeros_like(near.points), np.zeros_like(near.queries)
        adjoints = grad_weight.copy()
        kernels("kriging").add_gradient(
            *self._problem(near, constants), noises, weights, adjoints, grad_point, grad_query
        )
        grad_noise = -(adjoints * weights * noises).sum()
        grad_constant = constant * (adjoints.sum(axis=1) * (1 - weights.sum(axis=1))).sum()
        return Gradients(grad_point, grad_query, np.array([grad_noise, grad_constant]))

    def _problem(self, near: Neighbors, constants: np.ndarray) -> tuple[object, ...]:
        k, n_axes = near.places.shape[1], near.points.shape[1]
        room = kernels("kriging").Neighborhood(k, n_axes, self.metric == "euclidean", constants[1])
        return room, near.points, near.queries, near.places


VOTE = Vote()
# Saved models number them in this order.
RULES: tuple[Rule, ...] = VOTE, Kriging("manhattan"), Kriging("euclidean")
