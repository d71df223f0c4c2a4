# Some rows of a table, read where they lie: a filter that allows few rows costs only those.
#
# Uses: base/numbers, base/memory, base/addresses, base/checkpoint, base/cells, base/matrix,
# metric/terms, metric/formula, metric/keys, metric/sums, collect/neighbors, collect/collector,
# api/searcher, api/row_block

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from knnx.core.simd cimport *

from knnx.core.errors import CellNotFinite

cdef enum:
    SCREENED_ROWS = 1024  # at a time, so that all the queries meet them in the cache
    ROWS_AHEAD = 4  # how far ahead of its use a row is asked for
    MAX_SCREENED_COLUMNS = 1 << 16  # With more, float32's rounding would leave no bound.

# Between these squared lengths nothing overflows float32, and underflow is far below the slack.
cdef const double MIN_SCREENED_SQUARES = 1e-24
cdef const double MAX_SCREENED_SQUARES = 1e24


@cython.final
cdef class ChosenRows(Searcher):
    """The rows of `table` with these int32 `numbers`. Its queries are row-major float64 arrays."""
    cdef Measure measure
    cdef object table, numbers
    cdef Matrix matrix
    cdef const int32_t* rows
    cdef Py_ssize_t n_rows
    cdef bint is_screened

    def __init__(self, Measure measure, table, numbers):
        cdef const Formula* formula = &measure.formula
        cdef Py_ssize_t at
        self.measure, self.table, self.numbers = measure, table, numbers
        self.matrix, self.n_rows = view_of(table), len(numbers)
        self.matrix.as_unit_rows = formula.unit_rows
        self.rows = <int32_t*>address_of(numbers, sizeof(int32_t))
        for at in range(self.n_rows):
            if not 0 <= self.rows[at] < self.matrix.n_rows:
                raise IndexError(f"There is no row {self.rows[at]}.")
        self.is_screened = (
            self.matrix.cell_type == FLOAT32
            and 2 * WORD_LANES <= self.matrix.n_columns <= MAX_SCREENED_COLUMNS
            and facts_of(formula.term).by_products
            and formula.weights == NULL
        )

    def scratch_bytes(self, Py_ssize_t n_queries, Py_ssize_t k):
        cdef Py_ssize_t query_bytes = self.matrix.n_columns * (sizeof(double) + sizeof(float))
        return Searcher.scratch_bytes(self, n_queries, k) + n_queries * query_bytes

    def nanoseconds_per_query(self, Py_ssize_t k):
        cdef double cells = self.n_rows * self.matrix.n_columns
        return 40 * k + 4 * self.n_rows + cells / (10 if self.is_screened else 4)


cdef int search_chosen(Collector* collector, ChosenRows chosen, const double* queries) except -1:
    cdef Py_ssize_t n_queries = collector.batch.n_queries, n_columns = chosen.matrix.n_columns
    cdef Py_ssize_t part = collector.batch.part, n_parts = collector.batch.n_parts
    cdef Py_ssize_t start = chosen.n_rows * part // n_parts
    cdef Py_ssize_t stop = chosen.n_rows * (part + 1) // n_parts
    cdef Py_ssize_t tile_bytes = TILE * LANES * n_columns * sizeof(double), at
    if not all_finite(queries, n_queries * n_columns):
        raise CellNotFinite
    cdef char* scratch = allocate_scratch(tile_bytes + n_queries * n_columns * sizeof(float))
    cdef float* rounded = <float*>(aligned(scratch) + tile_bytes)
    cdef RowBlock block = RowBlock(
        &chosen.measure.formula, n_columns, <double*>aligned(scratch), TILE * LANES, NULL, 0, 0
    )
    cdef int32_t query
    try:
        with nogil:
            memset(block.columns, 0, tile_bytes)
            for at in range(n_queries * n_columns * chosen.is_screened):
                rounded[at] = <float>queries[at]
            while start < stop and chosen.is_screened:
                for query in range(n_queries):
                    screen_rows(
                        collector, &block, &chosen.matrix, chosen.rows + start, stop - start, query,
                        queries + query * n_columns, rounded + query * n_columns,
                    )
                start += SCREENED_ROWS
            while start < stop:
                gather_block(&block, &chosen.matrix, chosen.rows + start, stop - start)
                start += block.size
                prefetch_rows(&chosen.matrix, chosen.rows + start, min(block.size, stop - start))
                for query in range(n_queries):
                    scan_row_block(collector, &block, query, queries + query * n_columns)
    finally:
        free(scratch)
    return 0


cdef void gather_block(
    RowBlock* block, const Matrix* matrix, const int32_t* numbers, Py_ssize_t count
) noexcept nogil:
    """The first of these rows, as many as fill a tile."""
    cdef Py_ssize_t at, column
    block.numbers, block.size, block.zero_rows = numbers, min(count, block.stride), 0
    read_columns(matrix, numbers, block.size, block.columns, block.stride)
    for at in range(block.size * matrix.as_unit_rows):
        column = 0
        while column < block.n_columns and block.columns[column * block.stride + at] == 0:
            column += 1
        block.zero_rows |= <uint64_t>(column == block.n_columns) << at


