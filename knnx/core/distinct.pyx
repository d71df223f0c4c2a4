"""Number the distinct values of an array in one pass, without sorting it."""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from numpy import ascontiguousarray, empty, intp, zeros

include "kernels/base/addresses.pxi"

cdef uint64_t GOLDEN_RATIO = 0x9E3779B97F4A7C15ULL  # 2**64 / phi spreads keys over the top bits.


def number_distinct(values):
    """(distinct, numbers) of a 1-D array, by first appearance: `distinct[numbers]` is `values`.

    Objects are compared by equality and all else by its bytes, so 0.0 and -0.0 are distinct.
    """
    numbers, first_rows = empty(len(values), intp), empty(len(values), intp)
    if values.dtype.hasobject:
        count = number_objects(values.tolist(), indices_of(numbers), indices_of(first_rows))
    else:
        count = number_bytes(ascontiguousarray(values), indices_of(numbers), indices_of(first_rows))
    return values[first_rows[:count]], numbers


cdef Py_ssize_t number_objects(
    list values, Py_ssize_t* numbers, Py_ssize_t* first_rows
) except -1:
    cdef dict seen = {}
    cdef Py_ssize_t row
    for row, value in enumerate(values):
        number = seen.get(value)
        if number is None:
            first_rows[len(seen)] = row
            number = seen[value] = len(seen)
        numbers[row] = number
    return len(seen)


cdef Py_ssize_t number_bytes(values, Py_ssize_t* numbers, Py_ssize_t* first_rows) except -1:
    cdef Py_ssize_t n_rows = len(values), width = values.itemsize
    cdef const unsigned char* cells = <unsigned char*>address_of(values, width)
    # An open hash table, at most half full, of each value's number plus 1. It never has to grow,
    # and with few distinct values most of its pages are never touched.
    cdef int bits = len(values).bit_length() + 1
    slots = zeros(<Py_ssize_t>1 << bits, intp)
    cdef Py_ssize_t* table = indices_of(slots)
    with nogil:
        # The usual widths, as constants that the compiler can unroll.
        if width == 8:
            return fill_table(cells, n_rows, 8, table, bits, numbers, first_rows)
        if width == 16:
            return fill_table(cells, n_rows, 16, table, bits, numbers, first_rows)
        return fill_table(cells, n_rows, width, table, bits, numbers, first_rows)


cdef inline Py_ssize_t fill_table(
    const unsigned char* cells,
    Py_ssize_t n_rows,
    Py_ssize_t width,
    Py_ssize_t* table,
    int bits,
    Py_ssize_t* numbers,
    Py_ssize_t* first_rows,
) noexcept nogil:
    cdef Py_ssize_t count = 0, last_slot = (<Py_ssize_t>1 << bits) - 1, row, slot
    cdef const unsigned char* cell
    for row in range(n_rows):
        cell = cells + row * width
        slot = hash_bytes(cell, width) >> (64 - bits)
        while table[slot] and memcmp(cell, cells + first_rows[table[slot] - 1] * width, width):
            slot = (slot + 1) & last_slot
        if not table[slot]:
            first_rows[count] = row
            count += 1
            table[slot] = count
        numbers[row] = table[slot] - 1
    return count


cdef inline uint64_t hash_bytes(const unsigned char* cell, Py_ssize_t width) noexcept nogil:
    cdef uint64_t mixed = 0
    cdef uint32_t word
    cdef Py_ssize_t at
    for at in range(width // 4):
        memcpy(&word, cell + 4 * at, 4)
        mixed = (mixed ^ (mixed >> 32) ^ word) * GOLDEN_RATIO
    for at in range(width - width % 4, width):
        mixed = (mixed ^ (mixed >> 32) ^ cell[at]) * GOLDEN_RATIO
    return mixed
