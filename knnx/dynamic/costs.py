"""When rebuilding is cheaper than searching on. These estimates change no result."""

import numpy as np

from knnx.dynamic.layout import Layout
from knnx.search.backends.row_sharing import RowSharing
from knnx.search.backends.segments import MAX_NARROW_COLUMNS

# A further segment costs a query about as much as this many narrow or wide rows cost to index.
NARROW_ROWS_PER_QUERY, WIDE_ROWS_PER_QUERY = 6, 2
REBUILD_OVERHEAD_ROWS = 2000  # The fixed cost of a rebuild, in rows.
HARMLESS_ROWS = 32  # Up to this many rows, removed or in later segments, do not slow a query.

# In nanoseconds
BUILD_OVERHEAD, BUILD_PER_ROW, BUILD_PER_CELL = 80_000, 50, 3
MASK_PER_ROW = 0.5

BLOCK_ROWS = 64  # A search reads the whole block around each allowed row.


def overdue_segment(layout: Layout, n_queries: int) -> int | None:
    """Count these queries, and return the first segment of those to rebuild as one, if any.

    A rebuild is due once queries have lost as much time to later segments and removed rows as it
    would take. That at most doubles the loss, and an index that is only searched ends up as one
    segment.
    """
    n_stored = sum(part.id_table.size for part in layout.parts)
    n_remaining = layout.row_ids.n_rows
    is_narrow = layout.settings.n_columns <= MAX_NARROW_COLUMNS
    rows_per_query = NARROW_ROWS_PER_QUERY if is_narrow else WIDE_ROWS_PER_QUERY
    for place, segment in enumerate(layout.segments):
        if n_stored - segment.id_table.n_remaining > HARMLESS_ROWS:
            segment.n_slowed_queries += n_queries
        if segment.n_slowed_queries * rows_per_query > n_remaining + REBUILD_OVERHEAD_ROWS:
            return place
        n_stored -= segment.id_table.size
        n_remaining -= segment.id_table.n_remaining
    return None


def subset_pays(layout: Layout, n_allowed: int, queries: np.ndarray, k: int) -> bool:
    """Whether to index the allowed rows by themselves, rather than mask the others."""
    if n_allowed == 0:
        return True
    n_rows = layout.row_ids.capacity
    share = n_allowed / n_rows
    unmasked = layout.backend.searcher.nanoseconds_per_query(k)
    # With fewer rows to choose from a query must look further, up to passing every row's flag.
    masked = min(unmasked / share, unmasked + MASK_PER_ROW * n_rows)
    build = BUILD_OVERHEAD + n_allowed * (BUILD_PER_ROW + BUILD_PER_CELL * queries.shape[1])
    return build < len(queries) * masked * (1 - share)


def threads_pay(n_allowed: int, queries: np.ndarray) -> bool:
    """Whether a masked search is worth threads. The backend would judge by all its rows."""
    return len(queries) > 1 or RowSharing.may_pay(n_allowed * BLOCK_ROWS * queries.shape[1])
