# A matrix product in which each row's bits depend on that row alone, which BLAS does not promise.

from numpy import zeros

cdef enum:
    PROJECTED_ROWS = 8  # Each row of the matrix is read once for this many.


def project(const double[:, ::1] rows, const double[:, ::1] matrix):
    """`rows @ matrix`, with the products added left to right."""
    cdef double[:, ::1] products = zeros((rows.shape[0], matrix.shape[1]))
    cdef Py_ssize_t first = 0, row, column
    with nogil:
        while first < rows.shape[0]:
            for column in range(rows.shape[1]):
                for row in range(first, min(first + PROJECTED_ROWS, rows.shape[0])):
                    add_multiple(
                        &products[row, 0], rows[row, column], &matrix[column, 0], matrix.shape[1]
                    )
            first += PROJECTED_ROWS
    return products.base


cdef inline void add_multiple(
    double* sums, double factor, const double* values, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(count):
        sums[at] += factor * values[at]
