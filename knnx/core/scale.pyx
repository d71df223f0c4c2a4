"""Take each cell x to `(x - low) / span * width + base`, in one pass and in float64.

`terms` holds the rows low, span, width and base, with one entry for each of the table's columns.
The inner loops run along memory and have no branch, so that the compiler vectorises them.
"""

from cython cimport floating


cdef inline double scaled(double x, const double[:, ::1] terms, Py_ssize_t column) noexcept nogil:
    return (x - terms[0, column]) / terms[1, column] * terms[2, column] + terms[3, column]


def rescale_rows(const floating[:, ::1] rows, floating[:, ::1] out, const double[:, ::1] terms):
    cdef Py_ssize_t row, column
    with nogil:
        for row in range(rows.shape[0]):
            for column in range(rows.shape[1]):
                out[row, column] = <floating>scaled(rows[row, column], terms, column)


def rescale_columns(
    const floating[:, ::1] columns, floating[:, ::1] out, const double[:, ::1] terms
):
    """As `rescale_rows`, for the transpose of a column-major table."""
    cdef Py_ssize_t row, column
    with nogil:
        for column in range(columns.shape[0]):
            for row in range(columns.shape[1]):
                out[column, row] = <floating>scaled(columns[column, row], terms, column)
