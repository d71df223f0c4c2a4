# One batch of queries from start to finish: prepare them, walk the tree, verify what is left.
#
# Uses: base/numbers, base/memory, metric/terms, metric/keys, collect/collector, tree/storage,
# tree/graph, tree/scope, scan/exact/state, scan/coded/state, scan/coded/queries,
# scan/coded/products, scan/coded/rotated, scan/coded/bounds, scan/coded/candidates,
# scan/coded/coarse_filter, scan/coded/filter, scan/scan, tree/walk, tree/zero_rows

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from knnx.core.errors import CellNotFinite, KeyOverflow


cdef struct TreeSearch:
    CodedScan scan  # A tree without codes uses only its `exact` member.
    Walk walk
    int32_t* active
    Py_ssize_t n_active
    double* resumed_keys  # with a graph, those of the k neighbours that each query had at the start


cdef size_t lay_out_search(
    TreeSearch* search, const Storage* tree, Scope scope, Py_ssize_t n_queries, Py_ssize_t k,
    char* cursor,
) noexcept nogil:
    """Point the search's arrays at `cursor` and on, and return where they end."""
    memset(search, 0, sizeof(TreeSearch))
    search.scan.tree = search.scan.exact.tree = tree
    search.scan.exact.scope = scope
    if scope.graph != NULL:
        search.resumed_keys = <double*>carve(&cursor, n_queries * k * sizeof(double))
    lay_out_exact(&search.scan.exact, n_queries, &cursor)
    if tree.coded:
        lay_out_coded(&search.scan, n_queries, k, &cursor)
    search.active = <int32_t*>carve(&cursor, n_queries * sizeof(int32_t))
    search.walk.stack = <char*>carve(&cursor, tree.shape.height * level_bytes(n_queries))
    return <size_t>cursor


cdef int search_tree(
    Collector* collector, const Storage* tree, const double* queries, Scope scope
) except -1 nogil:
    cdef TreeSearch search
    cdef Py_ssize_t n_queries = collector.batch.n_queries, k = n_nearest(collector)
    cdef char* scratch = allocate_scratch(lay_out_search(&search, tree, scope, n_queries, k, NULL))
    lay_out_search(&search, tree, scope, n_queries, k, aligned(scratch))
    search.scan.exact.queries = queries
    try:
        if scope.graph != NULL:
            resume_queries(collector, &search)
        choose_active_queries(collector, &search)
        if search.n_active == 0 or tree.shape.n_rows == 0:
            pass
        elif tree.formula.term == SQUARE:
            walk_tree(<Square*>NULL, collector, &search)
        elif tree.formula.term == ABSOLUTE:
            walk_tree(<Absolute*>NULL, collector, &search)
        elif tree.formula.term == LARGEST:
            walk_tree(<Largest*>NULL, collector, &search)
        elif tree.formula.term == DIFFERENT:
            walk_tree(<Different*>NULL, collector, &search)
        else:
            require_finite_products(tree, queries, n_queries)
            walk_tree(<Product*>NULL, collector, &search)
        if scope.graph == NULL:  # Otherwise the graph has them already.
            finish_zero_rows(collector, &search)
    finally:
        free(scratch)
    return 0


cdef int resume_queries(Collector* collector, TreeSearch* search) except -1 nogil:
    cdef Scope scope = search.scan.exact.scope
    cdef int32_t query
    find_loosest_limits(scope.graph, scope.start, search.scan.exact.loosest_limits)
    for query in range(collector.batch.n_queries):
        resume_query(
            collector, scope.graph, query, scope.first_position + query,
            search.resumed_keys + query * scope.graph.k,
        )
    return 0


cdef int choose_active_queries(Collector* collector, TreeSearch* search) except -1 nogil:
    cdef ExactScan* scan = &search.scan.exact
    cdef const Storage* tree = scan.tree
    cdef Py_ssize_t position
    cdef int32_t query
    if not all_finite(scan.queries, collector.batch.n_queries * tree.n_columns):
        with gil:
            raise CellNotFinite
    for query in range(collector.batch.n_queries):
        position = scan.scope.first_position + query
        if scan.scope.only_later and not is_allowed(collector, tree.order[position]):
            continue
        if tree.formula.unit_rows and is_zero_row(query_at(scan, query), tree.n_columns):
            if scan.scope.only_later:
                offer_zero_rows(collector, tree, query, position + 1 - tree.shape.n_rows)
            elif collector.batch.part == 0:
                answer_zero_query(collector, tree, query)
        else:
            start_query(collector, scan, query)
            search.active[search.n_active] = query
            search.n_active += 1
    return 0


