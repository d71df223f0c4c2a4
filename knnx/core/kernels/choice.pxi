# Which path will be faster on these rows. Either gives the same bits.

cdef enum:
    MAX_PROBES = 24
    WINDOW = 64  # rows that stand near a probe in tree order, and so mostly in space


cdef struct Reading:
    double blur       # the error of two codes, over the distance to the 5th neighbour
    double crowding   # that distance, over the distance to the middle of the window


cdef bint can_code(const Store* tree) noexcept nogil:
    return tree.formula.term != DIFFERENT and LANES <= tree.n_columns <= MAX_CODED_COLUMNS


cdef bint codes_pay(const Store* tree, Partition partition) except -1:
    """Codes save arithmetic where rows crowd each other, and breed survivors where they blur."""
    cdef Py_ssize_t n_columns = tree.n_columns
    if partition.rows.n_rows < 4 * WINDOW:
        return False
    cdef Reading usual = mean_reading(tree, partition.rows)
    # The log of the exact path's time over the coded path's. The weights are rounded from a fit to
    # 270 timings on AVX2 and AVX-512, of real and generated tables of 5 to 64 columns.
    cdef double gain = 0.3 * log(n_columns) + 2.15 * usual.crowding - 0.7 * sqrt(usual.blur) - 1.55
    gain -= 0.5 * usual.blur * usual.blur  # Past a blur of 1, codes can be ten times slower.
    gain -= 0.27 if tree.formula.term == SQUARE else 0
    gain += 0.1 * log(n_columns) - 0.18 if LANES < 8 else 0
    return gain > 0


cdef Reading mean_reading(const Store* tree, Rows rows) except *:
    cdef double[::1] scratch = empty((WINDOW + 1) * tree.n_columns)
    # Long rows make probes dear, and seldom leave the choice in doubt.
    cdef Py_ssize_t n_probes = min(2 + rows.n_rows // 2048 + 400 // tree.n_columns, MAX_PROBES)
    cdef Py_ssize_t n_readings = 0, probe, start
    cdef Reading total = Reading(0, 0), reading
    for probe in range(n_probes):
        start = (rows.n_rows - WINDOW) * (2 * probe + 1) // (2 * n_probes)
        reading = take_reading(tree, rows, tree.order + start, &scratch[0])
        if reading.blur < INFINITY and reading.crowding <= 1:  # Copies tell nothing.
            total.blur += min(reading.blur, 2)
            total.crowding += reading.crowding
            n_readings += 1
    return Reading(total.blur / max(n_readings, 1), total.crowding / max(n_readings, 1))


cdef Reading take_reading(
    const Store* tree, Rows rows, const int32_t* window, double* panel
) noexcept nogil:
    cdef double* probe = panel + WINDOW * tree.n_columns
    cdef Formula formula = tree.formula
    cdef Neighbor ranking[WINDOW]
    cdef double sums[WINDOW]
    cdef double power = 0.5 if formula.term == SQUARE else 1
    cdef Py_ssize_t at
    formula.key = SUM  # Codes bound the sum, whatever the key.
    read_columns(rows, window, WINDOW, panel, WINDOW)
    for at in range(tree.n_columns):
        probe[at] = panel[at * WINDOW + WINDOW // 2]
    panel_keys(&formula, probe, panel, WINDOW, WINDOW, tree.n_columns, sums)
    for at in range(WINDOW):
        ranking[at] = Neighbor(bits_of(sums[at]), at, 0)
    select(ranking, WINDOW, WINDOW // 2)
    select(ranking, WINDOW // 2, 5)
    cdef double near = pow(key_in(ranking[5]), power)
    return Reading(
        2 * pow(rounding_error(tree, probe), power) / (near * tree.grid.steps),
        near / pow(key_in(ranking[WINDOW // 2]), power),
    )


cdef double rounding_error(const Store* tree, const double* row) noexcept nogil:
    """The sum from a row to its code."""
    cdef const Grid* grid = &tree.grid
    cdef double total = 0, error
    cdef Py_ssize_t rank
    for rank in range(tree.n_columns):
        error = (row[grid.columns[rank]] - grid.origins[rank]) * grid.scales[rank]
        error = fabs(error - (min(max(error, 0), grid.top) + SHIFTER - SHIFTER))
        if tree.formula.term == LARGEST:
            total = max(total, error)
        else:
            total += error * error if tree.formula.term == SQUARE else error
    return total
