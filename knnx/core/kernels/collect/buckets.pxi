# Long lists of neighbours are sorted by histogram, with few comparisons.
#
# Uses: collect/neighbors, collect/rank_sort

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

cdef enum:
    MAX_SORTING_BUCKETS = 2048


cdef struct Buckets:
    # Equal shares of the range of some keys.
    double lowest
    double scale  # buckets in one unit of key; 0 if the range cannot be divided


cdef inline Buckets buckets_for(
    const Neighbor* items, Py_ssize_t count, Py_ssize_t n_buckets
) noexcept nogil:
    cdef Neighbor first = items[0], last = items[0]
    cdef Py_ssize_t at
    for at in range(count):
        first.ordinal = min(first.ordinal, items[at].ordinal)
        last.ordinal = max(last.ordinal, items[at].ordinal)
    cdef double scale = (n_buckets - 0.5) / (key_in(last) - key_in(first))
    return Buckets(key_in(first), scale if 0 < scale < INFINITY else 0)


cdef inline Py_ssize_t bucket_of(Buckets buckets, Neighbor item) noexcept nogil:
    """Rounding is monotone, so a lower key never gets a later bucket."""
    return <Py_ssize_t>((key_in(item) - buckets.lowest) * buckets.scale)


cdef void bucket_sort(const Neighbor* items, Py_ssize_t count, Neighbor* ordered) noexcept nogil:
    """Sort into `ordered`."""
    cdef int32_t starts[MAX_SORTING_BUCKETS + 1]
    cdef Py_ssize_t n_buckets = min(2 * count, MAX_SORTING_BUCKETS), at, bucket
    cdef int32_t total = 0, fullest = 0
    if count <= MAX_RANKED:
        rank_sort(items, count, ordered)
        return
    cdef Buckets buckets = buckets_for(items, count, n_buckets)
    if buckets.scale == 0:
        memcpy(ordered, items, count * sizeof(Neighbor))
        quicksort(ordered, count)
        return
    memset(starts, 0, n_buckets * sizeof(int32_t))
    for at in range(count):
        starts[bucket_of(buckets, items[at])] += 1
    for bucket in range(n_buckets):
        fullest = max(fullest, starts[bucket])
        total += starts[bucket]
        starts[bucket] = total
    starts[n_buckets] = total
    for at in range(count):
        bucket = bucket_of(buckets, items[at])
        starts[bucket] -= 1
        ordered[starts[bucket]] = items[at]
    if fullest > SHORT_LIST:
        for bucket in range(n_buckets):
            if starts[bucket + 1] - starts[bucket] > SHORT_LIST:
                quicksort(ordered + starts[bucket], starts[bucket + 1] - starts[bucket])
    finish_sorting(ordered, count)
