# A query's codes, and how far they are from the query.
#
# Uses: metric/terms, scan/coded/grid, scan/coded/state, scan/coded/partial_sums, scan/coded/scaled

from libc.math cimport INFINITY, floor

from knnx.core.simd cimport *


cdef void encode_query(
    Term* term, CodedScan* scan, Py_ssize_t query, const double* values
) noexcept nogil:
    """From its coordinates, a query gets one code for boxes and one for rows."""
    cdef const Grid* grid = &scan.tree.codes.grid
    cdef CodedQuery* coded = scan.queries + query
    cdef double* point = scan.point
    cdef double* codes = scan.point_codes
    cdef Doubles excess = splat(0), value, inside, scale, origin
    cdef Py_ssize_t vector, at
    cdef Doubles box_steps = splat(BOX_TOP / grid.top)
    for at in range(grid.width):
        point[at] = values[grid.columns[at]]
    for vector in range(grid.width // LANES):
        at = vector * LANES
        value, scale, origin = load(point + at), load(grid.scales + at), load(grid.origins + at)
        # The extent's nearest point lies between the query and any row, so the terms from the
        # query to it and from it to the row add up to no more than the row's own term.
        inside = minimum(maximum(value, load(grid.lows + at)), load(grid.highs + at))
        excess = add_term(term, excess, multiply(subtract(value, inside), scale), NULL, 0)
        store(point + at, multiply(subtract(value, origin), scale))
        inside = multiply(multiply(subtract(inside, origin), scale), box_steps)
        store(codes + at, minimum(maximum(inside, splat(0)), splat(BOX_TOP)))
    write_codes(codes, grid.width, scan.box_codes + query * grid.width)
    # The excess adds to every row's sum, but a largest term gains nothing by it.
    coded.excess = coded.rotation_error = 0
    if Term is not Largest:
        coded.excess = min(join_lanes(term, excess) * (1 - DOUBLE_SLACK), MAX_ERROR)
    if Term is Square and is_scaled(grid):
        encode_scaled_query(scan, query)
        return
    if Term is Square:
        encode_for_products(grid, point, codes, coded)
    else:
        encode_for_differences(term, grid, point, codes, coded)
    write_codes(codes, grid.width, row_codes_of(scan, query))


cdef inline void encode_for_differences(
    Term* term, const Grid* grid, const double* point, const double* codes, CodedQuery* coded
) noexcept nogil:
    # The box code serves for rows too. Clipping onto the grid only shrinks distances, so lower
    # bounds need not count it as an error.
    cdef Doubles errors = splat(0), moves = splat(0), value, clipped, code
    cdef Py_ssize_t vector
    for vector in range(grid.width // LANES):
        value, clipped = load(point + vector * LANES), load(codes + vector * LANES)
        code = nearest_code(clipped, 0, BOX_TOP)
        moves = add_term(term, moves, subtract(value, clipped), NULL, 0)
        errors = add_term(term, errors, subtract(clipped, code), NULL, 0)
    coded.error = error_bound(term, grid, join_lanes(term, errors))
    coded.clipped = error_bound(term, grid, join_lanes(term, moves))
    coded.error_factor = -1


cdef inline void encode_for_products(
    const Grid* grid, double* point, double* codes, CodedQuery* coded
) noexcept nogil:
    # A signed code c counts from the grid's centres m, in a step of the query's own, so that a
    # near query gets finer steps and a far one is not clipped: q' = m + step * c. Then
    #     |q' - x'|^2 = |x' - m|^2 - 2 step c.x' + sum(step c (2 m + step c)),
    # where only the dot product needs both the row and the query.
    cdef Square* term = NULL
    cdef Doubles errors = splat(0), constants = splat(0), offset, code, decoded, centre
    cdef Py_ssize_t stage = 0, vector, at
    for at in range(grid.width):
        point[at] -= grid.centres[at]
    cdef double step = query_step(point, grid.width)
    for vector in range(grid.width // LANES):
        at = vector * LANES
        offset, centre = load(point + at), load(grid.centres + at)
        code = nearest_code(multiply(offset, splat(1 / step)), -128, 127)
        store(codes + at, code)
        decoded = multiply(code, splat(step))
        errors = add_term(term, errors, subtract(offset, decoded), NULL, 0)
        constants = add(constants, multiply(decoded, add(decoded, add(centre, centre))))
        if at + LANES == grid.stage_stops[stage]:
            coded.constants[stage] = join_lanes(term, constants)
            stage += 1
    coded.error = error_bound(term, grid, join_lanes(term, errors))
    coded.error += step * grid.width * DOUBLE_SLACK
    if step >= MAX_ERROR:
        coded.error = INFINITY  # Its sums may wrap, so they must rule nothing out.
    coded.sum_factor = -2 * step
    coded.slack = FLOAT_SLACK * grid.width * (grid.top + 128 * step) ** 2


cdef inline double query_step(const double* offsets, Py_ssize_t width) noexcept nogil:
    """The finest step at which the codes of these offsets fit a byte, and their sums the target."""
    cdef Doubles sizes = splat(1)
    cdef Py_ssize_t vector
    for vector in range(width // LANES):
        sizes = maximum(absolute(load(offsets + vector * LANES)), sizes)
    cdef double largest = join_lanes(<Largest*>NULL, sizes)
    cdef double step = largest / 129  # A step or two of clipping is only a little more error.
    step = max(step, step_for_partial_sums(offsets, width))
    # Whole-numbered data stays on the grid, and 0/1 data on a code.
    step = 1 / floor(1 / step) if step <= 1 else largest / max(floor(largest / step), 1)
    return <float>step if step < MAX_ERROR else 2 * MAX_ERROR
