"""The pairs between two sets of points, counted by distance."""

from itertools import pairwise

import numpy as np

from knnx.search import StaticIndex
from knnx.search.results import owners

BATCH_PAIRS = 1 << 19


def count_pairs(index: StaticIndex, queries: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The number of pairs in each bin. `radii` rise, and are the bins' inclusive upper edges."""
    totals = [index.count_within(queries, radius).sum() for radius in radii]
    return np.diff(np.array([0, *totals], np.intp))


def weigh_pairs(
    index: StaticIndex,
    queries: np.ndarray,
    radii: np.ndarray,
    query_weights: np.ndarray,
    row_weights: np.ndarray,
) -> np.ndarray:
    """As `count_pairs`, but a pair counts the product of its two weights.

    That needs the pairs themselves, so they are found and dropped a batch at a time.
    """
    totals = np.zeros(len(radii))
    widest = radii.max(initial=0)
    batch_numbers = index.count_within(queries, widest).cumsum() // BATCH_PAIRS
    starts = np.unique(batch_numbers, return_index=True)[1]
    for start, stop in pairwise([*starts, len(queries)] if len(radii) else []):
        found = index.within(queries[start:stop], widest)
        weights = query_weights[start:stop][owners(found.offsets)] * row_weights[found.indices]
        totals += np.bincount(radii.searchsorted(found.distances), weights, len(radii))
    return totals
