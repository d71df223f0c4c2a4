# A batch of queries walks the tree together, so that a leaf is read once for all that need it.
#
# At a node, each query first descends into its nearest child, which makes its limit tight. Then it
# visits each other child whose box is within that limit. Those are taken nearest first for the
# query with the loosest limit: from far to near, every row would improve on the last.
#
# Uses: base/numbers, base/memory, base/checkpoint, metric/terms, collect/neighbors, collect/pool,
# collect/collector, tree/nodes, tree/scope, scan/coded/state, scan/coded/bounds,
# scan/coded/candidates, scan/scan

from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint64_t
from libc.string cimport memset

from knnx.core.simd cimport *

cdef enum:
    # On some wide data boxes rule out nothing, and cost a tenth of the time. After tests that
    # did not help, those of this many nodes are skipped.
    SKIPPED_BOX_TESTS = 12
    SHARED_LEAVES = 4  # Threads that share out the rows take turns with runs of this many.


cdef struct Walk:
    char* stack  # scratch for the current node and those below it
    Py_ssize_t n_tested, n_passed  # leaves' boxes, counted for each query
    Py_ssize_t box_tests_to_skip


cdef inline void count_box_tests(
    Walk* walk, Py_ssize_t n_tested, Py_ssize_t n_passed
) noexcept nogil:
    """Skip some box tests if more than 15 in 16 of the last 32 or so let their query through."""
    walk.n_tested += n_tested
    walk.n_passed += n_passed
    if walk.n_tested >= 32:
        if walk.n_passed > walk.n_tested * 15 // 16:
            walk.box_tests_to_skip = SKIPPED_BOX_TESTS
        walk.n_tested = walk.n_passed = 0


cdef inline Py_ssize_t level_bytes(Py_ssize_t n_queries) noexcept nogil:
    """One node's scratch for each query: its bounds, an entry in `visitors`, and one in `nearest`
    or, later, `unfinished`."""
    return round_up(n_queries * (FANOUT * sizeof(double) + 2 * sizeof(int32_t)), CACHE_LINE)


cdef int walk_node(
    Term* term, Collector* collector, Scan* scan, Walk* walk, Py_ssize_t number,
    const int32_t* active, Py_ssize_t n_active, bint first_descent,
) except -1 nogil:
    cdef const Node* node = scan.tree.shape.nodes + number
    cdef double* bounds = <double*>walk.stack
    cdef Py_ssize_t at, child, n_visits
    if walk.box_tests_to_skip > 0 and node.height == 1 and not first_descent:
        walk.box_tests_to_skip -= 1
        for child in range(node.count):
            if is_in_scope(scope_of(scan), &scan.tree.shape, node.children[child]):
                visit(term, collector, scan, walk, node.children[child], active, n_active, False)
        return 0
    if first_descent and node.height == 1:
        for at in range(n_active):
            prefetch(box_limits(scan) + active[at])
            prefetch_collected(collector, active[at])

    bound_boxes(term, scan, number, active, n_active, bounds)
    if is_partial(scope_of(scan), &scan.tree.shape):
        apply_scope(term, scan, node, n_active, bounds)
    walk.stack += level_bytes(n_active)
    if first_descent:
        visit_nearest_children(term, collector, scan, walk, node, active, n_active, bounds)
    n_visits = visit_wanted_children(term, collector, scan, walk, node, active, n_active, bounds)
    walk.stack -= level_bytes(n_active)

    if node.height == 1:
        count_box_tests(walk, n_active * node.count, n_visits + n_active * first_descent)
    if Collector is PoolCollector and first_descent:
        for at in range(n_active):
            tighten_box_limit(term, collector, scan, active[at])
    return 0


cdef void apply_scope(
    Term* term, Scan* scan, const Node* node, Py_ssize_t n_active, double* bounds
) noexcept nogil:
    """Keep queries from the children out of scope, and send them to those whose rows want them."""
    cdef const Scope* scope = scope_of(scan)
    cdef double limits[FANOUT]
    cdef double* own
    cdef Py_ssize_t child, at
    for child in range(FANOUT):
        limits[child] = -INFINITY
    for child in range(node.count):
        if not is_in_scope(scope, &scan.tree.shape, node.children[child]):
            for at in range(n_active):
                bounds[at * FANOUT + child] = NAN  # within no limit
        elif scope.graph != NULL:
            limits[child] = rows_box_limit(term, scan, node.children[child])
    for at in range(n_active if scope.graph != NULL else 0):
        own = bounds + at * FANOUT
        for child in range(FANOUT):
            own[child] = -INFINITY if own[child] <= limits[child] else own[child]


