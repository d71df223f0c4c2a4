# Every key between some queries and some rows.
#
# Uses: base/memory, scan/sparse/rows, scan/sparse/keys


def pairwise_keys(
    Measure measure, SparseRows queries, SparseRows rows, Py_ssize_t first_query,
    Py_ssize_t first_row, double[:, :] keys,
):
    """Fill in a block of the matrix of keys."""
    cdef const Formula* formula = &measure.formula
    cdef Memory scratch = Memory()
    cdef double* query_cells = <double*>scratch.take(queries.matrix.longest * sizeof(double))
    cdef double* row_cells = <double*>scratch.take(rows.matrix.longest * sizeof(double))
    cdef bint as_unit_rows = formula.kind == COSINE
    cdef SparseRow query, row
    cdef Py_ssize_t down, across
    with nogil:
        for down in range(keys.shape[0]):
            query = read_row(&queries.matrix, first_query + down, as_unit_rows, query_cells)
            for across in range(keys.shape[1]):
                row = read_row(&rows.matrix, first_row + across, as_unit_rows, row_cells)
                keys[down, across] = compare_rows(formula, query, row).key
