# A query's first limit, from the first block of rows that it meets.
#
# Without one, most of that block would enter the collector only to be pushed out again.
#
# Uses: base/numbers

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from knnx.core.simd cimport *

cdef enum:
    LIMIT_GROUPS = 16


cdef inline double first_limit(cython.floating* values, Py_ssize_t size, int k) noexcept nogil:
    """At least the k-th lowest value, for k below LIMIT_GROUPS. Writes as many past `size`."""
    # The minima of disjoint groups belong to different rows, so k rows are within the k-th of them.
    cdef Doubles minima[LIMIT_GROUPS]  # An array size cannot be a quotient; the rest go unused.
    cdef double group_minima[LIMIT_GROUPS]
    cdef double limit = INFINITY
    cdef uint64_t within
    cdef Py_ssize_t vector, group, _
    for group in range(LIMIT_GROUPS):
        values[size + group] = INFINITY
    for vector in range(LIMIT_GROUPS // LANES):
        minima[vector] = splat(INFINITY)
    for _ in range(ceil_divide(size, LIMIT_GROUPS)):
        for vector in range(LIMIT_GROUPS // LANES):
            if cython.floating is float:
                minima[vector] = minimum(load_narrow(values), minima[vector])
            else:
                minima[vector] = minimum(load(values), minima[vector])
            values += LANES
    for vector in range(LIMIT_GROUPS // LANES):
        store(group_minima + vector * LANES, minima[vector])
    for group in range(LIMIT_GROUPS):
        within = 0
        for vector in range(LIMIT_GROUPS // LANES):
            within |= at_most(minima[vector], splat(group_minima[group])) << vector * LANES
        # Without a branch: a minimum that has too few below it becomes NaN, which never wins.
        group_minima[group] = from_bits(
            bits_of(group_minima[group]) | -<uint64_t>(count_bits(within) < k)
        )
        limit = group_minima[group] if group_minima[group] < limit else limit
    return limit


cdef inline void hide_rows(cython.floating* values, uint64_t rows) noexcept nogil:
    """Keep these rows of a block from setting any limit."""
    while rows:
        values[lowest_bit(rows)] = INFINITY
        rows &= rows - 1
