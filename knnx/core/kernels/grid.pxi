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


cdef inline Doubles nearest_code(Doubles position, double lowest, double highest) noexcept nogil:
    position = minimum(maximum(position, splat(lowest)), splat(highest))
    return subtract(add(position, splat(SHIFTER)), splat(SHIFTER))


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


cdef void encode_query(Term* term, Search* search, Py_ssize_t query) noexcept nogil:
    """A query gets one code for boxes and one for rows."""
    cdef const Grid* grid = &search.tree.grid
    cdef CodedQuery* coded = search.coded + query
    cdef double* units = search.units
    cdef double* codes = search.units + grid.width
    cdef Doubles excess = splat(0), value, inside, scale, origin
    cdef Py_ssize_t vector, at
    cdef const double* values = query_at(search, query)
    for at in range(grid.width):
        units[at] = values[grid.columns[at]]
    for vector in range(grid.width // LANES):
        at = vector * LANES
        value, scale, origin = load(units + at), load(grid.scales + at), load(grid.origins + at)
        # Every row lies beyond the extent's nearest point, so the two legs' terms add up to no
        # more than the row's own.
        inside = minimum(maximum(value, load(grid.lows + at)), load(grid.highs + at))
        excess = add_term(term, excess, multiply(subtract(value, inside), scale), NULL, 0)
        store(units + at, multiply(subtract(value, origin), scale))
        inside = multiply(multiply(subtract(inside, origin), scale), splat(BOX_TOP / grid.top))
        store(codes + at, minimum(maximum(inside, splat(0)), splat(BOX_TOP)))
    write_bytes(codes, grid.width, search.query_box_codes + query * grid.width)
    # The excess adds to every row's sum, but a largest term gains nothing by it.
    coded.excess = 0 if Term is Largest else min(across(term, excess) * (1 - DOUBLE_SLACK), FAR)
    if Term is Square:
        encode_for_products(grid, units, codes, search.tree.n_columns, coded)
    else:
        encode_for_differences(term, grid, units, codes, coded)
    write_bytes(codes, grid.width, search.query_codes + query * grid.width)
    coded.reach = INFINITY
    coded.n_survivors = 0


cdef inline void write_bytes(const double* codes, Py_ssize_t count, uint8_t* target) noexcept nogil:
    """Each value's nearest whole number."""
    cdef Py_ssize_t at
    for at in range(count):
        target[at] = <uint8_t>bits_of(codes[at] + SHIFTER)


cdef inline void encode_for_differences(
    Term* term, const Grid* grid, const double* units, const double* codes, CodedQuery* coded
) noexcept nogil:
    # The box code serves for rows too. Clipping onto the grid only shrinks distances, so lower
    # bounds need not count it as an error.
    cdef Doubles errors = splat(0), overhangs = splat(0), position, clipped, code
    cdef Py_ssize_t vector
    for vector in range(grid.width // LANES):
        position, clipped = load(units + vector * LANES), load(codes + vector * LANES)
        code = nearest_code(clipped, 0, BOX_TOP)
        overhangs = add_term(term, overhangs, subtract(position, clipped), NULL, 0)
        errors = add_term(term, errors, subtract(clipped, code), NULL, 0)
    coded.error = error_bound(term, grid, across(term, errors))
    coded.overhang = error_bound(term, grid, across(term, overhangs))
    coded.error_factor = -1


cdef inline void encode_for_products(
    const Grid* grid, double* units, double* codes, Py_ssize_t n_columns, CodedQuery* coded
) noexcept nogil:
    # Clipping would lose most of a far query's squared distance, so its signed code c has a zoom
    # of its own about the grid's centre: q' = centre + zoom * c. Then
    #     |q' - x'|^2 = |x' - centre|^2 - 2 zoom c.x' + sum(zoom c (2 centre + zoom c)),
    # where only the dot product needs both the row and the query.
    cdef Square* term = NULL
    cdef double centre = (grid.top + 1) / 2
    cdef Doubles zooms = splat(1), errors = splat(0), constants = splat(0), offset, code, zoomed
    cdef Py_ssize_t stage = 0, vector, column
    for column in range(n_columns, grid.width):
        units[column] = centre
    for vector in range(grid.width // LANES):
        offset = subtract(load(units + vector * LANES), splat(centre))
        zooms = maximum(multiply(offset, splat(1 / (centre + 1))), zooms)
        zooms = maximum(multiply(offset, splat(-1 / (centre + 2))), zooms)
    cdef double zoom = <float>min(across(<Largest*>NULL, zooms), FAR)
    for vector in range(grid.width // LANES):
        offset = subtract(load(units + vector * LANES), splat(centre))
        code = nearest_code(multiply(offset, splat(1 / zoom)), -centre, centre - 1)
        store(codes + vector * LANES, code)
        zoomed = multiply(code, splat(zoom))
        errors = add_term(term, errors, subtract(offset, zoomed), NULL, 0)
        constants = add(constants, multiply(zoomed, add(zoomed, splat(2 * centre))))
        if (vector + 1) * LANES == min((stage + 1) * grid.stage_width, grid.width):
            coded.constants[stage] = across(term, constants)
            stage += 1
    coded.error = error_bound(term, grid, across(term, errors)) + zoom * grid.width * DOUBLE_SLACK
    coded.sum_factor = -2 * zoom
    coded.slack = FLOAT_SLACK * n_columns * (centre * (1 + zoom)) ** 2 * 2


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
