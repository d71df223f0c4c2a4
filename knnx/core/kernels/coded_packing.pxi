# Building the coded path's leaves and boxes.

cdef extern from *:
    """
    enum { CODE_BLOCK = 4 * WORD_LANES };  /* rows: TILE vectors */
    """
    enum:
        CODE_BLOCK


cdef inline Py_ssize_t words_per_step(TermName term) noexcept nogil:
    """Absolute differences come eight columns at a time; the rest, four."""
    return 2 if term == ABSOLUTE else 1


cdef void pack_coded_leaf(
    Term* term, Store* tree, Rows source, const Leaf* leaf, double* extent, double* block_extent
) noexcept nogil:
    cdef Py_ssize_t first = 0, count, at
    cdef const int32_t* chosen = tree.order + leaf.start
    for at in range(leaf.size):
        memcpy(
            row_address(tree.rows, leaf.start + at), row_address(source, chosen[at]),
            row_bytes(source),
        )
    empty_extent(extent, tree.n_columns)
    while first < leaf.size:
        count = min(CODE_BLOCK, leaf.size - first)
        encode_block(term, tree, source, chosen + first, count, leaf.slot + first, block_extent)
        widen(extent, block_extent, tree.n_columns)
        first += CODE_BLOCK


cdef void encode_block(
    Term* term, Store* tree, Rows source, const int32_t* chosen, Py_ssize_t count,
    Py_ssize_t slot, double* extent,
) noexcept nogil:
    cdef const Grid* grid = &tree.grid
    cdef Py_ssize_t n_columns = tree.n_columns, padded = round_up(count, WORD_LANES)
    cdef Py_ssize_t group = words_per_step(tree.formula.term), word, column, first, row
    cdef uint32_t* target = <uint32_t*>(tree.codes + slot * tree.code_bytes)
    cdef double values[GRID_PADDING * CODE_BLOCK]
    cdef double words[CODE_BLOCK]
    cdef double errors[CODE_BLOCK]
    cdef double norms[CODE_BLOCK]
    cdef double* column_values
    cdef double error
    memset(errors, 0, sizeof(errors))
    memset(norms, 0, sizeof(norms))
    for word in range(tree.code_bytes // 4):
        first = 4 * word
        if first % GRID_PADDING == 0:
            read_columns(
                source, chosen, count, first, min(GRID_PADDING, n_columns - first), values,
                CODE_BLOCK,
            )
        memset(words, 0, sizeof(words))
        for column in range(first, min(first + 4, n_columns)):
            column_values = values + column % GRID_PADDING * CODE_BLOCK
            measure_column(column_values, count, extent + column, n_columns)
            encode_column(term, grid, column, column_values, count, words, errors, norms)
        for row in range(padded):
            target[(word // group * padded + row) * group + word % group] = <int64_t>words[row]
    for row in range(count):
        error = error_bound(term, grid, errors[row])
        tree.errors[slot + row] = error
        tree.offsets[slot + row] = norms[row] - error * error if Term is Square else 0
    for row in range(count, padded):
        tree.errors[slot + row] = -FAR  # Padding scores too high to be of interest.
        tree.offsets[slot + row] = FAR


cdef inline void encode_column(
    Term* term, const Grid* grid, Py_ssize_t column, const double* values, Py_ssize_t count,
    double* words, double* errors, double* norms,
) noexcept nogil:
    """Add a column's byte to each row's word, and its terms to each row's error and norm."""
    cdef Doubles origin = splat(grid.origins[column]), scale = splat(grid.scales[column])
    cdef Doubles place = splat(1 << 8 * (column % 4)), centre = splat((grid.top + 1) / 2)
    cdef Doubles position, code
    cdef double top = grid.top
    cdef Py_ssize_t vector, at
    for vector in range(round_up(count, LANES) // LANES):
        at = vector * LANES
        position = multiply(subtract(load(values + at), origin), scale)
        code = nearest_code(position, 0, top)
        store(words + at, add(load(words + at), multiply(code, place)))
        store(errors + at, add_term(term, load(errors + at), subtract(position, code), NULL, 0))
        if Term is Square:
            store(norms + at, add_term(term, load(norms + at), subtract(code, centre), NULL, 0))


cdef inline Py_ssize_t code_box_bytes(const Store* tree) noexcept nogil:
    return round_up(tree.n_columns, 4) * 2 * FANOUT


cdef void pack_coded_box(
    Store* tree, Py_ssize_t node, Py_ssize_t child, const double* extent
) noexcept nogil:
    # Rounded outwards, and by half a step more for the query's rounding, a box leaves no gap in
    # codes that is wider than the true gap.
    cdef const Grid* grid = &tree.grid
    cdef uint8_t* box = tree.code_boxes + node * code_box_bytes(tree) + 4 * child
    cdef double margin = 0.5 + FLOAT_SLACK, scale, low, high
    cdef Py_ssize_t column, at
    for column in range(tree.n_columns):
        scale = grid.scales[column] * (BOX_TOP / grid.top)
        low = (extent[column] - grid.origins[column]) * scale
        high = (extent[tree.n_columns + column] - grid.origins[column]) * scale
        at = column // 4 * 8 * FANOUT + column % 4
        box[at] = <int32_t>(min(low, BOX_TOP) - margin) if low > 1 else 0
        box[at + 4 * FANOUT] = <int32_t>(max(high, 0) + margin + 1) if high < 254 else BOX_TOP
