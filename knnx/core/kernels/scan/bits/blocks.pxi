# How binary rows are stored: in blocks, each with one bitmap a column and one bit of it a row.
#
# Equal rows are stored once. The distinct rows are sorted by their number of set bits, so that a
# block's rows all have nearly as many. A distinct row's place in that order is its position.
#
# Uses: base/numbers, base/memory, scan/bits/packing

from libc.stdint cimport INT32_MAX, int32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from knnx.core.simd cimport prefetch

cdef enum:
    BITMAP_VECTORS = 2  # Two chains of additions keep the processor's vector units busy.
    BITMAP_WORDS = BITMAP_VECTORS * VECTOR_BYTES // 8
    BLOCK_ROWS = BITMAP_WORDS * WORD_BITS
    PREFETCHED_BYTES = 512  # of each packed row; the hardware follows longer rows by itself


cdef struct BitBlock:
    uint64_t* bitmaps  # whole words' worth of columns, and then one that is empty
    int32_t first_position, n_positions
    int32_t fewest_bits[BITMAP_WORDS]  # set in any row of each word; the first is the block's
    int32_t most_bits
    int32_t lowest_row  # number


cdef struct BitTable:
    Py_ssize_t n_rows, n_columns, n_words, n_positions, n_blocks
    int32_t* rows  # Row numbers by position. Those of equal rows rise.
    int32_t* starts  # where each position's begin in `rows`, and where the last one's end
    int32_t* n_bits  # by position
    BitBlock* blocks


cdef struct SortKey:
    # One uint64 holds a row's number of set bits, some of its hash and its row number.
    int row_width, count_width


cdef inline SortKey sort_key_layout(Py_ssize_t n_rows, Py_ssize_t n_columns) noexcept nogil:
    return SortKey(bit_length(n_rows), bit_length(n_columns))


cdef inline uint64_t sort_key_of(
    SortKey layout, uint64_t n_bits, uint64_t hashed, uint64_t row
) noexcept nogil:
    hashed = hashed >> layout.count_width & ~first_bits(layout.row_width)
    return n_bits << (64 - layout.count_width) | hashed | row


cdef void assign_positions(
    BitTable* table, const uint64_t* sorted_keys, const uint64_t* packed
) noexcept nogil:
    """Equal rows that a colliding hash keeps apart get separate positions, which is harmless."""
    cdef SortKey layout = sort_key_layout(table.n_rows, table.n_columns)
    cdef Py_ssize_t n_words = table.n_words, position = 0, at
    cdef int32_t* rows = table.rows
    for at in range(table.n_rows):
        rows[at] = sorted_keys[at] & first_bits(layout.row_width)
        if (
            at == 0
            or (sorted_keys[at] ^ sorted_keys[at - 1]) >> layout.row_width
            or memcmp(packed + rows[at] * n_words, packed + rows[at - 1] * n_words, 8 * n_words)
        ):
            table.starts[position] = at
            table.n_bits[position] = sorted_keys[at] >> (64 - layout.count_width)
            position += 1
    table.starts[position] = table.n_rows
    table.n_positions, table.n_blocks = position, ceil_divide(position, BLOCK_ROWS)


cdef inline Py_ssize_t empty_column(const BitTable* table) noexcept nogil:
    return table.n_words * WORD_BITS


cdef inline Py_ssize_t block_words(const BitTable* table) noexcept nogil:
    return (empty_column(table) + 1) * BITMAP_WORDS


cdef void describe_block(BitTable* table, Py_ssize_t number) noexcept nogil:
    cdef BitBlock* block = table.blocks + number
    cdef Py_ssize_t first = number * BLOCK_ROWS, position, word
    cdef Py_ssize_t stop = min(first + BLOCK_ROWS, table.n_positions)
    block.first_position, block.n_positions = first, stop - first
    for word in range(BITMAP_WORDS):
        block.fewest_bits[word] = table.n_bits[min(first + word * WORD_BITS, stop - 1)]
    block.most_bits = table.n_bits[stop - 1]
    block.lowest_row = INT32_MAX
    for position in range(first, stop):
        block.lowest_row = min(block.lowest_row, table.rows[table.starts[position]])


