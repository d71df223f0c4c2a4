# Coarse codes: four bits a cell, on a grid of their own. For Euclidean sums over large tables.
#
# For a single query, a block takes longer to read from memory than to compare. Its coarse codes are
# half as long, and usually show that its bytes need not be read at all. The bound is that of the
# byte codes, with the coarse grid's own measured errors. It is loose, so a block that only just
# passes is put off until the end, when the radius is smaller.
#
# Uses: base/numbers, base/memory, base/matrix, metric/terms, metric/sums, collect/neighbors,
# scan/coded/grid, tree/storage, scan/coded/state, scan/coded/queries, scan/coded/packing,
# scan/coded/bounds

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

from knnx.core.simd cimport *

from numpy import zeros

cdef enum:
    COARSE_TOP = 15
    COARSE_SAMPLES = 128
    MIN_COARSE_CELLS = 1 << 22  # The byte codes of a smaller table stay in the cache.
    MIN_COARSE_COLUMNS = 128  # Shorter rows have no memory to spare for them.
    PREFETCH_AHEAD = 4096  # bytes


cdef bint wants_coarse_codes(
    const Storage* tree, const Matrix* rows, bint is_forced
) noexcept nogil:
    if tree.formula.term != SQUARE or rows.cell_bytes < 4 or rows.n_columns < MIN_COARSE_COLUMNS:
        return False
    return is_forced or rows.n_rows * rows.n_columns >= MIN_COARSE_CELLS


