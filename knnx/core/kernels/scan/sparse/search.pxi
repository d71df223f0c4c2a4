# The search. Rows are scored a block at a time, so that the scores stay in the first-level cache,
# and a group of queries takes each block in turn, so that its postings stay in the second.
#
# Uses: base/numbers, base/memory, base/checkpoint, collect/neighbors, collect/collector,
# scan/sparse/rows, scan/sparse/bounds, scan/sparse/postings, scan/sparse/queries,
# scan/sparse/scores, scan/sparse/candidates

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

from knnx.core.simd cimport lowest_bit

cdef enum:
    GROUP = 32  # queries
    FEW_POSTINGS = 48  # In a block with so few, only the tiles that they touch are filtered.


cdef struct Scratch:
    float* scores  # of a block's rows, all 0 between blocks
    SparseQuery group[GROUP]


cdef size_t lay_out_scratch(
    Scratch* scratch, const Index* index, const SparseMatrix* queries, Py_ssize_t k, char* cursor
) noexcept nogil:
    cdef Py_ssize_t at
    scratch.scores = <float*>carve(&cursor, BLOCK * sizeof(float))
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
                if scratch.group[at].bounds.are_valid:
                    search_block(collector, index, scratch.group + at, block, scratch)
        for at in range(size):
            finish_query(collector, index, scratch.group + at)
    return 0


cdef int search_block(
    Collector* collector, const Index* index, SparseQuery* query, Py_ssize_t block, Scratch* scratch
) except -1 nogil:
    cdef Py_ssize_t first = block * BLOCK_TILES, stop = min(first + BLOCK_TILES, index.n_tiles)
    cdef Py_ssize_t n_postings = add_postings(index, query, block * BLOCK, scratch.scores)
    cdef uint64_t touched[BLOCK_TILES]
    cdef Py_ssize_t at
    add_work(&collector.batch.checkpoint, n_postings + BLOCK // 8 * (query.n_dense + 1))
    # Until there is a cutoff, the filter would pass all the rows that no posting touches.
    if query.scores_every_row or (n_postings > FEW_POSTINGS and key_in(query.cutoff) < INFINITY):
        search_tiles(collector, index, query, first, stop, first_bits(TILE_ROWS), scratch)
    elif n_postings:
        mark_touched(query, block * BLOCK, touched)
        for at in range(first, stop):
            if touched[at - first]:
                search_tiles(collector, index, query, at, at + 1, touched[at - first], scratch)
    return 0


cdef inline int search_tiles(
    Collector* collector, const Index* index, SparseQuery* query, Py_ssize_t tile, Py_ssize_t stop,
    uint64_t wanted, Scratch* scratch,
) except -1 nogil:
    """Consider the rows that pass the filter, and whose bit in a tile is `wanted`."""
    cdef Passed passed
    cdef uint64_t rows
    cdef Py_ssize_t first, at
    while tile < stop:
        filter_tiles(
            index, query, tile, stop, scratch.scores + tile % BLOCK_TILES * TILE_ROWS, &passed
        )
        if passed.rows == 0:
            break
        first, tile = passed.tile * TILE_ROWS, passed.tile + 1
        rows = passed.rows & wanted & first_bits(min(index.rows.n_rows - first, TILE_ROWS))
        while rows:
            at = lowest_bit(rows)
            rows &= rows - 1
            consider(collector, index, query, first + at, passed.scores[at])
    return 0


cdef int finish_query(Collector* collector, const Index* index, SparseQuery* query) except -1 nogil:
    cdef Py_ssize_t row
    if not query.bounds.are_valid:
        for row in range(index.rows.n_rows):
            if is_allowed(collector, row):
                verify(collector, index, query, row, ALL_PAIRS)
        return 0
    drop_beyond_cutoff(query)
    verify_candidates(collector, index, query)
    if not query.scores_every_row:
        search_disjoint_rows(collector, index, query)
    return 0


cdef int search_disjoint_rows(
    Collector* collector, const Index* index, SparseQuery* query
) except -1 nogil:
    """The rows that share no column with the query. Where they tie, only the first are read."""
    cdef Py_ssize_t tile, first, row
    for tile in range(index.n_tiles):
        first = tile * TILE_ROWS
        if not may_be_neighbor(collector, index, query, index.summary.min_size, first):
            break
        if not may_be_neighbor(collector, index, query, index.min_sizes[tile], first):
            continue
        add_work(&collector.batch.checkpoint, TILE_ROWS)
        for row in range(first, min(first + TILE_ROWS, index.rows.n_rows)):
            if may_be_neighbor(collector, index, query, index.sizes[row], row):
                if is_allowed(collector, row):
                    verify(collector, index, query, row, DISJOINT_PAIRS)
    return 0


cdef inline bint may_be_neighbor(
    Collector* collector, const Index* index, const SparseQuery* query, double size, Py_ssize_t row
) noexcept nogil:
    """If not, neither may a later disjoint row of this size or more."""
    cdef double bound = disjoint_bound(&index.formula, &query.bounds, size)
    return precedes(ranked(collector, bound, row), query.cutoff)
