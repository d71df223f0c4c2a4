# The methods that Python calls on every compiled searcher, with one batch of queries each time.
#
# They set up a collector and hand over its results. The module that includes this file supplies
# the search itself, for its own subclass of `Searcher` and its own kind of `queries`:
#
#     cdef int search_batch(Collector* collector, Searcher searcher, queries) except -1
#
# It also includes api/segments, through which they call it.
#
# Uses: base/numbers, base/memory, base/addresses, base/checkpoint, collect/neighbors,
# collect/batch, collect/ordered, collect/pool, collect/radius

from cpython.ref cimport PyObject
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from numpy import empty, intp

from knnx.core.errors import KeyOverflow

ctypedef fused NearestCollector:
    OrderedCollector
    PoolCollector


cdef struct Output:
    # A row of `keys` and of `indices` for each query.
    double* keys
    Py_ssize_t* indices
    Py_ssize_t width
    const int32_t* places  # Each query's row; if NULL, they are in order.
    bint without_self  # Leave out the training row whose number is the query's place.


cdef class Searcher:
    """In each method, `checkpoint` is called now and then and may raise, `allowed` has a flag for
    each training row, and `max_keys` has an inclusive limit for each query. Arrays are
    row-major: keys float64, `places` int32, and other row numbers and counts intp."""

    def scratch_bytes(self, Py_ssize_t n_queries, Py_ssize_t k):
        """The collector's share. A subclass adds its own."""
        cdef Py_ssize_t n_places = k + 1 if k <= MAX_ORDERED else pool_capacity(k)
        return n_queries * n_places * sizeof(Neighbor)

    def nearest(
        self, queries, keys, indices, checkpoint, allowed=None, max_keys=None, places=None,
        bint without_self=False, Py_ssize_t part=0, Py_ssize_t n_parts=1,
    ):
        """Fill in each query's nearest rows, and where they run out, row -1 at infinity.

        Returns the work that it took, in terms.
        """
        cdef Batch batch = new_batch(len(queries), allowed, checkpoint)
        cdef Output output = Output(
            doubles_of(keys), indices_of(indices), keys.shape[1],
            <int32_t*>address_of(places, sizeof(int32_t)), without_self,
        )
        cdef const double* limits = doubles_of(max_keys)
        cdef OrderedCollector ordered
        cdef PoolCollector pool
        batch.part, batch.n_parts = part, n_parts
        ordered.batch = pool.batch = batch
        ordered.k = pool.k = output.width + without_self
        if ordered.k <= MAX_ORDERED:
            find_nearest(&ordered, self, queries, limits, &output)
            return ordered.batch.checkpoint.work
        find_nearest(&pool, self, queries, limits, &output)
        return pool.batch.checkpoint.work

    def within(self, queries, max_keys, Py_ssize_t max_found, checkpoint, allowed=None):
        """The keys and indices of each query's rows in turn, nearest first, and their offsets.

        `max_keys` may also be one float. Raises TooManyNeighbors past `max_found` rows.
        """
        cdef Batch batch = new_batch(len(queries), allowed, checkpoint)
        cdef Memory scratch = Memory()
        offsets = empty(batch.n_queries + 1, intp)
        cdef Py_ssize_t* starts = indices_of(offsets)
        cdef RadiusCollector radius = RadiusCollector(batch, starts + 1, NULL, 0, 0, max_found)
        starts[0] = 0
        start_within(&radius.batch, scratch, max_keys, radius.counts)
        try:
            search_segments(&radius, self, queries)
            keys, indices = empty(radius.n_found), empty(radius.n_found, intp)
            write_within(&radius, doubles_of(keys), indices_of(indices), starts + 1)
        finally:
            free(radius.found)
        return keys, indices, offsets

    def count_within(self, queries, max_keys, counts, checkpoint, allowed=None):
        """Fill in the number of rows that `within` would give each query."""
        cdef Memory scratch = Memory()
        cdef CountCollector counter = CountCollector(
            new_batch(len(queries), allowed, checkpoint), indices_of(counts)
        )
        start_within(&counter.batch, scratch, max_keys, counter.counts)
        search_segments(&counter, self, queries)


