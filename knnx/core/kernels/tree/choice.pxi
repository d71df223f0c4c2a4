# How to store these rows, for the fastest searches. The answers are the same every way.
#
# Uses: base/memory, base/cells, base/matrix, metric/terms, metric/sums, collect/neighbors,
# scan/coded/grid, tree/storage, scan/float32/columns, scan/coded/state, scan/coded/scaled,
# scan/coded/queries, scan/coded/grid_fitting

from libc.math cimport INFINITY, log, sqrt
from libc.stdint cimport int32_t

from knnx.core.simd cimport LANES

from numpy import empty

cdef enum:
    MIN_COMPACT_COLUMNS = 32  # Shorter rows take little memory even as float64.
    MIN_CODED_PRODUCT = 12  # columns; with fewer, boxes rule out most rows
    MIN_IN_PLACE_COLUMNS = 16  # Shorter rows are searched several times faster as columns.
    MAX_PROBES = 24
    MIN_FINE_COLUMNS = 64  # On shorter rows a needless candidate costs little.
    WINDOW = 64  # consecutive rows in tree order, which are mostly near each other

# Where codes without error would gain this much, boxes rule out so little that float32 gains too.
cdef const double MIN_FLOAT32_GAIN = 0.7
# In a normal distribution of distances, some rows lie this many deviations below the mean:
cdef const double NEAR_DEVIATIONS = 1.4  # the 5th of a window's rows
cdef const double FINE_DEVIATIONS = 2.15  # 1.6%. Verifying more takes longer than fine codes,
cdef const double FLOAT32_DEVIATIONS = 1.3  # and verifying more than 10% longer than float32.


cdef enum Path:
    ANY_PATH, EXACT_PATH, FLOAT32_PATH, CODED_PATH, FINE_PATH
    IN_PLACE  # any path that reads the rows where they lie, as they may not fit in memory

PATHS = {
    None: ANY_PATH, "exact": EXACT_PATH, "float32": FLOAT32_PATH, "coded": CODED_PATH,
    "fine": FINE_PATH, "in place": IN_PLACE,
}


cdef struct Probe:
    # One row compared with the window around it.
    double relative_error  # two codes' errors, divided by the distance to its 5th neighbour
    # That distance, divided by the median distance in the window. It is near 1 for noise in many
    # columns, where boxes rule out little, and near 0 for rows along a curve.
    double near_ratio
    # As `relative_error`, with one of the two coded as a query, which may take a coarser step
    double byte_error
    double fine_error  # and with both in fine codes


cdef Path choose_path(
    Storage* tree, const Matrix* rows, Py_ssize_t n_rows, const double[:, :, ::1] bands,
    Path wanted, Memory memory,
) except *:
    """`wanted`, if the rows allow it. For the coded path, this also fits the grid."""
    cdef Grid* grid = &tree.codes.grid
    cdef bint is_product = not facts_of(tree.formula.term).only_grows
    cdef bint is_long = tree.n_columns >= MIN_COMPACT_COLUMNS, floats_pay = False
    cdef bint codes_suit_product = is_product and tree.n_columns >= MIN_CODED_PRODUCT
    cdef Probe probe
    if n_rows == 0 or wanted == EXACT_PATH:
        return EXACT_PATH
    if wanted == FLOAT32_PATH or not (can_code(tree) or can_code_finely(tree)):
        floats_pay = wanted == FLOAT32_PATH or is_long
    elif wanted == CODED_PATH and can_code(tree) or codes_suit_product:
        fit_grid(grid, &tree.formula, rows, bands, bands, GRID_BYTES, memory)
        return CODED_PATH
    elif wanted == FINE_PATH and tree.formula.term == SQUARE:
        fit_grid(grid, &tree.formula, rows, bands, sample_extents(rows), FINE_CODES, memory)
        return FINE_PATH
    elif not is_product and n_rows >= 4 * WINDOW:
        fit_grid(grid, &tree.formula, rows, bands, bands, GRID_BYTES, memory)
        probe = mean_probe(tree, rows, n_rows)
        if gain_by_codes(tree, probe) > 0:
            if bytes_suffice(tree, probe, n_rows):
                return CODED_PATH
            if fine_codes_suffice(tree, probe, n_rows):
                return refine_grid(grid, rows)
        probe.relative_error = 0
        floats_pay = is_long and gain_by_codes(tree, probe) > MIN_FLOAT32_GAIN
        if floats_pay:
            return choose_finer_path(tree, rows, n_rows, bands, memory)
    cdef bint stays = wanted == IN_PLACE and tree.n_columns >= MIN_IN_PLACE_COLUMNS
    if can_filter_by_floats(tree) and (floats_pay or stays or keeps_own_type(rows)):
        return FLOAT32_PATH
    return EXACT_PATH


