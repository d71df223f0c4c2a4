"""Copy chosen rows out of arrays, frames, sparse matrices and lists."""

from itertools import groupby
from typing import Any

import numpy as np

from knnx.core.shuffle import copy_rows
from knnx.estimators.checks import REAL_KINDS
from knnx.estimators.interop import is_arrow, is_instance, is_sparse
from knnx.search import for_each_range

CHUNK_CELLS = 1 << 18  # About a millisecond of scattered reads: worth a thread.
MANY_ROWS = 1 << 17  # In shorter tables the reads hit the cache, and plain indexing does as well.


def take_rows(table: Any, rows: np.ndarray) -> Any:
    """A copy of some rows, by position, in the container that they came in."""
    if type(table) is np.ndarray:
        return _from_array(table, rows)
    if is_instance(table, "pandas", "DataFrame") and len(table) >= MANY_ROWS:
        return _from_frame(table, rows)
    if is_instance(table, "pandas", "DataFrame", "Series") or is_arrow(table):
        return table.take(rows)
    if is_sparse(table):
        return table.tocsr()[rows]
    return table[rows] if hasattr(table, "shape") else [table[row] for row in rows.tolist()]


def _from_array(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    by_column = array.ndim == 2 and not array.flags.c_contiguous
    contiguous = array.flags.f_contiguous if by_column else array.flags.c_contiguous
    if array.size < MANY_ROWS or array.dtype.hasobject or not contiguous:
        return array[rows]
    taken = np.empty_like(array, shape=(len(rows), *array.shape[1:]))

    def copy_whole_rows(start: int, stop: int) -> None:
        _copy(array, rows[start:stop], taken[start:stop])

    def copy_columns(start: int, stop: int) -> None:
        for column in range(start, stop):
            _copy(array[:, column], rows, taken[:, column])

    if by_column:
        for_each_range(copy_columns, array.shape[1], CHUNK_CELLS // len(rows) + 1, None)
    else:
        for_each_range(copy_whole_rows, len(rows), CHUNK_CELLS // array[:1].size + 1, None)
    return taken


def _from_frame(frame: Any, rows: np.ndarray) -> Any:
    """`frame.take(rows)`, with the columns shared out among threads."""
    import pandas

    columns = [column for _, column in frame.items()]
    numbers = {at: column.to_numpy() for at, column in enumerate(columns) if _is_plain(column)}
    by_column = all(values.flags.c_contiguous for values in numbers.values())
    if type(frame) is not pandas.DataFrame or not columns or not by_column:
        return frame.take(rows)
    # Adjacent columns of one dtype share a block, as pandas likes them to.
    pieces: dict[int, Any] = {}
    outputs: dict[int, np.ndarray] = {}
    dtypes = [numbers[at].dtype.str if at in numbers else None for at in range(len(columns))]
    for dtype, run in groupby(range(len(columns)), dtypes.__getitem__):
        if dtype is not None:
            places = list(run)
            block = np.empty((len(places), len(rows)), dtype)
            pieces[places[0]] = pandas.DataFrame(block.T, copy=False)
            outputs.update(zip(places, block, strict=True))

    def copy_column(at: int, _: int) -> None:
        if at in numbers:
            _copy(numbers[at], rows, outputs[at])
        else:
            values = columns[at].array.take(rows)
            pieces[at] = pandas.Series(values, dtype=columns[at].dtype, copy=False)

    for_each_range(copy_column, len(columns), 1, None)
    taken = pandas.concat([pieces[at] for at in sorted(pieces)], axis=1)
    taken.index, taken.columns = frame.index.take(rows), frame.columns.copy()
    return taken.__finalize__(frame, method="take")


def _is_plain(column: Any) -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in REAL_KINDS


def _copy(array: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """`out[:] = array[rows]`, for contiguous arrays."""
    source, target = (each.reshape(len(each), -1).view(np.uint8) for each in (array, out))
    copy_rows(source, rows, target)
