# One batch's state on the exact and float32 paths. The coded path holds one too, for verifying.
#
# Uses: base/memory, base/checkpoint, metric/formula, metric/keys, collect/first_limit,
# collect/collector, tree/storage, tree/graph, tree/scope, scan/float32/bounds

from libc.stdint cimport int32_t

cdef enum:
    MIN_VISITORS = 4  # queries at a column leaf; for fewer, converting it costs more than it saves


ctypedef struct ExactScan:
    const Storage* tree
    const double* queries
    double* limits  # For each query, no wanted row or box has a sum above this.
    double* row_buffer
    Scope scope
    double* loosest_limits  # of a graph's rows, as `find_loosest_limits` gives them
    # For the float32 filter, or NULL: each query in float32, the error of that conversion, and
    # its limit on float32 sums.
    float* float_queries
    double* float_errors
    float* float_limits
    float row_limits[MAX_BLOCK]  # with a graph, those of the block at hand
    double float_pass_rate  # the share of queries that the filter has lately let into a column leaf


cdef inline void lay_out_exact(ExactScan* scan, Py_ssize_t n_queries, char** cursor) noexcept nogil:
    cdef Py_ssize_t n_columns = scan.tree.n_columns, n_leaves, n_nodes
    scan.limits = <double*>carve(cursor, n_queries * sizeof(double))
    scan.row_buffer = <double*>carve(cursor, n_columns * sizeof(double))
    if scan.scope.graph != NULL:
        n_leaves, n_nodes = scan.tree.shape.n_leaves, scan.tree.shape.n_nodes
        scan.loosest_limits = <double*>carve(cursor, (n_leaves + n_nodes) * sizeof(double))
        scan.loosest_limits += n_leaves
    if scan.tree.float_scales != NULL and (scan.tree.columns == NULL or n_queries >= MIN_VISITORS):
        scan.float_queries = <float*>carve(cursor, n_queries * n_columns * sizeof(float))
        scan.float_errors = <double*>carve(cursor, n_queries * sizeof(double))
        scan.float_limits = <float*>carve(cursor, n_queries * sizeof(float))


cdef inline const double* query_at(const ExactScan* scan, Py_ssize_t query) noexcept nogil:
    return scan.queries + query * scan.tree.n_columns


cdef inline void start_query(Collector* collector, ExactScan* scan, int32_t query) noexcept nogil:
    if scan.float_queries != NULL:
        scan.float_errors[query] = convert_query(
            scan.tree, query_at(scan, query), scan.float_queries + query * scan.tree.n_columns
        )
    update_limit(collector, scan, query)


cdef inline void update_limit(Collector* collector, ExactScan* scan, int32_t query) noexcept nogil:
    scan.limits[query] = sum_limit(&scan.tree.formula, key_limit(collector, query))
    if scan.float_queries != NULL:
        scan.float_limits[query] = float_limit(
            scan.tree, scan.limits[query], scan.float_errors[query]
        )


cdef inline void tighten_exact_limit(
    Collector* collector, ExactScan* scan, int32_t query
) noexcept nogil:
    tighten_limit(collector, query)
    update_limit(collector, scan, query)


cdef inline bint row_wants(const ExactScan* scan, Py_ssize_t position, double total) noexcept nogil:
    """Whether the row may take a query at this sum as its own neighbour."""
    return scan.scope.graph != NULL and total <= scan.scope.graph.limits[position]


cdef int offer_sum(
    Collector* collector, ExactScan* scan, int32_t query, double total, const double* row,
    Py_ssize_t stride, Py_ssize_t position, Py_ssize_t copies,
) except -1 nogil:
    """Offer a row by its sum, with its copies. `row` and `stride` are as for `key_of`."""
    cdef const Storage* tree = scan.tree
    cdef Py_ssize_t n_earlier = n_earlier_rows(&scan.scope, query, position), number, at
    if n_earlier >= copies:
        return 0
    cdef double key = key_of(
        &tree.formula, total, query_at(scan, query), row, stride, tree.n_columns
    )
    if not key_follows_sum(&tree.formula):
        add_work(&collector.batch.checkpoint, LIBM_WORK * tree.n_columns)
    if row_wants(scan, position, total):
        number = tree.order[scan.scope.first_position + query]
        for at in range(position, position + copies):
            add_edges(scan.scope.graph, at, &key, &number, 1)
        add_work(&collector.batch.checkpoint, SORT_WORK * copies)
    offer_copies(collector, query, key, tree.order + position + n_earlier, copies - n_earlier)
    update_limit(collector, scan, query)
    return 0
