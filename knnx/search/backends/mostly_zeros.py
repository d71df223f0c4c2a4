"""Arrays that are nearly all zeros, such as one-hot rows, searched as sparse rows."""

from functools import cached_property
from typing import Any

import numpy as np

from knnx.search.backends.sparse import SparseBackend, has_dense_bits
from knnx.search.backends.tree import TreeBackend
from knnx.search.metrics import Metric
from knnx.search.prepare import OwnRows, cell_type
from knnx.search.results import Neighborhoods

SAMPLE_ROWS = 32
MIN_COLUMNS = 64
MIN_CELLS = 1 << 16  # Any way of searching fewer is quick.
MAX_ROW_DENSITY = 1 / 32
MAX_QUERY_DENSITY = 1 / 8
GOLDEN_RATIO = (5**0.5 - 1) / 2  # Its multiples fall in step with no period in the rows.


class MostlyZerosBackend(SparseBackend):
    """Dense queries go to a tree, built when they first come. Both give the same bits."""

    @staticmethod
    def accepts(rows: Any, metric: Metric) -> bool:
        """One-hot rows, yes. The same beside a column of ages, no: the tree can split on that."""
        if not isinstance(rows, np.ndarray) or rows.shape[1] < MIN_COLUMNS or rows.size < MIN_CELLS:
            return False
        if not (has_dense_bits(metric) and TreeBackend.accepts(rows, metric)):
            return False
        stored = _sample(rows) != 0
        return bool(stored.mean() <= MAX_ROW_DENSITY and stored.mean(axis=0).max() <= 3 / 4)

    def __init__(
        self, rows: np.ndarray, metric: Metric, n_jobs: int | None, path: str | None, may_keep: bool
    ) -> None:
        super().__init__(rows, metric, n_jobs, path, may_keep)
        self._cell_type, self._n_jobs = cell_type(rows.dtype), n_jobs

    def rows(self) -> np.ndarray:
        starts, columns, cells, n_columns = self.stored
        rows = np.zeros((self.n_rows, n_columns), self._cell_type)
        rows[np.repeat(np.arange(self.n_rows), np.diff(starts)), columns] = cells
        return rows

    def nearest(self, queries: Any, *options: Any) -> tuple[np.ndarray, np.ndarray]:
        return (self._tree if _are_dense(queries) else super()).nearest(queries, *options)

    def within(self, queries: Any, *options: Any) -> Neighborhoods:
        return (self._tree if _are_dense(queries) else super()).within(queries, *options)

    def count_within(self, queries: Any, *options: Any) -> np.ndarray:
        return (self._tree if _are_dense(queries) else super()).count_within(queries, *options)

    @cached_property
    def _tree(self) -> TreeBackend:
        return TreeBackend(self.rows(), self.metric, self._n_jobs, None, may_keep=True)


def _are_dense(queries: Any) -> bool:
    """Verifying one row takes the sparse kernel as long as the query has stored cells."""
    queries = queries.values if isinstance(queries, OwnRows) else queries
    if not isinstance(queries, np.ndarray):
        return False
    sample = _sample(queries)
    return bool(np.count_nonzero(sample) > MAX_QUERY_DENSITY * sample.size)


def _sample(rows: np.ndarray) -> np.ndarray:
    if len(rows) <= SAMPLE_ROWS:
        return rows
    return rows[(np.arange(SAMPLE_ROWS) * GOLDEN_RATIO % 1 * len(rows)).astype(np.intp)]
