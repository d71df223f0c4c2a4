# The first splits of a large table, all in one pass that threads can share.
#
# Split one run at a time, the whole table would be one thread's work, then two threads', and so on.
# Instead a sample decides the top levels, and each row is then sent down them to its bin.
#
# Uses: base/matrix, tree/splits

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

cdef enum:
    MAX_TOP_LEVELS = 8  # A bin's number is a byte.
    MAX_BINS = 1 << MAX_TOP_LEVELS


cdef struct TopLevels:
    int n_levels
    Split splits[MAX_BINS]  # a binary heap: the root is 1, and n has the children 2n and 2n + 1
    int32_t depths[MAX_BINS]  # of each bin: the splits above it that part any rows


cdef void plan_top_levels(
    TopLevels* top, Splitter* sample, Py_ssize_t node, Py_ssize_t start, Py_ssize_t stop, int depth
) noexcept nogil:
    """Each side of a split keeps a sampled row, so no bin that counts towards a depth is empty."""
    cdef Py_ssize_t count = stop - start, n_first = 0
    cdef int32_t* order = sample.order + start
    cdef Split split = Split(-1, 0)
    if node >> top.n_levels:
        top.depths[node - (1 << top.n_levels)] = depth
        return
    if count >= MIN_SAMPLE:
        split = choose_split(sample, order, count)
    if split.column >= 0:
        n_first = separate(sample.matrix, order, sample.second_part, count, split)
    if 0 < n_first < count:
        depth += 1
    else:
        split, n_first = Split(0, INFINITY), count  # Every row goes to the first side.
    top.splits[node] = split
    plan_top_levels(top, sample, 2 * node, start, start + n_first, depth)
    plan_top_levels(top, sample, 2 * node + 1, start + n_first, stop, depth)


cdef void choose_bins(
    const TopLevels* top, const Matrix* matrix, const int32_t* numbers, Py_ssize_t count,
    uint8_t* bins,
) noexcept nogil:
    """For up to STRIP rows. They go level by level, so that their reads overlap."""
    cdef Row rows[STRIP]
    cdef Py_ssize_t nodes[STRIP]
    cdef Py_ssize_t at, _
    cdef Split split
    cdef double buffer
    for at in range(count):
        rows[at], nodes[at] = row_at(matrix, numbers[at]), 1
    for _ in range(top.n_levels):
        for at in range(count):
            split = top.splits[nodes[at]]
            nodes[at] = 2 * nodes[at] + (
                read_cells(matrix, rows[at], split.column, 1, &buffer)[0] > split.value
            )
    for at in range(count):
        bins[at] = nodes[at] - (1 << top.n_levels)
