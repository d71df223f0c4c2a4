# Rows of length one, for the cosine distance.
#
# Uses: base/matrix, tree/zero_rows

from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from numpy import uint8, zeros


def normalize(array, double[:, ::1] units):
    """A zero row stays zero, and a row with a cell that is not finite gets a NaN."""
    cdef Matrix rows = view_of(array)
    cdef Py_ssize_t row
    cdef const double* cells
    rows.as_unit_rows = True
    with nogil:
        for row in range(rows.n_rows):
            cells = read_row(&rows, row, &units[row, 0])
            if cells != &units[row, 0]:
                memcpy(&units[row, 0], cells, rows.n_columns * sizeof(double))


def measure_lengths(array, double[::1] lengths):
    """Each row's length, or -1 for a row that must be scaled before it can be measured."""
    cdef Matrix rows = view_of(array)
    cdef Py_ssize_t number
    cdef Row row
    with nogil:
        for number in range(rows.n_rows):
            row = measured_row(&rows, number)
            lengths[number] = row.length if row.scale == 1 or row.length == 0 else -1


def is_zero(const double[:, ::1] units):
    """A flag for each row."""
    cdef uint8_t[::1] flags = zeros(units.shape[0], uint8)
    cdef Py_ssize_t row
    with nogil:
        for row in range(units.shape[0]):
            flags[row] = is_zero_row(&units[row, 0], units.shape[1])
    return flags.base.view(bool)
