# An extent is the lowest value of each column, followed by the highest.
#
# Uses: base/numbers, base/matrix

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from knnx.core.simd cimport *

cdef enum:
    MIN_LOOP = 64  # cells; shorter loops spend their time on entry and exit


cdef inline void empty_extent(double* extent, Py_ssize_t n_columns) noexcept nogil:
    cdef Py_ssize_t column
    for column in range(n_columns):
        extent[column] = INFINITY
        extent[n_columns + column] = -INFINITY


cdef inline void extend_by_extent(
    double* extent, const double* other, Py_ssize_t n_columns
) noexcept nogil:
    cdef Py_ssize_t column
    for column in range(n_columns):
        extent[column] = min(extent[column], other[column])
    for column in range(n_columns, 2 * n_columns):
        extent[column] = max(extent[column], other[column])


cdef inline void extend_by_columns(
    double* extent, Py_ssize_t n_columns, const double* columns, Py_ssize_t stride,
    Py_ssize_t n_rows,
) noexcept nogil:
    """Take in rows that are stored column by column, in whole vectors."""
    cdef Doubles lowest, highest
    cdef double lows[LANES]
    cdef double highs[LANES]
    cdef Py_ssize_t column, vector, lane
    for column in range(n_columns):
        lowest, highest = splat(extent[column]), splat(extent[n_columns + column])
        for vector in range(ceil_divide(n_rows, LANES)):
            lowest = minimum(lowest, load(columns + vector * LANES))
            highest = maximum(highest, load(columns + vector * LANES))
        store(lows, lowest)
        store(highs, highest)
        for lane in range(1, LANES):
            lows[0] = min(lows[0], lows[lane])
            highs[0] = max(highs[0], highs[lane])
        extent[column], extent[n_columns + column] = lows[0], highs[0]
        columns += stride


cdef inline bint extend_by_cells(
    double* extent, Py_ssize_t n_columns, const Matrix* matrix, Row row, Py_ssize_t count
) noexcept nogil:
    """Take in `count` cells from the start of `row` on. False if one is not finite."""
    cdef double buffer[MAX_STRIP]
    cdef const double* cells
    cdef int64_t faults = 0
    cdef Py_ssize_t first = 0, width, at
    cdef double value
    while first < count:
        width = strip_width(count, first)
        cells = read_cells(matrix, row, first, width, buffer)
        for at in range(width):
            value = cells[at]
            extent[first + at] = min(extent[first + at], value)
            extent[n_columns + first + at] = max(extent[n_columns + first + at], value)
            faults |= value - value != 0
        first += width
    return faults == 0


cdef bint measure_extent(
    const Matrix* matrix, Py_ssize_t start, Py_ssize_t stop, double* extent
) noexcept nogil:
    """Set the extent of some rows. False if a cell is not finite."""
    # Short rows are read several at a time, as one long row, whose extent is folded afterwards.
    cdef Py_ssize_t n_columns = matrix.n_columns, at
    cdef Py_ssize_t height = 1 if matrix.as_unit_rows else ceil_divide(MIN_LOOP, n_columns)
    cdef Py_ssize_t width = height * n_columns
    cdef double unfolded[4 * MIN_LOOP]
    cdef double* target = extent if height == 1 else unfolded
    cdef bint finite = True
    empty_extent(extent, n_columns)
    empty_extent(target, width)
    while start < stop:
        finite &= extend_by_cells(
            target, width, matrix, row_at(matrix, start), min(height, stop - start) * n_columns
        )
        start += height
    if height > 1:
        for at in range(width):
            extent[at % n_columns] = min(extent[at % n_columns], unfolded[at])
        extent += n_columns
        for at in range(width):
            extent[at % n_columns] = max(extent[at % n_columns], unfolded[width + at])
    return finite


cdef inline double extreme(
    const double[:, :, ::1] extents, Py_ssize_t side, Py_ssize_t column
) noexcept nogil:
    """The lowest (side 0) or highest (side 1) value that any extent gives a column."""
    cdef double sign = 1 if side else -1, most = -INFINITY
    cdef Py_ssize_t at
    for at in range(extents.shape[0]):
        most = max(most, sign * extents[at, side, column])
    return sign * most
