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
    cdef Py_ssize_t step = 0, stop, at
    for at in range(PAIR * n_vectors):
        sums[at] = no_words()
    while step < n_steps:
        stop = min(step + PRODUCT_STEPS, n_steps) if Term is Square else n_steps
        for at in range(PAIR * n_vectors):
            partials[at] = no_words()
        while step < stop:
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


cdef inline Floats scores_of(
    Term* term, const Store* tree, const CodedQuery* coded, Py_ssize_t slot, Words sums
) noexcept nogil:
    cdef Floats scores = to_floats(sums)
    if Term is Square:
        scores = multiply_add(
            scores, splat_float(coded.sum_factor), load_floats(tree.offsets + slot)
        )
    return multiply_add(load_floats(tree.errors + slot), splat_float(coded.error_factor), scores)


cdef inline Py_ssize_t filter_block(
    Term* term, Search* search, Py_ssize_t slot, Py_ssize_t n_vectors, uint64_t real_rows,
    const int32_t* queries, Py_ssize_t count,
) noexcept nogil:
    """List the queries that may want a row of the block, and return how many they are."""
    cdef const Store* tree = search.tree
    cdef const uint8_t* block = tree.codes + slot * tree.code_bytes
    cdef Py_ssize_t n_steps = tree.code_bytes // (8 if Term is Absolute else 4)
    cdef const uint8_t* codes[PAIR]
    cdef Words sums[PAIR * TILE]
    cdef int32_t pair[PAIR]
    cdef const CodedQuery* coded
    cdef Floats scores
    cdef uint64_t rows
    cdef Py_ssize_t n_hits = 0, first = 0, member, vector
    while first < count:
        for member in range(PAIR):
            pair[member] = queries[min(first + member, count - 1)]
            codes[member] = search.query_codes + pair[member] * tree.grid.width
        sum_codes(term, block, n_vectors, n_steps, codes, sums)
        for member in range(PAIR):
            coded = search.coded + pair[member]
            rows = 0
            for vector in range(n_vectors):
                scores = scores_of(
                    term, tree, coded, slot + vector * WORD_LANES, sums[member * n_vectors + vector]
                )
                rows |= not_above(scores, splat_float(coded.score_limit)) << vector * WORD_LANES
            rows &= real_rows
            search.hits[n_hits] = Hits(pair[member], rows)
            n_hits += (rows != 0) & (first + member < count)
        first += PAIR
    return n_hits


cdef int scan_coded_leaf(
    Term* term, Search* search, const Leaf* leaf, const int32_t* queries, Py_ssize_t count
) except -1 nogil:
    cdef Py_ssize_t first = 0, size, slot, n_hits, at
    cdef uint64_t rows
    while first < leaf.size:
        size = min(leaf.size - first, CODE_BLOCK)
        slot = leaf.slot + first
        rows = first_bits(size)
        # A constant count of vectors lets the compiler keep the sums in registers.
        if size > 3 * WORD_LANES:
            n_hits = filter_block(term, search, slot, 4, rows, queries, count)
        elif size > 2 * WORD_LANES:
            n_hits = filter_block(term, search, slot, 3, rows, queries, count)
        elif size > WORD_LANES:
            n_hits = filter_block(term, search, slot, 2, rows, queries, count)
        else:
            n_hits = filter_block(term, search, slot, 1, rows, queries, count)
        for at in range(n_hits):
            queue_survivors(search, search.hits[at], leaf.start + first, leaf.copies)
            if search.n_survivors > MAX_SURVIVORS - CODE_BLOCK:
                verify_survivors(term, search)
        if search.n_survivors >= 2 * LANES:
            verify_survivors(term, search)
        first += CODE_BLOCK
    return 0


cdef inline void queue_survivors(
    Search* search, Hits hits, Py_ssize_t position, int32_t copies
) noexcept nogil:
    cdef Survivor* end = search.survivors + search.n_survivors
    while hits.rows:
        end[0] = Survivor(hits.query, position + lowest_bit(hits.rows), copies)
        end += 1
        hits.rows &= hits.rows - 1
    search.n_survivors = end - search.survivors


cdef int verify_survivors(Term* term, Search* search) except -1 nogil:
    cdef const Store* tree = search.tree
    cdef const double* queries[LANES]
    cdef Py_ssize_t positions[LANES]
    cdef double sums[MAX_SURVIVORS]
    cdef Py_ssize_t count = search.n_survivors, vector, lane, at
    cdef Survivor survivor
    cdef double key
    for vector in range(round_up(count, LANES) // LANES):
        for lane in range(LANES):
            survivor = search.survivors[min(vector * LANES + lane, count - 1)]
            queries[lane] = query_at(search, survivor.query)
            positions[lane] = survivor.position
        sum_pairs(term, queries, tree.rows, positions, tree.formula.weights, sums + vector * LANES)
    for at in range(count):
        survivor = search.survivors[at]
        if sums[at] <= search.limits[survivor.query]:
            key = key_of(
                &tree.formula, sums[at], query_at(search, survivor.query),
                <const double*>row_address(tree.rows, survivor.position), 1, tree.n_columns,
            )
            offer(term, search, survivor.query, key, survivor.position, survivor.copies)
    search.n_survivors = 0
    return 0
