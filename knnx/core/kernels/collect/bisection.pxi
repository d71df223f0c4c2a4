# A limit that k keys of a long list are within, found by bisection on counts.
#
# Counting needs no branch, and the top halves of the keys' ordinals are enough for a limit, so the
# compiler can compare a whole vector of them at once.
#
# Uses: collect/neighbors

from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, INT32_MIN, int32_t, int64_t


cdef inline int32_t top_half(int64_t ordinal) noexcept nogil:
    return ordinal >> 32


cdef int64_t bound_kth_ordinal(
    const int32_t* halves, Py_ssize_t count, Py_ssize_t k
) noexcept nogil:
    """An upper bound on the k-th lowest ordinal, from the top 32 bits of each. Needs count >= k."""
    cdef int32_t low = INT32_MAX, high = INT32_MIN, middle, n_within
    cdef Py_ssize_t n_within_high = count, at
    for at in range(count):
        low, high = min(low, halves[at]), max(high, halves[at])
    while low < high and n_within_high > k + k // 32:  # k or more are always within `high`.
        middle, n_within = (<int64_t>low + high) >> 1, 0
        for at in range(count):
            n_within += halves[at] <= middle
        if n_within >= k:
            high, n_within_high = middle, n_within
        else:
            low = middle + 1
    return min((<int64_t>high + 1) * (<int64_t>1 << 32) - 1, ordinal_of(INFINITY))
