"""The share of the columns in which two rows differ."""

import numpy as np

from knnx.search.metrics.base import Formula, Metric


class Hamming(Metric):
    names = ("hamming",)
    term = sparse_kind = "different"
    is_categorical = True

    def formula(self, n_columns: int) -> Formula:
        weights = self.kept_weights
        total = n_columns if weights is None else weights.cumsum()[-1]  # added left to right
        return Formula(self.term, weights, "share", divisor=total)

    def column_terms(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return (rows != query).astype(np.float64)
