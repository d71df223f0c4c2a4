"""The cosine distance: half the squared Euclidean distance between unit rows."""

from typing import Any

import numpy as np

from knnx.search.metrics.base import Formula, Metric, divided
from knnx.search.sparse import Rows


class Cosine(Metric):
    names = ("cosine",)
    sparse_kind = "cosine"

    def transform(self, rows: Rows) -> Rows:
        """A weight scales its column. The kernel divides each row by its length as it reads."""
        if self.weights is None:
            return rows
        roots = np.sqrt(self.weights[self.weights > 0] / self.weights.max())
        rows = super().transform(rows)
        if isinstance(rows, np.ndarray):
            return without_tiny_rows(rows) * roots
        return _weighted_sparse_rows(rows, roots)

    def formula(self, n_columns: int) -> Formula:
        return Formula(self.term, key="share", divisor=2, unit_rows=True)

    def column_terms(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        both = np.vstack([query, rows])
        scaled = both if self.weights is None else both * np.sqrt(self.weights)
        units = divided(both, np.hypot.reduce(scaled, axis=1, initial=0))
        return super().column_terms(units[0], units[1:])


def _weighted_sparse_rows(rows: Any, factors: np.ndarray) -> Any:
    """A CSR matrix with the bits of `without_tiny_rows(rows) * factors`."""
    rows = rows.astype(np.float64)
    is_tiny = abs(rows).max(axis=1).toarray().ravel() < 1e-200
    rows.data[np.repeat(is_tiny, np.diff(rows.indptr))] *= 2.0**700
    rows.data *= factors[rows.indices]
    rows.eliminate_zeros()
    return rows


def without_tiny_rows(rows: np.ndarray) -> np.ndarray:
    """A float64 copy in which arithmetic loses no digits to underflow.

    Tiny rows are multiplied by a power of two, which is exact and changes no angle.
    """
    rows = np.array(rows, np.float64, order="C")
    suspects = np.flatnonzero(np.abs(rows[:, 0]) < 1e-200)
    if len(suspects):
        rows[suspects[np.abs(rows[suspects]).max(axis=1) < 1e-200]] *= 2.0**700
    return rows
