"""Rows as the sparse kernels read them."""

from typing import Any, NamedTuple

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search.prepare import CHUNK_CELLS, DOUBLE, chunk_height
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


def compress(rows: Any, n_jobs: int | None = 1) -> Compressed:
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


def widest_span(*tables: Compressed) -> float:
    """Of any column. Or any span that `require_span` accepts, if the first rows show one."""
    span = _span_of_first_rows(tables, 4)
    return span if span > 1e-100 else _span_of_first_rows(tables, None)


def _span_of_first_rows(tables: tuple[Compressed, ...], count: int | None) -> float:
    heads = [(table, table.starts[:count]) for table in tables]
    columns = np.concatenate([table.columns[: starts[-1]] for table, starts in heads])
    cells = np.concatenate([table.cells[: starts[-1]] for table, starts in heads], dtype=DOUBLE)
    _, slots, counts = np.unique(columns, return_inverse=True, return_counts=True)
    has_zeros = counts < sum(len(starts) - 1 for _, starts in heads)
    lows, highs = np.where(has_zeros, 0, np.inf), np.where(has_zeros, 0, -np.inf)
    np.minimum.at(lows, slots, cells)
    np.maximum.at(highs, slots, cells)
    with np.errstate(over="ignore"):
        return float((highs - lows).max(initial=0))
