# The coded path: bytes rule rows out, and the survivors get the contract's sum.

cdef enum:
    PAIR = 2  # queries that share each load of row codes


cdef inline Words word_of(const uint8_t* codes, Py_ssize_t word) noexcept nogil:
    cdef uint32_t four
    memcpy(&four, codes + 4 * word, 4)
    return repeat4(four)


cdef inline Words double_word_of(const uint8_t* codes, Py_ssize_t double_word) noexcept nogil:
    cdef uint64_t eight
    memcpy(&eight, codes + 8 * double_word, 8)
    return repeat8(eight)


cdef inline void bound_coded_boxes(
    Term* term, const Search* search, Py_ssize_t node, Py_ssize_t query, double* bounds
) noexcept nogil:
    cdef const Store* tree = search.tree
    cdef const uint8_t* codes = search.query_box_codes + query * tree.grid.width
    cdef const uint8_t* box
    cdef float sums[FANOUT]
    cdef Words total, gaps
    cdef Py_ssize_t vector, word
    for vector in range(FANOUT // WORD_LANES):
        box = tree.code_boxes + node * code_box_bytes(tree) + vector * sizeof(Words)
        total = no_words()
        for word in range((tree.n_columns + 3) // 4):
            gaps = code_gaps(load_codes(box), load_codes(box + 4 * FANOUT), word_of(codes, word))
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


cdef inline void sum_codes(
    Term* term, const uint8_t* block, Py_ssize_t n_vectors, Py_ssize_t n_steps,
    const uint8_t** queries, Words* sums,
) noexcept nogil:
    """For PAIR queries and `n_vectors` of rows: dot products, or distances in codes."""
    cdef Words partials[PAIR * TILE]
    cdef Py_ssize_t step = 0, at, _
    for at in range(PAIR * n_vectors):
        sums[at] = partials[at] = no_words()
    while Term is Square and step + PRODUCT_STEPS <= n_steps:
        for _ in range(PRODUCT_STEPS):
            block = take_step(term, block, n_vectors, queries, step, partials)
            step += 1
        for at in range(PAIR * n_vectors):
            sums[at] = add_partial(sums[at], partials[at])
            partials[at] = no_words()
    if step == n_steps:
        return
    while step < n_steps:
        block = take_step(term, block, n_vectors, queries, step, partials)
        step += 1
    for at in range(PAIR * n_vectors):
        if Term is Square:
            sums[at] = add_partial(sums[at], partials[at])
        elif Term is Largest:
            sums[at] = largest_code(partials[at])
        else:
            sums[at] = in_row_order(partials[at])


cdef inline const uint8_t* take_step(
    Term* term, const uint8_t* block, Py_ssize_t n_vectors, const uint8_t** queries,
    Py_ssize_t step, Words* partials,
) noexcept nogil:
    cdef Words codes[PAIR]
    cdef Words rows, more_rows
    cdef Py_ssize_t vector, query, at
    for query in range(PAIR):
        if Term is Absolute:
            codes[query] = double_word_of(queries[query], step)
        else:
            codes[query] = word_of(queries[query], step)
    for vector in range(n_vectors):
        rows = load_codes(block)
        block += sizeof(Words)
        if Term is Absolute:
            more_rows = load_codes(block)
            block += sizeof(Words)
        for query in range(PAIR):
            at = query * n_vectors + vector
            if Term is Square:
                partials[at] = add_products(partials[at], rows, codes[query])
            elif Term is Absolute:
                partials[at] = add_differences(partials[at], rows, more_rows, codes[query])
            else:
                partials[at] = larger_codes(partials[at], code_gaps(rows, rows, codes[query]))
    return block


cdef inline bint any_survivor(
    Term* term, const Store* tree, const CodedQuery* coded, Py_ssize_t slot, Py_ssize_t n_vectors,
    const Words* sums,
) noexcept nogil:
    cdef Floats lowest = splat_float(INFINITY), scores
    cdef Py_ssize_t vector, at
    for vector in range(n_vectors):
        at = slot + vector * WORD_LANES
        scores = to_floats(sums[vector])
        if Term is Square:
            scores = multiply_add(
                scores, splat_float(coded.sum_factor), load_floats(tree.offsets + at)
            )
        scores = multiply_add(load_floats(tree.errors + at), splat_float(coded.error_factor), scores)
        lowest = lower_floats(scores, lowest)
    return not_above(lowest, splat_float(coded.score_limit)) != 0


cdef inline int filter_block(
    Term* term, Search* search, const Leaf* leaf, Py_ssize_t first, Py_ssize_t n_vectors,
    const int32_t* queries, Py_ssize_t count,
) except -1 nogil:
    cdef const Store* tree = search.tree
    cdef Py_ssize_t slot = leaf.slot + first, done = 0, member
    cdef Py_ssize_t n_steps = tree.code_bytes // (8 if Term is Absolute else 4)
    cdef const uint8_t* block = tree.codes + slot * tree.code_bytes
    cdef const uint8_t* codes[PAIR]
    cdef Words sums[PAIR * TILE]
    cdef const Words* own_sums
    cdef int32_t query
    while done < count:
        for member in range(PAIR):
            query = queries[min(done + member, count - 1)]
            codes[member] = search.query_codes + query * tree.grid.width
        sum_codes(term, block, n_vectors, n_steps, codes, sums)
        for member in range(PAIR):
            if done == count:
                break
            query = queries[done]
            own_sums = sums + member * n_vectors
            if any_survivor(term, tree, search.coded + query, slot, n_vectors, own_sums):
                keep_survivors(term, search, query, leaf, first, own_sums)
            done += 1
    return 0


cdef int scan_coded_leaf(
    Term* term, Search* search, const Leaf* leaf, const int32_t* queries, Py_ssize_t count
) except -1 nogil:
    cdef Py_ssize_t first = 0, left
    while first < leaf.size:
        # A constant count of vectors lets the compiler keep the sums in registers.
        left = leaf.size - first
        if left > 3 * WORD_LANES:
            filter_block(term, search, leaf, first, 4, queries, count)
        elif left > 2 * WORD_LANES:
            filter_block(term, search, leaf, first, 3, queries, count)
        elif left > WORD_LANES:
            filter_block(term, search, leaf, first, 2, queries, count)
        else:
            filter_block(term, search, leaf, first, 1, queries, count)
        first += CODE_BLOCK
    return 0
