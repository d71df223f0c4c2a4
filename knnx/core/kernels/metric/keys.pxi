# From a row's sum to its key, and from a limit on keys back to a limit on sums.
#
# Uses: metric/terms, metric/formula, metric/haversine

from libc.math cimport INFINITY, fabs, pow, sqrt

# Above any error from terms that underflow, for the weights and widths that knnx accepts.
cdef const double UNDERFLOW = 1e-285
cdef const double FLOAT_ROUNDING = 1.2e-7  # u: twice float32's, to cover the float64 steps too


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
    return haversine(query, row, stride, total)


cdef inline double sum_limit(const Formula* formula, double key) noexcept nogil:
    """No row whose key is at most `key` has a sum above this."""
    cdef double norm
    if formula.key == SUM:
        return key
    if formula.key == SHARE:
        return key * formula.divisor * (1 + 1e-15) + UNDERFLOW
    if formula.key == HAVERSINE:
        norm = longest_chord(key)
    elif key < 1e100:
        norm = key * formula.norm_ratio
    else:
        return INFINITY  # A term may overflow although the key does not.
    return sum_at(formula.term, norm) + UNDERFLOW


cdef inline double limit_from_sums(const Formula* formula, double total) noexcept nogil:
    """If k rows have sums within `total`, none of the k nearest has a sum above this."""
    cdef double chord
    if formula.key == MINKOWSKI:
        return INFINITY
    if formula.key == HAVERSINE:
        chord = sqrt(total) * (1 + 4 * CHORD_ERROR) + 2 * CHORD_ERROR
        return chord * chord
    return total if formula.key == SUM else total * (1 + 1e-15) + UNDERFLOW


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
