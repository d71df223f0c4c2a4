# Sorting a short list of neighbours by counting, which has no branch to mispredict.
#
# Uses: collect/neighbors

from libc.stdint cimport INT32_MAX, int32_t

cdef enum:
    MAX_RANKED = 64


cdef void rank_sort(const Neighbor* items, Py_ssize_t count, Neighbor* ordered) noexcept nogil:
    """Sort up to MAX_RANKED items into `ordered`."""
    # A tag is the top of a key, with the item's number in its last bits, so that all differ.
    cdef int32_t tags[MAX_RANKED]
    cdef int32_t ranks[MAX_RANKED]
    cdef Py_ssize_t at
    for at in range(MAX_RANKED):
        tags[at] = INT32_MAX
    for at in range(count):
        tags[at] = items[at].ordinal >> 32 & -MAX_RANKED | at
    # A constant width lets the compiler keep the ranks in vector registers.
    if count <= 16:
        rank_tags(tags, count, 16, ranks)
    elif count <= 32:
        rank_tags(tags, count, 32, ranks)
    elif count <= 48:
        rank_tags(tags, count, 48, ranks)
    else:
        rank_tags(tags, count, 64, ranks)
    for at in range(count):
        ordered[ranks[at]] = items[at]
    finish_sorting(ordered, count)  # for keys that agree in their top bits


cdef inline void rank_tags(
    const int32_t* tags, Py_ssize_t count, int width, int32_t* ranks
) noexcept nogil:
    cdef Py_ssize_t other
    cdef int at
    for at in range(width):
        ranks[at] = 0
    for other in range(count):
        for at in range(width):
            ranks[at] += tags[other] < tags[at]
