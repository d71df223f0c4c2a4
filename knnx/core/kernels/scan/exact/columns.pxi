# Leaves that hold float64 column by column: a vector of rows gets its exact sums at once.
#
# Uses: base/numbers, base/matrix, metric/terms, metric/formula, metric/haversine, metric/keys,
# metric/sums, collect/first_limit, collect/radius, collect/collector, tree/extents, tree/nodes,
# tree/storage, tree/graph, tree/scope, scan/exact/state

from libc.stdint cimport int32_t, uint64_t

from knnx.core.simd cimport *

cdef enum:
    MIN_SURPLUS = 8  # With this many rows more than k, it pays to find the block's k-th first.


cdef inline double* leaf_columns(const Storage* tree, const Leaf* leaf) noexcept nogil:
    return tree.columns + leaf.slot * tree.n_columns


cdef inline Py_ssize_t leaf_stride(const Leaf* leaf) noexcept nogil:
    return round_up(leaf.size, LANES)


cdef void pack_column_leaf(
    Storage* tree, const Matrix* source, const Leaf* leaf, double* extent
) noexcept nogil:
    cdef double* columns = leaf_columns(tree, leaf)
    read_columns(source, tree.order + leaf.start, leaf.size, columns, leaf_stride(leaf))
    extend_by_columns(extent, tree.n_columns, columns, leaf_stride(leaf), leaf.size)


cdef inline int scan_column_leaf(
    Term* term, Collector* collector, ExactScan* scan, const Leaf* leaf, const int32_t* active,
    Py_ssize_t n_active,
) except -1 nogil:
    cdef const int32_t* numbers = scan.tree.order + leaf.start
    cdef Py_ssize_t first = 0, at
    cdef uint64_t allowed
    prefetch(numbers)
    prefetch(numbers + leaf.size // 2)
    prefetch(numbers + leaf.size - 1)
    while first < leaf.size:
        allowed = 1  # Copies are looked up as they are offered.
        if leaf.copies == 1:
            allowed = allowed_rows(collector, numbers + first, min(leaf.size - first, MAX_BLOCK))
        for at in range(n_active if allowed else 0):
            scan_column_block(term, collector, scan, leaf, first, allowed, active[at])
        first += MAX_BLOCK
    return 0


cdef inline int scan_column_block(
    Term* term, Collector* collector, ExactScan* scan, const Leaf* leaf, Py_ssize_t first,
    uint64_t allowed, int32_t query,
) except -1 nogil:
    cdef const Storage* tree = scan.tree
    cdef const Formula* formula = &tree.formula
    cdef const double* columns = leaf_columns(tree, leaf) + first
    cdef Py_ssize_t stride = leaf_stride(leaf), size = min(leaf.size - first, MAX_BLOCK)
    cdef Py_ssize_t position = leaf.start + first, k = n_nearest(collector), row = 0, _
    cdef Py_ssize_t n_earlier
    if Collector is RadiusCollector and leaf.copies == 1:
        n_earlier = n_earlier_rows(&scan.scope, query, position)
        if n_earlier >= size:
            return 0
        allowed &= ~<uint64_t>0 << n_earlier

    cdef double sums[MAX_BLOCK]
    cdef double limit = scan.limits[query]
    cdef uint64_t near = 0
    while row < size:
        if not allowed >> row & first_bits(TILE * LANES):
            row += TILE * LANES
            continue
        # The last tile may run into the next column; `allowed` drops those lanes.
        sum_tile(
            term, query_at(scan, query), columns + row, stride, tree.n_terms, formula.weights,
            sums + row,
        )
        for _ in range(TILE):
            near |= at_most(load(sums + row), splat(limit)) << row
            row += LANES
    # Each row is offered by itself where its key is costly, or where it may take the query too.
    cdef bint one_by_one = formula.key == MINKOWSKI
    if k > 0 and scan.scope.graph != NULL:
        near |= rows_wanting(scan.scope.graph, position, sums, size)
        one_by_one = True
    near &= allowed
    if k > 0 and count_bits(near) > k + MIN_SURPLUS and not one_by_one:
        hide_rows(sums, first_bits(size) & ~allowed)
        near &= values_within(sums, size, limit_from_sums(formula, first_limit(sums, size, k)))
    if not near:
        return 0
    if leaf.copies > 1:
        return offer_sum(collector, scan, query, sums[0], columns, stride, position, leaf.copies)
    if one_by_one:
        return offer_one_by_one(collector, scan, query, sums, columns, stride, position, near)
    if formula.key != SUM:
        sums_to_keys(scan, query, columns, stride, near, sums)
        near &= values_within(sums, size, key_limit(collector, query))
    if near:
        offer_block(collector, query, sums, tree.order + position, near)
        update_limit(collector, scan, query)
    return 0


cdef void sums_to_keys(
    const ExactScan* scan, Py_ssize_t query, const double* columns, Py_ssize_t stride,
    uint64_t rows, double* values,
) noexcept nogil:
    """For these rows of a block. The others' values may change too."""
    cdef const Storage* tree = scan.tree
    cdef const double* cells = query_at(scan, query)
    cdef uint64_t lanes
    cdef Py_ssize_t row
    while rows:
        row = lowest_bit(rows)
        if tree.formula.key == HAVERSINE:
            row -= row % LANES
            lanes = rows >> row & first_bits(LANES)
            chords_to_angles(cells, columns + row, stride, lanes, values + row)
        else:
            lanes = 1
            values[row] = key_of(
                &tree.formula, values[row], cells, columns + row, stride, tree.n_columns
            )
        rows &= ~(lanes << row)


cdef int offer_one_by_one(
    Collector* collector, ExactScan* scan, int32_t query, const double* sums,
    const double* columns, Py_ssize_t stride, Py_ssize_t position, uint64_t rows,
) except -1 nogil:
    """Each row that is taken lowers the limit, so later ones may need no key."""
    cdef Py_ssize_t row
    while rows:
        row = lowest_bit(rows)
        rows &= rows - 1
        if sums[row] <= scan.limits[query] or row_wants(scan, position + row, sums[row]):
            offer_sum(collector, scan, query, sums[row], columns + row, stride, position + row, 1)
    return 0
