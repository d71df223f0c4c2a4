"""An order for many queries in which those that lie close together share a batch.

Each batch then meets a small part of a large tree, which stays in the cache while it is needed.
"""

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search.backends.tree_building import (
    LAST_CACHE_BYTES,
    MAX_BIN_LEVELS,
    MAX_TASK_CELLS,
    MIN_TASK_CELLS,
    move_to_bins,
)
from knnx.search.limits import MAX_ROWS
from knnx.search.prepare import cell_type
from knnx.search.threads import thread_count

MIN_QUERIES = 1 << 13
MAX_COLUMNS = 64  # With more, boxes rule out so little that every batch meets most of the tree.
QUERIES_PER_BIN = 256


def reordering_pays(queries: object, tree_bytes: int) -> bool:
    """Reordering adds about 5% to the fastest search, and must read the queries without a copy."""
    return (
        tree_bytes >= LAST_CACHE_BYTES
        and isinstance(queries, np.ndarray)
        and MIN_QUERIES <= len(queries) <= MAX_ROWS
        and queries.shape[1] <= MAX_COLUMNS
        and queries.dtype == cell_type(queries.dtype)
        and queries.flags.c_contiguous
        and queries.flags.aligned
    )


def nearby_together(queries: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """The queries' numbers as int32, by the bin that the first splits of a tree would give each."""
    core, n_queries = kernels(), len(queries)
    order = np.arange(n_queries, dtype=np.int32)
    n_bands = 0  # Nothing is surveyed.
    partition = core.Partition(queries, core.Measure("square"), n_bands, order, n_queries, None)
    n_levels = min((n_queries // QUERIES_PER_BIN).bit_length(), MAX_BIN_LEVELS)
    n_threads = min(thread_count(n_jobs), queries.size // MIN_TASK_CELLS + 1)
    n_chunks = max(n_threads, queries.size // MAX_TASK_CELLS)
    move_to_bins(partition, n_levels, n_chunks, n_threads)
    return order
