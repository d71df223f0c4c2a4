# From a row's sum to its key, and from a limit on keys back to a limit on sums.
#
# Uses: metric/terms, metric/formula

from libc.math cimport INFINITY, M_PI, asin, cos, fabs, pow, sin, sqrt

# Above any error from terms that underflow, for the weights and widths that knnx accepts.
cdef const double UNDERFLOW = 1e-285


cdef inline double key_of(
    const Formula* formula, double total, const double* query, const double* row,
    Py_ssize_t stride, Py_ssize_t n_columns,
) noexcept nogil:
    """The row's cells are `stride` apart. They are read only if the key does not follow the sum."""
    if formula.key == SUM:
        return total
    if formula.key == SHARE:
        return total / formula.divisor
    if formula.key == MINKOWSKI:
        return minkowski(formula, query, row, stride, n_columns)
    return haversine(query, row, stride)


cdef inline double sum_limit(const Formula* formula, double key) noexcept nogil:
    """No row whose key is at most `key` has a sum above this."""
    cdef double norm
    if formula.key == SUM:
        return key
    if formula.key == SHARE:
        return key * formula.divisor * (1 + 1e-15) + UNDERFLOW
    if formula.key == HAVERSINE:
        # The sum is the squared chord. 3e-7 covers the rounding of both, even where it cancels.
        norm = 2 * sin(min(key, M_PI) / 2) + 3e-7
    elif key < 1e100:
        norm = key * formula.norm_ratio
    else:
        return INFINITY  # A term may overflow although the key does not.
    return (norm * norm if formula.term == SQUARE else norm) + UNDERFLOW


cdef double minkowski(
    const Formula* formula, const double* query, const double* row, Py_ssize_t stride,
    Py_ssize_t n_columns,
) noexcept nogil:
    cdef double largest = 0, total = 0, power
    cdef Py_ssize_t column
    for column in range(n_columns):
        largest = max(largest, fabs(query[column] - row[column * stride]))
    if largest == 0 or largest == INFINITY:
        return largest
    for column in range(n_columns):
        power = pow(fabs(query[column] - row[column * stride]) / largest, formula.p)
        total += power if formula.key_weights == NULL else power * formula.key_weights[column]
    return largest * pow(total, 1 / formula.p)


cdef double haversine(const double* query, const double* row, Py_ssize_t stride) noexcept nogil:
    """Columns: latitude, longitude, then the point on the unit sphere."""
    cdef double north = sin(fabs(query[0] - row[0]) / 2)
    cdef double east = sin(fabs(query[1] - row[stride]) / 2)
    cdef double half_chord_squared = north * north + cos(query[0]) * cos(row[0]) * (east * east)
    return 2 * asin(sqrt(min(max(half_chord_squared, 0), 1)))
