# Every key from some queries to all rows.
#
# Uses: base/numbers, base/memory, base/addresses, base/matrix, metric/terms, metric/formula,
# metric/keys, metric/sums, tree/zero_rows

from libc.math cimport sqrt
from libc.stdint cimport int32_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from knnx.core.simd cimport LANES, load, square_root, store

cdef enum:
    PANEL_CELLS = 2048  # Rows are taken a panel at a time, to stay in the first-level cache.


cdef struct Panel:
    Py_ssize_t height
    double* columns
    double* sums
    int32_t* numbers  # 0, 1, 2 and so on
    double* lengths  # of its rows, where they are read as unit rows


def pairwise_keys(Measure measure, queries, array, double[:, :] keys, bint rooted):
    """Fill `keys`, whose rows are contiguous. False if one is not finite.

    `queries` are float64, and already unit rows if the formula has those. With `rooted`, the keys
    are sums of squares, and their roots are written.
    """
    cdef Matrix rows = view_of(array)
    cdef const double* cells = doubles_of(queries)
    cdef Py_ssize_t n_columns = rows.n_columns, first = 0, count, query, at
    cdef Panel panel
    panel.height = round_up(min(PANEL_CELLS // n_columns + 1, rows.n_rows), TILE * LANES)
    cdef char* scratch = allocate_scratch(lay_out_panel(&panel, n_columns, NULL))
    cdef bint finite = True, has_zero_row, is_zero_query
    with nogil:
        lay_out_panel(&panel, n_columns, aligned(scratch))
        memset(panel.columns, 0, panel.height * n_columns * sizeof(double))
        for at in range(panel.height):
            panel.numbers[at] = <int32_t>at
        rows.as_unit_rows, rows.lengths = measure.formula.unit_rows, panel.lengths
        while first < rows.n_rows:
            count = min(panel.height, rows.n_rows - first)
            has_zero_row = rows.as_unit_rows and measure_panel(&rows, count, panel.lengths)
            read_columns(&rows, panel.numbers, count, panel.columns, panel.height)
            for query in range(keys.shape[0]):
                finite &= write_panel_keys(
                    &measure.formula, cells + query * n_columns, &panel, count, n_columns,
                    &keys[query, first], rooted,
                )
                is_zero_query = rows.as_unit_rows and is_zero_row(
                    cells + query * n_columns, n_columns
                )
                if has_zero_row or is_zero_query:
                    set_zero_rows_apart(is_zero_query, panel.lengths, count, &keys[query, first])
            rows.cells = row_address(&rows, count)
            first += count
        free(scratch)
    return finite


cdef size_t lay_out_panel(Panel* panel, Py_ssize_t n_columns, char* cursor) noexcept nogil:
    panel.columns = <double*>carve(&cursor, panel.height * n_columns * sizeof(double))
    panel.sums = <double*>carve(&cursor, panel.height * sizeof(double))
    panel.numbers = <int32_t*>carve(&cursor, panel.height * sizeof(int32_t))
    panel.lengths = <double*>carve(&cursor, panel.height * sizeof(double))
    return <size_t>cursor


cdef bint measure_panel(const Matrix* rows, Py_ssize_t count, double* lengths) noexcept nogil:
    """Whether there is a zero row. A length is negated if its row must first be scaled."""
    cdef bint has_zero_row = False
    cdef Py_ssize_t at
    cdef Row row
    for at in range(count):
        row = measured_row(rows, at)
        lengths[at] = row.length if row.scale == 1 else -row.length
        has_zero_row |= row.length == 0
    return has_zero_row


cdef inline void set_zero_rows_apart(
    bint is_zero_query, const double* lengths, Py_ssize_t count, double* keys
) noexcept nogil:
    """A zero row is at 1 from every row."""
    cdef Py_ssize_t at
    for at in range(count):
        if is_zero_query or lengths[at] == 0:
            keys[at] = 1


cdef inline bint write_panel_keys(
    const Formula* formula, const double* query, const Panel* panel, Py_ssize_t count,
    Py_ssize_t n_columns, double* target, bint rooted,
) noexcept nogil:
    cdef double* sums = panel.sums
    cdef double divisor = formula.divisor
    cdef Py_ssize_t at
    if rooted:
        write_roots(formula.weights, query, panel, count, n_columns, target)
        return all_finite(target, count)
    sum_columns(formula, query, panel.columns, panel.height, count, n_columns, sums)
    if formula.key == SHARE:  # apart from the other keys, so that its loop is vectorised
        for at in range(count):
            sums[at] /= divisor
    elif formula.key != SUM:
        for at in range(count):
            sums[at] = key_of(formula, sums[at], query, panel.columns + at, panel.height, n_columns)
    memcpy(target, sums, count * sizeof(double))
    return all_finite(sums, count)


cdef void write_roots(
    const double* weights, const double* query, const Panel* panel, Py_ssize_t count,
    Py_ssize_t n_columns, double* target,
) noexcept nogil:
    """A tile at a time, so that the processor takes one tile's roots while it sums the next."""
    cdef double sums[TILE * LANES]
    cdef Py_ssize_t tile, first, at
    for tile in range(ceil_divide(count, TILE * LANES)):
        first = tile * TILE * LANES
        sum_tile(
            <Square*>NULL, query, panel.columns + first, panel.height, n_columns, weights, sums
        )
        if first + TILE * LANES <= count:
            for at in range(TILE):
                store(target + first + at * LANES, square_root(load(sums + at * LANES)))
        else:
            for at in range(count - first):
                target[first + at] = sqrt(sums[at])
