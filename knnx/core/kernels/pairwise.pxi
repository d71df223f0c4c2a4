# Every key from some queries to all rows.

cdef enum:
    PANEL_CELLS = 2048  # Rows are taken a panel at a time, to stay in the first-level cache.


def pairwise_keys(
    Measure measure, const double[:, ::1] queries, array, double[:, :] keys, bint rooted
):
    """Fill `keys`, whose rows are contiguous, or their roots. False if one is not finite."""
    cdef Rows rows = view_of(array)
    cdef Py_ssize_t height = round_up(PANEL_CELLS // rows.n_columns + 1, TILE * LANES)
    cdef double[::1] panel = zeros(height * (rows.n_columns + 1))
    cdef double* sums = &panel[height * rows.n_columns]
    cdef int32_t[::1] chosen = arange(height, dtype=int32)
    cdef const Formula* formula = &measure.formula
    cdef Py_ssize_t first = 0, n_rows = rows.n_rows, count, query, at
    cdef double* target
    cdef bint finite = True
    with nogil:
        while first < n_rows:
            count = min(height, n_rows - first)
            read_columns(rows, &chosen[0], count, &panel[0], height)
            for query in range(queries.shape[0]):
                panel_keys(
                    formula, &queries[query, 0], &panel[0], height, count, rows.n_columns, sums
                )
                finite &= all_finite(sums, count)
                target = &keys[query, first]
                for at in range(count):
                    target[at] = sqrt(sums[at]) if rooted else sums[at]
            rows.cells = row_address(rows, count)
            first += count
    return finite


cdef void panel_keys(
    const Formula* formula, const double* query, const double* panel, Py_ssize_t height,
    Py_ssize_t count, Py_ssize_t n_columns, double* keys,
) noexcept nogil:
    cdef const double* weights = formula.weights
    cdef Py_ssize_t tile, at
    for tile in range(round_up(count, TILE * LANES) // (TILE * LANES)):
        at = tile * TILE * LANES
        if formula.term == SQUARE:
            sum_tile(<Square*>NULL, query, panel + at, height, n_columns, weights, keys + at)
        elif formula.term == ABSOLUTE:
            sum_tile(<Absolute*>NULL, query, panel + at, height, n_columns, weights, keys + at)
        elif formula.term == LARGEST:
            sum_tile(<Largest*>NULL, query, panel + at, height, n_columns, weights, keys + at)
        else:
            sum_tile(<Different*>NULL, query, panel + at, height, n_columns, weights, keys + at)
    if formula.key != SUM:
        for at in range(count):
            keys[at] = key_of(formula, keys[at], query, panel + at, height, n_columns)
