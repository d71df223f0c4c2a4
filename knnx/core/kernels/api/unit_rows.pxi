# Rows of length one, for the cosine distance.
#
# Uses: base/matrix

from libc.string cimport memcpy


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
