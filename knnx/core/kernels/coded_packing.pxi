# Building the coded path's leaves and boxes.

cdef extern from *:
    """
    enum { CODE_BLOCK = 4 * WORD_LANES };  /* rows: TILE vectors */
    """
    enum:
        CODE_BLOCK


cdef void pack_coded_leaf(
    Term* term, Store* tree, Rows source, const Leaf* leaf, double* extent, double* values
) noexcept nogil:
    """`values` has room for CODE_BLOCK rows."""
    cdef Py_ssize_t n_columns = tree.n_columns, first = 0, count, row, column
    cdef const int32_t* chosen = tree.order + leaf.start
    empty_extent(extent, n_columns)
    while first < leaf.size:
        count = min(CODE_BLOCK, leaf.size - first)
        if not tree.adopted:
            for row in range(first, first + count):
                memcpy(
                    row_address(tree.rows, leaf.start + row), row_address(source, chosen[row]),
                    row_bytes(source),
                )
        read_columns(source, chosen + first, count, values, CODE_BLOCK)
        for column in range(n_columns):
            widen_by_column(extent + column, n_columns, values + column * CODE_BLOCK, count)
        encode_block(term, tree, values, count, leaf.slot + first)
        if Term is Square:
            set_offsets(tree, count, leaf.slot + first)
        first += CODE_BLOCK


cdef void encode_block(
    Term* term, Store* tree, const double* values, Py_ssize_t count, Py_ssize_t slot
) noexcept nogil:
    cdef Py_ssize_t padded = round_up(count, WORD_LANES), word, row
    cdef Py_ssize_t group = 2 if Term is Absolute else 1
    cdef uint32_t* target = <uint32_t*>(tree.codes + slot * tree.code_bytes)
    cdef uint32_t* words_out
    cdef double words[CODE_BLOCK]
    cdef double errors[CODE_BLOCK]
    memset(words, 0, sizeof(words))
    memset(errors, 0, sizeof(errors))
    for word in range(tree.code_bytes // 4):
        encode_word(term, &tree.grid, 4 * word, values, count, words, errors)
        words_out = target + word // group * group * padded + word % group
        for row in range(padded):
            words_out[row * group] = <uint32_t>bits_of(words[row])
    for row in range(count):
        tree.errors[slot + row] = error_bound(term, &tree.grid, errors[row])
    for row in range(count, padded):
        tree.errors[slot + row] = -FAR  # Padding scores too high to be of interest.


cdef inline void encode_word(
    Term* term, const Grid* grid, Py_ssize_t first, const double* values, Py_ssize_t count,
    double* words, double* errors,
) noexcept nogil:
    """Put four columns' codes in the low bytes of each row's word, and add up their errors."""
    cdef Doubles origins[4]
    cdef Doubles scales[4]
    cdef const double* columns[4]
    cdef Doubles position, code, word, error
    cdef double top = grid.top
    cdef Py_ssize_t vector, byte, at
    for byte in range(4):
        origins[byte] = splat(grid.origins[first + byte])
        scales[byte] = splat(grid.scales[first + byte])
        columns[byte] = values + grid.columns[first + byte] * CODE_BLOCK
    for vector in range(round_up(count, LANES) // LANES):
        at = vector * LANES
        word, error = splat(SHIFTER), load(errors + at)
        for byte in range(4):
            position = multiply(subtract(load(columns[byte] + at), origins[byte]), scales[byte])
            code = nearest_code(position, 0, top)
            word = add(word, multiply(code, splat(1 << 8 * byte)))
            error = add_term(term, error, subtract(position, code), NULL, 0)
        store(words + at, word)
        store(errors + at, error)


cdef void set_offsets(Store* tree, Py_ssize_t count, Py_ssize_t slot) noexcept nogil:
    """|x' - centres|^2 over the columns up to each stage, less the squared error."""
    cdef Py_ssize_t padded = round_up(count, WORD_LANES)
    cdef Words norms, codes, centres
    cdef Py_ssize_t vector, stage, word, stop, first, row
    cdef const uint8_t* block
    cdef float* offsets
    cdef double error
    for vector in range(padded // WORD_LANES):
        first = vector * WORD_LANES
        block = tree.codes + slot * tree.code_bytes + 4 * first
        norms = no_words()
        for stage in range(tree.grid.n_stages):
            stop = min((stage + 1) * tree.grid.stage_width, tree.code_bytes)
            for word in range(stage * tree.grid.stage_width // 4, stop // 4):
                codes = load_codes(block + 4 * word * padded)
                centres = word_of(tree.grid.centre_codes, word)
                norms = add_squares(norms, code_gaps(codes, codes, centres))
            offsets = tree.offsets + stage * tree.shape.n_slots + slot
            store_floats(offsets + first, to_floats(norms))
            for row in range(first, first + WORD_LANES):
                error = tree.errors[slot + row]
                offsets[row] -= error * fabs(error)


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
    cdef double box_steps = BOX_TOP / grid.top
    cdef Py_ssize_t rank, at
    for rank in range(tree.n_columns):
        scale = grid.scales[rank] * box_steps
        low = (extent[grid.columns[rank]] - grid.origins[rank]) * scale
        high = (extent[tree.n_columns + grid.columns[rank]] - grid.origins[rank]) * scale
        at = rank // 4 * 8 * FANOUT + rank % 4
        box[at] = <int32_t>(min(low, BOX_TOP) - margin) if low > 1 else 0
        box[at + 4 * FANOUT] = <int32_t>(max(high, 0) + margin + 1) if high < 254 else BOX_TOP
