# Rows in compressed sparse row form: each lists the columns that are not 0, in rising order.
#
# Uses: base/numbers

cimport cython
from libc.math cimport floor, ldexp, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t

from knnx.core.simd cimport prefetch

from knnx.core.errors import CellNotFinite

cdef enum:
    LENGTH_SUMS = 8  # partial sums of a row's squares, as in base/matrix.pxi, for the same bits


cdef struct SparseMatrix:
    const int64_t* starts  # of each row among the stored cells, and then their number
    const int32_t* columns
    const char* cells  # float32 or float64
    Py_ssize_t cell_bytes, n_rows, n_columns
    Py_ssize_t longest  # the most cells in one row
    bint all_whole, all_ones  # what the stored cells are


cdef struct SparseRow:
    Py_ssize_t count
    const int32_t* columns
    const char* cells
    Py_ssize_t cell_bytes
    # A unit row's cells are multiplied and divided by these as they are read. Others have length 0.
    double scale, length


@cython.final
cdef class SparseRows:
    """A checked `SparseMatrix` of float32 or float64 cells. It keeps the arrays alive."""
    cdef SparseMatrix matrix
    cdef tuple arrays

    def __init__(
        self, const int64_t[::1] starts, const int32_t[::1] columns, cells, Py_ssize_t n_columns
    ):
        cdef const uint8_t[::1] cell_bytes = cells.view("B")
        cdef SparseMatrix* matrix = &self.matrix
        cdef Py_ssize_t n_cells = min(len(columns), len(cells))
        cdef bint is_valid, is_finite
        self.arrays = starts, columns, cell_bytes
        self.matrix = SparseMatrix(
            &starts[0], NULL, NULL, cells.itemsize, len(starts) - 1, n_columns, 0, True, True
        )
        if n_cells:
            matrix.columns, matrix.cells = &columns[0], <const char*>&cell_bytes[0]
        with nogil:
            is_valid = survey_columns(matrix, n_cells)
            if matrix.cell_bytes == sizeof(float):
                is_finite = survey_cells(matrix, <const float*>matrix.cells, n_cells)
            else:
                is_finite = survey_cells(matrix, <const double*>matrix.cells, n_cells)
        if not is_valid:
            raise ValueError(
                "The sparse matrix is damaged: its indices are out of range or out of order."
            )
        if not is_finite:
            raise CellNotFinite

    def __len__(self):
        return self.matrix.n_rows


cdef bint survey_columns(SparseMatrix* matrix, Py_ssize_t n_cells) noexcept nogil:
    """Find the longest row. False unless each row's columns rise, and all are in range."""
    cdef const int32_t* columns = matrix.columns
    cdef Py_ssize_t n_falls = 0, row, start, stop, at
    if matrix.starts[0] != 0 or matrix.starts[matrix.n_rows] != n_cells:
        return False
    for at in range(1, n_cells):
        n_falls += columns[at] <= columns[at - 1]
    for row in range(matrix.n_rows):
        start, stop = matrix.starts[row], matrix.starts[row + 1]
        if not start <= stop <= n_cells:
            return False
        if start < stop:
            if columns[start] < 0 or columns[stop - 1] >= matrix.n_columns:
                return False
            if start > 0:  # Columns may fall only between rows.
                n_falls -= columns[start] <= columns[start - 1]
        matrix.longest = max(matrix.longest, stop - start)
    return n_falls == 0


cdef bint survey_cells(
    SparseMatrix* matrix, const cython.floating* cells, Py_ssize_t n_cells
) noexcept nogil:
    """False unless all are finite."""
    cdef int faults = 0, fractions = 0, others = 0
    cdef Py_ssize_t at
    for at in range(n_cells):
        faults |= cells[at] - cells[at] != 0
        others |= cells[at] != 1
    for at in range(n_cells if others else 0):
        if cells[at] != floor(cells[at]):
            fractions = 1
            break
    matrix.all_whole, matrix.all_ones = not fractions, not others
    return not faults


