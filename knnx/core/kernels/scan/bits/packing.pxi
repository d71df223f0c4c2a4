# Rows of one byte a cell, packed into 64-bit words. A cell that is not 0 is a set bit.
#
# Uses: base/numbers

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy, memset

from knnx.core.simd cimport *

cdef enum:
    WORD_BITS = 64
    VECTOR_BYTES = 4 * WORD_LANES

cdef uint64_t HASH_FACTOR = 0x9E3779B97F4A7C15ULL  # 2^64 over the golden ratio


cdef inline Py_ssize_t words_for(Py_ssize_t n_columns) noexcept nogil:
    return ceil_divide(n_columns, WORD_BITS)


cdef inline uint64_t packed_word(const uint8_t* cells) noexcept nogil:
    cdef uint64_t word = 0
    cdef Py_ssize_t vector
    for vector in range(WORD_BITS // VECTOR_BYTES):
        word |= nonzero_codes(load_codes(cells + vector * VECTOR_BYTES)) << vector * VECTOR_BYTES
    return word


cdef inline void pack_row(
    const uint8_t* cells, Py_ssize_t n_columns, uint64_t* words
) noexcept nogil:
    cdef Py_ssize_t n_whole = n_columns // WORD_BITS, at
    cdef uint8_t rest[WORD_BITS]
    for at in range(n_whole):
        words[at] = packed_word(cells + at * WORD_BITS)
    if n_columns % WORD_BITS:
        memset(rest, 0, WORD_BITS)
        memcpy(rest, cells + n_whole * WORD_BITS, n_columns % WORD_BITS)
        words[n_whole] = packed_word(rest)


cdef inline Py_ssize_t bits_in_both(
    const uint64_t* a, const uint64_t* b, Py_ssize_t n_words
) noexcept nogil:
    cdef Py_ssize_t count = 0, at
    for at in range(n_words):
        count += count_bits(a[at] & b[at])
    return count


cdef inline Py_ssize_t set_bits(const uint64_t* words, Py_ssize_t n_words) noexcept nogil:
    return bits_in_both(words, words, n_words)


cdef inline uint64_t hash_of(const uint64_t* words, Py_ssize_t n_words) noexcept nogil:
    """The high bits are the well mixed ones."""
    cdef uint64_t mixed = 0
    cdef Py_ssize_t at
    for at in range(n_words):
        mixed = (mixed ^ mixed >> 32 ^ words[at]) * HASH_FACTOR
    return (mixed ^ mixed >> 32) * HASH_FACTOR


cdef inline int bit_length(uint64_t number) noexcept nogil:
    cdef int length = 0
    while number >> length:
        length += 1
    return length
