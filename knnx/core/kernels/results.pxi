# Where the rows that a query reaches end up: among its k best, or in the radius list.

cdef inline void begin_results(Search* search, int32_t query, double max_key) noexcept nogil:
    cdef Neighbor nobody = Neighbor(bits_of(max_key), INT32_MAX, query)
    cdef Py_ssize_t at
    if search.k <= MAX_ORDERED:
        for at in range(search.k):
            search.found[query * search.k + at] = nobody
    search.counts[query] = 0
    search.last_wanted[query] = nobody
    search.limits[query] = largest_sum(&search.tree.formula, max_key)


cdef inline void prefetch_results(const Search* search, Py_ssize_t query) noexcept nogil:
    prefetch(search.limits + query)
    prefetch(search.last_wanted + query)
    if search.k > 0:
        prefetch(search.found + query * search.capacity)
        prefetch(search.found + query * search.capacity + search.k - 1)


cdef inline int offer(
    Search* search, int32_t query, double key, Py_ssize_t position, Py_ssize_t copies
) except -1 nogil:
    """Copies are in row order, so the first that is refused settles the rest."""
    cdef Neighbor newcomer = Neighbor(bits_of(key), 0, query)
    cdef Py_ssize_t at
    if search.tree.formula.key in (MINKOWSKI, HAVERSINE):
        account(search, LIBM_WORK * search.tree.n_columns)
    for at in range(position, position + copies):
        newcomer.row = search.tree.order[at]
        if not precedes(newcomer, search.last_wanted[query]):
            break
        if search.k == 0:
            extend(search, 1)[0] = newcomer
            search.counts[query] += 1
        elif search.k <= MAX_ORDERED:
            replace_last(search.found + query * search.k, search.k, newcomer)
            settle(search, query, search.found[(query + 1) * search.k - 1])
        else:
            search.found[query * search.capacity + search.counts[query]] = newcomer
            search.counts[query] += 1
            if search.counts[query] >= 2 * search.k:
                cull(search, query)
    return 0


cdef inline int offer_block(
    Search* search, int32_t query, const double* keys, const int32_t* numbers, uint64_t rows
) except -1 nogil:
    """As `offer`, for lists that are not kept in order: the chosen rows go in without a test."""
    cdef Py_ssize_t count = count_bits(rows), row, at
    cdef Neighbor* target
    if search.k == 0:
        target = extend(search, count)
    else:
        target = search.found + query * search.capacity + search.counts[query]
    for at in range(count):
        row = lowest_bit(rows)
        rows &= rows - 1
        target[at] = Neighbor(bits_of(keys[row]), numbers[row], query)
    search.counts[query] += count
    if 0 < 2 * search.k <= search.counts[query]:
        cull(search, query)
    return 0


cdef inline void settle(Search* search, Py_ssize_t query, Neighbor last) noexcept nogil:
    """With k rows that come no later than `last`, want nothing after it."""
    search.last_wanted[query] = last
    search.limits[query] = largest_sum(&search.tree.formula, key_in(last))


cdef void cull(Search* search, int32_t query) noexcept nogil:
    """Cut a pool of k rows or more down to little more than its k best."""
    cdef Neighbor* pool = search.found + query * search.capacity
    cdef Py_ssize_t k = search.k, count = 0, at
    cdef Neighbor neighbor
    cdef uint64_t limit = bits_of(kth_limit(<double*>pool, search.counts[query], k))
    for at in range(search.counts[query]):
        neighbor = pool[count] = pool[at]
        count += neighbor.key <= limit
    if count > k + k // 4:  # Ties, or a far outlier, blunt the buckets.
        select(pool, count, k - 1)
        count = k
        settle(search, query, pool[k - 1])
    elif limit < search.last_wanted[query].key:
        settle(search, query, Neighbor(limit, INT32_MAX, query))
    search.counts[query] = count


cdef inline void cull_if_due(Search* search, int32_t query) noexcept nogil:
    cdef Py_ssize_t surplus = search.k // 2 if search.limits[query] < INFINITY else 0
    if search.k > MAX_ORDERED and search.counts[query] >= search.k + surplus:
        cull(search, query)


cdef inline Neighbor* extend(Search* search, Py_ssize_t count) except NULL nogil:
    """Room for one or more at the end of the radius list."""
    account(search, SORT_WORK * count)
    search.n_found += count
    while search.n_found > search.capacity:
        grow(search)
    return search.found + search.n_found - count


cdef int grow(Search* search) except -1 nogil:
    if search.capacity >= search.max_found:
        raise OverflowError
    cdef Py_ssize_t capacity = min(2 * search.capacity + 4096, search.max_found)
    cdef void* larger = realloc(search.found, capacity * sizeof(Neighbor))
    if larger == NULL:
        raise MemoryError("No memory is left for the neighbours found. Try a smaller radius.")
    search.found = <Neighbor*>larger
    search.capacity = capacity
    return 0


cdef inline void write_out(
    const Neighbor* neighbors, Py_ssize_t count, double* keys, Py_ssize_t* indices
) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(count):
        keys[at] = key_in(neighbors[at])
        indices[at] = neighbors[at].row


cdef bint write_nearest(Search* search, double* keys, Py_ssize_t* indices) noexcept nogil:
    """False if a query lacks k finite keys."""
    cdef Py_ssize_t k = search.k, query
    cdef Neighbor* best
    for query in range(search.n_queries):
        best = search.found + query * search.capacity
        if k > MAX_ORDERED:
            if search.counts[query] < k:
                return False
            if search.counts[query] > k + k // 4:
                cull(search, query)
            bucket_sort(best, search.counts[query], search.ordered)
            best = search.ordered
        if key_in(best[k - 1]) == INFINITY:
            return False
        write_out(best, k, keys + query * k, indices + query * k)
    return True


cdef int write_within(
    Search* search, Neighbor* grouped, double* keys, Py_ssize_t* indices, Py_ssize_t* counts
) except -1 nogil:
    """Group the radius list by query, and sort each group."""
    cdef Py_ssize_t* ends = counts  # until each group is sorted
    cdef Py_ssize_t total = 0, query, at
    for query in range(search.n_queries):
        ends[query] = total
        total += search.counts[query]
    if total == 0:  # The list was never allocated.
        return 0
    for at in range(total):
        query = search.found[at].query
        grouped[ends[query]] = search.found[at]
        ends[query] += 1
    for query in range(search.n_queries):
        at = ends[query] - search.counts[query]
        counts[query] = search.counts[query]
        bucket_sort(grouped + at, counts[query], search.found)
        write_out(search.found, counts[query], keys + at, indices + at)
        account(search, SORT_WORK * counts[query])
    return 0