cdef int screen_rows(
    Collector* collector, RowBlock* block, const Matrix* matrix, const int32_t* numbers,
    Py_ssize_t n_left, int32_t query, const double* cells, const float* rounded,
) except -1 nogil:
    """Give exact sums to those of the next SCREENED_ROWS that float32 cannot rule out."""
    cdef Py_ssize_t n_columns = block.n_columns, count = min(n_left, <Py_ssize_t>SCREENED_ROWS)
    cdef Py_ssize_t n_kept = 0, at
    cdef Neighbor kept[SCREENED_ROWS]
    cdef double query_squares = float_products(rounded, rounded, rounded, n_columns).squares
    cdef double limit = sum_limit(block.formula, key_limit(collector, query)), lowest
    cdef const float* row
    cdef const float* later_row
    for at in range(count):
        row = <const float*>row_address(matrix, numbers[at])
        later_row = <const float*>row_address(matrix, numbers[min(at + ROWS_AHEAD, n_left - 1)])
        lowest = lowest_sum(
            block.formula, float_products(rounded, row, later_row, n_columns), query_squares,
            n_columns,
        )
        kept[n_kept] = Neighbor(ordinal_of(lowest), numbers[at], query)
        n_kept += lowest <= limit
    verify_lowest_first(collector, block, matrix, kept, n_kept, query, cells)
    return add_work(&collector.batch.checkpoint, count * row_bytes(matrix))


cdef int verify_lowest_first(
    Collector* collector, RowBlock* block, const Matrix* matrix, Neighbor* bounds,
    Py_ssize_t count, int32_t query, const double* cells,
) except -1 nogil:
    """The rows with the lowest bounds are the likeliest neighbours, and rule out the others."""
    cdef int32_t numbers[TILE * LANES]
    cdef Py_ssize_t n_first = min(n_nearest(collector), count), size = 0, at
    cdef double limit = sum_limit(block.formula, key_limit(collector, query))
    if 0 < n_first < count:
        quickselect(bounds, count, n_first)
    for at in range(count):
        numbers[size] = bounds[at].row
        size += key_in(bounds[at]) <= limit
        if size == TILE * LANES or (size > 0 and at + 1 in (n_first, count)):
            gather_block(block, matrix, numbers, size)
            scan_row_block(collector, block, query, cells)
            if at + 1 == n_first:
                tighten_limit(collector, query)
            size, limit = 0, sum_limit(block.formula, key_limit(collector, query))
    return 0


cdef struct FloatProducts:
    double product, squares  # q.x and x.x


cdef inline FloatProducts float_products(
    const float* query, const float* row, const float* later_row, Py_ssize_t n_columns
) noexcept nogil:
    """Two vectors at a time, to hide an addition's latency. Meanwhile `later_row` is fetched."""
    cdef Floats products[2]
    cdef Floats squares[2]
    cdef Floats values
    cdef Py_ssize_t n_steps = n_columns // (2 * WORD_LANES), step, half, at
    products[0] = products[1] = squares[0] = squares[1] = splat_float(0)
    for step in range(n_steps):
        for half in range(2):
            at = (2 * step + half) * WORD_LANES
            if at * sizeof(float) % CACHE_LINE == 0:
                prefetch(later_row + at)
            values = load_floats(row + at)
            products[half] = multiply_add(values, load_floats(query + at), products[half])
            squares[half] = multiply_add(values, values, squares[half])
    cdef FloatProducts totals = FloatProducts(total_of(products), total_of(squares))
    for at in range(n_steps * 2 * WORD_LANES, n_columns):
        totals.product += <double>query[at] * row[at]
        totals.squares += <double>row[at] * row[at]
    return totals


cdef inline float total_of(const Floats* pair) noexcept nogil:
    cdef float lanes[WORD_LANES]
    cdef float total = 0
    cdef Py_ssize_t lane
    store_floats(lanes, multiply_add(pair[0], splat_float(1), pair[1]))
    for lane in range(WORD_LANES // 2):
        total += lanes[lane] + lanes[lane + WORD_LANES // 2]
    return total


cdef inline double lowest_sum(
    const Formula* formula, FloatProducts row, double query_squares, Py_ssize_t n_columns
) noexcept nogil:
    """At most the row's exact sum."""
    # A term goes through fewer than n + 16 roundings, the query's included, each by a share of at
    # most 2**-24. So with e = (n + 16) * 2**-24, q.q and x.x are off by a share e at most, and q.x
    # by e |q| |x| <= e (q.q + x.x) / 2. FLOAT_ROUNDING is twice 2**-24, which covers the terms of
    # second order and the exact sum's own rounding.
    cdef double error = (n_columns + 16) * FLOAT_ROUNDING
    if not MIN_SCREENED_SQUARES < query_squares < MAX_SCREENED_SQUARES:
        return -INFINITY
    if not MIN_SCREENED_SQUARES < row.squares < MAX_SCREENED_SQUARES:
        return -INFINITY
    if formula.unit_rows:
        return 2 - 2 * row.product / sqrt(row.squares) - 4 * error
    if formula.term == PRODUCT:
        return -row.product - error * sqrt(query_squares * row.squares)
    return (query_squares + row.squares) * (1 - 2 * error) - 2 * row.product
