# Rows that the codes could not rule out wait here for the contract's sum.
#
# Waiting pays: k rows lie within the k-th lowest upper bound, the ceiling, so the ceiling prunes as
# the k-th best would, and most early survivors are ruled out before they are ever verified.

cdef enum:
    PREFETCHED_LINES = 4  # of a row; by then the hardware has seen the pattern


cdef int keep_survivors(
    Term* term, Search* search, int32_t query, const Leaf* leaf, Py_ssize_t first,
    const Words* sums,
) except -1 nogil:
    cdef CodedQuery* coded = search.coded + query
    cdef Survivor* waiting = search.survivors + query * search.patience
    cdef Py_ssize_t size = min(leaf.size - first, CODE_BLOCK), vector, row
    cdef float lowers[CODE_BLOCK]
    cdef float uppers[CODE_BLOCK + SEED_GROUPS]
    for vector in range(round_up(size, WORD_LANES) // WORD_LANES):
        row = vector * WORD_LANES
        bracket(
            term, search.tree, coded, leaf.slot + first + row, sums[vector], lowers + row,
            uppers + row,
        )
    if search.ceilings != NULL:
        lower_ceiling(term, search, query, uppers, size)
    cdef uint64_t rows = rows_within(lowers, size, coded.reach * (1 + FLOAT_SLACK))
    cdef Py_ssize_t position = leaf.start + first, copies = leaf.copies, count, at
    while rows:
        count = min(coded.n_survivors + count_bits(rows), search.patience)
        for at in range(coded.n_survivors, count):
            row = lowest_bit(rows)
            rows &= rows - 1
            waiting[at] = Survivor(uppers[row], lowers[row], position + row, copies)
        coded.n_survivors = count
        if count == search.patience:
            thin_survivors(term, search, query)
            if coded.n_survivors > search.patience * 3 // 4:
                verify_survivors(term, search, query)
            rows &= rows_within(lowers, size, coded.reach * (1 + FLOAT_SLACK))
    return 0


cdef inline uint64_t rows_within(const float* values, Py_ssize_t size, float limit) noexcept nogil:
    cdef uint64_t rows = 0
    cdef Py_ssize_t vector, row
    for vector in range(round_up(size, WORD_LANES) // WORD_LANES):
        row = vector * WORD_LANES
        rows |= not_above(load_floats(values + row), splat_float(limit)) << row
    return rows & first_bits(size)


cdef inline void lower_ceiling(
    Term* term, Search* search, Py_ssize_t query, float* uppers, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t k = search.k, at
    cdef float* ceilings = search.ceilings + query * k
    cdef float limit = search.coded[query].reach, upper
    if limit == INFINITY and k < SEED_GROUPS:
        limit = first_limit(uppers, size, k)
    cdef uint64_t rows = rows_within(uppers, size, limit)
    if rows == 0:
        return
    while rows:
        upper = uppers[lowest_bit(rows)]
        rows &= rows - 1
        for at in range(k - 1, 0, -1):  # an insertion, without a branch
            ceilings[at] = min(ceilings[at], max(ceilings[at - 1], upper))
        ceilings[0] = min(ceilings[0], upper)
    set_reach(term, search, query, ceilings[k - 1])


cdef inline void thin_survivors(Term* term, Search* search, Py_ssize_t query) noexcept nogil:
    cdef CodedQuery* coded = search.coded + query
    cdef Survivor* waiting = search.survivors + query * search.patience
    if search.has_ceilings and MAX_ORDERED < search.k <= coded.n_survivors:
        set_reach(term, search, query, kth_limit(<float*>waiting, coded.n_survivors, search.k))
    drop_unreachable(coded, waiting)


cdef inline void thin_if_due(Term* term, Search* search, Py_ssize_t query) noexcept nogil:
    cdef CodedQuery* coded = search.coded + query
    if coded.n_survivors >= search.k + (search.k // 2 if coded.reach < INFINITY else 0):
        thin_survivors(term, search, query)


cdef inline void drop_unreachable(CodedQuery* coded, Survivor* waiting) noexcept nogil:
    cdef Py_ssize_t count = 0, at
    cdef float reach = coded.reach * (1 + FLOAT_SLACK)
    cdef Survivor survivor
    for at in range(coded.n_survivors):
        survivor = waiting[count] = waiting[at]
        count += survivor.lower <= reach
    coded.n_survivors = count


cdef int verify_batch(Term* term, Search* search) except -1 nogil:
    """Neighbouring queries share rows, so they go one after another."""
    cdef const int32_t* queries = search.arrivals
    cdef Py_ssize_t at
    thin_survivors(term, search, queries[0])
    for at in range(search.n_queries):
        if at + 2 < search.n_queries:
            prefetch(search.coded + queries[at + 2])
            prefetch(search.survivors + queries[at + 2] * search.patience)
            prefetch(search.survivors + queries[at + 2] * search.patience + 4)
        if at + 1 < search.n_queries:
            thin_survivors(term, search, queries[at + 1])
            prefetch_survivors(search, queries[at + 1])
        verify_survivors(term, search, queries[at])
    return 0


cdef inline void prefetch_survivors(Search* search, Py_ssize_t query) noexcept nogil:
    cdef Survivor* waiting = search.survivors + query * search.patience
    cdef Py_ssize_t n_lines = min(row_bytes(search.tree.rows) // CACHE_LINE + 1, PREFETCHED_LINES)
    cdef Py_ssize_t at, line
    cdef const char* row
    prefetch_results(search, query)
    for line in range(n_lines):
        prefetch(<char*>query_at(search, query) + line * CACHE_LINE)
    for at in range(min(search.coded[query].n_survivors, 2 * LANES)):
        row = stored_row(search.tree, waiting[at].position)
        for line in range(n_lines):
            prefetch(row + line * CACHE_LINE)


cdef int verify_survivors(Term* term, Search* search, int32_t query) except -1 nogil:
    """The likeliest first: their true distances rule most of the others out."""
    cdef CodedQuery* coded = search.coded + query
    cdef Survivor* waiting = search.survivors + query * search.patience
    cdef Py_ssize_t n_doubtful = 0, at
    cdef double reach = coded.reach
    cdef Survivor survivor
    for at in range(coded.n_survivors if search.k > 0 else 0):  # A radius never shrinks.
        survivor = waiting[at]
        waiting[at] = waiting[n_doubtful]
        waiting[n_doubtful] = survivor
        n_doubtful += survivor.upper > reach
    # The likely ones fill their last vector with doubtful ones, which costs nothing.
    n_doubtful = max(coded.n_survivors - round_up(coded.n_survivors - n_doubtful, LANES), 0)
    verify(term, search, query, waiting + n_doubtful, coded.n_survivors - n_doubtful)
    coded.n_survivors = n_doubtful
    drop_unreachable(coded, waiting)
    verify(term, search, query, waiting, coded.n_survivors)
    coded.n_survivors = 0
    return 0


cdef int verify(
    Term* term, Search* search, int32_t query, const Survivor* survivors, Py_ssize_t count
) except -1 nogil:
    cdef const Store* tree = search.tree
    cdef const double* values = query_at(search, query)
    cdef const double* weights = tree.formula.weights
    cdef const char* stored[CODE_BLOCK]
    cdef double sums[CODE_BLOCK]
    cdef Py_ssize_t size, vector, at
    cdef const double* row
    cdef double key
    if count == 0:
        return 0
    account(search, count * tree.n_columns)
    while count > 0:
        size = min(count, CODE_BLOCK)
        for at in range(round_up(size, LANES)):
            stored[at] = stored_row(tree, survivors[min(at, size - 1)].position)
        for vector in range(round_up(size, LANES) // LANES):
            at = vector * LANES
            sum_rows(term, values, tree.rows, stored + at, weights, sums + at)
        for at in range(size):
            if sums[at] <= search.limits[query]:
                row = <const double*>stored[at]
                key = key_of(&tree.formula, sums[at], values, row, 1, tree.n_columns)
                offer(search, query, key, survivors[at].position, survivors[at].copies)
        survivors += size
        count -= size
    cull_if_due(search, query)
    set_reach(term, search, query, reach_of(term, &tree.grid, search.limits[query]))
    return 0
