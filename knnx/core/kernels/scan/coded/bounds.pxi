# From sums of codes to bounds on distances, and from a limit on distances to limits on codes.
#
# Uses: metric/terms, metric/keys, scan/coded/grid, scan/coded/state, scan/coded/scaled

from libc.math cimport INFINITY, fabs, fabsf, sqrtf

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


cdef inline float rounded_up(double distance) noexcept nogil:
    """For comparing with float32 bounds."""
    return distance * (1 + FLOAT_SLACK if distance > 0 else 1 - FLOAT_SLACK)


cdef inline void shrink_radius(
    Term* term, CodedScan* scan, Py_ssize_t query, double radius
) noexcept nogil:
    """From now on the query wants no row beyond `radius`. Turn that into limits on codes."""
    cdef CodedQuery* coded = scan.queries + query
    set_radius(term, coded, min(coded.radius, radius))
    radius = coded.radius + coded.rotation_error
    scan.box_limits[query] = coded_box_limit(term, radius, coded.excess)


cdef inline double coded_box_limit(Term* term, double radius, double excess) noexcept nogil:
    """No box with a row within `radius` of the query has a bound above this."""
    if Term is Square:
        return (radius * radius - excess) * (<double>BOX_TOP / PRODUCT_TOP) ** 2 * (1 + FLOAT_SLACK)
    else:
        return INFINITY if Term is Product else (radius - excess) * (1 + FLOAT_SLACK)


cdef inline void set_radius(Term* term, CodedQuery* coded, double radius) noexcept nogil:
    cdef double code_radius = radius + coded.error, score_limit
    coded.radius = radius
    coded.rounded_radius, coded.rounded_error = rounded_up(radius), rounded_up(coded.error)
    if Term is Square:
        # Wanted rows have |q' - x'|^2 <= (code_radius + error)^2; the row's terms move to the left.
        coded.error_factor = -2 * code_radius
        score_limit = code_radius * code_radius * (1 + FLOAT_SLACK) + coded.slack
    elif Term is Product:
        score_limit = radius + coded.slack
    else:
        score_limit = code_radius - coded.excess
    coded.score_limit = score_limit + fabs(score_limit) * FLOAT_SLACK


# A block's sums so far: in codes, or for scaled codes their part of the score.
ctypedef fused Sums:
    Words
    Floats


cdef struct RowTerms:
    # What a score needs of a block's rows, after one stage.
    const float* offsets
    const float* errors


cdef inline RowTerms row_terms(
    const Codes* codes, Py_ssize_t stage, Py_ssize_t slot
) noexcept nogil:
    return RowTerms(codes.offsets + stage * codes.n_slots + slot, codes.errors + slot)


cdef inline Floats code_sums(Term* term, Words running) noexcept nogil:
    """Each row's dot product or distance in codes, from the form in which it is accumulated."""
    if Term is Absolute:
        running = in_row_order(running)
    elif Term is Largest:
        running = largest_code(running)
    return to_floats(running)


cdef inline Floats scores_before_errors(
    Term* term, const CodedQuery* coded, RowTerms rows, Py_ssize_t at, Sums running
) noexcept nogil:
    cdef Floats sums
    if Sums is Floats:
        return multiply_add(running, splat_float(1), load_floats(rows.offsets + at))
    elif Term is Square:
        sums = to_floats(running)
        return multiply_add(sums, splat_float(coded.sum_factor), load_floats(rows.offsets + at))
    elif Term is Product:
        sums = subtract_floats(splat_float(0), to_floats(running))
        return multiply_add(load_floats(rows.offsets + at), splat_float(coded.offset_factor), sums)
    else:
        return code_sums(term, running)


cdef inline bint any_row_wanted(
    Term* term, const CodedQuery* coded, Py_ssize_t stage, RowTerms rows, Py_ssize_t n_vectors,
    const Sums* sums,
) noexcept nogil:
    cdef Floats lowest = splat_float(INFINITY), scores
    cdef Floats error_factor = splat_float(coded.error_factor)
    cdef Py_ssize_t vector, at
    for vector in range(n_vectors):
        at = vector * WORD_LANES
        scores = scores_before_errors(term, coded, rows, at, sums[vector])
        scores = multiply_add(load_floats(rows.errors + at), error_factor, scores)
        lowest = lower_floats(scores, lowest) if vector > 0 else scores
    cdef float limit = coded.score_limit
    if by_products(term):
        limit -= coded.constants[stage]
    return not_above(lowest, splat_float(limit)) != 0


