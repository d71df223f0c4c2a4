"""The index that every estimator queries."""

import numpy as np

from knnx.search.finite import require_finite
from knnx.search.metrics import Metric
from knnx.search.results import Neighborhoods, without_self


def _keys(queries: np.ndarray, rows: np.ndarray, metric: Metric) -> np.ndarray:
    require_finite(queries)
    queries = queries.astype(float)
    keys = np.zeros((len(queries), len(rows)))
    for column in range(rows.shape[1]):
        gap = np.abs(queries[:, [column]] - rows[:, column])
        term = gap * gap if metric.name == "euclidean" else gap
        term *= 1 if metric.weights is None else metric.weights[column]
        keys = np.maximum(keys, term) if metric.name == "chebyshev" else keys + term
    if metric.name not in ("euclidean", "manhattan", "chebyshev"):
        raise NotImplementedError(metric.name)
    return keys


class Index:
    """Training rows, copied and arranged for exact search. Picklable, and safe across threads.

    Rows and queries are 2-D NumPy arrays of any real dtype and layout, with at least one column.
    The index checks their values as it reads them (`NotFiniteError`, magnitudes, limits); callers
    check shapes, k and the radius. `queries=None` means each training row, without itself.
    """

    def __init__(self, rows: np.ndarray, metric: Metric, n_jobs: int | None = None) -> None:
        require_finite(rows)
        self.metric = metric
        self.n_rows, self.n_columns = rows.shape
        self._rows = rows.astype(float)

    def nearest_keys(
        self, queries: np.ndarray | None, k: int, n_jobs: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The float64 keys and intp row numbers of the k nearest rows, each (queries, k)."""
        if queries is None:
            return without_self(*self.nearest_keys(self._rows, k + 1, n_jobs))
        keys = _keys(queries, self._rows, self.metric)
        indices = np.argsort(keys, axis=1, kind="stable")[:, :k].copy()
        return np.take_along_axis(keys, indices, 1), indices

    def nearest(
        self, queries: np.ndarray | None, k: int, n_jobs: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `nearest_keys`, with distances in place of keys."""
        keys, indices = self.nearest_keys(queries, k, n_jobs)
        return self.metric.distances(keys), indices

    def within(
        self, queries: np.ndarray | None, radius: float, n_jobs: int | None = None
    ) -> Neighborhoods:
        """The rows whose distance is at most `radius`."""
        distances, indices = self.nearest(queries, self.n_rows - (queries is None), n_jobs)
        inside = distances <= radius
        offsets = np.concatenate([[0], inside.sum(axis=1).cumsum()])
        return Neighborhoods(distances[inside], indices[inside], offsets)


def pairwise(
    queries: np.ndarray, rows: np.ndarray, metric: Metric, n_jobs: int | None = None
) -> np.ndarray:
    """The (queries, rows) matrix of distances."""
    require_finite(rows)
    return metric.distances(_keys(queries, rows.astype(float), metric))
