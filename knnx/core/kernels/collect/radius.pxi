# Every row within a radius: one growing list for the whole batch, or only a count for each query.
#
# Uses: base/checkpoint, collect/neighbors, collect/buckets, collect/batch

from libc.stdint cimport int32_t
from libc.stdlib cimport realloc

from knnx.core.errors import TooManyNeighbors


ctypedef struct CountCollector:
    Batch batch
    Py_ssize_t* counts  # for each query


ctypedef struct RadiusCollector:
    Batch batch
    Py_ssize_t* counts
    Neighbor* found  # in the order of their finding. Whoever made the collector frees it.
    Py_ssize_t n_found, capacity, max_found


cdef inline Neighbor* extend_list(
    RadiusCollector* radius, int32_t query, Py_ssize_t count
) except NULL nogil:
    """Room for one or more of the query's neighbours."""
    add_work(&radius.batch.checkpoint, SORT_WORK * count)
    radius.counts[query] += count
    radius.n_found += count
    while radius.n_found > radius.capacity:
        grow_list(radius)
    return radius.found + radius.n_found - count


cdef int grow_list(RadiusCollector* radius) except -1 nogil:
    if radius.capacity >= radius.max_found:
        with gil:
            raise TooManyNeighbors
    cdef Py_ssize_t capacity = min(2 * radius.capacity + 4096, radius.max_found)
    cdef void* larger = realloc(radius.found, capacity * sizeof(Neighbor))
    if larger == NULL:
        with gil:
            raise MemoryError("No memory is left for the neighbours found. Try a smaller radius.")
    radius.found = <Neighbor*>larger
    radius.capacity = capacity
    return 0


cdef int sort_by_query(
    RadiusCollector* radius, Neighbor* grouped, Py_ssize_t* ends
) except -1 nogil:
    """Put the list in order: by query, then nearest first. The other two arrays are scratch."""
    cdef Py_ssize_t total = 0, query, at
    for query in range(radius.batch.n_queries):
        ends[query] = total
        total += radius.counts[query]
    if total == 0:  # The list was never allocated.
        return 0
    for at in range(total):
        query = radius.found[at].query
        grouped[ends[query]] = radius.found[at]
        ends[query] += 1
    for query in range(radius.batch.n_queries):
        at = ends[query] - radius.counts[query]
        bucket_sort(grouped + at, radius.counts[query], radius.found + at)
        add_work(&radius.batch.checkpoint, SORT_WORK * radius.counts[query])
    return 0