cdef inline int visit_nearest_children(
    Term* term, Collector* collector, Scan* scan, Walk* walk, const Node* node,
    const int32_t* active, Py_ssize_t n_active, double* bounds,
) except -1 nogil:
    cdef int32_t* visitors = <int32_t*>(bounds + n_active * FANOUT)
    cdef int32_t* nearest = visitors + n_active
    cdef int32_t ends[FANOUT + 1]
    cdef uint64_t children = 0
    cdef Py_ssize_t start = 0, at, child, count
    if n_active == 1:
        child = choose_nearest_child(bounds, node.count)
        return visit(term, collector, scan, walk, node.children[child], active, 1, True)
    # A counting sort of the queries by their nearest child
    memset(ends, 0, sizeof(ends))
    for at in range(n_active):
        nearest[at] = choose_nearest_child(bounds + at * FANOUT, node.count)
        ends[nearest[at] + 1] += 1
        children |= <uint64_t>1 << nearest[at]
    for child in range(FANOUT):
        ends[child + 1] += ends[child]
    for at in range(n_active):
        visitors[ends[nearest[at]]] = active[at]
        ends[nearest[at]] += 1
    while children:
        child = lowest_bit(children)
        children &= children - 1
        count = ends[child] - start
        visit(term, collector, scan, walk, node.children[child], visitors + start, count, True)
        start += count
    return 0


cdef inline Py_ssize_t visit_wanted_children(
    Term* term, Collector* collector, Scan* scan, Walk* walk, const Node* node,
    const int32_t* active, Py_ssize_t n_active, double* bounds,
) except -1 nogil:
    """Returns the number of visits, counting each query's."""
    cdef int32_t* visitors = <int32_t*>(bounds + n_active * FANOUT)
    cdef int32_t* unfinished = visitors + n_active  # the places of the queries that want any child
    cdef const double* limits = box_limits(scan)
    cdef const double* order_by = NULL  # the loosest query's bounds, which order the visits
    cdef uint64_t children = 0, wanted, present = first_bits(node.count)
    cdef Py_ssize_t n_unfinished = 0, n_visits = 0, at, place, child, count
    for at in range(n_active):
        wanted = children_within(bounds + at * FANOUT, limits[active[at]]) & present
        children |= wanted
        unfinished[n_unfinished] = at
        n_unfinished += wanted != 0
    if node.height > 1 and children & (children - 1):
        order_by = bounds + FANOUT * loosest_query(limits, active, n_active)
    while children:
        child = lowest_bit(children) if order_by == NULL else nearest_among(order_by, children)
        children &= ~(<uint64_t>1 << child)
        count = 0
        for at in range(n_unfinished):
            place = unfinished[at]
            visitors[count] = active[place]
            count += bounds[place * FANOUT + child] <= limits[active[place]]
        n_visits += count
        if count > 0:
            visit(term, collector, scan, walk, node.children[child], visitors, count, False)
    return n_visits


cdef int visit(
    Term* term, Collector* collector, Scan* scan, Walk* walk, int32_t child,
    const int32_t* active, Py_ssize_t n_active, bint first_descent,
) except -1 nogil:
    if Scan is CodedScan and Term is not Product:
        if child >= 0 and scan.tree.shape.nodes[child].boxes >= 0:
            return walk_dense_region(
                term, collector, scan, walk, child, active, n_active, first_descent
            )
    if child >= 0:
        return walk_node(term, collector, scan, walk, child, active, n_active, first_descent)
    cdef const Leaf* leaf = scan.tree.shape.leaves + ~child
    if first_descent:
        note_first_leaf(scan, active, n_active)
    cdef Py_ssize_t n_parts = collector.batch.n_parts
    if n_parts > 1 and ~child // SHARED_LEAVES % n_parts != collector.batch.part:
        return 0
    scan_leaf(term, collector, scan, leaf, active, n_active, first_descent)
    return add_work(&collector.batch.checkpoint, n_active * leaf.size * (scan.tree.n_columns + 8))


cdef int walk_dense_region(
    Term* term, Collector* collector, CodedScan* scan, Walk* walk, int32_t number,
    const int32_t* active, Py_ssize_t n_active, bint first_descent,
) except -1 nogil:
    """Search a subtree without its codes. Candidates are verified first, to set exact limits."""
    cdef Py_ssize_t at
    for at in range(n_active):
        verify_query(term, collector, scan, active[at])
    if first_descent:
        note_first_leaf(scan, active, n_active)
    walk_node(term, collector, &scan.exact, walk, number, active, n_active, first_descent)
    for at in range(n_active):
        follow_exact_limit(term, scan, active[at])
    return 0


cdef inline Py_ssize_t choose_nearest_child(double* bounds, Py_ssize_t n_children) noexcept nogil:
    cdef double lowest = INFINITY
    cdef Py_ssize_t child
    for child in range(n_children):
        lowest = min(lowest, bounds[child])
    child = lowest_bit(children_within(bounds, lowest) | <uint64_t>1 << (n_children - 1))
    bounds[child] = NAN  # within no limit, so that the query does not come twice
    return child


cdef inline Py_ssize_t loosest_query(
    const double* limits, const int32_t* active, Py_ssize_t n_active
) noexcept nogil:
    cdef Py_ssize_t found = 0, at
    cdef double loosest = -INFINITY
    for at in range(n_active):
        if limits[active[at]] > loosest:
            found, loosest = at, limits[active[at]]
    return found


cdef inline Py_ssize_t nearest_among(const double* bounds, uint64_t children) noexcept nogil:
    cdef int64_t best = INT64_MAX
    while children:
        # The child's number replaces the bound's lowest bits, so that one minimum finds both.
        best = min(best, ordinal_of(bounds[lowest_bit(children)]) & ~63 | lowest_bit(children))
        children &= children - 1
    return best & 63


cdef inline uint64_t children_within(const double* bounds, double limit) noexcept nogil:
    return values_within(bounds, FANOUT, limit)
