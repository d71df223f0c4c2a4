"""Bring a caller's array into the form that the kernels read."""

from functools import cache

import numpy as np

from knnx.search.metrics import Metric
from knnx.search.sparse import DOUBLE, Rows
from knnx.search.threads import for_each_range

CHUNK_CELLS = 1 << 17  # Worth a thread, and small enough for the second-level cache.


def prepare(rows: Rows, metric: Metric, n_jobs: int | None) -> Rows:
    """`metric.transform(rows)`, a chunk at a time on several threads."""
    height = chunk_height(rows)
    if not isinstance(rows, np.ndarray) or len(rows) <= height:
        return metric.transform(rows)
    first_row = rows[:1]
    sample = metric.transform(first_row)
    if sample is first_row:
        return rows
    transformed = np.empty((len(rows), sample.shape[1]), sample.dtype)

    def transform(start: int, stop: int) -> None:
        transformed[start:stop] = metric.transform(rows[start:stop])

    for_each_range(transform, len(rows), height, n_jobs)
    return transformed


@cache
def cell_type(dtype: np.dtype) -> np.dtype:
    """The narrowest type that the kernels read and that holds the same float64 values."""
    if dtype.kind == "b":
        return np.dtype(np.uint8)
    is_narrow = dtype.itemsize <= (4 if dtype.kind == "f" else 2)
    return np.dtype(dtype.char) if is_narrow else DOUBLE


def row_major(rows: np.ndarray, dtype: np.dtype = DOUBLE, n_jobs: int | None = 1) -> np.ndarray:
    """`rows`, or a converted copy."""
    flags = rows.flags
    if rows.dtype == dtype and flags.c_contiguous and flags.aligned:
        return rows
    return copied(rows, dtype, n_jobs)


def copied(rows: np.ndarray, dtype: np.dtype, n_jobs: int | None) -> np.ndarray:
    """A row-major copy, made on several threads."""
    copy = np.empty(rows.shape, dtype)

    def fill(start: int, stop: int) -> None:
        copy[start:stop] = rows[start:stop]

    for_each_range(fill, len(rows), chunk_height(rows), n_jobs)
    return copy


def chunk_height(rows: Rows) -> int:
    return CHUNK_CELLS // max(rows.shape[1], 1) + 1
