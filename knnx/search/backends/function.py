"""Search by calling a Python function on every pair of rows."""

from functools import partial
from typing import Any

import numpy as np

from knnx.errors import InputError, InputTypeError, Place
from knnx.search.backends.precomputed import PrecomputedBackend
from knnx.search.backends.protocol import Backend
from knnx.search.metrics import Metric
from knnx.search.metrics.function import Function
from knnx.search.metrics.precomputed import Precomputed
from knnx.search.request import Queries, Request, Transformed
from knnx.search.results import Neighborhoods, Neighbors
from knnx.search.sparse import Rows, is_sparse


class FunctionBackend(Backend):
    """Selects as from a precomputed matrix, whose rows are computed as they are read.

    It uses one thread: the function may not be safe on more, and it holds the GIL anyway.
    """

    paths = ("function",)
    path = "function"

    @staticmethod
    def accepts(rows: Rows, metric: Metric) -> bool:
        return isinstance(metric, Function)

    def __init__(
        self, rows: Rows, metric: Metric, n_jobs: int | None, path: str | None, may_keep: bool
    ) -> None:
        self.metric, self._rows = metric, rows if may_keep else rows.copy()
        self.n_rows, self.takes_sparse_queries = rows.shape[0], is_sparse(rows)
        self.nbytes = (rows if isinstance(rows, np.ndarray) else rows.data).nbytes
        among_rows = _Keys(self._rows, self._rows, metric)
        self._selection = PrecomputedBackend(among_rows, Precomputed(), 1, None, may_keep=True)

    def rows(self) -> Rows:
        return self._rows.copy()

    def nearest(self, queries: Queries, request: Request) -> Neighbors:
        return self._selection.nearest(self._matrix(queries), request._replace(n_jobs=1))

    def within(self, queries: Queries, request: Request) -> Neighborhoods:
        return self._selection.within(self._matrix(queries), request._replace(n_jobs=1))

    def join_nearest(self, request: Request, without_self: bool) -> Neighbors:
        return self._selection.join_nearest(request._replace(n_jobs=1), without_self)

    @staticmethod
    def pairwise(queries: Rows, rows: Rows, metric: Any, n_jobs: int | None) -> np.ndarray:
        return metric.distances(_Keys(queries, rows, metric)[:])

    def _matrix(self, queries: Queries) -> Any:
        if isinstance(queries, Transformed):
            return _Keys(queries.values, self._rows, self.metric)
        return _Keys(self.metric.transform(queries), self._rows, self.metric)


class _Keys:
    """Stands for the array of the keys from `queries` to `rows`. A slice of it is computed."""

    nbytes = 0

    def __init__(self, queries: Rows, rows: Rows, metric: Any) -> None:
        self.queries, self.rows, self.metric = queries, rows, metric
        self.shape = queries.shape[0], rows.shape[0]
        self.size = self.shape[0] * self.shape[1]

    def __getitem__(self, place: slice) -> np.ndarray:
        function, keywords = self.metric.function, self.metric.keywords
        measure = partial(function, **keywords) if keywords else function
        # The function gets copies, so that it cannot harm the index or the caller's rows.
        originals = self.queries[place], self.rows
        copies = [table.copy() for table in originals]
        numbers, (queries, rows) = range(self.shape[0])[place], map(_each_row, copies)
        block = np.empty((len(numbers), len(rows)))
        for at, query in enumerate(queries):
            answers = [measure(query, row) for row in rows]
            try:
                block[at] = np.fromiter(answers, np.float64, len(rows))
            except (TypeError, ValueError) as error:
                raise InputTypeError(
                    f"The metric must return one number for two rows ({error})."
                ) from None
        if any(map(_was_changed, copies, originals)):
            raise InputError("The metric wrote to a row that it was given. Have it work on a copy.")
        if np.isnan(block).any() and not self.metric.allows_nan:
            query, row = np.argwhere(np.isnan(block))[0].tolist()
            raise InputError(
                "The metric returned NaN or None for ",
                Place(numbers[query], unit="query"),
                f" and training row {row}.",
            )
        return self.metric.keys(block)


def _was_changed(copy: Rows, original: Rows) -> bool:
    return isinstance(copy, np.ndarray) and not np.array_equal(copy, np.asarray(original), True)


def _each_row(rows: Rows) -> list[Rows]:
    """1-D arrays, or sparse matrices of one row."""
    if isinstance(rows, np.ndarray):
        return list(rows)
    return [rows[at : at + 1] for at in range(rows.shape[0])]
