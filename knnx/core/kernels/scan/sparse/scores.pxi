# The inner loops: adding up a block's scores, and filtering its rows by them.
#
# Uses: scan/sparse/keys, scan/sparse/postings, scan/sparse/queries

from libc.stdint cimport uint64_t
from libc.string cimport memset

from knnx.core.simd cimport *

cdef enum:
    BLOCK_TILES = 128  # 32 KB of scores. Half or twice as many was slower on text.
    BLOCK = BLOCK_TILES * TILE_ROWS


cdef Py_ssize_t add_postings(
    const Index* index, SparseQuery* query, Py_ssize_t first, float* scores
) noexcept nogil:
    """Score a block's rows on the columns that have lists. Returns the number of postings."""
    cdef Py_ssize_t n_postings = 0, at
    cdef ListColumn* column
    for at in range(query.n_lists):
        column = query.lists + at
        if at + 1 < query.n_lists:
            prefetch(column[1].next)
            prefetch(column[1].next + 8)
        column.start = column.next
        if index.formula.kind == ABSOLUTE:
            column.next = add_list(column.start, column.scoring, first + BLOCK, scores, True)
        else:
            column.next = add_list(column.start, column.scoring, first + BLOCK, scores, False)
        n_postings += column.next - column.start
        prefetch(column.next + 8)
        prefetch(column.next + 16)
    return n_postings


cdef inline const Posting* add_list(
    const Posting* posting, Scoring scoring, size_t stop, float* scores, bint clamps
) noexcept nogil:
    """Add the postings of the block that ends at row `stop`, and return the one after them."""
    cdef float value
    while posting.row < stop:
        value = min(max(posting.value, scoring.low), scoring.high) if clamps else posting.value
        scores[posting.row - (stop - BLOCK)] += scoring.factor * value
        posting += 1
    return posting


cdef void mark_touched(const SparseQuery* query, Py_ssize_t first, uint64_t* rows) noexcept nogil:
    """Set a bit for each row that has a posting in this block."""
    cdef const Posting* posting
    cdef size_t row
    cdef Py_ssize_t at
    memset(rows, 0, BLOCK_TILES * sizeof(uint64_t))
    for at in range(query.n_lists):
        posting = query.lists[at].start
        while posting < query.lists[at].next:
            row = posting.row - first
            rows[row // TILE_ROWS] |= <uint64_t>1 << row % TILE_ROWS
            posting += 1


cdef struct Passed:
    Py_ssize_t tile
    uint64_t rows  # a bit for each; 0 if no tile has any
    float scores[TILE_ROWS]


cdef void filter_tiles(
    const Index* index, const SparseQuery* query, Py_ssize_t tile, Py_ssize_t stop, float* scores,
    Passed* passed,
) noexcept nogil:
    """Filter tiles and clear their scores, up to the first in which some rows pass."""
    if query.filter.slope == 0:
        filter_tiles_as(index, query, tile, stop, scores, passed, False)
    else:
        filter_tiles_as(index, query, tile, stop, scores, passed, True)


cdef inline void filter_tiles_as(
    const Index* index, const SparseQuery* query, Py_ssize_t tile, Py_ssize_t stop, float* scores,
    Passed* passed, bint has_slope,
) noexcept nogil:
    cdef Floats sums[TILE_ROWS]  # An array size cannot be a quotient; the rest go unused.
    cdef Floats slope = splat_float(query.filter.slope)
    cdef Floats threshold = splat_float(query.filter.threshold), lowered
    cdef Floats query_length = splat_float(-query.dense_length)
    cdef const float* lengths = index.dense_lengths
    cdef const float* sizes = index.float_sizes + tile * TILE_ROWS
    cdef Py_ssize_t vector
    passed.rows = 0
    while tile < stop:
        for vector in range(TILE_ROWS // WORD_LANES):
            sums[vector] = load_floats(scores + vector * WORD_LANES)
            store_floats(scores + vector * WORD_LANES, splat_float(0))
        # By Cauchy-Schwarz, the dense columns add at most the length of the query's factors times
        # that of the row's values. Rounding is monotone, so it loses no row here.
        lowered = multiply_add(query_length, splat_float(lengths[tile]), threshold)
        if not_above(lowered, highest(sums, slope, sizes, has_slope)):
            add_dense_columns(index, query, tile, sums)
            sizes = <const float*>in_memory(sizes)
            if not_above(threshold, highest(sums, slope, sizes, has_slope)):
                sizes = <const float*>in_memory(sizes)
                passed.tile = tile
                for vector in range(TILE_ROWS // WORD_LANES):
                    store_floats(passed.scores + vector * WORD_LANES, sums[vector])
                    passed.rows |= not_above(
                        threshold, with_size(sums, slope, sizes, has_slope, vector)
                    ) << vector * WORD_LANES
                return
        tile, scores, sizes = tile + 1, scores + TILE_ROWS, sizes + TILE_ROWS


cdef inline Floats with_size(
    const Floats* sums, Floats slope, const float* sizes, bint has_slope, Py_ssize_t vector
) noexcept nogil:
    """What the filter compares with its threshold."""
    if not has_slope:
        return sums[vector]
    return multiply_add(slope, load_floats(sizes + vector * WORD_LANES), sums[vector])


cdef inline Floats highest(
    const Floats* sums, Floats slope, const float* sizes, bint has_slope
) noexcept nogil:
    """Of a tile's `with_size`, in each lane."""
    cdef Floats best = with_size(sums, slope, sizes, has_slope, 0)
    cdef Py_ssize_t vector
    for vector in range(1, TILE_ROWS // WORD_LANES):
        best = higher_floats(best, with_size(sums, slope, sizes, has_slope, vector))
    return best


cdef inline void add_dense_columns(
    const Index* index, const SparseQuery* query, Py_ssize_t tile, Floats* sums
) noexcept nogil:
    cdef const float* cells
    cdef Scoring scoring
    cdef Floats values
    cdef Py_ssize_t at, vector
    for at in range(query.n_dense):
        scoring = query.dense[at].scoring
        cells = dense_tile(index, tile) + query.dense[at].offset
        for vector in range(TILE_ROWS // WORD_LANES):
            values = load_floats(cells + vector * WORD_LANES)
            if index.formula.kind == ABSOLUTE:
                values = higher_floats(values, splat_float(scoring.low))
                values = lower_floats(values, splat_float(scoring.high))
            sums[vector] = multiply_add(splat_float(scoring.factor), values, sums[vector])
