# What one batch of queries needs in order to be compared with codes.
#
# Uses: base/memory, metric/formula, metric/rotation, collect/neighbors, collect/ordered,
# scan/coded/grid, tree/storage, scan/exact/state

from libc.stdint cimport int32_t, uint8_t, uint64_t

from knnx.core.simd cimport LANES

cdef enum:
    MAX_DEFERRED = 4096  # blocks


cdef struct CodedQuery:
    # A row's score is a constant plus its code sum, its offset and its error, each times a factor.
    # A row whose score is above `score_limit` is not wanted. Distances are in grid steps.
    float sum_factor, offset_factor, error_factor
    float score_limit
    float rounded_radius, rounded_error
    float constants[MAX_STAGES]
    double error  # at least the distance from the query to its code
    double rotation_error  # the part of `error` that a rotation adds, for the query and a row
    double excess  # at most the query's sum to the training rows' extent
    double slack  # for the rounding in a score
    double clipped  # at least the distance that clipping onto the grid moved the query
    double radius  # the pruning radius: at least the distance to any wanted row
    double key_origin, key_scale  # An inner product's key is (key - origin) * scale steps.
    Py_ssize_t n_candidates


cdef struct StageTerms:
    # Of a query's scaled codes in one stage.
    float factor  # on the dot product
    int32_t bias  # is added to it first, since bytes of rows count from the middle


cdef struct Candidate:
    # A row that the codes could not rule out, with bounds on its distance from the query.
    float lower, upper
    int32_t position


cdef struct CodedBlock:
    Py_ssize_t slot, position, size
    uint64_t allowed


cdef struct CoarseScan:
    # For a batch of one query, on a tree with coarse codes. Otherwise `codes` is NULL.
    CodedQuery query
    uint8_t* codes
    CodedBlock* deferred
    Neighbor* bounds  # for each deferred block, a lower bound on its rows in coarse steps
    Neighbor* sorted_bounds
    Py_ssize_t n_deferred
    Py_ssize_t n_tested, n_read  # blocks


ctypedef struct CodedScan:
    ExactScan exact  # for verifying
    const Storage* tree
    double* box_limits  # For each query, no wanted box has a bound above this.
    CodedQuery* queries
    uint8_t* row_codes  # each query's codes for comparing with rows
    uint8_t* box_codes  # and with boxes
    StageTerms* stage_terms  # for each query and stage
    double* point  # room for one query on the grid
    double* point_codes  # and for its codes, before they are made bytes
    float* turned  # on a rotated tree, the coordinates of TURNED_ROWS queries
    float* centred  # and room to find them
    double turned_errors[TURNED_ROWS]
    float row_radii[CODE_BLOCK]  # with a graph, the pruning radius of each row of the block at hand
    Candidate* candidates
    Py_ssize_t candidate_capacity  # for each query
    # Where k rows within some sum are also within its key, upper bounds can set the radius.
    bint uses_upper_bounds
    float* upper_bounds  # for each query, the k lowest so far, if k is up to MAX_ORDERED
    int32_t* halves  # for a larger k, room to find the k-th lowest among a query's candidates
    int32_t* query_order  # by first leaf, so that queries that share rows are verified together
    Py_ssize_t n_ordered
    double pass_rates[MAX_STAGES]  # the share of queries that each stage has lately kept
    CoarseScan coarse


cdef inline Py_ssize_t query_bytes(const CodedScan* scan) noexcept nogil:
    return code_bytes(&scan.tree.codes.grid, scan.tree.codes.grid.width)


cdef inline uint8_t* row_codes_of(const CodedScan* scan, Py_ssize_t query) noexcept nogil:
    return scan.row_codes + query * query_bytes(scan)


cdef inline void lay_out_coded(
    CodedScan* scan, Py_ssize_t n_queries, Py_ssize_t k, char** cursor
) noexcept nogil:
    cdef Py_ssize_t width = scan.tree.codes.grid.width
    scan.uses_upper_bounds = k > 0 and key_follows_sum(&scan.tree.formula)
    # Longer rows cost more to verify, so more of them wait for the radius to shrink.
    scan.candidate_capacity = 3 * LANES if k > 0 else 2 * LANES
    if scan.uses_upper_bounds:
        scan.candidate_capacity += 2 * k + min(scan.tree.n_columns, 512) // 2
    if scan.uses_upper_bounds and k > MAX_ORDERED:  # Pruning them then takes a selection.
        scan.candidate_capacity += 2 * k
    scan.box_limits = <double*>carve(cursor, n_queries * sizeof(double))
    scan.queries = <CodedQuery*>carve(cursor, n_queries * sizeof(CodedQuery))
    scan.row_codes = <uint8_t*>carve(cursor, n_queries * query_bytes(scan))
    scan.box_codes = <uint8_t*>carve(cursor, n_queries * width)
    scan.query_order = <int32_t*>carve(cursor, n_queries * sizeof(int32_t))
    scan.point = <double*>carve(cursor, width * sizeof(double))
    scan.point_codes = <double*>carve(cursor, width * sizeof(double))
    scan.candidates = <Candidate*>carve(
        cursor, n_queries * scan.candidate_capacity * sizeof(Candidate)
    )
    if is_scaled(&scan.tree.codes.grid):
        scan.stage_terms = <StageTerms*>carve(cursor, n_queries * MAX_STAGES * sizeof(StageTerms))
    if scan.tree.rotation != NULL:
        scan.turned = <float*>carve(cursor, TURNED_ROWS * scan.tree.rotation.width * sizeof(float))
        scan.centred = <float*>carve(cursor, TURNED_ROWS * width * sizeof(float))
    if scan.tree.has_coarse and n_queries == 1 and scan.exact.scope.graph == NULL:
        scan.coarse.codes = <uint8_t*>carve(cursor, width)
        scan.coarse.deferred = <CodedBlock*>carve(cursor, MAX_DEFERRED * sizeof(CodedBlock))
        scan.coarse.bounds = <Neighbor*>carve(cursor, MAX_DEFERRED * sizeof(Neighbor))
        scan.coarse.sorted_bounds = <Neighbor*>carve(cursor, MAX_DEFERRED * sizeof(Neighbor))
    if scan.uses_upper_bounds and k <= MAX_ORDERED:
        scan.upper_bounds = <float*>carve(cursor, n_queries * k * sizeof(float))
    elif scan.uses_upper_bounds:
        scan.halves = <int32_t*>carve(cursor, scan.candidate_capacity * sizeof(int32_t))


cdef inline Candidate* candidates_of(const CodedScan* scan, Py_ssize_t query) noexcept nogil:
    return scan.candidates + query * scan.candidate_capacity
