# The search of binary rows. In each block, a query's limit is turned into the least count that a
# row needs, and the counters mark the rows that reach it. Only those get a key.
#
# Uses: base/numbers, base/memory, base/checkpoint, collect/neighbors, collect/collector,
# scan/bits/formulas, scan/bits/packing, scan/bits/blocks, scan/bits/counters, scan/bits/queries

from libc.stdint cimport int32_t, uint64_t

from knnx.core.simd cimport lowest_bit, prefetch

cdef enum:
    BLOCK_WORK = 64  # for a query in a block, besides its columns


cdef int sweep_blocks(
    Collector* collector, const BitTable* table, BitFormula formula, BitQuery* queries
) except -1 nogil:
    """The queries are in order of their first blocks.

    Each goes up from that block and then down from it, since near rows mostly have about as many
    bits set, and its limit then falls early. Queries share each block while it is in the cache.
    """
    cdef Py_ssize_t n_queries = collector.batch.n_queries, split = 0, block
    for block in range(table.n_blocks):
        while split < n_queries and queries[split].first_block <= block:
            split += 1
        visit_block(collector, table, formula, block, 1, queries, split)
    for block in range(table.n_blocks - 1, -1, -1):
        while split > 0 and queries[split - 1].first_block > block:
            split -= 1
        visit_block(collector, table, formula, block, -1, queries + split, n_queries - split)
    return 0


cdef int visit_block(
    Collector* collector, const BitTable* table, BitFormula formula, Py_ssize_t number,
    Py_ssize_t direction, BitQuery* queries, Py_ssize_t n_queries,
) except -1 nogil:
    cdef const BitBlock* block = table.blocks + number
    cdef Counters counters
    cdef BitQuery* query
    cdef Py_ssize_t following = number + direction * collector.batch.n_parts, at
    if n_queries == 0 or number % collector.batch.n_parts != collector.batch.part:
        return 0
    cdef Py_ssize_t n_lines = ceil_divide(table.n_columns * BLOCK_ROWS // 8, n_queries * CACHE_LINE)
    for at in range(n_queries):
        query = queries + at
        # Each query asks for a part of the following block, unless that is more than it reads.
        if 0 <= following < table.n_blocks and n_lines < query.columns.length:
            prefetch_part(table.blocks + following, at, n_lines)
        add_work(&collector.batch.checkpoint, BLOCK_WORK + query.columns.length)
        if (
            update_least_count(collector, table, formula, block, query)
            and count_columns(block, query.columns, query.least_count, &counters)
        ):
            offer_marked(collector, table, formula, block, query, &counters)
    return 0


cdef inline void prefetch_part(
    const BitBlock* block, Py_ssize_t part, Py_ssize_t n_lines
) noexcept nogil:
    cdef Py_ssize_t line
    for line in range(part * n_lines, (part + 1) * n_lines):
        prefetch(<const char*>block.bitmaps + line * CACHE_LINE)


cdef inline bint may_want(
    Collector* collector, const BitTable* table, BitFormula formula, const BitBlock* block,
    const BitQuery* query, Py_ssize_t count, int32_t fewest_bits,
) noexcept nogil:
    """False if the block's rows of `fewest_bits` or more would be refused at this count, or below.

    Such a row has at least that many bits, and at least those that it shares. By the
    formulas' first property its key is no lower than that of a row with just that many, and by the
    second that key does not fall as the count falls. Nor is its number below the block's lowest.
    """
    cdef double shared = shared_bits(query, count), in_row = max(shared, <double>fewest_bits)
    cdef double key = key_from_counts(formula, table.n_columns, query.n_bits, in_row, shared)
    return would_take(collector, query.number, key, block.lowest_row)


cdef inline bint update_least_count(
    Collector* collector, const BitTable* table, BitFormula formula, const BitBlock* block,
    BitQuery* query,
) noexcept nogil:
    """Lower the query's least count until it wants no lower one. False if no row can reach it."""
    cdef Py_ssize_t lowest = max(query.n_bits + block.fewest_bits[0] - table.n_columns, 0)
    cdef Py_ssize_t highest = min(query.n_bits, <Py_ssize_t>block.most_bits) << query.in_halves
    cdef Py_ssize_t count = min(max(query.least_count, lowest), highest + 1)
    while count > lowest and may_want(
        collector, table, formula, block, query, count - 1, block.fewest_bits[0]
    ):
        count -= 1
    query.least_count = count
    return count <= highest


cdef int offer_marked(
    Collector* collector, const BitTable* table, BitFormula formula, const BitBlock* block,
    BitQuery* query, const Counters* counters,
) except -1 nogil:
    """The likeliest rows go first, so that the falling limit spares the others.

    Those are in the word whose rows have as many bits as the query, and have its highest counts.
    """
    cdef Py_ssize_t least = query.least_count, n_words = words_for(block.n_positions)
    cdef Py_ssize_t first_word = 0, step, word, excess
    cdef int top_plane = query.columns.top_plane
    cdef uint64_t marked, best
    for word in range(1, n_words):
        first_word += block.fewest_bits[word] < query.n_bits
    for step in range(n_words):
        word = first_word + step if first_word + step < n_words else n_words - 1 - step
        marked = plane_word(counters, top_plane, word)
        marked &= first_bits(min(block.n_positions - word * WORD_BITS, <Py_ssize_t>WORD_BITS))
        while marked:
            best = take_highest(counters, top_plane, word, marked, &excess)
            if not may_want(
                collector, table, formula, block, query, least + excess, block.fewest_bits[word]
            ):
                query.least_count = max(query.least_count, least + excess + 1)
                break
            offer_rows(
                collector, table, formula, query, block.first_position + word * WORD_BITS, best,
                shared_bits(query, least + excess),
            )
            marked ^= best
    tighten_limit(collector, query.number)
    return 0


cdef inline int offer_rows(
    Collector* collector, const BitTable* table, BitFormula formula, const BitQuery* query,
    Py_ssize_t first_position, uint64_t chosen, double shared,
) except -1 nogil:
    cdef Py_ssize_t position, n_copies
    cdef double key
    while chosen:
        position = first_position + lowest_bit(chosen)
        chosen &= chosen - 1
        key = key_from_counts(
            formula, table.n_columns, query.n_bits, table.n_bits[position], shared
        )
        n_copies = table.starts[position + 1] - table.starts[position]
        offer_copies(collector, query.number, key, table.rows + table.starts[position], n_copies)
        add_work(&collector.batch.checkpoint, n_copies)
    return 0


cdef inline bint would_take(
    Collector* collector, int32_t query, double key, int32_t row
) noexcept nogil:
    cdef Neighbor newcomer = Neighbor(ordinal_of(key), collector.batch.first_row + row, query)
    return precedes(newcomer, collector.batch.cutoffs[query])
