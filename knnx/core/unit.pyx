"""Rows of length one, for the cosine distance. Built once, so every target gets the same bits."""

from cython cimport floating
from libc.math cimport fabs, sqrt

cdef enum:
    CHAINS = 8  # independent running values, to hide the latency of each step


def normalize(const floating[:, ::1] rows, double[:, ::1] units):
    """A zero row stays zero, and a row with a cell that is not finite gets a NaN."""
    cdef Py_ssize_t row
    with nogil:
        for row in range(rows.shape[0]):
            normalize_row(&rows[row, 0], &units[row, 0], rows.shape[1])


cdef void normalize_row(const floating* row, double* unit, Py_ssize_t count) noexcept nogil:
    # Dividing by the largest cell keeps the squares in range, and makes multiples of a row equal.
    cdef double largest = largest_magnitude(row, count)
    cdef double divisor = largest if largest > 0 else 1
    cdef Py_ssize_t at
    for at in range(count):
        unit[at] = row[at] / divisor
    cdef double squares = sum_of_squares(unit, count)
    cdef double factor = 1 / sqrt(squares) if squares > 0 else 1
    for at in range(count):
        unit[at] *= factor


cdef double largest_magnitude(const floating* row, Py_ssize_t count) noexcept nogil:
    cdef double[CHAINS] largest = [0] * 8
    cdef Py_ssize_t at, _
    for _ in range(count // CHAINS):
        for at in range(CHAINS):
            largest[at] = max(largest[at], fabs(row[at]))
        row += CHAINS
    for at in range(count % CHAINS):
        largest[at] = max(largest[at], fabs(row[at]))
    for at in range(1, CHAINS):
        largest[0] = max(largest[0], largest[at])
    return largest[0]


cdef double sum_of_squares(const double* row, Py_ssize_t count) noexcept nogil:
    cdef double[CHAINS] sums = [0] * 8
    cdef Py_ssize_t at, _
    for _ in range(count // CHAINS):
        for at in range(CHAINS):
            sums[at] += row[at] * row[at]
        row += CHAINS
    for at in range(count % CHAINS):
        sums[at] += row[at] * row[at]
    for at in range(1, CHAINS):
        sums[0] += sums[at]
    return sums[0]
