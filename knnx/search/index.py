"""The index that every interface queries."""

from typing import Any, Literal, TypeAlias, cast

import numpy as np

from knnx.errors import InputError, MagnitudeError, Option
from knnx.search.backends import Searchable
from knnx.search.backends.dense_queries import DenseQueries
from knnx.search.caching import cached_property
from knnx.search.filters import ROW_NUMBERS, as_flags, indexed_apart, narrowed
from knnx.search.finite import NOT_FINITE, cell_error, overflow_error
from knnx.search.fitting import first_layout
from knnx.search.layout import Layout
from knnx.search.limits import require_size
from knnx.search.metrics import Metric
from knnx.search.refitting import refitted_for
from knnx.search.request import Queries, Request, SelfJoin, Transformed
from knnx.search.results import Neighborhoods, Neighbors, neighborhoods_without_self, to_distances
from knnx.search.segments import RowSettings
from knnx.search.shortcut import Shortcut
from knnx.search.sparse import Rows, as_csr, is_sparse

Asked: TypeAlias = Queries | SelfJoin | None
Limits: TypeAlias = float | np.ndarray  # one for all the queries, or one for each
Search: TypeAlias = Literal["nearest", "within", "count_within"]
Join: TypeAlias = Literal["join_nearest", "join_within", "pairs_within", "pair_keys_within"]


