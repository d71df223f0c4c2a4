# The newest rows of a changing index, too few to repay a tree. Each gets its exact sum.
#
# A tail is searched after a tree, which has checked the queries. It never changes: one with more
# rows shares its room, and writes only beyond its last row.
#
# Uses: base/numbers, base/addresses, metric/formula, collect/first_limit, collect/collector,
# tree/zero_rows, api/searcher, api/row_block

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy

from numpy import ascontiguousarray, uint8, uint64, zeros

from knnx.core.errors import CellNotFinite


@cython.final
cdef class TailRoom:
    """Keeps each row twice: as it came, in `cells`, and as `n_columns` of float64."""
    cdef Measure measure
    cdef object cells
    cdef Py_ssize_t n_columns, n_written, cell_bytes
    cdef uint8_t[:, ::1] given
    cdef double[:, :, ::1] blocks  # [block][column][row]
    cdef uint64_t[::1] zero_rows  # of each block, under the cosine distance

    def __init__(self, Measure measure, cells, Py_ssize_t n_columns):
        cdef Py_ssize_t n_blocks = ceil_divide(len(cells), MAX_BLOCK)
        self.measure, self.cells, self.n_columns = measure, cells, n_columns
        self.given, self.cell_bytes = cells.view(uint8), cells.itemsize
        self.blocks = zeros((n_blocks, n_columns, MAX_BLOCK))
        self.zero_rows = zeros(n_blocks, uint64)

    @cython.critical_section
    cdef bint write(
        self, Py_ssize_t first, Py_ssize_t n_rows, const void* given, const double* cells
    ) noexcept:
        """False if the rows from `first` on are taken, or too few."""
        cdef Py_ssize_t row, block, place, column
        if first != self.n_written or first + n_rows > self.given.shape[0]:
            return False
        memcpy(&self.given[first, 0], given, n_rows * self.given.shape[1])
        for row in range(first, first + n_rows):
            block, place = row // MAX_BLOCK, row % MAX_BLOCK
            for column in range(self.n_columns):
                self.blocks[block, column, place] = cells[column]
            if self.measure.formula.unit_rows and is_zero_row(cells, self.n_columns):
                self.zero_rows[block] |= <uint64_t>1 << place
            cells += self.n_columns
        self.n_written += n_rows
        return True


@cython.final
cdef class Tail(Searcher):
    """The first `n_rows` of its room."""
    cdef TailRoom room
    cdef readonly Py_ssize_t n_rows, capacity

    @staticmethod
    def empty(Measure measure, cells, Py_ssize_t n_columns):
        cdef Tail tail = Tail.__new__(Tail)
        tail.room, tail.capacity = TailRoom(measure, cells, n_columns), len(cells)
        return tail

    def rows(self):
        return self.room.cells[:self.n_rows]

    def extended(self, given, as_queries):
        """A tail with these rows after its own. None if they are of another type, or lack room."""
        cdef TailRoom room = self.room
        cdef const double* cells = doubles_of(as_queries)
        cdef Py_ssize_t n_rows = len(given)
        if given.dtype != room.cells.dtype:
            return None
        if not all_finite(cells, n_rows * room.n_columns):
            raise CellNotFinite
        given = ascontiguousarray(given)
        if not room.write(self.n_rows, n_rows, address_of(given, room.cell_bytes), cells):
            return None
        cdef Tail longer = Tail.__new__(Tail)
        longer.room, longer.n_rows, longer.capacity = room, self.n_rows + n_rows, self.capacity
        return longer

    def nanoseconds_per_query(self, Py_ssize_t k):
        return self.n_rows * self.room.n_columns / 6.0


cdef int search_tail(Collector* collector, Tail tail, const double* queries) except -1:
    cdef TailRoom room = tail.room
    cdef Py_ssize_t n_rows = tail.n_rows if collector.batch.part == 0 else 0, number, at
    cdef int32_t rows[MAX_BLOCK]
    cdef const Formula* formula = &room.measure.formula
    cdef RowBlock block = RowBlock(formula, room.n_columns, NULL, MAX_BLOCK, &rows[0], 0, 0)
    cdef int32_t query
    with nogil:
        for number in range(ceil_divide(n_rows, MAX_BLOCK)):
            block.columns, block.zero_rows = &room.blocks[number, 0, 0], room.zero_rows[number]
            block.size = min(n_rows - number * MAX_BLOCK, <Py_ssize_t>MAX_BLOCK)
            for at in range(MAX_BLOCK):
                rows[at] = number * MAX_BLOCK + at
            for query in range(collector.batch.n_queries):
                scan_row_block(collector, &block, query, queries + query * room.n_columns)
    return 0
