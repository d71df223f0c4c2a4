# The exact path: boxes and leaves hold float64, column by column.

cdef enum:
    BLOCK = 64  # rows: one bit each in a mask


cdef void pack_exact_leaf(
    Store* tree, Rows source, const Leaf* leaf, double* extent
) noexcept nogil:
    cdef Py_ssize_t n_columns = tree.n_columns, stride = round_up(leaf.size, LANES), column
    cdef double* columns = tree.columns + leaf.slot * n_columns
    read_columns(source, tree.order + leaf.start, leaf.size, columns, stride)
    empty_extent(extent, n_columns)
    for column in range(n_columns):
        widen_by_column(extent + column, n_columns, columns + column * stride, leaf.size)


cdef void pack_exact_box(
    Store* tree, Py_ssize_t node, Py_ssize_t child, const double* extent
) noexcept nogil:
    cdef double* box = tree.boxes + node * tree.n_columns * 2 * FANOUT + child
    cdef Py_ssize_t column
    for column in range(tree.n_columns):
        box[2 * column * FANOUT] = extent[column]
        box[(2 * column + 1) * FANOUT] = extent[tree.n_columns + column]


cdef inline void bound_exact_boxes(
    Term* term, const Search* search, Py_ssize_t node, Py_ssize_t query, double* bounds
) noexcept nogil:
    # The box's nearest point differs from the query, in each column, by no more than any row in
    # it does. Rounding is monotone and the order of terms is the same, so its sum is no larger.
    cdef Py_ssize_t n_columns = search.tree.n_columns, column, vector
    cdef const double* box = search.tree.boxes + node * n_columns * 2 * FANOUT
    cdef const double* weights = search.tree.formula.weights
    cdef const double* values = query_at(search, query)
    cdef Doubles totals[FANOUT]  # An array size cannot be a quotient; the rest go unused.
    cdef Doubles value, nearest
    for vector in range(FANOUT // LANES):
        totals[vector] = splat(0)
    for column in range(n_columns):
        value = splat(values[column])
        for vector in range(FANOUT // LANES):
            nearest = maximum(value, load(box + vector * LANES))
            nearest = minimum(nearest, load(box + FANOUT + vector * LANES))
            totals[vector] = add_term(
                term, totals[vector], subtract(value, nearest), weights, column
            )
        box += 2 * FANOUT
    for vector in range(FANOUT // LANES):
        store(bounds + vector * LANES, totals[vector])


cdef int scan_exact_leaf(
    Term* term, Search* search, const Leaf* leaf, const int32_t* queries, Py_ssize_t count
) except -1 nogil:
    cdef Py_ssize_t first = 0, at
    prefetch(search.tree.order + leaf.start)
    prefetch(search.tree.order + leaf.start + leaf.size // 2)
    prefetch(search.tree.order + leaf.start + leaf.size - 1)
    while first < leaf.size:
        for at in range(count):
            scan_exact_block(term, search, leaf, first, queries[at])
        first += BLOCK
    return 0


cdef inline int scan_exact_block(
    Term* term, Search* search, const Leaf* leaf, Py_ssize_t first, int32_t query
) except -1 nogil:
    cdef const Formula* formula = &search.tree.formula
    cdef Py_ssize_t n_columns = search.tree.n_columns, stride = round_up(leaf.size, LANES)
    cdef Py_ssize_t size = min(leaf.size - first, BLOCK), row = 0, vector
    cdef const double* columns = search.tree.columns + leaf.slot * n_columns + first
    cdef const double* values = query_at(search, query)
    cdef double sums[BLOCK + SEED_GROUPS]
    cdef double limit = search.limits[query], key
    cdef uint64_t survivors = 0
    while row < size:
        # The last tile may run into the next column; the mask drops those lanes.
        sum_tile(term, values, columns + row, stride, n_columns, formula.weights, sums + row)
        for vector in range(TILE):
            survivors |= at_most(load(sums + row), splat(limit)) << row
            row += LANES
    if limit == INFINITY and 0 < search.k < SEED_GROUPS and formula.key == SUM:
        limit, survivors = first_limit(sums, size, search.k), 0
        for vector in range(round_up(size, LANES) // LANES):
            survivors |= at_most(load(sums + vector * LANES), splat(limit)) << vector * LANES
    survivors &= first_bits(size)
    if survivors and not 0 < search.k <= MAX_ORDERED and formula.key == SUM and leaf.copies == 1:
        return offer_block(search, query, sums, search.tree.order + leaf.start + first, survivors)
    while survivors:
        row = lowest_bit(survivors)
        survivors &= survivors - 1
        key = key_of(formula, sums[row], values, columns + row, stride, n_columns)
        offer(search, query, key, leaf.start + first + row, leaf.copies)
    return 0
