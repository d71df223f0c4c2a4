# Comparing queries with a leaf's codes. The rows that are not ruled out become candidates.
#
# A block of rows is compared in stages of columns. A sum only grows, so a query that is too far
# from all of the block after one stage can skip the rest.
#
# Uses: base/numbers, base/memory, metric/terms, metric/sums, collect/neighbors, collect/buckets,
# collect/collector, tree/nodes, scan/coded/grid, scan/exact/rows, scan/coded/state,
# scan/coded/bounds, scan/coded/candidates, scan/coded/coarse_filter, scan/coded/sums

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from knnx.core.simd cimport *

cdef enum:
    MAX_ACTIVE = 64  # queries that go through a block's stages together, their sums in cache
    CHECK_COLUMNS = 13 * GROUP  # A check pays if it spares a query this many columns, on average.

cdef Words NO_SUMS[GROUP * TILE]  # zeros


cdef inline Py_ssize_t run_stages(
    Term* term, const CodedScan* scan, Py_ssize_t slot, Py_ssize_t n_vectors,
    Py_ssize_t first_stage, Py_ssize_t stage, int32_t* active, Py_ssize_t n_active,
    Words* active_sums,
) noexcept nogil:
    """Take queries through some stages of a block. Keep, and count, those that still want it."""
    cdef const Codes* codes = &scan.tree.codes
    cdef Py_ssize_t columns_per_step = 8 if Term is Absolute else 4, width = codes.grid.width
    cdef Py_ssize_t start = first_stage * codes.grid.stage_width
    cdef Py_ssize_t stop = min((stage + 1) * codes.grid.stage_width, codes.row_bytes)
    cdef Py_ssize_t n_steps = (stop - start) // columns_per_step
    cdef const uint8_t* block = codes.blocks + slot * codes.row_bytes
    cdef const uint8_t* batch_codes = scan.row_codes + start
    cdef const float* offsets = codes.offsets + stage * codes.n_slots + slot
    cdef const float* errors = codes.errors + slot
    cdef const CodedQuery* coded = scan.queries
    cdef const uint8_t* group_codes[GROUP]
    cdef int32_t group[GROUP]
    cdef Words sums[GROUP * TILE]
    cdef const Words* earlier
    cdef Py_ssize_t done = 0, kept = 0, member, vector, _
    block += start * n_vectors * WORD_LANES
    # Between groups, fetch the same stages of the next block, unless many queries share the wait.
    cdef const uint8_t* upcoming = block + n_vectors * WORD_LANES * codes.row_bytes
    cdef Py_ssize_t n_lines = (stop - start) * n_vectors * WORD_LANES // CACHE_LINE
    n_lines = n_lines * GROUP // n_active + 1 if 4 * GROUP <= n_active < MAX_ACTIVE else 0
    if n_lines > 0:
        prefetch_row_terms(codes, stage, slot + n_vectors * WORD_LANES)
    for member in range(GROUP - 1):
        active[n_active + member] = active[n_active - 1]  # The last query fills its group.
    while done < n_active:
        for _ in range(n_lines):
            prefetch(upcoming)
            upcoming += CACHE_LINE
        for member in range(GROUP):
            group[member] = active[done + member]
            group_codes[member] = batch_codes + group[member] * width
        earlier = active_sums + done * n_vectors if start > 0 else NO_SUMS
        sum_codes(term, block, n_vectors, n_steps, group_codes, earlier, sums)
        offsets, errors = <const float*>in_memory(offsets), <const float*>in_memory(errors)
        for member in range(GROUP):
            active[kept] = group[member]
            for vector in range(n_vectors):
                active_sums[kept * n_vectors + vector] = sums[member * n_vectors + vector]
            kept += (done + member < n_active) & any_row_wanted(
                term, coded + group[member], stage, offsets, errors, n_vectors,
                sums + member * n_vectors,
            )
        done += GROUP
    return kept


cdef inline bint worth_checking(CodedScan* scan, Py_ssize_t stage, double weight) noexcept nogil:
    """Whether checks after this stage have been ruling enough queries out to pay their way."""
    cdef const Codes* codes = &scan.tree.codes
    cdef Py_ssize_t columns_left = codes.row_bytes - (stage + 1) * codes.grid.stage_width
    if columns_left <= 0 or (1 - scan.pass_rates[stage]) * columns_left > CHECK_COLUMNS:
        return True
    scan.pass_rates[stage] -= weight / 200  # so that it gets another try, in some tens of blocks
    return False


cdef Py_ssize_t filter_block(
    Term* term, CodedScan* scan, const CodedBlock* block, int32_t* active, Py_ssize_t count,
    Words* sums,
) noexcept nogil:
    """Keep, and count, the queries that may want some row of the block, with their code sums."""
    cdef Py_ssize_t n_vectors = ceil_divide(block.size, WORD_LANES), slot = block.slot
    cdef Py_ssize_t first_stage = 0, stage, kept
    cdef double weight = max(count, 24) * (0.125 / MAX_ACTIVE)  # of this block in the running rates
    for stage in range(scan.tree.codes.grid.n_stages):
        if not worth_checking(scan, stage, weight):
            continue
        # A constant count of vectors lets the compiler keep the sums in registers.
        if n_vectors == 4:
            kept = run_stages(term, scan, slot, 4, first_stage, stage, active, count, sums)
        elif n_vectors == 3:
            kept = run_stages(term, scan, slot, 3, first_stage, stage, active, count, sums)
        elif n_vectors == 2:
            kept = run_stages(term, scan, slot, 2, first_stage, stage, active, count, sums)
        else:
            kept = run_stages(term, scan, slot, 1, first_stage, stage, active, count, sums)
        scan.pass_rates[stage] += (<double>kept / count - scan.pass_rates[stage]) * weight
        if kept == 0:
            return 0
        first_stage, count = stage + 1, kept
    return count


cdef int scan_coded_block(
    Term* term, Collector* collector, CodedScan* scan, const CodedBlock* block,
    const int32_t* active, Py_ssize_t n_active,
) except -1 nogil:
    cdef int32_t kept[MAX_ACTIVE + GROUP]
    cdef Words sums[(MAX_ACTIVE + GROUP) * TILE]
    cdef Py_ssize_t n_vectors = ceil_divide(block.size, WORD_LANES), done = 0, count, at
    while done < n_active:
        count = min(n_active - done, MAX_ACTIVE)
        memcpy(kept, active + done, count * sizeof(int32_t))
        done += count
        for at in range(filter_block(term, scan, block, kept, count, sums)):
            add_candidates(term, collector, scan, kept[at], block, sums + at * n_vectors)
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
    prefetch_bytes(codes.blocks + slot * codes.row_bytes, CODE_BLOCK * codes.row_bytes)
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
        if Term is Square and coarse_codes_pay(scan) and not is_needed_now(scan, &block):
            if scan.coarse.n_deferred == MAX_DEFERRED:
                scan_deferred_blocks(collector, scan)
            continue
        scan_coded_block(term, collector, scan, &block, active, n_active)
    return 0
