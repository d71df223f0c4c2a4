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


class Images(NamedTuple):
    axes: tuple[int, ...]  # along which they were moved
    askers: np.ndarray  # the numbers of their queries
    points: np.ndarray

    def only(self, keep: np.ndarray) -> "Images":
        return Images(self.axes, self.askers[keep], self.points[keep])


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
            pairs = pairs[self._own_keys(self.points[pairs[:, 0]], pairs[:, 1], ())[1]]
        parts = [pairs]
        limits = np.full(len(self.points), self.metric.max_keys(radius))
        reach = self._reach(limits[:1]).repeat(len(limits))
        for images in self._images(self.points, reach):
            # Each pair's two points are moved in opposite directions, so one direction will do.
            upward = images.only(
                images.points[:, images.axes[0]] > self.box.sizes[images.axes[0]] / 2
            )
            askers, rows, _ = self._across(self.points, upward, limits, reach, None)
            parts.append(np.column_stack([np.minimum(askers, rows), np.maximum(askers, rows)]))
        return np.concatenate(parts)

    def _nearest_keys(
        self, queries: np.ndarray, k: int, max_key: float | None, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        keys, rows = self._plain.nearest_keys(queries, k, n_jobs, max_keys=max_key)
        limits = np.minimum(keys[:, -1], np.inf if max_key is None else max_key)
        reach = self._reach(limits)
        if len(far := np.flatnonzero(reach >= self.box.half_width)):
            keys[far], rows[far] = self._verified(queries[far], rows[far], (), limits[far])

        unseen = np.full(len(queries), np.inf)  # No row that an image left out is nearer than this.
        for images in self._images(queries, reach):
            max_keys = self.metric.max_keys(reach[images.askers])
            distances, found = self._plain.nearest(images.points, k + 1, n_jobs, max_keys=max_keys)
            has_any = found[:, 0] >= 0
            if not len(askers := images.askers[has_any]):
                continue
            unseen[askers] = np.minimum(unseen[askers], distances[has_any, -1])
            new = self._verified(queries[askers], found[has_any], images.axes, limits[askers])
            keys[askers], rows[askers] = _merged((keys[askers], rows[askers]), new)
            limits[askers] = np.minimum(limits[askers], keys[askers, -1])
            reach[askers] = self._reach(limits[askers])

        # An image's rounding may have ordered rows that tie for the last place in another way.
        if len(tied := np.flatnonzero(unseen < reach)):
            keys[tied], rows[tied] = self._nearest_within(queries[tied], k, limits[tied], n_jobs)
        return keys, rows

    def _within(self, queries: np.ndarray, limits: np.ndarray, n_jobs: int | None) -> Neighborhoods:
        found = self._plain.within_keys(queries, limits, n_jobs)
        reach = self._reach(limits)
        if (reach >= self.box.half_width).any():
            is_own = self._own_keys(queries[owners(found.offsets)], found.indices, ())[1]
            found = selected(found, is_own)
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
        for _, askers, points in self._images(queries, reach):
            inner = np.maximum(surely_within[askers], 0)
            at_least[askers] += self._plain.count_within(points, inner, n_jobs)
            at_most[askers] += self._plain.count_within(points, reach[askers], n_jobs)
        at_least[(surely_within < 0) | (reach >= self.box.half_width)] = 0
        return at_least, at_most

    def _images(
        self, queries: np.ndarray, reach: np.ndarray, moved: Images | None = None
    ) -> Iterator[Images]:
        """The images within reach of the box. The caller may shorten `reach` between them."""
        axes, askers, points = moved or Images((), np.arange(len(queries)), queries)
        for axis in self.box.axes:
            if axes and axis >= axes[-1]:
                break
            size, column = self.box.sizes[axis], points[:, axis]
            near = np.flatnonzero(np.minimum(column, size - column) <= reach[askers])
            if len(near):
                images = Images((*axes, axis), askers[near], points.take(near, axis=0))
                images.points[:, axis] += np.where(column[near] < size / 2, size, -size)
                yield images
                yield from self._images(queries, reach, images)

    def _across(
        self,
        queries: np.ndarray,
        images: Images,
        limits: np.ndarray,
        reach: np.ndarray,
        n_jobs: int | None,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The query, the row and the key of each pair that belongs to these images."""
        found = self._plain.within(images.points, reach[images.askers], n_jobs)
        askers = images.askers.repeat(np.diff(found.offsets))
        keys, is_own = self._own_keys(queries.take(askers, axis=0), found.indices, images.axes)
        kept = is_own & (keys <= limits[askers])
        return askers[kept], found.indices[kept], keys[kept]

    def _verified(
        self, queries: np.ndarray, rows: np.ndarray, axes: tuple[int, ...], limits: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The keys of a list of rows a query, and the list. Rows that do not belong are blanked."""
        askers, places = np.nonzero(rows >= 0)
        found, is_own = self._own_keys(queries.take(askers, axis=0), rows[askers, places], axes)
        keys = np.full(rows.shape, np.inf)
        keys[askers, places] = np.where(is_own & (found <= limits[askers]), found, np.inf)
        return keys, np.where(keys < np.inf, rows, -1)

    def _own_keys(
        self, queries: np.ndarray, rows: np.ndarray, axes: tuple[int, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's key, and whether its row belongs to the image moved along `axes`."""
        keys, crosses = self._measure(queries, rows)
        is_own = np.ones(len(rows), bool)
        for axis in self.box.axes:
            is_own &= crosses[:, axis] == (axis in axes)
        return keys, is_own


def _merged(
    old: tuple[np.ndarray, np.ndarray], new: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Of each query's two lists of keys and rows, as many of the first as the old one has."""
    # Complex numbers sort by their real parts, and then by their imaginary ones.
    both = np.hstack([old[0], new[0]]).astype(complex)
    both.imag = np.hstack([old[1], new[1]])
    both.sort(kind="stable")
    first = both[:, : old[0].shape[1]]
    return first.real, first.imag.astype(np.intp)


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