cdef int require_finite_products(
    const Storage* tree, const double* queries, Py_ssize_t n_queries
) except -1 nogil:
    """Products of both signs could overflow to NaN, which no limit would ever let through."""
    cdef double total
    cdef Py_ssize_t column, _
    for _ in range(n_queries):
        total = 0
        for column in range(tree.n_columns):
            total += fabs(queries[column]) * tree.largest_magnitude
        if total > 1e308:
            with gil:
                raise KeyOverflow
        queries += tree.n_columns
    return 0


cdef int finish_zero_rows(Collector* collector, TreeSearch* search) except -1 nogil:
    cdef Py_ssize_t at
    if search.scan.tree.n_zero_rows > 0 and collector.batch.part == 0:
        for at in range(search.n_active):
            offer_zero_rows(collector, search.scan.tree, search.active[at], 0)
    return 0


cdef int walk_tree(Term* term, Collector* collector, TreeSearch* search) except -1 nogil:
    if Term is not Different:
        if search.scan.tree.coded:
            return walk_coded(term, collector, search)
    return walk_from_root(term, collector, &search.scan.exact, search)


cdef inline int walk_from_root(
    Term* term, Collector* collector, Scan* scan, TreeSearch* search
) except -1 nogil:
    cdef bint first_descent = n_nearest(collector) > 0 and scope_of(scan).graph == NULL
    return visit(
        term, collector, scan, &search.walk, scan.tree.shape.n_nodes - 1, search.active,
        search.n_active, first_descent,
    )


cdef void start_coded_queries(Term* term, TreeSearch* search, Py_ssize_t k) noexcept nogil:
    cdef CodedScan* scan = &search.scan
    cdef Py_ssize_t query, at
    if scan.tree.rotation != NULL:
        encode_rotated_queries(scan, search.active, search.n_active)
    for at in range(search.n_active):
        query = search.active[at]
        if Term is Product:
            encode_product_query(scan, query)
        elif scan.tree.rotation == NULL:
            encode_query(term, scan, query, query_at(&scan.exact, query))
        scan.queries[query].radius, scan.queries[query].n_candidates = INFINITY, 0
        follow_exact_limit(term, scan, query)
        if scan.upper_bounds != NULL:
            start_upper_bounds(term, search, query * k, k)
    if scan.coarse.codes != NULL:
        encode_coarse_query(scan)


cdef inline void start_upper_bounds(
    Term* term, TreeSearch* search, Py_ssize_t first, Py_ssize_t k
) noexcept nogil:
    """Those of the neighbours that a query has already, if any."""
    cdef const Storage* tree = search.scan.tree
    cdef double limit
    cdef Py_ssize_t at
    for at in range(first, first + k):
        search.scan.upper_bounds[at] = INFINITY
        if search.resumed_keys != NULL:
            limit = sum_limit(&tree.formula, search.resumed_keys[at])
            search.scan.upper_bounds[at] = rounded_up(radius_of(term, &tree.codes.grid, limit))


cdef int walk_coded(Term* term, Collector* collector, TreeSearch* search) except -1 nogil:
    cdef CodedScan* scan = &search.scan
    start_coded_queries(term, search, n_nearest(collector))
    memcpy(scan.query_order, search.active, search.n_active * sizeof(int32_t))
    walk_from_root(term, collector, scan, search)
    if Term is Square and scan.coarse.n_deferred > 0:
        scan_deferred_blocks(collector, scan)
    # Blocks count as full, which in small leaves would leave less than no work.
    collector.batch.checkpoint.work -= min(work_spared(scan), collector.batch.checkpoint.work // 2)
    return verify_batch(term, collector, scan, search.n_active)
