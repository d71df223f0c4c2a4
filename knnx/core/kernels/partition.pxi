# Put rows that lie near each other next to each other, by cutting runs of row numbers in two.
#
# A run is cut at the mean of the column that varies most in a sample. Unlike the median, the mean
# needs one pass, falls in the gaps between discrete values, and peels off tails. Searches rely on
# measured boxes alone, so a poor cut costs time and never an answer.

cdef enum:
    MIN_LEAF = 8  # rows, when a short run is cut; a long one may shed a single wild row
    LEAF_SIZE = 64  # rows at most; measured against 32 and 128
    VERY_LONG_ROW = 96  # From here on boxes rule out little, and leaves twice as large are faster.
    MIN_SAMPLE = 12
    MAX_SAMPLE = 64
    # Where rows are this long, it pays to move the last cuts so that leaves fill whole blocks.
    LONG_ROW = 16
    SHORT_RUN = 512
    LEAF_BLOCK = 32
    CACHED_RUN = 1024
    ROWS_AHEAD = 96
    # Values spread over many magnitudes defeat the mean; from here on a sampled value serves.
    SKEWED_DEPTH = 40
    # From here on runs are halved as they stand, which bounds the recursion. One-hot columns
    # come off one cut at a time, so each column allows one more, up to a limit.
    HOPELESS_DEPTH = 100
    MAX_EXTRA_DEPTH = 400


cdef struct Run:
    # A finished run is recorded in its own first place of `spare`. Rows that are all equal stay
    # one run, of any length, in row order: its size reads 0, and stands in the next place.
    int16_t size
    int16_t depth


cdef struct Cut:
    Py_ssize_t column  # -1 when the sample is all one row
    double value


