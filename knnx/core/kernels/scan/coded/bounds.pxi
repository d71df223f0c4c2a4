# From sums of codes to bounds on distances, and from a limit on distances to limits on codes.
#
# Uses: metric/terms, metric/keys, scan/coded/grid, scan/coded/state

from libc.math cimport INFINITY, fabs, sqrtf

from knnx.core.simd cimport *


cdef inline double radius_of(Term* term, const Grid* grid, double limit) noexcept nogil:
    """In grid steps, at least the distance to any row whose float64 sum is within `limit`."""
    limit = (max(limit, 0) + UNDERFLOW) * (1 + DOUBLE_SLACK)
    return distance_of(name_of(term), limit) * grid.steps_per_unit


cdef inline void follow_exact_limit(Term* term, CodedScan* scan, Py_ssize_t query) noexcept nogil:
    """Shrink the radius to that of the rows whose float64 sum is within the query's limit."""
    cdef const CodedQuery* coded = scan.queries + query
    cdef double limit = scan.exact.limits[query]
    if Term is Product:
        limit = (limit - coded.key_origin) * coded.key_scale
        shrink_radius(term, scan, query, limit if limit == limit else INFINITY)
    else:
        shrink_radius(term, scan, query, radius_of(term, &scan.tree.codes.grid, limit))


cdef inline float float_radius(const CodedQuery* coded) noexcept nogil:
    """Rounded up, for comparing with float32 bounds."""
    return coded.radius * (1 + FLOAT_SLACK if coded.radius > 0 else 1 - FLOAT_SLACK)


cdef inline void shrink_radius(
    Term* term, CodedScan* scan, Py_ssize_t query, double radius
) noexcept nogil:
    """From now on the query wants no row beyond `radius`. Turn that into limits on codes."""
    cdef CodedQuery* coded = scan.queries + query
    cdef double box_limit
    set_radius(term, coded, min(coded.radius, radius))
    if Term is Square:
        box_limit = coded.radius * coded.radius - coded.excess
        box_limit *= (<double>BOX_TOP / PRODUCT_TOP) ** 2
    else:
        box_limit = INFINITY if Term is Product else coded.radius - coded.excess
    scan.box_limits[query] = box_limit * (1 + FLOAT_SLACK)


cdef inline void set_radius(Term* term, CodedQuery* coded, double radius) noexcept nogil:
    cdef double code_radius = radius + coded.error, score_limit
    coded.radius = radius
    if Term is Square:
        # Wanted rows have |q' - x'|^2 <= (code_radius + error)^2; the row's terms move to the left.
        coded.error_factor = -2 * code_radius
        score_limit = code_radius * code_radius * (1 + FLOAT_SLACK) + coded.slack
    elif Term is Product:
        score_limit = radius + coded.slack
    else:
        score_limit = code_radius - coded.excess
    coded.score_limit = score_limit + fabs(score_limit) * FLOAT_SLACK


cdef inline Floats code_sums(Term* term, Words running) noexcept nogil:
    """Each row's dot product or distance in codes, from the form in which it is accumulated."""
    if Term is Absolute:
        running = in_row_order(running)
    elif Term is Largest:
        running = largest_code(running)
    return to_floats(running)


cdef inline bint any_row_wanted(
    Term* term, const CodedQuery* coded, Py_ssize_t stage, const float* offsets,
    const float* errors, Py_ssize_t n_vectors, const Words* sums,
) noexcept nogil:
    cdef Floats lowest = splat_float(INFINITY), scores
    cdef Floats offset_factor = splat_float(coded.offset_factor)
    cdef Py_ssize_t vector, at
    for vector in range(n_vectors):
        at = vector * WORD_LANES
        scores = code_sums(term, sums[vector])
        if Term is Square:
            scores = multiply_add(scores, splat_float(coded.sum_factor), load_floats(offsets + at))
        elif Term is Product:
            scores = subtract_floats(splat_float(0), scores)
            scores = multiply_add(load_floats(offsets + at), offset_factor, scores)
        scores = multiply_add(load_floats(errors + at), splat_float(coded.error_factor), scores)
        lowest = lower_floats(scores, lowest) if vector > 0 else scores
    cdef float limit = coded.score_limit
    if by_products(term):
        limit -= coded.constants[stage]
    return not_above(lowest, splat_float(limit)) != 0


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
