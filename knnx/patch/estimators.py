"""scikit-learn's neighbour estimators, with knnx's search. They fit, check and vote as they did."""

from contextlib import suppress
from typing import Any

from sklearn import config_context, neighbors
from sklearn.neighbors._base import NeighborsBase
from sklearn.utils.validation import validate_data

from knnx import estimators
from knnx.patch.names import stand_in
from knnx.patch.served import REFUSALS, served_options
from knnx.search import is_sparse

Mixin: Any = object  # The attributes that it lacks come from scikit-learn's class.


class Searches(Mixin):
    """Keeps an index of knnx's beside what scikit-learn's `fit` keeps."""

    _knnx_search: estimators.NearestNeighbors | None = None

    def _fit(self, X: Any, y: Any = None) -> "Searches":
        self._knnx_search = None
        super()._fit(X, y)  # If it makes a tree, that is a stand-in, which builds nothing yet.
        if not isinstance(X, (neighbors.KDTree, neighbors.BallTree, NeighborsBase)):
            self._index_rows()  # Those three bring their own search, and their own metric.
        return self

    def _index_rows(self) -> None:
        options = served_options(self.effective_metric_, self.effective_metric_params_)
        if options is not None:
            search = estimators.NearestNeighbors(
                metric=self.effective_metric_,
                p=options.pop("p", 2),
                metric_params=options,
                n_jobs=self.n_jobs,
            )
            with suppress(*REFUSALS):
                self._knnx_search = search.fit(self._fit_X)

    def _ask_knnx(self, method: str, X: Any, *arguments: Any) -> Any:
        """knnx's answer, or None if it has none."""
        if self._knnx_search is None or (is_sparse(X) and self._fit_method != "brute"):
            return None
        if X is not None:
            X = validate_data(self, X, reset=False, accept_sparse="csr")
        try:
            return getattr(self._knnx_search, method)(X, *arguments)
        except REFUSALS:
            return None

    def __getstate__(self) -> dict[str, Any]:
        # The index would store the rows a second time.
        return super().__getstate__() | {"_knnx_search": self._knnx_search is not None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"_knnx_search": None})
        if state["_knnx_search"]:
            self._index_rows()


class ByCount(Searches):
    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        found = None if k is None else self._ask_knnx("kneighbors", X, k, return_distance)
        return super().kneighbors(X, n_neighbors, return_distance) if found is None else found


class ByRadius(Searches):
    def radius_neighbors(
        self,
        X: Any = None,
        radius: Any = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        radius, found = self.radius if radius is None else radius, None
        if radius is not None and (return_distance or not sort_results):
            found = self._ask_knnx("radius_neighbors", X, radius, return_distance)
        if found is None:
            return super().radius_neighbors(X, radius, return_distance, sort_results)
        return found


class Votes(Searches):
    def predict_proba(self, X: Any) -> Any:
        if self._knnx_search is None:
            return super().predict_proba(X)
        # With this on, scikit-learn would search and vote in one loop of its own.
        with config_context(enable_cython_pairwise_dist=False):
            return super().predict_proba(X)


@stand_in
class NearestNeighbors(ByCount, ByRadius, neighbors.NearestNeighbors):
    pass


@stand_in
class KNeighborsClassifier(ByCount, Votes, neighbors.KNeighborsClassifier):
    pass


@stand_in
class KNeighborsRegressor(ByCount, neighbors.KNeighborsRegressor):
    pass


@stand_in
class KNeighborsTransformer(ByCount, neighbors.KNeighborsTransformer):
    pass


@stand_in
class LocalOutlierFactor(ByCount, neighbors.LocalOutlierFactor):
    pass


@stand_in
class RadiusNeighborsClassifier(ByRadius, Votes, neighbors.RadiusNeighborsClassifier):
    pass


@stand_in
class RadiusNeighborsRegressor(ByRadius, neighbors.RadiusNeighborsRegressor):
    pass


@stand_in
class RadiusNeighborsTransformer(ByRadius, neighbors.RadiusNeighborsTransformer):
    pass
