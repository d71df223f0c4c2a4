"""From neighbours to answers, as plain functions that need no estimator.

Arrays hold one value a neighbour, nearest first: (queries, k), or flat with `offsets`.

    classes, codes = encode_labels(y)
    distances, indices = index.nearest(queries, k)
    weights = neighbor_weights(distances, "distance")
    classes[winners(codes[indices], len(classes), weights)]
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from knnx.core.vote import class_shares, inverse_distances, means, running_winners, winners
from knnx.estimators.checks import require_choice

__all__ = [
    "Weighting",
    "class_shares",
    "means",
    "nearest_wins",
    "neighbor_weights",
    "require_weighting",
    "running_winners",
    "winners",
]

Weighting: TypeAlias = str | Callable[[np.ndarray], Any] | None


def require_weighting(weighting: Weighting) -> None:
    if weighting not in ("uniform", "distance", None) and not callable(weighting):
        raise ValueError(
            f"weights must be 'uniform', 'distance' or a function of distances, not {weighting!r}."
        )


def nearest_wins(ties: str) -> bool:
    """Check the `ties` setting, and say whether a tie goes to the nearest neighbour's class."""
    if ties == "first":
        return False
    require_choice("ties", ties, ("first", "nearest"))
    return True


def neighbor_weights(
    distances: np.ndarray, weighting: Weighting, offsets: np.ndarray | None = None
) -> np.ndarray | None:
    """Each neighbour's weight, or None when all count alike.

    With "distance", the first k columns are the weights of the first k neighbours.
    """
    if weighting == "distance":
        return inverse_distances(distances, offsets)
    if not callable(weighting):
        require_weighting(weighting)
        return None
    if offsets is None:
        return _call(weighting, distances)
    # One query at a time, so that the function always sees a (queries, neighbours) matrix.
    weights = np.empty_like(distances)
    for query, (start, stop) in enumerate(pairwise(offsets.tolist())):
        if stop > start:
            weights[start:stop] = _call(weighting, distances[None, start:stop], query)
    return weights


def _call(function: Callable, distances: np.ndarray, first_query: int = 0) -> np.ndarray:
    weights = np.asarray(function(distances), dtype=np.float64)
    if weights.shape == (1, distances.shape[1]):
        weights = weights.repeat(len(distances), axis=0)
    if weights.shape != distances.shape:
        raise ValueError(
            f"The weights function returned shape {weights.shape} for distances of shape "
            f"{distances.shape}. It must return one weight a distance, or one row for all queries."
        )
    # 1 / d**2 and its kin are infinite at an exact match. As with "distance", those alone count.
    if (infinite := weights == np.inf).any():
        outweighed = infinite.any(axis=1, keepdims=True) & (weights >= 0)
        weights = np.where(outweighed, infinite, weights)
    with np.errstate(over="ignore", invalid="ignore"):
        totals = weights.sum(axis=1)
    usable = (weights >= 0).all(axis=1) & (totals > 0) & (totals < np.inf)
    if not usable.all():
        query = int(usable.argmin())
        raise ValueError(
            f"The weights function gave query {first_query + query} the weights {weights[query]}. "
            "None may be negative or NaN, and their sum must be above 0 and must not overflow."
        )
    return weights
