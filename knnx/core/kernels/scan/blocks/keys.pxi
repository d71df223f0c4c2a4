# The keys from a query to a block of rows, and their lower bounds for a block of boxes.
#
# A vector lane holds one row and adds its terms left to right, so the vector width changes no bit.
# The metrics refuse cells so large that a sum could overflow.
#
# Uses: base/numbers, scan/blocks/storage

from libc.float cimport DBL_MAX
from libc.math cimport fabs
from libc.stdint cimport uint64_t
from libc.string cimport memset

from knnx.core.simd cimport *


cdef struct BlockQuery:
    const double* cells
    double norm  # Bray-Curtis
    uint64_t* present  # nan_euclidean
    double least_scale  # nan_euclidean: the scale for a row that has all of the query's columns


cdef double norm_of(const Blocks* blocks, const double* cells, Py_ssize_t stride) noexcept nogil:
    cdef double norm = 0
    cdef Py_ssize_t column
    for column in range(blocks.n_columns):
        norm += fabs(cells[column * stride]) * blocks.weights[column]
    return norm


cdef void mark_present(
    const Blocks* blocks, const double* cells, Py_ssize_t stride, uint64_t* present
) noexcept nogil:
    cdef Py_ssize_t column
    cdef double cell
    memset(present, 0, blocks.n_words * sizeof(uint64_t))
    for column in range(blocks.n_columns):
        cell = cells[column * stride]
        present[column // 64] |= <uint64_t>(cell == cell) << column % 64


cdef inline Py_ssize_t count_shared(
    const Blocks* blocks, const uint64_t* first, const uint64_t* second
) noexcept nogil:
    cdef Py_ssize_t count = 0, word
    for word in range(blocks.n_words):
        count += count_bits(first[word] & second[word])
    return count


cdef BlockQuery read_query(
    const Blocks* blocks, const double* cells, uint64_t* present
) noexcept nogil:
    """`present` is room for the query's bits."""
    cdef BlockQuery query = BlockQuery(cells, 0, present, 1)
    cdef Py_ssize_t n_present
    if blocks.term == BRAY_CURTIS:
        query.norm = norm_of(blocks, cells, 1)
    elif blocks.term == NAN_EUCLIDEAN:
        mark_present(blocks, cells, 1, present)
        n_present = max(count_shared(blocks, present, present), 1)
        query.least_scale = <double>blocks.n_columns / n_present
    return query


cdef inline Doubles term_of(ScanTerm term, Doubles a, Doubles b, Doubles weight) noexcept nogil:
    cdef Doubles difference = subtract(a, b)
    if term == NAN_EUCLIDEAN:
        return nan_to_zero(multiply(difference, difference))
    if term == BRAY_CURTIS:
        return multiply(absolute(difference), weight)
    return multiply(quotient(absolute(difference), add(absolute(a), absolute(b))), weight)


cdef inline Doubles nan_to_zero(Doubles values) noexcept nogil:
    """For values that are not negative."""
    return maximum(values, splat(0))


cdef inline Doubles quotient(Doubles dividends, Doubles divisors) noexcept nogil:
    """0 / 0 is 0."""
    return nan_to_zero(divide(dividends, divisors))


cdef inline void sum_terms(
    ScanTerm term, const Blocks* blocks, const double* query, const Level* level, Py_ssize_t block,
    bint are_boxes, Doubles* sums,
) noexcept nogil:
    """The sums to a block's rows, or to the points of its boxes that are nearest to the query.

    No term falls as a cell moves away from the query's, so no row in a box has a smaller sum.
    `term` and `are_boxes` are constants where this is inlined, so their tests cost nothing.
    """
    cdef const double* lows = level.lows + block_start(blocks, block)
    cdef const double* highs = level.highs + block_start(blocks, block)
    cdef Doubles value, weight, cells
    cdef Py_ssize_t column, vector, at
    for vector in range(BLOCK // LANES):
        sums[vector] = splat(0)
    for column in range(blocks.n_columns):
        value, weight = splat(query[column]), splat(blocks.weights[column])
        for vector in range(BLOCK // LANES):
            at = column * BLOCK + vector * LANES
            cells = load(lows + at)
            if are_boxes:
                cells = minimum(maximum(value, cells), load(highs + at))
            sums[vector] = add(sums[vector], term_of(term, value, cells, weight))


cdef inline uint64_t store_within(Doubles* values, double limit, double* target) noexcept nogil:
    """Store a block's values. Returns a bit for each that is at most `limit`."""
    cdef uint64_t within = 0
    cdef Py_ssize_t vector
    for vector in range(BLOCK // LANES):
        store(target + vector * LANES, values[vector])
        within |= at_most(values[vector], splat(limit)) << vector * LANES
    return within


cdef uint64_t row_keys(
    const Blocks* blocks, const BlockQuery* query, Py_ssize_t block, double limit, double* keys
) noexcept nogil:
    """A bit for each of the block's rows whose key is at most `limit`. Those keys are stored."""
    cdef Doubles sums[BLOCK]  # An array size cannot be a quotient; the rest go unused.
    cdef uint64_t rows = first_bits(block_size(blocks.levels, block))
    cdef Doubles norms
    cdef Py_ssize_t vector
    if blocks.term == CANBERRA:
        sum_terms(CANBERRA, blocks, query.cells, blocks.levels, block, False, sums)
        return rows & store_within(sums, limit, keys)
    if blocks.term == BRAY_CURTIS:
        sum_terms(BRAY_CURTIS, blocks, query.cells, blocks.levels, block, False, sums)
        for vector in range(BLOCK // LANES):
            norms = add(splat(query.norm), load(blocks.norms + block * BLOCK + vector * LANES))
            sums[vector] = quotient(sums[vector], norms)
        return rows & store_within(sums, limit, keys)
    sum_terms(NAN_EUCLIDEAN, blocks, query.cells, blocks.levels, block, False, sums)
    # Columns are counted only for the rows that the least scale leaves within the limit.
    rows &= store_within(sums, limit / query.least_scale * (1 + 1e-15) + 1e-300, keys)
    return scale_by_shared_columns(blocks, query, block, rows, limit, keys)


cdef inline uint64_t scale_by_shared_columns(
    const Blocks* blocks, const BlockQuery* query, Py_ssize_t block, uint64_t rows, double limit,
    double* sums,
) noexcept nogil:
    """Turn nan_euclidean's sums into keys. A row that shares no column comes last."""
    cdef uint64_t within = 0
    cdef const uint64_t* present = blocks.present + block * BLOCK * blocks.n_words
    cdef Py_ssize_t at, n_shared
    while rows:
        at = lowest_bit(rows)
        rows &= rows - 1
        n_shared = count_shared(blocks, query.present, present + at * blocks.n_words)
        sums[at] = sums[at] * (<double>blocks.n_columns / n_shared) if n_shared else DBL_MAX
        within |= <uint64_t>(sums[at] <= limit) << at
    return within


cdef uint64_t box_bounds(
    const Blocks* blocks, const BlockQuery* query, const Level* level, Py_ssize_t block,
    double limit, double* bounds,
) noexcept nogil:
    """Store a lower bound of the keys in each box. Returns a bit for each at most `limit`."""
    cdef Doubles sums[BLOCK]
    cdef Py_ssize_t vector
    if blocks.term == CANBERRA:
        sum_terms(CANBERRA, blocks, query.cells, level, block, True, sums)
    elif blocks.term == BRAY_CURTIS:
        sum_terms(BRAY_CURTIS, blocks, query.cells, level, block, True, sums)
        # A row at a sum s has a norm of at most the query's plus s, so its key is at least
        # s / (2 * the query's norm + s), which rises with s.
        for vector in range(BLOCK // LANES):
            sums[vector] = quotient(sums[vector], add(splat(2 * query.norm), sums[vector]))
    else:
        sum_terms(NAN_EUCLIDEAN, blocks, query.cells, level, block, True, sums)
    # A sum of 2**24 terms errs by under 2e-9 of itself, and a bound or a key has three at most:
    # 1e-7 covers both.
    for vector in range(BLOCK // LANES):
        sums[vector] = multiply(sums[vector], splat(query.least_scale * (1 - 1e-7)))
        sums[vector] = subtract(sums[vector], splat(1e-300))
    return first_bits(block_size(level, block)) & store_within(sums, limit, bounds)
