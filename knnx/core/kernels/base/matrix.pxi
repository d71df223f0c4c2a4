# Dense rows in their own cell type, and the ways to read them as float64.
#
# Uses: base/numbers, base/cells

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport ldexp, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memset

from knnx.core.simd cimport *

cdef enum:
    # Long rows are read in strips of this many columns, so that buffers fit on the stack.
    STRIP = 128
    MAX_STRIP = STRIP + 8  # The last strip takes a few more, rather than leave less than a vector.
    LENGTH_SUMS = 8  # partial sums of a row's squares: as many on every target, for the same bits


cdef struct Matrix:
    char* cells  # row by row
    CellType cell_type
    Py_ssize_t cell_bytes, n_rows, n_columns
    # For the cosine distance, each row is divided by its length as it is read.
    bint as_unit_rows
    double* lengths  # Where one is not above 0, or this is NULL, it is computed each time.


cdef struct Row:
    const char* cells
    double scale, length  # A unit row's cell is read as cell * scale / length.


cdef Matrix view_of(array) except *:
    """The caller keeps `array` alive. It is 2-D, row-major, aligned and in native byte order."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    try:
        return Matrix(
            <char*>view.buf, CELL_TYPES[array.dtype.char], view.itemsize, view.shape[0],
            view.shape[1], False, NULL,
        )
    finally:
        PyBuffer_Release(&view)


cdef inline Py_ssize_t row_bytes(const Matrix* matrix) noexcept nogil:
    return matrix.n_columns * matrix.cell_bytes


cdef inline char* row_address(const Matrix* matrix, Py_ssize_t number) noexcept nogil:
    return matrix.cells + number * row_bytes(matrix)


cdef inline Row row_at(const Matrix* matrix, Py_ssize_t number) noexcept nogil:
    cdef Row row = Row(row_address(matrix, number), 1, 1)
    if not matrix.as_unit_rows:
        return row
    if matrix.lengths != NULL and matrix.lengths[number] > 0:
        row.length = matrix.lengths[number]
        return row
    return measured_row(matrix, number)


cdef inline Row measured_row(const Matrix* matrix, Py_ssize_t number) noexcept nogil:
    cdef double squares = sum_of_squares(matrix, number, 1)
    if 1e-200 < squares < 1e200:
        return Row(row_address(matrix, number), 1, sqrt(squares))
    # A power of two brings the squares into range, and rounds nothing that matters.
    return scaled_row(matrix, number, ldexp(1, -580 if squares > 1 else 700))


cdef Row scaled_row(const Matrix* matrix, Py_ssize_t number, double scale) noexcept nogil:
    return Row(row_address(matrix, number), scale, sqrt(sum_of_squares(matrix, number, scale)))


cdef inline double sum_of_squares(
    const Matrix* matrix, Py_ssize_t number, double scale
) noexcept nogil:
    cdef const char* row = row_address(matrix, number)
    cdef double buffer[MAX_STRIP]
    cdef double sums[LENGTH_SUMS]
    cdef Doubles totals[LENGTH_SUMS]
    cdef Doubles scaled
    cdef const double* cells = NULL
    cdef double total = 0
    cdef Py_ssize_t first = 0, width, at, _
    for at in range(LENGTH_SUMS // LANES):
        totals[at] = splat(0)
    while first < matrix.n_columns:
        width = strip_width(matrix.n_columns, first)
        cells = read_stored_cells(matrix, row, first, width, buffer)
        for _ in range(width // LENGTH_SUMS):
            for at in range(LENGTH_SUMS // LANES):
                scaled = multiply(load(cells + at * LANES), splat(scale))
                totals[at] = add(totals[at], multiply(scaled, scaled))
            cells += LENGTH_SUMS
        first += width
    for at in range(LENGTH_SUMS // LANES):
        store(sums + at * LANES, totals[at])
    for at in range(LENGTH_SUMS):
        if at < matrix.n_columns % LENGTH_SUMS:  # the end of the last strip
            sums[at] += (cells[at] * scale) * (cells[at] * scale)
        total += sums[at]
    return total


cdef inline Py_ssize_t strip_width(Py_ssize_t n_columns, Py_ssize_t first) noexcept nogil:
    return n_columns - first if n_columns - first <= MAX_STRIP else STRIP


cdef inline bint is_read_in_place(const Matrix* matrix) noexcept nogil:
    return matrix.cell_type == FLOAT64 and not matrix.as_unit_rows


cdef inline const double* read_stored_cells(
    const Matrix* matrix, const char* row, Py_ssize_t first, Py_ssize_t count, double* buffer
) noexcept nogil:
    """Some of a row's cells: in place if they are float64, and otherwise in `buffer`."""
    if matrix.cell_type == FLOAT64:
        return <const double*>row + first
    widen_cells(matrix.cell_type, row + first * matrix.cell_bytes, NULL, count, buffer)
    return buffer


