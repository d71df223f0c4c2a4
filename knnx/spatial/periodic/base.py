"""What the searches in a periodic box share."""

from abc import ABC, abstractmethod

import numpy as np

from knnx.search import Metric, Neighborhoods, Transformed, pairwise, resolve_metric
from knnx.search.pair_counts import batches_of_pairs
from knnx.search.results import owners
from knnx.spatial.periodic.box import Box

# A proposed distance is off by less than this share of itself plus this share of the box.
ROUNDING = 1e-12

Limits = float | np.ndarray  # one for all queries, or one for each


class PeriodicIndex(ABC):
    """Answers as a `StaticIndex` would, except that a radius search's rows come in any order."""

    def __init__(self, points: np.ndarray, metric: Metric, box: Box) -> None:
        self.points, self.metric, self.box = points, metric, box
        self._key_metric = resolve_metric("sqeuclidean") if metric.is_rooted else metric
        self._slack = ROUNDING * float(box.sizes.sum())

    def nearest(
        self, queries: np.ndarray, k: int, n_jobs: int | None, max_keys: float | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        keys, rows = self._nearest_keys(self.box.wrap(queries), k, max_keys, n_jobs)
        return self.metric.distances(keys), rows

    def within(
        self, queries: np.ndarray, radius: Limits, n_jobs: int | None = None
    ) -> Neighborhoods:
        found = self.within_keys(queries, self.metric.max_keys(radius), n_jobs)
        self.metric.distances(found.distances)
        return found

    def within_keys(
        self, queries: np.ndarray, max_keys: Limits, n_jobs: int | None = None
    ) -> Neighborhoods:
        return self._within(self.box.wrap(queries), np.full(len(queries), max_keys), n_jobs)

    def count_within(
        self, queries: np.ndarray, radius: Limits, n_jobs: int | None = None
    ) -> np.ndarray:
        queries, radii = self.box.wrap(queries), np.full(len(queries), radius)
        counts, at_most = self._count_bounds(queries, radii, n_jobs)
        unsure = np.flatnonzero(counts != at_most)
        for part in batches_of_pairs(at_most[unsure]):
            batch = unsure[part]
            found = self._within(queries[batch], self.metric.max_keys(radii[batch]), n_jobs)
            counts[batch] = np.diff(found.offsets)
        return counts

    def own_rows(self) -> Transformed:
        return Transformed(self.points.copy())

    def __reduce__(self) -> tuple[type, tuple[np.ndarray, Metric, Box]]:
        return type(self), (self.points, self.metric, self.box)

    @abstractmethod
    def pairs_within(self, radius: float) -> np.ndarray: ...

    @abstractmethod
    def _nearest_keys(
        self, queries: np.ndarray, k: int, max_key: float | None, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]: ...

    @abstractmethod
    def _within(self, queries: np.ndarray, limits: np.ndarray, n_jobs: int | None) -> Neighborhoods:
        """The rows whose key is at most each query's limit, and those keys."""

    @abstractmethod
    def _count_bounds(
        self, queries: np.ndarray, radii: np.ndarray, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The fewest and the most rows that each query can have within its radius."""

    def _measure(self, queries: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The key of each query and the row numbered beside it, and the faces between the two."""
        gaps = queries - self.points.take(rows, axis=0)
        crosses = self.box.shorten(gaps)
        origin = np.zeros((1, gaps.shape[1]))
        return pairwise(origin, gaps, self._key_metric)[0], crosses

    def _reach(self, limits: np.ndarray) -> np.ndarray:
        """How far to look for every row whose key is at most the limit."""
        return self.metric.distances(limits.copy()) * (1 + ROUNDING) + self._slack

    def _nearest_within(
        self, queries: np.ndarray, k: int, limits: np.ndarray, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The first k rows within each limit, by key and row number."""
        keys, rows = np.full((len(queries), k), np.inf), np.full((len(queries), k), -1, np.intp)
        at_most = self._count_bounds(queries, self._reach(limits), n_jobs)[1]
        for batch in batches_of_pairs(at_most):
            found = self._within(queries[batch], limits[batch], n_jobs)
            asker = owners(found.offsets)
            order = np.lexsort((found.indices, found.distances, asker))
            rank = np.arange(len(order)) - found.offsets[asker]
            kept = rank < k
            places, chosen = (batch.start + asker[kept], rank[kept]), order[kept]
            keys[places], rows[places] = found.distances[chosen], found.indices[chosen]
        return keys, rows


def selected(found: Neighborhoods, keep: np.ndarray) -> Neighborhoods:
    kept = np.flatnonzero(keep)
    offsets = kept.searchsorted(found.offsets)
    return Neighborhoods(found.distances[kept], found.indices[kept], offsets)
