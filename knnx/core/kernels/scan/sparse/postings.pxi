# The inverted index: for each column, the rows that store it, in order, with their values.
#
# A column that many rows store is kept whole instead, so that vectors can read it.
#
# Uses: base/memory, scan/sparse/rows, scan/sparse/keys, scan/sparse/bounds

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint32_t
from libc.string cimport memset

from knnx.core.simd cimport prefetch

cdef enum:
    TILE_ROWS = 64  # rows whose scores are filtered together
    # A column is dense if one row in this many stores it. A posting takes about as long to add as
    # this many cells of a dense column.
    DENSE_RATIO = 10
    NO_POSTINGS = 0  # where every empty column's list starts


cdef struct Posting:
    uint32_t row
    float value


cdef Posting END_OF_LIST = Posting(UINT32_MAX, 0)


cdef struct Index:
    SparseMatrix rows
    SparseFormula key_formula
    # The formula of the bounds. With an origin, cosine is bounded as half a sum of squares.
    SparseFormula formula
    RowSummary summary
    # Subtracted from rows and queries before they are bounded. That changes no difference, and
    # keeps a column such as a year from using up float32's digits.
    SparseRow origin
    # Each column has a slot in `heads`. Where most are empty, only those listed here have one.
    const int32_t* slot_columns
    Py_ssize_t n_slots
    int64_t* heads  # where a list starts; or for the n-th dense column, ~n
    Posting* postings
    Py_ssize_t n_dense, n_tiles
    float* dense  # by tile, then column, then row
    float* dense_lengths  # for each tile, at least the length of any row in the dense columns
    double* sizes
    float* float_sizes  # the same, in whole tiles
    double* min_sizes  # of each tile


cdef struct RowBuffers:
    # Room for a row that is shifted by the origin.
    int32_t* columns
    double* cells


cdef inline void lay_out_row(
    RowBuffers* buffers, const Index* index, Py_ssize_t longest, char** cursor
) noexcept nogil:
    cdef Py_ssize_t count = longest + index.origin.count if index.origin.count else 0
    buffers.columns = <int32_t*>carve(cursor, count * sizeof(int32_t))
    buffers.cells = <double*>carve(cursor, count * sizeof(double))


cdef inline SparseRow stored_row(const Index* index, Py_ssize_t number) noexcept nogil:
    return read_row(&index.rows, number, index.formula.unit_rows)


cdef inline SparseRow shifted(const Index* index, SparseRow row, RowBuffers buffers) noexcept nogil:
    if index.origin.count == 0:
        return row
    return subtract_rows(row, index.origin, buffers.columns, buffers.cells)


