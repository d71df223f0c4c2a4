# An extent is the lowest value of each column, followed by the highest.

cdef enum:
    MIN_STRIP = 64  # cells; shorter loops spend their time on entry and exit


cdef inline void empty_extent(double* extent, Py_ssize_t n_columns) noexcept nogil:
    cdef Py_ssize_t column
    for column in range(n_columns):
        extent[column] = INFINITY
        extent[n_columns + column] = -INFINITY


cdef inline void widen(double* extent, const double* other, Py_ssize_t n_columns) noexcept nogil:
    cdef Py_ssize_t column
    for column in range(n_columns):
        extent[column] = min(extent[column], other[column])
    for column in range(n_columns, 2 * n_columns):
        extent[column] = max(extent[column], other[column])


cdef inline void widen_by_column(
    double* extent, Py_ssize_t n_columns, const double* values, Py_ssize_t count
) noexcept nogil:
    """Widen the extent's first column by whole vectors of values."""
    cdef Doubles lowest = splat(extent[0]), highest = splat(extent[n_columns])
    cdef double lows[LANES]
    cdef double highs[LANES]
    cdef Py_ssize_t vector, lane
    for vector in range(round_up(count, LANES) // LANES):
        lowest = minimum(lowest, load(values + vector * LANES))
        highest = maximum(highest, load(values + vector * LANES))
    store(lows, lowest)
    store(highs, highest)
    for lane in range(1, LANES):
        lows[0] = min(lows[0], lows[lane])
        highs[0] = max(highs[0], highs[lane])
    extent[0] = lows[0]
    extent[n_columns] = highs[0]


cdef inline bint widen_by_cells(
    Rows rows, Py_ssize_t row, Py_ssize_t count, double* lows, double* highs
) noexcept nogil:
    """Take in `count` cells from the start of `row` on. False if one is not finite."""
    cdef int64_t faults = 0
    cdef double value
    cdef Py_ssize_t at
    for at in range(count):
        value = cell(rows, row, at)
        lows[at] = min(lows[at], value)
        highs[at] = max(highs[at], value)
        faults |= value - value != 0
    return faults == 0


cdef bint measure_rows(
    Rows rows, Py_ssize_t start, Py_ssize_t stop, double* extent
) noexcept nogil:
    """Set the extent of some rows. False if a cell is not finite."""
    cdef Py_ssize_t n_columns = rows.n_columns, at
    cdef double strip[4 * MIN_STRIP]
    # Short rows are read several at a time, as one strip, and folded afterwards.
    cdef Py_ssize_t height = (MIN_STRIP + n_columns - 1) // n_columns, width = height * n_columns
    cdef double* lows = extent if height == 1 else strip
    cdef bint finite = True
    empty_extent(extent, n_columns)
    empty_extent(lows, width)
    while start < stop:
        finite &= widen_by_cells(
            rows, start, min(height, stop - start) * n_columns, lows, lows + width
        )
        start += height
    if height > 1:
        for at in range(width):
            extent[at % n_columns] = min(extent[at % n_columns], strip[at])
        extent += n_columns
        for at in range(width):
            extent[at % n_columns] = max(extent[at % n_columns], strip[width + at])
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
