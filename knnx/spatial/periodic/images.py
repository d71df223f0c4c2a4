"""Search in a periodic box from each query, and from its images beyond the faces that are near.

An image is the query moved by the box's size along some axes, past the farther face. A row belongs
to the image that is moved along just those axes on which the shorter way to it crosses a face.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from knnx.search import Metric, Neighborhoods, StaticIndex
from knnx.search.results import owners
from knnx.spatial.periodic.base import ROUNDING, Limits, PeriodicIndex, selected
from knnx.spatial.periodic.box import Box

MAX_IMAGE_ROWS = 1 << 21  # that one batch of images can propose as its nearest


class Images(NamedTuple):
    askers: np.ndarray  # the numbers of their queries, of which each may have several
    points: np.ndarray


class Pairs(NamedTuple):
    askers: np.ndarray
    rows: np.ndarray
    keys: np.ndarray


class ImageIndex(PeriodicIndex):
    def __init__(self, points: np.ndarray, metric: Metric, box: Box) -> None:
        super().__init__(points, metric, box)
        self._plain = StaticIndex(points, metric)

    # For one query a call, looking for images would take many times as long as the search.
    def nearest(
        self, queries: np.ndarray, k: int, n_jobs: int | None, max_keys: float | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        if len(queries) == 1 and (room := self._room(queries[0])) > 0:
            distances, rows = self._plain.nearest(queries, k, n_jobs, max_keys=max_keys)
            if distances[0, -1] < room:
                return distances, rows
        return super().nearest(queries, k, n_jobs, max_keys)

    def within_keys(
        self, queries: np.ndarray, max_keys: Limits, n_jobs: int | None = None
    ) -> Neighborhoods:
        room = self._room(queries[0]) if len(queries) == 1 else 0
        if room > 0 and max_keys < self.metric.max_keys(room):
            return self._plain.within_keys(queries, max_keys, n_jobs)
        return super().within_keys(queries, max_keys, n_jobs)

    def _room(self, point: np.ndarray) -> float:
        """A distance from the point within which no face lies. Negative outside the box."""
        places, sizes = point.tolist(), self.box.sizes.tolist()
        gaps = [min(places[axis], sizes[axis] - places[axis]) for axis in self.box.axes]
        return min(gaps) - 2 * self._slack

    def pairs_within(self, radius: float) -> np.ndarray:
        pairs = self._plain.pairs_within(radius)
        if radius >= self.box.half_width:
            pairs = pairs[~self._crosses(self.points[pairs[:, 0]], pairs[:, 1])]
        parts = [pairs]
        limits = np.full(len(self.points), self.metric.max_keys(radius))
        reach = self._reach(limits[:1]).repeat(len(limits))
        for askers, points in self._images(self.points, reach):
            # Each pair's two points are moved in opposite directions, so one direction will do.
            moves = points - self.points.take(askers, axis=0)
            is_upward = moves[np.arange(len(moves)), (moves != 0).argmax(axis=1)] > 0
            upward = Images(askers[is_upward], points[is_upward])
            ends = self._across(self.points, upward, limits, reach, None)[:2]
            parts.append(np.column_stack([np.minimum(*ends), np.maximum(*ends)]))
        return np.concatenate(parts)

    def _nearest_keys(
        self, queries: np.ndarray, k: int, max_key: float | None, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        keys, rows = self._plain.nearest_keys(queries, k, n_jobs, max_keys=max_key)
        limits = np.minimum(keys[:, -1], np.inf if max_key is None else max_key)
        reach = self._reach(limits)
        if len(far := np.flatnonzero(reach >= self.box.half_width)):
            askers, places = np.nonzero(rows[far] >= 0)
            crosses = self._crosses(queries[far[askers]], rows[far[askers], places])
            blanked = far[askers[crosses]], places[crosses]  # An image will propose these.
            keys[blanked], rows[blanked] = np.inf, -1

        unseen = np.full(len(queries), np.inf)  # No row that an image left out is nearer than this.
        for images in self._images(queries, reach, k + 1):
            max_keys = self.metric.max_keys(reach[images.askers])
            distances, found = self._plain.nearest(images.points, k + 1, n_jobs, max_keys=max_keys)
            np.minimum.at(unseen, images.askers, distances[:, -1])
            finders, places = np.nonzero(found >= 0)
            _merge(keys, rows, self._own(queries, images, finders, found[finders, places], limits))

        # An image's rounding may have ordered rows that tie for the last place in another way.
        limits = np.minimum(limits, keys[:, -1])
        if len(tied := np.flatnonzero(unseen < self._reach(limits))):
            keys[tied], rows[tied] = self._nearest_within(queries[tied], k, limits[tied], n_jobs)
        return keys, rows

    def _within(self, queries: np.ndarray, limits: np.ndarray, n_jobs: int | None) -> Neighborhoods:
        found = self._plain.within_keys(queries, limits, n_jobs)
        reach = self._reach(limits)
        if (reach >= self.box.half_width).any():
            found = selected(found, ~self._crosses(queries[owners(found.offsets)], found.indices))
        parts = [
            self._across(queries, images, limits, reach, n_jobs)
            for images in self._images(queries, reach)
        ]
        return _extended(found, *map(np.concatenate, zip(*parts, strict=True))) if parts else found

    def _count_bounds(
        self, queries: np.ndarray, radii: np.ndarray, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        at_least = self._plain.count_within(queries, radii, n_jobs)
        at_most = at_least.copy()
        reach = self._reach(self.metric.max_keys(radii))
        surely_within = radii * (1 - ROUNDING) - self._slack
        for askers, points in self._images(queries, reach):
            inner = np.maximum(surely_within[askers], 0)
            np.add.at(at_least, askers, self._plain.count_within(points, inner, n_jobs))
            np.add.at(at_most, askers, self._plain.count_within(points, reach[askers], n_jobs))
        at_least[(surely_within < 0) | (reach >= self.box.half_width)] = 0
        return at_least, at_most

    def _images(self, queries: np.ndarray, reach: np.ndarray, k: int = 1) -> Iterator[Images]:
        """The images within reach of the box, in batches that can each be asked for k rows."""
        height = (MAX_IMAGE_ROWS >> len(self.box.axes)) // k + 1
        for start in range(0, len(queries), height):
            points = queries[start : start + height]
            askers = np.arange(start, start + len(points))
            for axis in self.box.axes:
                size, column = self.box.sizes[axis], points[:, axis]
                near = np.flatnonzero(np.minimum(column, size - column) <= reach[askers])
                moved = points.take(near, axis=0)
                moved[:, axis] += np.where(column[near] < size / 2, size, -size)
                askers = np.concatenate([askers, askers[near]])
                points = np.concatenate([points, moved])
            if len(askers) > (n_unmoved := min(height, len(queries) - start)):
                yield Images(askers[n_unmoved:], points[n_unmoved:])

    def _across(
        self,
        queries: np.ndarray,
        images: Images,
        limits: np.ndarray,
        reach: np.ndarray,
        n_jobs: int | None,
    ) -> Pairs:
        """All the pairs that belong to these images."""
        found = self._plain.within(images.points, reach[images.askers], n_jobs)
        return self._own(queries, images, owners(found.offsets), found.indices, limits)

    def _own(
        self,
        queries: np.ndarray,
        images: Images,
        finders: np.ndarray,
        rows: np.ndarray,
        limits: np.ndarray,
    ) -> Pairs:
        """The rows that belong to the images that found them, and are within the limits."""
        askers = images.askers[finders]
        origins, points = queries.take(askers, axis=0), images.points.take(finders, axis=0)
        keys, crosses = self._measure(origins, rows)
        kept, agrees = keys <= limits[askers], crosses == (points != origins)
        for axis in self.box.axes:
            kept &= agrees[:, axis]
        return Pairs(askers[kept], rows[kept], keys[kept])

    def _crosses(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Whether the shorter way from each query to the row numbered beside it crosses a face."""
        return np.any(self.box.shorten(queries - self.points.take(rows, axis=0)), axis=1)


