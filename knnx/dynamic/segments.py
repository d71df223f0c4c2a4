"""Runs of rows in the order in which they were added. A segment's row never changes."""

from dataclasses import dataclass

import numpy as np

from knnx.core.dispatch import kernels
from knnx.core.ids import IdTable
from knnx.search import Metric
from knnx.search.backends import Backend, choose_backend
from knnx.search.backends.pairwise import compiled_measure
from knnx.search.prepare import prepare

# A tail is scanned whole by each query, so it holds about this many cells.
TAIL_CELLS = 1 << 13
MIN_TAIL_ROWS, MAX_TAIL_ROWS = 64, 1024
MAX_TAIL_COLUMNS = 1 << 12  # Above this, a tree of one row costs little beside the row itself.
NO_IDS = np.empty(0, np.int64)


@dataclass(frozen=True, slots=True)
class IndexSettings:
    """What all the segments of an index share."""

    metric: Metric
    n_jobs: int | None
    n_columns: int = 0  # until the first rows set it
    column_names: list[str] | None = None


class Segment:
    """Rows as they were given, their IDs, and a backend that shares the rows where it can."""

    def __init__(
        self, rows: np.ndarray, ids: np.ndarray, settings: IndexSettings, kind: type[Backend] | None
    ) -> None:
        """It keeps `rows`. `kind` is that of the other segments' backends, if there are any."""
        metric, n_jobs = settings.metric, settings.n_jobs
        transformed = prepare(rows, metric, n_jobs)
        kind = kind or choose_backend(transformed, metric)
        self.backend = kind(transformed, metric, n_jobs, None, True)
        self.id_table = IdTable(ids, len(ids))
        self.dtype, self._n_columns = rows.dtype, rows.shape[1]
        self._cells = np.packbits(rows, axis=1) if rows.dtype == bool else rows
        self.n_slowed_queries = 0  # Each would have been quicker after a rebuild from here on.

    def read(self, numbers: np.ndarray, out: np.ndarray) -> None:
        """Copy the rows with these numbers."""
        if self.dtype == bool:
            out[:] = np.unpackbits(self._cells[numbers], 1, self._n_columns)
        elif self.dtype == out.dtype:
            self._cells.take(numbers, 0, out, "clip")  # Any other mode makes a second copy.
        else:
            out[:] = self._cells[numbers]


class Tail:
    """Room for the newest rows. They count only once their IDs are in the table."""

    def __init__(self, dtype: np.dtype, settings: IndexSettings) -> None:
        metric, n_columns = settings.metric, settings.n_columns
        capacity = tail_capacity(n_columns)
        self.dtype, self._cells = dtype, np.zeros((capacity, n_columns), dtype)
        self.id_table = IdTable(NO_IDS, capacity)
        width = metric.transform(self._cells[:1]).shape[1]
        self.searcher = kernels().Tail(compiled_measure(metric.formula(width)), self._cells, width)

    def read(self, numbers: np.ndarray, out: np.ndarray) -> None:
        out[:] = self._cells[numbers]


def tail_capacity(n_columns: int) -> int:
    if n_columns > MAX_TAIL_COLUMNS:
        return 0
    return min(max(TAIL_CELLS // n_columns, MIN_TAIL_ROWS), MAX_TAIL_ROWS)
