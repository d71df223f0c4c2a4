# Scaled codes, for Euclidean sums on rows that one step for all columns would code too roughly.
#
# In each stage, a row or a query counts from the grid's centres in a step of its own: x' = step c.
# On principal axes, later stages are far smaller than the first, and bytes serve for them. On
# wide rows all distances are nearly equal, and it takes fine codes, of two bytes, to rank them.
#
# The bound is that of the grid's codes, with |q' - x'|^2 = |q'|^2 + |x'|^2 - 2 q'.x'. Its float32
# rounding is a small share of the first two parts, so each is lowered by `scaled_slack`. No stage's
# code is longer than the root of INT32_MAX, so by Cauchy-Schwarz its dot products fit int32.
#
# Uses: base/numbers, metric/terms, metric/keys, scan/coded/grid, scan/coded/state,
# scan/coded/partial_sums

from libc.math cimport fabs, sqrt
from libc.stdint cimport INT16_MAX, int16_t, int32_t, uint8_t, uint32_t
from libc.string cimport memset

from knnx.core.simd cimport *

cdef enum:
    # Before rounding, which adds at most 91 to the widest stage. The root of INT32_MAX is 46,340.
    FINE_LENGTH = 46000
    QUERY_BYTE_TOP = 127

# Flipping these turns a word of two codes that count from their middle into two int16.
cdef const uint32_t SIGN_BITS = 0x80008000U
cdef const double MIN_STEP = 1e-12  # Products of two steps stay normal in float32.


cdef inline double scaled_slack(const Grid* grid) noexcept nogil:
    """Each part of a row that is summed at once adds a rounding."""
    cdef Py_ssize_t n_parts = grid.n_stages + 2 * grid.width * CODE_BLOCK // CACHED_CODES
    return FLOAT_SLACK + n_parts * FLOAT_ROUNDING


cdef inline int32_t middle_byte() noexcept nogil:
    """Rows' bytes have no sign, and count from this."""
    return (PRODUCT_TOP + 1) // 2


cdef inline float scaled_step(double squares, double largest, double top) noexcept nogil:
    """For a stage with this sum of squares and largest size. 0 if it is too far to be coded."""
    if not squares < MAX_ERROR * MAX_ERROR:
        return 0
    return max(sqrt(squares) / FINE_LENGTH, largest / top, MIN_STEP)


