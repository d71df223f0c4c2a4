# Comparing queries with a leaf's codes. The rows that are not ruled out become candidates.
#
# A block of rows is compared in stages of columns. A sum only grows, so a query that is too far
# from all of the block after one stage can skip the rest.
#
# Uses: base/numbers, base/memory, metric/terms, metric/sums, collect/neighbors, collect/buckets,
# collect/collector, tree/nodes, scan/coded/grid, scan/exact/rows, scan/coded/state,
# scan/coded/bounds, scan/coded/candidates, scan/coded/coarse_filter, scan/coded/sums

from libc.stdint cimport int32_t, uint8_t, uint64_t

from knnx.core.simd cimport *

cdef enum:
    # A check pays if it spares a query this many columns, on average.
    CHECK_COLUMNS = 13 * CODE_GROUP
    MIN_WEIGHED_QUERIES = 24  # Fewer count as this many, so that a single query learns in time.

# A stage's pass rate is a running mean, in which a block with a full mask of queries weighs this.
cdef const double FULL_WEIGHT = 0.125

cdef Words NO_SUMS[TILE]  # zeros


cdef inline uint64_t run_stages(
    Term* term, const CodedScan* scan, Py_ssize_t slot, Py_ssize_t n_vectors,
    Py_ssize_t first_stage, Py_ssize_t stage, const int32_t* active, uint64_t waiting,
    Words* active_sums,
) noexcept nogil:
    """Take the queries in `waiting` through some stages. Returns those that still want the block.

    Both masks have a bit for each place in `active`, and `active_sums` has TILE sums for each.
    """
    cdef const Codes* codes = &scan.tree.codes
    cdef const float* offsets = codes.offsets + stage * codes.n_slots + slot
    cdef uint64_t kept = 0
    cdef Py_ssize_t place
    sum_stages(term, scan, slot, n_vectors, first_stage, stage, active, waiting, active_sums)
    # A check is a long chain of dependent steps. Between the sums, it would hold up the next ones.
    while waiting:
        place = lowest_bit(waiting)
        waiting &= waiting - 1
        kept |= <uint64_t>any_row_wanted(
            term, scan.queries + active[place], stage, offsets, codes.errors + slot, n_vectors,
            active_sums + place * TILE,
        ) << place
    return kept


cdef inline void sum_stages(
    Term* term, const CodedScan* scan, Py_ssize_t slot, Py_ssize_t n_vectors,
    Py_ssize_t first_stage, Py_ssize_t stage, const int32_t* active, uint64_t waiting,
    Words* active_sums,
) noexcept nogil:
    cdef const Codes* codes = &scan.tree.codes
    cdef Py_ssize_t columns_per_step = facts_of(name_of(term)).codes_per_step
    cdef Py_ssize_t width = codes.grid.width
    cdef Py_ssize_t start = first_stage * codes.grid.stage_width
    cdef Py_ssize_t stop = min((stage + 1) * codes.grid.stage_width, codes.slot_bytes)
    cdef Py_ssize_t n_steps = (stop - start) // columns_per_step, n_waiting = count_bits(waiting)
    cdef const uint8_t* block = codes.blocks + slot * codes.slot_bytes
    cdef const uint8_t* batch_codes = scan.row_codes + start
    cdef const uint8_t* group_codes[CODE_GROUP]
    cdef const Words* earlier[CODE_GROUP]
    cdef Py_ssize_t places[CODE_GROUP]
    cdef Words sums[CODE_GROUP * TILE]
    cdef Py_ssize_t member, vector, _
    block += start * n_vectors * WORD_LANES
    # Between groups, fetch the same stages of the next block, unless there are too few groups to
    # spread that over, or so many that one cache miss hardly matters.
    cdef const uint8_t* upcoming = block + n_vectors * WORD_LANES * codes.slot_bytes
    cdef Py_ssize_t n_lines = (stop - start) * n_vectors * WORD_LANES // CACHE_LINE
    cdef Py_ssize_t lines_per_group = 0
    if 4 * CODE_GROUP <= n_waiting < MASK_BITS:
        lines_per_group = n_lines * CODE_GROUP // n_waiting + 1
        prefetch_row_terms(codes, stage, slot + n_vectors * WORD_LANES)
    while waiting:
        for _ in range(lines_per_group):
            prefetch(upcoming)
            upcoming += CACHE_LINE
        waiting = take_lowest_bits(waiting, CODE_GROUP, places)
        for member in range(CODE_GROUP):
            group_codes[member] = batch_codes + active[places[member]] * width
            earlier[member] = active_sums + places[member] * TILE if start > 0 else NO_SUMS
        sum_codes(term, block, n_vectors, n_steps, group_codes, earlier, sums)
        for member in range(CODE_GROUP):
            for vector in range(n_vectors):
                active_sums[places[member] * TILE + vector] = sums[member * n_vectors + vector]


cdef inline bint worth_checking(CodedScan* scan, Py_ssize_t stage, double weight) noexcept nogil:
    """Whether checks after this stage have been ruling enough queries out to pay their way."""
    cdef const Codes* codes = &scan.tree.codes
    cdef Py_ssize_t columns_left = codes.slot_bytes - (stage + 1) * codes.grid.stage_width
    if columns_left <= 0 or (1 - scan.pass_rates[stage]) * columns_left > CHECK_COLUMNS:
        return True
    scan.pass_rates[stage] -= weight / 200  # so that it gets another try, in some tens of blocks
    return False


