# The newest rows of a changing index, too few to repay a tree. Each gets its exact sum.
#
# A tail is searched after a tree, which has checked the queries, and with a mask until it is full.
# Rows that are being written are in no mask yet, so a search may run meanwhile.
#
# Uses: base/numbers, base/addresses, base/checkpoint, metric/terms, metric/formula, metric/keys,
# metric/sums, collect/first_limit, collect/collector, tree/zero_rows, api/searcher

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy

from knnx.core.simd cimport lowest_bit

from numpy import ascontiguousarray, uint8, uint64, zeros

from knnx.core.errors import CellNotFinite, KeyOverflow


@cython.final
cdef class Tail(Searcher):
    """Keeps each row twice: as it was given, and transformed into `n_columns` of float64."""
    cdef Measure measure
    cdef readonly Py_ssize_t capacity
    cdef Py_ssize_t n_columns, n_written, given_cell_bytes
    cdef uint8_t[:, ::1] given
    cdef double[:, :, ::1] blocks  # [block][column][row]
    cdef uint64_t[::1] zero_rows  # of each block, under the cosine distance

    def __init__(self, Measure measure, given, Py_ssize_t n_columns):
        cdef Py_ssize_t n_blocks = ceil_divide(len(given), MAX_BLOCK)
        self.measure, self.capacity, self.n_columns = measure, len(given), n_columns
        self.given, self.given_cell_bytes = given.view(uint8), given.itemsize
        self.blocks = zeros((n_blocks, n_columns, MAX_BLOCK))
        self.zero_rows = zeros(n_blocks, uint64)

    def write(self, Py_ssize_t first, given, as_queries):
        """Store rows, which must fit and have `given`'s dtype, from row number `first` on."""
        cdef const double* cells = doubles_of(as_queries)
        cdef Py_ssize_t n_rows = len(given), row, block, place, column
        if not all_finite(cells, n_rows * self.n_columns):
            raise CellNotFinite
        given = ascontiguousarray(given)
        cdef const void* given_cells = address_of(given, self.given_cell_bytes)
        memcpy(&self.given[first, 0], given_cells, n_rows * self.given.shape[1])
        for row in range(first, first + n_rows):
            block, place = row // MAX_BLOCK, row % MAX_BLOCK
            for column in range(self.n_columns):
                self.blocks[block, column, place] = cells[column]
            self.zero_rows[block] &= ~(<uint64_t>1 << place)
            if self.measure.formula.unit_rows and is_zero_row(cells, self.n_columns):
                self.zero_rows[block] |= <uint64_t>1 << place
            cells += self.n_columns
        self.n_written = first + n_rows

    def nanoseconds_per_query(self, Py_ssize_t k):
        return self.n_written * self.n_columns / 6.0


cdef int search_tail(Collector* collector, Tail tail, const double* queries) except -1:
    cdef Py_ssize_t n_rows = tail.n_written if collector.batch.part == 0 else 0, block, size
    cdef int32_t query
    with nogil:
        for block in range(ceil_divide(n_rows, MAX_BLOCK)):
            size = min(n_rows - block * MAX_BLOCK, <Py_ssize_t>MAX_BLOCK)
            for query in range(collector.batch.n_queries):
                scan_tail_block(
                    collector, tail, block, size, query, queries + query * tail.n_columns
                )
                add_work(&collector.batch.checkpoint, size * tail.n_columns)
    return 0


cdef inline int scan_tail_block(
    Collector* collector, Tail tail, Py_ssize_t block, Py_ssize_t size, int32_t query,
    const double* cells,
) except -1 nogil:
    cdef const Formula* formula = &tail.measure.formula
    cdef const double* columns = &tail.blocks[block, 0, 0]
    cdef double sums[MAX_BLOCK]
    cdef double key
    cdef Py_ssize_t row
    cdef uint64_t at_one = tail.zero_rows[block]  # the rows whose cosine distance is exactly 1
    if formula.unit_rows and is_zero_row(cells, tail.n_columns):
        at_one = first_bits(size)
    sum_columns(formula, cells, columns, MAX_BLOCK, size, tail.n_columns, sums)
    if formula.term == PRODUCT and not all_finite(sums, size):  # NaN is within no limit.
        with gil:
            raise KeyOverflow
    cdef uint64_t near = values_within(sums, size, sum_limit(formula, key_limit(collector, query)))
    near = (near | at_one) & first_bits(size)
    while near:
        row = lowest_bit(near)
        near &= near - 1
        if not is_allowed(collector, block * MAX_BLOCK + row):
            continue
        key = key_of(formula, sums[row], cells, columns + row, MAX_BLOCK, tail.n_columns)
        offer(collector, query, 1 if at_one >> row & 1 else key, block * MAX_BLOCK + row)
    return 0
