"""The search behind every neighbour estimator, and `NearestNeighbors`."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

import numpy as np

from knnx.estimators.base import Estimator
from knnx.estimators.checks import (
    as_matrix,
    as_radius,
    is_whole,
    require_choice,
    require_k,
    require_rows,
)
from knnx.estimators.precomputed import PrecomputedIndex, as_distances
from knnx.estimators.ragged import as_graph, joined, keep, owners, reordered, split_by_query
from knnx.search import (
    Metric,
    Neighborhoods,
    StaticIndex,
    require_finite,
    resolve_metric,
    thread_count,
)
from knnx.search.results import neighborhoods_without_self

ALGORITHMS = ("auto", "ball_tree", "kd_tree", "brute")
GRAPH_MODES = ("connectivity", "distance")
RADIUS_STEPS = 16  # to a doubling: radii within about 4% share a search
# As X, the training rows, like None; but each row may be its own neighbour.
WITH_SELF = object()

SearchT = TypeVar("SearchT", bound="Search")

# Distances, row numbers and offsets. The offsets are None when the others are (queries, k).
Voters: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray | None]


@dataclass(eq=False, repr=False, kw_only=True)
class Search(Estimator):
    """The settings and the index that all neighbour estimators share."""

    algorithm: str = "auto"
    leaf_size: int = 30
    metric: str = "minkowski"
    p: float | None = 2
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None

    def fit(self: SearchT, X: Any, y: Any = None) -> SearchT:
        """Copy the rows of `X` into an index. `y` is ignored."""
        self._build_index(X, self._training_rows(X))
        return self

    def _check_settings(self, n_rows: int) -> None:
        require_choice("algorithm", self.algorithm, ALGORITHMS)
        if not is_whole(self.leaf_size) or self.leaf_size < 1:
            raise ValueError(f"leaf_size must be a whole number from 1, not {self.leaf_size!r}.")
        if self.n_jobs is not None:
            thread_count(self.n_jobs)

    def _training_rows(self, X: Any) -> Any:
        rows = as_distances(X) if self.metric == "precomputed" else as_matrix(X)
        require_rows(rows.shape[0])
        self._check_settings(rows.shape[0])
        return rows

    def _build_index(self, X: Any, rows: Any) -> None:
        """Nothing changes until the index stands, so a failed `fit` leaves the old model whole."""
        self._index: StaticIndex | PrecomputedIndex
        params = self.metric_params
        if self.metric == "precomputed":
            self._index = PrecomputedIndex(rows)
            self.effective_metric_, self.effective_metric_params_ = self.metric, dict(params or {})
        else:
            metric = resolve_metric(self.metric, self.p, params)
            self._index = StaticIndex(rows, metric, self.n_jobs)
            self.effective_metric_, self.effective_metric_params_ = self._describe(metric)
        self.n_samples_fit_: int = rows.shape[0]
        self._record_columns(X, rows.shape[1])

    def _describe(self, metric: Metric) -> tuple[str, dict[str, Any]]:
        """The metric as scikit-learn reports it: only unweighted Minkowski changes its name."""
        params = dict(self.metric_params or {})
        if self.metric != "minkowski":
            return self.metric, params
        if metric.name != "minkowski" and params.get("w") is None:
            return metric.name, {}
        return "minkowski", {"p": self.p, "w": None} | params

    def _queries(self, X: Any) -> Any:
        self._require_fitted()
        if X is None or X is WITH_SELF:
            return None
        queries = as_distances(X) if self.effective_metric_ == "precomputed" else as_matrix(X)
        self._check_columns(X, queries.shape[1])
        return queries

    def _voters(self, X: Any, with_distances: bool) -> Voters:
        """The neighbours that the estimator's own k or radius gives each query."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        precomputed = self.metric == "precomputed"
        inputs = tags.input_tags
        inputs.pairwise = inputs.positive_only = inputs.sparse = precomputed
        return tags


