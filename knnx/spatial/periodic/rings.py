"""Search in a box with many periodic axes, each bent into a circle.

A chord is no longer than its arc, so an ordinary search among the bent points misses no row.
"""

import numpy as np

from knnx.search import Metric, Neighborhoods, StaticIndex
from knnx.search.results import owners
from knnx.spatial.periodic.base import PeriodicIndex, selected
from knnx.spatial.periodic.box import Box


class RingIndex(PeriodicIndex):
    def __init__(self, points: np.ndarray, metric: Metric, box: Box) -> None:
        super().__init__(points, metric, box)
        self._bent = StaticIndex(self._bend(points), metric)

    def pairs_within(self, radius: float) -> np.ndarray:
        found = self.within_keys(self.points, self.metric.max_keys(radius))
        pairs = np.column_stack([owners(found.offsets), found.indices])
        return pairs[pairs[:, 0] < pairs[:, 1]]

    def _nearest_keys(
        self, queries: np.ndarray, k: int, max_key: float | None, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        limits = np.full(len(queries), np.inf if max_key is None else max_key)
        if k <= len(self.points):  # Any k rows give a limit, and these give a close one.
            rows = self._bent.nearest_keys(self._bend(queries), k, n_jobs)[1]
            keys = self._measure(queries.repeat(k, axis=0), rows.ravel())[0]
            limits = np.minimum(limits, keys.reshape(rows.shape).max(axis=1))
        return self._nearest_within(queries, k, limits, n_jobs)

    def _within(self, queries: np.ndarray, limits: np.ndarray, n_jobs: int | None) -> Neighborhoods:
        found = self._bent.within(self._bend(queries), self._reach(limits), n_jobs)
        asker = owners(found.offsets)
        keys = self._measure(queries.take(asker, axis=0), found.indices)[0]
        return selected(found._replace(distances=keys), keys <= limits[asker])

    def _count_bounds(
        self, queries: np.ndarray, radii: np.ndarray, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        reach = self._reach(self.metric.max_keys(radii))
        at_most = self._bent.count_within(self._bend(queries), reach, n_jobs)
        return np.zeros_like(at_most), at_most

    def _bend(self, points: np.ndarray) -> np.ndarray:
        """The points with a cosine in place of each periodic column, and the sines after them."""
        axes = self.box.axes
        radii = self.box.sizes[axes] / (2 * np.pi)
        angles = points[:, axes] / radii
        # Below p=2, the norm of a chord's two sides exceeds its length by up to this factor.
        radii /= 2 ** max(1 / self.metric.p - 1 / 2, 0)
        bent = np.hstack([points, radii * np.sin(angles)])
        bent[:, axes] = radii * np.cos(angles)
        return bent
