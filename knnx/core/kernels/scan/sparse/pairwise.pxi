# Every key between some queries and some rows.
#
# The rows' cells are sorted by column, so that one pass through them adds up all of a query's keys.
#
# Uses: base/numbers, base/memory, collect/neighbors, collect/buckets, scan/sparse/rows,
# scan/sparse/keys, scan/sparse/bounds

from libc.math cimport sqrt
from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memset

cdef const double MAX_WHOLE_DOUBLE = 2.0 ** 50  # Whole sizes below this give exact sums.


cdef struct Entry:
    int32_t column, row
    double lone_term  # for a query that lacks the column


cdef struct Columns:
    Py_ssize_t n_rows, n_entries
    Entry* entries  # by column, and then one whose column no row has
    double* cells  # of the entries
    double* sizes  # of the rows; 0 for products
    double max_size
    double* totals  # of one query
    double* shared_totals  # of the rows that store its current column


def pairwise_keys(
    Measure measure, SparseRows queries, SparseRows rows, Py_ssize_t first_query,
    Py_ssize_t first_row, double[:, :] keys, bint rooted,
):
    """Fill in a block of the matrix of keys, or of their roots. False if one is not finite."""
    cdef const Formula* formula = &measure.formula
    cdef Py_ssize_t n_rows = keys.shape[1], query, row
    cdef Py_ssize_t count = rows.matrix.starts[first_row + n_rows] - rows.matrix.starts[first_row]
    cdef Memory scratch = Memory()
    cdef double* by_row = <double*>scratch.take(3 * n_rows * sizeof(double))
    cdef Columns columns = Columns(
        n_rows, count, <Entry*>scratch.take((count + 1) * sizeof(Entry)),
        <double*>scratch.take(count * sizeof(double)), by_row, 0, by_row + n_rows,
        by_row + 2 * n_rows,
    )
    cdef Neighbor* sorting = <Neighbor*>scratch.take(2 * count * sizeof(Neighbor))
    cdef double* cells = <double*>scratch.take(count * sizeof(double))
    cdef bint finite = True
    with nogil:
        sort_by_column(formula, &rows.matrix, first_row, &columns, sorting, cells)
        for query in range(keys.shape[0]):
            find_keys(
                formula[0], &queries.matrix, first_query + query, &rows.matrix, first_row, &columns
            )
            finite &= all_finite(columns.totals, n_rows)
            for row in range(n_rows if rooted else 0):
                columns.totals[row] = sqrt(columns.totals[row])
            for row in range(n_rows):
                keys[query, row] = columns.totals[row]
    return finite


cdef void find_keys(
    Formula formula, const SparseMatrix* queries, Py_ssize_t number, const SparseMatrix* rows,
    Py_ssize_t first_row, const Columns* columns,
) noexcept nogil:
    """One query's, in `columns.totals`."""
    cdef SparseRow query = read_row(queries, number, formula.kind == COSINE)
    cdef double size = 0 if sums_products(formula.kind) else size_of(&formula, query)
    cdef bint has_whole_terms = formula.weights == NULL and formula.kind != LARGEST and (
        formula.kind in (DIFFERENT, JACCARD) or (queries.all_whole and rows.all_whole)
    )
    cdef double* keys = columns.totals
    cdef const double* sizes = columns.sizes
    cdef Py_ssize_t row
    cdef bint is_exact = has_whole_terms and size + columns.max_size < MAX_WHOLE_DOUBLE
    if is_exact or sums_products(formula.kind):
        add_shared_columns(formula.kind, query, size, columns)
    else:
        add_all_columns(&formula, query, columns)
    if formula.kind in (SQUARE, ABSOLUTE, LARGEST):
        return
    for row in range(columns.n_rows):
        keys[row] = key_of(&formula, keys[row], size + sizes[row])
    for row in range(columns.n_rows if formula.kind == COSINE else 0):
        if keys[row] < NEARLY_PARALLEL:
            keys[row] = compare_rows(&formula, query, read_row(rows, first_row + row, True)).key


cdef void sort_by_column(
    const Formula* formula, const SparseMatrix* rows, Py_ssize_t first_row, Columns* columns,
    Neighbor* sorting, double* cells,
) noexcept nogil:
    """The neighbours' sort does it, with a column for a key and a cell's place for a query."""
    cdef Py_ssize_t count = 0, number, at
    cdef SparseRow row
    cdef Neighbor item
    cdef int32_t column
    cdef double term
    for number in range(columns.n_rows):
        row = read_row(rows, first_row + number, formula.kind == COSINE)
        columns.sizes[number] = 0 if sums_products(formula.kind) else size_of(formula, row)
        columns.max_size = max(columns.max_size, columns.sizes[number])
        for at in range(row.count):
            sorting[count] = Neighbor(ordinal_of(row.columns[at]), <int32_t>number, <int32_t>count)
            cells[count] = cell_at(row, at)
            count += 1
    bucket_sort(sorting, count, sorting + count)
    for at in range(count):
        item = sorting[count + at]
        column, columns.cells[at] = <int32_t>key_in(item), cells[item.query]
        term = term_of(formula.kind, 0, columns.cells[at]) * weight_of(formula, column)
        columns.entries[at] = Entry(column, item.row, term)
    columns.entries[count].column = INT32_MAX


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