cdef inline bint any_pair_wanted(
    Term* term, const CodedQuery* coded, Py_ssize_t stage, RowTerms rows, const float* row_radii,
    Py_ssize_t n_vectors, const Sums* sums,
) noexcept nogil:
    """As `any_row_wanted`, within the larger of the query's radius and each row's own."""
    # With R that radius plus the query's error, and e the row's, the codes of a wanted pair are
    # within R + e. Squared, that is R (R + 2 e), since the row's offset has taken e^2 already.
    cdef Floats radius = splat_float(coded.rounded_radius), lowest = splat_float(INFINITY)
    cdef Floats scores, reaches, errors
    cdef Floats less_error = splat_float(-coded.rounded_error)
    cdef Py_ssize_t vector, at
    for vector in range(n_vectors):
        at = vector * WORD_LANES
        reaches = higher_floats(radius, load_floats(row_radii + at))
        reaches = subtract_floats(less_error, reaches)  # -R
        errors = load_floats(rows.errors + at)
        scores = scores_before_errors(term, coded, rows, at, sums[vector])
        if Term is Square:
            errors = subtract_floats(multiply_add(errors, splat_float(2), splat_float(0)), reaches)
            scores = multiply_add(reaches, errors, scores)
        else:
            scores = multiply_add(reaches, splat_float(1), subtract_floats(scores, errors))
        lowest = lower_floats(scores, lowest) if vector > 0 else scores
    cdef float limit = <float>coded.slack - coded.constants[stage] if Term is Square else 0
    return not_above(lowest, splat_float(limit)) != 0


cdef inline void read_row_radii(Term* term, CodedScan* scan, Py_ssize_t position) noexcept nogil:
    """The graph's limits for a block's rows. `radius_of`, rounded up for float32."""
    cdef const double* limits = scan.exact.scope.graph.limits + position
    cdef Py_ssize_t row
    for row in range(CODE_BLOCK):
        scan.row_radii[row] = rounded_up(radius_of(term, &scan.tree.codes.grid, limits[row]))


cdef inline void bound_distances(
    Term* term, const Codes* codes, const CodedQuery* query, Py_ssize_t slot, Sums running,
    float* lowers, float* uppers,
) noexcept nogil:
    """Bound the distances to a vector of rows from both sides, by the triangle inequality."""
    cdef float scores[WORD_LANES]
    cdef float errors[WORD_LANES]
    cdef float offsets[WORD_LANES]
    cdef float more = 1 + FLOAT_SLACK, less = 1 - FLOAT_SLACK, share = FLOAT_SLACK
    cdef float max_error = MAX_ERROR, squared, slack, error, lower, upper
    cdef Py_ssize_t stage = codes.grid.n_stages - 1, row
    cdef float constant = query.constants[stage]
    cdef CodedQuery coded = query[0]
    cdef RowTerms rows = row_terms(codes, stage, slot)
    # A scaled row's offset was lowered by its slack. An upper bound takes that back, and adds it.
    cdef float offset_share = 3 * scaled_slack(&codes.grid) if Sums is Floats else 0
    store_floats(scores, scores_before_errors(term, query, rows, 0, running))
    store_floats(errors, load_floats(rows.errors))
    if Sums is Floats:
        store_floats(offsets, load_floats(rows.offsets))
    for row in range(WORD_LANES):
        if Term is Square:
            squared = errors[row] * errors[row]
            slack = <float>coded.slack + squared * share
            if Sums is Floats:
                slack += (fabsf(offsets[row]) + squared) * offset_share
            squared += scores[row] + constant
            lower = sqrtf(max(squared - slack, <float>0))
            upper = sqrtf(squared + slack)
        else:
            lower = scores[row] + <float>coded.excess
            upper = scores[row] + <float>coded.clipped
        error = errors[row] + <float>coded.error
        lowers[row] = lower * less - error if error < max_error else <float>0
        uppers[row] = (upper + error) * more if error < max_error else <float>INFINITY
