"""The vote on plain arrays, for the callers that have yet to move to `knnx.predict`."""

from typing import Any

import numpy as np

from knnx.core.vote import average, vote
from knnx.predict import Voters, Weighting, require_tie_rule, require_weighting
from knnx.predict.weights import NAMED_WEIGHTINGS, weighted_by_function

__all__ = ["Weighting", "require_weighting"]


def nearest_wins(ties: str) -> bool:
    require_tie_rule(ties)
    return ties == "nearest"


def neighbor_weights(distances: np.ndarray, weighting: Weighting, offsets: Any = None) -> Any:
    require_weighting(weighting)
    voters = Voters(distances, distances, None, slice(0, None), offsets=offsets)
    if callable(weighting):
        return weighted_by_function(voters, weighting).weights
    return NAMED_WEIGHTINGS[weighting](voters).weights


def _voters(shape: Any, weights: Any, offsets: Any) -> Voters:
    rows = np.arange(np.prod(shape)).reshape(shape)
    return Voters(rows, rows, None, None, offsets=offsets, weights=weights)


def winners(
    codes: Any, n_classes: int, weights: Any = None, offsets: Any = None, nearest: bool = False
) -> np.ndarray:
    voters = _voters(codes.shape, weights, offsets)
    out = np.empty((1, len(voters)), np.intp)
    vote(voters, None, None, out, codes.ravel(), n_classes, nearest, None)
    return out[0]


def running_winners(codes: Any, n_classes: int, weights: Any, nearest: bool) -> np.ndarray:
    out, ks = np.empty(codes.shape[::-1], np.intp), np.arange(codes.shape[1]) + 1
    vote(
        _voters(codes.shape, weights, None), None, ks, out, codes.ravel(), n_classes, nearest, None
    )
    return out.T


def class_shares(codes: Any, n_classes: int, weights: Any, offsets: Any = None) -> np.ndarray:
    voters = _voters(codes.shape, weights, offsets)
    out = np.zeros((1, len(voters), n_classes))
    vote(voters, None, None, out, codes.ravel(), n_classes, False, None)
    return out[0]


def means(targets: Any, weights: Any, offsets: Any = None) -> np.ndarray:
    n_axes = 2 if offsets is None else 1
    voters, outputs = _voters(targets.shape[:n_axes], weights, offsets), targets.shape[n_axes:]
    width = outputs[0] if outputs else 1
    out = np.empty((1, len(voters), width))
    if not average(voters, None, None, out, np.ascontiguousarray(targets).reshape(-1, width)):
        raise ValueError(f"Targets of magnitude {np.abs(targets).max():.3g} overflow float64.")
    return out.reshape(len(voters), *outputs)
