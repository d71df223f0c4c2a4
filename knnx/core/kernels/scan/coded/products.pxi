# Codes under the inner product, which has no triangle inequality.
#
# A row sits at X = X' + r on the grid, with X' its code. A query is scaled so that its codes c fill
# a byte: Q = c + e. With m the grid's centres, and by Cauchy-Schwarz,
#     Q.(X - m) = c.(X' - m) + e.(X' - m) + Q.r = c.X' - c.m  +- (|e| |X' - m| + |Q| |r|).
# Minus this is the row's key, shifted and scaled. It plays the part of the distance in grid steps.
#
# Uses: metric/keys, scan/coded/grid, scan/exact/state, scan/coded/state, scan/coded/queries

from libc.math cimport INFINITY, fabs, sqrt

from knnx.core.simd cimport *


cdef void encode_product_query(CodedScan* scan, Py_ssize_t query) noexcept nogil:
    cdef const Grid* grid = &scan.tree.codes.grid
    cdef const double* values = query_at(&scan.exact, query)
    cdef CodedQuery* coded = scan.queries + query
    cdef double* point = scan.point
    cdef double* codes = scan.point_codes
    cdef double largest = 1e-100, centre_key = 0, magnitude = 0, centre, value
    cdef Py_ssize_t n_columns = scan.tree.n_columns, rank
    for rank in range(n_columns):
        value = values[grid.columns[rank]]
        centre = grid.origins[rank] + grid.centres[rank] / grid.steps_per_unit
        largest = max(largest, fabs(value))
        centre_key -= value * centre
        magnitude += fabs(value) * (
            max(-grid.lows[rank], grid.highs[rank]) + fabs(grid.origins[rank]) + fabs(centre)
        )
    for rank in range(grid.width):
        point[rank] = values[grid.columns[rank]] * (127 / largest) if rank < n_columns else 0
    cdef double step = query_step(point, grid.width)
    cdef double squares = 0, squared_errors = 0, centre_sum = 0
    for rank in range(grid.width):
        value = point[rank] / step
        codes[rank] = min(max(value, -128), 127) + ROUNDER - ROUNDER
        squares += value * value
        squared_errors += (value - codes[rank]) * (value - codes[rank])
        centre_sum += codes[rank] * grid.centres[rank]
    write_codes(codes, grid.width, row_codes_of(scan, query))

    coded.key_origin, coded.key_scale = centre_key, grid.steps_per_unit * (127 / largest) / step
    coded.constants[0], coded.rotation_error = centre_sum, 0
    coded.offset_factor = -sqrt(squared_errors) * (1 + FLOAT_SLACK)
    coded.error_factor = -sqrt(squares) * (1 + FLOAT_SLACK) - FLOAT_SLACK  # never 0 * infinity
    # For the float32 roundings of a score, and the float64 roundings of the key itself.
    coded.slack = FLOAT_SLACK * grid.width * grid.top * 256
    coded.slack += (magnitude * DOUBLE_SLACK + UNDERFLOW) * coded.key_scale
    if not coded.slack < MAX_ERROR:
        coded.slack = INFINITY


cdef inline void bound_products(
    const Codes* codes, const CodedQuery* query, Py_ssize_t slot, Words running, float* lowers,
    float* uppers,
) noexcept nogil:
    cdef float sums[WORD_LANES]
    cdef float slack = query.slack, middle, error
    cdef Py_ssize_t row
    store_floats(sums, to_floats(running))
    for row in range(WORD_LANES):
        middle = query.constants[0] - sums[row]
        error = slack - query.offset_factor * codes.offsets[slot + row]
        error -= query.error_factor * codes.errors[slot + row]
        lowers[row], uppers[row] = middle - error, middle + error