cdef inline const double* read_cells(
    const Matrix* matrix, Row row, Py_ssize_t first, Py_ssize_t count, double* buffer
) noexcept nogil:
    """As `read_stored_cells`, but a unit row's are divided by its length."""
    cdef const double* cells = read_stored_cells(matrix, row.cells, first, count, buffer)
    if not matrix.as_unit_rows or row.length == 0:  # A zero row stays zero.
        return cells
    divide_cells(cells, count, row, buffer)
    return buffer


cdef void divide_cells(
    const double* cells, Py_ssize_t count, Row row, double* target
) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(count):
        target[at] = cells[at] * row.scale / row.length


cdef inline const double* read_row(
    const Matrix* matrix, Py_ssize_t number, double* buffer
) noexcept nogil:
    return read_cells(matrix, row_at(matrix, number), 0, matrix.n_columns, buffer)


cdef void read_column(
    const Matrix* matrix, const int32_t* numbers, Py_ssize_t count, Py_ssize_t column,
    double* target,
) noexcept nogil:
    """One column of the rows with these numbers. Unit rows must not be zero rows."""
    cdef Py_ssize_t places[STRIP]
    cdef Py_ssize_t done = 0, size, at
    cdef Row row
    while done < count:
        size = min(count - done, STRIP)
        for at in range(size):
            places[at] = numbers[done + at] * matrix.n_columns + column
        widen_cells(matrix.cell_type, matrix.cells, places, size, target + done)
        done += size
    if matrix.as_unit_rows:
        for at in range(count):
            row = row_at(matrix, numbers[at])
            target[at] = target[at] * row.scale / row.length


cdef inline void read_strips(
    const Matrix* matrix, const Row* rows, Py_ssize_t first, Py_ssize_t width, double* buffer,
    const double** strips,
) noexcept nogil:
    """The same strip of LANES rows. `buffer` has room for LANES of the widest strips."""
    cdef Py_ssize_t lane
    for lane in range(LANES):
        strips[lane] = read_cells(matrix, rows[lane], first, width, buffer + lane * MAX_STRIP)


cdef inline void transpose_strips(
    const double** strips, Py_ssize_t width, double* target, Py_ssize_t stride
) noexcept nogil:
    """Store LANES rows as one vector for each column."""
    cdef Doubles square[LANES]
    cdef Py_ssize_t column, lane, step
    if width < LANES:
        for column in range(width):
            for lane in range(LANES):
                target[column * stride + lane] = strips[lane][column]
        return
    for step in range(ceil_divide(width, LANES)):
        column = min(step * LANES, width - LANES)  # The last step overlaps the one before.
        for lane in range(LANES):
            square[lane] = load(strips[lane] + column)
        transpose(square)
        for lane in range(LANES):
            store(target + (column + lane) * stride, square[lane])


cdef void read_columns(
    const Matrix* matrix, const int32_t* numbers, Py_ssize_t count, double* target,
    Py_ssize_t stride,
) noexcept nogil:
    """Copy the rows with these numbers, column by column. The last repeats to fill its vector."""
    cdef Row rows[LANES]
    cdef const double* strips[LANES]
    cdef double buffer[LANES * MAX_STRIP]
    cdef Py_ssize_t vector, lane, first, width, number
    for vector in range(ceil_divide(count, LANES)):
        if is_read_in_place(matrix):  # For short rows, the strips' overhead would dominate.
            for lane in range(LANES):
                number = numbers[min(vector * LANES + lane, count - 1)]
                strips[lane] = <const double*>row_address(matrix, number)
            transpose_strips(strips, matrix.n_columns, target + vector * LANES, stride)
            continue
        for lane in range(LANES):
            rows[lane] = row_at(matrix, numbers[min(vector * LANES + lane, count - 1)])
        first = 0
        while first < matrix.n_columns:
            width = strip_width(matrix.n_columns, first)
            read_strips(matrix, rows, first, width, buffer, strips)
            transpose_strips(strips, width, target + first * stride + vector * LANES, stride)
            first += width


cdef inline void prefetch_rows(
    const Matrix* matrix, const int32_t* numbers, Py_ssize_t count
) noexcept nogil:
    """Ask for both ends of each row; the hardware follows long rows by itself."""
    cdef Py_ssize_t at
    for at in range(count):
        prefetch(row_address(matrix, numbers[at]))
        prefetch(row_address(matrix, numbers[at] + 1) - 1)
