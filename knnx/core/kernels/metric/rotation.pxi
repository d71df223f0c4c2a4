# Coordinates on other axes, for bounds alone. Rows are still verified from their own cells.
#
# With z = (x - origin) * scale, a row's coordinates are y = z W in float32. The axes W are only
# nearly orthonormal. Their defect D = |W'W - I| is measured, and no singular value of W is further
# than D from 1, so some exact rotation Q has |W - Q| <= D. Each cell of y goes through at most R
# roundings of a share u, in a sum whose terms add up to at most |z| (1 + D). So, in n columns,
#     |y - z Q| <= (D + R u sqrt(n) (1 + D)) |z|.
# As Q keeps distances, two rows' coordinates are as far apart as the rows, within their two errors.
#
# Uses: base/numbers, base/matrix, metric/terms, metric/keys

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int16_t
from libc.string cimport memset

from knnx.core.simd cimport *


cdef extern from *:
    """
    enum { AXIS_PANEL = 2 * WORD_LANES };  /* axes that are summed at once */
    """
    enum:
        AXIS_PANEL

cdef enum:
    ROW_GROUP = 6  # Rows that share each load of the axes. Their sums fill 12 of 16 registers.
    TURNED_ROWS = 8 * ROW_GROUP  # at a time; they stay cached while all the axes pass

cdef const double MAX_TURNED = 1e15  # A longer z would strain float32, and has no bound.
cdef const double TURNED_UNDERFLOW = 1e-30  # above any error from products that underflow


cdef struct Rotation:
    Py_ssize_t n_columns, width  # of a row; and of its coordinates, padded to whole panels
    const double* origins
    const double* scales  # `scale`, times the effect of each column's weight
    double scale  # units of the coordinates in one unit of distance
    const float* axes  # [panel][column][axis]
    double relative_error
    # The training rows' coordinates as whole numbers, by row number, and their largest error
    int16_t* coordinates
    double row_error


cdef inline double rotation_error(Py_ssize_t n_columns, double defect) noexcept nogil:
    # One rounding for each column of a strip, one for each strip, and two on the way to z.
    cdef double n_roundings = STRIP + ceil_divide(n_columns, STRIP) + 2
    return defect + n_roundings * FLOAT_ROUNDING * sqrt(n_columns) * (1 + defect)


cdef double centre_row(
    const Rotation* rotation, const double* cells, float* centred
) noexcept nogil:
    """Fill in z, and return the error that its coordinates may have."""
    cdef Py_ssize_t n_columns = rotation.n_columns, vector, column
    cdef Doubles values, squares = splat(0)
    for vector in range(ceil_divide(n_columns, LANES)):
        column = min(vector * LANES, n_columns - LANES)  # The last overlaps the one before.
        values = subtract(load(cells + column), load(rotation.origins + column))
        values = multiply(values, load(rotation.scales + column))
        values = minimum(maximum(values, splat(-MAX_TURNED)), splat(MAX_TURNED))
        store_narrow(centred + column, values)
        squares = add(squares, multiply(values, values))
    cdef double length = sqrt(join_lanes(<Square*>NULL, squares))
    return length * rotation.relative_error + TURNED_UNDERFLOW if length < MAX_TURNED else INFINITY


cdef void turn_rows(
    const Rotation* rotation, float* centred, Py_ssize_t count, float* turned
) noexcept nogil:
    """From z to y, for up to TURNED_ROWS rows. Both arrays have room for whole groups."""
    cdef Py_ssize_t n_columns = rotation.n_columns, n_groups = ceil_divide(count, ROW_GROUP)
    cdef Py_ssize_t panel, strip, group, first, row
    cdef Py_ssize_t n_unused = n_groups * ROW_GROUP - count
    memset(centred + count * n_columns, 0, n_unused * n_columns * sizeof(float))
    memset(turned, 0, n_groups * ROW_GROUP * rotation.width * sizeof(float))
    for panel in range(rotation.width // AXIS_PANEL):
        for strip in range(ceil_divide(n_columns, STRIP)):
            first = strip * STRIP
            for group in range(n_groups):
                row = group * ROW_GROUP
                add_strip(
                    rotation, centred + row * n_columns + first,
                    rotation.axes + (panel * n_columns + first) * AXIS_PANEL,
                    min(n_columns - first, STRIP),
                    turned + row * rotation.width + panel * AXIS_PANEL,
                )


cdef inline void add_strip(
    const Rotation* rotation, const float* centred, const float* axes, Py_ssize_t n_cells,
    float* turned,
) noexcept nogil:
    """Add some columns' products to one panel of a group's coordinates."""
    cdef Floats sums[2 * ROW_GROUP]
    cdef Floats front, back, cell
    cdef float* target
    cdef Py_ssize_t stride = rotation.n_columns, column, row, at
    for at in range(2 * ROW_GROUP):
        sums[at] = splat_float(0)
    for column in range(n_cells):
        front, back = load_floats(axes), load_floats(axes + WORD_LANES)
        axes += AXIS_PANEL
        for row in range(ROW_GROUP):
            cell = splat_float(centred[row * stride + column])
            sums[2 * row] = multiply_add(cell, front, sums[2 * row])
            sums[2 * row + 1] = multiply_add(cell, back, sums[2 * row + 1])
    for at in range(2 * ROW_GROUP):
        target = turned + at // 2 * rotation.width + at % 2 * WORD_LANES
        store_floats(target, multiply_add(sums[at], splat_float(1), load_floats(target)))
