# Every key from some queries to all rows.
#
# Uses: base/numbers, base/memory, base/addresses, base/matrix, metric/terms, metric/formula,
# metric/keys, metric/sums, tree/zero_rows

from libc.float cimport DBL_MIN
from libc.math cimport sqrt
from libc.stdint cimport int32_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from knnx.core.simd cimport *

cdef enum:
    PANEL_CELLS = 2048  # Rows are taken a panel at a time, to stay in the first-level cache.


cdef struct Panel:
    Py_ssize_t height
    double* columns
    double* sums
    int32_t* numbers  # 0, 1, 2 and so on
    double* scales  # With `lengths`, the fields of each unit `Row`.
    double* lengths


def pairwise_keys(Measure measure, queries, array, double[:, :] keys, bint rooted):
    """Fill `keys`, whose rows are contiguous. False if a key or a cell is not finite.

    `queries` are float64, and already unit rows if the formula has those. With `rooted`, the keys
    are sums of squares, and their roots are written.
    """
    cdef Matrix rows = view_of(array)
    cdef const double* cells = doubles_of(queries)
    cdef Py_ssize_t n_columns = rows.n_columns, first = 0, count, query, at
    cdef Panel panel
    panel.height = round_up(min(PANEL_CELLS // n_columns + 1, rows.n_rows), TILE * LANES)
    cdef char* scratch = allocate_scratch(lay_out_panel(&panel, n_columns, NULL))
    cdef bint finite = True, has_zero_row, is_zero_query, unit_rows = measure.formula.unit_rows
    cdef bint checks_cells = hides_bad_cells(&measure.formula)
    with nogil:
        if checks_cells:
            finite = all_finite(cells, keys.shape[0] * n_columns)
        lay_out_panel(&panel, n_columns, aligned(scratch))
        memset(panel.columns, 0, panel.height * n_columns * sizeof(double))
        for at in range(panel.height):
            panel.numbers[at] = <int32_t>at
        while first < rows.n_rows:
            count = min(panel.height, rows.n_rows - first)
            has_zero_row = unit_rows and measure_panel(&rows, count, &panel)
            read_columns(&rows, panel.numbers, count, panel.columns, panel.height)
            if checks_cells:
                finite &= all_finite(panel.columns, panel.height * n_columns)
            if unit_rows:
                divide_panel(&panel, count, n_columns)
            for query in range(keys.shape[0]):
                finite &= write_panel_keys(
                    &measure.formula, cells + query * n_columns, &panel, count, n_columns,
                    &keys[query, first], rooted,
                )
                is_zero_query = unit_rows and is_zero_row(cells + query * n_columns, n_columns)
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
    panel.scales = <double*>carve(&cursor, panel.height * sizeof(double))
    panel.lengths = <double*>carve(&cursor, panel.height * sizeof(double))
    return <size_t>cursor


cdef inline bint hides_bad_cells(const Formula* formula) noexcept nogil:
    """Under the other formulas, a cell that is not finite gives such a key."""
    return facts_of(formula.term).hides_bad_cells or formula.key == MINKOWSKI


cdef bint measure_panel(const Matrix* rows, Py_ssize_t count, Panel* panel) noexcept nogil:
    """Whether there is a zero row. The last row repeats to fill its vector."""
    cdef bint has_zero_row = False
    cdef Py_ssize_t at
    cdef Row row
    for at in range(round_up(count, LANES)):
        row = measured_row(rows, min(at, count - 1))
        panel.scales[at], panel.lengths[at] = row.scale, row.length
        has_zero_row |= row.length == 0
    return has_zero_row


cdef void divide_panel(Panel* panel, Py_ssize_t count, Py_ssize_t n_columns) noexcept nogil:
    """Make unit rows, with a lane for each, so that short rows fill the vectors too."""
    cdef Py_ssize_t height = panel.height, vector, first, column
    cdef Doubles scales, lengths
    cdef double* cells
    for vector in range(ceil_divide(count, LANES)):
        first = vector * LANES
        cells, scales = panel.columns + first, load(panel.scales + first)
        lengths = maximum(splat(DBL_MIN), load(panel.lengths + first))  # A zero row stays zero.
        for column in range(n_columns):
            store(cells, divide(multiply(load(cells), scales), lengths))
            cells += height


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
