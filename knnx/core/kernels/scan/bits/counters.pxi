# Bit-sliced counters: for every row of a block at once, how many of some columns are set.
#
# Plane p is a bitmap that holds bit p of each row's count. Columns are added by a tree of
# carry-save adders (Harley and Seal), at about one adder a column.
#
# Uses: scan/bits/packing, scan/bits/blocks

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from knnx.core.simd cimport *

cdef enum:
    COLUMN_STEP = 8  # A list of columns is padded to a multiple of this.
    LOW_PLANES = 4  # are kept in registers
    MAX_PLANES = 27  # A list has up to twice 2^24 columns, and one more plane takes the overflow.


cdef struct Bitmap:
    Words vectors[BITMAP_VECTORS]


cdef struct Counters:
    Bitmap planes[MAX_PLANES]


cdef struct ColumnList:
    const uint32_t* offsets  # of the columns' bitmaps in a block, in words
    Py_ssize_t length  # with the padding
    int top_plane  # 2^top_plane is more than any count, and at least 2^LOW_PLANES


cdef inline bint count_columns(
    const BitBlock* block, ColumnList columns, Py_ssize_t least, Counters* counters
) noexcept nogil:
    """Whether any row's count is `least` or more.

    The counters start at 2^top_plane - least. So the top plane marks those rows, and for them the
    other planes hold the count less `least`.
    """
    cdef const uint64_t* bitmaps = block.bitmaps
    cdef const uint32_t* offsets = columns.offsets
    cdef Py_ssize_t start = (1 << columns.top_plane) - least, plane, _
    cdef Bitmap low[LOW_PLANES]
    cdef Bitmap eights
    for plane in range(LOW_PLANES):
        low[plane] = filled_with(start >> plane & 1)
    for plane in range(LOW_PLANES, columns.top_plane + 1):
        counters.planes[plane] = filled_with(start >> plane & 1)
    for _ in range(columns.length // 16):
        eights = add_eight(low, bitmaps, offsets)
        add_sixteens(
            counters, columns, add_to(low + 3, eights, add_eight(low, bitmaps, offsets + 8))
        )
        offsets += 16
    if columns.length % 16:
        eights = add_eight(low, bitmaps, offsets)
        add_sixteens(counters, columns, add_to(low + 3, eights, filled_with(0)))
    for plane in range(LOW_PLANES):
        counters.planes[plane] = low[plane]
    return has_bits(counters.planes[columns.top_plane])


cdef inline uint64_t take_highest(
    const Counters* counters, int top_plane, Py_ssize_t word, uint64_t rows, Py_ssize_t* highest
) noexcept nogil:
    """Those among `rows` of one word whose counters are highest, and that value."""
    cdef Py_ssize_t value = 0, plane
    cdef uint64_t higher
    for plane in range(top_plane - 1, -1, -1):
        higher = rows & plane_word(counters, plane, word)
        rows = higher | rows & -<uint64_t>(higher == 0)
        value = 2 * value + (higher != 0)
    highest[0] = value
    return rows


cdef inline uint64_t plane_word(
    const Counters* counters, Py_ssize_t plane, Py_ssize_t word
) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, <const char*>&counters.planes[plane] + 8 * word, 8)
    return bits


# Each of the next three adds that many columns to the low planes, and returns the last carry.

cdef inline Bitmap add_two(
    Bitmap* low, const uint64_t* bitmaps, const uint32_t* offsets
) noexcept nogil:
    return add_to(low, load_bitmap(bitmaps + offsets[0]), load_bitmap(bitmaps + offsets[1]))


cdef inline Bitmap add_four(
    Bitmap* low, const uint64_t* bitmaps, const uint32_t* offsets
) noexcept nogil:
    cdef Bitmap twos = add_two(low, bitmaps, offsets)
    return add_to(low + 1, twos, add_two(low, bitmaps, offsets + 2))


cdef inline Bitmap add_eight(
    Bitmap* low, const uint64_t* bitmaps, const uint32_t* offsets
) noexcept nogil:
    cdef Bitmap fours = add_four(low, bitmaps, offsets)
    return add_to(low + 2, fours, add_four(low, bitmaps, offsets + 4))


cdef inline void add_sixteens(Counters* counters, ColumnList columns, Bitmap carry) noexcept nogil:
    cdef Py_ssize_t plane
    for plane in range(LOW_PLANES, columns.top_plane + 1):
        carry = add_to(&counters.planes[plane], carry, filled_with(0))


cdef inline Bitmap add_to(Bitmap* plane, Bitmap a, Bitmap b) noexcept nogil:
    """Add two bitmaps to a plane, and return the carry into the next."""
    cdef Bitmap carry
    cdef Py_ssize_t at
    for at in range(BITMAP_VECTORS):
        carry.vectors[at] = add_bits(&plane.vectors[at], a.vectors[at], b.vectors[at])
    return carry


cdef inline Bitmap load_bitmap(const uint64_t* words) noexcept nogil:
    cdef Bitmap bitmap
    cdef Py_ssize_t at
    for at in range(BITMAP_VECTORS):
        bitmap.vectors[at] = load_codes(<const uint8_t*>words + at * VECTOR_BYTES)
    return bitmap


cdef inline Bitmap filled_with(uint32_t bit) noexcept nogil:
    cdef Bitmap bitmap
    cdef Py_ssize_t at
    for at in range(BITMAP_VECTORS):
        bitmap.vectors[at] = repeat4(-bit)
    return bitmap


cdef inline bint has_bits(Bitmap bitmap) noexcept nogil:
    cdef Words merged = bitmap.vectors[0]
    cdef Py_ssize_t at
    for at in range(1, BITMAP_VECTORS):
        merged = larger_codes(merged, bitmap.vectors[at])
    return nonzero_codes(merged) != 0
