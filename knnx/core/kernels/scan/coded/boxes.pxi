# A node's boxes in codes: for each child, the lowest and highest code of each column.
#
# Uses: base/numbers, metric/terms, tree/nodes, tree/storage, scan/coded/grid, scan/coded/state

from libc.stdint cimport int32_t, uint8_t

from knnx.core.simd cimport *


cdef inline Py_ssize_t code_box_bytes(const Storage* tree) noexcept nogil:
    return round_up(tree.n_columns, 4) * 2 * FANOUT


cdef void pack_coded_box(
    Storage* tree, Py_ssize_t node, Py_ssize_t child, const double* extent
) noexcept nogil:
    # Rounded outwards, and by half a step more for the query's rounding, a box leaves no gap in
    # codes that is wider than the true gap.
    cdef const Grid* grid = &tree.codes.grid
    cdef uint8_t* box = tree.code_boxes + node * code_box_bytes(tree) + 4 * child
    cdef double margin = 0.5 + FLOAT_SLACK, scale, low, high
    cdef double box_steps = BOX_TOP / grid.top
    cdef Py_ssize_t rank, at
    for rank in range(tree.n_columns):
        scale = grid.scales[rank] * box_steps
        low = (extent[grid.columns[rank]] - grid.origins[rank]) * scale
        high = (extent[tree.n_columns + grid.columns[rank]] - grid.origins[rank]) * scale
        at = rank // 4 * 8 * FANOUT + rank % 4
        box[at] = <int32_t>(min(low, BOX_TOP) - margin) if low > 1 else 0
        box[at + 4 * FANOUT] = <int32_t>(max(high, 0) + margin + 1) if high < 254 else BOX_TOP


cdef inline void bound_coded_boxes(
    Term* term, const CodedScan* scan, Py_ssize_t node, Py_ssize_t query, double* bounds
) noexcept nogil:
    """For each child, at most the sum of any row in it, in the boxes' steps."""
    cdef const Storage* tree = scan.tree
    cdef const uint8_t* codes = scan.box_codes + query * tree.codes.grid.width
    cdef const uint8_t* box
    cdef float sums[FANOUT]
    cdef Words total, gaps
    cdef Py_ssize_t vector, word
    for vector in range(FANOUT // WORD_LANES):
        box = tree.code_boxes + node * code_box_bytes(tree) + vector * sizeof(Words)
        total = no_words()
        for word in range(ceil_divide(tree.codes.grid.n_boxed, 4)):
            gaps = code_gaps(
                load_codes(box), load_codes(box + 4 * FANOUT), repeat_word(codes, word)
            )
            if Term is Square:
                total = add_squares(total, gaps)
            elif Term is Largest:
                total = larger_codes(total, gaps)
            else:
                total = add_codes(total, gaps)
            box += 8 * FANOUT
        if Term is Largest:
            total = largest_code(total)
        store_floats(sums + vector * WORD_LANES, to_floats(total))
    for vector in range(FANOUT // LANES):
        store(bounds + vector * LANES, load_narrow(sums + vector * LANES))
