"""Neighbour graphs, as transformers and as functions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from knnx.errors import InputError, OptionName
from knnx.estimators.neighbors import GRAPH_MODES, KSearch, NearestNeighbors, RadiusSearch, Search
from knnx.estimators.sources import same_setting
from knnx.estimators.transformer import Transformer
from knnx.inputs.checks import require_choice, require_k
from knnx.search import Metric, SelfJoin


@dataclass(eq=False, repr=False, kw_only=True)
class GraphTransformer(Search, Transformer):
    """A transformer with one output column for each training row."""

    mode: str = "distance"

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The class's name in lower case, followed by each training row's number."""
        super().get_feature_names_out(input_features)
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{row}" for row in range(self.n_samples_fit_)], dtype=object)

    def _check_settings(self, n_rows: int, metric: Metric) -> None:
        super()._check_settings(n_rows, metric)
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
        self._require_fitted()
        require_k(self.n_neighbors, self.n_samples_fit_, without_self=self.mode == "distance")
        k = int(self.n_neighbors) + (self.mode == "distance")
        return self.kneighbors_graph(X, k, self.mode)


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
    include_self: bool | str = False,
    **settings: Any,
) -> Any:
    """The CSR graph from each row of `X`, a table or a fitted estimator, to its k nearest rows.

    `include_self` lets a row be its own neighbour; "auto" does so for mode="connectivity".
    `settings` are `metric`, `p`, `metric_params` and `n_jobs`, as in `NearestNeighbors`.
    """
    queries = _graph_queries(include_self, mode)
    return _fitted(X, KSearch, settings).kneighbors_graph(queries, n_neighbors, mode)


def radius_neighbors_graph(
    X: Any,
    radius: float,
    *,
    mode: str = "connectivity",
    include_self: bool | str = False,
    **settings: Any,
) -> Any:
    """As `kneighbors_graph`, with an edge to every row within `radius`."""
    queries = _graph_queries(include_self, mode)
    return _fitted(X, RadiusSearch, settings).radius_neighbors_graph(queries, radius, mode)


def _fitted(X: Any, kind: type, settings: dict[str, Any]) -> Any:
    search = NearestNeighbors(**settings)
    if not isinstance(X, Search):
        return search.fit(X)
    if not isinstance(X, kind):
        raise TypeError(f"{type(X).__name__} does not make this kind of search. Pass the rows.")
    for name in sorted(settings.keys() & {"metric", "p", "metric_params"}):
        if not same_setting(settings[name], getattr(X, name)):
            raise InputError(
                OptionName(name),
                f" is {settings[name]!r}, but the fitted estimator has {getattr(X, name)!r}. "
                "Leave it out, or pass the rows.",
            )
    return X


def _graph_queries(include_self: bool | str, mode: str) -> SelfJoin | None:
    if include_self not in (True, False, "auto"):
        raise InputError(
            OptionName("include_self"), f" must be True, False or 'auto', not {include_self!r}."
        )
    with_self = mode == "connectivity" if include_self == "auto" else include_self
    return SelfJoin(without_self=False) if with_self else None
