# Choosing the grid. Any grid gives exact answers; a good one leaves few candidates.
#
# Uses: base/numbers, base/memory, base/matrix, metric/terms, metric/formula, collect/neighbors,
# tree/extents, scan/coded/grid, scan/coded/queries

from libc.math cimport INFINITY, fabs, floor
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from knnx.core.simd cimport PRODUCT_TOP

from numpy import zeros

cdef enum:
    STAGE_COLUMNS = 32  # Stages are multiples of this: whole runs of PRODUCT_STEPS on AVX2.
    MAX_SINGLE_STAGE = 56  # columns; a check would spare too few of them to pay
    RANKING_SAMPLES = 96
    CENTRE_SAMPLES = 27  # a power of 3
    STEP_SAMPLES = 8
    SAMPLE_RUNS = 64
    ROWS_PER_RUN = 2


cdef int fit_grid(
    Grid* grid, const Formula* formula, const Matrix* rows, const double[:, :, ::1] bands,
    const double[:, :, ::1] usual, CodeKind kind, Memory memory,
) except -1:
    """`bands` holds extents that cover the rows, and `usual` those that show their usual range."""
    allocate_grid(grid, formula.term, rows.n_columns, kind, memory)
    set_even_stages(grid, formula.term, rows.n_columns)
    rank_columns(grid, formula, rows)
    span_columns(grid, bands, usual)
    if grid.by_products:
        centre_columns(grid, rows, facts_of(formula.term).only_grows and not is_scaled(grid))
    return 0


cdef void shape_grid(Grid* grid, TermName term, Py_ssize_t n_columns, CodeKind kind) noexcept nogil:
    grid.width, grid.kind = round_up(n_columns, GRID_PADDING), kind
    grid.n_fine, grid.n_boxed = grid.width if kind == FINE_CODES else 0, n_columns
    grid.by_products = facts_of(term).by_products
    grid.top = PRODUCT_TOP if grid.by_products else BOX_TOP


cdef int allocate_grid(
    Grid* grid, TermName term, Py_ssize_t n_columns, CodeKind kind, Memory memory
) except -1:
    shape_grid(grid, term, n_columns, kind)
    grid.origins = <double*>memory.take(6 * grid.width * sizeof(double))
    memset(grid.origins, 0, 6 * grid.width * sizeof(double))
    grid.scales = grid.origins + grid.width
    grid.lows = grid.scales + grid.width
    grid.highs = grid.lows + grid.width
    grid.centres = grid.highs + grid.width
    grid.columns = <int32_t*>(grid.centres + grid.width)
    grid.centre_codes = <uint8_t*>(grid.columns + grid.width)
    return 0


cdef void set_even_stages(Grid* grid, TermName term, Py_ssize_t n_columns) noexcept nogil:
    cdef Py_ssize_t stage_width = round_up(n_columns, MAX_STAGES * STAGE_COLUMNS) // MAX_STAGES
    cdef Py_ssize_t stage
    if n_columns <= MAX_SINGLE_STAGE or not facts_of(term).only_grows:
        stage_width = grid.width
    grid.n_stages = ceil_divide(n_columns, stage_width)
    for stage in range(grid.n_stages):
        grid.stage_stops[stage] = min((stage + 1) * stage_width, grid.width)


