# The searcher of binary rows. Its queries are bytes: booleans, or uint8 where a cell above 1 stands
# for any value that is neither 0 nor 1.
#
# Uses: base/memory, collect/neighbors, collect/collector, scan/bits/formulas, scan/bits/packing,
# scan/bits/blocks, scan/bits/queries, scan/bits/scan, api/searcher, api/packed_rows

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t


@cython.final
cdef class BitIndex(Searcher):
    """Ready once every block is filled. Threads may fill different ones."""
    cdef Memory memory
    cdef BitTable table
    cdef BitFormula formula
    cdef readonly Py_ssize_t n_blocks, nbytes

    def __init__(self, str metric, PackedRows rows, const uint64_t[::1] sorted_keys):
        cdef BitTable* table = &self.table
        cdef Py_ssize_t block
        self.memory, self.formula = Memory(), BIT_FORMULAS[metric]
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
    cdef Memory scratch = Memory()
    cdef BitQuery* listed = list_queries(&index.table, queries, scratch)
    with nogil:
        sweep_blocks(collector, &index.table, index.formula, listed)
    return 0


cdef BitQuery* list_queries(const BitTable* table, queries, Memory scratch) except NULL:
    """In order of their numbers of set bits, and so of their homes."""
    cdef const uint8_t[:, ::1] cells = queries
    cdef bint is_binary = queries.dtype.kind == "b"
    cdef Py_ssize_t n_queries = cells.shape[0], n_words = table.n_words, capacity = 0, at
    cdef uint64_t* words = <uint64_t*>scratch.take(n_queries * n_words * sizeof(uint64_t))
    cdef Neighbor* order = <Neighbor*>scratch.take(n_queries * sizeof(Neighbor))
    cdef BitQuery* listed = <BitQuery*>scratch.take(n_queries * sizeof(BitQuery))
    cdef int32_t query
    with nogil:
        for query in range(n_queries):
            pack_row(&cells[query, 0], table.n_columns, words + query * n_words)
            order[query] = Neighbor(set_bits(words + query * n_words, n_words), query, query)
            capacity += list_capacity(order[query].ordinal, is_binary)
        quicksort(order, n_queries)
    cdef uint32_t* offsets = <uint32_t*>scratch.take(capacity * sizeof(uint32_t))
    with nogil:
        for at in range(n_queries):
            query = order[at].query
            listed[at] = list_columns(
                table, query, words + query * n_words, &cells[query, 0], is_binary, offsets
            )
            offsets += listed[at].columns.length
    return listed
