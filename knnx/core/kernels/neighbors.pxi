# The total order of neighbours, and selection and sorting by it.

cdef enum:
    SHORT_LIST = 12  # Insertion sorts lists up to this long.
    SEED_GROUPS = 16


cdef struct Neighbor:
    uint64_t key  # the float64's bits: keys are never negative, so they order alike
    int32_t row
    int32_t query


cdef inline uint64_t bits_of(double key) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &key, sizeof(double))
    return bits


cdef inline double key_in(Neighbor neighbor) noexcept nogil:
    cdef double key
    memcpy(&key, &neighbor.key, sizeof(double))
    return key


cdef inline bint precedes(Neighbor a, Neighbor b) noexcept nogil:
    """By key, then row number, in one comparison."""
    return a.key < b.key + (a.row < b.row)


cdef inline void insert(Neighbor* ordered, Py_ssize_t last, Neighbor newcomer) noexcept nogil:
    """Place `newcomer` among ordered[:last], overwriting ordered[last]."""
    while last > 0 and precedes(newcomer, ordered[last - 1]):
        ordered[last] = ordered[last - 1]
        last -= 1
    ordered[last] = newcomer


cdef inline void replace_last(
    Neighbor* ordered, Py_ssize_t count, Neighbor newcomer
) noexcept nogil:
    """As `insert`, without a branch to mispredict: for a full list that is short."""
    cdef Py_ssize_t place = count - 1, at
    cdef bint moves
    for at in range(count - 1, 0, -1):
        moves = precedes(newcomer, ordered[at - 1])
        ordered[at] = ordered[at - moves]
        place -= moves
    ordered[place] = newcomer


cdef Py_ssize_t pivot_around(Neighbor* items, Py_ssize_t count) noexcept nogil:
    """Move a middling item to its place in the order, with all that precede it in front."""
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


cdef void select(Neighbor* items, Py_ssize_t count, Py_ssize_t place) noexcept nogil:
    """Put the right item at `place`, and all that precede it in front."""
    cdef Py_ssize_t middle
    while count > 1:
        middle = pivot_around(items, count)
        if middle == place:
            return
        if middle > place:
            count = middle
        else:
            items += middle + 1
            count -= middle + 1
            place -= middle + 1


cdef void sort(Neighbor* items, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t middle, at
    while count > SHORT_LIST:
        middle = pivot_around(items, count)
        # Recursing into the shorter side keeps the stack logarithmic.
        if middle < count // 2:
            sort(items, middle)
            items += middle + 1
            count -= middle + 1
        else:
            sort(items + middle + 1, count - middle - 1)
            count = middle
    for at in range(1, count):
        insert(items, at, items[at])


cdef inline double first_limit(cython.floating* values, Py_ssize_t size, int k) noexcept nogil:
    """At least the k-th lowest value, and little more. Writes SEED_GROUPS values past `size`."""
    # The minima of disjoint groups belong to different rows, so k rows are within the k-th of them.
    cdef Doubles minima[SEED_GROUPS]  # An array size cannot be a quotient; the rest go unused.
    cdef double candidates[SEED_GROUPS]
    cdef uint64_t within, bits, lowest = bits_of(INFINITY)
    cdef Py_ssize_t stretch, vector, group
    for group in range(SEED_GROUPS):
        values[size + group] = INFINITY
    for vector in range(SEED_GROUPS // LANES):
        minima[vector] = splat(INFINITY)
    for stretch in range(round_up(size, SEED_GROUPS) // SEED_GROUPS):
        for vector in range(SEED_GROUPS // LANES):
            if cython.floating is float:
                minima[vector] = minimum(load_narrow(values), minima[vector])
            else:
                minima[vector] = minimum(load(values), minima[vector])
            values += LANES
    for vector in range(SEED_GROUPS // LANES):
        store(candidates + vector * LANES, minima[vector])
    for group in range(SEED_GROUPS):
        within = 0
        for vector in range(SEED_GROUPS // LANES):
            within |= at_most(minima[vector], splat(candidates[group])) << vector * LANES
        bits = bits_of(candidates[group]) | -<uint64_t>(count_bits(within) < k)
        lowest = min(lowest, bits)
    return key_in(Neighbor(lowest, 0, 0))
