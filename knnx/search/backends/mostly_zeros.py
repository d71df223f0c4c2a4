"""Arrays that are nearly all zeros, such as one-hot rows, searched as sparse rows."""

import numpy as np

from knnx.search.backends.sparse import SparseBackend
from knnx.search.backends.tree import TREE_TERMS
from knnx.search.metrics import Metric
from knnx.search.prepare import cell_type
from knnx.search.sparse import Rows

SAMPLE_ROWS = 32
MIN_COLUMNS = 64
MIN_CELLS = 1 << 16  # A smaller table is quick to search in any way.
MAX_DENSITY = 1 / 32
GOLDEN_RATIO = (5**0.5 - 1) / 2  # Sampling at its multiples misses no periodic pattern.


class MostlyZerosBackend(SparseBackend):
    """Its keys have the same bits as the tree's."""

    holds_sparse_rows = False

    @staticmethod
    def accepts(rows: Rows, metric: Metric) -> bool:
        """It takes one-hot rows, but not beside a column of ages, on which the tree can split."""
        if not isinstance(rows, np.ndarray) or rows.shape[1] < MIN_COLUMNS or rows.size < MIN_CELLS:
            return False
        if metric.sparse_kind is None or metric.term not in TREE_TERMS:
            return False
        if np.count_nonzero(rows[0]) + np.count_nonzero(rows[-1]) > rows.shape[1]:
            return False  # Two rows show that most tables are too full, sooner than a sample.
        stored = _sample(rows) != 0
        return bool(stored.mean() <= MAX_DENSITY and stored.mean(axis=0).max() <= 3 / 4)

    @classmethod
    def can_hold(cls, rows: Rows, metric: Metric) -> bool:
        return isinstance(rows, np.ndarray)

    def __init__(
        self, rows: np.ndarray, metric: Metric, n_jobs: int | None, path: str | None, may_keep: bool
    ) -> None:
        super().__init__(rows, metric, n_jobs, path, may_keep)
        self._cell_type = cell_type(rows.dtype)

    def rows(self) -> np.ndarray:
        starts, columns, cells, n_columns = self.stored
        rows = np.zeros((self.n_rows, n_columns), self._cell_type)
        rows[np.repeat(np.arange(self.n_rows), np.diff(starts)), columns] = cells
        return rows


def _sample(rows: np.ndarray) -> np.ndarray:
    return rows[(np.arange(SAMPLE_ROWS) * GOLDEN_RATIO % 1 * len(rows)).astype(np.intp)]
