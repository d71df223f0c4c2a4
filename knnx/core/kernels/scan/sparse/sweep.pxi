# Exact keys from a few queries to many rows, in one sweep through the rows' sorted cells.
#
# Uses: scan/sparse/rows, scan/sparse/keys, scan/sparse/bounds, scan/sparse/columns

from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memset

from knnx.core.simd cimport *

cdef const double MAX_WHOLE_DOUBLE = 2.0 ** 50  # Whole sizes below this give exact sums.


cdef void find_keys(
    SparseFormula formula, const SparseRow* queries, Py_ssize_t n_queries, bint all_whole,
    const Columns* columns,
) noexcept nogil:
    """Into `columns.keys`, for up to LANES queries. With `all_whole`, no cell is a fraction."""
    cdef double sizes[LANES]
    cdef bint is_exact = has_whole_terms(&formula, all_whole)
    cdef Py_ssize_t at
    cdef double* keys
    for at in range(n_queries):
        sizes[at] = 0 if sums_products(formula.kind) else size_of(&formula, queries[at])
        is_exact &= sizes[at] + columns.max_size < MAX_WHOLE_DOUBLE
    cdef bint needs_all_columns = not (is_exact or sums_products(formula.kind))
    if needs_all_columns:
        add_all_columns(formula, queries, n_queries, columns)
    for at in range(n_queries):
        keys = columns.keys + at * columns.stride
        if not needs_all_columns:
            add_shared_columns(formula.kind, queries[at], sizes[at], columns, keys)
        finish_keys(formula, queries[at], sizes[at], columns, keys)


cdef inline void finish_keys(
    SparseFormula formula, SparseRow query, double size, const Columns* columns, double* totals
) noexcept nogil:
    """Turn one query's totals into keys."""
    cdef Py_ssize_t n_rows = columns.n_rows, n_nearly_parallel = 0, row
    cdef const double* sizes = columns.sizes
    for row in range(n_rows):
        totals[row] = key_of(&formula, totals[row], size + sizes[row])
        n_nearly_parallel += totals[row] < NEARLY_PARALLEL
    if formula.kind == COSINE:
        for row in range(n_rows if n_nearly_parallel else 0):
            if totals[row] < NEARLY_PARALLEL:
                totals[row] = compare_rows(&formula, query, columns.rows[row]).key
    elif formula.unit_rows:
        for row in range(n_rows):
            if query.count == 0 or columns.rows[row].count == 0:
                totals[row] = 1


cdef void add_shared_columns(
    Kind kind, SparseRow query, double size, const Columns* columns, double* totals
) noexcept nogil:
    """Where the other columns add 0, or no sum is rounded so that their order does not matter."""
    cdef Py_ssize_t first, row, at
    cdef double cell
    for row in range(columns.n_rows):
        totals[row] = size + columns.sizes[row]
    for at in range(query.count):
        first, cell = first_entry(columns, query.columns[at]), cell_at(query, at)
        if sums_products(kind):
            add_shared_column(PRODUCT, query.columns[at], cell, columns, first, totals)
        elif kind == SQUARE:
            add_shared_column(SQUARE, query.columns[at], cell, columns, first, totals)
        else:
            add_shared_column(kind, query.columns[at], cell, columns, first, totals)


cdef inline void add_shared_column(
    Kind kind, int32_t column, double cell, const Columns* columns, Py_ssize_t at, double* totals
) noexcept nogil:
    """The sizes hold each side's lone term, which the pair's term replaces."""
    cdef const Entry* entries = columns.entries
    cdef const double* lone_terms = columns.lone_terms
    cdef double lone_term = term_of(kind, cell, 0), term
    while entries[at].column == column:
        term = term_of(kind, cell, entries[at].cell)
        if not sums_products(kind):
            term -= lone_term + lone_terms[at]
        totals[entries[at].row] += term
        at += 1


cdef inline int32_t column_at(SparseRow row, Py_ssize_t at) noexcept nogil:
    return row.columns[at] if at < row.count else INT32_MAX


