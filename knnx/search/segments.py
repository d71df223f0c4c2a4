"""Runs of rows that were indexed together, and reading rows back from several of them."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from knnx.search.backends import IN_PLACE, Backend, choose_backend
from knnx.search.metrics import Metric
from knnx.search.prepare import chunk_height, prepare
from knnx.search.sparse import Rows, is_sparse, stacked
from knnx.search.threads import for_each_range
from knnx.storage import MappedFile


class RowSettings(NamedTuple):
    """What all the segments of an index share."""

    metric: Metric
    n_columns: int  # before any transform; 0 until an empty index gets its first rows
    # Rows are *stored* as they were given, and not only as the metric transformed them.
    keeps_given: bool = False
    is_sparse: bool = False  # Some rows came as a sparse matrix.
    extremes: np.ndarray | None = None  # that a metric has learned from, where rows may change

    def stored(self, given: Rows, n_jobs: int | None) -> Rows:
        return given if self.keeps_given else prepare(given, self.metric, n_jobs)

    def transformed(self, stored: Rows, n_jobs: int | None) -> Rows:
        return prepare(stored, self.metric, n_jobs) if self.keeps_given else stored


class PackedBooleans:
    """A table of booleans at one bit a cell."""

    dtype = np.dtype(bool)

    def __init__(self, rows: np.ndarray) -> None:
        self.shape, self._bits = rows.shape, np.packbits(rows, axis=1)

    def __getitem__(self, chosen: slice | np.ndarray) -> np.ndarray:
        return np.unpackbits(self._bits[chosen], 1, self.shape[1]).view(bool)


Table: TypeAlias = Rows | PackedBooleans


class Segment:
    """A backend and, if the index keeps them, its rows as given, which it shares where it can."""

    def __init__(
        self, backend: Backend, given: Rows | None = None, file: MappedFile | None = None
    ) -> None:
        """`file` holds rows that the segment reads, if they are not in memory."""
        self.backend, self.file = backend, file
        self.n_rows = self.capacity = backend.n_rows
        self._given: Table | None = given
        if isinstance(given, np.ndarray) and given.dtype == bool and file is None:
            self._given = PackedBooleans(given)
        self.n_slowed_queries = 0  # Each would have been quicker after a merge from here on.

    @classmethod
    def of(
        cls,
        stored: Rows,
        settings: RowSettings,
        n_jobs: int | None,
        kind: type[Backend] | None = None,
        file: MappedFile | None = None,
    ) -> "Segment":
        """It takes over `stored`. `kind` is that of the other segments' backends, if any."""
        transformed = settings.transformed(stored, n_jobs)
        kind = kind or choose_backend(transformed, settings.metric)
        backend = kind(transformed, settings.metric, n_jobs, IN_PLACE if file else None, True)
        return cls(backend, stored if settings.keeps_given else None, file)

    def require_unchanged(self) -> None:
        if self.file:
            self.file.require_unchanged()

    def rows(self) -> Table:
        """The stored rows. The caller must not write to them."""
        self.require_unchanged()
        return self.backend.rows() if self._given is None else self._given


def gathered(pieces: Sequence[tuple[Table, np.ndarray]], n_jobs: int | None) -> Rows:
    """A new table. Each piece gives it the rows with some rising numbers."""
    if any(is_sparse(table) for table, _ in pieces):
        return stacked([table[numbers] for table, numbers in pieces])
    shape = sum(len(numbers) for _, numbers in pieces), pieces[0][0].shape[1]
    rows = room = np.empty(shape, np.result_type(bool, *(table.dtype for table, _ in pieces)))
    for table, numbers in pieces:
        _copy(table, numbers, room, n_jobs)
        room = room[len(numbers) :]
    return rows


def _copy(table: Table, numbers: np.ndarray, target: np.ndarray, n_jobs: int | None) -> None:
    is_whole = len(numbers) == table.shape[0]

    def copy(start: int, stop: int) -> None:
        target[start:stop] = table[slice(start, stop) if is_whole else numbers[start:stop]]

    for_each_range(copy, len(numbers), 4 * chunk_height(target), n_jobs)
