"""When the segments of a growing index are merged. These rules change no result."""

from collections.abc import Sequence

from knnx.search.segments import Segment

# Narrow rows are quick to index, and each further segment slows their queries by about a quarter.
MAX_NARROW_COLUMNS, NARROW_RATIO, WIDE_RATIO = 32, 8, 2

# A tail is scanned whole by each query, so it holds about this many cells.
TAIL_CELLS = 1 << 13
MIN_TAIL_ROWS, MAX_TAIL_ROWS = 64, 1024
MAX_TAIL_COLUMNS = 1 << 12  # Above this, a tree of one row costs little beside the row itself.

# A further segment costs a query about as much as this many narrow or wide rows cost to index.
NARROW_ROWS_PER_QUERY, WIDE_ROWS_PER_QUERY = 6, 2
MERGE_OVERHEAD_ROWS = 2000  # The fixed cost of a merge, in rows.
HARMLESS_ROWS = 32  # Up to this many rows, removed or in later segments, do not slow a query.


def tail_capacity(n_columns: int) -> int:
    if n_columns > MAX_TAIL_COLUMNS:
        return 0
    return min(max(TAIL_CELLS // n_columns, MIN_TAIL_ROWS), MAX_TAIL_ROWS)


def first_to_merge(sizes: Sequence[int], n_new: int, n_columns: int) -> int:
    """The first of the segments that are rebuilt together with `n_new` rows.

    A segment stays if it is at least the ratio times the size of what follows it. So the number of
    segments, and how often a row is rebuilt, both grow as log n.
    """
    start, ratio = len(sizes), NARROW_RATIO if n_columns <= MAX_NARROW_COLUMNS else WIDE_RATIO
    while start and sizes[start - 1] < ratio * n_new:
        start -= 1
        n_new += sizes[start]
    return start


def first_overdue(
    segments: Sequence[Segment], counts: Sequence[int], n_rows: int, n_columns: int, n_queries: int
) -> int | None:
    """Count these queries, and return the first segment of those to merge, if any.

    Of the index's `n_rows`, `counts` remain in each segment and then in any tail. A merge is due
    once queries have lost as much time to later segments and removed rows as it would take. That
    at most doubles the loss, and an index that is only searched ends up as one segment.
    """
    is_narrow = n_columns <= MAX_NARROW_COLUMNS
    rows_per_query = NARROW_ROWS_PER_QUERY if is_narrow else WIDE_ROWS_PER_QUERY
    for place, segment in enumerate(segments):
        if n_rows - counts[place] > HARMLESS_ROWS and not segment.file:
            segment.n_slowed_queries += n_queries
        if segment.n_slowed_queries * rows_per_query > sum(counts[place:]) + MERGE_OVERHEAD_ROWS:
            return place
        n_rows -= segment.n_rows
    return None
