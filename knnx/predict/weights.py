"""A weight from each distance."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from knnx.core.vote import invert_distances
from knnx.errors import InputError, Option, OptionName, Place
from knnx.predict.voters import Voters

Weighting: TypeAlias = str | Callable[[np.ndarray], Any] | None

FARTHEST = 1e200  # No root of a float64 sum is this large, and 1 / FARTHEST does not underflow.


def _comparable_distances(voters: Voters) -> np.ndarray:
    """The distances, with FARTHEST for the NaN of a row that shares no column with the query.

    Such rows then count only if all the query's neighbours are like them.
    """
    distances = voters.distances
    if voters.metric is not None and voters.metric.allows_nan:
        distances[np.isnan(distances)] = FARTHEST
    return distances


def _inverse(voters: Voters) -> Voters:
    weights = _comparable_distances(voters)
    if (query := invert_distances(weights, voters.offsets)) >= 0:
        raise InputError(
            Option("weights", "distance"),
            " needs distances of at least 0, but the metric gave ",
            Place(voters.query_number(query), unit="query"),
            " a negative one.",
        )
    return voters.weighted(weights)


def _kernel(voters: Voters) -> Voters:
    """exp(-distance), relative to the nearest neighbour so that not all weights can underflow."""
    distances, offsets = _comparable_distances(voters), voters.offsets
    if offsets is None:
        nearest = distances[:, :1].copy()
    else:
        nearest = distances[offsets[:-1].repeat(np.diff(offsets))]
    np.subtract(nearest, distances, out=distances)
    return voters.weighted(np.exp(distances, out=distances))


# Each weighs a neighbour by its own distance and the nearest one, so a query's weights depend
# neither on k nor on the other queries.
NAMED_WEIGHTINGS: dict[Any, Callable[[Voters], Voters]] = {
    None: lambda voters: voters,
    "uniform": lambda voters: voters,
    "distance": _inverse,
    "kernel": _kernel,
}


def require_weighting(weighting: object) -> None:
    is_named = isinstance(weighting, str | None) and weighting in NAMED_WEIGHTINGS
    if not is_named and not callable(weighting):
        raise InputError(
            OptionName("weights"),
            " must be 'uniform', 'distance', 'kernel' or a function of distances, "
            f"not {weighting!r}.",
        )


def weighted_by_function(voters: Voters, function: Callable, k: int | None = None) -> Voters:
    """The function sees a (queries, neighbours) matrix. Places after k weigh 0."""
    distances = voters.distances
    weights = np.zeros(distances.shape)
    if voters.offsets is None:
        k = k or voters.k
        weights[:, :k] = _call(function, distances[:, :k], voters, 0)
        return voters.weighted(weights)
    for query, (start, stop) in enumerate(pairwise(voters.offsets.tolist())):
        if stop > start:
            weights[start:stop] = _call(function, distances[None, start:stop], voters, query)
    return voters.weighted(weights)


def _call(function: Callable, distances: np.ndarray, voters: Voters, first: int) -> np.ndarray:
    returned = function(distances)
    if returned is None:  # which scikit-learn reads as uniform
        return np.ones(distances.shape)
    weights = np.asarray(returned, dtype=np.float64)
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
        raise InputError(
            "The weights function gave ",
            Place(voters.query_number(first + query), unit="query"),
            f" the weights {weights[query]}. None may be negative or NaN, and their sum must be "
            "above 0 and must not overflow.",
        )
    return weights
