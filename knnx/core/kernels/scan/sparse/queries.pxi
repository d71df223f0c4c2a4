# The state of one query: those of its columns that some row stores, and its candidates.
#
# Uses: base/memory, collect/neighbors, scan/sparse/rows, scan/sparse/keys, scan/sparse/bounds,
# scan/sparse/postings

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t

from knnx.core.simd cimport LANES, prefetch

cdef enum:
    SPARE_CANDIDATES = 256  # A query verifies early if it has this many more than 2 k.
    MAX_UPPER_BOUNDS = 512  # Keeping more in order takes longer than verifying the candidates.
    LONG_RATIO = 10  # Sorting a cell by column takes about as long as merging this many.
    MIN_LONG = 32


cdef struct Scoring:
    # A row's value adds `factor` times itself to its score. ABSOLUTE first clamps it to the range
    # between 0 and the query's value.
    float factor, low, high


cdef struct ListColumn:
    Scoring scoring
    const Posting* start  # of those in the current block
    const Posting* next


cdef struct DenseColumn:
    Scoring scoring
    Py_ssize_t offset  # of its column within a tile


cdef struct SparseQuery:
    int32_t number
    RowBuffers buffers
    SparseRow row
    bint is_long  # It has far more cells than a row, so its candidates are verified together.
    Bounds bounds
    ListColumn* lists
    DenseColumn* dense
    Py_ssize_t n_lists, n_dense
    float dense_length  # at least that of the dense columns' factors
    # If not, rows that share no column are left to a second pass.
    bint scores_every_row

    Neighbor cutoff  # Only a row whose lower bound precedes this can be a neighbour.
    Filter filter  # for that cutoff
    Neighbor* candidates  # with their lower bounds
    Py_ssize_t n_candidates, max_candidates
    double* upper_bounds  # -inf, the k lowest so far in order, and a spare vector
    Py_ssize_t n_upper_bounds  # k, or 0 if none are kept


cdef inline void lay_out_query(
    SparseQuery* query, const Index* index, Py_ssize_t longest, Py_ssize_t k, char** cursor
) noexcept nogil:
    cdef Py_ssize_t n_cells = longest + index.origin.count
    lay_out_row(&query.buffers, index, longest, cursor)
    query.lists = <ListColumn*>carve(cursor, n_cells * sizeof(ListColumn))
    query.dense = <DenseColumn*>carve(cursor, min(n_cells, index.n_dense) * sizeof(DenseColumn))
    query.max_candidates = 2 * k + SPARE_CANDIDATES
    query.candidates = <Neighbor*>carve(cursor, query.max_candidates * sizeof(Neighbor))
    query.n_upper_bounds = k if k <= MAX_UPPER_BOUNDS else 0
    query.upper_bounds = <double*>carve(cursor, (1 + k + LANES) * sizeof(double))


cdef void start_query(
    SparseQuery* query, const Index* index, const SparseMatrix* queries, int32_t number,
    Neighbor cutoff,
) noexcept nogil:
    cdef Py_ssize_t at
    query.number, query.cutoff = number, cutoff
    query.n_lists = query.n_dense = query.n_candidates = 0
    query.upper_bounds[0] = -INFINITY
    for at in range(query.n_upper_bounds + LANES):
        query.upper_bounds[1 + at] = INFINITY
    query.row = read_row(queries, number, index.formula.unit_rows)
    cdef SparseRow row = shifted(index, query.row, query.buffers)
    cdef double size = bounding_size(&index.formula, query.row, row)
    query.bounds = bounds_for(&index.formula, &index.summary, queries, row, size)
    if query.bounds.are_valid:
        query.filter = filter_for(&index.formula, &query.bounds, key_in(cutoff))
        find_columns(query, index, row)
    query.is_long = query.row.count > LONG_RATIO * mean_count(&index.rows) + MIN_LONG
    # Only `compare_rows` tells whether two rows share a column, and it reads them unshifted.
    query.scores_every_row = query.n_dense or query.is_long or index.origin.count


cdef inline void find_columns(SparseQuery* query, const Index* index, SparseRow row) noexcept nogil:
    cdef Py_ssize_t at, slot
    cdef int64_t head
    cdef Scoring scoring
    cdef double squares = 0
    for at in range(row.count):
        slot = slot_of(index, row.columns[at])
        head = index.heads[slot] if slot >= 0 else NO_POSTINGS
        scoring = scoring_for(&index.formula, &query.bounds, row.columns[at], cell_at(row, at))
        if head < 0:
            query.dense[query.n_dense] = DenseColumn(scoring, ~head * TILE_ROWS)
            query.n_dense += 1
            squares += <double>scoring.factor * scoring.factor
        elif head != NO_POSTINGS:
            query.lists[query.n_lists] = ListColumn(scoring, NULL, index.postings + head)
            query.n_lists += 1
            prefetch(index.postings + head)
    query.dense_length = root_rounded_up(squares)


cdef inline Scoring scoring_for(
    const SparseFormula* formula, const Bounds* bounds, int32_t column, double cell
) noexcept nogil:
    """The middle column of the table in bounds.pxi."""
    cdef double weight = weight_of(formula, column), value = posted_value(formula, column, cell)
    cdef double factor = value
    if formula.kind == ABSOLUTE:
        return Scoring(2, 0, <float>value) if value > 0 else Scoring(-2, <float>value, 0)
    if formula.kind == SQUARE:
        factor = 2 * value
    elif formula.kind == DIFFERENT:
        factor = 2 * weight
    elif formula.kind == LARGEST:
        value = fabs(cell) * weight
        factor = 2 * (value + FLOAT_UNDERFLOW) if value == bounds.query_size else 0
    return Scoring(<float>factor, 0, 0)
