# Comparing queries with a block's codes, in stages of columns.
#
# A sum only grows, so a query that is too far from all of the block after one stage can skip the
# rest.
#
# Uses: base/numbers, base/memory, metric/terms, metric/sums, scan/coded/grid, scan/coded/state,
# scan/coded/bounds, scan/coded/sums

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
    cdef Py_ssize_t start = stage_start(&codes.grid, first_stage)
    cdef Py_ssize_t stop = bytes_through(codes, stage)
    if prefetching_pays(waiting):
        prefetch_row_terms(codes, stage, slot + n_vectors * WORD_LANES)
    while start < stop:
        sum_bytes(term, scan, slot, n_vectors, start, stop, active, waiting, active_sums)
        start += CACHED_CODES // CODE_BLOCK
    return check_stage(term, scan, slot, n_vectors, stage, active, waiting, active_sums)


cdef inline uint64_t check_stage(
    Term* term, const CodedScan* scan, Py_ssize_t slot, Py_ssize_t n_vectors, Py_ssize_t stage,
    const int32_t* active, uint64_t waiting, const Sums* active_sums,
) noexcept nogil:
    """A check is a long chain of dependent steps. Between the sums, it would hold them up."""
    cdef RowTerms rows = row_terms(&scan.tree.codes, stage, slot)
    cdef uint64_t kept = 0
    cdef Py_ssize_t place
    if Term is not Product and scan.exact.scope.graph != NULL:
        while waiting:
            waiting = take_lowest_bits(waiting, 1, &place)
            kept |= <uint64_t>any_pair_wanted(
                term, scan.queries + active[place], stage, rows, scan.row_radii, n_vectors,
                active_sums + place * TILE,
            ) << place
    while waiting:
        waiting = take_lowest_bits(waiting, 1, &place)
        kept |= <uint64_t>any_row_wanted(
            term, scan.queries + active[place], stage, rows, n_vectors, active_sums + place * TILE
        ) << place
    return kept


cdef inline bint prefetching_pays(uint64_t waiting) noexcept nogil:
    """Not with too few queries to spread it over, or so many that one cache miss hardly matters."""
    return 4 * CODE_GROUP <= count_bits(waiting) < MASK_BITS


cdef inline void sum_bytes(
    Term* term, const CodedScan* scan, Py_ssize_t slot, Py_ssize_t n_vectors, Py_ssize_t start,
    Py_ssize_t stop, const int32_t* active, uint64_t waiting, Words* active_sums,
) noexcept nogil:
    """Extend the sums by each row's bytes from `start` on: up to `stop`, or as many as fit."""
    cdef const Codes* codes = &scan.tree.codes
    cdef Py_ssize_t n_bytes = min(stop - start, CACHED_CODES // CODE_BLOCK)
    cdef Py_ssize_t n_steps = n_bytes // facts_of(name_of(term)).codes_per_step
    cdef Py_ssize_t height = n_vectors * WORD_LANES, width = query_bytes(scan)
    cdef const uint8_t* block = codes.blocks + slot * codes.slot_bytes + start * height
    cdef const uint8_t* batch_codes = scan.row_codes + start
    cdef const uint8_t* group_codes[CODE_GROUP]
    cdef const Words* earlier[CODE_GROUP]
    cdef Py_ssize_t places[CODE_GROUP]
    cdef Words sums[CODE_GROUP * TILE]
    cdef Py_ssize_t n_waiting = count_bits(waiting), member, vector, _
    cdef bint is_last = start + n_bytes == stop
    # Between groups, fetch the bytes that follow, or else the same ones of the next block.
    cdef const uint8_t* upcoming = block + height * (codes.slot_bytes if is_last else n_bytes)
    cdef Py_ssize_t lines_per_group = 0
    if prefetching_pays(waiting):
        lines_per_group = n_bytes * height // CACHE_LINE * CODE_GROUP // n_waiting + 1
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
    cdef Py_ssize_t columns_left = codes.slot_bytes - bytes_through(codes, stage)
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


cdef inline void prefetch_row_terms(
    const Codes* codes, Py_ssize_t stage, Py_ssize_t slot
) noexcept nogil:
    prefetch_bytes(codes.errors + slot, CODE_BLOCK * sizeof(float))
    prefetch_bytes(codes.offsets + stage * codes.n_slots + slot, CODE_BLOCK * sizeof(float))