cdef Path choose_finer_path(
    Storage* tree, const Matrix* rows, Py_ssize_t n_rows, const double[:, :, ::1] bands,
    Memory memory,
) except *:
    """For rows that codes with less error would suit."""
    cdef Grid* grid = &tree.codes.grid
    # Perhaps outliers in many bands have stretched the grid.
    fit_grid(grid, &tree.formula, rows, bands, sample_extents(rows), GRID_BYTES, memory)
    cdef Probe probe = mean_probe(tree, rows, n_rows)
    if gain_by_codes(tree, probe) > MIN_FLOAT32_GAIN and bytes_suffice(tree, probe, n_rows):
        return CODED_PATH
    return refine_grid(grid, rows) if fine_codes_suffice(tree, probe, n_rows) else FLOAT32_PATH


cdef Path refine_grid(Grid* grid, const Matrix* rows) except *:
    shape_grid(grid, SQUARE, rows.n_columns, FINE_CODES)
    centre_columns(grid, rows, False)
    return FINE_PATH


cdef bint can_code_finely(const Storage* tree) noexcept nogil:
    return tree.formula.term == SQUARE and MIN_FINE_COLUMNS <= tree.n_columns <= MAX_FINE_COLUMNS


cdef bint bytes_suffice(const Storage* tree, Probe mean, Py_ssize_t n_rows) noexcept nogil:
    if tree.n_columns < MIN_FINE_COLUMNS:
        return True
    cdef double affordable = FINE_DEVIATIONS if can_code_finely(tree) else FLOAT32_DEVIATIONS
    return can_code(tree) and mean.byte_error <= largest_error(mean, n_rows, affordable)


cdef bint fine_codes_suffice(const Storage* tree, Probe mean, Py_ssize_t n_rows) noexcept nogil:
    cdef double largest = largest_error(mean, n_rows, FLOAT32_DEVIATIONS)
    return can_code_finely(tree) and mean.fine_error <= largest


cdef double largest_error(Probe mean, Py_ssize_t n_rows, double affordable) noexcept nogil:
    """At which the candidates are still the rows that lie this many deviations below the mean.

    The wider the rows, the more alike their distances, so even a small error may be too much.
    """
    cdef double deviation = (1 - mean.near_ratio) / NEAR_DEVIATIONS
    # About how far below the mean the 10th nearest of these rows lies
    cdef double neighbor_deviations = sqrt(2 * log(n_rows / 10.0)) - 0.75
    return deviation * max(neighbor_deviations - affordable, 0.5)


cdef bint keeps_own_type(const Matrix* rows) noexcept nogil:
    """Whether storing the rows as float64 columns would take too much memory."""
    if rows.n_columns < MIN_COMPACT_COLUMNS:
        return False
    return rows.cell_type != FLOAT64 or rows.as_unit_rows


cdef bint can_filter_by_floats(const Storage* tree) noexcept nogil:
    return facts_of(tree.formula.term).only_grows and LANES <= tree.n_columns == tree.n_terms


cdef bint can_filter_columns(const Storage* tree) noexcept nogil:
    return can_filter_by_floats(tree) and MIN_FILTERED_COLUMNS <= tree.n_columns <= MAX_STRIP


cdef bint can_code(const Storage* tree) noexcept nogil:
    if not facts_of(tree.formula.term).scales or tree.n_terms < tree.n_columns:
        return False
    return LANES <= tree.n_columns <= MAX_CODED_COLUMNS


cdef double gain_by_codes(const Storage* tree, Probe mean) noexcept:
    """Codes pay where boxes rule out little, unless they are too coarse to tell near rows apart."""
    cdef Py_ssize_t n_columns = tree.n_columns
    # The log of the exact path's time over the coded path's. The weights are rounded from a fit to
    # 270 timings on AVX2 and AVX-512, of real and generated tables of 5 to 64 columns.
    cdef double error = mean.relative_error
    cdef double gain = 0.3 * log(n_columns) + 2.15 * mean.near_ratio - 0.7 * sqrt(error) - 1.55
    gain -= 0.5 * error * error  # Past an error of 1, codes can be ten times slower.
    gain -= 0.27 if facts_of(tree.formula.term).by_products else 0
    gain += 0.1 * log(n_columns) - 0.18 if LANES < 8 else 0
    gain -= 0.2 if can_filter_columns(tree) else 0
    return gain


