# Rows that the codes could not rule out are candidates. They wait here to be verified.
#
# Waiting pays: k rows lie within the k-th lowest upper bound, so that bound prunes as the k-th best
# distance would, and most early candidates are ruled out before they are ever verified.
#
# Uses: base/numbers, base/memory, base/matrix, metric/terms, metric/sums, collect/neighbors,
# collect/bisection, collect/first_limit, collect/collector, scan/coded/grid, tree/storage,
# scan/exact/state, scan/exact/rows, scan/coded/state, scan/coded/products, scan/coded/bounds

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t

from knnx.core.simd cimport *


cdef int add_candidates(
    Term* term, Collector* collector, CodedScan* scan, int32_t query, const CodedBlock* block,
    const Sums* sums,
) except -1 nogil:
    cdef const Codes* codes = &scan.tree.codes
    cdef CodedQuery* coded = scan.queries + query
    cdef Candidate* candidates = candidates_of(scan, query)
    cdef Py_ssize_t size = block.size, vector, row, slot, count, at
    cdef float lowers[CODE_BLOCK]
    cdef float uppers[CODE_BLOCK]
    for vector in range(ceil_divide(size, WORD_LANES)):
        row = vector * WORD_LANES
        slot = block.slot + row
        if Term is Product and Sums is Words:
            bound_products(codes, coded, slot, sums[vector], lowers + row, uppers + row)
        else:
            bound_distances(term, codes, coded, slot, sums[vector], lowers + row, uppers + row)
    if scan.exact.scope.graph != NULL:
        for row in range(size):  # A row that may want the query is verified, whatever the radius.
            lowers[row] = lowers[row] if lowers[row] > scan.row_radii[row] else -INFINITY
    if scan.upper_bounds != NULL:
        hide_rows(uppers, first_bits(size) & ~block.allowed)
        add_upper_bounds(term, scan, query, n_nearest(collector), uppers, size)
    cdef uint64_t rows = block.allowed & floats_within(lowers, size, coded.rounded_radius)
    while rows:
        count = min(coded.n_candidates + count_bits(rows), scan.candidate_capacity)
        for at in range(coded.n_candidates, count):
            row = lowest_bit(rows)
            rows &= rows - 1
            candidates[at] = Candidate(lowers[row], uppers[row], block.position + row)
        coded.n_candidates = count
        if count == scan.candidate_capacity:
            prune_candidates(term, scan, query, n_nearest(collector))
            if coded.n_candidates > scan.candidate_capacity * 3 // 4:
                verify_likeliest(term, collector, scan, query)
            if coded.n_candidates > scan.candidate_capacity * 3 // 4:
                verify_remaining(term, collector, scan, query)
            rows &= floats_within(lowers, size, coded.rounded_radius)
    return 0


cdef inline void add_upper_bounds(
    Term* term, CodedScan* scan, Py_ssize_t query, Py_ssize_t k, float* uppers, Py_ssize_t size
) noexcept nogil:
    """Keep the query's k lowest upper bounds in order, and shrink its radius to the last."""
    cdef float* lowest = scan.upper_bounds + query * k
    cdef float limit = scan.queries[query].radius, upper
    cdef Py_ssize_t at
    if limit == INFINITY and k < size:
        limit = first_limit(uppers, size, k)
    cdef uint64_t rows = floats_within(uppers, size, limit) & first_bits(size)
    if rows == 0:
        return
    while rows:
        upper = uppers[lowest_bit(rows)]
        rows &= rows - 1
        for at in range(k):  # an insertion, without a branch
            lowest[at], upper = min(lowest[at], upper), max(lowest[at], upper)
    shrink_radius(term, scan, query, lowest[k - 1])


cdef void prune_candidates(
    Term* term, CodedScan* scan, Py_ssize_t query, Py_ssize_t k
) noexcept nogil:
    """Drop the candidates beyond the radius. For a large k, their upper bounds shrink it first."""
    cdef CodedQuery* coded = scan.queries + query
    cdef Candidate* candidates = candidates_of(scan, query)
    cdef Py_ssize_t at
    cdef int64_t kth_upper
    if scan.halves != NULL and coded.n_candidates >= k:
        for at in range(coded.n_candidates):
            scan.halves[at] = top_half(ordinal_of(candidates[at].upper))
        kth_upper = bound_kth_ordinal(scan.halves, coded.n_candidates, k)
        shrink_radius(term, scan, query, key_in(Neighbor(kth_upper, 0, 0)))
    drop_beyond_radius(coded, candidates)