cdef uint64_t filter_block(
    Term* term, CodedScan* scan, const CodedBlock* block, const int32_t* active, Py_ssize_t count,
    Words* sums,
) noexcept nogil:
    """Returns a bit for each query that may want a row of the block. Only their sums are whole."""
    cdef Py_ssize_t n_vectors = ceil_divide(block.size, WORD_LANES), slot = block.slot
    cdef Py_ssize_t first_stage = 0, stage
    cdef uint64_t kept = first_bits(count)
    cdef double weight = FULL_WEIGHT * max(count, MIN_WEIGHED_QUERIES) / MASK_BITS
    cdef double pass_rate
    for stage in range(scan.tree.codes.grid.n_stages):
        if not worth_checking(scan, stage, weight):
            continue
        # A constant count of vectors lets the compiler keep the sums in registers.
        if n_vectors == 4:
            kept = run_stages(term, scan, slot, 4, first_stage, stage, active, kept, sums)
        elif n_vectors == 3:
            kept = run_stages(term, scan, slot, 3, first_stage, stage, active, kept, sums)
        elif n_vectors == 2:
            kept = run_stages(term, scan, slot, 2, first_stage, stage, active, kept, sums)
        else:
            kept = run_stages(term, scan, slot, 1, first_stage, stage, active, kept, sums)
        pass_rate = <double>count_bits(kept) / count
        scan.pass_rates[stage] += (pass_rate - scan.pass_rates[stage]) * weight
        if kept == 0:
            break
        first_stage, count = stage + 1, count_bits(kept)
    return kept


cdef int scan_coded_block(
    Term* term, Collector* collector, CodedScan* scan, const CodedBlock* block,
    const int32_t* active, Py_ssize_t n_active,
) except -1 nogil:
    cdef Words sums[MASK_BITS * TILE]
    cdef uint64_t kept
    cdef Py_ssize_t at
    while n_active > 0:
        kept = filter_block(term, scan, block, active, min(n_active, MASK_BITS), sums)
        while kept:
            at = lowest_bit(kept)
            kept &= kept - 1
            add_candidates(term, collector, scan, active[at], block, sums + at * TILE)
        active += MASK_BITS
        n_active -= MASK_BITS
    return 0


cdef int scan_coarse_block(
    Collector* collector, CodedScan* scan, const CodedBlock* block
) except -1 nogil:
    """Read the block's bytes now if it probably holds a neighbour, and later if it only may."""
    cdef CoarseScan* state = &scan.coarse
    cdef int32_t query = 0
    set_radius(<Square*>NULL, &state.query, coarse_radius(scan))
    cdef Prospect prospect = prospect_of(scan, block)
    state.n_tested += 1
    if prospect.is_likely:
        state.n_read += 1
        return scan_coded_block(<Square*>NULL, collector, scan, block, &query, 1)
    if prospect.is_possible:
        state.deferred[state.n_deferred] = block[0]
        state.bounds[state.n_deferred] = Neighbor(ordinal_of(prospect.lower), state.n_deferred, 0)
        state.n_deferred += 1
    if state.n_deferred == MAX_DEFERRED:
        scan_deferred_blocks(collector, scan)
    return 0


cdef int scan_deferred_blocks(Collector* collector, CodedScan* scan) except -1 nogil:
    """Nearest first, until the radius rules the rest out."""
    cdef Square* term = NULL
    cdef CoarseScan* state = &scan.coarse
    cdef Neighbor* ranked = state.sorted_bounds
    cdef int32_t query = 0
    cdef Py_ssize_t k = n_nearest(collector), at
    bucket_sort(state.bounds, state.n_deferred, ranked)
    for at in range(state.n_deferred):
        if at == 2 * k:  # The neighbours have probably been seen, and true distances prune best.
            prune_candidates(term, scan, query, k)
            verify_likeliest(term, collector, scan, query)
        if key_in(ranked[at]) > coarse_radius(scan):
            break
        if at + 1 < state.n_deferred:
            prefetch_block(&scan.tree.codes, state.deferred[ranked[at + 1].row].slot)
        state.n_read += 1
        scan_coded_block(term, collector, scan, state.deferred + ranked[at].row, &query, 1)
    state.n_deferred = 0
    return 0


cdef inline void prefetch_block(const Codes* codes, Py_ssize_t slot) noexcept nogil:
    prefetch_bytes(codes.blocks + slot * codes.slot_bytes, CODE_BLOCK * codes.slot_bytes)
    prefetch_row_terms(codes, codes.grid.n_stages - 1, slot)


cdef inline void prefetch_row_terms(
    const Codes* codes, Py_ssize_t stage, Py_ssize_t slot
) noexcept nogil:
    prefetch_bytes(codes.errors + slot, CODE_BLOCK * sizeof(float))
    prefetch_bytes(codes.offsets + stage * codes.n_slots + slot, CODE_BLOCK * sizeof(float))


cdef int scan_coded_leaf(
    Term* term, Collector* collector, CodedScan* scan, const Leaf* leaf, const int32_t* active,
    Py_ssize_t n_active,
) except -1 nogil:
    cdef CodedBlock block
    cdef Py_ssize_t first = 0, at
    if leaf.copies > 1:
        for at in range(n_active):
            verify_copies(term, collector, &scan.exact, leaf, active[at])
            follow_exact_limit(term, scan, active[at])
        return 0
    while first < leaf.size:
        block = CodedBlock(
            leaf.slot + first, leaf.start + first, min(leaf.size - first, CODE_BLOCK), 0
        )
        block.allowed = allowed_rows(collector, scan.tree.order + block.position, block.size)
        first += CODE_BLOCK
        if not block.allowed:
            continue
        if Term is Square and coarse_codes_pay(scan):
            scan_coarse_block(collector, scan, &block)
        else:
            scan_coded_block(term, collector, scan, &block, active, n_active)
    return 0
