"""`fit` on a tree or a fitted estimator, whose rows and metric are then used."""

from typing import Any

import numpy as np

from knnx.errors import InputError, OptionName
from knnx.inputs.interop import is_instance
from knnx.search import Metric, StaticIndex, resolve_metric


def index_of(X: Any, estimator: Any, metric: Metric) -> StaticIndex | None:
    """The index behind `X`, or None if `X` is rows. `metric` is the estimator's own."""
    if type(X) is np.ndarray:
        return None
    if hasattr(type(X), "_shared_index"):
        index = X._shared_index()
    elif is_instance(X, "sklearn.neighbors", "KDTree", "BallTree"):
        index = _from_scikit_learn(X, estimator.n_jobs)
    else:
        return None
    params, defaults = estimator.metric_params, type(estimator)
    is_default = (estimator.metric, estimator.p) == (defaults.metric, defaults.p) and not params
    agrees = (metric.name, metric.p) == (index.metric.name, index.metric.p) and (
        not params or same_setting(params, getattr(X, "metric_params", None))
    )
    if not is_default and not agrees:
        raise InputError(
            f"This {type(X).__name__} has its own metric, {index.metric.name}. Leave out ",
            OptionName("metric"),
            " and its options, or fit on the rows.",
        )
    return index


def _from_scikit_learn(tree: Any, n_jobs: int | None) -> StaticIndex:
    # A tree shows its metric only in the state that it is pickled with.
    parts = tree.__getstate__()
    (metric,) = (part for part in parts if is_instance(part, "sklearn.metrics", "DistanceMetric"))
    return StaticIndex(np.asarray(tree.data), resolve_metric(metric), n_jobs)


def same_setting(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(np.array_equal(one[x], other[x]) for x in one)
    return bool(one == other)
