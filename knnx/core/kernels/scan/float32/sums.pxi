# The innermost loop of the float32 filter: a group of queries against a converted block of rows.
#
# Uses: metric/terms, metric/formula, metric/sums, scan/float32/bounds, scan/exact/state

from libc.stdint cimport int32_t, uint64_t

from knnx.core.simd cimport *


cdef extern from *:
    """
    typedef char a_vector_of_floats_is_two_of_doubles[WORD_LANES == 2 * LANES ? 1 : -1];
    enum { FLOAT_BLOCK = 4 * WORD_LANES };  /* rows: TILE vectors */
    enum { FLOAT_GROUP = WORD_LANES > 8 ? 4 : 2 };  /* queries that share each load of a row */
    """
    enum:
        FLOAT_BLOCK
        FLOAT_GROUP


cdef inline void sum_floats(
    Term* term, const ExactScan* scan, const float* panel, Py_ssize_t n_vectors,
    Py_ssize_t first, Py_ssize_t width, const int32_t* group, Floats* totals,
) noexcept nogil:
    """TILE vectors of sums for each of FLOAT_GROUP queries, over `width` columns from `first` on.

    `panel` holds those columns, FLOAT_BLOCK apart. Only `n_vectors` of its vectors are read.
    """
    cdef const float* queries[FLOAT_GROUP]
    cdef Floats rows, gaps, weight
    cdef Py_ssize_t column, vector, member, at
    for member in range(FLOAT_GROUP):
        queries[member] = scan.float_queries + group[member] * scan.tree.n_columns + first
    for at in range(FLOAT_GROUP * TILE):
        totals[at] = splat_float(0)
    for column in range(width):
        weight = splat_float(weight_of(&scan.tree.formula, first + column))
        for vector in range(n_vectors):
            rows = load_floats(panel + column * FLOAT_BLOCK + vector * WORD_LANES)
            for member in range(FLOAT_GROUP):
                at = member * TILE + vector
                gaps = subtract_floats(splat_float(queries[member][column]), rows)
                if Term is Square:
                    totals[at] = multiply_add(gaps, gaps, totals[at])
                elif Term is Different:
                    gaps = lower_floats(absolute_floats(gaps), splat_float(1))
                    totals[at] = multiply_add(gaps, weight, totals[at])
                else:
                    totals[at] = join_floats(term, totals[at], absolute_floats(gaps))


cdef inline Floats join_floats(Term* term, Floats a, Floats b) noexcept nogil:
    return higher_floats(a, b) if Term is Largest else multiply_add(b, splat_float(1), a)


cdef inline void read_float_limits(
    ExactScan* scan, Py_ssize_t position, Py_ssize_t size, const int32_t* active,
    Py_ssize_t n_active,
) noexcept nogil:
    """With a graph: the limits that a block's rows set on their float32 sums to these queries."""
    cdef double error = 0
    cdef Py_ssize_t at
    if scan.scope.graph == NULL:
        return
    for at in range(n_active):
        error = max(error, scan.float_errors[active[at]])
    for at in range(size):
        scan.row_limits[at] = float_limit(scan.tree, scan.scope.graph.limits[position + at], error)


cdef inline uint64_t rows_to_verify(
    const ExactScan* scan, Py_ssize_t query, const Floats* sums, Py_ssize_t n_vectors
) noexcept nogil:
    """A bit for each row of a block that its float32 sum does not rule out."""
    cdef Floats own_limit = splat_float(scan.float_limits[query]), limits = own_limit
    cdef uint64_t rows = 0
    cdef Py_ssize_t vector
    for vector in range(n_vectors):
        if scan.scope.graph != NULL:
            limits = higher_floats(own_limit, load_floats(scan.row_limits + vector * WORD_LANES))
        rows |= not_above(sums[vector], limits) << vector * WORD_LANES
    return rows
