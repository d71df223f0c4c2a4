# Leaves that hold only their rows: float32 arithmetic rules rows out, and the rest are verified.
#
# A block of rows is converted once for all the queries that need it. A cell x becomes
# b = float32(clamp((x - origin) * scale)), and a query's cell likewise a. Clamping only shrinks
# differences, and each conversion is off by a share u at most. As |b| <= |a| + |a - b|,
#     scaled distance(q, x) >= |a - b| - u |a| - u |b| >= (1 - u) |a - b| - 2 u |a|.
# Equal cells convert alike, so a count of differing columns can only come out too low.
#
# Uses: base/numbers, base/memory, base/matrix, metric/terms, metric/formula, metric/keys,
# metric/sums, collect/collector, tree/nodes, tree/storage, scan/exact/state, scan/exact/rows

from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy, memset

from knnx.core.simd cimport *


cdef extern from *:
    """
    enum { FLOAT_BLOCK = 4 * WORD_LANES };  /* rows: TILE vectors */
    enum { FLOAT_GROUP = WORD_LANES > 8 ? 4 : 2 };  /* queries that share each load of a row */
    """
    enum:
        FLOAT_BLOCK
        FLOAT_GROUP

cdef enum:
    QUERIES_PER_CONVERSION = 256

cdef const double FLOAT_ROUNDING = 1.2e-7  # u: twice float32's, to cover the float64 steps too
cdef const double FLOAT_CLAMP = 1e15  # Sums of squares stay finite, at the most columns.
cdef const double FLOAT_UNDERFLOW = 1e-15  # above any distance that underflow can add


