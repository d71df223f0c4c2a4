# The total order of neighbours, by key and then by row number, and selection and sorting by it.
#
# Uses: base/numbers

from libc.stdint cimport int32_t, int64_t, uint64_t

cdef enum:
    SHORT_LIST = 12  # Insertion sort takes lists up to this long.
    NO_ROW = 0x7FFFFFFF  # marks an empty place, which comes after every row with the same key


cdef struct Neighbor:
    # Whatever else must be ranked, such as columns or blocks, is sorted as these too.
    int64_t ordinal  # of its key
    int32_t row
    int32_t query


cdef inline int64_t ordinal_of(double key) noexcept nogil:
    """An integer that orders as the key does, and is quicker to compare. Both zeros give 0."""
    cdef int64_t magnitude = bits_of(key) << 1 >> 1, sign = <int64_t>bits_of(key) >> 63
    return (magnitude ^ sign) - sign


cdef inline double key_in(Neighbor neighbor) noexcept nogil:
    cdef int64_t sign = neighbor.ordinal >> 63
    return from_bits(<uint64_t>((neighbor.ordinal ^ sign) - sign) | <uint64_t>sign << 63)


cdef inline bint precedes(Neighbor a, Neighbor b) noexcept nogil:
    """By key, then row number, in one comparison."""
    return a.ordinal < b.ordinal + (a.row < b.row)


cdef inline void insert_neighbor(
    Neighbor* ordered, Py_ssize_t last, Neighbor newcomer
) noexcept nogil:
    """Place `newcomer` among ordered[:last], overwriting ordered[last]."""
    while last > 0 and precedes(newcomer, ordered[last - 1]):
        ordered[last] = ordered[last - 1]
        last -= 1
    ordered[last] = newcomer


cdef inline void finish_sorting(Neighbor* items, Py_ssize_t count) noexcept nogil:
    """Insertion sort, for a list that is short or nearly in order."""
    cdef Py_ssize_t at
    for at in range(1, count):
        if precedes(items[at], items[at - 1]):
            insert_neighbor(items, at, items[at])


cdef Py_ssize_t place_pivot(Neighbor* items, Py_ssize_t count) noexcept nogil:
    """Move the median of three items to its place in the order, and return that place."""
    cdef Py_ssize_t a = count // 4, b = count // 2, c = count - 1 - a, n_before = 0, at
    cdef Neighbor pivot, item
    if precedes(items[a], items[b]) != precedes(items[b], items[c]):
        b = a if precedes(items[b], items[a]) == precedes(items[a], items[c]) else c
    pivot = items[b]
    items[b] = items[count - 1]
    for at in range(count - 1):
        item = items[at]
        items[at] = items[n_before]
        items[n_before] = item
        n_before += precedes(item, pivot)
    items[count - 1] = items[n_before]
    items[n_before] = pivot
    return n_before


cdef void quickselect(Neighbor* items, Py_ssize_t count, Py_ssize_t place) noexcept nogil:
    """Put the right item at `place`, and all that precede it in front."""
    cdef Py_ssize_t middle
    while count > 1:
        middle = place_pivot(items, count)
        if middle == place:
            return
        if middle > place:
            count = middle
        else:
            items += middle + 1
            count -= middle + 1
            place -= middle + 1


cdef void quicksort(Neighbor* items, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t middle
    while count > SHORT_LIST:
        middle = place_pivot(items, count)
        # Recursing into the shorter side keeps the stack logarithmic.
        if middle < count // 2:
            quicksort(items, middle)
            items += middle + 1
            count -= middle + 1
        else:
            quicksort(items + middle + 1, count - middle - 1)
            count = middle
    finish_sorting(items, count)
