# The coded path: bytes rule rows out, and the survivors get the contract's sum.
#
# A block of rows is compared in stages of columns. A sum only grows, so a query that is too far
# from all of the block after one stage can skip the rest.

cdef extern from *:
    """
    enum { GROUP = WORD_LANES > 8 ? 4 : 2 };  /* their sums fill half of the registers */
    """
    enum:
        GROUP  # queries that share each load of row codes

cdef enum:
    PARTY = 64  # queries that go through a block's stages together, their sums in cache
    CHECK_COLUMNS = 13 * GROUP  # A check pays if it spares a query this many columns, on average.

cdef Words NO_SUMS[GROUP * TILE]  # zeros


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
    const uint8_t** queries, const Words* earlier, Words* sums,
) noexcept nogil:
    """For GROUP queries and `n_vectors` of rows, extend the dot products or distances in codes."""
    cdef Words partials[GROUP * TILE]
    cdef Words carried[GROUP * TILE]
    cdef Py_ssize_t step = 0, at, _
    for at in range(GROUP * n_vectors):
        partials[at] = no_words() if Term is Square else earlier[at]
    # Where a partial sum can hold any row, the compiler drops this loop and frees its registers.
    while Term is Square and has_short_sums() and step + PRODUCT_STEPS < n_steps:
        for _ in range(PRODUCT_STEPS):
            block = take_step(term, block, n_vectors, queries, step, partials)
            step += 1
        for at in range(GROUP * n_vectors):
            carried[at] = add_partial(earlier[at], partials[at])
            partials[at] = no_words()
        earlier = <const Words*>in_memory(carried)
    while step < n_steps:
        block = take_step(term, block, n_vectors, queries, step, partials)
        step += 1
    for at in range(GROUP * n_vectors):
        sums[at] = add_partial(earlier[at], partials[at]) if Term is Square else partials[at]


cdef inline const uint8_t* take_step(
    Term* term, const uint8_t* block, Py_ssize_t n_vectors, const uint8_t** queries,
    Py_ssize_t step, Words* partials,
) noexcept nogil:
    cdef Words codes[GROUP]
    cdef Words rows, more_rows
    cdef Py_ssize_t vector, query, at
    for query in range(GROUP):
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
        for query in range(GROUP):
            at = query * n_vectors + vector
            if Term is Square:
                partials[at] = add_products(partials[at], rows, codes[query])
            elif Term is Absolute:
                partials[at] = add_differences(partials[at], rows, more_rows, codes[query])
            else:
                partials[at] = larger_codes(partials[at], code_gaps(rows, rows, codes[query]))
    return block


cdef inline bint any_survivor(
    Term* term, const CodedQuery* coded, Py_ssize_t stage, const float* offsets,
    const float* errors, Py_ssize_t n_vectors, const Words* sums,
) noexcept nogil:
    cdef Floats lowest = splat_float(INFINITY), scores
    cdef Py_ssize_t vector, at
    for vector in range(n_vectors):
        at = vector * WORD_LANES
        scores = code_sums(term, sums[vector])
        if Term is Square:
            scores = multiply_add(scores, splat_float(coded.sum_factor), load_floats(offsets + at))
        scores = multiply_add(load_floats(errors + at), splat_float(coded.error_factor), scores)
        lowest = lower_floats(scores, lowest) if vector > 0 else scores
    cdef float limit = coded.score_limit
    if Term is Square:
        limit -= coded.constants[stage]
    return not_above(lowest, splat_float(limit)) != 0


