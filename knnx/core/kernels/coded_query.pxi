# A query's codes, and how far they are from the query.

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
        encode_for_products(grid, units, codes, coded)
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
    const Grid* grid, double* units, double* codes, CodedQuery* coded
) noexcept nogil:
    # A signed code c counts from the grid's centres m, with a zoom of the query's own, so that a
    # near query gets finer steps and a far one is not clipped: q' = m + zoom * c. Then
    #     |q' - x'|^2 = |x' - m|^2 - 2 zoom c.x' + sum(zoom c (2 m + zoom c)),
    # where only the dot product needs both the row and the query.
    cdef Square* term = NULL
    cdef Doubles errors = splat(0), constants = splat(0), offset, code, zoomed, centre
    cdef Py_ssize_t stage = 0, vector, at
    for at in range(grid.width):
        units[at] -= grid.centres[at]
    cdef double zoom = zoom_for(units, grid.width)
    for vector in range(grid.width // LANES):
        at = vector * LANES
        offset, centre = load(units + at), load(grid.centres + at)
        code = nearest_code(multiply(offset, splat(1 / zoom)), -128, 127)
        store(codes + at, code)
        zoomed = multiply(code, splat(zoom))
        errors = add_term(term, errors, subtract(offset, zoomed), NULL, 0)
        constants = add(constants, multiply(zoomed, add(zoomed, add(centre, centre))))
        if at + LANES == min((stage + 1) * grid.stage_width, grid.width):
            coded.constants[stage] = across(term, constants)
            stage += 1
    coded.error = error_bound(term, grid, across(term, errors)) + zoom * grid.width * DOUBLE_SLACK
    if zoom >= FAR:
        coded.error = INFINITY  # Its sums may wrap, so they must rule nothing out.
    coded.sum_factor = -2 * zoom
    coded.slack = FLOAT_SLACK * grid.width * (grid.top + 128 * zoom) ** 2


cdef inline double zoom_for(const double* offsets, Py_ssize_t width) noexcept nogil:
    """The finest zoom at which the codes of these offsets fit a byte, and their sums the target."""
    cdef Doubles sizes = splat(1)
    cdef Py_ssize_t vector
    for vector in range(width // LANES):
        sizes = maximum(absolute(load(offsets + vector * LANES)), sizes)
    cdef double largest = across(<Largest*>NULL, sizes)
    cdef double zoom = largest / 129  # A step or two of clipping is only a little more error.
    if has_short_sums():
        # Rounding adds up to half a step for each of a sum's 2 * PRODUCT_STEPS codes.
        zoom = max(zoom, heaviest_sum(offsets, width) / (INT16_MAX // PRODUCT_TOP - PRODUCT_STEPS))
    # Whole-numbered data stays on the grid, and 0/1 data on a code.
    zoom = 1 / floor(1 / zoom) if zoom <= 1 else largest / max(floor(largest / zoom), 1)
    return <float>zoom if zoom < FAR else 2 * FAR


cdef inline double heaviest_sum(const double* offsets, Py_ssize_t width) noexcept nogil:
    """The most that the offsets of one sign, within one int16 sum, add up to."""
    # Rows' codes are never negative, so products of opposite signs only cancel.
    cdef Doubles positive[GRID_PADDING]  # An array size cannot be a quotient; the rest go unused.
    cdef Doubles negative[GRID_PADDING]
    cdef double heaviest = 0
    cdef Py_ssize_t start = 0, vector, at
    cdef Doubles offset
    while start < width:
        for vector in range(GRID_PADDING // LANES):
            positive[vector] = negative[vector] = splat(0)
        for at in range(min(width - start, 4 * PRODUCT_STEPS) // GRID_PADDING):
            for vector in range(GRID_PADDING // LANES):
                offset = load(offsets + start + at * GRID_PADDING + vector * LANES)
                positive[vector] = add(positive[vector], maximum(offset, splat(0)))
                negative[vector] = subtract(negative[vector], minimum(offset, splat(0)))
        heaviest = max(heaviest, heaviest_pair(positive), heaviest_pair(negative))
        start += 4 * PRODUCT_STEPS
    return heaviest


cdef inline double heaviest_pair(const Doubles* two_words) noexcept nogil:
    """Whichever way a target pairs a word's codes, it takes an outer one and an inner one."""
    cdef double sums[GRID_PADDING]
    cdef Py_ssize_t vector
    for vector in range(GRID_PADDING // LANES):
        store(sums + vector * LANES, two_words[vector])
    return max(sums[0] + sums[4], sums[3] + sums[7]) + max(sums[1] + sums[5], sums[2] + sums[6])