def _merge(keys: np.ndarray, rows: np.ndarray, new: Pairs) -> None:
    """Keep in each query's lists the first of their own rows and the new ones."""
    order, k = new.askers.argsort(kind="stable"), keys.shape[1]
    counts = np.bincount(new.askers)
    askers = np.flatnonzero(counts)
    counts = counts[askers]
    # Complex numbers sort by their real parts, and then by their imaginary ones.
    both = np.full((len(askers), k + counts.max(initial=0)), complex(np.inf, -1))
    both.real[:, :k], both.imag[:, :k] = keys[askers], rows[askers]
    is_filled = np.arange(both.shape[1] - k) < counts[:, None]
    both[:, k:][is_filled] = new.keys[order] + 1j * new.rows[order]
    both.sort(kind="stable")
    keys[askers], rows[askers] = both.real[:, :k], both.imag[:, :k]


def _extended(
    found: Neighborhoods, askers: np.ndarray, rows: np.ndarray, keys: np.ndarray
) -> Neighborhoods:
    """With each further row after those that its query has."""
    order = askers.argsort(kind="stable")
    ends = found.offsets[askers[order] + 1]
    added = np.bincount(askers + 1, minlength=len(found.offsets)).cumsum()
    return Neighborhoods(
        np.insert(found.distances, ends, keys[order]),
        np.insert(found.indices, ends, rows[order]),
        found.offsets + added,
    )
