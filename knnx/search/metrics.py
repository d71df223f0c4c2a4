"""Metric names and parameters."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "p": "minkowski"}
NAMES = ("euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "hamming", "haversine")


@dataclass(frozen=True, eq=False)
class Metric:
    """A metric under its plainest name: Minkowski at p=2 is "euclidean"."""

    name: str
    p: float = 2.0
    weights: np.ndarray | None = None

    def distances(self, keys: np.ndarray) -> np.ndarray:
        """Turn the keys that order neighbours into distances, in place."""
        return np.sqrt(keys, out=keys) if self.name == "euclidean" else keys


def resolve_metric(name: Any, p: Any = 2, params: Mapping[str, Any] | None = None) -> Metric:
    """Check scikit-learn's `metric`, `p` and `metric_params`."""
    params = params or {}
    name, p = ALIASES.get(name, name), params.get("p", p)
    if name not in NAMES:
        raise ValueError(f"Unknown metric {name!r}.")
    if name == "minkowski":
        name = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}.get(p, name)
    return Metric(name, p, np.array(params["w"], float) if "w" in params else None)