cdef int rank_columns(Grid* grid, const Formula* formula, const Matrix* rows) except -1:
    """Set the order of the columns, and their scales as the weights alone would have them."""
    cdef Memory scratch = Memory()
    cdef Neighbor* ranking = <Neighbor*>scratch.take(rows.n_columns * sizeof(Neighbor))
    cdef double[:, ::1] buffers = zeros((3, rows.n_columns))
    cdef double* spreads = &buffers[2, 0]
    cdef Py_ssize_t n_samples = min(RANKING_SAMPLES, rows.n_rows) if grid.n_stages > 1 else 0
    cdef const double* previous = read_row(rows, 0, &buffers[0, 0])
    cdef const double* row
    cdef Py_ssize_t sample, column, rank
    for sample in range(1, n_samples):
        row = read_row(rows, sample * rows.n_rows // n_samples, &buffers[sample % 2, 0])
        for column in range(rows.n_columns):
            spreads[column] += sum_at(formula.term, fabs(row[column] - previous[column]))
        previous = row
    for column in range(rows.n_columns):
        spreads[column] *= weight_of(formula, column)
        ranking[column] = Neighbor(ordinal_of(spreads[column]), column, 0)
    quicksort(ranking, rows.n_columns)
    for rank in range(rows.n_columns):
        column = grid.columns[rank] = ranking[rows.n_columns - 1 - rank].row
        grid.scales[rank] = scale_of(formula, column)
    return 0


cdef void span_columns(
    Grid* grid, const double[:, :, ::1] bands, const double[:, :, ::1] usual
) noexcept nogil:
    """Span the training rows, except for values far outside their usual range.

    Far is more than the widest usual span. Among values from 0 to 1, 1.5 counts and -999 does not.
    """
    cdef double usual_span = 0, span = 0, low, high
    cdef Py_ssize_t rank, column
    for rank in range(bands.shape[2]):
        column = grid.columns[rank]
        grid.lows[rank], grid.highs[rank] = extreme(bands, 0, column), extreme(bands, 1, column)
        low, high = usual_extreme(usual, 0, column), usual_extreme(usual, 1, column)
        usual_span = max(usual_span, (high - low) * grid.scales[rank])
    for rank in range(bands.shape[2]):
        column = grid.columns[rank]
        low, high = usual_extreme(usual, 0, column), usual_extreme(usual, 1, column)
        if not 0 < usual_span < (low - grid.lows[rank]) * grid.scales[rank]:
            low = grid.lows[rank]
        if not 0 < usual_span < (grid.highs[rank] - high) * grid.scales[rank]:
            high = grid.highs[rank]
        grid.origins[rank] = low
        span = max(span, (high - low) * grid.scales[rank])
    grid.steps_per_unit = grid.top / min(max(span, 1e-100), 1e100)
    for rank in range(bands.shape[2]):
        grid.scales[rank] *= grid.steps_per_unit


cdef sample_extents(const Matrix* rows):
    """The extents of a few short runs of rows, which seldom hold an outlier."""
    cdef double[:, :, ::1] extents = zeros((SAMPLE_RUNS, 2, rows.n_columns))
    cdef Py_ssize_t run, start
    for run in range(SAMPLE_RUNS):
        start = run * rows.n_rows // SAMPLE_RUNS
        measure_extent(rows, start, min(start + ROWS_PER_RUN, rows.n_rows), &extents[run, 0, 0])
    return extents.base


cdef double usual_extreme(
    const double[:, :, ::1] extents, Py_ssize_t side, Py_ssize_t column
) noexcept nogil:
    """As `extreme`, but without the two most extreme extents, which may hold outliers."""
    cdef double sign = 1 if side else -1, value
    cdef double first = -INFINITY, second = -INFINITY, third = -INFINITY
    cdef Py_ssize_t at
    for at in range(extents.shape[0]):
        value = sign * extents[at, side, column]
        third = max(third, min(second, value))
        second = max(second, min(first, value))
        first = max(first, value)
    return sign * (third if third > -INFINITY else first)


cdef int centre_columns(Grid* grid, const Matrix* rows, bint may_use_middle) except -1:
    """Queries count from the columns' medians, or the grid's middle if that makes steps finer."""
    cdef double[:, ::1] samples = zeros((CENTRE_SAMPLES + 2, grid.width))
    cdef double* offsets = &samples[CENTRE_SAMPLES, 0]
    cdef double* buffer = &samples[CENTRE_SAMPLES + 1, 0]
    cdef double middle = (grid.top + 1) / 2, gain = 0, value
    cdef const double* row
    cdef Py_ssize_t sample, rank
    for sample in range(CENTRE_SAMPLES):
        row = read_row(rows, sample * rows.n_rows // CENTRE_SAMPLES, buffer)
        for rank in range(rows.n_columns):
            value = (row[grid.columns[rank]] - grid.origins[rank]) * grid.scales[rank]
            samples[sample, rank] = min(max(value, 0), grid.top)
    for rank in range(rows.n_columns):
        grid.centres[rank] = floor(ninther(&samples[0, rank], grid.width, CENTRE_SAMPLES) + 0.5)
    for sample in range(STEP_SAMPLES):
        for rank in range(rows.n_columns):
            offsets[rank] = samples[sample, rank] - middle
        gain += query_step(offsets, grid.width)
        for rank in range(rows.n_columns):
            offsets[rank] = samples[sample, rank] - grid.centres[rank]
        gain -= query_step(offsets, grid.width)
    if may_use_middle and gain <= 0:
        for rank in range(rows.n_columns):
            grid.centres[rank] = middle
    write_codes(grid.centres, grid.width, grid.centre_codes)
    return 0


cdef double ninther(const double* values, Py_ssize_t stride, Py_ssize_t count) noexcept nogil:
    """Near the median: the median of three such values, from a third of the list each."""
    if count == 1:
        return values[0]
    count //= 3
    cdef double a = ninther(values, stride, count)
    cdef double b = ninther(values + count * stride, stride, count)
    cdef double c = ninther(values + 2 * count * stride, stride, count)
    return median_of_three(a, b, c)
