# Several searchers of one kind, searched as one. They share a collector, so the limit that a query
# reaches in one holds in the next, and there is nothing to merge.
#
# Uses: collect/batch, collect/collector, api/searcher

cimport cython
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memchr

cdef enum:
    # Reading this many flags in a row costs a query less than looking up those of its leaves.
    FLAGS_PER_QUERY = 8192


@cython.final
cdef class Segments(Searcher):
    """Takes (searcher, its first row's number, its number of rows) for each, in search order."""
    cdef tuple searchers, first_rows, sizes

    def __init__(self, placed_searchers):
        self.searchers, self.first_rows, self.sizes = zip(*placed_searchers)

    def with_last(self, Searcher searcher, Py_ssize_t n_rows):
        """With another searcher in place of the last."""
        cdef Segments changed = Segments.__new__(Segments)
        cdef Py_ssize_t last = len(self.searchers) - 1
        changed.searchers = self.searchers[:last] + (searcher,)
        changed.first_rows, changed.sizes = self.first_rows, self.sizes[:last] + (n_rows,)
        return changed

    def scratch_bytes(self, Py_ssize_t n_queries, Py_ssize_t k):
        return max([searcher.scratch_bytes(n_queries, k) for searcher in self.searchers])

    def nanoseconds_per_query(self, Py_ssize_t k):
        """The later ones start with a limit, so few of their rows enter the k nearest."""
        total = self.searchers[0].nanoseconds_per_query(k)
        for searcher in self.searchers[1:]:
            total += searcher.nanoseconds_per_query(0)
        return total


cdef int search_segments(Collector* collector, Searcher searcher, queries) except -1:
    """`search_batch` on each of the segments, or on a searcher that is not divided."""
    if not isinstance(searcher, Segments):
        return search_batch(collector, searcher, queries)
    cdef Segments segments = <Segments>searcher
    cdef const uint8_t* allowed = collector.batch.allowed
    cdef Py_ssize_t at
    cdef int32_t query
    for at in range(len(segments.searchers)):
        collector.batch.first_row = segments.first_rows[at]
        if allowed != NULL:
            set_mask(&collector.batch, allowed + collector.batch.first_row, segments.sizes[at])
        search_batch(collector, <Searcher>segments.searchers[at], queries)
        for query in range(collector.batch.n_queries):
            tighten_limit(collector, query)
    return 0


cdef inline void set_mask(Batch* batch, const uint8_t* allowed, Py_ssize_t n_rows) noexcept:
    """A segment whose rows are all allowed is searched faster without one."""
    cdef bint is_short = n_rows <= FLAGS_PER_QUERY * batch.n_queries
    batch.allowed = allowed
    if is_short and memchr(allowed, 0, n_rows) == NULL:
        batch.allowed = NULL
