# Comparing queries with a leaf's codes. The rows that are not ruled out become candidates.
#
# Uses: base/numbers, base/memory, metric/terms, metric/sums, collect/neighbors, collect/buckets,
# collect/collector, tree/nodes, scan/coded/grid, scan/exact/rows, scan/coded/state,
# scan/coded/bounds, scan/coded/candidates, scan/coded/coarse_filter, scan/coded/stages,
# scan/coded/scaled_stages

from libc.stdint cimport int32_t, uint64_t

from knnx.core.simd cimport *


cdef int scan_coded_block(
    Term* term, Collector* collector, CodedScan* scan, const CodedBlock* block,
    const int32_t* active, Py_ssize_t n_active,
) except -1 nogil:
    if scan.exact.scope.graph != NULL:
        read_row_radii(term, scan, block.position)
    if Term is Square:
        if is_scaled(&scan.tree.codes.grid):
            return find_candidates(term, collector, scan, block, active, n_active, <Floats*>NULL)
    return find_candidates(term, collector, scan, block, active, n_active, <Words*>NULL)


cdef inline int find_candidates(
    Term* term, Collector* collector, CodedScan* scan, const CodedBlock* block,
    const int32_t* active, Py_ssize_t n_active, Sums* form,
) except -1 nogil:
    """`form` is NULL, and only selects the type of the sums."""
    cdef Sums sums[MASK_BITS * TILE]
    cdef uint64_t kept
    cdef Py_ssize_t at
    while n_active > 0:
        if Sums is Words:
            kept = filter_block(term, scan, block, active, min(n_active, MASK_BITS), sums)
        else:
            kept = filter_scaled_block(scan, block, active, min(n_active, MASK_BITS), sums)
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