cdef inline Py_ssize_t slot_of(const Index* index, int32_t column) noexcept nogil:
    """-1 for a column that has none."""
    cdef Py_ssize_t first = 0, count = index.n_slots
    if index.slot_columns == NULL:
        return column
    while count > 1:
        first += (index.slot_columns[first + count // 2] <= column) * (count // 2)
        count -= count // 2
    return first if index.slot_columns[first] == column else -1


cdef inline float* dense_tile(const Index* index, Py_ssize_t tile) noexcept nogil:
    return index.dense + tile * index.n_dense * TILE_ROWS


# Threads build the index from bands of rows. Each band has a cursor for each slot, which first
# counts its cells, and then says where its next posting goes.

cdef void count_cells(
    const Index* index, Py_ssize_t start, Py_ssize_t stop, int64_t* counts, RowBuffers buffers
) noexcept nogil:
    cdef SparseRow row
    cdef Py_ssize_t number, at
    if index.origin.count == 0:
        for at in range(index.rows.starts[start], index.rows.starts[stop]):
            counts[slot_of(index, index.rows.columns[at])] += 1
        return
    for number in range(start, stop):
        row = shifted(index, stored_row(index, number), buffers)
        for at in range(row.count):
            counts[slot_of(index, row.columns[at])] += 1


cdef Py_ssize_t place_lists(Index* index, int64_t* cursors, Py_ssize_t n_bands) noexcept nogil:
    """Turn the counts into cursors, and return the number of postings."""
    cdef Py_ssize_t n_postings = NO_POSTINGS + 1, slot, band, count
    cdef int64_t* cursor
    for slot in range(index.n_slots):
        count = 0
        for band in range(n_bands):
            count += cursors[band * index.n_slots + slot]
        if count * DENSE_RATIO >= index.n_tiles * TILE_ROWS:
            index.heads[slot] = ~index.n_dense
            index.n_dense += 1
            for band in range(n_bands):
                cursors[band * index.n_slots + slot] = index.heads[slot]
        elif count:
            index.heads[slot] = n_postings
            for band in range(n_bands):
                cursor = cursors + band * index.n_slots + slot
                cursor[0], n_postings = n_postings, n_postings + cursor[0]
            n_postings += 1  # for the end of the list
        else:
            index.heads[slot] = NO_POSTINGS
    return n_postings


cdef void post_tile(
    const Index* index, Py_ssize_t tile, int64_t* cursors, RowBuffers buffers
) noexcept nogil:
    cdef float* dense = dense_tile(index, tile)
    cdef Py_ssize_t first = tile * TILE_ROWS, number, at
    cdef SparseRow stored, row
    cdef int64_t* cursor
    cdef double size
    cdef float value
    memset(dense, 0, index.n_dense * TILE_ROWS * sizeof(float))
    memset(index.float_sizes + first, 0, TILE_ROWS * sizeof(float))
    index.min_sizes[tile] = INFINITY
    for number in range(first, min(first + TILE_ROWS, index.rows.n_rows)):
        stored = stored_row(index, number)
        row = shifted(index, stored, buffers)
        size = index.sizes[number] = bounding_size(&index.formula, stored, row)
        index.float_sizes[number] = <float>size
        index.min_sizes[tile] = min(index.min_sizes[tile], size)
        for at in range(row.count):
            value = <float>posted_value(&index.formula, row.columns[at], cell_at(row, at))
            cursor = cursors + slot_of(index, row.columns[at])
            if cursor[0] < 0:
                dense[~cursor[0] * TILE_ROWS + number - first] = value
            else:
                index.postings[cursor[0]] = Posting(<uint32_t>number, value)
                prefetch(index.postings + cursor[0] + 8)
                cursor[0] += 1
    index.dense_lengths[tile] = longest_length(dense, index.n_dense)


cdef inline float longest_length(const float* tile, Py_ssize_t n_columns) noexcept nogil:
    cdef double squares[TILE_ROWS]
    cdef double largest = 0
    cdef Py_ssize_t column, row
    memset(squares, 0, sizeof(squares))
    for column in range(n_columns):
        for row in range(TILE_ROWS):
            squares[row] += <double>tile[column * TILE_ROWS + row] * tile[column * TILE_ROWS + row]
    for row in range(TILE_ROWS if n_columns else 0):
        largest = max(largest, squares[row])
    return root_rounded_up(largest)


cdef inline float root_rounded_up(double squares) noexcept nogil:
    """With room for rounding its product with another."""
    return <float>(sqrt(squares) * (1 + 4 * FLOAT_ROUNDING))


cdef void finish_index(Index* index, const int64_t* last_cursors) noexcept nogil:
    cdef const SparseMatrix* rows = &index.rows
    cdef bint all_whole = reads_whole(rows, index.formula.unit_rows)
    cdef RowSummary summary = RowSummary(
        INFINITY, 0, rows.longest + index.origin.count, all_whole, rows.all_ones
    )
    cdef Py_ssize_t at
    index.postings[NO_POSTINGS] = END_OF_LIST
    for at in range(index.n_slots):
        if index.heads[at] > NO_POSTINGS:
            index.postings[last_cursors[at]] = END_OF_LIST
    for at in range(rows.n_rows):
        summary.min_size = min(summary.min_size, index.sizes[at])
        summary.max_size = max(summary.max_size, index.sizes[at])
    index.summary = summary