@cython.final
cdef class Partition:
    cdef object array
    cdef Memory memory
    cdef Memory lasting_memory  # passes to the tree, with `order` in it
    cdef Rows rows
    cdef const double* weights
    cdef double weight_power  # A column's variance counts by this power of its weight.
    cdef Py_ssize_t leaf_size
    cdef int32_t* order
    cdef int32_t* spare
    cdef double[:, :, ::1] bands  # the extents of equal shares of the rows, as they came
    cdef readonly Py_ssize_t n_bands

    def __init__(self, array, Measure measure, Py_ssize_t n_bands):
        self.array = array
        self.rows = view_of(array)
        self.weights = measure.formula.weights
        self.weight_power = 1 if measure.formula.term == SQUARE else 2
        self.leaf_size = 2 * LEAF_SIZE if self.rows.n_columns >= VERY_LONG_ROW else LEAF_SIZE
        self.lasting_memory = Memory()
        self.order = <int32_t*>self.lasting_memory.take(self.rows.n_rows * sizeof(int32_t))
        self.memory = Memory()
        self.spare = <int32_t*>self.memory.take(self.rows.n_rows * sizeof(int32_t))
        self.n_bands = n_bands
        self.bands = empty((n_bands, 2, self.rows.n_columns))

    def survey(self, Py_ssize_t first, Py_ssize_t last):
        """Measure some bands. Raises FloatingPointError if a cell is not finite."""
        cdef Py_ssize_t n_rows = self.rows.n_rows, band, start, stop
        with nogil:
            for band in range(first, min(last, self.n_bands)):
                start, stop = n_rows * band // self.n_bands, n_rows * (band + 1) // self.n_bands
                if not measure_rows(self.rows, start, stop, &self.bands[band, 0, 0]):
                    raise FloatingPointError
        return []

    def widest_span(self):
        cdef double widest = 0
        cdef Py_ssize_t column
        for column in range(self.rows.n_columns):
            widest = max(widest, extreme(self.bands, 1, column) - extreme(self.bands, 0, column))
        return widest

    def divide(self, Py_ssize_t start, Py_ssize_t stop, int depth, Py_ssize_t grain):
        """Finish a run of up to `grain` rows. Cut a longer one once, and return its parts."""
        cdef double[::1] moments = empty(3 * self.rows.n_columns)
        cdef Py_ssize_t middle = 0, row
        with nogil:
            if depth == 0:
                for row in range(stop):
                    self.order[row] = row
            if stop - start <= grain:
                self.finish(start, stop, depth, &moments[0])
            else:
                middle = self.cut(start, stop, depth, &moments[0])
        if middle == 0:
            return []
        parts = [(start, middle), (middle, stop)]
        return [(self.divide, start, stop, depth + 1, grain) for start, stop in parts]

    cdef void finish(
        self, Py_ssize_t start, Py_ssize_t stop, int depth, double* moments
    ) noexcept nogil:
        cdef Py_ssize_t middle = self.cut(start, stop, depth, moments)
        if middle != 0:
            self.finish(start, middle, depth + 1, moments)
            self.finish(middle, stop, depth + 1, moments)

    cdef Py_ssize_t cut(
        self, Py_ssize_t start, Py_ssize_t stop, int depth, double* moments
    ) noexcept nogil:
        """Where the run's second part begins, or 0 once it is recorded as a leaf."""
        cdef Py_ssize_t count = stop - start, n_first
        cdef Py_ssize_t fewest = MIN_LEAF if count <= SHORT_RUN else 1
        cdef int32_t* order = self.order + start
        cdef int32_t* spare = self.spare + start
        if count <= self.leaf_size:
            record(spare, Run(count, depth))
            return 0
        if depth >= HOPELESS_DEPTH + min(self.rows.n_columns, MAX_EXTRA_DEPTH):
            return start + count // 2
        cdef Cut cut = self.choose_cut(order, count, moments)
        if cut.column < 0:
            n_first = separate_copies(self.rows, order, spare, count)
            if n_first == count:
                record(spare, Run(0, depth))
                spare[1] = count
                return 0
        else:
            if depth >= SKEWED_DEPTH:
                cut.value = cell(self.rows, order[count // 2], cut.column)
            elif count <= SHORT_RUN and self.rows.n_columns >= LONG_ROW:
                cut.value = whole_block_value(self.rows, order, count, cut)
            n_first = separate(self.rows, order, spare, count, cut)
            if n_first == count:  # The cut fell on the highest value.
                cut.value = nextafter(cut.value, -INFINITY)
                n_first = separate(self.rows, order, spare, count, cut)
        return start + min(max(n_first, fewest), count - fewest)

    cdef Cut choose_cut(
        self, const int32_t* order, Py_ssize_t count, double* moments
    ) noexcept nogil:
        cdef Rows rows = self.rows
        cdef Py_ssize_t n_samples = min(max(count // 16, MIN_SAMPLE), MAX_SAMPLE)
        cdef Py_ssize_t spacing = count // n_samples, sample, column, row, widest = -1
        cdef double* origins = moments  # Moments about a sampled row do not cancel.
        cdef double* sums = moments + rows.n_columns
        cdef double* squares = moments + 2 * rows.n_columns
        cdef double offset, spread, most = 0, share = 1.0 / n_samples
        for column in range(rows.n_columns):
            origins[column] = cell(rows, order[0], column)
            sums[column] = squares[column] = 0
        for sample in range(1, n_samples):
            row = order[sample * spacing]
            for column in range(rows.n_columns):
                offset = cell(rows, row, column) - origins[column]
                sums[column] += offset
                squares[column] += offset * offset
        for column in range(rows.n_columns):
            spread = squares[column] - sums[column] * sums[column] * share
            if not 0 < spread < INFINITY:
                spread = fabs(sums[column])  # The squares left float64's range.
            if self.weights != NULL:
                spread *= pow(self.weights[column], self.weight_power)
            widest = column if spread > most else widest
            most = max(most, spread)
        if widest < 0:
            return Cut(-1, 0)
        return Cut(widest, origins[widest] + sums[widest] * share)


cdef inline void record(int32_t* place, Run run) noexcept nogil:
    memcpy(place, &run, sizeof(Run))


cdef double whole_block_value(
    Rows rows, const int32_t* order, Py_ssize_t count, Cut cut
) noexcept nogil:
    """A value near the cut with whole blocks at or below it, unless ties are in the way."""
    cdef Neighbor ranking[SHORT_RUN]
    cdef Py_ssize_t n_first = 0, n_below = 0, at
    cdef double value, lowest = INFINITY
    for at in range(count):
        value = cell(rows, order[at], cut.column)
        lowest = min(lowest, value)
        n_first += value <= cut.value
    for at in range(count):
        ranking[at] = Neighbor(bits_of(fabs(cell(rows, order[at], cut.column) - lowest)), at, 0)
    n_first = min(max(n_first + LEAF_BLOCK // 2, LEAF_BLOCK), count - MIN_LEAF)
    n_first -= n_first % LEAF_BLOCK
    select(ranking, count, n_first)
    for at in range(n_first):
        n_below += ranking[at].key < ranking[n_first].key
    if n_below <= n_first - WORD_LANES:
        return cut.value
    return nextafter(cell(rows, order[ranking[n_first].row], cut.column), -INFINITY)


cdef Py_ssize_t separate(
    Rows rows, int32_t* order, int32_t* spare, Py_ssize_t count, Cut cut
) noexcept nogil:
    """Move the rows at or below the cut to the front, stably and without a branch."""
    cdef Py_ssize_t offset = row_bytes(rows) // rows.n_columns * cut.column, n_first = 0, at
    cdef int32_t row
    for at in range(count):
        if count > CACHED_RUN and at + ROWS_AHEAD < count:
            prefetch(row_address(rows, order[at + ROWS_AHEAD]) + offset)
        row = order[at]
        order[n_first] = row
        spare[at - n_first] = row
        n_first += cell(rows, row, cut.column) <= cut.value
    memcpy(order + n_first, spare, (count - n_first) * sizeof(int32_t))
    return n_first


cdef Py_ssize_t separate_copies(
    Rows rows, int32_t* order, int32_t* spare, Py_ssize_t count
) noexcept nogil:
    """Move the copies of the first row to the front, stably."""
    cdef Py_ssize_t n_first = 0, at, column
    cdef int32_t row, original = order[0]
    for at in range(count):
        row = order[at]
        for column in range(rows.n_columns):
            if cell(rows, row, column) != cell(rows, original, column):
                spare[at - n_first] = row
                break
        else:
            order[n_first] = row
            n_first += 1
    memcpy(order + n_first, spare, (count - n_first) * sizeof(int32_t))
    return n_first
