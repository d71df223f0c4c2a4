# Leaves that hold float64 column by column: every row of one gets the contract's sum.
#
# Uses: base/numbers, base/matrix, metric/terms, metric/formula, metric/sums, collect/first_limit,
# collect/collector, tree/extents, tree/nodes, tree/storage, scan/exact/state

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from knnx.core.simd cimport *

cdef enum:
    COLUMN_BLOCK = 64  # rows: one bit each in a mask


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
            allowed = allowed_rows(collector, numbers + first, min(leaf.size - first, COLUMN_BLOCK))
        for at in range(n_active if allowed else 0):
            scan_column_block(term, collector, scan, leaf, first, allowed, active[at])
        first += COLUMN_BLOCK
    return 0


cdef inline int scan_column_block(
    Term* term, Collector* collector, ExactScan* scan, const Leaf* leaf, Py_ssize_t first,
    uint64_t allowed, int32_t query,
) except -1 nogil:
    cdef const Storage* tree = scan.tree
    cdef const Formula* formula = &tree.formula
    cdef const double* columns = leaf_columns(tree, leaf) + first
    cdef Py_ssize_t stride = leaf_stride(leaf), size = min(leaf.size - first, COLUMN_BLOCK)
    cdef Py_ssize_t position = leaf.start + first, k = n_nearest(collector), row = 0, _
    cdef double sums[COLUMN_BLOCK + LIMIT_GROUPS]
    cdef double limit = scan.limits[query]
    cdef uint64_t near = 0
    while row < size:
        # The last tile may run into the next column; `allowed` drops those lanes.
        sum_tile(
            term, query_at(scan, query), columns + row, stride, tree.n_columns, formula.weights,
            sums + row,
        )
        for _ in range(TILE):
            near |= at_most(load(sums + row), splat(limit)) << row
            row += LANES
    if limit == INFINITY and 0 < k < LIMIT_GROUPS and formula.key == SUM:
        hide_rows(sums, first_bits(size) & ~allowed)
        near = sums_within(sums, size, first_limit(sums, size, k))
    near &= allowed
    if near and formula.key == SUM and leaf.copies == 1:
        offer_block(collector, query, sums, tree.order + position, near)
        scan.limits[query] = key_limit(collector, query)
        return 0
    while near:
        row = lowest_bit(near)
        near &= near - 1
        if sums[row] <= scan.limits[query]:
            offer_sum(
                collector, scan, query, sums[row], columns + row, stride, position + row,
                leaf.copies,
            )
    return 0


cdef inline uint64_t sums_within(const double* sums, Py_ssize_t size, double limit) noexcept nogil:
    cdef uint64_t rows = 0
    cdef Py_ssize_t vector
    for vector in range(ceil_divide(size, LANES)):
        rows |= at_most(load(sums + vector * LANES), splat(limit)) << vector * LANES
    return rows
