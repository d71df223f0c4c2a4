"""The two passes of min-max scaling, on threads.

Intervals are (2, columns) float64 arrays: the low ends, then the high ends.
"""

import numpy as np

from knnx.core.scale import rescale_columns, rescale_rows
from knnx.errors import MagnitudeError, NotFiniteError, Place
from knnx.search.threads import for_each_range

CHUNK_CELLS = 1 << 18  # Worth a thread, and quick to interrupt.
CACHED_CELLS = 1 << 16
FOLD = 64  # Joining this many short rows into one hides the cost of starting a loop over each.


def column_extremes(rows: np.ndarray) -> np.ndarray:
    """Each column's minimum and maximum. NaN is skipped; a column of only NaN gets NaN."""
    candidates = [np.full((1, rows.shape[1]), np.nan)]

    def measure(start: int, stop: int) -> None:
        candidates.extend(_candidates(rows[start:stop]))

    for_each_range(measure, len(rows), _chunk_rows(rows), None)
    few = np.vstack(candidates, dtype=np.float64)
    # Adding 0 turns -0.0 into 0.0, so the result does not depend on which chunk ends first.
    extremes = np.array([np.fmin.reduce(few), np.fmax.reduce(few)]) + 0
    if np.isinf(extremes).any():
        _refuse(rows, np.isinf(rows.astype(np.float64)))
    return extremes


def _candidates(rows: np.ndarray) -> list[np.ndarray]:
    """A few rows, among which each column's minimum and maximum occur."""
    if rows.size <= FOLD * FOLD:
        return [rows]
    fold = FOLD if rows.flags.c_contiguous and 1 < rows.shape[1] < FOLD else 1
    whole = len(rows) - len(rows) % fold
    joined = rows[:whole].reshape(whole // fold, -1)
    lanes = [extreme.reduce(joined).reshape(fold, -1) for extreme in (np.fmin, np.fmax)]
    return [*lanes, rows[whole:]]


def map_columns(
    rows: np.ndarray, source: np.ndarray, target: np.ndarray, clip: bool = False
) -> np.ndarray:
    """Map each column's `source` interval onto its `target`. float32 stays float32.

    A source of no width maps every number to the target's low end. NaN stays NaN.
    """
    terms = np.array([source[0], source[1] - source[0], target[1] - target[0], target[0]])
    if not terms[1].all():
        terms[:2, terms[1] == 0] = [[0], [np.inf]]  # Any finite x - 0, divided by infinity, is 0.
    dtype = np.float32 if rows.dtype.type is np.float32 else np.float64
    by_column = rows.flags.f_contiguous and not rows.flags.c_contiguous
    result = np.empty(rows.shape, dtype, order="F" if by_column else "C")
    # An infinity comes out as one, unless its column has no range; then it must be sought.
    hides_infinity = not np.isfinite(terms[1]).all()
    infinite = []

    def finish(cells: np.ndarray, out: np.ndarray, ends: np.ndarray) -> None:
        if np.isinf(out).any() or (hides_infinity and np.isinf(cells).any()):
            infinite.append(True)
        elif clip:
            np.clip(out, ends[0], ends[1], out=out)

    def convert_rows(start: int, stop: int) -> None:
        cells, out = _readable(rows[start:stop], dtype), result[start:stop]
        _rescale_folded(cells, out, terms)
        finish(cells, out, target)

    def convert_columns(start: int, stop: int) -> None:
        # A long column goes in pieces, so that `finish` finds each still in the cache.
        height = CACHED_CELLS if stop - start == 1 else len(rows)
        for top in range(0, len(rows), height):
            piece = np.s_[top : top + height, start:stop]
            cells, out = _readable(rows[piece].T, dtype), result[piece]
            rescale_columns(cells, out.T, terms[:, start:stop].copy())
            finish(cells, out, target[:, start:stop])

    if by_column:
        for_each_range(convert_columns, rows.shape[1], CHUNK_CELLS // len(rows) + 1, None)
    else:
        for_each_range(convert_rows, len(rows), _chunk_rows(rows), None)
    if infinite:
        _refuse(rows, np.isinf(rows) | np.isinf(result))
    return result


def _rescale_folded(cells: np.ndarray, out: np.ndarray, terms: np.ndarray) -> None:
    """`rescale_rows`, on short rows joined into long ones where there are many."""
    n_joined = 0
    if cells.shape[1] < FOLD and cells.size > FOLD * FOLD:
        n_joined = len(cells) - len(cells) % FOLD
        shape = n_joined // FOLD, -1
        rescale_rows(
            cells[:n_joined].reshape(shape), out[:n_joined].reshape(shape), np.tile(terms, FOLD)
        )
    rescale_rows(cells[n_joined:], out[n_joined:], terms)


def _readable(cells: np.ndarray, dtype: type) -> np.ndarray:
    return cells.astype(dtype, order="C", copy=not cells.flags.aligned)


def _chunk_rows(rows: np.ndarray) -> int:
    return max(FOLD, CHUNK_CELLS // rows.shape[1])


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