cdef inline Py_ssize_t untransposed_place(Py_ssize_t at, Py_ssize_t word) noexcept nogil:
    """Where `transpose_squares` takes a word of a block's row from, or puts it back."""
    return (word * WORD_BITS + at % WORD_BITS) * BITMAP_WORDS + at // WORD_BITS


cdef void fill_block(
    const BitTable* table, const BitBlock* block, const uint64_t* packed
) noexcept nogil:
    cdef const uint64_t* sources[BLOCK_ROWS]
    cdef uint64_t* bitmaps = block.bitmaps
    cdef Py_ssize_t n_words = table.n_words, position, line, bit, lane, word, at
    cdef Py_ssize_t n_lines = ceil_divide(min(8 * n_words, PREFETCHED_BYTES), CACHE_LINE)
    for at in range(BLOCK_ROWS):
        position = block.first_position + min(at, block.n_positions - 1)  # The last one pads.
        sources[at] = packed + table.rows[table.starts[position]] * n_words
        for line in range(n_lines):
            prefetch(<const char*>sources[at] + line * CACHE_LINE)
    for word in range(n_words):
        for bit in range(WORD_BITS):
            for lane in range(BITMAP_WORDS):
                at = lane * WORD_BITS + bit
                bitmaps[untransposed_place(bit, word) + lane] = sources[at][word]
    transpose_squares(bitmaps, n_words)
    memset(bitmaps + empty_column(table) * BITMAP_WORDS, 0, 8 * BITMAP_WORDS)


cdef void read_block(
    const BitTable* table, const BitBlock* block, uint64_t* scratch, uint64_t* packed
) noexcept nogil:
    """The reverse of `fill_block`. `scratch` has room for a block's bitmaps."""
    cdef const int32_t* starts = table.starts + block.first_position
    cdef Py_ssize_t n_words = table.n_words, at, copy, word
    memcpy(scratch, block.bitmaps, 8 * block_words(table))
    transpose_squares(scratch, n_words)
    for at in range(block.n_positions):
        for copy in range(starts[at], starts[at + 1]):
            for word in range(n_words):
                packed[table.rows[copy] * n_words + word] = scratch[untransposed_place(at, word)]


cdef void transpose_squares(uint64_t* bitmaps, Py_ssize_t n_words) noexcept nogil:
    """In each run of 64 bitmaps, transpose the 64 by 64 bits that are in the same lane."""
    cdef Py_ssize_t _
    for _ in range(n_words):
        swap_quadrants(bitmaps, 32, 0x00000000FFFFFFFFULL)
        swap_quadrants(bitmaps, 16, 0x0000FFFF0000FFFFULL)
        swap_quadrants(bitmaps, 8, 0x00FF00FF00FF00FFULL)
        swap_quadrants(bitmaps, 4, 0x0F0F0F0F0F0F0F0FULL)
        swap_quadrants(bitmaps, 2, 0x3333333333333333ULL)
        swap_quadrants(bitmaps, 1, 0x5555555555555555ULL)
        bitmaps += WORD_BITS * BITMAP_WORDS


cdef inline void swap_quadrants(uint64_t* words, int side, uint64_t low_halves) noexcept nogil:
    """In each square of twice this side, swap the two quadrants that are off the diagonal."""
    cdef Py_ssize_t half = side * BITMAP_WORDS, at, _
    cdef uint64_t changes
    for _ in range(WORD_BITS // (2 * side)):
        for at in range(half):
            changes = (words[at] >> side ^ words[half + at]) & low_halves
            words[at] ^= changes << side
            words[half + at] ^= changes
        words += 2 * half
