"""`Index`: exact search among rows that are added and removed by ID."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from knnx.dynamic.costs import overdue_segment, subset_pays, threads_pay
from knnx.dynamic.file import Contents, invalid_file, read_contents, write_contents
from knnx.dynamic.inputs import (
    INT64,
    MAX_ID,
    MetricChoice,
    as_ids,
    as_k,
    as_rows,
    column_names,
    new_ids,
    require_distinct,
    require_not_negative,
)
from knnx.dynamic.layout import Layout
from knnx.dynamic.segments import IndexSettings
from knnx.errors import InputError
from knnx.estimators.ragged import split_by_query
from knnx.inputs.checks import is_whole, radius_of_queries
from knnx.search import resolve_metric, thread_count
from knnx.search.finite import NOT_FINITE, overflow_error
from knnx.search.limits import require_size
from knnx.search.results import to_distances
from knnx.storage import FilePath

QUERIES_BETWEEN_MERGE_CHECKS = 512

# The layout to search, the checked queries, a mask of the rows that count or None, and `n_jobs`
SearchPlan = tuple[Layout, np.ndarray, np.ndarray | None, int | None]


class Index:
    """Exact search among dense rows that come and go. docs/index.md is the guide.

    After any history, a search gives the bits of a fresh fit on the rows that remain, in the order
    in which they were added. A change happens whole or not at all, and threads may share an index.

    Parameters
    ----------
    metric : a name from docs/metrics.md, such as "cosine" or "inner_product"; not "precomputed".
    p, metric_params, n_jobs : as in `NearestNeighbors`. "seuclidean" and "mahalanobis" need their
        variances or their matrix in `metric_params`.
    """

    def __init__(
        self,
        metric: str = "euclidean",
        *,
        p: float = 2,
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        thread_count(n_jobs)
        self._choice = MetricChoice.of(metric, p, metric_params)
        self._metric = resolve_metric(self._choice.name, params=self._choice.options)
        self._layout = Layout(IndexSettings(self._metric, n_jobs), 0)
        self._changing = threading.Lock()
        self._n_queries_since_check = 0

    def __len__(self) -> int:
        return self._layout.row_ids.n_rows

    def __contains__(self, id: object) -> bool:
        value: Any = id
        if not is_whole(value) or not 0 <= value <= MAX_ID:
            return False
        return self._layout.row_ids.first_present(np.array([value], INT64)) == 0

    def __repr__(self) -> str:
        return f'<knnx.Index of {len(self):,} rows, metric="{self._choice.name}">'

    @property
    def ids(self) -> np.ndarray:
        """The IDs of the rows that remain, in the order in which they were added."""
        layout = self._layout
        return layout.row_ids.to_ids(layout.remaining_rows())

    def add(self, rows: Any, ids: Any = None) -> np.ndarray:
        """Copy in a table of rows, and return their IDs.

        `ids` are integers from 0 that no remaining row has. By default they count on from the
        highest that the index has ever held.
        """
        with self._changing:
            layout = self._layout
            cells = as_rows(rows, "rows", layout.settings)
            ids = new_ids(layout.row_ids, ids, len(cells))
            if not len(cells):
                return ids
            try:
                if not layout.segments:
                    layout = self._started(cells, column_names(rows))
                self._layout = layout.with_rows(cells, ids)
            except NOT_FINITE as error:
                raise self._cell_error(error, cells) from None
        return ids

    def remove(self, ids: Any) -> None:
        """Remove the rows with these IDs, or with this one."""
        ids = as_ids(ids, "ids")
        with self._changing:
            row_ids = self._layout.row_ids
            if (place := row_ids.remove(ids)) >= 0:
                require_distinct(ids[: place + 1])
                raise InputError(f"No row has the ID {ids[place]}, so none was removed.")
            if row_ids.first_mostly_removed() >= 0:
                with suppress(MemoryError):  # The rows are gone. A later call frees their memory.
                    self._layout = self._layout.compacted()

    def search(self, queries: Any, k: int, *, allowed: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """The (distances, IDs) of each query's k nearest rows, nearest first.

        Equally near rows come in the order in which they were added. `allowed` limits the search
        to the rows with these IDs. Where fewer than k qualify, the rest is ID -1 at infinity.
        """
        if type(k) is not int or k < 1:
            k = as_k(k)
        layout, queries, mask, n_jobs = self._plan_search(queries, k, allowed)
        keys, ids = layout.nearest(queries, k, mask, n_jobs)
        return to_distances(keys, self._metric, n_jobs), ids

    def within(
        self, queries: Any, radius: Any, *, allowed: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (distances, IDs) of the rows at most `radius` from each query.

        Both hold one array a query, nearest first. `radius` is a number, or one a query.
        """
        metric = self._metric
        layout, queries, mask, n_jobs = self._plan_search(queries, 0, allowed)
        max_keys = metric.max_keys(radius_of_queries(radius, len(queries), metric))
        keys, ids, offsets = layout.within(queries, max_keys, mask, n_jobs)
        distances = to_distances(keys, metric, n_jobs)
        return split_by_query(distances, offsets), split_by_query(ids, offsets)

    def save(self, path: FilePath) -> None:
        """Write the rows, their IDs and the metric to one file, for `knnx.load_index`."""
        write_contents(path, self._contents())

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self._contents(), self._layout.settings.n_jobs)

    def _contents(self) -> Contents:
        layout = self._layout
        rows, ids = layout.read(layout.remaining_rows())
        names = layout.settings.column_names
        return Contents(self._choice, rows, ids, layout.row_ids.next_id, names)

    def _started(self, rows: np.ndarray, names: list[str] | None) -> Layout:
        """An empty layout, set up for these first rows."""
        require_size(*rows.shape)
        settings = self._layout.settings
        settings = replace(
            settings,
            metric=self._metric.fit_first(rows),
            n_columns=rows.shape[1],
            column_names=settings.column_names or names,
        )
        return Layout(settings, self._layout.row_ids.next_id)

    def _cell_error(self, error: Exception, rows: np.ndarray) -> Exception:
        """Kernels and transforms do not know the place of a bad cell in the caller's rows."""
        self._metric.check_cells(rows)
        is_explained = isinstance(error, InputError) and error.args
        return error if is_explained else overflow_error(self._metric, rows)

    def _plan_search(self, queries: Any, k: int, allowed: Any) -> SearchPlan:
        layout = self._layout
        cells = as_rows(queries, "queries", layout.settings)
        if allowed is None:  # A filter masks rows even in a fresh index, so a rebuild gains little.
            self._n_queries_since_check += len(cells)
        if self._n_queries_since_check >= QUERIES_BETWEEN_MERGE_CHECKS and layout.segments:
            layout = self._merged_if_due(layout)
        mask = layout.row_ids.mask()
        if allowed is None:
            return layout, cells, mask, layout.settings.n_jobs
        return _filtered(layout, cells, k, allowed)

    def _merged_if_due(self, layout: Layout) -> Layout:
        """Merge segments where that is due, unless another thread is making a change."""
        if self._changing.locked():
            return layout
        with self._changing, suppress(MemoryError):
            n_queries, self._n_queries_since_check = self._n_queries_since_check, 0
            if (start := overdue_segment(self._layout, n_queries)) is not None:
                self._layout = self._layout.rebuilt(start)
        return self._layout


