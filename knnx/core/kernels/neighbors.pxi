# The total order of neighbours, and selection and sorting by it.

cdef enum:
    SHORT_LIST = 12  # Insertion sorts lists up to this long.
    MAX_BUCKETS = 2048


cdef struct Neighbor:
    uint64_t key  # the float64's bits: keys are never negative, so they order alike
    int32_t row
    int32_t query


cdef inline double key_in(Neighbor neighbor) noexcept nogil:
    return value_of(neighbor.key)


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


cdef void bucket_sort(const Neighbor* items, Py_ssize_t count, Neighbor* ordered) noexcept nogil:
    """Sort into `ordered`. Dealing by key puts most items in place without a comparison."""
    cdef int32_t starts[MAX_BUCKETS + 1]
    cdef Py_ssize_t n_buckets = min(2 * count, MAX_BUCKETS), at, bucket
    cdef Buckets buckets = buckets_for(<const double*>items, count, n_buckets)
    cdef int32_t total = 0, fullest = 0
    if count <= SHORT_LIST or buckets.scale == 0:
        memcpy(ordered, items, count * sizeof(Neighbor))
        sort(ordered, count)
        return
    tally(<const double*>items, count, buckets, starts, n_buckets)
    for bucket in range(n_buckets):
        fullest = max(fullest, starts[bucket])
        total += starts[bucket]
        starts[bucket] = total
    starts[n_buckets] = total
    for at in range(count):
        bucket = bucket_of(buckets, key_in(items[at]))
        starts[bucket] -= 1
        ordered[starts[bucket]] = items[at]
    if fullest > SHORT_LIST:
        for bucket in range(n_buckets):
            if starts[bucket + 1] - starts[bucket] > SHORT_LIST:
                sort(ordered + starts[bucket], starts[bucket + 1] - starts[bucket])
    for at in range(1, count):
        if precedes(ordered[at], ordered[at - 1]):
            insert(ordered, at, ordered[at])