cdef inline SparseRow read_row(
    const SparseMatrix* matrix, Py_ssize_t number, bint as_unit_row
) noexcept nogil:
    cdef Py_ssize_t start = matrix.starts[number]
    cdef SparseRow row = SparseRow(
        matrix.starts[number + 1] - start, matrix.columns + start,
        matrix.cells + start * matrix.cell_bytes, matrix.cell_bytes, 1, 0,
    )
    cdef double squares
    if as_unit_row:
        squares = sum_of_squares(row)
        if not 1e-200 < squares < 1e200:
            # A power of two brings the squares into range, and rounds nothing that matters.
            row.scale, row.length = ldexp(1, -580 if squares > 1 else 700), 1
            squares = sum_of_squares(row)
        row.length = sqrt(squares)
    return row


cdef inline Py_ssize_t mean_count(const SparseMatrix* matrix) noexcept nogil:
    """The number of cells that a row stores, on average."""
    return matrix.starts[matrix.n_rows] // matrix.n_rows


cdef inline bint reads_whole(const SparseMatrix* matrix, bint as_unit_rows) noexcept nogil:
    """Whether every cell is read as a whole number."""
    return matrix.longest <= 1 if as_unit_rows else matrix.all_whole


cdef inline double cell_at(SparseRow row, Py_ssize_t at) noexcept nogil:
    cdef double cell
    if row.cell_bytes == sizeof(float):
        cell = (<const float*>row.cells)[at]
    else:
        cell = (<const double*>row.cells)[at]
    return cell * row.scale / row.length if row.length else cell


cdef inline double sum_of_squares(SparseRow row) noexcept nogil:
    cdef double sums[LENGTH_SUMS]
    cdef Py_ssize_t at
    for at in range(LENGTH_SUMS):
        sums[at] = 0
    for at in range(row.count):
        sums[<size_t>row.columns[at] % LENGTH_SUMS] += cell_at(row, at) * cell_at(row, at)
    for at in range(1, LENGTH_SUMS):
        sums[0] += sums[at]
    return sums[0]


cdef inline void prefetch_row(const SparseMatrix* matrix, Py_ssize_t number) noexcept nogil:
    cdef Py_ssize_t end, at
    for end in range(2):
        at = matrix.starts[number + end]
        prefetch(matrix.columns + at)
        prefetch(matrix.cells + at * matrix.cell_bytes)


cdef struct Merge:
    # Two rows read together, through each column that either of them stores.
    Py_ssize_t n_left, n_right  # cells read so far
    int32_t column
    double left, right  # the column's cells
    bint is_shared


cdef inline bint next_column(Merge* merge, SparseRow left, SparseRow right) noexcept nogil:
    """False at the end. Which row comes next is unpredictable, so it is chosen by arithmetic."""
    cdef bint from_left = merge.n_left < left.count, from_right = merge.n_right < right.count
    cdef int32_t left_column, right_column
    if from_left and from_right:
        left_column, right_column = left.columns[merge.n_left], right.columns[merge.n_right]
        from_left, from_right = left_column <= right_column, right_column <= left_column
        merge.column = min(left_column, right_column)
        merge.left = from_bits(bits_of(cell_at(left, merge.n_left)) & -<int64_t>from_left)
        merge.right = from_bits(bits_of(cell_at(right, merge.n_right)) & -<int64_t>from_right)
    elif from_left:
        merge.column = left.columns[merge.n_left]
        merge.left, merge.right = cell_at(left, merge.n_left), 0
    elif from_right:
        merge.column = right.columns[merge.n_right]
        merge.left, merge.right = 0, cell_at(right, merge.n_right)
    else:
        return False
    merge.is_shared = from_left & from_right
    merge.n_left += from_left
    merge.n_right += from_right
    return True


cdef SparseRow subtract_rows(
    SparseRow left, SparseRow right, int32_t* columns, double* cells
) noexcept nogil:
    """Into `columns` and `cells`, which have room for both rows."""
    cdef Merge merge = Merge(0, 0, 0, 0, 0, False)
    cdef Py_ssize_t count = 0
    while next_column(&merge, left, right):
        columns[count], cells[count] = merge.column, merge.left - merge.right
        count += cells[count] != 0
    return SparseRow(count, columns, <char*>cells, sizeof(double), 1, 0)
