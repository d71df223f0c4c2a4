# Choosing the grid. Any grid gives exact answers; a good one leaves few survivors.

cdef enum:
    STAGE_COLUMNS = 32  # Stages are multiples of this: whole runs of PRODUCT_STEPS on AVX2.
    RANKING_SAMPLES = 96
    CENTRE_SAMPLES = 27  # a power of 3
    ZOOM_SAMPLES = 8


cdef int fit_grid(Grid* grid, const Formula* formula, Partition partition, Memory memory) except -1:
    cdef Py_ssize_t n_columns = partition.rows.n_columns
    grid.width = round_up(n_columns, GRID_PADDING)
    grid.stage_width = round_up(n_columns, MAX_STAGES * STAGE_COLUMNS) // MAX_STAGES
    grid.n_stages = round_up(n_columns, grid.stage_width) // grid.stage_width
    grid.top = PRODUCT_TOP if formula.term == SQUARE else BOX_TOP
    grid.origins = <double*>memory.take(6 * grid.width * sizeof(double))
    memset(grid.origins, 0, 6 * grid.width * sizeof(double))
    grid.scales = grid.origins + grid.width
    grid.lows = grid.scales + grid.width
    grid.highs = grid.lows + grid.width
    grid.centres = grid.highs + grid.width
    grid.columns = <int32_t*>(grid.centres + grid.width)
    grid.centre_codes = <uint8_t*>(grid.columns + grid.width)
    rank_columns(grid, formula, partition.rows)
    span_columns(grid, partition.bands)
    if formula.term == SQUARE:
        centre_columns(grid, partition.rows)
    return 0


cdef int rank_columns(Grid* grid, const Formula* formula, Rows rows) except -1:
    """Set the order of the columns, and their scales as the weights alone would have them."""
    cdef Memory scratch = Memory()
    cdef Neighbor* ranking = <Neighbor*>scratch.take(rows.n_columns * sizeof(Neighbor))
    cdef double* spreads = grid.origins  # still zero, and free until `span_columns`
    cdef Py_ssize_t n_samples = min(RANKING_SAMPLES, rows.n_rows) if grid.n_stages > 1 else 0
    cdef Py_ssize_t sample, row, previous = 0, column, rank
    cdef double difference
    for sample in range(1, n_samples):
        row = sample * rows.n_rows // n_samples
        for column in range(rows.n_columns):
            difference = fabs(cell(rows, row, column) - cell(rows, previous, column))
            spreads[column] += difference * difference if formula.term == SQUARE else difference
        previous = row
    for column in range(rows.n_columns):
        ranking[column] = Neighbor(bits_of(spreads[column] * weight_of(formula, column)), column, 0)
    sort(ranking, rows.n_columns)
    for rank in range(rows.n_columns):
        column = grid.columns[rank] = ranking[rows.n_columns - 1 - rank].row
        grid.scales[rank] = pow(weight_of(formula, column), 0.5 if formula.term == SQUARE else 1)
    return 0


cdef void span_columns(Grid* grid, const double[:, :, ::1] bands) noexcept nogil:
    """Span the training rows, except for values far outside what most bands of rows reach."""
    cdef double usual_span = 0, span = 0, low, high
    cdef Py_ssize_t rank, column
    for rank in range(bands.shape[2]):
        column = grid.columns[rank]
        grid.lows[rank], grid.highs[rank] = extreme(bands, 0, column), extreme(bands, 1, column)
        low, high = usual_extreme(bands, 0, column), usual_extreme(bands, 1, column)
        usual_span = max(usual_span, (high - low) * grid.scales[rank])
    for rank in range(bands.shape[2]):
        column = grid.columns[rank]
        low, high = usual_extreme(bands, 0, column), usual_extreme(bands, 1, column)
        if not 0 < usual_span < (low - grid.lows[rank]) * grid.scales[rank]:
            low = grid.lows[rank]
        if not 0 < usual_span < (grid.highs[rank] - high) * grid.scales[rank]:
            high = grid.highs[rank]
        grid.origins[rank] = low
        span = max(span, (high - low) * grid.scales[rank])
    grid.steps = grid.top / min(max(span, 1e-100), 1e100)
    for rank in range(bands.shape[2]):
        grid.scales[rank] *= grid.steps


cdef double usual_extreme(
    const double[:, :, ::1] bands, Py_ssize_t side, Py_ssize_t column
) noexcept nogil:
    """The lowest (side 0) or highest (side 1) value of a column outside its two wildest bands."""
    cdef double sign = 1 if side else -1, value
    cdef double first = -INFINITY, second = -INFINITY, third = -INFINITY
    cdef Py_ssize_t band
    for band in range(bands.shape[0]):
        value = sign * bands[band, side, column]
        third = max(third, min(second, value))
        second = max(second, min(first, value))
        first = max(first, value)
    return sign * (third if third > -INFINITY else first)


cdef int centre_columns(Grid* grid, Rows rows) except -1:
    """Queries count from the columns' medians, or the grid's middle if that zooms them less."""
    cdef double[:, ::1] samples = zeros((CENTRE_SAMPLES + 1, grid.width))
    cdef double* offsets = &samples[CENTRE_SAMPLES, 0]
    cdef double middle = (grid.top + 1) / 2, gain = 0, value
    cdef Py_ssize_t sample, rank
    for sample in range(CENTRE_SAMPLES):
        for rank in range(rows.n_columns):
            value = cell(rows, sample * rows.n_rows // CENTRE_SAMPLES, grid.columns[rank])
            value = (value - grid.origins[rank]) * grid.scales[rank]
            samples[sample, rank] = min(max(value, 0), grid.top)
    for rank in range(rows.n_columns):
        grid.centres[rank] = floor(middling(&samples[0, rank], grid.width, CENTRE_SAMPLES) + 0.5)
    for sample in range(ZOOM_SAMPLES):
        for rank in range(rows.n_columns):
            offsets[rank] = samples[sample, rank] - middle
        gain += zoom_for(offsets, grid.width)
        for rank in range(rows.n_columns):
            offsets[rank] = samples[sample, rank] - grid.centres[rank]
        gain -= zoom_for(offsets, grid.width)
    if gain <= 0:
        for rank in range(rows.n_columns):
            grid.centres[rank] = middle
    write_bytes(grid.centres, grid.width, grid.centre_codes)
    return 0


cdef double middling(const double* values, Py_ssize_t stride, Py_ssize_t count) noexcept nogil:
    """Near the median: the median of three such values, from a third of the list each."""
    if count == 1:
        return values[0]
    count //= 3
    cdef double a = middling(values, stride, count)
    cdef double b = middling(values + count * stride, stride, count)
    cdef double c = middling(values + 2 * count * stride, stride, count)
    return max(min(a, b), min(max(a, b), c))
