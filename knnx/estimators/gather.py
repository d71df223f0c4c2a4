"""Copy chosen rows out of arrays, frames, sparse matrices and lists."""

from typing import Any

import numpy as np

from knnx.estimators.interop import is_instance, is_sparse
from knnx.search import for_each_range

CHUNK_CELLS = 1 << 18  # About a millisecond of scattered reads: worth a thread.


def take_rows(table: Any, rows: np.ndarray) -> Any:
    """A copy of some rows, by position, in the container that they came in."""
    if type(table) is np.ndarray:
        return _from_array(table, rows)
    if is_instance(table, "pandas", "DataFrame", "Series") or is_instance(
        table, "pyarrow", "Table"
    ):
        return table.take(rows)
    if is_sparse(table):
        return table.tocsr()[rows]
    return table[rows] if hasattr(table, "shape") else [table[row] for row in rows.tolist()]


def _from_array(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    # The row numbers are in range. Without mode="clip", NumPy would buffer the output to check.
    taken = np.empty_like(array, shape=(len(rows), *array.shape[1:]))

    def take_whole_rows(start: int, stop: int) -> None:
        array.take(rows[start:stop], axis=0, out=taken[start:stop], mode="clip")

    def take_by_column(start: int, stop: int) -> None:
        array.T[start:stop].take(rows, axis=1, out=taken.T[start:stop], mode="clip")

    if array.flags.c_contiguous:
        for_each_range(take_whole_rows, len(rows), CHUNK_CELLS // (array[:1].size + 1) + 1, None)
    elif array.flags.f_contiguous and array.ndim == 2:
        for_each_range(take_by_column, array.shape[1], CHUNK_CELLS // (len(rows) + 1) + 1, None)
    else:
        return array[rows]
    return taken
