# The search. Rows are scored a block at a time, so that the scores stay in the first-level cache,
# and a group of queries takes each block in turn, so that its postings stay in the second.
#
# Uses: base/numbers, base/memory, base/checkpoint, collect/neighbors, collect/collector,
# scan/sparse/rows, scan/sparse/keys, scan/sparse/bounds, scan/sparse/postings,
# scan/sparse/queries, scan/sparse/candidates

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

from knnx.core.simd cimport *

cdef enum:
    BLOCK_TILES = 64  # one for each bit of a mask
    BLOCK = BLOCK_TILES * TILE
    GROUP = 32
    FEW_POSTINGS = 24  # In a block with so few, only the tiles that they touch are filtered.


cdef struct Scratch:
    float* scores  # of a block's rows; all 0 between blocks
    double* cells  # of the row that is being verified
    Query group[GROUP]


cdef size_t lay_out_scratch(
    Scratch* scratch, const Index* index, const SparseMatrix* queries, Py_ssize_t k, char* cursor
) noexcept nogil:
    cdef Py_ssize_t at
    scratch.scores = <float*>carve(&cursor, BLOCK * sizeof(float))
    scratch.cells = <double*>carve(&cursor, index.rows.longest * sizeof(double))
    for at in range(min(queries.n_rows, GROUP)):
        lay_out_query(scratch.group + at, index, queries.longest, k, &cursor)
    return <size_t>cursor


cdef int search_queries(
    Collector* collector, const Index* index, const SparseMatrix* queries, Scratch* scratch
) except -1 nogil:
    cdef Py_ssize_t group, size, block, at
    cdef int32_t number
    memset(scratch.scores, 0, BLOCK * sizeof(float))
    for group in range(ceil_divide(queries.n_rows, GROUP)):
        size = min(queries.n_rows - group * GROUP, GROUP)
        for at in range(size):
            number = <int32_t>(group * GROUP + at)
            start_query(scratch.group + at, index, queries, number, collector.batch.cutoffs[number])
        for block in range(ceil_divide(index.n_tiles, BLOCK_TILES)):
            for at in range(size):
                if scratch.group[at].bounds.hold:
                    search_block(collector, index, scratch.group + at, block, scratch)
        for at in range(size):
            finish_query(collector, index, scratch.group + at, scratch.cells)
    return 0


