"""The pairs between two sets of points, counted by distance."""

from itertools import pairwise

import numpy as np

from knnx.search.index import StaticIndex
from knnx.search.results import owners

BATCH_CELLS = 1 << 21
BATCH_PAIRS = 1 << 19


def count_pairs(
    index: StaticIndex, queries: np.ndarray, radii: np.ndarray, n_jobs: int | None = None
) -> np.ndarray:
    """The number of (query, row) pairs within each radius.

    Each query is repeated for each radius, so that a small table needs only one search.
    """
    totals = np.zeros(len(radii), np.intp)
    height = BATCH_CELLS // max(len(radii) * queries.shape[1], 1) + 1
    for start in range(0, len(queries), height):
        batch = queries[start : start + height]
        counts = index.count_within(batch.repeat(len(radii), 0), np.tile(radii, len(batch)), n_jobs)
        totals += counts.reshape(len(batch), len(radii)).sum(axis=0)
    return totals


def weigh_pairs(
    index: StaticIndex,
    queries: np.ndarray,
    radii: np.ndarray,
    query_weights: np.ndarray,
    row_weights: np.ndarray,
) -> np.ndarray:
    """The weight of the pairs in each bin. `radii` rise, and are the bins' inclusive upper edges.

    A pair weighs the product of its two weights. That needs the pairs themselves, so they are
    found and dropped a batch at a time.
    """
    totals = np.zeros(len(radii))
    widest = radii.max(initial=0)
    for batch in batches_of_pairs(index.count_within(queries, widest)) if len(radii) else []:
        found = index.within(queries[batch], widest)
        weights = query_weights[batch][owners(found.offsets)] * row_weights[found.indices]
        totals += np.bincount(radii.searchsorted(found.distances), weights, len(radii))
    return totals


def batches_of_pairs(counts: np.ndarray, n_pairs: int | None = None) -> list[slice]:
    """Runs of queries that have about `n_pairs` neighbours in all, given the count of each."""
    starts = np.unique(counts.cumsum() // (n_pairs or BATCH_PAIRS), return_index=True)[1]
    return [slice(*ends) for ends in pairwise([*starts.tolist(), len(counts)])]
