# The methods that Python calls on every compiled searcher, with one batch of queries each time.
#
# They set up a collector and hand over its results. The module that includes this file supplies
# the search itself, for its own subclass of `Searcher` and its own kind of `queries`:
#
#     cdef int search_batch(Collector* collector, Searcher searcher, queries) except -1
#
# It also includes api/segments, through which they call it.
#
# Uses: base/numbers, base/memory, base/checkpoint, collect/neighbors, collect/batch,
# collect/ordered, collect/pool, collect/radius

from cpython.ref cimport PyObject
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memset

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
    each training row, and `max_keys` has an inclusive limit for each query."""

    # For a larger k, the training rows' own neighbours are collected in pools.
    cdef Py_ssize_t max_ordered_for_own_rows

    def __cinit__(self):
        self.max_ordered_for_own_rows = MAX_ORDERED

    def scratch_bytes(self, Py_ssize_t n_queries, Py_ssize_t k):
        """The collector's share. A subclass adds its own."""
        cdef Py_ssize_t n_places = k + 1 if k <= MAX_ORDERED else 2 * k + POOL_HEADROOM
        return n_queries * n_places * sizeof(Neighbor)

    def nearest(
        self, queries, double[:, ::1] keys, Py_ssize_t[:, ::1] indices, checkpoint,
        const uint8_t[::1] allowed=None, const double[::1] max_keys=None,
        const int32_t[::1] places=None, bint without_self=False, Py_ssize_t part=0,
        Py_ssize_t n_parts=1,
    ):
        """Fill in each query's nearest rows, and where they run out, row -1 at infinity.

        Returns the work that it took, in terms.
        """
        cdef Batch batch = new_batch(len(queries), allowed, checkpoint)
        cdef Output output = Output(&keys[0, 0], &indices[0, 0], keys.shape[1], NULL, without_self)
        cdef const double* limits = NULL
        cdef OrderedCollector ordered
        cdef PoolCollector pool
        if max_keys is not None:
            limits = &max_keys[0]
        if places is not None:
            output.places = &places[0]
        batch.part, batch.n_parts = part, n_parts
        ordered.batch = pool.batch = batch
        ordered.k = pool.k = output.width + without_self
        if ordered.k <= (MAX_ORDERED if places is None else self.max_ordered_for_own_rows):
            find_nearest(&ordered, self, queries, limits, &output)
            return ordered.batch.checkpoint.work
        find_nearest(&pool, self, queries, limits, &output)
        return pool.batch.checkpoint.work

    def within(
        self, queries, const double[::1] max_keys, Py_ssize_t[::1] counts, Py_ssize_t max_found,
        checkpoint, const uint8_t[::1] allowed=None,
    ):
        """The keys and indices of each query's rows in turn, nearest first. Fills in `counts`.

        Raises TooManyNeighbors past `max_found` rows.
        """
        cdef Memory scratch = Memory()
        cdef RadiusCollector radius = RadiusCollector(
            new_batch(len(queries), allowed, checkpoint), &counts[0], NULL, 0, 0, max_found
        )
        start_counting(&radius.batch, scratch, &max_keys[0], radius.counts)
        try:
            search_segments(&radius, self, queries)
            return radius_arrays(&radius, scratch)
        finally:
            free(radius.found)

    def count_within(
        self, queries, const double[::1] max_keys, Py_ssize_t[::1] counts, checkpoint,
        const uint8_t[::1] allowed=None,
    ):
        cdef Memory scratch = Memory()
        cdef CountCollector counter = CountCollector(
            new_batch(len(queries), allowed, checkpoint), &counts[0]
        )
        start_counting(&counter.batch, scratch, &max_keys[0], counter.counts)
        search_segments(&counter, self, queries)


cdef Batch new_batch(Py_ssize_t n_queries, const uint8_t[::1] allowed, checkpoint) noexcept:
    cdef Checkpoint progress = Checkpoint(<PyObject*>checkpoint, 0, 0)
    cdef Batch batch = Batch(n_queries, NULL, NULL, 0, 0, 1, progress)
    if allowed is not None:
        batch.allowed = &allowed[0]
    return batch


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
    for at in range(output.width):
        # Among many duplicates a row may be missing from its own list; then the last one is unused.
        best += best.row == own_row
        keys[at], indices[at] = key_in(best[0]), best.row
        best += 1
    at = output.width - 1
    while at >= 0 and indices[at] == NO_ROW:
        keys[at], indices[at] = INFINITY, -1
        at -= 1
    return at < 0 or (isfinite(keys[0]) and isfinite(keys[at]))


cdef int start_counting(
    Batch* batch, Memory scratch, const double* max_keys, Py_ssize_t* counts
) except -1:
    batch.cutoffs = <Neighbor*>scratch.take(batch.n_queries * sizeof(Neighbor))
    start_batch(batch, max_keys)
    memset(counts, 0, batch.n_queries * sizeof(Py_ssize_t))
    return 0


cdef tuple radius_arrays(RadiusCollector* radius, Memory scratch):
    cdef Py_ssize_t n_found = radius.n_found, at
    cdef Neighbor* grouped = <Neighbor*>scratch.take(n_found * sizeof(Neighbor))
    cdef Py_ssize_t* ends = <Py_ssize_t*>scratch.take(radius.batch.n_queries * sizeof(Py_ssize_t))
    # One spare place, so that each array has a first element to point at.
    cdef double[::1] keys = empty(n_found + 1)
    cdef Py_ssize_t[::1] indices = empty(n_found + 1, intp)
    cdef bint finite
    with nogil:
        sort_by_query(radius, grouped, ends)
        for at in range(n_found):
            keys[at], indices[at] = key_in(radius.found[at]), radius.found[at].row
        finite = all_finite(&keys[0], n_found)
    if not finite:
        raise KeyOverflow
    return keys.base[:n_found], indices.base[:n_found]
