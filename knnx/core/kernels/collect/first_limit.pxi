# A query's first limit, from the first block of rows that it meets.
#
# Without one, most of that block would enter the collector only to be pushed out again.

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, uint64_t

from knnx.core.simd cimport *

cdef enum:
    MAX_BLOCK = 64  # the most rows that are compared at once: one bit each in a mask


cdef double first_limit(
    const cython.floating* values, Py_ssize_t size, Py_ssize_t k
) noexcept nogil:
    """At least the k-th lowest of a block's values, and little more. NaN counts as infinite."""
    cdef float rounded[MAX_BLOCK]
    cdef Py_ssize_t at
    for at in range(MAX_BLOCK):
        rounded[at] = INFINITY
    for at in range(size):
        rounded[at] = values[at]
    # Fewer groups are quicker to rank, but then more of the k lowest values share a group.
    cdef double limit
    if k <= 6:
        limit = kth_group_minimum(rounded, 16, k)
    elif k <= 12 or size <= 32:
        limit = kth_group_minimum(rounded, 32, k)
    elif size <= 48:
        limit = kth_group_minimum(rounded, 48, k)
    else:
        limit = kth_group_minimum(rounded, 64, k)
    # Rounding to float32 lowers a value by under 6e-8 of itself, or by 1e-45 if it is subnormal.
    return limit + fabs(limit) * 2e-7 + 1e-44 if limit > -INFINITY else INFINITY


cdef inline float kth_group_minimum(float* values, int n_groups, int32_t k) noexcept nogil:
    # The minima of disjoint groups belong to different rows, so k rows are within the k-th of them.
    cdef int32_t ranks[MAX_BLOCK]
    cdef Floats lowest = splat_float(INFINITY)
    cdef int vector, at, group
    for vector in range(n_groups // WORD_LANES, MAX_BLOCK // WORD_LANES):
        at, group = vector * WORD_LANES, vector * WORD_LANES % n_groups
        store_floats(
            values + group, lower_floats(load_floats(values + at), load_floats(values + group))
        )
    for group in range(n_groups):
        ranks[group] = 0
    for at in range(n_groups):
        for group in range(n_groups):
            ranks[group] += values[at] <= values[group]
    for group in range(n_groups):
        values[group] = values[group] if ranks[group] >= k else INFINITY
    for vector in range(n_groups // WORD_LANES):
        lowest = lower_floats(load_floats(values + vector * WORD_LANES), lowest)
    store_floats(values, lowest)
    for at in range(1, WORD_LANES):
        values[0] = min(values[0], values[at])
    return values[0]


cdef inline void hide_rows(cython.floating* values, uint64_t rows) noexcept nogil:
    """Keep these rows of a block from setting any limit."""
    while rows:
        values[lowest_bit(rows)] = INFINITY
        rows &= rows - 1