cdef int fit_float_scales(Storage* tree, const Matrix* source, Memory memory) except -1:
    """Centre and scale the columns by three rows, so that one outlier changes neither."""
    cdef Py_ssize_t n_columns = tree.n_columns, n_rows = tree.shape.n_rows, at, column
    cdef Memory scratch = Memory()
    cdef double* buffer = <double*>scratch.take(3 * n_columns * sizeof(double))
    cdef const double* rows[3]
    cdef double spreads[3]
    cdef double origin
    tree.float_origins = <double*>memory.take(n_columns * sizeof(double))
    tree.float_scales = <double*>memory.take(n_columns * sizeof(double))
    for at in range(3):
        rows[at] = read_row(source, tree.order[(at + 1) * n_rows // 4], buffer + at * n_columns)
        spreads[at] = 0
    for column in range(n_columns):
        origin = median_of_three(rows[0][column], rows[1][column], rows[2][column])
        tree.float_origins[column] = median_of_three(-1e290, origin, 1e290)  # No cell overflows it.
        tree.float_scales[column] = 1
        if tree.formula.term != DIFFERENT:
            tree.float_scales[column] = scale_of(&tree.formula, column)
        for at in range(3):
            spreads[at] += fabs(rows[at][column] - origin) * tree.float_scales[column]
    cdef double spread = median_of_three(spreads[0], spreads[1], spreads[2])
    # Large, so that Hamming's term, the difference capped at 1, is 1 for most cells that differ.
    tree.float_steps = 1e8 / (median_of_three(1e-100, spread, 1e100) if spread > 0 else 1)
    for column in range(n_columns):
        tree.float_scales[column] *= tree.float_steps
    return 0


cdef inline Doubles to_scale(
    const Storage* tree, const double* cells, Py_ssize_t column
) noexcept nogil:
    """LANES cells of a row from this column on, ready to be rounded to float32."""
    cdef Doubles values = subtract(load(cells), load(tree.float_origins + column))
    values = multiply(values, load(tree.float_scales + column))
    return minimum(maximum(values, splat(-FLOAT_CLAMP)), splat(FLOAT_CLAMP))


cdef void convert_query(Term* term, ExactScan* scan, Py_ssize_t query) noexcept nogil:
    cdef Py_ssize_t n_columns = scan.tree.n_columns, vector, column
    cdef const double* values = query_at(scan, query)
    cdef float* floats = scan.float_queries + query * n_columns
    cdef double total = 0
    for vector in range(ceil_divide(n_columns, LANES)):
        column = min(vector * LANES, n_columns - LANES)  # The last overlaps the one before.
        store_narrow(floats + column, to_scale(scan.tree, values + column, column))
    for column in range(n_columns):
        total += <double>floats[column] * floats[column] if Term is Square else fabs(floats[column])
    scan.float_errors[query] = 2 * FLOAT_ROUNDING * (sqrt(total) if Term is Square else total)


cdef inline float float_limit(Term* term, const ExactScan* scan, Py_ssize_t query) noexcept nogil:
    """No wanted row has a float32 sum above this."""
    # A sum goes through one rounding for each column of a strip, and one for each strip.
    cdef double rounding = 1 + FLOAT_ROUNDING * (MAX_STRIP + scan.tree.n_columns // STRIP + 8)
    cdef double limit = scan.limits[query] + UNDERFLOW
    if Term is not Different:
        limit = (sqrt(limit) if Term is Square else limit) * scan.tree.float_steps
        limit += scan.float_errors[query]
    limit = (limit + FLOAT_UNDERFLOW) * rounding
    return min(limit * limit if Term is Square else limit, 3e38)


cdef int scan_float_leaf(
    Term* term, Collector* collector, ExactScan* scan, const Leaf* leaf, const int32_t* active,
    Py_ssize_t n_active,
) except -1 nogil:
    cdef int32_t kept[QUERIES_PER_CONVERSION + FLOAT_GROUP]
    cdef float sums[(QUERIES_PER_CONVERSION + FLOAT_GROUP) * FLOAT_BLOCK]
    cdef Py_ssize_t position = leaf.start, size, done, n_kept, at
    cdef uint64_t allowed
    if leaf.copies > 1:
        for at in range(n_active):
            verify_copies(term, collector, scan, leaf, active[at])
        return 0
    while position < leaf.start + leaf.size:
        size = min(leaf.start + leaf.size - position, FLOAT_BLOCK)
        allowed = allowed_rows(collector, scan.tree.order + position, size)
        done = 0
        while allowed and done < n_active:
            n_kept = min(n_active - done, QUERIES_PER_CONVERSION)
            memcpy(kept, active + done, n_kept * sizeof(int32_t))
            done += n_kept
            for at in range(filter_by_floats(term, scan, position, size, kept, n_kept, sums)):
                verify_block(
                    term, collector, scan, kept[at], position, allowed, sums + at * FLOAT_BLOCK
                )
        position += size
    return 0


cdef Py_ssize_t filter_by_floats(
    Term* term, const ExactScan* scan, Py_ssize_t position, Py_ssize_t size, int32_t* active,
    Py_ssize_t n_active, float* sums,
) noexcept nogil:
    """Sum a block strip by strip. Keep, and count, the queries that may want some row of it."""
    cdef const Storage* tree = scan.tree
    cdef Row rows[FLOAT_BLOCK]
    cdef float panel[MAX_STRIP * FLOAT_BLOCK]
    cdef float* own_sums
    cdef Py_ssize_t n_vectors = TILE // 2 if size <= FLOAT_BLOCK // 2 else TILE
    cdef Py_ssize_t first = 0, width, n_kept, at
    for at in range(n_vectors * WORD_LANES):
        rows[at] = stored_row(tree, position + min(at, size - 1))
    memset(sums, 0, round_up(n_active, FLOAT_GROUP) * FLOAT_BLOCK * sizeof(float))
    while first < tree.n_columns and n_active > 0:
        width = strip_width(tree.n_columns, first)
        convert_strip(tree, rows, n_vectors * WORD_LANES, first, width, panel)
        for at in range(FLOAT_GROUP - 1):
            active[n_active + at] = active[0]  # to fill the last group
        n_kept = 0
        for at in range(n_active):
            own_sums = sums + at * FLOAT_BLOCK
            # A constant count of vectors lets the compiler keep the sums in registers.
            if at % FLOAT_GROUP == 0 and n_vectors == TILE:
                add_strip(term, scan, panel, TILE, first, width, active + at, own_sums)
            elif at % FLOAT_GROUP == 0:
                add_strip(term, scan, panel, TILE // 2, first, width, active + at, own_sums)
            if floats_within(own_sums, float_limit(term, scan, active[at])) & first_bits(size):
                if n_kept < at:
                    active[n_kept] = active[at]
                    memcpy(sums + n_kept * FLOAT_BLOCK, own_sums, FLOAT_BLOCK * sizeof(float))
                n_kept += 1
        first, n_active = first + width, n_kept
    return n_active


cdef void convert_strip(
    const Storage* tree, const Row* rows, Py_ssize_t n_rows, Py_ssize_t first, Py_ssize_t width,
    float* panel,
) noexcept nogil:
    """Some columns of a block's rows, column by column."""
    cdef const double* strips[LANES]
    cdef double buffer[LANES * MAX_STRIP]
    cdef Doubles square[LANES]
    cdef Py_ssize_t cell_bytes = tree.rows.cell_bytes, vector, step, column, lane
    for vector in range(n_rows // LANES):
        read_strips(&tree.rows, rows, first, width, buffer, strips)
        for step in range(ceil_divide(width, LANES)):
            column = min(step * LANES, width - LANES)
            for lane in range(LANES):
                square[lane] = to_scale(tree, strips[lane] + column, first + column)
                prefetch(rows[lane].cells + (first + width + column) * cell_bytes)
            transpose(square)
            for lane in range(LANES):
                store_narrow(panel + (column + lane) * FLOAT_BLOCK + vector * LANES, square[lane])
        rows += LANES


cdef inline void add_strip(
    Term* term, const ExactScan* scan, const float* panel, Py_ssize_t n_vectors,
    Py_ssize_t first, Py_ssize_t width, const int32_t* group, float* sums,
) noexcept nogil:
    """Extend the sums of FLOAT_GROUP queries."""
    cdef const float* queries[FLOAT_GROUP]
    cdef Floats totals[FLOAT_GROUP * TILE]
    cdef Floats rows, gaps, weight
    cdef Py_ssize_t column, vector, member, at
    for member in range(FLOAT_GROUP):
        queries[member] = scan.float_queries + group[member] * scan.tree.n_columns + first
    for at in range(FLOAT_GROUP * TILE):
        totals[at] = splat_float(0)
    for column in range(width):
        weight = splat_float(weight_of(&scan.tree.formula, first + column))
        for vector in range(n_vectors):
            rows = load_floats(panel + column * FLOAT_BLOCK + vector * WORD_LANES)
            for member in range(FLOAT_GROUP):
                at = member * TILE + vector
                gaps = subtract_floats(splat_float(queries[member][column]), rows)
                if Term is Square:
                    totals[at] = multiply_add(gaps, gaps, totals[at])
                elif Term is Different:
                    gaps = lower_floats(absolute_floats(gaps), splat_float(1))
                    totals[at] = multiply_add(gaps, weight, totals[at])
                else:
                    totals[at] = join_floats(term, totals[at], absolute_floats(gaps))
    for at in range(FLOAT_GROUP * TILE):
        totals[at] = join_floats(term, totals[at], load_floats(sums + at * WORD_LANES))
        store_floats(sums + at * WORD_LANES, totals[at])


cdef inline Floats join_floats(Term* term, Floats a, Floats b) noexcept nogil:
    return higher_floats(a, b) if Term is Largest else multiply_add(b, splat_float(1), a)


cdef inline uint64_t floats_within(const float* sums, float limit) noexcept nogil:
    cdef uint64_t rows = 0
    cdef Py_ssize_t vector, row
    for vector in range(TILE):
        row = vector * WORD_LANES
        rows |= not_above(load_floats(sums + row), splat_float(limit)) << row
    return rows


cdef inline int verify_block(
    Term* term, Collector* collector, ExactScan* scan, int32_t query, Py_ssize_t position,
    uint64_t rows, const float* sums,
) except -1 nogil:
    """A vector of rows at a time, since each may lower the limit for the rest."""
    cdef int32_t positions[LANES]
    cdef Py_ssize_t count, at
    while True:
        rows &= floats_within(sums, float_limit(term, scan, query))
        count = min(count_bits(rows), LANES)
        if count == 0:
            return 0
        for at in range(count):
            positions[at] = position + lowest_bit(rows)
            rows &= rows - 1
        verify_rows(term, collector, scan, query, positions, count, 1)
