# Every key between some sparse queries and some sparse rows.
#
# Uses: base/numbers, base/memory, scan/sparse/rows, scan/sparse/keys, scan/sparse/columns,
# scan/sparse/sweep

from libc.math cimport sqrt

from knnx.core.simd cimport LANES

cdef enum:
    MIN_ROWS_FOR_LANES = 32  # With fewer, merging the queries' columns costs more than it saves.


def pairwise_keys(
    SparseMeasure measure, SparseRows queries, SparseRows rows, Py_ssize_t first_query,
    Py_ssize_t first_row, double[:, :] keys, bint rooted,
):
    """Fill in a block of the matrix of keys, or of their roots. False if one is not finite."""
    cdef const SparseFormula* formula = &measure.formula
    cdef Py_ssize_t n_rows = keys.shape[1], first = 0, count, at
    cdef Py_ssize_t step = keys.strides[1] // sizeof(double)
    cdef bint finite = True, all_whole = (
        reads_whole(&queries.matrix, formula.unit_rows)
        and reads_whole(&rows.matrix, formula.unit_rows)
    )
    cdef Memory scratch = Memory()
    # Lanes share the rows' terms but not the queries', so they pay only for short queries.
    cdef bint in_lanes = (
        n_rows >= MIN_ROWS_FOR_LANES and mean_count(&queries.matrix) <= 2 * mean_count(&rows.matrix)
    )
    cdef SparseRow group[LANES]
    cdef Columns columns
    columns.n_rows = n_rows
    columns.n_entries = rows.matrix.starts[first_row + n_rows] - rows.matrix.starts[first_row]
    lay_out_columns(&columns, <char*>scratch.take(lay_out_columns(&columns, NULL)))
    with nogil:
        for at in range(n_rows):
            columns.rows[at] = read_row(&rows.matrix, first_row + at, formula.unit_rows)
        sort_by_column(formula, &columns)
        while first < keys.shape[0]:
            count = min(keys.shape[0] - first, LANES if in_lanes else 1)
            for at in range(count):
                group[at] = read_row(&queries.matrix, first_query + first + at, formula.unit_rows)
            find_keys(formula[0], group, count, all_whole, &columns)
            for at in range(count):
                finite &= write_keys(
                    columns.keys + at * columns.stride, n_rows, rooted, &keys[first + at, 0], step
                )
            first += count
    return finite


cdef bint write_keys(
    const double* keys, Py_ssize_t count, bint rooted, double* target, Py_ssize_t step
) noexcept nogil:
    cdef Py_ssize_t at
    if step == 1:  # apart, so that the compiler makes this loop one of vectors
        for at in range(count):
            target[at] = sqrt(keys[at]) if rooted else keys[at]
    else:
        for at in range(count):
            target[at * step] = sqrt(keys[at]) if rooted else keys[at]
    return all_finite(keys, count)