cdef inline Py_ssize_t sift(
    Term* term, const Search* search, Py_ssize_t slot, Py_ssize_t n_vectors,
    Py_ssize_t first_stage, Py_ssize_t stage, int32_t* party, Py_ssize_t count, Words* party_sums,
) noexcept nogil:
    """Take the party through some stages of a block. Keep, and count, those that still want it."""
    cdef const Store* tree = search.tree
    cdef Py_ssize_t columns_per_step = 8 if Term is Absolute else 4, width = tree.grid.width
    cdef Py_ssize_t start = first_stage * tree.grid.stage_width
    cdef Py_ssize_t stop = min((stage + 1) * tree.grid.stage_width, tree.code_bytes)
    cdef Py_ssize_t n_steps = (stop - start) // columns_per_step
    cdef const uint8_t* block = tree.codes + slot * tree.code_bytes + start * n_vectors * WORD_LANES
    cdef const uint8_t* query_codes = search.query_codes + start
    cdef const float* offsets = tree.offsets + stage * tree.shape.n_slots + slot
    cdef const float* errors = tree.errors + slot
    cdef const CodedQuery* coded = search.coded
    cdef const uint8_t* codes[GROUP]
    cdef int32_t group[GROUP]
    cdef Words sums[GROUP * TILE]
    cdef const Words* earlier
    cdef Py_ssize_t done = 0, kept = 0, member, vector
    for member in range(GROUP - 1):
        party[count + member] = party[count - 1]  # The last query fills its group.
    while done < count:
        for member in range(GROUP):
            group[member] = party[done + member]
            codes[member] = query_codes + group[member] * width
        earlier = party_sums + done * n_vectors if start > 0 else NO_SUMS
        sum_codes(term, block, n_vectors, n_steps, codes, earlier, sums)
        offsets, errors = <const float*>in_memory(offsets), <const float*>in_memory(errors)
        for member in range(GROUP):
            party[kept] = group[member]
            for vector in range(n_vectors):
                party_sums[kept * n_vectors + vector] = sums[member * n_vectors + vector]
            kept += (done + member < count) & any_survivor(
                term, coded + group[member], stage, offsets, errors, n_vectors,
                sums + member * n_vectors,
            )
        done += GROUP
    return kept


cdef inline bint worth_checking(Search* search, Py_ssize_t stage) noexcept nogil:
    """Whether checks after this stage have been ruling enough queries out to pay their way."""
    cdef const Store* tree = search.tree
    cdef Py_ssize_t columns_left = tree.code_bytes - (stage + 1) * tree.grid.stage_width
    if columns_left <= 0 or (1 - search.pass_rates[stage]) * columns_left > CHECK_COLUMNS:
        return True
    search.pass_rates[stage] -= 0.002  # so that it gets another try
    return False


cdef int filter_block(
    Term* term, Search* search, const Leaf* leaf, Py_ssize_t first, const int32_t* queries,
    Py_ssize_t count,
) except -1 nogil:
    cdef Py_ssize_t slot = leaf.slot + first, first_stage = 0, stage, kept, at
    cdef Py_ssize_t n_vectors = min(round_up(leaf.size - first, WORD_LANES) // WORD_LANES, TILE)
    cdef int32_t party[PARTY + GROUP]
    cdef Words sums[(PARTY + GROUP) * TILE]
    memcpy(party, queries, count * sizeof(int32_t))
    for stage in range(search.tree.grid.n_stages):
        if not worth_checking(search, stage):
            continue
        # A constant count of vectors lets the compiler keep the sums in registers.
        if n_vectors == 4:
            kept = sift(term, search, slot, 4, first_stage, stage, party, count, sums)
        elif n_vectors == 3:
            kept = sift(term, search, slot, 3, first_stage, stage, party, count, sums)
        elif n_vectors == 2:
            kept = sift(term, search, slot, 2, first_stage, stage, party, count, sums)
        else:
            kept = sift(term, search, slot, 1, first_stage, stage, party, count, sums)
        search.pass_rates[stage] += (kept - count * search.pass_rates[stage]) * (1.0 / (8 * PARTY))
        if kept == 0:
            return 0
        first_stage, count = stage + 1, kept
    for at in range(count):
        keep_survivors(term, search, party[at], leaf, first, sums + at * n_vectors)
    return 0


cdef int scan_coded_leaf(
    Term* term, Search* search, const Leaf* leaf, const int32_t* queries, Py_ssize_t count
) except -1 nogil:
    cdef Py_ssize_t first = 0, done
    while first < leaf.size:
        done = 0
        while done < count:
            filter_block(term, search, leaf, first, queries + done, min(count - done, PARTY))
            done += PARTY
        first += CODE_BLOCK
    return 0
