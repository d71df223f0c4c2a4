# Comparing queries with a block's scaled codes. Each stage has its own steps, so its dot products
# are scaled and added up in float32.
#
# Uses: base/numbers, base/memory, metric/terms, metric/sums, scan/coded/grid, scan/coded/state,
# scan/coded/sums, scan/coded/stages

from libc.stdint cimport int32_t, uint8_t, uint64_t

from knnx.core.simd cimport *

cdef enum:
    STREAMED_BYTES = 128  # of a row, in one pass over the queries


cdef uint64_t filter_scaled_block(
    CodedScan* scan, const CodedBlock* block, const int32_t* active, Py_ssize_t count,
    Floats* scores,
) noexcept nogil:
    """As `filter_block`."""
    cdef Py_ssize_t n_vectors = ceil_divide(block.size, WORD_LANES)
    # A constant count of vectors lets the compiler keep the sums in registers.
    if n_vectors == 4:
        return run_scaled_stages(scan, block.slot, 4, active, first_bits(count), scores)
    if n_vectors == 3:
        return run_scaled_stages(scan, block.slot, 3, active, first_bits(count), scores)
    if n_vectors == 2:
        return run_scaled_stages(scan, block.slot, 2, active, first_bits(count), scores)
    return run_scaled_stages(scan, block.slot, 1, active, first_bits(count), scores)


cdef inline uint64_t run_scaled_stages(
    const CodedScan* scan, Py_ssize_t slot, Py_ssize_t n_vectors, const int32_t* active,
    uint64_t waiting, Floats* scores,
) noexcept nogil:
    cdef const Codes* codes = &scan.tree.codes
    cdef Py_ssize_t start = 0, stop, stage
    for stage in range(codes.grid.n_stages):
        while start < bytes_through(codes, stage):
            stop = bytes_through(codes, stage)
            if is_fine_stage(&codes.grid, stage):  # Bytes are summed whole, as their bias is.
                stop = min(stop, start + CACHED_CODES // CODE_BLOCK)
            add_scaled_products(scan, slot, n_vectors, stage, start, stop, active, waiting, scores)
            start = stop
        waiting = check_stage(<Square*>NULL, scan, slot, n_vectors, stage, active, waiting, scores)
        if not waiting:
            break
    return waiting


cdef inline void add_scaled_products(
    const CodedScan* scan, Py_ssize_t slot, Py_ssize_t n_vectors, Py_ssize_t stage,
    Py_ssize_t start, Py_ssize_t stop, const int32_t* active, uint64_t waiting, Floats* scores,
) noexcept nogil:
    """Extend the scores of the queries in `waiting` by each row's bytes from `start` to `stop`."""
    cdef const Codes* codes = &scan.tree.codes
    cdef Py_ssize_t height = n_vectors * WORD_LANES, width = query_bytes(scan)
    cdef Py_ssize_t n_steps = (stop - start) // 4, member, vector, query
    cdef const uint8_t* block = codes.blocks + slot * codes.slot_bytes + start * height
    cdef const float* steps = codes.scales + stage * codes.n_slots + slot
    cdef const uint8_t* batch_codes = scan.row_codes + start
    cdef const StageTerms* stage_terms = scan.stage_terms + stage
    cdef bint is_fine = is_fine_stage(&codes.grid, stage)
    cdef const uint8_t* group_codes[CODE_GROUP]
    cdef const StageTerms* terms[CODE_GROUP]
    cdef Py_ssize_t places[CODE_GROUP]
    cdef Words sums[CODE_GROUP * TILE]
    cdef Floats* own
    cdef Floats products, factor
    # Between groups, fetch the bytes that follow.
    cdef const uint8_t* upcoming = block + (stop - start) * height
    cdef Py_ssize_t lines_per_group = 0, n_members, _
    if is_fine and stop - start >= STREAMED_BYTES:
        lines_per_group = (stop - start) * height // CACHE_LINE * CODE_GROUP // count_bits(waiting)
    while waiting:
        n_members = count_bits(waiting)
        waiting = take_lowest_bits(waiting, CODE_GROUP, places)
        for member in range(CODE_GROUP):
            query = active[places[member]]
            group_codes[member] = batch_codes + query * width
            terms[member] = stage_terms + query * MAX_STAGES
        if start > 0 and waiting:
            prefetch_next_group(batch_codes, width, stop - start, active, waiting)
        for _ in range(lines_per_group):
            prefetch(upcoming)
            upcoming += CACHE_LINE
        if is_fine:
            sum_fine_codes(block, n_vectors, n_steps, group_codes, sums)
        else:
            sum_biased_bytes(block, n_vectors, n_steps, group_codes, terms, sums)
        for member in range(CODE_GROUP):
            if member >= n_members:  # The last query fills its group, but counts once.
                break
            own, factor = scores + places[member] * TILE, splat_float(terms[member].factor)
            for vector in range(n_vectors):
                products = multiply_add(
                    to_floats(sums[member * n_vectors + vector]),
                    load_floats(steps + vector * WORD_LANES), splat_float(0),
                )
                own[vector] = multiply_add(
                    products, factor, own[vector] if start > 0 else splat_float(0)
                )


cdef inline void sum_biased_bytes(
    const uint8_t* block, Py_ssize_t n_vectors, Py_ssize_t n_steps, const uint8_t** queries,
    const StageTerms** terms, Words* sums,
) noexcept nogil:
    cdef Words biases[CODE_GROUP * TILE]
    cdef const Words* earlier[CODE_GROUP]
    cdef Py_ssize_t member, vector
    for member in range(CODE_GROUP):
        earlier[member] = biases + member * TILE
        for vector in range(n_vectors):
            biases[member * TILE + vector] = repeat4(terms[member].bias)
    sum_codes(<Square*>NULL, block, n_vectors, n_steps, queries, earlier, sums)


cdef inline void prefetch_next_group(
    const uint8_t* codes, Py_ssize_t width, Py_ssize_t n_bytes, const int32_t* active,
    uint64_t waiting,
) noexcept nogil:
    cdef Py_ssize_t places[CODE_GROUP]
    cdef Py_ssize_t member
    take_lowest_bits(waiting, CODE_GROUP, places)
    for member in range(CODE_GROUP):
        prefetch_bytes(codes + active[places[member]] * width, n_bytes)
