# Leaves that hold only their rows: float32 arithmetic rules rows out, and the rest are verified.
#
# A block of rows is converted once for all the queries that need it, a strip of columns at a time.
#
# Uses: base/numbers, base/matrix, metric/terms, metric/sums, collect/collector, tree/nodes,
# tree/storage, scan/float32/bounds, scan/exact/state, scan/exact/rows, scan/float32/sums

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy, memset

from knnx.core.simd cimport *

cdef enum:
    QUERIES_PER_CONVERSION = 256


cdef int scan_float_leaf(
    Term* term, Collector* collector, ExactScan* scan, const Leaf* leaf, const int32_t* active,
    Py_ssize_t n_active,
) except -1 nogil:
    cdef int32_t kept[QUERIES_PER_CONVERSION + FLOAT_GROUP]
    cdef Floats sums[(QUERIES_PER_CONVERSION + FLOAT_GROUP) * TILE]
    cdef Py_ssize_t position = leaf.start, size, done, n_kept, at
    cdef uint64_t allowed
    if leaf.copies > 1:
        for at in range(n_active):
            verify_copies(term, collector, scan, leaf, active[at])
        return 0
    while position < leaf.start + leaf.size:
        size = min(leaf.start + leaf.size - position, FLOAT_BLOCK)
        allowed = allowed_rows(collector, scan.tree.order + position, size)
        read_float_limits(scan, position, size, active, n_active)
        done = 0
        while allowed and done < n_active:
            n_kept = min(n_active - done, QUERIES_PER_CONVERSION)
            memcpy(kept, active + done, n_kept * sizeof(int32_t))
            done += n_kept
            for at in range(filter_by_floats(term, scan, position, size, kept, n_kept, sums)):
                verify_block(term, collector, scan, kept[at], position, allowed, sums + at * TILE)
        position += size
    return 0


cdef Py_ssize_t filter_by_floats(
    Term* term, const ExactScan* scan, Py_ssize_t position, Py_ssize_t size, int32_t* active,
    Py_ssize_t n_active, Floats* sums,
) noexcept nogil:
    """Sum a block strip by strip. Keep, and count, the queries that may want some row of it."""
    cdef const Storage* tree = scan.tree
    cdef Row rows[FLOAT_BLOCK]
    cdef float panel[MAX_STRIP * FLOAT_BLOCK]
    cdef Floats* own_sums
    cdef Py_ssize_t n_vectors = TILE // 2 if size <= FLOAT_BLOCK // 2 else TILE
    cdef Py_ssize_t first = 0, width, n_kept, at
    for at in range(n_vectors * WORD_LANES):
        rows[at] = stored_row(tree, position + min(at, size - 1))
    memset(sums, 0, round_up(n_active, FLOAT_GROUP) * TILE * sizeof(Floats))
    while first < tree.n_columns and n_active > 0:
        width = strip_width(tree.n_columns, first)
        convert_strip(tree, rows, n_vectors * WORD_LANES, first, width, panel)
        for at in range(FLOAT_GROUP - 1):
            active[n_active + at] = active[0]  # to fill the last group
        n_kept = 0
        for at in range(n_active):
            own_sums = sums + at * TILE
            # A constant count of vectors lets the compiler keep the sums in registers.
            if at % FLOAT_GROUP == 0 and n_vectors == TILE:
                extend_float_sums(term, scan, panel, TILE, first, width, active + at, own_sums)
            elif at % FLOAT_GROUP == 0:
                extend_float_sums(term, scan, panel, TILE // 2, first, width, active + at, own_sums)
            if rows_to_verify(scan, active[at], own_sums, TILE) & first_bits(size):
                if n_kept < at:
                    active[n_kept] = active[at]
                    memcpy(sums + n_kept * TILE, own_sums, TILE * sizeof(Floats))
                n_kept += 1
        first, n_active = first + width, n_kept
    return n_active


cdef void convert_strip(
    const Storage* tree, const Row* rows, Py_ssize_t n_rows, Py_ssize_t first, Py_ssize_t width,
    float* panel,
) noexcept nogil:
    """Some columns of a block's rows, column by column."""
    cdef const double* strips[LANES]
    cdef double buffer[LANES * MAX_STRIP]
    cdef Doubles square[LANES]
    cdef Py_ssize_t cell_bytes = tree.rows.cell_bytes, vector, step, column, lane
    for vector in range(n_rows // LANES):
        read_strips(&tree.rows, rows, first, width, buffer, strips)
        for step in range(ceil_divide(width, LANES)):
            column = min(step * LANES, width - LANES)
            for lane in range(LANES):
                square[lane] = row_to_scale(tree, strips[lane] + column, first + column)
                prefetch(rows[lane].cells + (first + width + column) * cell_bytes)
            transpose(square)
            for lane in range(LANES):
                store_narrow(panel + (column + lane) * FLOAT_BLOCK + vector * LANES, square[lane])
        rows += LANES


cdef inline void extend_float_sums(
    Term* term, const ExactScan* scan, const float* panel, Py_ssize_t n_vectors,
    Py_ssize_t first, Py_ssize_t width, const int32_t* group, Floats* sums,
) noexcept nogil:
    """Extend the sums of FLOAT_GROUP queries."""
    cdef Floats totals[FLOAT_GROUP * TILE]
    cdef Py_ssize_t at
    sum_floats(term, scan, panel, n_vectors, first, width, group, totals)
    for at in range(FLOAT_GROUP * TILE):
        sums[at] = join_floats(term, totals[at], sums[at])


cdef inline int verify_block(
    Term* term, Collector* collector, ExactScan* scan, int32_t query, Py_ssize_t position,
    uint64_t rows, const Floats* sums,
) except -1 nogil:
    """A vector of rows at a time, since each may lower the limit for the rest."""
    cdef int32_t positions[LANES]
    cdef Py_ssize_t count, at
    while True:
        rows &= rows_to_verify(scan, query, sums, TILE)
        count = min(count_bits(rows), LANES)
        if count == 0:
            return 0
        for at in range(count):
            positions[at] = position + lowest_bit(rows)
            rows &= rows - 1
        verify_rows(term, collector, scan, query, positions, count, 1)
