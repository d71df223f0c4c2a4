# The collector interface: all that a search knows of where its rows go.
#
# A search asks for a query's `key_limit`, and offers the rows that may be within it. It is written
# once for the fused type `Collector`, and compiled for each, so the choice costs nothing.
# It must take each block of rows through `allowed_rows` before it draws any limit from the block.
#
# Uses: base/numbers, base/checkpoint, collect/neighbors, collect/rank_sort, collect/ordered,
# collect/pool, collect/radius

from libc.stdint cimport int32_t, uint8_t, uint64_t

from knnx.core.simd cimport count_bits, lowest_bit, prefetch

ctypedef fused Collector:
    OrderedCollector
    PoolCollector
    RadiusCollector
    CountCollector


cdef inline Py_ssize_t n_nearest(Collector* collector) noexcept nogil:
    """k, or 0 where every row within the limit is wanted and the limit never falls."""
    if Collector is OrderedCollector or Collector is PoolCollector:
        return collector.k
    else:
        return 0


cdef inline double key_limit(Collector* collector, Py_ssize_t query) noexcept nogil:
    """The query wants no row with a key above this."""
    return key_in(collector.batch.cutoffs[query])


cdef inline bint is_allowed(Collector* collector, Py_ssize_t row) noexcept nogil:
    return collector.batch.allowed == NULL or collector.batch.allowed[row]


cdef inline uint64_t allowed_rows(
    Collector* collector, const int32_t* rows, Py_ssize_t count
) noexcept nogil:
    """A bit for each of up to 64 row numbers, set if that row may be a neighbour."""
    cdef const uint8_t* allowed = collector.batch.allowed
    cdef uint64_t mask = 0
    cdef Py_ssize_t at
    if allowed == NULL:
        return first_bits(count)
    for at in range(count):
        mask |= <uint64_t>(allowed[rows[at]] != 0) << at
    return mask


cdef inline int offer(Collector* collector, int32_t query, double key, int32_t row) except -1 nogil:
    """Offer an allowed row. 0 if it is refused, as any later row with that key would be."""
    cdef Neighbor newcomer = Neighbor(ordinal_of(key), collector.batch.first_row + row, query)
    if not precedes(newcomer, collector.batch.cutoffs[query]):
        return 0
    if Collector is OrderedCollector:
        add_in_order(collector, newcomer)
    elif Collector is PoolCollector:
        pool_of(collector, query)[collector.sizes[query]] = newcomer
        add_to_pool(collector, query, 1)
    elif Collector is RadiusCollector:
        extend_list(collector, query, 1)[0] = newcomer
    else:
        collector.counts[query] += 1
    return 1


cdef inline int offer_block(
    Collector* collector, int32_t query, const double* keys, const int32_t* rows, uint64_t chosen
) except -1 nogil:
    """Offer one or more of a block's rows, which are allowed and within the query's limit."""
    cdef Py_ssize_t count = count_bits(chosen), at
    cdef Neighbor* target
    cdef Neighbor newcomers[MAX_RANKED]
    if Collector is OrderedCollector:
        if merging_pays(collector, count):
            copy_chosen(newcomers, query, keys, rows, collector.batch.first_row, chosen)
            merge_in_order(collector, newcomers, count)
            return 0
        while chosen:
            at = lowest_bit(chosen)
            chosen &= chosen - 1
            offer(collector, query, keys[at], rows[at])
    elif Collector is PoolCollector:
        target = pool_of(collector, query) + collector.sizes[query]
        copy_chosen(target, query, keys, rows, collector.batch.first_row, chosen)
        add_to_pool(collector, query, count)
    elif Collector is RadiusCollector:
        target = extend_list(collector, query, count)
        copy_chosen(target, query, keys, rows, collector.batch.first_row, chosen)
    else:
        collector.counts[query] += count
    return 0


cdef inline void copy_chosen(
    Neighbor* target, int32_t query, const double* keys, const int32_t* rows, int32_t first_row,
    uint64_t chosen,
) noexcept nogil:
    cdef Py_ssize_t at
    while chosen:
        at = lowest_bit(chosen)
        chosen &= chosen - 1
        target[0] = Neighbor(ordinal_of(keys[at]), first_row + rows[at], query)
        target += 1


cdef inline int offer_copies(
    Collector* collector, int32_t query, double key, const int32_t* rows, Py_ssize_t count
) except -1 nogil:
    """Offer the allowed ones among rows that have one key, and rising row numbers."""
    cdef Py_ssize_t at = 0
    if Collector is CountCollector:
        if collector.batch.allowed == NULL:
            collector.counts[query] += count if key <= key_limit(collector, query) else 0
            return 0
    for at in range(count):
        if is_allowed(collector, rows[at]) and not offer(collector, query, key, rows[at]):
            break
    return add_work(&collector.batch.checkpoint, at)


cdef inline void tighten_limit(Collector* collector, int32_t query) noexcept nogil:
    """Bring the query's limit up to date, if enough rows have come since it was set.

    Only a pool's limit lags behind. Call this where the nearest rows have probably been seen.
    """
    if Collector is PoolCollector:
        trim_pool_early(collector, query)


cdef inline void prefetch_collected(Collector* collector, Py_ssize_t query) noexcept nogil:
    prefetch(collector.batch.cutoffs + query)
    if Collector is OrderedCollector:
        prefetch(collector.lists + query * collector.k)
        prefetch(collector.lists + (query + 1) * collector.k - 1)
    elif Collector is PoolCollector:
        prefetch(pool_of(collector, query))
