# Codes: each value rounded to one byte, on a grid whose step is the same in every column.
#
# With x' and q' the codes of a row and a query, the triangle inequality gives
#     distance(q, x) >= distance(q', x') - |x - x'| - |q - q'|.
# Both errors are measured, not assumed, so the bound holds on any grid.
#
# Uses: base/numbers, metric/terms

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from knnx.core.simd cimport *


cdef extern from *:
    """
    enum { CODE_BLOCK = 4 * WORD_LANES };  /* rows that are compared at once: TILE vectors */
    """
    enum:
        CODE_BLOCK

cdef enum:
    BOX_TOP = 255  # Boxes use the whole byte, even where rows must make do with fewer bits.
    MAX_CODED_COLUMNS = 32768  # 255 * 255 * columns must fit an int32.
    MAX_FINE_COLUMNS = 1 << 18  # A box's sum may then wrap, which only lowers its bound.
    GRID_PADDING = 8  # columns: whole vectors and whole words on every target
    MAX_STAGES = 8
    CACHED_CODES = 1 << 14  # bytes of a block that stay in the first-level cache for all queries

# Relative room for the float64 roundings in a sum or on the way to the grid, at the most columns.
cdef const double DOUBLE_SLACK = 1e-10
# Relative room for the few float32 roundings in a score.
cdef const double FLOAT_SLACK = 1e-6
# Errors past this many steps would strain float32, and count as infinite.
cdef const double MAX_ERROR = 1e12
# 1.5 * 2**52. Adding it rounds to a whole number, which then stands in the low bits.
cdef const double ROUNDER = 6755399441055744.0


cdef enum CodeKind:
    GRID_BYTES
    # In a step of their own for each row and stage, as scan/coded/scaled describes
    FINE_CODES, MIXED_CODES  # Mixed codes are fine in some first stages, and then bytes.


cdef struct Grid:
    # A value sits at (value - origin) * scale on the grid, whose codes run from 0 to `top`.
    # The arrays go by rank: they list the columns that vary most first.
    # They are padded with zeros to `width`.
    int32_t* columns
    double* origins
    double* scales
    double* lows  # the training rows' extent
    double* highs
    double* centres  # codes that queries count from, for dot products
    uint8_t* centre_codes
    Py_ssize_t width
    # A stage is a run of columns, after which a query may stop. The last ends at `width`.
    Py_ssize_t n_stages
    int32_t stage_stops[MAX_STAGES]
    CodeKind kind
    Py_ssize_t n_fine  # the first columns, whose codes have two bytes
    Py_ssize_t n_boxed  # the first columns, on which boxes are compared
    bint by_products  # Codes are compared by dot product, not by differences.
    double top
    double steps_per_unit  # grid steps in one unit of distance


cdef struct Codes:
    Grid grid
    uint8_t* blocks  # [block of rows][word or two][row][4 or 8 columns]
    Py_ssize_t slot_bytes, n_slots
    float* errors  # for each slot, at least the distance from the row to its code
    float* offsets  # for each stage and slot, the part of its score that no query changes
    float* scales  # for each stage and slot, the step of its scaled codes


cdef inline bint is_scaled(const Grid* grid) noexcept nogil:
    return grid.kind != GRID_BYTES


cdef inline bint is_fine_stage(const Grid* grid, Py_ssize_t stage) noexcept nogil:
    return grid.stage_stops[stage] <= grid.n_fine


cdef inline Py_ssize_t code_bytes(const Grid* grid, Py_ssize_t n_columns) noexcept nogil:
    """Of a row's first columns."""
    return n_columns + min(n_columns, grid.n_fine)


cdef inline Py_ssize_t stage_start(const Grid* grid, Py_ssize_t stage) noexcept nogil:
    return grid.stage_stops[stage - 1] if stage > 0 else 0


cdef inline Py_ssize_t bytes_through(const Codes* codes, Py_ssize_t stage) noexcept nogil:
    """Of a row's codes, in this stage and those before it."""
    return min(code_bytes(&codes.grid, codes.grid.stage_stops[stage]), codes.slot_bytes)


cdef inline bint has_int16_sums() noexcept nogil:
    """Whether this target adds up products in 16 bits, and so must move them to 32 often."""
    return PRODUCT_STEPS <= 8


cdef inline Doubles nearest_code(Doubles value, double lowest, double highest) noexcept nogil:
    value = minimum(maximum(value, splat(lowest)), splat(highest))
    return subtract(add(value, splat(ROUNDER)), splat(ROUNDER))


cdef inline void write_codes(
    const double* point, Py_ssize_t count, uint8_t* codes
) noexcept nogil:
    """Each coordinate's nearest whole number."""
    cdef Py_ssize_t at
    for at in range(count):
        codes[at] = <uint8_t>bits_of(point[at] + ROUNDER)


cdef inline Words repeat_word(const uint8_t* codes, Py_ssize_t word) noexcept nogil:
    cdef uint32_t four
    memcpy(&four, codes + 4 * word, 4)
    return repeat4(four)


cdef inline Words repeat_double_word(const uint8_t* codes, Py_ssize_t double_word) noexcept nogil:
    cdef uint64_t eight
    memcpy(&eight, codes + 8 * double_word, 8)
    return repeat8(eight)


cdef inline double error_bound(Term* term, const Grid* grid, double total) noexcept nogil:
    """At least the distance to a code, given the sum of its terms as float64 found it."""
    cdef double error = sqrt(total) if by_products(term) else total
    return error * (1 + FLOAT_SLACK) + grid.width * DOUBLE_SLACK if error < MAX_ERROR else INFINITY
