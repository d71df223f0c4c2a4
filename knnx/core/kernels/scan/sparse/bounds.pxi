# Bounds on a key from the columns that a query and a row share.
#
# A row has a *size*, which depends on it alone, and a *score*, which is a float32 sum over the
# shared columns. With q for the query's cells and x for the row's, and their weights folded in:
#
#   kind       size          a shared column adds              the key's sum is
#   SQUARE     sum of x * x  2 q x                             both sizes - score
#   ABSOLUTE   sum of |x|    2 min(|q|, |x|), if signs agree   both sizes - score
#   DIFFERENT  count         2                                 both sizes - score, or - score / 2
#   COSINE     0             q x, of unit rows                 1 - score
#   PRODUCT    length        q x                               - score
#   JACCARD    count         1                                 see `key_range`
#   LARGEST    largest |x|   2 |q|, in q's largest column      at least the query's size - score
#
# A shared column saves 2 differences if its cells are equal and 1 if not, hence DIFFERENT's range.
#
# Uses: scan/sparse/rows, scan/sparse/keys

from libc.math cimport INFINITY, fabs, sqrt

cdef const double FLOAT_ROUNDING = 2.0 ** -24
cdef const double DOUBLE_ROUNDING = 2.0 ** -53
cdef const double FLOAT_UNDERFLOW = 1e-30  # above what MAX_SHARED terms can lose to underflow
cdef const double DOUBLE_UNDERFLOW = 1e-285  # likewise, for any width and weights that knnx accepts
cdef const double MAX_SIZE = 1e30  # Below this, no float32 in a score overflows.
cdef const double MAX_WHOLE = 2.0 ** 23  # Whole numbers below this add up exactly in float32.

cdef enum:
    MAX_SHARED = 1 << 20  # Rounding errors in a longer float32 sum compound.


cdef struct RowSummary:
    # What bounds need to know of the training rows as a whole.
    double min_size, max_size
    Py_ssize_t longest
    bint all_whole, all_ones


cdef struct Bounds:
    # For one query, a row's sum is from `low + low_slope * size - score`
    # to `high + high_slope * size - high_share * score`.
    double low, low_slope, high, high_slope, high_share
    double query_size
    double sum_error  # relative, of a float64 sum over both rows
    bint are_valid  # If not, float32 cannot bound this query, and every row must be verified.


cdef struct KeyRange:
    double low, high


cdef struct Filter:
    # Only a row with `score + slope * size >= threshold` can be within a limit.
    float slope, threshold


cdef inline double posted_value(
    const SparseFormula* formula, int32_t column, double cell
) noexcept nogil:
    """The x that the index holds for a cell."""
    if formula.kind in (DIFFERENT, JACCARD, LARGEST):
        return 1
    if formula.weights == NULL:
        return cell
    cdef double weight = formula.weights[column]
    return cell * (sqrt(weight) if formula.kind == SQUARE else weight)


cdef inline double size_of(const SparseFormula* formula, SparseRow row) noexcept nogil:
    cdef double total = 0, term
    cdef Py_ssize_t at
    if formula.kind == COSINE:
        return 0
    if formula.kind == PRODUCT:
        return sqrt(sum_of_squares(row))
    for at in range(row.count):
        term = term_of(formula.kind, cell_at(row, at), 0) * weight_of(formula, row.columns[at])
        total = add_term(formula.kind, total, term)
    return total


cdef inline double bounding_size(
    const SparseFormula* formula, SparseRow row, SparseRow shifted_row
) noexcept nogil:
    # By squares alone, an empty row would be at 1/2 from a unit row and at 0 from another.
    cdef bint is_exception = formula.unit_rows and formula.kind == SQUARE and row.count == 0
    return size_of(formula, shifted_row) + is_exception


