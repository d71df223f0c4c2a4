# A query is the list of its set columns. Counting those gives the bits that it shares with a row.
#
# Under Hamming, a query's cell may be neither 0 nor 1. It then differs from every row's, which the
# formula gives if the cell counts as set, and as half shared with a set bit. Such a query is
# counted in halves: its ones are listed twice, and its other cells once.
#
# Uses: base/numbers, base/memory, collect/neighbors, scan/bits/packing, scan/bits/blocks,
# scan/bits/counters

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free

from knnx.core.simd cimport lowest_bit


cdef struct BitQuery:
    int32_t number  # in its batch
    ColumnList columns
    Py_ssize_t n_bits
    int in_halves  # 1 if it is counted in halves, else 0
    Py_ssize_t first_block  # where its search starts: the rows there have about as many bits set
    Py_ssize_t least_count  # in the last block; the next one's is sought from here


cdef inline Py_ssize_t list_capacity(Py_ssize_t n_bits, bint is_binary) noexcept nogil:
    return round_up(n_bits if is_binary else 2 * n_bits, COLUMN_STEP)


cdef BitQuery* list_queries(
    const BitTable* table, const uint8_t* cells, Py_ssize_t n_queries, bint is_binary
) except NULL nogil:
    """In order of their numbers of set bits, so by first block. The caller frees them."""
    cdef Py_ssize_t n_words = table.n_words, n_columns = table.n_columns, capacity = 0, at
    cdef Neighbor* order = <Neighbor*>allocate_scratch(n_queries * (sizeof(Neighbor) + 8 * n_words))
    cdef uint64_t* words = <uint64_t*>(order + n_queries)
    cdef BitQuery* queries
    cdef uint32_t* offsets
    cdef int32_t query
    try:
        for query in range(n_queries):
            pack_row(cells + query * n_columns, n_columns, words + query * n_words)
            order[query] = Neighbor(set_bits(words + query * n_words, n_words), query, query)
            capacity += list_capacity(order[query].ordinal, is_binary)
        quicksort(order, n_queries)
        queries = <BitQuery*>allocate_scratch(n_queries * sizeof(BitQuery) + 4 * capacity)
        offsets = <uint32_t*>(queries + n_queries)
        for at in range(n_queries):
            query = order[at].query
            queries[at] = list_columns(
                table, query, words + query * n_words, cells + query * n_columns, is_binary, offsets
            )
            offsets += queries[at].columns.length
    finally:
        free(order)
    return queries


cdef BitQuery list_columns(
    const BitTable* table, int32_t number, const uint64_t* words, const uint8_t* cells,
    bint is_binary, uint32_t* offsets,
) noexcept nogil:
    """`words` are the packed `cells`. With `is_binary`, every set bit is taken for a 1."""
    cdef Py_ssize_t n_bits = 0, length, word
    cdef uint64_t bits
    for word in range(table.n_words):
        bits = words[word]
        while bits:
            offsets[n_bits] = (word * WORD_BITS + lowest_bit(bits)) * BITMAP_WORDS
            n_bits += 1
            bits &= bits - 1
    cdef Py_ssize_t n_ones = n_bits if is_binary else repeat_ones(cells, offsets, n_bits)
    cdef bint in_halves = n_ones < n_bits
    length = n_bits + n_ones if in_halves else n_bits
    cdef int top_plane = max(bit_length(n_bits << in_halves), <int>LOW_PLANES)
    while length % COLUMN_STEP:
        offsets[length] = empty_column(table) * BITMAP_WORDS
        length += 1
    return BitQuery(
        number, ColumnList(offsets, length, top_plane), n_bits, in_halves,
        first_block_for(table, n_bits), 0,
    )


cdef inline Py_ssize_t repeat_ones(
    const uint8_t* cells, uint32_t* offsets, Py_ssize_t length
) noexcept nogil:
    """Append to the list those of its columns whose cell is 1, and say how many there are."""
    cdef Py_ssize_t n_ones = 0, at
    for at in range(length):
        offsets[length + n_ones] = offsets[at]
        n_ones += cells[offsets[at] // BITMAP_WORDS] == 1
    return n_ones


cdef inline Py_ssize_t first_block_for(const BitTable* table, Py_ssize_t n_bits) noexcept nogil:
    """The first block with a row of at least `n_bits`, or the last block."""
    cdef Py_ssize_t low = 0, high = table.n_blocks - 1, middle
    while low < high:
        middle = (low + high) // 2
        if table.blocks[middle].most_bits < n_bits:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline double shared_bits(const BitQuery* query, Py_ssize_t count) noexcept nogil:
    return count * (0.5 if query.in_halves else 1.0)
