"""`Index`: exact search among rows that are added and removed by ID."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from knnx.dynamic.file import Contents, invalid_file, read_contents, write_contents
from knnx.dynamic.ids import (
    NO_IDS,
    IndexIds,
    added,
    merged,
    ready_to_remove,
    rows_among,
    tidied,
    with_ids,
)
from knnx.dynamic.inputs import (
    INT64,
    MAX_ID,
    MetricChoice,
    as_filter,
    as_ids,
    as_k,
    as_queries,
    as_rows,
    column_names,
    new_ids,
    require_distinct,
)
from knnx.errors import InputError, OptionName
from knnx.estimators.ragged import split_by_query
from knnx.inputs.checks import as_radius, is_whole, radius_of_queries, require_flag
from knnx.search import (
    ProcessLock,
    Rows,
    StaticIndex,
    is_sparse,
    layout_from_arrays,
    layout_to_arrays,
    resolve_metric,
    thread_count,
    to_sparse,
)
from knnx.storage import FilePath, require_writable

QUERIES_BETWEEN_MERGE_CHECKS = 512


class Index:
    """Exact search among rows that come and go. docs/index.md is the guide.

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
        self._n_jobs = n_jobs
        empty = StaticIndex.empty(resolve_metric(self._choice.name, params=self._choice.options))
        self._row_ids = with_ids(empty, NO_IDS, 0)
        self._names: list[str] | None = None
        self._changing = ProcessLock()
        self._n_queries_since_check = 0

    def __len__(self) -> int:
        return self._row_ids.n_remaining

    def __contains__(self, id: object) -> bool:
        value: Any = id
        if not is_whole(value) or not 0 <= value <= MAX_ID:
            return False
        return self._row_ids.first_present(np.array([value], INT64)) == 0

    def __repr__(self) -> str:
        return f'<knnx.Index of {len(self):,} rows, metric="{self._choice.name}">'

    @property
    def ids(self) -> np.ndarray:
        """The IDs of the rows that remain, in the order in which they were added."""
        row_ids = self._row_ids
        return row_ids.to_ids(row_ids.remaining().nonzero()[0])

    def add(self, rows: Any, ids: Any = None, *, replace: bool = False) -> np.ndarray:
        """Copy in a table of rows, and return their IDs.

        `ids` are integers from 0. By default they count on from the highest that the index has
        ever held. An ID that is in use is an error, or with `replace` loses its old row.
        """
        if replace is not False:
            require_flag("replace", replace)
        with self._changing.lock:
            row_ids = self._row_ids
            index, n_jobs = row_ids.index, self._n_jobs
            cells = as_rows(rows, "rows", index.n_columns, self._names)
            ids, replaced = new_ids(row_ids, ids, cells.shape[0], replace)
            if not len(ids):
                return ids
            if not index.n_columns:
                self._names = column_names(rows)
            row_ids = added(row_ids, cells, ids, replaced, n_jobs)
            self._row_ids = tidied(row_ids, n_jobs) if len(replaced) else row_ids
        return ids

    def remove(self, ids: Any) -> None:
        """Remove the rows with these IDs, or with this one."""
        ids = as_ids(ids, "ids")
        with self._changing.lock:
            row_ids = ready_to_remove(self._row_ids)
            if (place := row_ids.remove(ids)) >= 0:
                require_distinct(ids[: place + 1])
                raise InputError(f"No row has the ID {ids[place]}, so none was removed.")
            self._row_ids = tidied(row_ids, self._n_jobs)

    def get(self, ids: Any) -> Rows:
        """A table with a copy of the row that has each of these IDs, in the rows' own type."""
        ids, row_ids = as_ids(ids, "ids"), self._row_ids
        numbers = row_ids.rows_of(ids)
        if (numbers < 0).any():
            raise InputError(f"No row has the ID {ids[numbers.argmin()]}.")
        layout = row_ids.index.layout
        distinct, places = np.unique(numbers, return_inverse=True)
        rows = layout.read(distinct, self._n_jobs)
        rows = to_sparse(rows) if layout.settings.is_sparse else rows
        return rows if np.array_equal(distinct, numbers) else rows[places]

    def search(
        self, queries: Any, k: int, *, allowed: Any = None, excluded: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (distances, IDs) of each query's k nearest rows, nearest first.

        Equally near rows come in the order in which they were added. The search is limited to the
        `allowed` IDs, without the `excluded` ones. Where fewer than k rows qualify, the rest is ID
        -1 at infinity. One query may be a vector, and then both results are vectors.
        """
        if type(k) is not int or k < 1:
            k = as_k(k)
        row_ids = self._row_ids
        cells, is_vector = as_queries(queries, row_ids.index.n_columns, self._names)
        row_ids, index, rows = self._searched(row_ids, cells.shape[0], allowed, excluded)
        distances, found = index.nearest(cells, k, self._n_jobs, allowed=rows)
        row_ids.to_ids(found)
        return (distances[0], found[0]) if is_vector else (distances, found)

    def within(
        self, queries: Any, radius: Any, *, allowed: Any = None, excluded: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (distances, IDs) of the rows at most `radius` from each query.

        Both hold one array a query, nearest first, or are those arrays for a query that is a
        vector. `radius` is a number, or one a query.
        """
        row_ids = self._row_ids
        cells, is_vector = as_queries(queries, row_ids.index.n_columns, self._names)
        row_ids, index, rows = self._searched(row_ids, cells.shape[0], allowed, excluded)
        radii = radius_of_queries(radius, cells.shape[0], index.metric)
        distances, found, offsets = index.within(cells, radii, self._n_jobs, allowed=rows)
        row_ids.to_ids(found)
        if is_vector:
            return distances, found
        return split_by_query(distances, offsets), split_by_query(found, offsets)

    def pairs(self, radius: float) -> tuple[np.ndarray, np.ndarray]:
        """The (distances, pairs) of the rows at most `radius` apart, nearest first.

        `pairs` has each pair once, as two IDs: that of the row added earlier comes first.
        """
        row_ids = self._row_ids
        index, remaining = row_ids.snapshot()
        radii = as_radius(radius, index.metric)
        if radii.ndim:
            raise InputError(OptionName("radius"), " must be one number.")
        numbers = index.layout.numbers(remaining)
        if remaining is not None:  # A fit costs little beside comparing all the pairs.
            index = StaticIndex.of(index.layout.only(numbers, self._n_jobs))
        distances, pairs = index.nearest_pairs(float(radii), self._n_jobs)
        return distances, row_ids.to_ids(numbers[pairs])

    def save(self, path: FilePath) -> None:
        """Write the index to one file, for `knnx.load_index`."""
        require_writable(path)
        write_contents(path, self._contents(Path(path).expanduser().resolve().parent))

    def __getstate__(self) -> dict[str, Any]:
        return {"contents": self._contents(None), "n_jobs": self._n_jobs}

    def __setstate__(self, state: dict[str, Any]) -> None:
        contents: Contents = state["contents"]
        choice, n_jobs = contents.metric, state["n_jobs"]
        Index.__init__(self, choice.name, metric_params=choice.options, n_jobs=n_jobs)
        settings = self._row_ids.index.layout.settings._replace(is_sparse=is_sparse(contents.rows))
        layout = layout_from_arrays(settings, contents.rows, contents.layout, n_jobs, contents.file)
        self._row_ids = with_ids(StaticIndex.of(layout), contents.ids, contents.next_id)
        self._names = contents.column_names

    def _contents(self, folder: Path | None) -> Contents:
        """For a file in this folder, or else for a pickle, which holds no layout."""
        row_ids = self._row_ids
        index, remaining = row_ids.snapshot()
        numbers, arrays = index.layout.numbers(remaining), dict[str, np.ndarray]()
        if folder is None:
            rows = index.layout.read(numbers, self._n_jobs)
        else:
            rows, arrays = layout_to_arrays(index.layout, numbers, self._n_jobs, folder)
        rows = to_sparse(rows) if index.layout.settings.is_sparse else rows
        names = self._names if index.n_columns else None
        return Contents(self._choice, rows, row_ids.to_ids(numbers), row_ids.next_id, names, arrays)

    def _searched(
        self, row_ids: IndexIds, n_queries: int, allowed: Any, excluded: Any
    ) -> tuple[IndexIds, StaticIndex, np.ndarray | None]:
        """The IDs and the index to search, and which of its rows count."""
        if allowed is not None:  # It masks rows even in a fresh index, so a merge gains little.
            ids = as_filter(allowed, "allowed")
            if excluded is not None:
                ids = ids[~np.isin(ids, as_filter(excluded, "excluded"))]
            numbers = rows_among(row_ids, ids)
            return row_ids, row_ids.index, numbers
        self._n_queries_since_check += n_queries
        if self._n_queries_since_check >= QUERIES_BETWEEN_MERGE_CHECKS and row_ids.n_rows:
            row_ids = self._merged_if_due()
        if excluded is None:
            return row_ids, *row_ids.snapshot()
        return row_ids, *row_ids.snapshot_without(as_filter(excluded, "excluded"))

    def _merged_if_due(self) -> IndexIds:
        """Merge segments where that is due, unless another thread is making a change."""
        if self._changing.lock.locked():
            return self._row_ids
        with self._changing.lock, suppress(MemoryError):
            row_ids, n_queries = self._row_ids, self._n_queries_since_check
            self._n_queries_since_check = 0
            start = row_ids.index.layout.first_overdue(row_ids.remaining_by_table(), n_queries)
            if start is not None:
                self._row_ids = merged(row_ids, start, None, self._n_jobs)
        return self._row_ids


def load_index(path: FilePath, *, mmap: bool = False, n_jobs: int | None = None) -> Index:
    """Read a file that `Index.save` wrote. Nothing in it is run, and damage is a `ValueError`.

    With `mmap`, the rows and their codes stay in the file, and are not checked for damage.
    """
    require_flag("mmap", mmap)
    thread_count(n_jobs)
    contents, index = read_contents(path, mmap), Index.__new__(Index)
    try:
        with np.errstate(invalid="ignore"):  # A file's NaN may be of the kind that signals.
            index.__setstate__({"contents": contents, "n_jobs": n_jobs})
    except ValueError as error:
        raise invalid_file(path, str(error)) from None
    return index