cdef inline void prune_candidates_early(
    Term* term, CodedScan* scan, Py_ssize_t query, Py_ssize_t k
) noexcept nogil:
    """For a query that has no radius yet, or half as many candidates again as it needs."""
    cdef CodedQuery* coded = scan.queries + query
    if coded.n_candidates >= k + (k // 2 if coded.radius < INFINITY else 0):
        prune_candidates(term, scan, query, k)


cdef inline void drop_beyond_radius(CodedQuery* coded, Candidate* candidates) noexcept nogil:
    cdef Py_ssize_t count = 0, at
    cdef float radius = coded.rounded_radius
    cdef Candidate candidate
    for at in range(coded.n_candidates):
        candidate = candidates[count] = candidates[at]
        count += candidate.lower <= radius
    coded.n_candidates = count


cdef int verify_batch(
    Term* term, Collector* collector, CodedScan* scan, Py_ssize_t n_queries
) except -1 nogil:
    """Verify every query's candidates, while those of the next query are fetched."""
    cdef const int32_t* queries = scan.query_order
    cdef Py_ssize_t k = n_nearest(collector), at
    prune_candidates(term, scan, queries[0], k)
    for at in range(n_queries):
        if at + 2 < n_queries:
            prefetch(scan.queries + queries[at + 2])
            prefetch(candidates_of(scan, queries[at + 2]))
            prefetch(candidates_of(scan, queries[at + 2]) + 5)  # their second cache line
        if at + 1 < n_queries:
            prune_candidates(term, scan, queries[at + 1], k)
            prefetch_collected(collector, queries[at + 1])
            prefetch_candidates(scan, queries[at + 1])
        verify_query(term, collector, scan, queries[at])
    return 0


cdef int verify_query(
    Term* term, Collector* collector, CodedScan* scan, int32_t query
) except -1 nogil:
    """Verify all of the query's candidates, the likeliest first."""
    verify_likeliest(term, collector, scan, query)
    return verify_remaining(term, collector, scan, query)


cdef inline void prefetch_candidates(const CodedScan* scan, Py_ssize_t query) noexcept nogil:
    cdef Candidate* candidates = candidates_of(scan, query)
    cdef Py_ssize_t at
    prefetch(scan.exact.limits + query)
    prefetch_bytes(query_at(&scan.exact, query), scan.tree.n_columns * sizeof(double))
    for at in range(min(scan.queries[query].n_candidates, 2 * LANES)):
        prefetch_stored_row(scan.tree, candidates[at].position)


cdef inline void prefetch_stored_row(const Storage* tree, Py_ssize_t position) noexcept nogil:
    prefetch_bytes(row_address(&tree.rows, stored_number(tree, position)), row_bytes(&tree.rows))


cdef int verify_likeliest(
    Term* term, Collector* collector, CodedScan* scan, int32_t query
) except -1 nogil:
    """Verify the candidates with upper bounds within the radius. They rule out most others."""
    cdef CodedQuery* coded = scan.queries + query
    cdef Candidate* candidates = candidates_of(scan, query)
    cdef Py_ssize_t count = coded.n_candidates, n_doubtful = 0, at
    cdef double radius = coded.radius
    cdef Candidate candidate
    # The doubtful ones move to the front. A fixed radius gains nothing by that, and verifies all.
    for at in range(count if n_nearest(collector) > 0 else 0):
        candidate = candidates[at]
        candidates[at] = candidates[n_doubtful]
        candidates[n_doubtful] = candidate
        n_doubtful += candidate.upper > radius
    # The likely ones fill their last vector with doubtful ones, which costs nothing.
    n_doubtful = max(count - round_up(count - n_doubtful, LANES), 0)
    verify_list(term, collector, scan, query, candidates + n_doubtful, count - n_doubtful)
    coded.n_candidates = n_doubtful
    drop_beyond_radius(coded, candidates)
    return 0


cdef inline int verify_remaining(
    Term* term, Collector* collector, CodedScan* scan, int32_t query
) except -1 nogil:
    cdef Py_ssize_t count = scan.queries[query].n_candidates
    scan.queries[query].n_candidates = 0
    return verify_list(term, collector, scan, query, candidates_of(scan, query), count)


cdef int verify_list(
    Term* term, Collector* collector, CodedScan* scan, int32_t query, const Candidate* candidates,
    Py_ssize_t count,
) except -1 nogil:
    cdef int32_t positions[MAX_VERIFIED]
    cdef Py_ssize_t size, at
    if count == 0:
        return 0
    while count > 0:
        size = min(count, MAX_VERIFIED)
        for at in range(size):
            positions[at] = candidates[at].position
        for at in range(size, min(count, 2 * MAX_VERIFIED)):
            prefetch_stored_row(scan.tree, candidates[at].position)
        verify_rows(term, collector, &scan.exact, query, positions, size, 1)
        candidates += size
        count -= size
    tighten_exact_limit(collector, &scan.exact, query)
    follow_exact_limit(term, scan, query)
    return 0