def _filtered(layout: Layout, queries: np.ndarray, k: int, allowed: Any) -> SearchPlan:
    """Mask the rows that are not allowed or, if that is quicker, index the others by themselves."""
    allowed, n_jobs = as_ids(allowed, "allowed"), layout.settings.n_jobs
    require_not_negative(allowed, "allowed")
    mask = layout.row_ids.mask_of(allowed)
    n_allowed = int(np.count_nonzero(mask))
    if subset_pays(layout, n_allowed, queries, k):
        return layout.only(mask.nonzero()[0]), queries, None, n_jobs
    return layout, queries, mask, n_jobs if threads_pay(n_allowed, queries) else 1


def load_index(path: FilePath, *, n_jobs: int | None = None) -> Index:
    """Read a file that `Index.save` wrote. Nothing in it is run, and damage is a `ValueError`."""
    thread_count(n_jobs)
    contents = read_contents(path)
    try:
        with np.errstate(invalid="ignore"):  # A file's NaN may be of the kind that signals.
            return _restored(contents, n_jobs)
    except InputError as error:
        raise invalid_file(path, str(error)) from None


def _restored(contents: Contents, n_jobs: int | None) -> Index:
    choice, rows, ids, next_id, names = contents
    index = Index(choice.name, metric_params=choice.options, n_jobs=n_jobs)
    settings = IndexSettings(index._metric, n_jobs, rows.shape[1], names)
    try:
        if len(rows):
            settings = index._started(rows, names).settings
        index._layout = Layout.of(settings, next_id, rows, ids)
    except NOT_FINITE as error:
        raise index._cell_error(error, rows) from None
    return index
