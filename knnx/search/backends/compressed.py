"""Rows as the sparse kernels read them."""

from typing import Any, NamedTuple

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search.prepare import CHUNK_CELLS, chunk_height
from knnx.search.sparse import Rows
from knnx.search.threads import for_each_range


class Compressed(NamedTuple):
    """The arrays of a CSR matrix, in the types that the kernel reads. They need no SciPy."""

    starts: np.ndarray
    columns: np.ndarray
    cells: np.ndarray
    n_columns: int

    def compiled(self) -> Any:
        """Raises CellNotFinite."""
        return kernels("sparse").SparseRows(*self)


def compress(rows: Rows, n_jobs: int | None = 1) -> Compressed:
    """A copy of a clean CSR matrix, or of an array's cells that are not 0."""
    dtype = np.float32 if np.can_cast(rows.dtype, np.float32) else np.float64
    if isinstance(rows, np.ndarray):
        return _compress_array(rows, dtype, n_jobs)
    columns, cells = np.empty(len(rows.data), np.int32), np.empty(len(rows.data), dtype)

    def copy(start: int, stop: int) -> None:
        columns[start:stop], cells[start:stop] = rows.indices[start:stop], rows.data[start:stop]

    for_each_range(copy, len(cells), 4 * CHUNK_CELLS, n_jobs)
    return Compressed(rows.indptr.astype(np.int64), columns, cells, rows.shape[1])


def _compress_array(rows: np.ndarray, dtype: type, n_jobs: int | None) -> Compressed:
    n_rows, n_columns = rows.shape
    chunks = {}

    def compress_chunk(start: int, stop: int) -> None:
        with np.errstate(over="ignore"):  # A long double may be too large.
            chunk: np.ndarray = np.ravel(rows[start:stop].astype(dtype, copy=False))
        places = np.flatnonzero(chunk != 0)
        chunks[start] = places + start * n_columns, chunk[places]

    for_each_range(compress_chunk, n_rows, 4 * chunk_height(rows), n_jobs)
    places, cells = map(np.concatenate, zip(*(chunks[at] for at in sorted(chunks)), strict=True))
    starts = places.searchsorted(np.arange(n_rows + 1) * n_columns)
    return Compressed(starts, (places % n_columns).astype(np.int32), cells, n_columns)