class StaticIndex:
    """Training rows, copied and arranged for exact search. Picklable, and safe across threads.

    It never changes: `extended` returns a new index, which shares this one's segments.

    Rows and queries are 2-D arrays of any real dtype and layout, or SciPy's sparse matrices, with
    at least one column. The index checks their values as it reads them; callers check shapes, k
    and radii. The rows of a read-only memory map are not copied, and its file must not change.

    In place of queries, a `SelfJoin` asks about each training row, and None is short for one that
    leaves each row out of its own answer. `allowed` limits the search to some training rows: it is
    a boolean for each, or their rising int32 numbers. A radius or a key limit is inclusive.

    `path` lets tests and benchmarks ask for a way to search; it changes no result. With
    `is_shard`, the rows are only a part of the training rows. With `may_keep`, nobody else holds
    `rows`, so they need not be copied.
    """

    def __init__(
        self,
        rows: Rows,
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
        # Added rows may change such a metric, and then all the rows are transformed again.
        keeps_given = metric.learns_from_extremes and not metric.needs_whole_table and not is_shard
        settings = RowSettings(metric, 0, keeps_given)
        try:
            self._set_layout(first_layout(rows, settings, n_jobs, path, may_keep, not is_shard))
        except NOT_FINITE as error:
            raise cell_error(error, metric, rows) from None

    @classmethod
    def of(cls, layout: Layout) -> "StaticIndex":
        index = object.__new__(cls)
        index._set_layout(layout)
        return index

    @classmethod
    def empty(cls, metric: Metric) -> "StaticIndex":
        """An index whose first rows will set its width. It keeps its rows as they are given."""
        return cls.of(Layout(RowSettings(metric, 0, keeps_given=True)))

    @classmethod
    def from_transformed(
        cls, rows: Rows, metric: Metric, n_columns: int, n_jobs: int | None = None
    ) -> "StaticIndex":
        """An index that takes over some of another's `own_rows().values`."""
        settings = RowSettings(metric, n_columns, is_sparse=is_sparse(rows))
        return cls.of(Layout.of(settings, rows, n_jobs))

    def _set_layout(self, layout: Layout) -> None:
        self.layout = layout
        self.metric, self.n_columns = layout.settings.metric, layout.settings.n_columns
        self.n_rows, self.n_mapped = layout.backend.n_rows, layout.n_mapped

    @cached_property
    def layout(self) -> Layout:
        """An index that came by the shortcut makes its layout only once that is needed."""
        return cast(Shortcut, self._shortcut).layout()

    @cached_property
    def _shortcut(self) -> Shortcut | None:
        return Shortcut.of(self.layout)

    @property
    def backend(self) -> Searchable:
        return self.layout.backend

    @property
    def path(self) -> str:
        return self.backend.path

    @property
    def nbytes(self) -> int:
        return self.backend.nbytes

    def extended(
        self, rows: Rows, n_jobs: int | None = None, remaining: np.ndarray | None = None
    ) -> "StaticIndex":
        """A new index with these rows last, which answers as a fresh fit on them all.

        Segments that are merged on the way lose their rows that are not flagged as `remaining`.
        """
        metric = self.metric
        if metric.needs_whole_table or metric.is_precomputed:
            raise InputError(
                Option("metric", metric.name),
                " depends on all the training rows, so none can be added. Call fit, or give any "
                "variances or covariances in ",
                Option("metric_params"),
                ".",
            )
        if not rows.shape[0]:
            return self
        if longer := self.with_longer_tail(rows):
            return longer
        layout = self.layout
        if type(rows) is not np.ndarray and is_sparse(rows):
            rows = as_csr(rows)
        try:
            if not layout.segments:
                require_size(*rows.shape)
                return self.of(first_layout(rows, layout.settings, n_jobs))
            if metric.learns_from_extremes:
                return self.of(refitted_for(layout, rows, remaining, n_jobs))
            return self.of(layout.with_rows(rows, n_jobs, remaining))
        except NOT_FINITE as error:
            raise cell_error(error, metric, rows) from None

    def with_longer_tail(self, rows: Rows) -> "StaticIndex | None":
        """As `extended`, if the rows simply join the tail. Otherwise None."""
        if self._shortcut is None or type(rows) is not np.ndarray:
            return None
        if (shortcut := self._shortcut.extended(rows)) is None:
            return None
        longer = object.__new__(StaticIndex)
        longer._shortcut, longer.n_rows, longer.n_mapped = shortcut, shortcut.n_rows, self.n_mapped
        longer.metric, longer.n_columns = self.metric, self.n_columns
        return longer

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
        if type(queries) is np.ndarray and len(queries) == 1 and max_keys is None:
            found = self._shortcut and self._shortcut.nearest(queries, k, allowed)
            if found:
                return found
        queries = SelfJoin() if queries is None else queries
        if max_keys is not None:
            max_keys = self._for_each_query(max_keys, queries)
        request = Request(k, max_keys, allowed, n_jobs)
        if isinstance(queries, SelfJoin):
            return self._join("join_nearest", request, queries.without_self)
        return self._search("nearest", queries, request)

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
        request = Request(0, self._limits(max_keys, queries), allowed, n_jobs)
        if isinstance(queries, SelfJoin):
            found = self._join("join_within", request)
            return neighborhoods_without_self(found) if queries.without_self else found
        return self._search("within", queries, request)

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
        request = Request(0, self._limits(max_keys, queries), allowed, n_jobs)
        return self._search("count_within", queries, request)

    def pairs_within(self, radius: float, n_jobs: int | None = None) -> np.ndarray:
        """The (n, 2) pairs of training rows at most `radius` apart, with i < j, in any order."""
        return self._join("pairs_within", Request(0, self._max_keys(radius), None, n_jobs))

    def nearest_pairs(self, radius: float, n_jobs: int | None = None) -> Neighbors:
        """The distances of `pairs_within` and those pairs, by key and then by row numbers."""
        request = Request(0, self._max_keys(radius), None, n_jobs)
        keys, pairs = self._join("pair_keys_within", request)
        order = np.argsort(pairs[:, 0] * self.n_rows + pairs[:, 1])
        order = order[keys[order].argsort(kind="stable")]
        return to_distances(keys[order], self.metric, n_jobs), pairs[order]

    def own_rows(self) -> Transformed:
        """A copy of the training rows, as `metric.transform` left them. They serve as queries."""
        return Transformed(self.layout.settings.transformed(self.layout.stored_rows(), None))

    def _search(self, operation: Search, queries: Queries, request: Request) -> Any:
        """The answer of a backend's method of this name."""
        backend, allowed = self.backend, request.allowed
        if self.n_mapped:
            self.layout.segments[0].require_unchanged()
        if allowed is not None and allowed.dtype == ROW_NUMBERS:
            backend, request = narrowed(self.layout, allowed, queries.shape[0], request)
        elif allowed is not None and (flags := as_flags(allowed, self.n_rows)) is not allowed:
            request = request._replace(allowed=flags)
        try:
            return _ask(backend, operation, queries, request)
        except NOT_FINITE:
            if not isinstance(queries, Transformed):
                self.metric.check_cells(queries)
            if request.allowed is None or self.metric.is_precomputed:
                raise self._overflow_error(queries) from None
        # A row that is not allowed may be the cause, so try without those.
        others = indexed_apart(self.layout, request.allowed.nonzero()[0], request.n_jobs)
        try:
            return _ask(others, operation, queries, request._replace(allowed=None))
        except NOT_FINITE:
            raise self._overflow_error(queries) from None

    def _join(self, operation: Join, request: Request, *options: bool) -> Any:
        """As `_search`. Indexing several segments as one costs little beside a self-join."""
        layout, allowed = self.layout, request.allowed
        if self.n_mapped:
            self.layout.segments[0].require_unchanged()
        if allowed is not None:
            request = request._replace(allowed=as_flags(allowed, self.n_rows))
        if len(layout.parts) > 1:
            layout = layout.only(layout.numbers(None), request.n_jobs)
        try:
            return getattr(layout.backend, operation)(request, *options)
        except NOT_FINITE:
            raise self._overflow_error() from None

    def _max_keys(self, radius: Limits) -> Limits:
        is_single = isinstance(radius, float) or np.ndim(radius) == 0
        return self.metric.max_keys(float(radius) if is_single else np.asarray(radius, np.float64))

    def _limits(self, max_keys: Limits, queries: Queries | SelfJoin) -> Limits:
        if isinstance(max_keys, float) or np.ndim(max_keys) == 0:
            return float(max_keys) + 0.0
        return self._for_each_query(max_keys, queries)

    def _for_each_query(self, max_keys: Limits, queries: Queries | SelfJoin) -> np.ndarray:
        limits = np.empty(self.n_rows if isinstance(queries, SelfJoin) else queries.shape[0])
        return np.add(max_keys, 0.0, out=limits)  # Adding 0 turns -0.0 into 0.0.

    def _overflow_error(self, *queries: Queries) -> MagnitudeError:
        tables = [each.values if isinstance(each, Transformed) else each for each in queries]
        return overflow_error(self.metric, self.layout.stored_rows(), *tables)

    def __getstate__(self) -> dict[str, Any]:
        # The rows, not the backend: its arrays belong to one instruction set.
        return {"rows": self.layout.stored_rows(), **self.layout.settings._asdict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        settings = RowSettings._make(state[name] for name in RowSettings._fields)
        self._set_layout(Layout.of(settings, state["rows"], None))


def _ask(backend: Searchable, operation: Search, queries: Queries, request: Request) -> Any:
    if type(queries) is np.ndarray or not is_sparse(queries) or backend.metric.is_precomputed:
        return getattr(backend, operation)(queries, request)
    reader = backend if backend.takes_sparse_queries else DenseQueries(backend)
    return getattr(reader, operation)(as_csr(queries), request)
