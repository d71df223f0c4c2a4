# Small operations on integers, bit masks and float64 values.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from knnx.core.simd cimport *

cdef enum:
    MASK_BITS = 64  # Filters take this many queries at a time: one bit each in a mask.


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t unit) noexcept nogil:
    return (count + unit - 1) // unit * unit


cdef inline Py_ssize_t ceil_divide(Py_ssize_t count, Py_ssize_t unit) noexcept nogil:
    return (count + unit - 1) // unit


cdef inline uint64_t first_bits(Py_ssize_t count) noexcept nogil:
    """A mask of `count` bits, for 1 to 64."""
    return ~(<uint64_t>0) >> (64 - count)


cdef inline uint64_t take_lowest_bits(
    uint64_t bits, Py_ssize_t count, Py_ssize_t* places
) noexcept nogil:
    """Write the places of the `count` lowest set bits, and return the remaining bits.

    If there are too few, the first place fills the rest of the list.
    """
    cdef uint64_t given = bits
    cdef Py_ssize_t at
    for at in range(count):
        places[at] = lowest_bit(bits if bits else given)
        bits &= bits - 1
    return bits


cdef inline uint64_t bits_of(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, sizeof(double))
    return bits


cdef inline double from_bits(uint64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, sizeof(double))
    return value


cdef inline double median_of_three(double a, double b, double c) noexcept nogil:
    return max(min(a, b), min(max(a, b), c))


cdef bint all_finite(const double* values, Py_ssize_t count) noexcept nogil:
    cdef int64_t faults = 0
    cdef Py_ssize_t at
    for at in range(count):
        faults |= values[at] - values[at] != 0
    return faults == 0


cdef inline uint64_t values_within(
    const double* values, Py_ssize_t size, double limit
) noexcept nogil:
    """A bit for each of up to 64 values that is at most `limit`. It reads whole vectors."""
    cdef uint64_t rows = 0
    cdef Py_ssize_t vector
    for vector in range(ceil_divide(size, LANES)):
        rows |= at_most(load(values + vector * LANES), splat(limit)) << vector * LANES
    return rows


cdef inline uint64_t floats_within(
    const float* values, Py_ssize_t size, float limit
) noexcept nogil:
    """As `values_within`, for bounds: NaN counts as within the limit."""
    cdef uint64_t rows = 0
    cdef Py_ssize_t vector, row
    for vector in range(ceil_divide(size, WORD_LANES)):
        row = vector * WORD_LANES
        rows |= not_above(load_floats(values + row), splat_float(limit)) << row
    return rows
