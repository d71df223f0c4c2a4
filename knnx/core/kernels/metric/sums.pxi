# A row's exact sum: its terms, added from left to right in float64. Every path returns these bits.
# A vector lane holds one row, so the width of the vector changes none of them.
#
# Uses: base/numbers, base/matrix, metric/terms, metric/formula

from knnx.core.simd cimport *

cdef enum:
    TILE = 4  # vectors summed at once: enough independent additions to hide their latency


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


cdef void sum_rows(
    Term* term, const double* query, const Matrix* matrix, const Row* rows, const double* weights,
    double* sums,
) noexcept nogil:
    """The sums from one query to LANES rows that are stored whole. Needs LANES columns or more."""
    cdef const double* strips[LANES]
    cdef double buffer[LANES * MAX_STRIP]
    cdef Doubles totals = splat(0)
    cdef Py_ssize_t first = 0, width
    while first < matrix.n_columns:
        width = strip_width(matrix.n_columns, first)
        read_strips(matrix, rows, first, width, buffer, strips)
        totals = add_strips(term, totals, query + first, strips, width, weights)
        first += width
        if weights != NULL:
            weights += width
    store(sums, totals)


cdef inline Doubles add_strips(
    Term* term, Doubles totals, const double* query, const double** strips, Py_ssize_t width,
    const double* weights,
) noexcept nogil:
    cdef Doubles square[LANES]
    cdef Py_ssize_t n_left = width % LANES, vector, lane, first
    for vector in range(width // LANES):
        first = vector * LANES
        combine_by_column(term, query, strips, first, square)
        for lane in range(LANES):
            totals = add_term(term, totals, square[lane], weights, first + lane)
    if n_left > 0:
        # The last load steps back to end with the row, and skips the columns that it sees again.
        first = width - LANES
        combine_by_column(term, query, strips, first, square)
        for lane in range(LANES):
            if lane >= LANES - n_left:
                totals = add_term(term, totals, square[lane], weights, first + lane)
    return totals


cdef inline void combine_by_column(
    Term* term, const double* query, const double** strips, Py_ssize_t first, Doubles* square
) noexcept nogil:
    """A vector for each of LANES columns, with a lane for each row."""
    cdef Py_ssize_t lane
    for lane in range(LANES):
        square[lane] = combine(term, load(query + first), load(strips[lane] + first))
    transpose(square)
