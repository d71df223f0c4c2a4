# A tree's rows on other axes, from which a rotated tree is built for one job.
#
# Uses: base/numbers, base/matrix, metric/terms, metric/formula, metric/rotation, scan/coded/grid,
# tree/storage

cimport cython
from libc.math cimport sqrt
from libc.stdint cimport INT16_MAX, int16_t

from knnx.core.simd cimport *

from numpy import ascontiguousarray, empty, eye, float32, int16, pad, zeros
from numpy.linalg import norm


@cython.final
cdef class Axes:
    """`axes` has a column for each, and is nearly orthonormal: the further off, the looser the
    bounds. Coordinates are `scale` times distances, and should fit int16.

    `stage_stops` lists the columns at which all but the last stage end. The stages within
    the first `n_fine` columns get fine codes, and the others bytes.
    """
    cdef Rotation rotation
    cdef object owners, stage_stops
    cdef Py_ssize_t n_fine
    cdef readonly object coordinates

    def __init__(
        self, Measure measure, Py_ssize_t n_rows, const double[::1] origins, axes, double scale,
        stage_stops, Py_ssize_t n_fine,
    ):
        cdef Py_ssize_t n_columns = len(axes), width = round_up(n_columns, AXIS_PANEL), column
        rounded = axes.astype(float32).astype(float)
        cdef double defect = norm(rounded.T @ rounded - eye(n_columns))
        padded = pad(rounded, [(0, 0), (0, width - n_columns)]).reshape(n_columns, -1, AXIS_PANEL)
        cdef float[:, :, ::1] panels = ascontiguousarray(padded.swapaxes(0, 1), float32)
        cdef double[::1] scales = empty(n_columns)
        for column in range(n_columns):
            scales[column] = scale * scale_of(&measure.formula, column)
        self.coordinates = zeros((n_rows, n_columns), int16)
        cdef int16_t[:, ::1] coordinates = self.coordinates
        self.owners, self.stage_stops = (origins, scales, panels), stage_stops
        self.n_fine = n_fine
        self.rotation = Rotation(
            n_columns, width, &origins[0], &scales[0], scale, &panels[0, 0, 0],
            rotation_error(n_columns, defect), &coordinates[0, 0], 0,
        )

    @property
    def row_error(self):
        """Of the worst row's coordinates. Whoever calls `turn` sets it."""
        return self.rotation.row_error

    @row_error.setter
    def row_error(self, double error):
        self.rotation.row_error = error


cdef double turn_stored_rows(
    const Rotation* rotation, const Storage* tree, Py_ssize_t start, Py_ssize_t stop
) except -1:
    """Set the coordinates of the rows at these positions, and return their largest error."""
    cdef Py_ssize_t n_columns = tree.n_columns, count, at
    cdef double[::1] buffer = empty(n_columns)
    cdef float[:, ::1] centred = empty((TURNED_ROWS, n_columns), float32)
    cdef float[:, ::1] turned = empty((TURNED_ROWS, rotation.width), float32)
    cdef double errors[TURNED_ROWS]
    cdef const double* cells
    cdef int16_t* target
    cdef double largest = 0
    with nogil:
        while start < stop:
            count = min(stop - start, TURNED_ROWS)
            for at in range(count):
                cells = read_row(&tree.rows, stored_number(tree, start + at), &buffer[0])
                errors[at] = centre_row(rotation, cells, &centred[at, 0])
            turn_rows(rotation, &centred[0, 0], count, &turned[0, 0])
            for at in range(count):
                target = rotation.coordinates + tree.order[start + at] * n_columns
                errors[at] += round_coordinates(&turned[at, 0], n_columns, &buffer[0], target)
                largest = max(largest, errors[at])
            start += count
    return largest


cdef double round_coordinates(
    const float* turned, Py_ssize_t n_columns, double* buffer, int16_t* target
) noexcept nogil:
    """Returns at least the distance by which that moved the row."""
    cdef Doubles values, rounded, squares = splat(0)
    cdef Py_ssize_t vector, column
    for vector in range(ceil_divide(n_columns, LANES)):
        column = min(vector * LANES, n_columns - LANES)  # The last overlaps the one before.
        values = load_narrow(turned + column)
        rounded = nearest_code(values, -INT16_MAX, INT16_MAX)
        store(buffer + column, rounded)
        squares = add_term(<Square*>NULL, squares, subtract(values, rounded), NULL, 0)
    for column in range(n_columns):
        target[column] = <int16_t>buffer[column]
    return sqrt(join_lanes(<Square*>NULL, squares))
