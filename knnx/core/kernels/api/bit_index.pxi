# The searcher of binary rows. Its queries are bytes: booleans, or uint8 where a cell above 1 stands
# for any value that is neither 0 nor 1.
#
# Uses: base/memory, collect/neighbors, collect/collector, scan/bits/formulas, scan/bits/blocks,
# scan/bits/queries, scan/bits/scan, api/searcher, api/packed_rows

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free


@cython.final
cdef class BitIndex(Searcher):
    """Ready once every block is filled. Threads may fill different ones."""
    cdef Memory memory
    cdef BitTable table
    cdef BitFormula formula
    cdef readonly Py_ssize_t n_blocks, nbytes

    def __init__(self, str term, PackedRows rows, const uint64_t[::1] sorted_keys):
        cdef BitTable* table = &self.table
        cdef Py_ssize_t block
        self.memory, self.formula = Memory(), BIT_FORMULAS[term]
        table.n_rows, table.n_columns, table.n_words = rows.n_rows, rows.n_columns, rows.n_words
        table.rows = <int32_t*>self.memory.take(table.n_rows * sizeof(int32_t))
        table.starts = <int32_t*>self.memory.take((table.n_rows + 1) * sizeof(int32_t))
        table.n_bits = <int32_t*>self.memory.take(table.n_rows * sizeof(int32_t))
        with nogil:
            assign_positions(table, &sorted_keys[0], rows.words)
        table.blocks = <BitBlock*>self.memory.take(table.n_blocks * sizeof(BitBlock))
        cdef uint64_t* bitmaps = <uint64_t*>self.memory.take(
            table.n_blocks * block_words(table) * sizeof(uint64_t)
        )
        for block in range(table.n_blocks):
            table.blocks[block].bitmaps = bitmaps + block * block_words(table)
        self.n_blocks, self.nbytes = table.n_blocks, self.memory.nbytes

    def fill(self, PackedRows rows, Py_ssize_t first_block, Py_ssize_t stop):
        cdef Py_ssize_t block
        with nogil:
            for block in range(first_block, stop):
                describe_block(&self.table, block)
                fill_block(&self.table, self.table.blocks + block, rows.words)

    def read(self, uint64_t[:, ::1] packed, Py_ssize_t first_block, Py_ssize_t stop):
        """Copy those blocks' rows to their places in `packed`."""
        cdef Memory scratch = Memory()
        cdef uint64_t* bitmaps = <uint64_t*>scratch.take(8 * block_words(&self.table))
        cdef Py_ssize_t block
        with nogil:
            for block in range(first_block, stop):
                read_block(&self.table, self.table.blocks + block, bitmaps, &packed[0, 0])

    def scratch_bytes(self, Py_ssize_t n_queries, Py_ssize_t k):
        cdef Py_ssize_t query_bytes = (
            sizeof(BitQuery) + sizeof(Neighbor) + self.table.n_words * sizeof(uint64_t)
            + list_capacity(self.median_bits(), False) * sizeof(uint32_t)
        )
        return Searcher.scratch_bytes(self, n_queries, k) + n_queries * query_bytes

    def nanoseconds_per_query(self, Py_ssize_t k):
        """Roughly, for a query with as many bits set as the median row."""
        return self.n_blocks * (BLOCK_WORK + self.median_bits()) * 0.7 + 300 * k

    cdef Py_ssize_t median_bits(self) noexcept:
        return self.table.n_bits[self.table.n_positions // 2]


cdef int search_batch(Collector* collector, Searcher searcher, queries) except -1:
    cdef BitIndex index = <BitIndex>searcher
    cdef const uint8_t[:, ::1] cells = queries
    cdef bint is_binary = queries.dtype.kind == "b"
    cdef BitQuery* listed
    with nogil:
        listed = list_queries(&index.table, &cells[0, 0], cells.shape[0], is_binary)
        try:
            sweep_blocks(collector, &index.table, index.formula, listed)
        finally:
            free(listed)
    return 0
