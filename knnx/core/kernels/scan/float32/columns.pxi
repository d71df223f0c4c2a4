# Float32 arithmetic in front of a leaf of float64 columns.
#
# Most visits to a leaf find no neighbour there. Float32 shows that at a quarter of the cost, and
# converting a block costs about as much as one query's exact sums, so its visitors share that.
#
# Uses: base/numbers, base/matrix, metric/terms, metric/sums, collect/collector, tree/nodes,
# tree/storage, scan/float32/bounds, scan/exact/state, scan/exact/columns, scan/float32/sums

from libc.stdint cimport int32_t, uint64_t

from knnx.core.simd cimport *

cdef enum:
    MIN_FILTERED_COLUMNS = 6  # With fewer, a visit is mostly bookkeeping.

# Where more visits than this pass the filter, as with a large k, it only adds to their cost.
cdef const double MAX_PASS_RATE = 0.5


cdef inline bint filtering_pays(ExactScan* scan, Py_ssize_t n_active) noexcept nogil:
    if scan.float_queries == NULL or n_active < MIN_VISITORS:
        return False
    scan.float_pass_rate *= 0.99  # so that a filter that stopped paying gets another try
    return scan.float_pass_rate < MAX_PASS_RATE


cdef int filter_column_leaf(
    Term* term, Collector* collector, ExactScan* scan, const Leaf* leaf, const int32_t* active,
    Py_ssize_t n_active,
) except -1 nogil:
    cdef float panel[MAX_STRIP * FLOAT_BLOCK]
    cdef uint64_t wanted[MASK_BITS]
    cdef uint64_t allowed, kept
    cdef Py_ssize_t first = 0, n_kept = 0, n_tested = 0, size, done, count, at
    while first < leaf.size:
        size = min(leaf.size - first, FLOAT_BLOCK)
        allowed = allowed_rows(collector, scan.tree.order + leaf.start + first, size)
        if allowed:
            convert_columns(scan.tree, leaf, first, size, panel)
            read_float_limits(scan, leaf.start + first, size, active, n_active)
        done = 0
        while allowed and done < n_active:
            count = min(n_active - done, MASK_BITS)
            kept = find_wanted_rows(term, scan, panel, size, allowed, active + done, count, wanted)
            n_kept += count_bits(kept)
            while kept:
                at = lowest_bit(kept)
                kept &= kept - 1
                scan_column_block(term, collector, scan, leaf, first, wanted[at], active[done + at])
            done += count
        n_tested += n_active
        first += FLOAT_BLOCK
    scan.float_pass_rate += (<double>n_kept / n_tested - scan.float_pass_rate) * 0.1
    return 0


cdef inline void convert_columns(
    const Storage* tree, const Leaf* leaf, Py_ssize_t first, Py_ssize_t size, float* panel
) noexcept nogil:
    """Whole tiles: as in the exact sums, the last may run into the next column."""
    cdef const double* cells = leaf_columns(tree, leaf) + first
    cdef Doubles origin, scale
    cdef Py_ssize_t column, tile, vector, row
    for tile in range(ceil_divide(size, TILE * LANES)):
        for column in range(tree.n_columns):
            origin, scale = splat(tree.float_origins[column]), splat(tree.float_scales[column])
            for vector in range(TILE):
                row = (tile * TILE + vector) * LANES
                store_narrow(
                    panel + column * FLOAT_BLOCK + row,
                    to_scale(load(cells + column * leaf_stride(leaf) + row), origin, scale),
                )


cdef uint64_t find_wanted_rows(
    Term* term, const ExactScan* scan, const float* panel, Py_ssize_t size, uint64_t allowed,
    const int32_t* active, Py_ssize_t n_active, uint64_t* wanted,
) noexcept nogil:
    """Set the rows that each query may want, and return a bit for each query that has some."""
    # A constant count of vectors lets the compiler keep the sums in registers.
    if size <= FLOAT_BLOCK // 2:
        return compare_groups(term, scan, panel, TILE // 2, allowed, active, n_active, wanted)
    return compare_groups(term, scan, panel, TILE, allowed, active, n_active, wanted)


cdef inline uint64_t compare_groups(
    Term* term, const ExactScan* scan, const float* panel, Py_ssize_t n_vectors, uint64_t allowed,
    const int32_t* active, Py_ssize_t n_active, uint64_t* wanted,
) noexcept nogil:
    cdef Floats sums[FLOAT_GROUP * TILE]
    cdef Py_ssize_t places[FLOAT_GROUP]
    cdef int32_t group[FLOAT_GROUP]
    cdef uint64_t waiting = first_bits(n_active), kept = 0, rows
    cdef Py_ssize_t member
    while waiting:
        waiting = take_lowest_bits(waiting, FLOAT_GROUP, places)
        for member in range(FLOAT_GROUP):
            group[member] = active[places[member]]
        sum_floats(term, scan, panel, n_vectors, 0, scan.tree.n_columns, group, sums)
        for member in range(FLOAT_GROUP):
            rows = rows_to_verify(scan, group[member], sums + member * TILE, n_vectors)
            wanted[places[member]] = rows & allowed
            kept |= <uint64_t>(rows & allowed != 0) << places[member]
    return kept
