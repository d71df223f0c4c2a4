"""The two passes of min-max scaling, on threads.

Intervals are (2, columns) float64 arrays: the low ends, then the high ends.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from knnx.errors import MagnitudeError, NotFiniteError, Place
from knnx.search.threads import for_each_range

CHUNK_CELLS = 1 << 16  # Worth a thread, and small enough for the second-level cache.
MIN_CHUNK_ROWS = 64
SHORT_ROW = 32  # Fewer columns are taken one by one, or NumPy would start a loop for each row.


def column_extremes(rows: np.ndarray) -> np.ndarray:
    """Each column's minimum and maximum. NaN is skipped; a column of only NaN gets NaN."""
    found = []

    def measure(down: slice, across: slice) -> None:
        cells = rows[down, across]
        cells = cells if cells.shape[1] >= SHORT_ROW else np.asfortranarray(cells)
        found.append((across, np.fmin.reduce(cells), np.fmax.reduce(cells)))

    _for_each_chunk(measure, rows)
    lows, highs = np.full((2, rows.shape[1]), np.nan)
    for across, low, high in found:
        lows[across], highs[across] = np.fmin(lows[across], low), np.fmax(highs[across], high)
    # Adding 0 turns -0.0 into 0.0, so the result does not depend on which chunk ends first.
    extremes = np.array([lows, highs]) + 0
    if np.isinf(extremes).any():
        _refuse(rows, np.isinf(rows.astype(np.float64)))
    return extremes


def map_columns(
    rows: np.ndarray, source: np.ndarray, target: np.ndarray, clip: bool = False
) -> np.ndarray:
    """Map each column's `source` interval onto its `target`. float32 stays float32.

    A source of no width maps every number to the target's low end. NaN stays NaN.
    """
    lows, spans, widths = source[0], source[1] - source[0], target[1] - target[0]
    # Any finite x - 0, divided by infinity, is 0.
    lows, spans = np.where(spans == 0, 0, lows), np.where(spans == 0, np.inf, spans)
    dtype = np.float32 if rows.dtype.type is np.float32 else np.float64
    result = np.empty(rows.shape, dtype, order="F" if _is_by_column(rows) else "C")
    infinite = []

    def convert(down: slice, across: slice) -> None:
        given, out = rows[down, across], result[down, across]
        with np.errstate(over="ignore", invalid="ignore"):
            cells = given.astype(np.float64, order="F" if given.shape[1] < SHORT_ROW else "K")
            # An infinity comes out as one, unless its column has no range.
            had_infinity = np.isinf(spans[across]).any() and np.isinf(cells).any()
            cells -= lows[across]
            cells /= spans[across]
            cells *= widths[across]
            cells += target[0, across]
            out[:] = cells
        if had_infinity or np.isinf(out).any():
            infinite.append(True)
        elif clip:
            np.clip(out, *target[:, across], out=out)

    _for_each_chunk(convert, rows)
    if infinite:
        _refuse(rows, np.isinf(rows) | np.isinf(result))
    return result


def _for_each_chunk(work: Callable[[slice, slice], None], rows: np.ndarray) -> None:
    """Call `work(down, across)` on blocks that lie together in memory."""
    n_rows, n_columns = rows.shape
    width = min(n_columns, CHUNK_CELLS // n_rows + 1) if _is_by_column(rows) else n_columns
    height = max(MIN_CHUNK_ROWS, CHUNK_CELLS // width)
    blocks = list(product(range(0, n_rows, height), range(0, n_columns, width)))

    def work_on(first: int, last: int) -> None:
        for top, left in blocks[first:last]:
            work(slice(top, top + height), slice(left, left + width))

    for_each_range(work_on, len(blocks), 1, None)


def _is_by_column(rows: np.ndarray) -> bool:
    return rows.flags.f_contiguous and not rows.flags.c_contiguous


def _refuse(rows: np.ndarray, infinite: np.ndarray) -> None:
    row, column = np.argwhere(infinite)[0].tolist()
    value = float(rows[row, column])
    if np.isinf(value):
        raise NotFiniteError(row, column, value)
    raise MagnitudeError(
        "X, ",
        Place(row, column),
        f": a value of magnitude {abs(value):.3g} overflows when it is scaled. It lies far outside "
        "the fitted range.",
    )
