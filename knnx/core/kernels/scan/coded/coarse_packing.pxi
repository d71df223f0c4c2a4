# Coarse codes: four bits a cell, on a grid of their own. For Euclidean sums over large tables.
#
# Uses: base/numbers, base/memory, base/matrix, metric/terms, scan/coded/grid, tree/storage,
# scan/coded/packing

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

from knnx.core.simd cimport *

from numpy import zeros

cdef enum:
    COARSE_TOP = 15
    COARSE_SAMPLES = 128
    MIN_COARSE_CELLS = 1 << 22  # The byte codes of a smaller table stay in the cache.
    MIN_COARSE_COLUMNS = 128  # On shorter rows they would take the index past 1.5 times the rows.


cdef bint wants_coarse_codes(
    const Storage* tree, const Matrix* rows, bint is_forced
) noexcept nogil:
    if tree.formula.term != SQUARE or rows.cell_bytes < 4 or rows.n_columns < MIN_COARSE_COLUMNS:
        return False
    return is_forced or rows.n_rows * rows.n_columns >= MIN_COARSE_CELLS


cdef void shape_coarse_grid(Grid* grid, const Grid* fine) noexcept nogil:
    grid[0] = fine[0]
    grid.top, grid.stage_stops[0], grid.n_stages = COARSE_TOP, fine.width, 1


cdef int fit_coarse_grid(Grid* grid, const Grid* fine, const Matrix* rows, Memory memory) except -1:
    """Centre each column on a sample's mean, and take the step that codes the sample best."""
    cdef Py_ssize_t width = fine.width, n_columns = rows.n_columns, sample, rank
    cdef double[:, ::1] samples = zeros((COARSE_SAMPLES + 2, width))  # on the fine grid
    cdef double* means = &samples[COARSE_SAMPLES, 0]
    cdef const double* row
    for sample in range(COARSE_SAMPLES):
        row = read_row(rows, sample * rows.n_rows // COARSE_SAMPLES, means + width)
        for rank in range(n_columns):
            samples[sample, rank] = min(max(
                (row[fine.columns[rank]] - fine.origins[rank]) * fine.scales[rank], 0), fine.top
            )
            means[rank] += samples[sample, rank] / COARSE_SAMPLES
    cdef double step = best_coarse_step(&samples[0, 0], means, width, fine.top)

    shape_coarse_grid(grid, fine)
    grid.steps_per_unit = fine.steps_per_unit / step
    grid.origins = <double*>memory.take(width * (3 * sizeof(double) + 1))
    memset(grid.origins, 0, width * (3 * sizeof(double) + 1))
    grid.scales, grid.centres = grid.origins + width, grid.origins + 2 * width
    grid.centre_codes = <uint8_t*>(grid.centres + width)
    for rank in range(n_columns):
        grid.scales[rank] = fine.scales[rank] / step
        grid.origins[rank] = fine.origins[rank]
        if fine.scales[rank] > 1e-200:
            grid.origins[rank] += (means[rank] - step * COARSE_TOP / 2) / fine.scales[rank]
        grid.centres[rank] = grid.centre_codes[rank] = (COARSE_TOP + 1) // 2
    return 0


cdef double best_coarse_step(
    const double* samples, const double* means, Py_ssize_t width, double span
) noexcept nogil:
    """Smaller steps round less and clip more. Shrink them for as long as the error falls."""
    cdef double step = span / COARSE_TOP, lowest = INFINITY, error
    cdef Doubles errors, value
    cdef Py_ssize_t sample, vector, at
    while step > 0.1:
        errors = splat(0)
        for sample in range(COARSE_SAMPLES):
            for vector in range(width // LANES):
                at = vector * LANES
                value = subtract(load(samples + sample * width + at), load(means + at))
                value = add(multiply(value, splat(1 / step)), splat(COARSE_TOP / 2.0))
                value = subtract(value, nearest_code(value, 0, COARSE_TOP))
                errors = add_term(<Square*>NULL, errors, value, NULL, 0)
        error = sqrt(join_lanes(<Square*>NULL, errors)) * step
        if error > lowest:
            break
        step, lowest = step / 1.2, error
    return step * 1.2


cdef void encode_coarse_block(
    const Codes* coarse, const double* values, Py_ssize_t count, Py_ssize_t slot, uint8_t* scratch
) noexcept nogil:
    """Encode as bytes into `scratch`, then put every second word in the upper half of the bytes."""
    cdef Py_ssize_t padded = round_up(count, WORD_LANES), pair, row
    cdef Codes unfolded = Codes(
        coarse.grid, scratch, 2 * coarse.slot_bytes, 0, coarse.errors + slot, coarse.offsets + slot,
        NULL,
    )
    cdef const uint32_t* words = <uint32_t*>scratch
    cdef uint32_t* target = <uint32_t*>(coarse.blocks + slot * coarse.slot_bytes)
    encode_block(<Square*>NULL, &unfolded, values, count, 0)
    for pair in range(coarse.slot_bytes // 4):
        for row in range(padded):
            target[row] = words[row] | words[padded + row] << 4
        words += 2 * padded
        target += padded
