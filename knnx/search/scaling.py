"""The two passes of min-max scaling, on threads.

Intervals are (2, columns) float64 arrays: the low ends, then the high ends.
"""

import numpy as np

from knnx.errors import MagnitudeError, NotFiniteError, Place
from knnx.search.threads import for_each_range

CHUNK_CELLS = 1 << 16  # Worth a thread, and small enough for the second-level cache.
MIN_CHUNK_ROWS = 64
SHORT_ROW = 32  # columns


def column_extremes(rows: np.ndarray) -> np.ndarray:
    """Each column's minimum and maximum. NaN is skipped; a column of only NaN gets NaN."""
    candidates: list[np.ndarray] = []

    def measure(start: int, stop: int) -> None:
        cells = _chunk(rows, start, stop)
        candidates.extend(end.reduce(cells, initial=np.nan) for end in (np.fmin, np.fmax))

    for_each_range(measure, len(rows), _chunk_rows(rows), None)
    few = np.vstack(candidates)
    # Adding 0 turns -0.0 into 0.0, so the result does not depend on which chunk ends first.
    extremes = np.array([np.fmin.reduce(few), np.fmax.reduce(few)]) + 0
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
    by_column = rows.flags.f_contiguous and not rows.flags.c_contiguous
    result = np.empty(rows.shape, dtype, order="F" if by_column else "C")
    infinite = []

    def convert(start: int, stop: int) -> None:
        cells, out = _chunk(rows, start, stop), result[start:stop]
        had_infinity = np.isinf(cells).any()
        with np.errstate(over="ignore", invalid="ignore"):
            cells -= lows
            cells /= spans
            cells *= widths
            cells += target[0]
            out[:] = cells
        if had_infinity or np.isinf(out).any():
            infinite.append(True)
        elif clip:
            np.clip(out, target[0], target[1], out=out)

    for_each_range(convert, len(rows), _chunk_rows(rows), None)
    if infinite:
        _refuse(rows, np.isinf(rows) | np.isinf(result))
    return result


def _chunk(rows: np.ndarray, start: int, stop: int) -> np.ndarray:
    """A float64 copy. Short rows go column by column, or NumPy would start a loop for each."""
    return rows[start:stop].astype(np.float64, order="F" if rows.shape[1] < SHORT_ROW else "K")


def _chunk_rows(rows: np.ndarray) -> int:
    return max(MIN_CHUNK_ROWS, CHUNK_CELLS // rows.shape[1])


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
