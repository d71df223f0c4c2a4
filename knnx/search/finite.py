"""The errors for values that float64 cannot measure: NaN, infinity and extreme magnitudes."""

import numpy as np

from knnx.search.metrics import Metric

MIN_SQUARED_SPAN = 1e-140
CHUNK_CELLS = 1 << 22


class NotFiniteError(ValueError):
    """A cell is NaN or infinite. `row` and `column` count from 0."""

    def __init__(self, row: int, column: int, value: float) -> None:
        super().__init__(row, column, value)
        self.row, self.column, self.value = row, column, value

    def __str__(self) -> str:
        found = "NaN" if np.isnan(self.value) else "infinity"
        return (
            f"The input contains {found} at row {self.row}, column {self.column} (counted from 0). "
            "Fill or drop such values first; knnx.Model fills gaps for you."
        )


def require_finite(rows: np.ndarray, first_row: int = 0) -> None:
    """Raise for the first cell of `rows` that is NaN or infinite."""
    height = CHUNK_CELLS // max(rows.shape[1], 1) + 1
    for start in range(0, len(rows), height):
        with np.errstate(over="ignore"):  # A long double may be too large.
            chunk = rows[start : start + height].astype(np.float64, copy=False)
        finite = np.isfinite(chunk)
        if not finite.all():
            row, column = np.unravel_index(finite.argmin(), finite.shape)
            value = float(chunk[row, column])
            raise NotFiniteError(first_row + start + int(row), int(column), value) from None


def require_span(span: float, metric: Metric) -> None:
    """Refuse a table so narrow that its squared differences would vanish."""
    if 0 < span < MIN_SQUARED_SPAN and metric.name in ("euclidean", "sqeuclidean"):
        raise ValueError(
            f"The widest column spans a magnitude of only {span:.3g}; below {MIN_SQUARED_SPAN}, "
            "squared differences underflow. Scale the columns first, as MinMaxScaler does."
        )


def overflow_error(metric: Metric, *tables: np.ndarray) -> ValueError:
    magnitude = max(max(-float(table.min()), float(table.max())) for table in tables)
    remedy = "Scale the columns first, as MinMaxScaler does."
    if metric.name == "minkowski" and magnitude < 1e100:
        remedy = f"Use a larger p than {metric.p:g}: a distance grows as the columns to the 1/p."
    return ValueError(
        f"A distance overflows float64: the values reach a magnitude of {magnitude:.3g}. {remedy}"
    )