cdef Batch new_batch(Py_ssize_t n_queries, allowed, checkpoint) except *:
    cdef Checkpoint progress = Checkpoint(<PyObject*>checkpoint, 0, 0)
    return Batch(n_queries, NULL, <uint8_t*>address_of(allowed, 1), 0, 0, 1, progress)


cdef size_t lay_out_nearest(NearestCollector* collector, char* cursor) noexcept nogil:
    lay_out_batch(&collector.batch, &cursor)
    if NearestCollector is OrderedCollector:
        lay_out_ordered(collector, &cursor)
    else:
        lay_out_pools(collector, &cursor)
    return <size_t>cursor


cdef int find_nearest(
    NearestCollector* collector, Searcher searcher, queries, const double* max_keys,
    const Output* output,
) except -1:
    cdef char* scratch = allocate_scratch(lay_out_nearest(collector, NULL))
    cdef int32_t query
    cdef bint finite = True
    try:
        with nogil:
            lay_out_nearest(collector, aligned(scratch))
            start_batch(&collector.batch, max_keys)
            if NearestCollector is OrderedCollector:
                start_ordered(collector)
            else:
                memset(collector.sizes, 0, collector.batch.n_queries * sizeof(Py_ssize_t))
        search_segments(collector, searcher, queries)
        with nogil:
            for query in range(collector.batch.n_queries):
                if NearestCollector is OrderedCollector:
                    finite &= write_nearest(output, query, collector.lists + query * collector.k)
                else:
                    finite &= write_nearest(output, query, sorted_pool(collector, query))
    finally:
        free(scratch)
    if not finite:
        raise KeyOverflow
    return 0


cdef inline bint write_nearest(
    const Output* output, Py_ssize_t query, const Neighbor* best
) noexcept nogil:
    """False if a neighbour's key is not finite."""
    cdef Py_ssize_t place = query if output.places == NULL else output.places[query], at
    cdef Py_ssize_t own_row = place if output.without_self else -1
    cdef double* keys = output.keys + place * output.width
    cdef Py_ssize_t* indices = output.indices + place * output.width
    cdef bint is_past_own = False
    cdef Neighbor neighbor
    for at in range(output.width):
        # Among many duplicates a row may be missing from its own list; then the last one is unused.
        is_past_own |= best[at].row == own_row
        neighbor = best[at + is_past_own]
        keys[at], indices[at] = key_in(neighbor), neighbor.row
    at = output.width - 1
    while at >= 0 and indices[at] == NO_ROW:
        keys[at], indices[at] = INFINITY, -1
        at -= 1
    return at < 0 or (isfinite(keys[0]) and isfinite(keys[at]))


cdef int start_within(Batch* batch, Memory scratch, max_keys, Py_ssize_t* counts) except -1:
    """`max_keys` is an array of limits, or one float for all the queries."""
    batch.cutoffs = <Neighbor*>scratch.take(batch.n_queries * sizeof(Neighbor))
    memset(counts, 0, batch.n_queries * sizeof(Py_ssize_t))
    if not isinstance(max_keys, float):
        start_batch(batch, doubles_of(max_keys))
        return 0
    cdef double max_key = max_keys
    cdef Py_ssize_t query
    start_batch(batch, NULL)
    for query in range(batch.n_queries):
        batch.cutoffs[query].ordinal = ordinal_of(max_key)
    return 0


cdef int write_within(
    RadiusCollector* radius, double* keys, Py_ssize_t* indices, Py_ssize_t* ends
) except -1:
    """Sort the rows found and copy them out. `ends` is written last, so it may hold the counts."""
    cdef Py_ssize_t n_found = radius.n_found, at
    cdef size_t list_bytes = n_found * sizeof(Neighbor)
    cdef size_t end_bytes = radius.batch.n_queries * sizeof(Py_ssize_t)
    cdef char* scratch = allocate_scratch(list_bytes + end_bytes)
    cdef Py_ssize_t* sorted_ends = <Py_ssize_t*>(aligned(scratch) + list_bytes)
    cdef bint finite
    try:
        with nogil:
            sort_by_query(radius, <Neighbor*>aligned(scratch), sorted_ends)
            for at in range(n_found):
                keys[at], indices[at] = key_in(radius.found[at]), radius.found[at].row
            memcpy(ends, sorted_ends, end_bytes)
            finite = all_finite(keys, n_found)
    finally:
        free(scratch)
    if not finite:
        raise KeyOverflow
    return 0