cdef Probe mean_probe(const Storage* tree, const Matrix* rows, Py_ssize_t n_rows) except *:
    cdef double[::1] scratch = empty((WINDOW + 1) * tree.n_columns)
    # Long rows make probes costly, and seldom leave the choice in doubt.
    cdef Py_ssize_t n_probes = min(2 + n_rows // 2048 + 400 // tree.n_columns, MAX_PROBES)
    cdef Py_ssize_t n_used = 0, number, start
    cdef Probe total = Probe(0, 0, 0, 0), probe
    for number in range(n_probes):
        start = (n_rows - WINDOW) * (2 * number + 1) // (2 * n_probes)
        probe = probe_window(tree, rows, tree.order + start, &scratch[0])
        if probe.relative_error < INFINITY and probe.near_ratio <= 1:  # Copies tell nothing.
            total.relative_error += min(probe.relative_error, 2)
            total.near_ratio += probe.near_ratio
            total.byte_error += min(probe.byte_error, 2)
            total.fine_error += min(probe.fine_error, 2)
            n_used += 1
    n_used = max(n_used, 1)
    return Probe(
        total.relative_error / n_used, total.near_ratio / n_used, total.byte_error / n_used,
        total.fine_error / n_used,
    )


cdef Probe probe_window(
    const Storage* tree, const Matrix* rows, const int32_t* window, double* panel
) noexcept nogil:
    cdef double* row = panel + WINDOW * tree.n_columns
    cdef Neighbor ranking[WINDOW]
    cdef double sums[WINDOW]
    cdef TermName term = tree.formula.term
    cdef Py_ssize_t at
    read_columns(rows, window, WINDOW, panel, WINDOW)
    for at in range(tree.n_columns):
        row[at] = panel[at * WINDOW + WINDOW // 2]
    sum_columns(&tree.formula, row, panel, WINDOW, WINDOW, tree.n_columns, sums)
    for at in range(WINDOW):
        ranking[at] = Neighbor(ordinal_of(sums[at]), at, 0)
    quickselect(ranking, WINDOW, WINDOW // 2)
    quickselect(ranking, WINDOW // 2, 5)
    cdef double near = distance_of(term, key_in(ranking[5]))
    cdef double near_steps = near * tree.codes.grid.steps_per_unit
    cdef double row_error = distance_of(term, rounding_error(tree, row))
    cdef double other_error = row_error
    if can_code_finely(tree):
        other_error = max(row_error, query_error(&tree.codes.grid, row, panel))
    return Probe(
        2 * row_error / near_steps, near / distance_of(term, key_in(ranking[WINDOW // 2])),
        (row_error + other_error) / near_steps, fine_error(&tree.codes.grid, row, near_steps),
    )


cdef double query_error(const Grid* grid, const double* row, double* scratch) noexcept nogil:
    """In steps, the distance from a Euclidean query to its bytes. `scratch` holds two of them."""
    cdef CodedQuery coded
    cdef Py_ssize_t rank
    for rank in range(grid.width):
        scratch[rank] = (row[grid.columns[rank]] - grid.origins[rank]) * grid.scales[rank]
    encode_for_products(grid, scratch, scratch + grid.width, &coded)
    return coded.error


cdef double fine_error(const Grid* grid, const double* row, double near) noexcept nogil:
    """Two fine codes' errors, and the float32 slack of their score, over a distance in steps."""
    cdef double squares = 0, offset
    cdef Py_ssize_t rank
    for rank in range(grid.width):
        offset = (row[grid.columns[rank]] - grid.origins[rank]) * grid.scales[rank]
        squares += (offset - grid.centres[rank]) * (offset - grid.centres[rank])
    # Rounding to a whole number leaves a mean square of 1/12.
    cdef double error = sqrt(squares * grid.stage_stops[0] / 12) / FINE_LENGTH
    return 2 * (error + scaled_slack(grid) * squares / near) / near


cdef double rounding_error(const Storage* tree, const double* row) noexcept nogil:
    """The sum from a row to its code."""
    cdef const Grid* grid = &tree.codes.grid
    cdef double total = 0, error
    cdef Py_ssize_t rank
    for rank in range(tree.n_columns):
        error = (row[grid.columns[rank]] - grid.origins[rank]) * grid.scales[rank]
        error -= min(max(error, 0), grid.top) + ROUNDER - ROUNDER
        total = add_gap(tree.formula.term, total, error)
    return total
