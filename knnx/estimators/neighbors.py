"""The search behind every neighbour estimator, and `NearestNeighbors`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from knnx.estimators.base import Estimator
from knnx.estimators.precomputed import as_distances
from knnx.estimators.ragged import as_graph, split_by_query
from knnx.estimators.sources import index_of
from knnx.inputs.checks import (
    as_radius,
    is_plain_radius,
    is_whole,
    radius_of_queries,
    require_choice,
    require_count,
    require_k,
)
from knnx.inputs.columns import Columns
from knnx.inputs.features import REAL_KINDS, as_features, require_rows
from knnx.predict import Task, VoterSearch
from knnx.predict.appender import Appender
from knnx.search import (
    Metric,
    Neighborhoods,
    SelfJoin,
    StaticIndex,
    effective_metric,
    resolve_metric,
    thread_count,
)
from knnx.search.limits import require_size

ALGORITHMS = ("auto", "ball_tree", "kd_tree", "brute")
GRAPH_MODES = ("connectivity", "distance")

SearchT = TypeVar("SearchT", bound="Search")


@dataclass(frozen=True, eq=False, slots=True)
class FittedState:
    """All that one `fit` learned. A call reads it once, so it never mixes two fits."""

    search: Any  # a `VoterSearch`, or on Dask the `Shards`
    n_rows: int
    columns: Columns
    metric: Metric
    effective_metric: tuple[Any, dict[str, Any]]  # its name and options, as users are shown them
    tasks: tuple[Task, ...] = ()  # A classifier has one for each output.
    classes: Any = None  # as in `classes_`
    outlier_labels: list | None = None
    appenders: tuple[Appender, ...] = ()  # after `partial_fit`, one for each task's targets

    @property
    def index(self) -> StaticIndex:
        return self.search.index


@dataclass(eq=False, repr=False, kw_only=True)
class Search(Estimator):
    """The settings and the index that all neighbour estimators share."""

    algorithm: str = "auto"
    leaf_size: int = 30
    metric: Any = "minkowski"
    p: float | None = 2
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None

    if TYPE_CHECKING:  # Set by `fit`; they are no parameters.
        _state: FittedState = field(init=False)
        n_samples_fit_: int = field(init=False)

    def fit(self: SearchT, X: Any, y: Any = None) -> SearchT:
        """Copy the rows of `X` into an index, or share that of a tree or a fitted estimator.

        `y` is ignored.
        """
        return self._set_state(self._learn(X, y))

    def _learn(self, X: Any, y: Any) -> FittedState:
        """A new state. The estimator is not changed, so a failed `fit` leaves it as it was."""
        metric = resolve_metric(self.metric, self.p, self.metric_params)
        if (index := index_of(X, self, metric)) is not None:
            n_rows, columns = index.n_rows, getattr(X, "_columns", Columns(index.n_columns))
            described = getattr(X, "effective_metric_", index.metric.name)
            effective = described, dict(getattr(X, "effective_metric_params_", {}))
        else:
            rows = as_distances(X) if metric.is_precomputed else as_features(X)
            require_rows(rows.shape[0])
            require_size(*rows.shape)
            n_rows, columns = rows.shape[0], Columns.of(X, rows)
            effective = effective_metric(metric, self.metric, self.p, self.metric_params)
        self._check_settings(n_rows, metric if index is None else index.metric)
        learned = self._learn_targets(y, n_rows)
        if index is None:
            index = StaticIndex(rows, metric, self.n_jobs)
        return FittedState(VoterSearch(index), n_rows, columns, index.metric, effective, **learned)

    def _learn_targets(self, y: Any, n_rows: int) -> dict[str, Any]:
        """The fields of the `FittedState` that come from `y`."""
        return {}

    def _check_settings(self, n_rows: int, metric: Metric) -> None:
        require_choice("algorithm", self.algorithm, ALGORITHMS)
        require_count("leaf_size", self.leaf_size)
        if self.n_jobs is not None:
            thread_count(self.n_jobs)

    def _set_state(self: SearchT, state: FittedState, **attributes: Any) -> SearchT:
        attributes |= self._public_attributes(state)
        self._set_fitted(state.columns, _state=state, **attributes)
        return self

    def _public_attributes(self, state: FittedState) -> dict[str, Any]:
        name, params = state.effective_metric
        return {
            "n_samples_fit_": state.n_rows,
            "effective_metric_": name,
            "effective_metric_params_": params,
        }

    def _fitted(self) -> FittedState:
        try:
            return self._state
        except AttributeError:
            raise self._not_fitted() from None

    def _shared_index(self) -> StaticIndex:
        """The index, for another estimator that is fitted on this one."""
        return self._fitted().index

    def _queries(self, state: FittedState, X: Any) -> Any:
        """The checked queries. None and a `SelfJoin` ask about the training rows."""
        columns, is_precomputed = state.columns, state.metric.is_precomputed
        if type(X) is np.ndarray and columns.labels is None and not is_precomputed:
            is_table = X.ndim == 2 and X.dtype.kind in REAL_KINDS
            if is_table and X.shape[1] == columns.count:
                return X  # the usual case, kept short for calls with one row
        if X is None or isinstance(X, SelfJoin):
            return X
        queries = as_distances(X) if is_precomputed else as_features(X)
        columns.check(X, queries, self)
        return queries

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        try:
            metric = resolve_metric(self.metric, self.p, self.metric_params)
        except (TypeError, ValueError):
            return tags  # A bad setting is for `fit` to report.
        inputs = tags.input_tags
        inputs.pairwise = inputs.positive_only = metric.is_precomputed
        inputs.sparse = metric.is_precomputed or callable(self.metric) or bool(metric.sparse_kind)
        inputs.allow_nan = metric.allows_nan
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
        distances, indices = self._nearest(self._fitted(), X, n_neighbors, return_distance)
        return (distances, indices) if return_distance else indices

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a SciPy CSR matrix of ones or, with mode="distance", of distances."""
        require_choice("mode", mode, GRAPH_MODES)
        state = self._fitted()
        distances, indices = self._nearest(state, X, n_neighbors, mode == "distance")
        offsets = np.arange(0, indices.size + 1, indices.shape[1])
        found = Neighborhoods(distances.ravel(), indices.ravel(), offsets)
        return as_graph(found, state.n_rows, mode)

    def _check_settings(self, n_rows: int, metric: Metric) -> None:
        super()._check_settings(n_rows, metric)
        # A k that is None or too large is no error yet, since `kneighbors` may be given another.
        k = self.n_neighbors
        if k is not None and not (is_whole(k) and k > n_rows):
            require_k(k, n_rows)

    def _checked_k(self, state: FittedState, X: Any, k: int | None = None) -> int:
        k = self.n_neighbors if k is None else k
        if type(k) is not int or not 0 < k < state.n_rows:
            require_k(k, state.n_rows, X is None)
        return int(k)

    def _nearest(
        self, state: FittedState, X: Any, k: int | None, needs_distances: bool
    ) -> tuple[Any, Any]:
        """(distances, indices). Unless `needs_distances`, the first holds the cheaper keys."""
        queries, k = self._queries(state, X), self._checked_k(state, X, k)
        index = state.search.index
        if needs_distances:
            return index.nearest(queries, k, self.n_jobs)
        return index.nearest_keys(queries, k, self.n_jobs)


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
        found = self._within(self._fitted(), X, radius)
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
        state = self._fitted()
        return as_graph(self._within(state, X, radius), state.n_rows, mode)

    def _check_settings(self, n_rows: int, metric: Metric) -> None:
        super()._check_settings(n_rows, metric)
        if self.radius is not None and not is_plain_radius(self.radius):
            as_radius(self.radius, metric)

    def _within(self, state: FittedState, X: Any, radius: Any) -> Neighborhoods:
        queries = self._queries(state, X)
        n_queries = state.n_rows if queries is None or isinstance(X, SelfJoin) else queries.shape[0]
        given = self.radius if radius is None else radius
        radii = radius_of_queries(given, n_queries, state.metric)
        return state.index.within(queries, radii, self.n_jobs)


@dataclass(eq=False, repr=False)
class NearestNeighbors(KSearch, RadiusSearch):
    """Exact search for the nearest training rows, by number or by radius.

    Parameters
    ----------
    n_neighbors : the k of `kneighbors`.
    radius : the radius of `radius_neighbors`.
    metric : a name such as "euclidean", "manhattan", "cosine" or "precomputed", a function of two
        rows, or a scikit-learn `DistanceMetric`. docs/metrics.md lists the names.
    p : Minkowski's power, above 0. The default of 2 is Euclidean.
    metric_params : the metric's options. `{"w": weights}` gives each column a weight.
    n_jobs : the number of threads. The default is every core that the process may use.
    algorithm, leaf_size : accepted for scikit-learn's sake; they change nothing.
    """

    radius: float = field(default=1.0, kw_only=True)