cdef int fit_coarse_grid(Grid* grid, const Grid* fine, const Matrix* rows, Memory memory) except -1:
    """Centre each column on a sample's mean, and take the step that codes the sample best."""
    cdef Py_ssize_t width = fine.width, n_columns = rows.n_columns, sample, rank
    cdef double[:, ::1] samples = zeros((COARSE_SAMPLES + 2, width))  # on the fine grid
    cdef double* means = &samples[COARSE_SAMPLES, 0]
    cdef const double* row
    for sample in range(COARSE_SAMPLES):
        row = read_row(rows, sample * rows.n_rows // COARSE_SAMPLES, means + width)
        for rank in range(n_columns):
            samples[sample, rank] = min(max(
                (row[fine.columns[rank]] - fine.origins[rank]) * fine.scales[rank], 0), fine.top
            )
            means[rank] += samples[sample, rank] / COARSE_SAMPLES
    cdef double step = best_coarse_step(&samples[0, 0], means, width, fine.top)

    grid[0] = fine[0]
    grid.top, grid.steps = COARSE_TOP, fine.steps / step
    grid.stage_width, grid.n_stages = width, 1
    grid.origins = <double*>memory.take(width * (3 * sizeof(double) + 1))
    memset(grid.origins, 0, width * (3 * sizeof(double) + 1))
    grid.scales, grid.centres = grid.origins + width, grid.origins + 2 * width
    grid.centre_codes = <uint8_t*>(grid.centres + width)
    for rank in range(n_columns):
        grid.scales[rank] = fine.scales[rank] / step
        grid.origins[rank] = fine.origins[rank]
        if fine.scales[rank] > 1e-200:
            grid.origins[rank] += (means[rank] - step * COARSE_TOP / 2) / fine.scales[rank]
        grid.centres[rank] = grid.centre_codes[rank] = (COARSE_TOP + 1) // 2
    return 0


cdef double best_coarse_step(
    const double* samples, const double* means, Py_ssize_t width, double span
) noexcept nogil:
    """Smaller steps round less and clip more. Shrink them for as long as the error falls."""
    cdef double step = span / COARSE_TOP, lowest = INFINITY, error
    cdef Doubles errors, position
    cdef Py_ssize_t sample, vector, at
    while step > 0.1:
        errors = splat(0)
        for sample in range(COARSE_SAMPLES):
            for vector in range(width // LANES):
                at = vector * LANES
                position = subtract(load(samples + sample * width + at), load(means + at))
                position = add(multiply(position, splat(1 / step)), splat(COARSE_TOP / 2.0))
                position = subtract(position, nearest_code(position, 0, COARSE_TOP))
                errors = add_term(<Square*>NULL, errors, position, NULL, 0)
        error = sqrt(join_lanes(<Square*>NULL, errors)) * step
        if error > lowest:
            break
        step, lowest = step / 1.2, error
    return step * 1.2


cdef void encode_coarse_block(
    const Codes* coarse, const double* values, Py_ssize_t count, Py_ssize_t slot, uint8_t* scratch
) noexcept nogil:
    """Encode as bytes into `scratch`, then put every second word in the upper half of the bytes."""
    cdef Py_ssize_t padded = round_up(count, WORD_LANES), pair, row
    cdef Codes unfolded = Codes(
        coarse.grid, scratch, 2 * coarse.row_bytes, 0, coarse.errors + slot, coarse.offsets + slot
    )
    cdef const uint32_t* words = <uint32_t*>scratch
    cdef uint32_t* target = <uint32_t*>(coarse.blocks + slot * coarse.row_bytes)
    encode_block(<Square*>NULL, &unfolded, values, count, 0)
    for pair in range(coarse.row_bytes // 4):
        for row in range(padded):
            target[row] = words[row] | words[padded + row] << 4
        words += 2 * padded
        target += padded


cdef void encode_coarse_query(CodedScan* scan) noexcept nogil:
    cdef const Grid* grid = &scan.tree.coarse.grid
    cdef const double* values = scan.exact.queries
    cdef double* positions = scan.positions
    cdef double* codes = scan.positions + grid.width
    cdef Py_ssize_t rank
    for rank in range(grid.width):
        positions[rank] = (values[grid.columns[rank]] - grid.origins[rank]) * grid.scales[rank]
    encode_for_products(grid, positions, codes, &scan.coarse.query)
    write_codes(codes, grid.width, scan.coarse.codes)


cdef inline double coarse_radius(const CodedScan* scan) noexcept nogil:
    """The query's pruning radius in coarse steps, rounded up."""
    cdef double ratio = scan.tree.coarse.grid.steps / scan.tree.codes.grid.steps
    return scan.queries[0].radius * ratio * (1 + FLOAT_SLACK)


cdef bint is_needed_now(CodedScan* scan, const CodedBlock* block) noexcept nogil:
    """Whether the block probably holds a neighbour. If it only may, it is put off instead."""
    cdef const Codes* coarse = &scan.tree.coarse
    cdef CoarseScan* state = &scan.coarse
    cdef const uint8_t* codes = coarse.blocks + block.slot * coarse.row_bytes
    cdef Py_ssize_t n_vectors = ceil_divide(block.size, WORD_LANES), vector, lane
    cdef Words sums[TILE]
    if n_vectors == TILE:  # A constant count lets the compiler keep the sums in registers.
        sum_coarse_codes(codes, TILE, coarse.row_bytes // 4, state.codes, sums)
    else:
        sum_coarse_codes(codes, n_vectors, coarse.row_bytes // 4, state.codes, sums)
    state.n_tested += 1
    set_radius(<Square*>NULL, &state.query, coarse_radius(scan))
    if not any_row_wanted(
        <Square*>NULL, &state.query, 0, coarse.offsets + block.slot, coarse.errors + block.slot,
        n_vectors, sums,
    ):
        return False

    cdef float lowers[WORD_LANES]
    cdef float uppers[WORD_LANES]
    cdef Floats lowest = splat_float(INFINITY), likeliest = splat_float(INFINITY)
    for vector in range(n_vectors):
        bound_distances(
            <Square*>NULL, coarse, &state.query, block.slot + vector * WORD_LANES, sums[vector],
            lowers, uppers,
        )
        lowest = lower_floats(load_floats(lowers), lowest)
        # Three quarters of the way up the bracket, times 4: a row is seldom farther than that.
        likeliest = lower_floats(
            multiply_add(load_floats(uppers), splat_float(3), load_floats(lowers)), likeliest
        )
    if not_above(likeliest, splat_float(4 * state.query.radius)):
        state.n_read += 1
        return True
    store_floats(lowers, lowest)
    for lane in range(1, WORD_LANES):
        lowers[0] = min(lowers[0], lowers[lane])
    state.deferred[state.n_deferred] = block[0]
    state.ranking[state.n_deferred] = Neighbor(ordinal_of(lowers[0]), state.n_deferred, 0)
    state.n_deferred += 1
    return False


cdef inline bint coarse_codes_pay(const CodedScan* scan) noexcept nogil:
    """Not once half of the blocks have been read as bytes too, beyond the nearest few."""
    cdef Py_ssize_t nearest_few = scan.tree.codes.n_slots // (8 * CODE_BLOCK) + 8
    return scan.coarse.codes != NULL and 2 * scan.coarse.n_read < scan.coarse.n_tested + nearest_few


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
