# Rows that pass the filter wait as candidates, and their upper bounds set the query's cutoff.
# Most fall beyond it while they wait, so little more than k rows are read and verified.
#
# Uses: base/numbers, base/memory, base/checkpoint, collect/neighbors, collect/collector,
# scan/sparse/rows, scan/sparse/keys, scan/sparse/bounds, scan/sparse/columns, scan/sparse/sweep,
# scan/sparse/postings, scan/sparse/queries

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.stdlib cimport free

from knnx.core.simd cimport *

cdef enum:
    MERGE_WORK = 8  # one stored cell of a verified pair


cdef inline Neighbor ranked(Collector* collector, double key, Py_ssize_t row) noexcept nogil:
    return Neighbor(ordinal_of(key), <int32_t>(collector.batch.first_row + row), 0)


cdef inline void lower_cutoff(
    const Index* index, SparseQuery* query, Neighbor cutoff
) noexcept nogil:
    if precedes(cutoff, query.cutoff):
        query.cutoff = cutoff
        query.filter = filter_for(&index.formula, &query.bounds, key_in(cutoff))


cdef inline int consider(
    Collector* collector, const Index* index, SparseQuery* query, Py_ssize_t row, float score
) except -1 nogil:
    """Rows come in rising order."""
    cdef double size = index.float_sizes[row] if index.formula.kind != COSINE else 0
    cdef KeyRange keys = key_range(&index.formula, &query.bounds, score, size)
    cdef Neighbor candidate = ranked(collector, keys.low, row)
    if not (precedes(candidate, query.cutoff) and is_allowed(collector, row)):
        return 0
    query.candidates[query.n_candidates] = candidate
    query.n_candidates += 1
    if query.n_upper_bounds:
        # k rows up to this one are within the k-th upper bound, so a later row must be below it.
        keys.high = add_upper_bound(query, keys.high)
        if keys.high < INFINITY:
            lower_cutoff(index, query, ranked(collector, keys.high, row + 1))
    if query.n_candidates == query.max_candidates:
        drop_beyond_cutoff(query)
        if query.n_candidates > query.max_candidates // 2:
            verify_candidates(collector, index, query)
    return 0


cdef inline double add_upper_bound(SparseQuery* query, double bound) noexcept nogil:
    """An insertion without a branch to mispredict. Returns the k-th lowest."""
    cdef double* lowest = query.upper_bounds + 1
    cdef Py_ssize_t at = round_up(query.n_upper_bounds, LANES)
    while at:
        at -= LANES
        store(lowest + at, minimum(load(lowest + at), maximum(load(lowest + at - 1), splat(bound))))
    return lowest[query.n_upper_bounds - 1]


cdef inline void drop_beyond_cutoff(SparseQuery* query) noexcept nogil:
    cdef Py_ssize_t count = 0, at
    for at in range(query.n_candidates):
        query.candidates[count] = query.candidates[at]
        count += precedes(query.candidates[at], query.cutoff)
    query.n_candidates = count


cdef enum Pairs:
    ALL_PAIRS, SHARING_PAIRS, DISJOINT_PAIRS  # by whether the query and the row share a column


cdef int verify_candidates(
    Collector* collector, const Index* index, SparseQuery* query
) except -1 nogil:
    cdef Pairs wanted = ALL_PAIRS if query.scores_every_row else SHARING_PAIRS
    cdef Py_ssize_t first_row = collector.batch.first_row, at
    if query.is_long:
        return verify_together(collector, index, query)
    for at in range(query.n_candidates):
        prefetch_row(&index.rows, query.candidates[at].row - first_row)
    for at in range(query.n_candidates):
        if precedes(query.candidates[at], query.cutoff):
            verify(collector, index, query, query.candidates[at].row - first_row, wanted)
    query.n_candidates = 0
    return 0


cdef int verify_together(
    Collector* collector, const Index* index, SparseQuery* query
) except -1 nogil:
    """With one pass through the query's cells for all of its candidates."""
    cdef Py_ssize_t first_row = collector.batch.first_row, row, at
    cdef Columns columns
    columns.n_rows, columns.n_entries = query.n_candidates, 0
    for at in range(columns.n_rows):
        row = query.candidates[at].row - first_row
        columns.n_entries += index.rows.starts[row + 1] - index.rows.starts[row]
    cdef char* scratch = allocate_scratch(lay_out_columns(&columns, NULL))
    try:
        lay_out_columns(&columns, aligned(scratch))
        for at in range(columns.n_rows):
            columns.rows[at] = stored_row(index, query.candidates[at].row - first_row)
        sort_by_column(&index.key_formula, &columns)
        find_keys(index.key_formula, &query.row, 1, False, &columns)
        for at in range(columns.n_rows):
            row = query.candidates[at].row - first_row
            offer_verified(collector, index, query, columns.keys[at], row)
    finally:
        free(scratch)
    query.n_candidates = 0
    return add_work(&collector.batch.checkpoint, query.row.count * columns.n_rows)


cdef int verify(
    Collector* collector, const Index* index, SparseQuery* query, Py_ssize_t row, Pairs wanted
) except -1 nogil:
    """Offer the row at its exact key, if the pair is of the wanted kind."""
    cdef SparseRow stored = stored_row(index, row)
    cdef Comparison found = compare_rows(&index.key_formula, query.row, stored)
    if wanted == ALL_PAIRS or (wanted == SHARING_PAIRS) == (found.n_shared > 0):
        offer_verified(collector, index, query, found.key, row)
    return add_work(&collector.batch.checkpoint, MERGE_WORK * (query.row.count + stored.count + 1))


cdef inline int offer_verified(
    Collector* collector, const Index* index, SparseQuery* query, double key, Py_ssize_t row
) except -1 nogil:
    if offer(collector, query.number, key, <int32_t>row):
        lower_cutoff(index, query, collector.batch.cutoffs[query.number])
    return 0
