# The k nearest rows for a small k: each query's list is always full, and in order.
#
# Uses: base/memory, collect/neighbors, collect/rank_sort, collect/batch

cdef enum:
    MAX_ORDERED = 24  # For a larger k, a pool is faster.


ctypedef struct OrderedCollector:
    Batch batch
    Py_ssize_t k
    Neighbor* lists  # k for each query. A place that no row has taken yet holds the first cutoff.


cdef inline void lay_out_ordered(OrderedCollector* ordered, char** cursor) noexcept nogil:
    ordered.lists = <Neighbor*>carve(cursor, ordered.batch.n_queries * ordered.k * sizeof(Neighbor))


cdef inline void start_ordered(OrderedCollector* ordered) noexcept nogil:
    cdef Py_ssize_t query, at
    for query in range(ordered.batch.n_queries):
        for at in range(ordered.k):
            ordered.lists[query * ordered.k + at] = ordered.batch.cutoffs[query]


cdef inline void add_in_order(OrderedCollector* ordered, Neighbor newcomer) noexcept nogil:
    """An insertion without a branch to mispredict. The last neighbour drops out."""
    cdef Py_ssize_t k = ordered.k, place = k - 1, at
    cdef Neighbor* best = ordered.lists + newcomer.query * k
    cdef bint moves
    for at in range(k - 1, 0, -1):
        moves = precedes(newcomer, best[at - 1])
        best[at] = best[at - moves]
        place -= moves
    best[place] = newcomer
    ordered.batch.cutoffs[newcomer.query] = best[k - 1]


cdef inline bint merging_pays(const OrderedCollector* ordered, Py_ssize_t count) noexcept nogil:
    """Inserting takes k steps for each newcomer, and merging a few for each row of either list."""
    return count * ordered.k > 4 * (count + ordered.k) and count + ordered.k <= MAX_RANKED


cdef void merge_in_order(
    OrderedCollector* ordered, Neighbor* newcomers, Py_ssize_t count
) noexcept nogil:
    """Merge one query's newcomers, which are all within its limit, into its list.

    Their array must have room for k more.
    """
    cdef Py_ssize_t k = ordered.k, query = newcomers[0].query, at
    cdef Neighbor* best = ordered.lists + query * k
    cdef Neighbor merged[MAX_RANKED]
    if count < k or best[0].row != NO_ROW:  # Otherwise the newcomers fill an empty list.
        for at in range(k):
            newcomers[count + at] = best[at]
        count += k
    rank_sort(newcomers, count, merged)
    for at in range(k):
        best[at] = merged[at]
    ordered.batch.cutoffs[query] = merged[k - 1]
