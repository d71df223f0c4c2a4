"""The index that every estimator queries."""

from typing import Any

import numpy as np

from knnx.errors import InputError, MagnitudeError, Option, OptionName
from knnx.search.backends import Backend, choose_backend
from knnx.search.backends.dense_queries import DenseQueries
from knnx.search.backends.sparse import fastest_form
from knnx.search.finite import NOT_FINITE, overflow_error, require_span
from knnx.search.growth import grown
from knnx.search.limits import require_size
from knnx.search.metrics import Metric
from knnx.search.prepare import OwnRows, prepare
from knnx.search.results import Neighborhoods, to_distances
from knnx.search.sparse import as_csr, is_sparse


class StaticIndex:
    """Training rows, copied and arranged for exact search. Picklable, and safe across threads.

    Rows and queries are 2-D arrays of any real dtype and layout, or SciPy's sparse matrices, with
    at least one column. The index checks their values as it reads them; callers check shapes, k
    and radii.

    `queries=None` means each training row, without itself unless `keep_self`. `allowed` is one
    boolean for each training row, and limits the search to those rows. A radius or a key limit is
    inclusive, and is one number or one for each query.

    `path` lets tests and benchmarks ask for a way to search; it changes no result. With
    `is_shard`, the caller applies `require_span` to the whole table instead. With `may_keep`,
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
        if not is_shard:
            require_span(self.span, metric)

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
        self.path, self.span, self.nbytes = backend.path, backend.span, backend.nbytes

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
        require_span(backend.span, metric)
        index = StaticIndex.__new__(StaticIndex)
        index.metric, index.n_columns = metric, self.n_columns
        index._set_backend(backend, n_rows)
        return index

    def nearest(
        self,
        queries: Any,
        k: int,
        n_jobs: int | None = None,
        keep_self: bool = False,
        allowed: np.ndarray | None = None,
        max_keys: Any = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `nearest_keys`, with distances in place of keys."""
        found = self.nearest_keys(queries, k, n_jobs, keep_self, allowed, max_keys)
        to_distances(found[0], self.metric, n_jobs)
        return found

    def nearest_keys(
        self,
        queries: Any,
        k: int,
        n_jobs: int | None = None,
        keep_self: bool = False,
        allowed: np.ndarray | None = None,
        max_keys: Any = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The float64 keys and intp row numbers of the k nearest rows, each (queries, k).

        A place without a neighbour holds row -1 at infinity.
        """
        if allowed is not None:
            allowed = self._mask(allowed)
        if max_keys is not None:
            max_keys = self._for_each_query(max_keys, queries)
        backend, queries = self._route(queries)
        try:
            return backend.nearest(queries, k, n_jobs, keep_self, allowed, max_keys)
        except NOT_FINITE:
            raise self._overflow_error(queries) from None

    def within(
        self,
        queries: Any,
        radius: Any,
        n_jobs: int | None = None,
        keep_self: bool = False,
        *,
        allowed: np.ndarray | None = None,
    ) -> Neighborhoods:
        """The rows whose distance is at most `radius`."""
        found = self.within_keys(
            queries, self._max_keys(radius), n_jobs, keep_self, allowed=allowed
        )
        to_distances(found.distances, self.metric, n_jobs)
        return found

    def within_keys(
        self,
        queries: Any,
        max_keys: Any,
        n_jobs: int | None = None,
        keep_self: bool = False,
        *,
        allowed: np.ndarray | None = None,
    ) -> Neighborhoods:
        """As `within`, with keys in and keys out."""
        limits = self._limits(max_keys, queries)
        backend, queries = self._route(queries)
        try:
            return backend.within(queries, limits, n_jobs, keep_self, self._mask(allowed))
        except NOT_FINITE:
            raise self._overflow_error(queries) from None

    def count_within(
        self,
        queries: Any,
        radius: Any,
        n_jobs: int | None = None,
        keep_self: bool = False,
        *,
        allowed: np.ndarray | None = None,
    ) -> np.ndarray:
        """The number of rows that `within` would give each query."""
        limits, allowed = self._limits(self._max_keys(radius), queries), self._mask(allowed)
        backend, queries = self._route(queries)
        try:
            return backend.count_within(queries, limits, n_jobs, keep_self, allowed)
        except NOT_FINITE:
            raise self._overflow_error(queries) from None

    def pairs_within(self, radius: float, n_jobs: int | None = None) -> np.ndarray:
        """The (n, 2) pairs of training rows at most `radius` apart, with i < j, in any order."""
        try:
            return self.backend.pairs_within(self.metric.max_keys(float(radius)), n_jobs)
        except NOT_FINITE:
            raise self._overflow_error(None) from None

    def own_rows(self) -> OwnRows:
        """A copy of the training rows, as `metric.transform` left them. They serve as queries."""
        return OwnRows(self.backend.rows())

    @property
    def can_subset(self) -> bool:
        return not self.metric.is_precomputed

    def subset(self, row_numbers: np.ndarray, n_jobs: int | None = None) -> "StaticIndex":
        """An index of some of the training rows, which gives them the same keys."""
        rows = self.backend.rows()[row_numbers]
        return StaticIndex.from_transformed(rows, self.metric, self.n_columns, n_jobs)

    def _route(self, queries: Any) -> tuple[Backend | DenseQueries, Any]:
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
        limits = np.empty(self.n_rows if queries is None else queries.shape[0])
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
        if queries is None:
            return overflow_error(self.metric, self.backend.rows())
        if isinstance(queries, OwnRows):
            return overflow_error(self.metric, self.backend.rows(), queries.values)
        self.metric.check_cells(queries)
        return overflow_error(self.metric, self.backend.rows(), queries)

    def __reduce__(self) -> tuple[Any, ...]:
        # The rows, not the backend: its layout belongs to one instruction set.
        return StaticIndex.from_transformed, (self.backend.rows(), self.metric, self.n_columns)
