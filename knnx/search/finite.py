"""Checks for values that float64 cannot measure: NaN, infinity and extreme magnitudes."""

from typing import TYPE_CHECKING, Any

import numpy as np

from knnx.core.errors import CellNotFinite, KeyOverflow
from knnx.errors import MagnitudeError, NotFiniteError
from knnx.search.sparse import Rows

if TYPE_CHECKING:
    from knnx.search.metrics import Metric

MIN_SQUARED_SPAN = 1e-140
SAMPLE_ROWS = 32
CHUNK_CELLS = 1 << 22

# A backend knows that a cell or a key is not finite, but not where in the caller's rows.
NOT_FINITE = NotFiniteError, MagnitudeError, CellNotFinite, KeyOverflow


def require_finite(rows: Any, first_row: int = 0, allow_nan: bool = False) -> None:
    """Raise for the first cell of an array or a sparse matrix that is NaN or infinite."""
    if not isinstance(rows, np.ndarray):
        _require_finite_sparse(rows.tocsr(), first_row)
        return
    if rows.dtype.kind != "f":
        return
    height = CHUNK_CELLS // max(rows.shape[1], 1) + 1
    for start in range(0, len(rows), height):
        chunk = rows[start : start + height]
        if chunk.itemsize > 8:
            with np.errstate(over="ignore"):  # A long double may be too large.
                chunk = chunk.astype(np.float64)
        valid = ~np.isinf(chunk) if allow_nan else np.isfinite(chunk)
        if not valid.all():
            row, column = np.unravel_index(valid.argmin(), valid.shape)
            value = float(chunk[row, column])
            raise NotFiniteError(first_row + start + int(row), int(column), value) from None


def _require_finite_sparse(rows: Any, first_row: int) -> None:
    finite = np.isfinite(rows.data)
    if not finite.all():
        at = finite.argmin()
        row = first_row + int(rows.indptr.searchsorted(at, "right")) - 1
        raise NotFiniteError(row, int(rows.indices[at]), float(rows.data[at])) from None


def require_magnitude(rows: Rows, largest: float, allow_nan: bool = False) -> None:
    """Raise if a cell is not finite, or is further from zero than `largest`."""
    cells = rows if isinstance(rows, np.ndarray) else rows.data
    if cells.dtype.kind != "f":
        return
    ends: list[np.ufunc] = [np.fmin, np.fmax] if allow_nan else [np.minimum, np.maximum]
    low, high = (float(end.reduce(cells, axis=None, initial=0)) for end in ends)
    if not -largest <= low <= high <= largest:
        raise MagnitudeError  # The index finds the cell or the magnitude, and says which.


def require_span(rows: np.ndarray, metric: "Metric") -> None:
    """Refuse transformed rows so close together that their squared differences would vanish."""
    if abs(float(rows[0, 0]) - float(rows[-1, 0])) >= metric.min_span:
        return  # Most tables show an ample span in two cells, and nearly all in a sample.
    for step in len(rows) // SAMPLE_ROWS, 1:
        some = rows[:: max(step, 1)]
        with np.errstate(over="ignore"):
            spans = np.subtract(np.fmax.reduce(some), np.fmin.reduce(some), dtype=np.float64)
        span = np.fmax.reduce(spans, initial=0)  # These skip a gap, which is NaN.
        if span >= metric.min_span:
            return
    if span > 0:
        raise MagnitudeError(
            f"The widest column spans a magnitude of only {span:.3g}; below {metric.min_span}, "
            "squared differences underflow. Scale the columns first, as MinMaxScaler does."
        )


def cell_error(error: Exception, metric: "Metric", rows: Rows) -> Exception:
    """What to raise for one of `NOT_FINITE`, which came while these rows were being indexed."""
    metric.check_cells(rows)
    is_explained = isinstance(error, MagnitudeError) and error.args
    return error if is_explained else overflow_error(metric, rows)


def overflow_error(metric: "Metric", *tables: Rows) -> MagnitudeError:
    cells = (table if isinstance(table, np.ndarray) else table.data for table in tables)
    magnitude = max(
        abs(float(extreme.reduce(each, axis=None, initial=0)))
        for each in cells
        for extreme in (np.fmin, np.fmax)
    )
    return MagnitudeError(
        f"A distance overflows float64: the values reach a magnitude of {magnitude:.3g}. "
        + metric.overflow_remedy(magnitude)
    )
