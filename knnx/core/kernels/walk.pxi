# A batch of queries walks the tree together, so a leaf is read once for all that need it.
#
# At a node, each query first goes home, to its nearest child, which makes its limit tight. Then it
# visits each other child whose box is within that limit, in the order that suits the query whose
# limit is loosest: met from far to near, every row would improve on the last.

cdef inline Py_ssize_t level_bytes(Py_ssize_t count) noexcept nogil:
    """The scratch that one node needs for `count` queries."""
    return round_up(count * (FANOUT * sizeof(double) + sizeof(int32_t) + 1), CACHE_LINE)


cdef int walk(
    Term* term, Search* search, Py_ssize_t number, const int32_t* queries, Py_ssize_t count,
    bint homeward, char* scratch,
) except -1 nogil:
    cdef const Node* node = search.tree.shape.nodes + number
    cdef double* bounds = <double*>scratch
    cdef int32_t* party = <int32_t*>(bounds + count * FANOUT)
    cdef uint8_t* homes = <uint8_t*>(party + count)
    cdef const double* guide = NULL
    cdef uint64_t children
    cdef Py_ssize_t at, child, size, n_visits = 0
    scratch += level_bytes(count)
    if search.unboxed > 0 and node.height == 1 and not homeward:
        search.unboxed -= 1
        for child in range(node.count):
            enter(term, search, node.children[child], queries, count, False, scratch)
        return 0
    if homeward and node.height == 1:
        for at in range(count):
            prefetch_results(search, queries[at])
    if search.tree.coded:
        for at in range(count):
            bound_coded_boxes(term, search, number, queries[at], bounds + at * FANOUT)
    else:
        for at in range(count):
            bound_exact_boxes(term, search, number, queries[at], bounds + at * FANOUT)

    children = claim_homes(bounds, count, node.count, homes) if homeward else 0
    while children:
        child = lowest_bit(children)
        children &= children - 1
        size = 0
        for at in range(count):
            party[size] = queries[at]
            size += homes[at] == child
        enter(term, search, node.children[child], party, size, True, scratch)

    children = wanted_children(search, bounds, queries, count) & first_bits(node.count)
    if node.height > 1 and children & (children - 1):
        guide = bounds + FANOUT * neediest(search, queries, count)
    while children:
        child = lowest_bit(children) if guide == NULL else nearest_child(guide, children)
        children &= ~(<uint64_t>1 << child)
        size = 0
        for at in range(count):
            party[size] = queries[at]
            size += bounds[at * FANOUT + child] <= search.box_limits[queries[at]]
        n_visits += size
        if size > 0:
            enter(term, search, node.children[child], party, size, False, scratch)

    # On some wide data boxes rule out nothing, and cost a tenth of the time.
    if node.height == 1 and n_visits > 32 + count * node.count * 7 // 8:
        search.unboxed = 8
    if homeward and search.k > MAX_ORDERED:
        for at in range(count):
            tighten(term, search, queries[at])
    return 0


cdef inline void tighten(Term* term, Search* search, int32_t query) noexcept nogil:
    """Pools set no limit by themselves until they are full."""
    if search.tree.coded and search.has_ceilings:
        thin_if_due(term, search, query)
    else:
        cull_if_due(search, query)


cdef inline int enter(
    Term* term, Search* search, int32_t child, const int32_t* queries, Py_ssize_t count,
    bint homeward, char* scratch,
) except -1 nogil:
    if child >= 0:
        return walk(term, search, child, queries, count, homeward, scratch)
    cdef const Leaf* leaf = search.tree.shape.leaves + ~child
    if not search.tree.coded:
        scan_exact_leaf(term, search, leaf, queries, count)
    else:
        scan_coded_leaf(term, search, leaf, queries, count)
        if homeward:
            memcpy(search.arrivals + search.n_arrivals, queries, count * sizeof(int32_t))
            search.n_arrivals += count
    return account(search, count * leaf.size * (search.tree.n_columns + 8))


cdef inline uint64_t claim_homes(
    double* bounds, Py_ssize_t count, Py_ssize_t n_children, uint8_t* homes
) noexcept nogil:
    """Give each query its nearest child, and return those children as bits."""
    cdef uint64_t claimed = 0
    cdef double nearest
    cdef Py_ssize_t at, child, home
    for at in range(count):
        nearest = INFINITY
        for child in range(n_children):
            nearest = min(nearest, bounds[child])
        home = lowest_bit(children_within(bounds, nearest) | <uint64_t>1 << (n_children - 1))
        homes[at] = home
        claimed |= <uint64_t>1 << home
        bounds[home] = NAN  # within no limit, so that the query does not come twice
        bounds += FANOUT
    return claimed


cdef inline Py_ssize_t neediest(
    const Search* search, const int32_t* queries, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t found = 0, at
    cdef double loosest = -INFINITY
    for at in range(count):
        if search.box_limits[queries[at]] > loosest:
            found, loosest = at, search.box_limits[queries[at]]
    return found


cdef inline Py_ssize_t nearest_child(const double* bounds, uint64_t children) noexcept nogil:
    cdef uint64_t best = ~(<uint64_t>0)
    while children:
        # The child's number rides in the bound's lowest bits.
        best = min(best, bits_of(bounds[lowest_bit(children)]) >> 6 << 6 | lowest_bit(children))
        children &= children - 1
    return best & 63


cdef inline uint64_t wanted_children(
    const Search* search, const double* bounds, const int32_t* queries, Py_ssize_t count
) noexcept nogil:
    cdef uint64_t wanted = 0
    cdef Py_ssize_t at
    for at in range(count):
        wanted |= children_within(bounds + at * FANOUT, search.box_limits[queries[at]])
    return wanted


cdef inline uint64_t children_within(const double* bounds, double limit) noexcept nogil:
    cdef uint64_t children = 0
    cdef Py_ssize_t vector
    for vector in range(FANOUT // LANES):
        children |= at_most(load(bounds + vector * LANES), splat(limit)) << vector * LANES
    return children
