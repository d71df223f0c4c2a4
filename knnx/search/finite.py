"""The error for NaN and infinity."""

import numpy as np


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
    finite = np.isfinite(rows)
    if not finite.all():
        row, column = np.unravel_index(finite.argmin(), finite.shape)
        raise NotFiniteError(first_row + int(row), int(column), float(rows[row, column]))
