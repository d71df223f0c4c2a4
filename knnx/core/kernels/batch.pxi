# Setting up one batch of queries, and running it under the right term.

cdef Py_ssize_t lay_out(Search* search, char* memory, char** stack) noexcept nogil:
    """Point the search's arrays into `memory`, and return the bytes that they need."""
    cdef const Store* tree = search.tree
    cdef Py_ssize_t count = search.n_queries, width = tree.grid.width
    cdef Py_ssize_t height = tree.shape.nodes[tree.shape.n_nodes - 1].height
    cdef char* cursor = memory
    search.limits = search.box_limits = <double*>carve(&cursor, count * sizeof(double))
    search.last_wanted = <Neighbor*>carve(&cursor, count * sizeof(Neighbor))
    search.counts = <int32_t*>carve(&cursor, count * sizeof(int32_t))
    if search.k > 0:
        search.found = <Neighbor*>carve(&cursor, count * search.capacity * sizeof(Neighbor))
        search.ordered = <Neighbor*>carve(&cursor, search.capacity * sizeof(Neighbor))
    if tree.coded:
        search.box_limits = <double*>carve(&cursor, count * sizeof(double))
        search.coded = <CodedQuery*>carve(&cursor, count * sizeof(CodedQuery))
        search.query_codes = <uint8_t*>carve(&cursor, count * width)
        search.query_box_codes = <uint8_t*>carve(&cursor, count * width)
        search.arrivals = <int32_t*>carve(&cursor, count * sizeof(int32_t))
        search.units = <double*>carve(&cursor, 2 * width * sizeof(double))
        search.survivors = <Survivor*>carve(&cursor, count * search.patience * sizeof(Survivor))
        if search.has_ceilings and search.k <= MAX_ORDERED:
            search.ceilings = <float*>carve(&cursor, count * search.k * sizeof(float))
    stack[0] = <char*>carve(&cursor, (height + 1) * level_bytes(count))
    return <size_t>cursor - <size_t>memory


cdef Search new_search(const Store* tree, Py_ssize_t n_queries, Py_ssize_t k) noexcept nogil:
    cdef Search search
    memset(&search, 0, sizeof(Search))
    search.tree = tree
    search.n_queries = n_queries
    search.k = k
    search.capacity = k if k <= MAX_ORDERED else 2 * k + BLOCK
    search.patience = 3 * LANES if k > 0 else 2 * LANES
    search.has_ceilings = k > 0 and tree.formula.key in (SUM, SHARE)
    if search.has_ceilings:
        search.patience += 2 * k + min(tree.n_columns, 256) // 8
    return search


cdef char* allocate(Search* search, char** stack) except NULL:
    """The caller frees the result."""
    cdef char* memory = <char*>malloc(lay_out(search, NULL, stack) + CACHE_LINE)
    if memory == NULL:
        raise MemoryError("No memory is left for the search.")
    lay_out(search, aligned(memory), stack)
    return memory


cdef bint all_finite(const double* values, Py_ssize_t count) noexcept nogil:
    cdef int64_t faults = 0
    cdef Py_ssize_t at
    for at in range(count):
        faults |= values[at] - values[at] != 0
    return faults == 0


cdef int run_with(Term* term, Search* search, double max_key, char* stack) except -1 nogil:
    cdef const Store* tree = search.tree
    cdef int32_t* everyone = <int32_t*>stack
    cdef Py_ssize_t count = search.n_queries, query
    for query in range(count):
        everyone[query] = query
        begin_results(search, query, max_key)
        if not all_finite(query_at(search, query), tree.n_columns):
            raise FloatingPointError
        if tree.coded:
            search.arrivals[query] = query
            encode_query(term, search, query)
            set_reach(term, search, query, reach_of(term, &tree.grid, search.limits[query]))
    if search.ceilings != NULL:
        for query in range(count * search.k):
            search.ceilings[query] = INFINITY
    stack += level_bytes(count)
    walk(term, search, tree.shape.n_nodes - 1, everyone, count, search.k > 0, stack)
    if tree.coded:
        verify_batch(term, search)
    return 0


cdef int run(Search* search, double max_key, char* stack) except -1 nogil:
    cdef TermName term = search.tree.formula.term
    if term == SQUARE:
        return run_with(<Square*>NULL, search, max_key, stack)
    if term == ABSOLUTE:
        return run_with(<Absolute*>NULL, search, max_key, stack)
    if term == LARGEST:
        return run_with(<Largest*>NULL, search, max_key, stack)
    return run_with(<Different*>NULL, search, max_key, stack)
