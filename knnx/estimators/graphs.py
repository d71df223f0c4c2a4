"""Neighbour graphs, as transformers and as functions. They need SciPy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from knnx.estimators.checks import require_choice
from knnx.estimators.neighbors import GRAPH_MODES, KSearch, NearestNeighbors, RadiusSearch, Search
from knnx.estimators.transformer import Transformer


@dataclass(eq=False, repr=False, kw_only=True)
class GraphTransformer(Search, Transformer):
    """A transformer with one output column for each training row."""

    mode: str = "distance"

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The class's name in lower case, followed by each training row's number."""
        super().get_feature_names_out(input_features)
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{row}" for row in range(self.n_samples_fit_)], dtype=object)

    def _check_settings(self, n_rows: int) -> None:
        super()._check_settings(n_rows)
        require_choice("mode", self.mode, GRAPH_MODES)


@dataclass(eq=False, repr=False)
class KNeighborsTransformer(GraphTransformer, KSearch):
    """Turns rows into the sparse graph of their k nearest training rows.

    Parameters
    ----------
    n_neighbors : k. With mode="distance" a row gets k + 1 neighbours, since a training row finds
        itself; an estimator with metric="precomputed" can then leave it out and still have k.
    mode : "distance" stores distances, "connectivity" ones.
    metric, p, metric_params, n_jobs, algorithm, leaf_size : as in `NearestNeighbors`.
    """

    def _transform(self, X: Any) -> Any:
        return self.kneighbors_graph(X, self.n_neighbors + (self.mode == "distance"), self.mode)


@dataclass(eq=False, repr=False)
class RadiusNeighborsTransformer(GraphTransformer, RadiusSearch):
    """Turns rows into the sparse graph of the training rows within a radius.

    Parameters
    ----------
    radius : the largest distance that makes an edge.
    mode : "distance" stores distances, "connectivity" ones.
    metric, p, metric_params, n_jobs, algorithm, leaf_size : as in `NearestNeighbors`.
    """

    def _transform(self, X: Any) -> Any:
        return self.radius_neighbors_graph(X, mode=self.mode)


def kneighbors_graph(
    X: Any,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: str = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """The CSR graph from each row of `X`, a table or a fitted estimator, to its k nearest rows.

    `include_self` lets a row be its own neighbour; "auto" does so for mode="connectivity".
    """
    search = _fitted(X, n_jobs, metric=metric, p=p, metric_params=metric_params)
    return search.kneighbors_graph(_graph_queries(X, include_self, mode), n_neighbors, mode)


def radius_neighbors_graph(
    X: Any,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: str = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """As `kneighbors_graph`, with an edge to every row within `radius`."""
    search = _fitted(X, n_jobs, metric=metric, p=p, metric_params=metric_params)
    return search.radius_neighbors_graph(_graph_queries(X, include_self, mode), radius, mode)


def _fitted(X: Any, n_jobs: int | None, **metric: Any) -> Any:
    if not isinstance(X, Search):
        return NearestNeighbors(n_jobs=n_jobs, **metric).fit(X)
    for name, value in metric.items():
        if repr(value) != repr(getattr(X, name)) and value != getattr(X, name):
            raise ValueError(
                f"{name} is {value!r}, but the fitted estimator has {getattr(X, name)!r}. "
                "Pass the estimator's value."
            )
    return X


def _graph_queries(X: Any, include_self: bool | str, mode: str) -> Any:
    if include_self not in (True, False, "auto"):
        raise ValueError(f"include_self must be True, False or 'auto', not {include_self!r}.")
    if not (mode == "connectivity" if include_self == "auto" else include_self):
        return None
    if isinstance(X, Search):
        raise ValueError("include_self needs the rows: pass them in place of the estimator.")
    return X
