# Codes: each value rounded to one byte, on a grid whose step is the same in every column.
#
# With x' and q' the codes of a row and a query, the triangle inequality gives
#     distance(q, x) >= distance(q', x') - |x - x'| - |q - q'|.
# Both errors are measured, not assumed, so the bound holds on any grid.

cdef enum:
    BOX_TOP = 255  # Boxes use the whole byte, even where rows must make do with fewer bits.
    MAX_CODED_COLUMNS = 32768  # 255 * 255 * columns must fit an int32.
    GRID_PADDING = 8  # columns: whole vectors and whole words on every target

# Relative room for the float64 roundings in a sum or on the way to the grid, at the most columns.
cdef const double DOUBLE_SLACK = 1e-10
# Relative room for the few float32 roundings in a score.
cdef const double FLOAT_SLACK = 1e-6
# Grid positions past this would strain float32; their errors count as infinite.
cdef const double FAR = 1e12
# 1.5 * 2**52. Adding it rounds to a whole number, which then stands in the low bits.
cdef const double SHIFTER = 6755399441055744.0


cdef inline bint has_short_sums() noexcept nogil:
    """Whether this target sums products in int16."""
    return PRODUCT_STEPS <= 8


cdef inline Doubles nearest_code(Doubles position, double lowest, double highest) noexcept nogil:
    position = minimum(maximum(position, splat(lowest)), splat(highest))
    return subtract(add(position, splat(SHIFTER)), splat(SHIFTER))


cdef inline Words word_of(const uint8_t* codes, Py_ssize_t word) noexcept nogil:
    cdef uint32_t four
    memcpy(&four, codes + 4 * word, 4)
    return repeat4(four)


cdef inline Words double_word_of(const uint8_t* codes, Py_ssize_t double_word) noexcept nogil:
    cdef uint64_t eight
    memcpy(&eight, codes + 8 * double_word, 8)
    return repeat8(eight)


cdef inline double error_bound(Term* term, const Grid* grid, double total) noexcept nogil:
    """At least the distance to a code, given the sum of its terms as float64 found it."""
    cdef double error = sqrt(total) if Term is Square else total
    return error * (1 + FLOAT_SLACK) + grid.width * DOUBLE_SLACK if error < FAR else INFINITY


cdef inline double across(Term* term, Doubles totals) noexcept nogil:
    """The lanes, joined."""
    cdef double lanes[LANES]
    cdef double total = 0
    cdef Py_ssize_t lane
    store(lanes, totals)
    for lane in range(LANES):
        total = max(total, lanes[lane]) if Term is Largest else total + lanes[lane]
    return total


cdef inline double reach_of(Term* term, const Grid* grid, double limit) noexcept nogil:
    """At least the distance, in grid steps, of any row whose float64 sum is within `limit`."""
    limit = (limit + UNDERFLOW) * (1 + DOUBLE_SLACK)
    return (sqrt(limit) if Term is Square else limit) * grid.steps


cdef inline void set_reach(
    Term* term, Search* search, Py_ssize_t query, double reach
) noexcept nogil:
    """From now on the query wants no row beyond `reach`. Turn that into limits on codes."""
    cdef CodedQuery* coded = search.coded + query
    cdef double score_limit, box_limit, code_reach
    coded.reach = reach = min(coded.reach, reach)
    code_reach = reach + coded.error
    if Term is Square:
        # Wanted rows have |q' - x'|^2 <= (code_reach + error)^2; the row's terms move to the left.
        coded.error_factor = -2 * code_reach
        score_limit = code_reach * code_reach * (1 + FLOAT_SLACK) + coded.slack
        box_limit = (reach * reach - coded.excess) * (<double>BOX_TOP / PRODUCT_TOP) ** 2
    else:
        score_limit = code_reach - coded.excess
        box_limit = reach - coded.excess
    coded.score_limit = score_limit + fabs(score_limit) * FLOAT_SLACK
    search.box_limits[query] = box_limit * (1 + FLOAT_SLACK)


cdef inline Floats code_sums(Term* term, Words running) noexcept nogil:
    """Each row's dot product or distance in codes, from the form in which it is accumulated."""
    if Term is Absolute:
        running = in_row_order(running)
    elif Term is Largest:
        running = largest_code(running)
    return to_floats(running)


cdef inline void bracket(
    Term* term, const Store* tree, const CodedQuery* query, Py_ssize_t slot, Words running,
    float* lowers, float* uppers,
) noexcept nogil:
    """Bound the distances to a vector of rows from both sides, by the triangle inequality."""
    cdef float sums[WORD_LANES]
    cdef float errors[WORD_LANES]
    cdef float offsets[WORD_LANES]
    cdef float more = 1 + FLOAT_SLACK, less = 1 - FLOAT_SLACK, share = FLOAT_SLACK, far = FAR
    cdef float squared, slack, error, lower, upper
    cdef Py_ssize_t stage = tree.grid.n_stages - 1, row
    cdef float constant = query.constants[stage]
    cdef CodedQuery coded = query[0]
    store_floats(sums, code_sums(term, running))
    store_floats(errors, load_floats(tree.errors + slot))
    if Term is Square:
        store_floats(offsets, load_floats(tree.offsets + stage * tree.shape.n_slots + slot))
    for row in range(WORD_LANES):
        if Term is Square:
            squared = errors[row] * errors[row]
            slack = <float>coded.slack + squared * share
            squared += sums[row] * coded.sum_factor + offsets[row] + constant
            lower = sqrtf(max(squared - slack, <float>0))
            upper = sqrtf(squared + slack)
        else:
            lower = sums[row] + <float>coded.excess
            upper = sums[row] + <float>coded.overhang
        error = errors[row] + <float>coded.error
        lowers[row] = lower * less - error if error < far else <float>0
        uppers[row] = (upper + error) * more if error < far else <float>INFINITY