cdef int search_block(
    Collector* collector, const Index* index, Query* query, Py_ssize_t block, Scratch* scratch
) except -1 nogil:
    cdef Py_ssize_t first = block * BLOCK, count = min(index.rows.n_rows - first, BLOCK), tile, at
    cdef bint clamps = index.formula.kind == ABSOLUTE
    cdef uint64_t tiles = first_bits(ceil_divide(count, TILE)), passed
    cdef uint64_t touched[BLOCK_TILES]
    cdef float tile_scores[TILE]
    cdef Py_ssize_t n_postings = (
        add_postings(query, first, count, scratch.scores, True) if clamps
        else add_postings(query, first, count, scratch.scores, False)
    )
    # Until there is a cutoff, the filter would pass all the rows that no posting touches.
    cdef bint only_touched = not query.scores_every_row and (
        n_postings <= FEW_POSTINGS or key_in(query.cutoff) == INFINITY
    )
    if only_touched:
        tiles = mark_touched(query, first, touched) if n_postings else 0
    add_work(&collector.batch.checkpoint, n_postings + count * (query.n_dense_terms + 1) // 8)
    while tiles:
        passed = next_passing(index, query, block, &tiles, scratch.scores, tile_scores)
        if passed == 0:
            break
        tile = lowest_bit(tiles)
        tiles &= tiles - 1
        passed &= touched[tile] if only_touched else first_bits(min(count - tile * TILE, TILE))
        while passed:
            at = lowest_bit(passed)
            passed &= passed - 1
            consider(
                collector, index, query, first + tile * TILE + at, tile_scores[at], scratch.cells
            )
    return 0


cdef inline Py_ssize_t add_postings(
    Query* query, Py_ssize_t first, Py_ssize_t count, float* scores, bint clamps
) noexcept nogil:
    """Score the block's rows on the columns that have lists. Returns the number of postings."""
    cdef Py_ssize_t n_postings = 0, row, at
    cdef const Posting* posting
    cdef ListTerm* term
    cdef Scoring scoring
    cdef float value
    for at in range(query.n_list_terms):
        term = query.list_terms + at
        scoring, posting, term.start = term.scoring, term.next, term.next
        while posting.row < first + count:
            row, value = posting.row, posting.value
            if clamps:
                value = min(max(value, scoring.low), scoring.high)
            scores[row - first] += scoring.factor * value
            posting += 1
        term.next = posting
        n_postings += posting - term.start
        prefetch(posting + 8)
        prefetch(posting + 16)
    return n_postings


cdef uint64_t mark_touched(const Query* query, Py_ssize_t first, uint64_t* rows) noexcept nogil:
    """Set a bit for each row that has a posting in this block, and return one for each tile."""
    cdef uint64_t tiles = 0
    cdef const Posting* posting
    cdef size_t row
    cdef Py_ssize_t at
    memset(rows, 0, BLOCK_TILES * sizeof(uint64_t))
    for at in range(query.n_list_terms):
        posting = query.list_terms[at].start
        while posting < query.list_terms[at].next:
            row = posting.row - first
            rows[row // TILE] |= <uint64_t>1 << row % TILE
            tiles |= <uint64_t>1 << row // TILE
            posting += 1
    return tiles


cdef uint64_t next_passing(
    const Index* index, const Query* query, Py_ssize_t block, uint64_t* tiles, float* scores,
    float* tile_scores,
) noexcept nogil:
    """Filter `tiles` in order, clearing their bits and scores, until some rows pass.

    Returns a bit for each of those rows, and leaves their tile's bit set and its complete scores
    in `tile_scores`.
    """
    cdef Floats sums[TILE]  # An array size cannot be a quotient; the rest go unused.
    cdef Floats slope = splat_float(query.filter.slope), best
    cdef Floats threshold = splat_float(query.filter.threshold)
    cdef bint has_slope = query.filter.slope != 0
    cdef uint64_t remaining = tiles[0], passed = 0
    cdef Py_ssize_t tile, vector
    cdef const float* sizes
    cdef float* listed
    while remaining:
        listed = scores + lowest_bit(remaining) * TILE
        tile = block * BLOCK_TILES + lowest_bit(remaining)
        sizes = index.float_sizes + tile * TILE
        for vector in range(TILE // WORD_LANES):
            sums[vector] = load_floats(listed + vector * WORD_LANES)
            store_floats(listed + vector * WORD_LANES, splat_float(0))
        add_dense_columns(index, query, tile, sums)
        best = highest(sums, slope, sizes) if has_slope else highest(sums, slope, NULL)
        if not_above(threshold, best):
            for vector in range(TILE // WORD_LANES):
                store_floats(tile_scores + vector * WORD_LANES, sums[vector])
                best = multiply_add(slope, load_floats(sizes + vector * WORD_LANES), sums[vector])
                passed |= not_above(threshold, best) << vector * WORD_LANES
            break
        remaining &= remaining - 1
    tiles[0] = remaining
    return passed


cdef inline void add_dense_columns(
    const Index* index, const Query* query, Py_ssize_t tile, Floats* sums
) noexcept nogil:
    cdef const float* cells
    cdef Scoring scoring
    cdef Floats values
    cdef Py_ssize_t at, vector
    for at in range(query.n_dense_terms):
        scoring = query.dense_terms[at].scoring
        cells = dense_tile(index, tile) + query.dense_terms[at].offset
        for vector in range(TILE // WORD_LANES):
            values = load_floats(cells + vector * WORD_LANES)
            if index.formula.kind == ABSOLUTE:
                values = higher_floats(values, splat_float(scoring.low))
                values = lower_floats(values, splat_float(scoring.high))
            sums[vector] = multiply_add(splat_float(scoring.factor), values, sums[vector])


cdef inline Floats highest(const Floats* sums, Floats slope, const float* sizes) noexcept nogil:
    """Of `sums + slope * sizes` in each lane. `sizes` is NULL where the slope is 0."""
    cdef Floats best, value
    cdef Py_ssize_t vector
    for vector in range(TILE // WORD_LANES):
        value = sums[vector]
        if sizes != NULL:
            value = multiply_add(slope, load_floats(sizes + vector * WORD_LANES), value)
        best = higher_floats(best, value) if vector else value
    return best


cdef int finish_query(
    Collector* collector, const Index* index, Query* query, double* buffer
) except -1 nogil:
    cdef Py_ssize_t row
    if not query.bounds.hold:
        for row in range(index.rows.n_rows):
            if is_allowed(collector, row):
                verify(collector, index, query, row, ALL_PAIRS, buffer)
        return 0
    drop_overtaken(query)
    verify_candidates(collector, index, query, buffer)
    if not query.scores_every_row:
        search_disjoint_rows(collector, index, query, buffer)
    return 0


cdef int search_disjoint_rows(
    Collector* collector, const Index* index, Query* query, double* buffer
) except -1 nogil:
    """The rows that share no column with the query. Where they tie, only the first are read."""
    cdef Py_ssize_t tile, first, row
    for tile in range(index.n_tiles):
        first = tile * TILE
        if not may_be_neighbor(collector, index, query, index.population.min_size, first):
            break
        if not may_be_neighbor(collector, index, query, index.min_sizes[tile], first):
            continue
        add_work(&collector.batch.checkpoint, TILE)
        for row in range(first, min(first + TILE, index.rows.n_rows)):
            if may_be_neighbor(collector, index, query, index.sizes[row], row):
                if is_allowed(collector, row):
                    verify(collector, index, query, row, DISJOINT_PAIRS, buffer)
    return 0


cdef inline bint may_be_neighbor(
    Collector* collector, const Index* index, const Query* query, double size, Py_ssize_t row
) noexcept nogil:
    """If not, neither may a later disjoint row of this size or more."""
    cdef double bound = disjoint_bound(&index.formula, &query.bounds, size)
    return precedes(ranked(collector, bound, row), query.cutoff)
