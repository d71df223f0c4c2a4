# Which path will be faster on these rows. Either gives the same bits.

cdef enum:
    PROBES = 24
    WINDOW = 64  # rows that stand near a probe in tree order, and so mostly in space


cdef struct Reading:
    double blur       # the error of two codes, over the distance to the 5th neighbour
    double crowding   # that distance, over the distance to the middle of the window


cdef bint can_code(const Store* tree) noexcept nogil:
    return tree.formula.term != DIFFERENT and LANES <= tree.n_columns <= MAX_CODED_COLUMNS

LOG = []
cdef bint codes_pay(const Store* tree, Partition partition) except -1:
    cdef Py_ssize_t n_rows = partition.rows.n_rows, probe, start
    if n_rows < 4 * WINDOW:
        return False
    cdef double[::1] scratch = empty((WINDOW + 1) * tree.n_columns)
    cdef Reading reading
    LOG.clear()
    cdef Py_ssize_t n_probes = min(2 + n_rows // 2048 + 400 // tree.n_columns, PROBES)
    for probe in range(n_probes):
        start = (n_rows - WINDOW) * (2 * probe + 1) // (2 * n_probes)
        reading = take_reading(tree, partition.rows, tree.order + start, &scratch[0])
        LOG.append((reading.blur, reading.crowding))
    return tree.n_columns > 9


cdef Reading take_reading(
    const Store* tree, Rows rows, const int32_t* window, double* panel
) noexcept nogil:
    cdef double* probe = panel + WINDOW * tree.n_columns
    cdef Formula formula = tree.formula
    cdef Neighbor ranking[WINDOW]
    cdef double sums[WINDOW]
    cdef double power = 0.5 if formula.term == SQUARE else 1
    cdef Py_ssize_t at
    formula.key = SUM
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
