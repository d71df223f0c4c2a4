# From sums of codes to bounds on distances, and from a limit on distances to limits on codes.
#
# Uses: metric/terms, metric/keys, scan/coded/grid, scan/coded/state

from libc.math cimport INFINITY, fabs, sqrt, sqrtf

from knnx.core.simd cimport *


cdef inline void follow_exact_limit(Term* term, CodedScan* scan, Py_ssize_t query) noexcept nogil:
    """Shrink the radius to that of the rows whose float64 sum is within the query's limit."""
    cdef double limit = (scan.exact.limits[query] + UNDERFLOW) * (1 + DOUBLE_SLACK)
    limit = sqrt(limit) if Term is Square else limit
    shrink_radius(term, scan, query, limit * scan.tree.codes.grid.steps)


cdef inline void shrink_radius(
    Term* term, CodedScan* scan, Py_ssize_t query, double radius
) noexcept nogil:
    """From now on the query wants no row beyond `radius`. Turn that into limits on codes."""
    cdef CodedQuery* coded = scan.queries + query
    cdef double score_limit, box_limit, code_radius
    coded.radius = radius = min(coded.radius, radius)
    code_radius = radius + coded.error
    if Term is Square:
        # Wanted rows have |q' - x'|^2 <= (code_radius + error)^2; the row's terms move to the left.
        coded.error_factor = -2 * code_radius
        score_limit = code_radius * code_radius * (1 + FLOAT_SLACK) + coded.slack
        box_limit = (radius * radius - coded.excess) * (<double>BOX_TOP / PRODUCT_TOP) ** 2
    else:
        score_limit = code_radius - coded.excess
        box_limit = radius - coded.excess
    coded.score_limit = score_limit + fabs(score_limit) * FLOAT_SLACK
    scan.box_limits[query] = box_limit * (1 + FLOAT_SLACK)


cdef inline Floats code_sums(Term* term, Words running) noexcept nogil:
    """Each row's dot product or distance in codes, from the form in which it is accumulated."""
    if Term is Absolute:
        running = in_row_order(running)
    elif Term is Largest:
        running = largest_code(running)
    return to_floats(running)


cdef inline void bound_distances(
    Term* term, const Codes* codes, const CodedQuery* query, Py_ssize_t slot, Words running,
    float* lowers, float* uppers,
) noexcept nogil:
    """Bound the distances to a vector of rows from both sides, by the triangle inequality."""
    cdef float sums[WORD_LANES]
    cdef float errors[WORD_LANES]
    cdef float offsets[WORD_LANES]
    cdef float more = 1 + FLOAT_SLACK, less = 1 - FLOAT_SLACK, share = FLOAT_SLACK
    cdef float max_error = MAX_ERROR, squared, slack, error, lower, upper
    cdef Py_ssize_t stage = codes.grid.n_stages - 1, row
    cdef float constant = query.constants[stage]
    cdef CodedQuery coded = query[0]
    store_floats(sums, code_sums(term, running))
    store_floats(errors, load_floats(codes.errors + slot))
    if Term is Square:
        store_floats(offsets, load_floats(codes.offsets + stage * codes.n_slots + slot))
    for row in range(WORD_LANES):
        if Term is Square:
            squared = errors[row] * errors[row]
            slack = <float>coded.slack + squared * share
            squared += sums[row] * coded.sum_factor + offsets[row] + constant
            lower = sqrtf(max(squared - slack, <float>0))
            upper = sqrtf(squared + slack)
        else:
            lower = sums[row] + <float>coded.excess
            upper = sums[row] + <float>coded.clipped
        error = errors[row] + <float>coded.error
        lowers[row] = lower * less - error if error < max_error else <float>0
        uppers[row] = (upper + error) * more if error < max_error else <float>INFINITY
