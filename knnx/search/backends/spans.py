"""The span of a table's widest column, which `require_span` checks.

Only a tiny span is refused, so each function stops as soon as a few rows show an ample one.
"""

import math

import numpy as np

from knnx.search.backends.compressed import Compressed
from knnx.search.prepare import DOUBLE

AMPLE_SPAN = 1e-100  # far above any metric's `min_span`
FIRST_ROWS = 4


def dense_span(*tables: np.ndarray) -> float:
    """Of these arrays' rows together. NaN is skipped."""
    # Some column spans at least this distance over the root of the number of columns.
    span = math.dist(tables[0][0].tolist(), tables[-1][-1].tolist())
    for count in FIRST_ROWS, None:
        if span > AMPLE_SPAN:
            break
        rows = np.concatenate([table[:count] for table in tables], dtype=DOUBLE)
        span = _widest(np.fmin.reduce(rows), np.fmax.reduce(rows))
    return span


def sparse_span(*tables: Compressed) -> float:
    span = _span_of_first_rows(tables, FIRST_ROWS)
    return span if span > AMPLE_SPAN else _span_of_first_rows(tables, None)


def _span_of_first_rows(tables: tuple[Compressed, ...], count: int | None) -> float:
    heads = [(table, table.starts[:count]) for table in tables]
    columns = np.concatenate([table.columns[: starts[-1]] for table, starts in heads])
    cells = np.concatenate([table.cells[: starts[-1]] for table, starts in heads], dtype=DOUBLE)
    _, slots, counts = np.unique(columns, return_inverse=True, return_counts=True)
    has_zeros = counts < sum(len(starts) - 1 for _, starts in heads)
    lows, highs = np.where(has_zeros, 0, np.inf), np.where(has_zeros, 0, -np.inf)
    np.minimum.at(lows, slots, cells)
    np.maximum.at(highs, slots, cells)
    return _widest(lows, highs)


def _widest(lows: np.ndarray, highs: np.ndarray) -> float:
    with np.errstate(over="ignore", invalid="ignore"):
        return float(np.fmax.reduce(highs - lows, initial=0))
