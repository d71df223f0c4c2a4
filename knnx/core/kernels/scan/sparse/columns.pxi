# Exact keys from one query to many rows at once.
#
# The rows' cells are sorted by column, so that one pass through them adds up all of the keys.
#
# Uses: base/memory, collect/neighbors, collect/buckets, scan/sparse/rows, scan/sparse/keys,
# scan/sparse/bounds

from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memset

cdef const double MAX_WHOLE_DOUBLE = 2.0 ** 50  # Whole sizes below this give exact sums.


cdef struct Entry:
    int32_t column, row  # The row is its place among those chosen.
    double lone_term  # for a query that lacks the column


cdef struct Columns:
    Py_ssize_t n_rows, n_entries
    SparseRow* rows  # those chosen
    Entry* entries  # by column, and then one whose column no row has
    double* cells  # of the entries
    double* sizes  # of the rows; 0 for products
    double max_size
    double* totals  # of one query
    double* shared_totals  # of the rows that store its current column
    # For sorting
    Neighbor* places
    double* unsorted_cells


cdef size_t lay_out_columns(Columns* columns, char* cursor) noexcept nogil:
    """For `n_rows` rows, which the caller then puts in `rows`, with `n_entries` cells in all."""
    cdef Py_ssize_t n_rows = columns.n_rows, n_entries = columns.n_entries
    columns.rows = <SparseRow*>carve(&cursor, n_rows * sizeof(SparseRow))
    columns.entries = <Entry*>carve(&cursor, (n_entries + 1) * sizeof(Entry))
    columns.cells = <double*>carve(&cursor, n_entries * sizeof(double))
    columns.sizes = <double*>carve(&cursor, n_rows * sizeof(double))
    columns.totals = <double*>carve(&cursor, n_rows * sizeof(double))
    columns.shared_totals = <double*>carve(&cursor, n_rows * sizeof(double))
    columns.places = <Neighbor*>carve(&cursor, 2 * n_entries * sizeof(Neighbor))
    columns.unsorted_cells = <double*>carve(&cursor, n_entries * sizeof(double))
    return <size_t>cursor


cdef void sort_by_column(const Formula* formula, Columns* columns) noexcept nogil:
    """The neighbours' sort does it, with a column for a key and a cell's place for a query."""
    cdef Py_ssize_t count = 0, number, at
    cdef SparseRow row
    cdef Neighbor place
    cdef int32_t column
    cdef double term
    columns.max_size = 0
    for number in range(columns.n_rows):
        row = columns.rows[number]
        columns.sizes[number] = 0 if sums_products(formula.kind) else size_of(formula, row)
        columns.max_size = max(columns.max_size, columns.sizes[number])
        for at in range(row.count):
            place = Neighbor(ordinal_of(row.columns[at]), <int32_t>number, <int32_t>count)
            columns.places[count], columns.unsorted_cells[count] = place, cell_at(row, at)
            count += 1
    bucket_sort(columns.places, count, columns.places + count)
    for at in range(count):
        place = columns.places[count + at]
        column, columns.cells[at] = <int32_t>key_in(place), columns.unsorted_cells[place.query]
        term = term_of(formula.kind, 0, columns.cells[at]) * weight_of(formula, column)
        columns.entries[at] = Entry(column, place.row, term)
    columns.entries[count].column = INT32_MAX


cdef void find_keys(
    Formula formula, SparseRow query, bint all_whole, const Columns* columns
) noexcept nogil:
    """Into `columns.totals`. `all_whole` says that both sides store only whole numbers."""
    cdef double size = 0 if sums_products(formula.kind) else size_of(&formula, query)
    cdef bint is_exact = has_whole_terms(&formula, all_whole) and (
        size + columns.max_size < MAX_WHOLE_DOUBLE
    )
    cdef double* keys = columns.totals
    cdef const double* sizes = columns.sizes
    cdef Py_ssize_t row
    if is_exact or sums_products(formula.kind):
        add_shared_columns(formula.kind, query, size, columns)
    else:
        add_all_columns(&formula, query, columns)
    for row in range(columns.n_rows):
        keys[row] = key_of(&formula, keys[row], size + sizes[row])
    if formula.kind == COSINE:
        for row in range(columns.n_rows):
            if keys[row] < NEARLY_PARALLEL:
                keys[row] = compare_rows(&formula, query, columns.rows[row]).key
    elif formula.unit_rows:
        for row in range(columns.n_rows):
            if query.count == 0 or columns.rows[row].count == 0:
                keys[row] = 1


cdef void add_shared_columns(
    Kind kind, SparseRow query, double size, const Columns* columns
) noexcept nogil:
    """Where the other columns add 0, or no sum is rounded so that their order does not matter."""
    cdef double* totals = columns.totals
    cdef const Entry* entries = columns.entries
    cdef Py_ssize_t at, entry, row
    cdef double cell, lone_term, term
    cdef int32_t column
    for row in range(columns.n_rows):
        totals[row] = size + columns.sizes[row]
    for at in range(query.count):
        column, cell = query.columns[at], cell_at(query, at)
        entry, lone_term = first_entry(columns, column), term_of(kind, cell, 0)
        while entries[entry].column == column:
            term = term_of(kind, cell, columns.cells[entry])
            if not sums_products(kind):
                term -= lone_term + entries[entry].lone_term
            totals[entries[entry].row] += term
            entry += 1


cdef inline Py_ssize_t first_entry(const Columns* columns, int32_t column) noexcept nogil:
    """Of this column or a later one."""
    cdef Py_ssize_t first = 0, count = columns.n_entries + 1
    while count > 1:
        first += (columns.entries[first + count // 2 - 1].column < column) * (count // 2)
        count -= count // 2
    return first


cdef void add_all_columns(
    const Formula* formula, SparseRow query, const Columns* columns
) noexcept nogil:
    """From left to right."""
    cdef Kind kind = formula.kind
    cdef double* totals = columns.totals
    cdef const Entry* entry = columns.entries
    cdef const double* cells
    cdef Py_ssize_t count, at, row, shared
    cdef double cell, weight, term
    memset(totals, 0, columns.n_rows * sizeof(double))
    for at in range(query.count):
        entry = add_lone_terms(kind, entry, query.columns[at], totals)
        cell, weight = cell_at(query, at), weight_of(formula, query.columns[at])
        # The rows that store this column are set aside while all get the term of the others.
        cells, count = columns.cells + (entry - columns.entries), 0
        while entry[count].column == query.columns[at]:
            row, term = entry[count].row, term_of(kind, cell, cells[count]) * weight
            columns.shared_totals[count] = add_term(kind, totals[row], term)
            count += 1
        term = term_of(kind, cell, 0) * weight
        for row in range(columns.n_rows):
            totals[row] = add_term(kind, totals[row], term)
        for shared in range(count):
            totals[entry[shared].row] = columns.shared_totals[shared]
        entry += count
    add_lone_terms(kind, entry, INT32_MAX, totals)


cdef inline const Entry* add_lone_terms(
    Kind kind, const Entry* entry, int32_t stop, double* totals
) noexcept nogil:
    """Those of the columns before `stop`. Returns the entry after them."""
    while entry.column < stop:
        totals[entry.row] = add_term(kind, totals[entry.row], entry.lone_term)
        entry += 1
    return entry
