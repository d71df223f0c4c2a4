"""1 minus Pearson's correlation: the cosine distance between centred rows."""

import numpy as np

from knnx.search.metrics.cosine import Cosine, without_tiny_rows
from knnx.search.sparse import Rows


class Correlation(Cosine):
    names = ("correlation",)

    def transform(self, rows: Rows) -> Rows:
        return super().transform(self._centred(self.dense(rows)))

    def column_terms(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return super().column_terms(self._centred(query[None])[0], self._centred(rows))

    def _centred(self, rows: np.ndarray) -> np.ndarray:
        rows = without_tiny_rows(rows)
        heaviest = 0 if self.weights is None else int(self.weights.argmax())
        with np.errstate(over="ignore", invalid="ignore"):
            # This makes a constant row exactly zero, which subtracting its rounded mean may not.
            rows -= rows[:, heaviest, None].copy()
            rows -= self._means(rows)[:, None]
        return rows

    def _means(self, rows: np.ndarray) -> np.ndarray:
        if self.weights is None:
            return np.add.reduce(rows, 1) / rows.shape[1]
        return np.add.reduce(rows * self.weights, 1) / self.weights.sum()
