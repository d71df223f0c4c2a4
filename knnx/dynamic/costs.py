"""When rebuilding is cheaper than searching on. These estimates change no result."""

import numpy as np

from knnx.dynamic.layout import Layout

# A further segment costs a query about as much as this many rows cost to index.
ROWS_PER_SLOWED_QUERY = 6
REBUILD_OVERHEAD_ROWS = 2000  # The fixed cost of a rebuild, in rows.
HARMLESS_ROWS = 32  # So few in the tail, or removed, do not slow a query.

# In nanoseconds
BUILD_OVERHEAD, BUILD_PER_ROW, BUILD_PER_CELL = 80_000, 50, 3
MASK_PER_ROW = 0.5


def overdue_segment(layout: Layout, n_queries: int) -> int | None:
    """Count these queries. Returns the segment from which all should now be rebuilt as one.

    That is due once the queries that were slowed have lost as much time as it takes. So it at most
    doubles what they lost, and an index that is only searched ends up as one segment.
    """
    n_stored = sum(part.table.size for part in layout.parts)
    n_remaining = layout.row_ids.n_rows
    for place, segment in enumerate(layout.segments):
        if n_stored - segment.table.n_remaining > HARMLESS_ROWS:
            segment.n_slowed_queries += n_queries
        if segment.n_slowed_queries * ROWS_PER_SLOWED_QUERY > n_remaining + REBUILD_OVERHEAD_ROWS:
            return place
        n_stored -= segment.table.size
        n_remaining -= segment.table.n_remaining
    return None


def subset_pays(layout: Layout, mask: np.ndarray, queries: np.ndarray, k: int) -> bool:
    """Whether to index the allowed rows by themselves, rather than mask the others."""
    n_allowed = int(np.count_nonzero(mask))
    if n_allowed == 0:
        return True
    share = n_allowed / len(mask)
    unmasked = layout.backend.searcher.nanoseconds_per_query(k)
    # With fewer rows to choose from a query must look further, up to passing every row's flag.
    masked = min(unmasked / share, unmasked + MASK_PER_ROW * len(mask))
    build = BUILD_OVERHEAD + n_allowed * (BUILD_PER_ROW + BUILD_PER_CELL * queries.shape[1])
    return build < len(queries) * masked * (1 - share)