cdef void encode_scaled_query(CodedScan* scan, Py_ssize_t query) noexcept nogil:
    """From `scan.point`, the query on the grid."""
    cdef const Grid* grid = &scan.tree.codes.grid
    cdef Square* term = NULL
    cdef CodedQuery* coded = scan.queries + query
    cdef double* point = scan.point
    cdef double* codes = scan.point_codes
    cdef double top, step
    cdef bint is_fine
    cdef Doubles squares = splat(0), errors = splat(0), code_sums, per_step, offset, code
    cdef Py_ssize_t stage, start, stop, vector, at
    cdef int32_t bias
    for at in range(grid.width):
        point[at] -= grid.centres[at]
    for stage in range(grid.n_stages):
        start, stop = stage_start(grid, stage), grid.stage_stops[stage]
        is_fine = is_fine_stage(grid, stage)
        top = INT16_MAX if is_fine else QUERY_BYTE_TOP
        step = scaled_query_step(point + start, stop - start, top, is_fine)
        per_step, code_sums = splat(1 / step if step > 0 else 0), splat(0)
        for vector in range(start // LANES, stop // LANES):
            offset = load(point + vector * LANES)
            code = nearest_code(multiply(offset, per_step), -top, top)
            store(codes + vector * LANES, code)
            code_sums, code = add(code_sums, code), multiply(code, splat(step))
            squares = add_term(term, squares, code, NULL, 0)
            errors = add_term(term, errors, subtract(offset, code), NULL, 0)
        bias = 0 if is_fine else -middle_byte() * <int32_t>join_lanes(term, code_sums)
        scan.stage_terms[query * MAX_STAGES + stage] = StageTerms(-2 * step, bias)
        coded.constants[stage] = join_lanes(term, squares)
    coded.error = error_bound(term, grid, join_lanes(term, errors))
    coded.slack = scaled_slack(grid) * join_lanes(term, squares)
    cdef uint8_t* target = row_codes_of(scan, query)
    write_fine_codes(codes, grid.n_fine, <int16_t*>target)
    write_codes(codes + grid.n_fine, grid.width - grid.n_fine, target + 2 * grid.n_fine)


cdef inline float scaled_query_step(
    const double* offsets, Py_ssize_t width, double top, bint is_fine
) noexcept nogil:
    cdef Doubles squares = splat(0), sizes = splat(0), offset
    cdef Py_ssize_t vector
    for vector in range(width // LANES):
        offset = load(offsets + vector * LANES)
        squares = add(squares, multiply(offset, offset))
        sizes = maximum(absolute(offset), sizes)
    cdef double largest = join_lanes(<Largest*>NULL, sizes)
    if not is_fine:
        largest = max(largest, top * step_for_partial_sums(offsets, width))
    return scaled_step(join_lanes(<Square*>NULL, squares), largest, top)


cdef inline void write_fine_codes(
    const double* whole_numbers, Py_ssize_t count, int16_t* codes
) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(count):
        codes[at] = <int16_t>whole_numbers[at]


cdef struct BlockTotals:
    # For each row of a block that is being encoded
    double steps[CODE_BLOCK]  # of the stage at hand
    double squares[CODE_BLOCK]  # of its codes so far
    double errors[CODE_BLOCK]  # squared


cdef void encode_scaled_block(
    Codes* codes, const double* values, Py_ssize_t count, Py_ssize_t slot
) noexcept nogil:
    """`values` holds a block's rows column by column, CODE_BLOCK apart."""
    cdef Py_ssize_t padded = round_up(count, WORD_LANES), stage, row, at
    cdef double kept_share = 1 - scaled_slack(&codes.grid), error
    cdef double squares[MAX_STAGES][CODE_BLOCK]
    cdef BlockTotals totals
    memset(&totals, 0, sizeof(BlockTotals))
    for stage in range(codes.grid.n_stages):
        find_row_steps(&codes.grid, stage, values, count, totals.steps)
        encode_stage(codes, stage, values, count, slot, &totals)
        for row in range(padded):
            codes.scales[stage * codes.n_slots + slot + row] = totals.steps[row]
            squares[stage][row] = totals.squares[row]
    for row in range(padded):
        error = error_bound(<Square*>NULL, &codes.grid, totals.errors[row])
        if row >= count:
            error = -MAX_ERROR  # Padding then scores too high to be wanted.
        codes.errors[slot + row] = error
        for stage in range(codes.grid.n_stages):
            at = stage * codes.n_slots + slot + row
            codes.offsets[at] = squares[stage][row] * kept_share - error * fabs(error)


cdef inline double top_row_code(const Grid* grid, Py_ssize_t stage) noexcept nogil:
    return INT16_MAX if is_fine_stage(grid, stage) else middle_byte() - 1


cdef inline Doubles from_centre(
    const Grid* grid, const double* values, Py_ssize_t rank
) noexcept nogil:
    """One column of a vector of a block's rows."""
    cdef Doubles cells = load(values + grid.columns[rank] * CODE_BLOCK)
    cells = multiply(subtract(cells, splat(grid.origins[rank])), splat(grid.scales[rank]))
    return subtract(cells, splat(grid.centres[rank]))


cdef void find_row_steps(
    const Grid* grid, Py_ssize_t stage, const double* values, Py_ssize_t count, double* steps
) noexcept nogil:
    cdef double squares[CODE_BLOCK]
    cdef double sizes[CODE_BLOCK]
    cdef Doubles offset
    cdef Py_ssize_t rank, vector, row
    memset(squares, 0, sizeof(squares))
    memset(sizes, 0, sizeof(sizes))
    for rank in range(stage_start(grid, stage), grid.stage_stops[stage]):
        for vector in range(ceil_divide(count, LANES)):
            row = vector * LANES
            offset = from_centre(grid, values + row, rank)
            store(squares + row, add(load(squares + row), multiply(offset, offset)))
            store(sizes + row, maximum(absolute(offset), load(sizes + row)))
    cdef double top = top_row_code(grid, stage)
    for row in range(CODE_BLOCK):
        steps[row] = scaled_step(squares[row], sizes[row], top) if row < count else 0


cdef void encode_stage(
    Codes* codes, Py_ssize_t stage, const double* values, Py_ssize_t count, Py_ssize_t slot,
    BlockTotals* totals,
) noexcept nogil:
    cdef const Grid* grid = &codes.grid
    cdef Py_ssize_t height = round_up(count, WORD_LANES), rank = stage_start(grid, stage), row
    cdef uint32_t* target
    cdef double per_step[CODE_BLOCK]
    cdef double words[CODE_BLOCK]
    for row in range(CODE_BLOCK):
        per_step[row], words[row] = 1 / totals.steps[row] if totals.steps[row] > 0 else 0, 0
    # The columns past a slot's bytes are the grid's padding.
    while code_bytes(grid, rank) < bytes_through(codes, stage):
        target = <uint32_t*>(
            codes.blocks + slot * codes.slot_bytes + code_bytes(grid, rank) * height
        )
        if is_fine_stage(grid, stage):
            rank = encode_scaled_word(grid, stage, rank, 2, values, count, per_step, totals, words)
        else:
            rank = encode_scaled_word(grid, stage, rank, 4, values, count, per_step, totals, words)
        for row in range(height):
            target[row] = <uint32_t>bits_of(words[row]) ^ (SIGN_BITS * is_fine_stage(grid, stage))


cdef inline Py_ssize_t encode_scaled_word(
    const Grid* grid, Py_ssize_t stage, Py_ssize_t rank, Py_ssize_t n_codes, const double* values,
    Py_ssize_t count, const double* per_step, BlockTotals* totals, double* words,
) noexcept nogil:
    """Put some columns' codes, counted from their middle, in the low bytes of each row's word.

    Returns the next column's rank.
    """
    cdef double top = top_row_code(grid, stage)
    cdef Doubles offset, code, error, word, squares, errors
    cdef Py_ssize_t vector, row, at
    for vector in range(ceil_divide(count, LANES)):
        row = vector * LANES
        word = splat(ROUNDER)
        squares, errors = load(totals.squares + row), load(totals.errors + row)
        for at in range(n_codes):
            offset = from_centre(grid, values + row, rank + at)
            code = nearest_code(multiply(offset, load(per_step + row)), -top, top)
            word = add(word, multiply(add(code, splat(top + 1)), splat(1 << 32 // n_codes * at)))
            code = multiply(code, load(totals.steps + row))
            error = subtract(offset, code)
            squares = add(squares, multiply(code, code))
            errors = add(errors, multiply(error, error))
        store(words + row, word)
        store(totals.squares + row, squares)
        store(totals.errors + row, errors)
    return rank + n_codes
