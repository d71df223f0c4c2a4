# Cells rounded to float32, and the bound that their sum gives.
#
# A cell x becomes b = float32(clamp((x - origin) * scale)), and a query's cell likewise a. Clamping
# only shrinks differences, and a conversion is off by a share u at most. As |b| <= |a| + |a - b|,
#     scaled distance(q, x) >= |a - b| - u |a| - u |b| >= (1 - u) |a - b| - 2 u |a|.
# Equal cells convert alike, so a count of differing columns can only come out too low.
#
# Uses: base/numbers, base/memory, base/matrix, metric/terms, metric/formula, metric/keys,
# tree/storage

from libc.math cimport fabs

from knnx.core.simd cimport *

cdef const double FLOAT_CLAMP = 1e15  # Sums of squares stay finite, at the most columns.
cdef const double FLOAT_UNDERFLOW = 1e-15  # above any distance that underflow can add


cdef int fit_float_scales(Storage* tree, const Matrix* source, Memory memory) except -1:
    """Centre and scale the columns by three rows, so that one outlier changes neither."""
    cdef Py_ssize_t n_columns = tree.n_columns, n_rows = tree.shape.n_rows, at, column
    cdef Memory scratch = Memory()
    cdef double* buffer = <double*>scratch.take(3 * n_columns * sizeof(double))
    cdef const double* rows[3]
    cdef double spreads[3]
    cdef double origin
    tree.float_origins = <double*>memory.take(n_columns * sizeof(double))
    tree.float_scales = <double*>memory.take(n_columns * sizeof(double))
    for at in range(3):
        rows[at] = read_row(source, tree.order[(at + 1) * n_rows // 4], buffer + at * n_columns)
        spreads[at] = 0
    for column in range(n_columns):
        origin = median_of_three(rows[0][column], rows[1][column], rows[2][column])
        # Clamped, so that a cell minus its origin cannot overflow.
        tree.float_origins[column] = median_of_three(-1e290, origin, 1e290)
        tree.float_scales[column] = 1
        if facts_of(tree.formula.term).scales:
            tree.float_scales[column] = scale_of(&tree.formula, column)
        for at in range(3):
            spreads[at] += fabs(rows[at][column] - origin) * tree.float_scales[column]
    cdef double spread = median_of_three(spreads[0], spreads[1], spreads[2])
    # Large, so that Hamming's term, the difference capped at 1, is 1 for most cells that differ.
    tree.float_factor = 1e8 / (median_of_three(1e-100, spread, 1e100) if spread > 0 else 1)
    for column in range(n_columns):
        tree.float_scales[column] *= tree.float_factor
    return 0


cdef inline Doubles to_scale(Doubles cells, Doubles origins, Doubles scales) noexcept nogil:
    """Ready to be rounded to float32."""
    cells = multiply(subtract(cells, origins), scales)
    return minimum(maximum(cells, splat(-FLOAT_CLAMP)), splat(FLOAT_CLAMP))


cdef inline Doubles row_to_scale(
    const Storage* tree, const double* cells, Py_ssize_t column
) noexcept nogil:
    """For LANES cells of one row, from this column on."""
    return to_scale(
        load(cells), load(tree.float_origins + column), load(tree.float_scales + column)
    )


cdef double convert_query(const Storage* tree, const double* query, float* floats) noexcept nogil:
    """Fill in `floats`, and return at least 2 u |a|."""
    cdef Py_ssize_t n_columns = tree.n_columns, vector, column
    cdef bint squares = facts_of(tree.formula.term).is_squared
    cdef Doubles values, sizes = splat(0)
    for vector in range(ceil_divide(n_columns, LANES)):
        column = min(vector * LANES, n_columns - LANES)  # The last overlaps the one before.
        values = row_to_scale(tree, query + column, column)
        store_narrow(floats + column, values)
        sizes = add(sizes, multiply(values, values) if squares else absolute(values))
    cdef double size = join_lanes(<Absolute*>NULL, sizes)
    return 2 * FLOAT_ROUNDING * distance_of(tree.formula.term, size)


cdef inline float float_limit(const Storage* tree, double limit, double error) noexcept nogil:
    """No row whose exact sum is within `limit` has a float32 sum above this."""
    # A sum goes through one rounding for each column of a strip, and one for each strip.
    cdef double rounding = 1 + FLOAT_ROUNDING * (MAX_STRIP + tree.n_columns // STRIP + 8)
    cdef TermName term = tree.formula.term
    limit += UNDERFLOW
    if facts_of(term).scales:
        limit = distance_of(term, limit) * tree.float_factor + error
    limit = (limit + FLOAT_UNDERFLOW) * rounding
    return min(sum_at(term, limit), 3e38)
