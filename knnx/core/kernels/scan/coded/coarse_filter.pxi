# Comparing a single query with a block's coarse codes, before its byte codes.
#
# For one query, a block takes longer to read from memory than to compare. Its coarse codes are
# half as long, and usually show that its bytes need not be read at all. The bound is that of the
# byte codes, with the coarse grid's own measured errors. It is loose, so a block that only just
# passes is deferred to the end, when the radius is smaller.
#
# Uses: base/numbers, base/memory, metric/terms, metric/sums, scan/coded/grid, scan/coded/state,
# scan/coded/queries, scan/coded/coarse_packing, scan/coded/bounds

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from knnx.core.simd cimport *

cdef enum:
    PREFETCH_AHEAD = 4096  # bytes


cdef struct Prospect:
    # Of a block's holding a neighbour.
    bint is_possible, is_likely
    float lower  # If it is only possible: a bound on the block's rows, in coarse steps.


cdef void encode_coarse_query(CodedScan* scan) noexcept nogil:
    cdef const Grid* grid = &scan.tree.coarse.grid
    cdef const double* values = scan.exact.queries
    cdef double* point = scan.point
    cdef double* codes = scan.point_codes
    cdef Py_ssize_t rank
    for rank in range(grid.width):
        point[rank] = (values[grid.columns[rank]] - grid.origins[rank]) * grid.scales[rank]
    encode_for_products(grid, point, codes, &scan.coarse.query)
    write_codes(codes, grid.width, scan.coarse.codes)


cdef inline double coarse_radius(const CodedScan* scan) noexcept nogil:
    """The query's pruning radius in coarse steps, rounded up."""
    cdef double ratio = scan.tree.coarse.grid.steps_per_unit / scan.tree.codes.grid.steps_per_unit
    return scan.queries[0].radius * ratio * (1 + FLOAT_SLACK)


cdef Prospect prospect_of(const CodedScan* scan, const CodedBlock* block) noexcept nogil:
    cdef const Codes* coarse = &scan.tree.coarse
    cdef const CoarseScan* state = &scan.coarse
    cdef const uint8_t* codes = coarse.blocks + block.slot * coarse.slot_bytes
    cdef Py_ssize_t n_vectors = ceil_divide(block.size, WORD_LANES), vector, lane
    cdef Words sums[TILE]
    if n_vectors == TILE:  # A constant count lets the compiler keep the sums in registers.
        sum_coarse_codes(codes, TILE, coarse.slot_bytes // 4, state.codes, sums)
    else:
        sum_coarse_codes(codes, n_vectors, coarse.slot_bytes // 4, state.codes, sums)
    cdef RowTerms rows = row_terms(coarse, 0, block.slot)
    if not any_row_wanted(<Square*>NULL, &state.query, 0, rows, n_vectors, sums):
        return Prospect(False, False, 0)

    cdef float lowers[WORD_LANES]
    cdef float uppers[WORD_LANES]
    cdef Floats lowest = splat_float(INFINITY), likeliest = splat_float(INFINITY)
    for vector in range(n_vectors):
        bound_distances(
            <Square*>NULL, coarse, &state.query, block.slot + vector * WORD_LANES, sums[vector],
            lowers, uppers,
        )
        lowest = lower_floats(load_floats(lowers), lowest)
        # A row is seldom beyond (3 upper + lower) / 4. Both sides are compared times 4.
        likeliest = lower_floats(
            multiply_add(load_floats(uppers), splat_float(3), load_floats(lowers)), likeliest
        )
    if not_above(likeliest, splat_float(4 * state.query.radius)):
        return Prospect(True, True, 0)
    store_floats(lowers, lowest)
    for lane in range(1, WORD_LANES):
        lowers[0] = min(lowers[0], lowers[lane])
    return Prospect(True, False, lowers[0])


cdef inline bint coarse_codes_pay(const CodedScan* scan) noexcept nogil:
    """False once half of the tested blocks needed their bytes too, apart from the nearest few."""
    cdef Py_ssize_t nearest_few = scan.tree.codes.n_slots // (8 * CODE_BLOCK) + 8
    return scan.coarse.codes != NULL and 2 * scan.coarse.n_read < scan.coarse.n_tested + nearest_few


cdef inline Py_ssize_t work_spared(const CodedScan* scan) noexcept nogil:
    """In terms. A block's coarse codes are half as long as the bytes that they spared."""
    return (scan.coarse.n_tested - scan.coarse.n_read) * CODE_BLOCK * scan.tree.n_columns // 2


cdef inline void sum_coarse_codes(
    const uint8_t* block, Py_ssize_t n_vectors, Py_ssize_t n_pairs, const uint8_t* query,
    Words* sums,
) noexcept nogil:
    # Codes this small let a partial sum take more steps than byte codes do.
    cdef Py_ssize_t pairs_per_partial = PRODUCT_STEPS * (PRODUCT_TOP // COARSE_TOP) // 2
    cdef Words partials[TILE]
    cdef Words rows, even, odd
    cdef Py_ssize_t first = 0, pair, vector
    for vector in range(n_vectors):
        sums[vector] = no_words()
    while first < n_pairs:
        for vector in range(n_vectors):
            partials[vector] = no_words()
        for pair in range(first, min(first + pairs_per_partial, n_pairs)):
            even, odd = repeat_word(query, 2 * pair), repeat_word(query, 2 * pair + 1)
            for vector in range(n_vectors):
                if vector * sizeof(Words) % CACHE_LINE == 0:
                    prefetch(block + PREFETCH_AHEAD)
                rows = load_codes(block)
                block += sizeof(Words)
                partials[vector] = add_products(partials[vector], low_nibbles(rows), even)
                partials[vector] = add_products(partials[vector], high_nibbles(rows), odd)
        for vector in range(n_vectors):
            sums[vector] = add_partial(sums[vector], partials[vector])
        first += pairs_per_partial
