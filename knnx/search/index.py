"""The index that every estimator queries."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from knnx.search import query
from knnx.search.build import build_tree
from knnx.search.finite import NotFiniteError, overflow_error, require_finite, require_span
from knnx.search.limits import require_size
from knnx.search.metrics import Metric
from knnx.search.prepare import DOUBLE, batch_converter, narrowest_float, prepare, row_major
from knnx.search.results import Neighborhoods, neighborhoods_without_self, without_self
from knnx.search.zero_rows import ZeroRows

PATHS = {None: None, "exact": False, "coded": True}
Found = TypeVar("Found")


class OwnRows(np.ndarray):
    """An index's training rows, or some of them, as queries that need no preparing."""


class StaticIndex:
    """Training rows, copied and arranged for exact search. Picklable, and safe across threads.

    Rows and queries are 2-D NumPy arrays of any real dtype and layout, with at least one column.
    The index checks their values as it reads them (`NotFiniteError`, magnitudes, limits); callers
    check shapes, k and the radius. `queries=None` means each training row, without itself
    unless `keep_self`. `path` lets tests and benchmarks force "exact" or "coded"; it changes no
    result. With `is_shard`, the caller applies `require_span` to the whole table instead.
    """

    def __init__(
        self,
        rows: np.ndarray,
        metric: Metric,
        n_jobs: int | None = None,
        path: str | None = None,
        is_shard: bool = False,
    ) -> None:
        require_size(*rows.shape)
        self.metric = metric
        self.n_rows, self.n_columns = rows.shape
        measure = metric.measure(self.n_columns)
        try:
            self._build(rows, prepare(rows, metric, n_jobs), measure, n_jobs, path)
        except FloatingPointError:
            require_finite(rows)
            raise overflow_error(metric, rows) from None
        if not is_shard:
            require_span(self.span, metric)

    def _build(
        self,
        given: np.ndarray,
        rows: np.ndarray,
        measure: Any,
        n_jobs: int | None,
        path: str | None,
    ) -> None:
        zero_rows = ZeroRows(rows) if self.metric.name == "cosine" else None
        if zero_rows is not None:
            rows = zero_rows.others(rows)
        # The core's libm keys read float64.
        dtype = DOUBLE if self.metric.name == "minkowski" else narrowest_float(rows.dtype)
        rows = row_major(rows, dtype, n_jobs)
        tree, self.span = build_tree(rows, measure, n_jobs, PATHS[path], rows is not given)
        self.path: str = "coded" if tree.coded else "exact"
        self.nbytes: int = tree.nbytes
        self._tree = tree if zero_rows is None else zero_rows.around(tree)
        self._convert = batch_converter(self.metric)

    def nearest(
        self, queries: np.ndarray | None, k: int, n_jobs: int | None = None, keep_self: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `nearest_keys`, with distances in place of keys."""
        keys, indices = self.nearest_keys(queries, k, n_jobs, keep_self)
        return self.metric.distances(keys), indices

    def nearest_keys(
        self, queries: np.ndarray | None, k: int, n_jobs: int | None = None, keep_self: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The float64 keys and intp row numbers of the k nearest rows, each (queries, k)."""
        if queries is None and not keep_self:
            return without_self(*self._search(query.nearest, None, k + 1, n_jobs))
        return self._search(query.nearest, queries, k, n_jobs)

    def within(
        self,
        queries: np.ndarray | None,
        radius: float,
        n_jobs: int | None = None,
        keep_self: bool = False,
    ) -> Neighborhoods:
        """The rows whose distance is at most `radius`."""
        found = self._search(partial(query.within, self.metric), queries, float(radius), n_jobs)
        return neighborhoods_without_self(found) if queries is None and not keep_self else found

    def own_rows(self) -> OwnRows:
        return self._tree.rows().view(OwnRows)

    def _search(
        self,
        search: Callable[..., Found],
        queries: np.ndarray | None,
        bound: float,
        n_jobs: int | None,
    ) -> Found:
        queries = self.own_rows() if queries is None else queries
        try:
            if isinstance(queries, OwnRows):
                return search(self._tree, np.asarray(queries), bound, n_jobs)
            return search(self._tree, queries, bound, n_jobs, self._convert)
        except (FloatingPointError, NotFiniteError):
            # A batch knows that something is wrong, but not where.
            require_finite(queries)
            raise overflow_error(self.metric, self._tree.rows(), queries) from None

    def __getstate__(self) -> tuple[Any, ...]:
        # Rows, not the tree: its layout belongs to one instruction set.
        return self.metric, self.n_columns, self._tree.rows()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.metric, self.n_columns, rows = state
        self.n_rows = len(rows)
        self._build(rows, rows, self.metric.measure(self.n_columns), None, None)
