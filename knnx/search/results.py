"""Search results, and what follows from the total order of neighbours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

CHUNK_CELLS = 1 << 16


class Neighborhoods(NamedTuple):
    """Query i owns `offsets[i]:offsets[i + 1]` of the flat arrays, nearest first.

    Backends and `StaticIndex.within_keys` put keys in `distances`.
    """

    distances: np.ndarray
    indices: np.ndarray
    offsets: np.ndarray


def merge_nearest(
    parts: Sequence[tuple[np.ndarray, np.ndarray]], k: int
) -> tuple[np.ndarray, np.ndarray]:
    """The first k by (key, row number) of several (keys, indices) answers to the same queries."""
    keys = np.hstack([keys for keys, _ in parts])
    indices = np.hstack([indices for _, indices in parts])
    first = np.lexsort((indices, keys))[:, :k]
    return np.take_along_axis(keys, first, 1), np.take_along_axis(indices, first, 1)


def without_self(keys: np.ndarray, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the k + 1 neighbours of each training row, the k that are not the row itself.

    They move up within the two arrays, which must be contiguous.
    """
    n_rows, k = len(indices), indices.shape[1] - 1
    kept = [each.reshape(-1)[: n_rows * k].reshape(n_rows, k) for each in (keys, indices)]
    height = CHUNK_CELLS // (k + 1) + 1
    for start in range(0, n_rows, height):
        rows = slice(start, min(start + height, n_rows))
        others = indices[rows] != np.arange(start, rows.stop)[:, None]
        # Among many duplicates a row may miss its own list; then the last neighbour goes.
        others[others.all(axis=1), -1] = False
        for source, target in zip((keys, indices), kept, strict=True):
            target[rows] = source[rows][others].reshape(len(others), k)
    return kept[0], kept[1]


def padded(keys: np.ndarray, indices: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Widen an answer to k places. A place without a neighbour holds row -1 at infinity."""
    widths = (0, 0), (0, k - keys.shape[1])
    return np.pad(keys, widths, constant_values=np.inf), np.pad(indices, widths, constant_values=-1)


def owners(offsets: np.ndarray) -> np.ndarray:
    """The query that each neighbour belongs to."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def keep(found: Neighborhoods, kept: np.ndarray) -> Neighborhoods:
    """The neighbours at which the mask `kept` is true."""
    places = np.flatnonzero(kept)
    offsets = places.searchsorted(found.offsets)
    return Neighborhoods(found.distances[places], found.indices[places], offsets)


def joined(parts: Sequence[Neighborhoods]) -> Neighborhoods:
    """The queries of each part in turn."""
    distances, indices, offsets = zip(*parts, strict=True)
    sizes = np.concatenate([[0], *map(np.diff, offsets)], dtype=np.intp)
    return Neighborhoods(np.concatenate(distances), np.concatenate(indices), sizes.cumsum())


def reordered(found: Neighborhoods, queries: np.ndarray) -> Neighborhoods:
    """The neighbourhoods of `queries`, in that order."""
    sizes = np.diff(found.offsets)[queries]
    offsets = np.append(0, sizes.cumsum())
    places = np.repeat(found.offsets[queries] - offsets[:-1], sizes) + np.arange(offsets[-1])
    return Neighborhoods(found.distances[places], found.indices[places], offsets)


def neighborhoods_without_self(found: Neighborhoods) -> Neighborhoods:
    """From each training row's neighbourhood, the rows that are not the row itself."""
    others = found.indices != owners(found.offsets)
    dropped_before = np.flatnonzero(~others).searchsorted(found.offsets)
    return Neighborhoods(
        found.distances[others], found.indices[others], found.offsets - dropped_before
    )


def pairs_of(found: Neighborhoods) -> np.ndarray:
    """From each training row's neighbourhood, the (n, 2) pairs of row numbers with i < j."""
    first = owners(found.offsets)
    rising = first < found.indices
    return np.column_stack([first[rising], found.indices[rising]])
