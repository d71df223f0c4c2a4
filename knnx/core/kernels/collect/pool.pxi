# The k nearest rows for a large k. Rows pile up in no order, and when a query's pool is full it is
# trimmed to about the k best. The query's cutoff moves only then, and when the k-th row arrives.
#
# Uses: base/memory, collect/neighbors, collect/rank_sort, collect/buckets, collect/bisection,
# collect/batch

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

cdef enum:
    MIN_FULL_POOL = 32
    POOL_HEADROOM = 64  # A block of this many rows may arrive before the pool is trimmed.


ctypedef struct PoolCollector:
    Batch batch
    Py_ssize_t k
    Neighbor* pools  # `pool_capacity` places for each query
    Py_ssize_t* sizes
    Neighbor* sorted  # room to sort one pool
    int32_t* halves  # and to find its k-th key


cdef inline Py_ssize_t full_size(Py_ssize_t k) noexcept nogil:
    return max(2 * k, MIN_FULL_POOL)


cdef inline Py_ssize_t pool_capacity(Py_ssize_t k) noexcept nogil:
    return full_size(k) + POOL_HEADROOM


cdef inline Neighbor* pool_of(const PoolCollector* pool, Py_ssize_t query) noexcept nogil:
    return pool.pools + query * pool_capacity(pool.k)


cdef inline void lay_out_pools(PoolCollector* pool, char** cursor) noexcept nogil:
    cdef Py_ssize_t pool_bytes = pool_capacity(pool.k) * sizeof(Neighbor)
    pool.pools = <Neighbor*>carve(cursor, pool.batch.n_queries * pool_bytes)
    pool.sizes = <Py_ssize_t*>carve(cursor, pool.batch.n_queries * sizeof(Py_ssize_t))
    pool.sorted = <Neighbor*>carve(cursor, pool_bytes)
    pool.halves = <int32_t*>carve(cursor, pool_capacity(pool.k) * sizeof(int32_t))


cdef inline void add_to_pool(PoolCollector* pool, int32_t query, Py_ssize_t count) noexcept nogil:
    """Take in the `count` neighbours that were written after the pool's last."""
    pool.sizes[query] += count
    if pool.sizes[query] >= full_size(pool.k):
        trim_pool(pool, query)
    elif pool.sizes[query] - count < pool.k <= pool.sizes[query]:
        cut_off_at_last(pool, query)


cdef inline void trim_pool_early(PoolCollector* pool, int32_t query) noexcept nogil:
    """Trim a large pool that is half way to being full."""
    if pool.sizes[query] >= max(pool.k + pool.k // 2, MIN_FULL_POOL):
        trim_pool(pool, query)


cdef inline void cut_off_at_last(PoolCollector* pool, int32_t query) noexcept nogil:
    """For a pool that has just reached k rows: no row with a higher key than all is wanted."""
    cdef const Neighbor* items = pool_of(pool, query)
    cdef int64_t highest = items[0].ordinal
    cdef Py_ssize_t at
    for at in range(1, pool.sizes[query]):
        highest = max(highest, items[at].ordinal)
    pool.batch.cutoffs[query].ordinal = highest


cdef void trim_pool(PoolCollector* pool, int32_t query) noexcept nogil:
    """Cut a pool of k rows or more down to little more than its k best."""
    cdef Neighbor* items = pool_of(pool, query)
    cdef Py_ssize_t k = pool.k, count = 0, at
    if pool.sizes[query] <= MAX_RANKED:
        rank_sort(items, pool.sizes[query], pool.sorted)
        memcpy(items, pool.sorted, k * sizeof(Neighbor))
        pool.batch.cutoffs[query], pool.sizes[query] = items[k - 1], k
        return
    for at in range(pool.sizes[query]):
        pool.halves[at] = top_half(items[at].ordinal)
    cdef int64_t limit = bound_kth_ordinal(pool.halves, pool.sizes[query], k)
    cdef Neighbor item
    for at in range(pool.sizes[query]):
        item = items[count] = items[at]
        count += item.ordinal <= limit
    if count > k + k // 4:  # Many rows tie, or nearly.
        quickselect(items, count, k - 1)
        count = k
        pool.batch.cutoffs[query] = items[k - 1]
    elif limit < pool.batch.cutoffs[query].ordinal:
        pool.batch.cutoffs[query] = Neighbor(limit, NO_ROW, query)
    pool.sizes[query] = count


cdef const Neighbor* sorted_pool(PoolCollector* pool, int32_t query) noexcept nogil:
    """The query's k best, in order. They last until the next call."""
    cdef Py_ssize_t at
    if pool.sizes[query] > max(pool.k + pool.k // 4, MAX_RANKED):
        trim_pool(pool, query)
    bucket_sort(pool_of(pool, query), pool.sizes[query], pool.sorted)
    for at in range(pool.sizes[query], pool.k):
        pool.sorted[at] = Neighbor(0, NO_ROW, query)
    return pool.sorted
