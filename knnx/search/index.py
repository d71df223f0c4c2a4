"""The index that every estimator queries."""

from typing import Any, TypeAlias

import numpy as np

from knnx.errors import InputError, MagnitudeError, Option, OptionName
from knnx.search.backends import Backend, choose_backend
from knnx.search.backends.dense_queries import DenseQueries
from knnx.search.backends.sparse import fastest_form
from knnx.search.finite import NOT_FINITE, overflow_error, require_span
from knnx.search.growth import grown
from knnx.search.limits import require_size
from knnx.search.metrics import Metric
from knnx.search.prepare import prepare
from knnx.search.request import Queries, Request, SelfJoin, Transformed
from knnx.search.results import Neighborhoods, Neighbors, neighborhoods_without_self, to_distances
from knnx.search.sparse import as_csr, is_sparse

Asked: TypeAlias = Queries | SelfJoin | None
Limits: TypeAlias = float | np.ndarray  # one for all the queries, or one for each


class StaticIndex:
    """Training rows, copied and arranged for exact search. Picklable, and safe across threads.

    Rows and queries are 2-D arrays of any real dtype and layout, or SciPy's sparse matrices, with
    at least one column. The index checks their values as it reads them; callers check shapes, k
    and radii.

    In place of queries, a `SelfJoin` asks about each training row, and None is short for one that
    leaves each row out of its own answer. `allowed` is one boolean for each training row, and
    limits the search to those rows. A radius or a key limit is inclusive, and is one number or one
    for each query.

    `path` lets tests and benchmarks ask for a way to search; it changes no result. With
    `is_shard`, the rows are only a part of the training rows. With `may_keep`,
    nobody else holds `rows`, so they need not be copied.
    """

    def __init__(
        self,
        rows: Any,
        metric: Metric,
        n_jobs: int | None = None,
        path: str | None = None,
        is_shard: bool = False,
        may_keep: bool = False,
    ) -> None:
        require_size(*rows.shape)
        if is_shard and metric.needs_whole_table:
            raise InputError(
                Option("metric", metric.name), " needs all the training rows in one index."
            )
        given, rows = rows, fastest_form(rows, metric, may_densify=path is None)
        self.metric = metric = metric.fit(rows)
        self.n_columns: int = rows.shape[1]
        try:
            transformed = prepare(rows, metric, n_jobs)
            self._build(transformed, n_jobs, path, may_keep or transformed is not given)
        except NOT_FINITE:
            metric.check_cells(rows)
            raise overflow_error(metric, rows) from None
        if metric.min_span and isinstance(given, np.ndarray) and not is_shard:
            require_span(transformed, metric)

    @classmethod
    def from_transformed(
        cls, rows: Any, metric: Metric, n_columns: int, n_jobs: int | None = None
    ) -> "StaticIndex":
        """An index that takes over another's `own_rows().values`, with its other attributes."""
        index = cls.__new__(cls)
        index.metric, index.n_columns = metric, n_columns
        index._build(rows, n_jobs, None, may_keep=True)
        return index

    def _build(self, rows: Any, n_jobs: int | None, path: str | None, may_keep: bool) -> None:
        chosen = choose_backend(rows, self.metric, path)
        self._set_backend(chosen(rows, self.metric, n_jobs, path, may_keep), rows.shape[0])

    def _set_backend(self, backend: Backend, n_rows: int) -> None:
        self.backend, self.n_rows = backend, n_rows
        self.path, self.nbytes = backend.path, backend.nbytes

    def extended(self, rows: Any, n_jobs: int | None = None) -> "StaticIndex":
        """A new index of these rows after its own, with the same fitted metric.

        Dense rows take amortised logarithmic time each. Sparse rows are all indexed again.
        """
        metric, n_rows = self.metric, self.n_rows + rows.shape[0]
        if metric.is_precomputed:
            raise InputError("Rows cannot be added with ", Option("metric", metric.name), ".")
        require_size(n_rows, self.n_columns)
        rows = fastest_form(rows, metric)
        try:
            backend = grown(self.backend, prepare(rows, metric, n_jobs), metric, n_jobs)
        except NOT_FINITE:
            metric.check_cells(rows)
            raise overflow_error(metric, rows) from None
        index = StaticIndex.__new__(StaticIndex)
        index.metric, index.n_columns = metric, self.n_columns
        index._set_backend(backend, n_rows)
        return index

    def nearest(
        self,
        queries: Asked,
        k: int,
        n_jobs: int | None = None,
        *,
        allowed: np.ndarray | None = None,
        max_keys: Limits | None = None,
    ) -> Neighbors:
        """As `nearest_keys`, with distances in place of keys."""
        found = self.nearest_keys(queries, k, n_jobs, allowed=allowed, max_keys=max_keys)
        to_distances(found[0], self.metric, n_jobs)
        return found

    def nearest_keys(
        self,
        queries: Asked,
        k: int,
        n_jobs: int | None = None,
        *,
        allowed: np.ndarray | None = None,
        max_keys: Limits | None = None,
    ) -> Neighbors:
        """The float64 keys and intp row numbers of the k nearest rows, each (queries, k).

        A place without a neighbour holds row -1 at infinity.
        """
        queries = SelfJoin() if queries is None else queries
        if max_keys is not None:
            max_keys = self._for_each_query(max_keys, queries)
        request = Request(k, max_keys, self._mask(allowed), n_jobs)
        try:
            if isinstance(queries, SelfJoin):
                return self.backend.join_nearest(request, queries.without_self)
            backend, queries = self._route(queries)
            return backend.nearest(queries, request)
        except NOT_FINITE:
            raise self._overflow_error(queries) from None

    def within(
        self,
        queries: Asked,
        radius: Limits,
        n_jobs: int | None = None,
        *,
        allowed: np.ndarray | None = None,
    ) -> Neighborhoods:
        """The rows whose distance is at most `radius`."""
        found = self.within_keys(queries, self._max_keys(radius), n_jobs, allowed=allowed)
        to_distances(found.distances, self.metric, n_jobs)
        return found

    def within_keys(
        self,
        queries: Asked,
        max_keys: Limits,
        n_jobs: int | None = None,
        *,
        allowed: np.ndarray | None = None,
    ) -> Neighborhoods:
        """As `within`, with keys in and keys out."""
        queries = SelfJoin() if queries is None else queries
        request = Request(0, self._limits(max_keys, queries), self._mask(allowed), n_jobs)
        try:
            if isinstance(queries, SelfJoin):
                found = self.backend.join_within(request)
                return neighborhoods_without_self(found) if queries.without_self else found
            backend, queries = self._route(queries)
            return backend.within(queries, request)
        except NOT_FINITE:
            raise self._overflow_error(queries) from None

    def count_within(
        self,
        queries: Asked,
        radius: Limits,
        n_jobs: int | None = None,
        *,
        allowed: np.ndarray | None = None,
    ) -> np.ndarray:
        """The number of rows that `within` would give each query."""
        max_keys = self._max_keys(radius)
        if queries is None or isinstance(queries, SelfJoin):
            return np.diff(self.within_keys(queries, max_keys, n_jobs, allowed=allowed).offsets)
        request = Request(0, self._limits(max_keys, queries), self._mask(allowed), n_jobs)
        backend, queries = self._route(queries)
        try:
            return backend.count_within(queries, request)
        except NOT_FINITE:
            raise self._overflow_error(queries) from None

    def pairs_within(self, radius: float, n_jobs: int | None = None) -> np.ndarray:
        """The (n, 2) pairs of training rows at most `radius` apart, with i < j, in any order."""
        request = Request(0, self._max_keys(radius), None, n_jobs)
        try:
            return self.backend.pairs_within(request)
        except NOT_FINITE:
            raise self._overflow_error(SelfJoin()) from None

    def own_rows(self) -> Transformed:
        """A copy of the training rows, as `metric.transform` left them. They serve as queries."""
        return Transformed(self.backend.rows())

    def _route(self, queries: Any) -> tuple[Any, Any]:
        """What takes these queries, and the form in which it does."""
        if type(queries) is np.ndarray or not is_sparse(queries) or self.metric.is_precomputed:
            return self.backend, queries
        backend = self.backend
        return backend if backend.takes_sparse_queries else DenseQueries(backend), as_csr(queries)

    def _max_keys(self, radius: Any) -> Any:
        is_single = isinstance(radius, float) or np.ndim(radius) == 0
        return self.metric.max_keys(float(radius) if is_single else np.asarray(radius, np.float64))

    def _limits(self, max_keys: Any, queries: Any) -> float | np.ndarray:
        if isinstance(max_keys, float) or np.ndim(max_keys) == 0:
            return float(max_keys) + 0.0
        return self._for_each_query(max_keys, queries)

    def _for_each_query(self, max_keys: Any, queries: Any) -> np.ndarray:
        limits = np.empty(self.n_rows if isinstance(queries, SelfJoin) else queries.shape[0])
        return np.add(max_keys, 0.0, out=limits)  # Adding 0 turns -0.0 into 0.0.

    def _mask(self, allowed: np.ndarray | None) -> np.ndarray | None:
        """The kernels read a mask without bounds checks."""
        if allowed is None:
            return None
        if allowed.dtype != bool or allowed.shape != (self.n_rows,):
            raise InputError(
                OptionName("allowed"), f" needs {self.n_rows} booleans, one for each row."
            )
        return np.ascontiguousarray(allowed)

    def _overflow_error(self, queries: Any) -> MagnitudeError:
        """Or raise `NotFiniteError`, if a cell of the queries is the cause."""
        if isinstance(queries, SelfJoin):
            return overflow_error(self.metric, self.backend.rows())
        if isinstance(queries, Transformed):
            return overflow_error(self.metric, self.backend.rows(), queries.values)
        self.metric.check_cells(queries)
        return overflow_error(self.metric, self.backend.rows(), queries)

    def __reduce__(self) -> tuple[Any, ...]:
        # The rows, not the backend: its layout belongs to one instruction set.
        return StaticIndex.from_transformed, (self.backend.rows(), self.metric, self.n_columns)
