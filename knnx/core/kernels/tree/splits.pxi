# Put rows that lie near each other next to each other, by splitting runs of row numbers in two.
#
# A run is split at the mean of the column that varies most in a sample. Unlike the median, the mean
# needs one pass, falls in the gaps between discrete values, and peels off tails. Searches rely on
# measured boxes alone, so a poor split costs time and never an answer.
#
# Uses: base/numbers, base/matrix, metric/terms, metric/formula, collect/neighbors

from libc.math cimport INFINITY, fabs, nextafter
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from knnx.core.simd cimport WORD_LANES, prefetch

cdef enum:
    MIN_LEAF = 8  # rows, when a short run is split; a long one may shed a single outlier
    LEAF_SIZE = 64  # rows at most, unless they are long; measured against 32 and 128
    VERY_LONG_ROW = 64  # From here on boxes rule out little.
    MIN_SAMPLE = 12
    MAX_SAMPLE = 64
    # Where rows are this long, it pays to move the last splits so that leaves fill whole blocks.
    LONG_ROW = 16
    SHORT_RUN = 512
    LEAF_BLOCK = 32
    MAX_BISECTIONS = 12
    CACHED_RUN = 1024  # The rows of a shorter run need no prefetching.
    # Values spread over many magnitudes defeat the mean; from this depth on it is kept between
    # the quartiles. Very long rows gain nothing from a deep tree, so for them this starts at a
    # third of that depth.
    SKEWED_DEPTH = 40
    # From this depth on runs are halved as they stand, which bounds the recursion. One-hot columns
    # come off one split at a time, so each column allows one more, up to a limit.
    MAX_DEPTH = 100
    MAX_EXTRA_DEPTH = 400


cdef struct Run:
    # A finished run, which becomes a leaf.
    int32_t size  # rows to store
    int32_t copies  # Equal rows stay one run, in row order: size 1, and this many copies.
    int32_t depth


cdef struct Splitter:
    const Matrix* matrix
    const Formula* formula
    int32_t* order  # the row numbers
    int32_t* second_part  # as long; row numbers wait here while their run is separated
    double* scratch  # four rows
    Run* runs  # those finished so far, from left to right
    Py_ssize_t n_runs


cdef struct Split:
    Py_ssize_t column  # -1 when the sampled rows are all equal
    double value


cdef void split_to_leaves(
    Splitter* splitter, Py_ssize_t start, Py_ssize_t stop, int depth
) noexcept nogil:
    cdef Py_ssize_t middle = split_once(splitter, start, stop, depth)
    if middle != 0:
        split_to_leaves(splitter, start, middle, depth + 1)
        split_to_leaves(splitter, middle, stop, depth + 1)


