"""scikit-learn's `DistanceMetric` objects, read as the settings that would make them."""

import sys
from typing import Any


def is_distance_metric(value: Any) -> bool:
    """Such an object can exist only once scikit-learn is loaded."""
    return isinstance(value, getattr(sys.modules.get("sklearn.metrics"), "DistanceMetric", ()))


def settings_of(metric: Any) -> tuple[str, float, dict[str, Any]]:
    """The name, `p` and `metric_params`. Only the pickled state shows the options."""
    name = type(metric).__name__.partition("Distance")[0].lower()  # as in "MinkowskiDistance64"
    p, vector, matrix, *extras = metric.__getstate__()
    if name == "pyfunc":
        function, keywords = extras
        return name, p, {"func": function, **keywords}
    options = {
        "minkowski": {"w": vector if len(vector) else None},
        "seuclidean": {"V": vector},
        "mahalanobis": {"VI": matrix},
    }
    return name, p, options.get(name, {})
