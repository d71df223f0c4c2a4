"""Bring a caller's array into the form that the kernels read."""

from functools import cache
from typing import Any

import numpy as np

from knnx.search.metrics import Metric
from knnx.search.threads import for_each_range

CHUNK_CELLS = 1 << 17  # Worth a thread, and small enough for the second-level cache.
DOUBLE = np.dtype(np.float64)


class OwnRows:
    """An index's training rows, or some of them: queries that are already transformed."""

    def __init__(self, values: Any) -> None:
        self.values = values  # an array or a CSR matrix
        self.shape: tuple[int, int] = values.shape

    def __getitem__(self, chosen: slice | np.ndarray) -> "OwnRows":
        return OwnRows(self.values[chosen])


def prepare(rows: Any, metric: Metric, n_jobs: int | None) -> Any:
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
    converted = np.empty(rows.shape, dtype)

    def convert(start: int, stop: int) -> None:
        converted[start:stop] = rows[start:stop]

    for_each_range(convert, len(rows), chunk_height(rows), n_jobs)
    return converted


def chunk_height(rows: np.ndarray) -> int:
    return CHUNK_CELLS // rows.shape[1] + 1
