"""What knnx answers in scikit-learn's place."""

from collections.abc import Mapping
from typing import Any

import numpy as np

# What knnx refuses goes to scikit-learn's code, which either answers or raises its own error.
REFUSALS = ValueError, TypeError

# The other metrics gain nothing, or differ from scikit-learn's for some rows.
WITHOUT_OPTIONS = (
    *("euclidean", "l2", "sqeuclidean", "manhattan", "l1", "cityblock", "chebyshev", "infinity"),
    *("cosine", "haversine", "hamming", "jaccard", "canberra"),
)
SERVED: dict[str, list[set[str]]] = {  # with each set of options that may be given
    **{name: [set()] for name in WITHOUT_OPTIONS},
    "minkowski": [set(), {"p"}, {"w"}, {"p", "w"}],
    "seuclidean": [{"V"}],
    "mahalanobis": [{"V"}, {"VI"}],
}


def served_options(metric: Any, options: Mapping[str, Any]) -> dict[str, Any] | None:
    """The options as knnx takes them, or None if this metric is left to scikit-learn."""
    given = {name: value for name, value in options.items() if value is not None}
    if not isinstance(metric, str) or set(given) not in SERVED.get(metric, []):
        return None
    is_weighted_chebyshev = "w" in given and given.get("p") == np.inf
    return None if is_weighted_chebyshev else given