cdef Bounds bounds_for(
    const SparseFormula* formula, const RowSummary* rows, const SparseMatrix* queries,
    SparseRow query, double size,
) noexcept nogil:
    # A score has at most n terms. Each is rounded 3 times and their sum n - 1 times; the size and
    # the filter are rounded 4 times more. So the score is off by under (n + 6) FLOAT_ROUNDING
    # times its terms' total magnitude. Twice that also covers the float64 key's own rounding.
    cdef Py_ssize_t n_shared = min(query.count, rows.longest)
    cdef double error = 2 * (n_shared + 6) * FLOAT_ROUNDING, slack = FLOAT_UNDERFLOW
    cdef double magnitude = size + rows.max_size
    cdef double sum_error = 4 * (query.count + rows.longest + 6) * DOUBLE_ROUNDING
    if size == 0:  # The key adds a row's terms just as its size does.
        sum_error = 0
    cdef bint all_whole = rows.all_whole and reads_whole(queries, formula.unit_rows)
    cdef Bounds bounds = Bounds(size, 0, INFINITY, 0, 1, size, sum_error, True)
    if formula.kind == COSINE:
        # By Cauchy-Schwarz, the magnitudes add up to at most 1.
        bounds.low, bounds.high = 1 - error, 1 + error
    elif formula.kind == PRODUCT:
        # Likewise, to at most the product of the lengths.
        magnitude = (1 + size) * (1 + rows.max_size)
        bounds.high, bounds.high_slope = slack * (1 + size), error * size + slack
        bounds.low, bounds.low_slope = -bounds.high, -bounds.high_slope
    elif formula.kind in (SQUARE, ABSOLUTE, DIFFERENT):
        # To at most both sizes, since 2 |q x| <= q * q + x * x and 2 min(|q|, |x|) <= |q| + |x|.
        if magnitude < MAX_WHOLE and has_whole_terms(formula, all_whole):
            # Nothing is rounded, so a tie can be settled without verifying it.
            error = slack = bounds.sum_error = 0
        bounds.low, bounds.low_slope = size * (1 - error) - slack, 1 - error
        bounds.high, bounds.high_slope = size * (1 + error) + slack, 1 + error
        if formula.kind == DIFFERENT and not (rows.all_ones and queries.all_ones):
            bounds.high_share = 0.5
    bounds.are_valid = magnitude < MAX_SIZE and n_shared <= MAX_SHARED
    return bounds


cdef inline KeyRange key_range(
    const SparseFormula* formula, const Bounds* bounds, double score, double size
) noexcept nogil:
    cdef double key
    if formula.kind == JACCARD:  # The counts are exact.
        key = key_of(formula, bounds.query_size + size - 2 * score, bounds.query_size + size)
        return KeyRange(key, key)
    cdef double low = bounds.low + bounds.low_slope * size - score
    cdef double high = bounds.high + bounds.high_slope * size - bounds.high_share * score
    if formula.divisor != 1:
        return KeyRange(low / formula.divisor, high / formula.divisor)
    return KeyRange(low, high)


cdef inline Filter filter_for(
    const SparseFormula* formula, const Bounds* bounds, double limit
) noexcept nogil:
    cdef double slope = -bounds.low_slope, threshold
    if formula.kind == JACCARD:
        # With sizes a and b, (a + b - 2 score) / (a + b - score) <= limit just where
        # score >= (a + b) (1 - limit) / (2 - limit). A millionth covers the rounding.
        limit = min(max(limit, 0), 1)
        slope = (limit - 1) / (2 - limit) * (1 - 1e-6)
        threshold = -slope * bounds.query_size
    else:
        threshold = bounds.low - (limit + fabs(limit) * 1e-15) * formula.divisor
    # Into float32's range, and low enough that rounding does not raise it.
    threshold = min(threshold, 4 * MAX_SIZE) if threshold > -4 * MAX_SIZE else -4 * MAX_SIZE
    return Filter(<float>slope, <float>(threshold - fabs(threshold) * 2 * FLOAT_ROUNDING))


cdef inline double disjoint_bound(
    const SparseFormula* formula, const Bounds* bounds, double size
) noexcept nogil:
    """At most the key of any row of this size or more that shares no column with the query."""
    cdef double total = bounds.query_size + size
    if formula.kind == LARGEST:
        return max(bounds.query_size, size)
    if sums_products(formula.kind):
        return key_of(formula, 0, 0)
    if bounds.sum_error and formula.kind != JACCARD:
        # The key adds the same terms as the two sizes, in another order.
        total = total * (1 - bounds.sum_error) - DOUBLE_UNDERFLOW
    return key_of(formula, total, total)
