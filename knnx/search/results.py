"""What searches return: distances, and neighbourhoods of different sizes in flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from knnx.search.metrics import Metric
from knnx.search.threads import for_each_range

TASK_KEYS = 1 << 18

# The distances or keys of each query's k nearest rows, and those rows' numbers
Neighbors: TypeAlias = tuple[np.ndarray, np.ndarray]


class Neighborhoods(NamedTuple):
    """Query i owns `offsets[i]:offsets[i + 1]` of the flat arrays, nearest first.

    Backends and `StaticIndex.within_keys` put keys in `distances`.
    """

    distances: np.ndarray
    indices: np.ndarray
    offsets: np.ndarray


def to_distances(keys: np.ndarray, metric: Metric, n_jobs: int | None) -> np.ndarray:
    """Turn keys into distances, in place."""
    if keys.size <= TASK_KEYS or not metric.is_rooted:
        return metric.distances(keys)
    height = TASK_KEYS * len(keys) // keys.size + 1
    for_each_range(
        lambda start, stop: metric.distances(keys[start:stop]), len(keys), height, n_jobs
    )
    return keys


def owners(offsets: np.ndarray) -> np.ndarray:
    """The query that each neighbour belongs to."""
    return np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])


def joined(parts: Sequence[Neighborhoods]) -> Neighborhoods:
    """The queries of each part in turn."""
    distances, indices, offsets = zip(*parts, strict=True)
    sizes = np.concatenate([[0], *map(np.diff, offsets)], dtype=np.intp)
    return Neighborhoods(np.concatenate(distances), np.concatenate(indices), sizes.cumsum())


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
