# A row's exact sum: its terms, added from left to right in float64. Every path returns these bits.
# A vector lane holds one row, so the width of the vector changes none of them.
#
# Uses: base/numbers, base/memory, base/cells, base/matrix, metric/terms, metric/formula

from knnx.core.simd cimport *


cdef extern from *:
    """
    enum { MAX_VERIFIED = 2 * LANES };  /* rows: two vectors, to hide an addition's latency */
    """
    enum:
        MAX_VERIFIED

cdef enum:
    # Vectors summed at once: enough independent additions to hide their latency. CODE_BLOCK,
    # FLOAT_BLOCK and `filter_block` rely on this number.
    TILE = 4


cdef inline void sum_tile(
    Term* term, const double* query, const double* columns, Py_ssize_t stride,
    Py_ssize_t n_columns, const double* weights, double* sums,
) noexcept nogil:
    """The sums from one query to TILE * LANES rows that are stored column by column."""
    cdef Doubles totals[TILE]
    cdef Doubles value, combined
    cdef Py_ssize_t column, vector
    for vector in range(TILE):
        totals[vector] = splat(0)
    for column in range(n_columns):
        value = splat(query[column])
        for vector in range(TILE):
            combined = combine(term, value, load(columns + vector * LANES))
            totals[vector] = add_term(term, totals[vector], combined, weights, column)
        columns += stride
    for vector in range(TILE):
        store(sums + vector * LANES, totals[vector])


cdef void sum_columns(
    const Formula* formula, const double* query, const double* columns, Py_ssize_t stride,
    Py_ssize_t n_rows, Py_ssize_t n_columns, double* sums,
) noexcept nogil:
    """`sum_tile` on as many whole tiles as cover `n_rows`, under the formula's term."""
    cdef const double* weights = formula.weights
    cdef Py_ssize_t tile, at
    n_columns = n_summed(formula, n_columns)
    for tile in range(ceil_divide(n_rows, TILE * LANES)):
        at = tile * TILE * LANES
        if formula.term == SQUARE:
            sum_tile(<Square*>NULL, query, columns + at, stride, n_columns, weights, sums + at)
        elif formula.term == ABSOLUTE:
            sum_tile(<Absolute*>NULL, query, columns + at, stride, n_columns, weights, sums + at)
        elif formula.term == LARGEST:
            sum_tile(<Largest*>NULL, query, columns + at, stride, n_columns, weights, sums + at)
        elif formula.term == DIFFERENT:
            sum_tile(<Different*>NULL, query, columns + at, stride, n_columns, weights, sums + at)
        else:
            sum_tile(<Product*>NULL, query, columns + at, stride, n_columns, weights, sums + at)


ctypedef fused Loaded:  # cells that one instruction reads as float64
    double
    float


cdef void sum_rows(
    Term* term, const double* query, const Matrix* matrix, const Row* rows, Py_ssize_t n_vectors,
    const double* weights, double* sums,
) noexcept nogil:
    """The sums to one or two vectors of rows that are stored whole. Needs LANES columns or more."""
    cdef const double* strips[MAX_VERIFIED]
    cdef const float* narrow[MAX_VERIFIED]
    cdef double buffer[MAX_VERIFIED * MAX_STRIP]
    cdef Doubles totals[2]
    cdef const Row* units = rows if matrix.as_unit_rows else NULL
    cdef Py_ssize_t first = 0, cell_bytes = matrix.cell_bytes, width, vector, at
    totals[0] = totals[1] = splat(0)
    while first < matrix.n_columns:
        width = strip_width(matrix.n_columns, first)
        for at in range(n_vectors * LANES if first + width < matrix.n_columns else 0):
            prefetch_bytes(rows[at].cells + (first + width) * cell_bytes, STRIP * cell_bytes)
        if matrix.cell_type == FLOAT32:  # With no buffer, divisions overlap the additions.
            for at in range(n_vectors * LANES):
                narrow[at] = <const float*>rows[at].cells + first
            extend_exact_sums(term, totals, n_vectors, query + first, narrow, units, width, weights)
        else:
            for vector in range(n_vectors):
                at = vector * LANES
                read_strips(matrix, rows + at, first, width, buffer + at * MAX_STRIP, strips + at)
            extend_exact_sums(term, totals, n_vectors, query + first, strips, NULL, width, weights)
        first += width
        if weights != NULL:
            weights += width
    for vector in range(n_vectors):
        store(sums + vector * LANES, totals[vector])


cdef inline void extend_exact_sums(
    Term* term, Doubles* totals, Py_ssize_t n_vectors, const double* query, const Loaded** strips,
    const Row* units, Py_ssize_t width, const double* weights,
) noexcept nogil:
    """`units`, unless it is NULL, has the lengths by which the strips must still be divided."""
    # A constant count of vectors lets the compiler keep the sums in registers.
    if n_vectors == 1:
        add_exact_terms(term, totals, 1, query, strips, units, width, weights)
    else:
        add_exact_terms(term, totals, 2, query, strips, units, width, weights)


cdef inline void add_exact_terms(
    Term* term, Doubles* totals, Py_ssize_t n_vectors, const double* query, const Loaded** strips,
    const Row* units, Py_ssize_t width, const double* weights,
) noexcept nogil:
    cdef Doubles square[LANES]
    cdef double lengths[MAX_VERIFIED]
    cdef bint divides = Term is Square and units != NULL
    cdef Py_ssize_t n_left = width % LANES, step, vector, lane, first, at
    for at in range(n_vectors * LANES):
        # Of float32 rows, only a zero row is ever scaled, and that stays zero.
        lengths[at] = units[at].length if divides and units[at].length != 0 else 1
    for step in range(width // LANES):
        first = step * LANES
        for vector in range(n_vectors):
            at = vector * LANES
            combine_by_column(term, query, strips + at, divides, lengths + at, first, square)
            for lane in range(LANES):
                totals[vector] = add_term(term, totals[vector], square[lane], weights, first + lane)
    # The last load steps back to end with the row, and skips the columns that it sees again.
    first = width - LANES
    for vector in range(n_vectors if n_left > 0 else 0):
        at = vector * LANES
        combine_by_column(term, query, strips + at, divides, lengths + at, first, square)
        for lane in range(LANES):
            if lane >= LANES - n_left:
                totals[vector] = add_term(term, totals[vector], square[lane], weights, first + lane)


cdef inline void combine_by_column(
    Term* term, const double* query, const Loaded** strips, bint divides, const double* lengths,
    Py_ssize_t first, Doubles* square,
) noexcept nogil:
    """A vector for each of LANES columns, with a lane for each row."""
    cdef Doubles cells
    cdef Py_ssize_t lane
    for lane in range(LANES):
        if Loaded is float:
            cells = load_narrow(strips[lane] + first)
        else:
            cells = load(strips[lane] + first)
        if divides:
            cells = divide(cells, splat(lengths[lane]))
        square[lane] = combine(term, load(query + first), cells)
    transpose(square)
