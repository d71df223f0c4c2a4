"""SciPy's tree may have no points, but a `StaticIndex` needs one."""

from typing import Any

import numpy as np

from knnx.search import Metric, Neighborhoods, Transformed, require_finite


class EmptyIndex:
    """Answers as a `StaticIndex` of no rows would."""

    def __init__(self, n_columns: int, metric: Metric) -> None:
        self.n_columns, self.metric = n_columns, metric

    def nearest(
        self, queries: np.ndarray, k: int, n_jobs: int | None, max_keys: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        require_finite(queries)
        return np.full((len(queries), k), np.inf), np.full((len(queries), k), -1, np.intp)

    def within(self, queries: np.ndarray, radius: Any, n_jobs: int | None = None) -> Neighborhoods:
        require_finite(queries)
        return Neighborhoods(np.empty(0), np.empty(0, np.intp), np.zeros(len(queries) + 1, np.intp))

    within_keys = within

    def count_within(
        self, queries: np.ndarray, radius: Any, n_jobs: int | None = None
    ) -> np.ndarray:
        return np.diff(self.within(queries, radius).offsets)

    def pairs_within(self, radius: float) -> np.ndarray:
        return np.empty((0, 2), np.intp)

    def own_rows(self) -> Transformed:
        return Transformed(np.empty((0, self.n_columns)))