@dataclass(eq=False, repr=False)
class KSearch(Search):
    """Search for a fixed number of neighbours."""

    n_neighbors: int = 5

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The (distances, indices) of each query's k nearest training rows, nearest first.

        Equally near rows come in training order. With no `X`, each training row is a query and is
        left out of its own neighbours.
        """
        distances, indices, _ = self._voters(X, return_distance, n_neighbors)
        return (distances, indices) if return_distance else indices

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a SciPy CSR matrix of ones or, with mode="distance", of distances."""
        require_choice("mode", mode, GRAPH_MODES)
        distances, indices = self.kneighbors(X, n_neighbors)
        offsets = np.arange(0, indices.size + 1, indices.shape[1])
        found = Neighborhoods(distances.ravel(), indices.ravel(), offsets)
        return as_graph(found, self.n_samples_fit_, mode)

    def _check_settings(self, n_rows: int) -> None:
        super()._check_settings(n_rows)
        # Too large a k, or none, is no error yet: a query may bring its own.
        k = self.n_neighbors
        if k is not None and not (is_whole(k) and k > n_rows):
            require_k(k, n_rows)

    def _voters(self, X: Any, with_distances: bool, k: int | None = None) -> Voters:
        queries = self._queries(X)
        if k is None:
            k = self.n_neighbors
        require_k(k, self.n_samples_fit_, X is None)
        search = self._index.nearest if with_distances else self._index.nearest_keys
        distances, indices = search(queries, int(k), self.n_jobs, X is WITH_SELF)
        return distances, indices, None


@dataclass(eq=False, repr=False)
class RadiusSearch(Search):
    """Search for the neighbours within a distance."""

    radius: float = 1.0

    def radius_neighbors(
        self,
        X: Any = None,
        radius: Any = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """The (distances, indices) of the training rows at most `radius` from each query.

        Both hold one array a query, nearest first whatever `sort_results` says. `radius` is a
        number, or one a query. With no `X`, each training row is a query and is left out of its
        own neighbours.
        """
        found = self._within(X, radius)
        indices = split_by_query(found.indices, found.offsets)
        if return_distance:
            return split_by_query(found.distances, found.offsets), indices
        return indices

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: Any = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """`radius_neighbors` as a SciPy CSR matrix of ones or of distances, as `mode` says."""
        require_choice("mode", mode, GRAPH_MODES)
        return as_graph(self._within(X, radius), self.n_samples_fit_, mode)

    def _check_settings(self, n_rows: int) -> None:
        super()._check_settings(n_rows)
        if self.radius is not None:
            as_radius(self.radius)

    def _within(self, X: Any, radius: Any) -> Neighborhoods:
        queries = self._queries(X)
        radii = as_radius(self.radius if radius is None else radius)
        if radii.size == 1:
            return self._index.within(queries, radii.item(), self.n_jobs, X is WITH_SELF)
        n_queries = self.n_samples_fit_ if queries is None else queries.shape[0]
        if len(radii) != n_queries:
            raise ValueError(f"radius has {len(radii)} values, but there are {n_queries} queries.")
        if queries is not None and n_queries:
            found = self._within_about(queries, radii)
        elif queries is None and isinstance(self._index, StaticIndex):
            found = self._within_about(self._index.own_rows(), radii)
            found = found if X is WITH_SELF else neighborhoods_without_self(found)
        else:  # No queries, or distances that are stored anyway.
            found = self._index.within(queries, radii.max(initial=0), self.n_jobs, X is WITH_SELF)
        return keep(found, found.distances <= radii[owners(found.offsets)])

    def _within_about(self, queries: Any, radii: np.ndarray) -> Neighborhoods:
        """Search queries of like radius together, so that one wide radius slows no other."""
        if isinstance(queries, np.ndarray):
            require_finite(queries)  # Here, while the rows still have the caller's numbers.
        order = radii.argsort()
        with np.errstate(divide="ignore"):
            steps = np.floor(np.log2(radii[order]) * RADIUS_STEPS)
        bands = np.split(order, np.flatnonzero(steps[1:] != steps[:-1]) + 1)
        parts = [self._index.within(queries[band], radii[band[-1]], self.n_jobs) for band in bands]
        return reordered(joined(parts), order.argsort())

    def _voters(self, X: Any, with_distances: bool) -> Voters:
        return self._within(X, None)


@dataclass(eq=False, repr=False)
class NearestNeighbors(KSearch, RadiusSearch):
    """Exact search for the nearest training rows, by number or by radius.

    Parameters
    ----------
    n_neighbors : the k of `kneighbors`.
    radius : the radius of `radius_neighbors`.
    metric : "minkowski", "euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine",
        "hamming", "haversine" or "precomputed".
    p : Minkowski's power, above 0. The default of 2 is Euclidean.
    metric_params : `{"w": weights}` gives each column a weight.
    n_jobs : the number of threads. The default is every core that the process may use.
    algorithm, leaf_size : accepted for scikit-learn's sake; they change nothing.
    """

    radius: float = field(default=1.0, kw_only=True)
