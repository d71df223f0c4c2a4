"""Search results, and what follows from the total order of neighbours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

CHUNK_CELLS = 1 << 16


class Neighborhoods(NamedTuple):
    """Query i owns `offsets[i]:offsets[i + 1]` of the flat arrays, nearest first."""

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


def neighborhoods_without_self(found: Neighborhoods) -> Neighborhoods:
    """From each training row's neighbourhood, the rows that are not the row itself."""
    owners = np.repeat(np.arange(len(found.offsets) - 1), np.diff(found.offsets))
    others = found.indices != owners
    dropped_before = np.flatnonzero(~others).searchsorted(found.offsets)
    return Neighborhoods(
        found.distances[others], found.indices[others], found.offsets - dropped_before
    )
