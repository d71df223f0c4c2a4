# Every key between some sparse queries and some sparse rows.
#
# Uses: base/numbers, base/memory, scan/sparse/rows, scan/sparse/keys, scan/sparse/columns

from libc.math cimport sqrt


def pairwise_keys(
    Measure measure, SparseRows queries, SparseRows rows, Py_ssize_t first_query,
    Py_ssize_t first_row, double[:, :] keys, bint rooted,
):
    """Fill in a block of the matrix of keys, or of their roots. False if one is not finite."""
    cdef const Formula* formula = &measure.formula
    cdef Py_ssize_t n_rows = keys.shape[1], number, row
    cdef bint finite = True, all_whole = (
        reads_whole(&queries.matrix, formula.unit_rows)
        and reads_whole(&rows.matrix, formula.unit_rows)
    )
    cdef Memory scratch = Memory()
    cdef SparseRow query
    cdef Columns columns
    columns.n_rows = n_rows
    columns.n_entries = rows.matrix.starts[first_row + n_rows] - rows.matrix.starts[first_row]
    lay_out_columns(&columns, <char*>scratch.take(lay_out_columns(&columns, NULL)))
    with nogil:
        for row in range(n_rows):
            columns.rows[row] = read_row(&rows.matrix, first_row + row, formula.unit_rows)
        sort_by_column(formula, &columns)
        for number in range(keys.shape[0]):
            query = read_row(&queries.matrix, first_query + number, formula.unit_rows)
            find_keys(formula[0], query, all_whole, &columns)
            finite &= all_finite(columns.totals, n_rows)
            for row in range(n_rows if rooted else 0):
                columns.totals[row] = sqrt(columns.totals[row])
            for row in range(n_rows):
                keys[number, row] = columns.totals[row]
    return finite
