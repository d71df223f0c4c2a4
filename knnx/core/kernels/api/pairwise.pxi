# Every key from some queries to all rows.
#
# Uses: base/numbers, base/matrix, metric/formula, metric/keys, metric/sums

from libc.math cimport sqrt
from libc.stdint cimport int32_t

from knnx.core.simd cimport LANES

from numpy import arange, int32, zeros

cdef enum:
    PANEL_CELLS = 2048  # Rows are taken a panel at a time, to stay in the first-level cache.


def pairwise_keys(
    Measure measure, const double[:, ::1] queries, array, double[:, :] keys, bint rooted
):
    """Fill `keys`, whose rows are contiguous, or their roots. False if one is not finite."""
    cdef Matrix rows = view_of(array)
    cdef Py_ssize_t n_columns = rows.n_columns
    cdef Py_ssize_t height = round_up(PANEL_CELLS // n_columns + 1, TILE * LANES)
    cdef double[::1] panel = zeros(height * (n_columns + 1))
    cdef double* sums = &panel[height * n_columns]
    cdef int32_t[::1] numbers = arange(height, dtype=int32)
    cdef const Formula* formula = &measure.formula
    cdef Py_ssize_t first = 0, count, query, at
    cdef const double* values
    cdef double* target
    cdef bint finite = True
    with nogil:
        while first < rows.n_rows:
            count = min(height, rows.n_rows - first)
            read_columns(&rows, &numbers[0], count, &panel[0], height)
            for query in range(queries.shape[0]):
                values, target = &queries[query, 0], &keys[query, first]
                sum_columns(formula, values, &panel[0], height, count, n_columns, sums)
                for at in range(count if formula.key != SUM else 0):
                    sums[at] = key_of(formula, sums[at], values, &panel[at], height, n_columns)
                finite &= all_finite(sums, count)
                for at in range(count):
                    target[at] = sqrt(sums[at]) if rooted else sums[at]
            rows.cells = row_address(&rows, count)
            first += count
    return finite
