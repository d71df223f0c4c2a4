"""Metric names and parameters, and how each metric maps onto the core's terms."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from knnx.core.dispatch import kernels

if TYPE_CHECKING:
    from knnx.core.search import Measure

TERMS = {
    "euclidean": "square",
    "sqeuclidean": "square",
    "manhattan": "absolute",
    "chebyshev": "largest",
    "minkowski": None,  # It depends on p.
    "cosine": "square",
    "hamming": "different",
    "haversine": "square",
}
ALIASES = {
    "l2": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "p": "minkowski",
}
MINKOWSKI_NAMES = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}
# The core's bounds allow for underflow and overflow with weights in this range.
MIN_WEIGHT, MAX_WEIGHT = 1e-30, 1e30


@dataclass(frozen=True, eq=False)
class Metric:
    """A metric under its plainest name: Minkowski at p=2 is "euclidean"."""

    name: str
    p: float = 2.0
    weights: np.ndarray | None = None

    @property
    def is_rooted(self) -> bool:
        """Whether a distance is the root of its key."""
        return self.name == "euclidean"

    def distances(self, keys: np.ndarray) -> np.ndarray:
        """Turn the keys that order neighbours into distances, in place."""
        return np.sqrt(keys, keys) if self.is_rooted else keys

    def largest_key(self, radius: float) -> float:
        """The last key whose distance is at most `radius`."""
        if not self.is_rooted:
            return abs(radius)  # The core orders keys by their bits, so -0.0 will not do.
        key = radius * radius
        if key == math.inf:
            return key  # A sum that overflows may be within it, and is then an error.
        while math.sqrt(key) > radius:
            key = math.nextafter(key, 0)
        while math.sqrt(math.nextafter(key, math.inf)) <= radius:
            key = math.nextafter(key, math.inf)
        return key

    def measure(self, n_columns: int) -> "Measure":
        """The core's formula for rows that had `n_columns` before `prepare` took them."""
        if self.weights is not None and len(self.weights) != n_columns:
            raise ValueError(f"w has {len(self.weights)} weights, but X has {n_columns} columns.")
        measure = kernels().Measure
        term = TERMS[self.name]
        weights = None if self.weights is None else self.weights[self.weights > 0]
        n_terms = n_columns if weights is None else len(weights)
        if self.name == "cosine":
            return measure(term, key="share", stretch=2)
        if self.name == "hamming":
            whole = n_terms if weights is None else weights.cumsum()[-1]
            return measure(term, weights, "share", stretch=whole)
        if self.name == "haversine":
            if n_columns != 2:
                raise ValueError(
                    f"haversine needs 2 columns (latitude, longitude in radians), not {n_columns}."
                )
            return measure(term, np.array([0.0, 0, 1, 1, 1]), "haversine")
        if self.name == "minkowski":
            term, bounding_weights, stretch = _bounding_norm(self.p, weights, n_terms)
            return measure(term, bounding_weights, "minkowski", weights, self.p, stretch)
        return measure(term, weights)


def _bounding_norm(
    p: float, weights: np.ndarray | None, n_terms: int
) -> tuple[str, np.ndarray | None, float]:
    """A tuned q-norm that rules rows out for the p-norm.

    By Hölder's inequality it is at most n ** (1/q - 1/p) times the p-norm when q < p, and it is
    at most the p-norm itself otherwise.
    """
    term, q = ("absolute", 1.0) if p < 2 else ("square", 2.0) if p < 6 else ("largest", math.inf)
    stretch = n_terms ** max(1 / q - 1 / p, 0) * (1 + 1e-8 / min(p, 1))  # with room for rounding
    if weights is not None:
        # Lowering a weight only loosens the bound.
        exponents = np.log(weights) * (2 if term == "square" else 1) / p
        weights = np.exp(np.minimum(exponents, math.log(MAX_WEIGHT)))
    return term, weights, stretch


def resolve_metric(name: Any, p: Any = 2, params: Mapping[str, Any] | None = None) -> Metric:
    """Check scikit-learn's `metric`, `p` and `metric_params`."""
    if callable(name):
        raise ValueError(
            "knnx does not support a callable metric. Compute the distances with it, and pass "
            'them with metric="precomputed".'
        )
    plain = ALIASES.get(name.lower(), name.lower()) if isinstance(name, str) else None
    if plain not in TERMS:
        raise ValueError(
            f"knnx does not support metric={name!r}. Choose one of {', '.join(TERMS)}, or pass "
            'your own distances with metric="precomputed".'
        )
    weights = None
    if params is not None:
        if not isinstance(params, Mapping) or set(params) - {"p", "w"}:
            raise ValueError(f'metric_params takes a dict of "w" and "p" only, not {params!r}.')
        p = params.get("p", p)
        weights = _column_weights(params.get("w"), plain)
    if plain != "minkowski":
        return Metric(plain, weights=weights)
    if not isinstance(p, int | float | Real) or not float(p) > 0:
        raise ValueError(f"p must be a number above 0, not {p!r}.")
    return Metric(MINKOWSKI_NAMES.get(float(p), plain), float(p), weights)


def _column_weights(given: Any, name: str) -> np.ndarray | None:
    if given is None:
        return None
    if name == "haversine":
        raise ValueError("haversine takes no column weights.")
    weights = np.array(given, dtype=np.float64)
    in_range = (weights >= MIN_WEIGHT) & (weights <= MAX_WEIGHT)
    if weights.ndim != 1 or not in_range.any() or not (in_range | (weights == 0)).all():
        raise ValueError(
            f"w needs one weight for each column, each 0 or from {MIN_WEIGHT} to {MAX_WEIGHT}, "
            "and not all 0."
        )
    return weights