cdef void add_all_columns(
    SparseFormula formula, const SparseRow* queries, Py_ssize_t n_queries, const Columns* columns
) noexcept nogil:
    """From left to right. Each query has a lane, so one addition gives a row's term to them all.

    A query that is alone fills the lanes with different rows instead.
    """
    cdef Py_ssize_t width = 1 if n_queries == 1 else LANES, entry = 0, lane
    cdef double* totals = columns.keys if width == 1 else columns.lane_totals
    cdef Py_ssize_t n_read[LANES]
    cdef double terms[LANES]
    cdef Total* shared
    cdef int32_t column
    cdef double cell
    memset(totals, 0, width * columns.stride * sizeof(double))
    memset(n_read, 0, sizeof(n_read))
    while True:
        column = INT32_MAX
        for lane in range(n_queries):
            column = min(column, column_at(queries[lane], n_read[lane]))
        entry = add_lone_terms(formula.kind, columns, entry, column, width, totals)
        if column == INT32_MAX:
            break
        # The pairs that share this column are set aside, while all get both sides' lone terms.
        shared = columns.shared_totals
        memset(terms, 0, sizeof(terms))
        for lane in range(n_queries):
            if column_at(queries[lane], n_read[lane]) == column:
                cell = cell_at(queries[lane], n_read[lane])
                n_read[lane] += 1
                terms[lane] = term_of(formula.kind, cell, 0) * weight_of(&formula, column)
                shared = set_aside(
                    &formula, column, cell, columns.entries + entry, totals + lane, width, shared
                )
        add_to_all(
            formula.kind, splat(terms[0]) if width == 1 else load(terms), totals,
            width * columns.stride,
        )
        entry = add_lone_terms(formula.kind, columns, entry, column + 1, width, totals)
        while shared > columns.shared_totals:
            shared -= 1
            shared.place[0] = shared.value
    if width > 1:
        separate_lanes(totals, columns.stride, columns.keys)


cdef inline Total* set_aside(
    const SparseFormula* formula, int32_t column, double cell, const Entry* entry, double* totals,
    Py_ssize_t width, Total* shared,
) noexcept nogil:
    """Append the new totals of one query with the rows that store its column. Returns the end."""
    cdef double weight = weight_of(formula, column), term
    cdef double* place
    while entry.column == column:
        place, term = totals + entry.row * width, term_of(formula.kind, cell, entry.cell) * weight
        shared[0] = Total(place, add_term(formula.kind, place[0], term))
        entry += 1
        shared += 1
    return shared


cdef inline Py_ssize_t add_lone_terms(
    Kind kind, const Columns* columns, Py_ssize_t at, int32_t stop, Py_ssize_t width, double* totals
) noexcept nogil:
    """Those of the entries from `at` on whose column is before `stop`. Returns the next entry."""
    cdef const Entry* entries = columns.entries
    cdef const double* terms = columns.lone_terms
    while entries[at].column < stop:
        if width == 1:
            totals[entries[at].row] = add_term(kind, totals[entries[at].row], terms[at])
        else:
            add_to_vector(kind, splat(terms[at]), totals + entries[at].row * LANES)
        at += 1
    return at


cdef inline void add_to_all(
    Kind kind, Doubles terms, double* totals, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t turn, vector
    for turn in range(count // (UNROLLED * LANES)):
        for vector in range(UNROLLED):
            add_to_vector(kind, terms, totals + (turn * UNROLLED + vector) * LANES)


cdef inline void add_to_vector(Kind kind, Doubles terms, double* totals) noexcept nogil:
    store(totals, maximum(load(totals), terms) if kind == LARGEST else add(load(totals), terms))


cdef inline void separate_lanes(
    const double* vectors, Py_ssize_t count, double* runs
) noexcept nogil:
    """Each lane of `count` vectors becomes a run of `count` values."""
    cdef Doubles square[LANES]
    cdef Py_ssize_t number, lane
    for number in range(count // LANES):
        for lane in range(LANES):
            square[lane] = load(vectors + (number * LANES + lane) * LANES)
        transpose(square)
        for lane in range(LANES):
            store(runs + lane * count + number * LANES, square[lane])
