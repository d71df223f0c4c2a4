# Some targets add up products of bytes in int16. A query's step must be coarse enough for that.
#
# Uses: scan/coded/grid

from libc.stdint cimport INT16_MAX

from knnx.core.simd cimport *


cdef inline double step_for_partial_sums(const double* offsets, Py_ssize_t width) noexcept nogil:
    """The finest step at which the codes of these offsets overflow no sum."""
    # Rounding adds up to half a step for each of a sum's 2 * PRODUCT_STEPS codes.
    cdef Py_ssize_t room = INT16_MAX // PRODUCT_TOP - PRODUCT_STEPS
    return largest_partial_sum(offsets, width) / room if has_int16_sums() else 0


cdef inline double largest_partial_sum(const double* offsets, Py_ssize_t width) noexcept nogil:
    """The most that the offsets of one sign, within one int16 sum, add up to."""
    # Rows' codes are never negative, so products of opposite signs only cancel.
    cdef Doubles positive[GRID_PADDING]  # An array size cannot be a quotient; the rest go unused.
    cdef Doubles negative[GRID_PADDING]
    cdef double largest = 0
    cdef Py_ssize_t start = 0, vector, at
    cdef Doubles offset
    while start < width:
        for vector in range(GRID_PADDING // LANES):
            positive[vector] = negative[vector] = splat(0)
        for at in range(min(width - start, 4 * PRODUCT_STEPS) // GRID_PADDING):
            for vector in range(GRID_PADDING // LANES):
                offset = load(offsets + start + at * GRID_PADDING + vector * LANES)
                positive[vector] = add(positive[vector], maximum(offset, splat(0)))
                negative[vector] = subtract(negative[vector], minimum(offset, splat(0)))
        largest = max(largest, largest_pair(positive), largest_pair(negative))
        start += 4 * PRODUCT_STEPS
    return largest


cdef inline double largest_pair(const Doubles* two_words) noexcept nogil:
    """Whichever way a target pairs a word's codes, it takes an outer one and an inner one."""
    cdef double sums[GRID_PADDING]
    cdef Py_ssize_t vector
    for vector in range(GRID_PADDING // LANES):
        store(sums + vector * LANES, two_words[vector])
    return max(sums[0] + sums[4], sums[3] + sums[7]) + max(sums[1] + sums[5], sums[2] + sums[6])