cdef Py_ssize_t split_once(
    Splitter* splitter, Py_ssize_t start, Py_ssize_t stop, int depth
) noexcept nogil:
    """Where the run's second part begins, or 0 if the run is finished."""
    cdef const Matrix* matrix = splitter.matrix
    cdef Py_ssize_t count = stop - start, n_first
    cdef Py_ssize_t fewest = MIN_LEAF if count <= SHORT_RUN else 1
    cdef int32_t* order = splitter.order + start
    cdef int32_t* second_part = splitter.second_part + start
    if count <= leaf_size(matrix):
        return finish_run(splitter, Run(count, 1, depth))
    if depth >= MAX_DEPTH + min(matrix.n_columns, MAX_EXTRA_DEPTH):
        return start + count // 2
    cdef Split split = choose_split(splitter, order, count)
    if split.column < 0:
        n_first = separate_copies(splitter, order, second_part, count)
        if n_first == count:
            return finish_run(splitter, Run(1, count, depth))
    else:
        if depth >= (SKEWED_DEPTH // 3 if matrix.n_columns >= VERY_LONG_ROW else SKEWED_DEPTH):
            split.value = within_quartiles(matrix, order, count, split)
        if count <= SHORT_RUN and matrix.n_columns >= LONG_ROW:
            split.value = whole_block_value(matrix, order, count, split)
        n_first = separate(matrix, order, second_part, count, split)
        if n_first == count:  # The split fell on the highest value.
            split.value = nextafter(split.value, -INFINITY)
            n_first = separate(matrix, order, second_part, count, split)
    return start + min(max(n_first, fewest), count - fewest)


cdef inline Py_ssize_t leaf_size(const Matrix* matrix) noexcept nogil:
    """Twice the usual where boxes rule out little, or would take much memory beside the rows."""
    cdef bint is_long_bytes = matrix.cell_bytes == 1 and matrix.n_columns >= VERY_LONG_ROW // 2
    return 2 * LEAF_SIZE if matrix.n_columns >= VERY_LONG_ROW or is_long_bytes else LEAF_SIZE


cdef inline Py_ssize_t finish_run(Splitter* splitter, Run run) noexcept nogil:
    splitter.runs[splitter.n_runs] = run
    splitter.n_runs += 1
    return 0


cdef Split choose_split(Splitter* splitter, const int32_t* order, Py_ssize_t count) noexcept nogil:
    cdef const Matrix* matrix = splitter.matrix
    cdef Py_ssize_t n_columns = matrix.n_columns
    cdef Py_ssize_t n_samples = min(max(count // 16, MIN_SAMPLE), MAX_SAMPLE)
    cdef Py_ssize_t spacing = count // n_samples, sample, column, widest = -1
    cdef double* sums = splitter.scratch
    cdef double* squares = splitter.scratch + n_columns
    # Moments about a sampled row do not cancel.
    cdef const double* origin = read_row(matrix, order[0], splitter.scratch + 2 * n_columns)
    cdef const double* row
    cdef double offset, spread, weight, most = 0, share = 1.0 / n_samples
    for column in range(n_columns):
        sums[column] = squares[column] = 0
    for sample in range(1, n_samples):
        row = read_row(matrix, order[sample * spacing], splitter.scratch + 3 * n_columns)
        for column in range(n_columns):
            offset = row[column] - origin[column]
            sums[column] += offset
            squares[column] += offset * offset
    for column in range(n_summed(splitter.formula, n_columns)):
        spread = squares[column] - sums[column] * sums[column] * share
        if not 0 < spread < INFINITY:
            spread = fabs(sums[column])  # The squares left float64's range.
        weight = weight_of(splitter.formula, column)
        spread *= weight if facts_of(splitter.formula.term).is_squared else weight * weight
        widest = column if spread > most else widest
        most = max(most, spread)
    if widest < 0:
        return Split(-1, 0)
    return Split(widest, origin[widest] + sums[widest] * share)


cdef double within_quartiles(
    const Matrix* matrix, const int32_t* order, Py_ssize_t count, Split split
) noexcept nogil:
    """The split's value, or the nearer quartile of a sample where heavy tails pull it outside."""
    cdef Neighbor ranking[MIN_SAMPLE]
    cdef double value
    cdef Py_ssize_t at
    for at in range(MIN_SAMPLE):
        read_column(matrix, order + at * (count // MIN_SAMPLE), 1, split.column, &value)
        ranking[at] = Neighbor(ordinal_of(value), at, 0)
    quicksort(ranking, MIN_SAMPLE)
    cdef double lower = key_in(ranking[MIN_SAMPLE // 4])
    cdef double upper = key_in(ranking[MIN_SAMPLE * 3 // 4 - 1])
    return median_of_three(lower, split.value, upper) if lower < upper else split.value


cdef double whole_block_value(
    const Matrix* matrix, const int32_t* order, Py_ssize_t count, Split split
) noexcept nogil:
    """Move the split's value so that a multiple of LEAF_BLOCK rows lie at or below it.

    If ties prevent that, the value stays.
    """
    cdef double values[SHORT_RUN]
    cdef double low = split.value, high = split.value, middle
    cdef Py_ssize_t n_low = 0, n_first, wanted, at, _
    read_column(matrix, order, count, split.column, values)
    for at in range(count):
        low, high = min(low, values[at]), max(high, values[at])
    middle, n_first = split.value, count_at_most(values, count, split.value)
    wanted = min(max(n_first + LEAF_BLOCK // 2, LEAF_BLOCK), count - MIN_LEAF)
    wanted -= wanted % LEAF_BLOCK
    for _ in range(MAX_BISECTIONS):
        if n_first == wanted:
            return middle
        low, n_low = (middle, n_first) if n_first < wanted else (low, n_low)
        high = high if n_first < wanted else middle
        middle = (low + high) / 2
        n_first = count_at_most(values, count, middle)
    # Ties may leave some of the last block empty, but not a whole vector of it.
    return low if n_low > wanted - WORD_LANES else split.value


cdef inline Py_ssize_t count_at_most(
    const double* values, Py_ssize_t count, double limit
) noexcept nogil:
    cdef Py_ssize_t total = 0, at
    for at in range(count):
        total += values[at] <= limit
    return total


cdef Py_ssize_t separate(
    const Matrix* matrix, int32_t* order, int32_t* second_part, Py_ssize_t count, Split split
) noexcept nogil:
    """Move the rows at or below the split to the front, stably and without a branch."""
    cdef const char* column = matrix.cells + split.column * matrix.cell_bytes
    cdef bint in_place = is_read_in_place(matrix)
    cdef Py_ssize_t stride = row_bytes(matrix), n_first = 0, done = 0, size, at
    cdef double values[STRIP]
    cdef double value
    cdef int32_t row
    while done < count:
        size = min(count - done, STRIP)
        if not in_place:
            read_column(matrix, order + done, size, split.column, values)
        for at in range(done, done + size):
            if count > CACHED_RUN and at + STRIP < count:
                prefetch(column + order[at + STRIP] * stride)
            row = order[at]
            value = (<const double*>(column + row * stride))[0] if in_place else values[at - done]
            order[n_first] = second_part[at - n_first] = row
            n_first += value <= split.value
        done += size
    memcpy(order + n_first, second_part, (count - n_first) * sizeof(int32_t))
    return n_first


cdef Py_ssize_t separate_copies(
    Splitter* splitter, int32_t* order, int32_t* second_part, Py_ssize_t count
) noexcept nogil:
    """Move the rows that equal the first to the front, stably."""
    cdef const Matrix* matrix = splitter.matrix
    cdef const double* original = read_row(matrix, order[0], splitter.scratch)
    cdef const double* cells
    cdef Py_ssize_t n_first = 0, at, column
    cdef int32_t row
    for at in range(count):
        row = order[at]
        cells = read_row(matrix, row, splitter.scratch + matrix.n_columns)
        for column in range(matrix.n_columns):
            if cells[column] != original[column]:
                second_part[at - n_first] = row
                break
        else:
            order[n_first] = row
            n_first += 1
    memcpy(order + n_first, second_part, (count - n_first) * sizeof(int32_t))
    return n_first
