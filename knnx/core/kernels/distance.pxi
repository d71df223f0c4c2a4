# The contract's sum. A vector lane holds one row and adds its terms left to right, so the vector
# width changes no bit. Each term type below makes Cython compile the kernels once more.

ctypedef struct Square:
    char unused
ctypedef struct Absolute:
    char unused
ctypedef struct Largest:
    char unused
ctypedef struct Different:
    char unused

ctypedef fused Term:
    Square
    Absolute
    Largest
    Different

cdef enum TermName:
    SQUARE, ABSOLUTE, LARGEST, DIFFERENT

cdef enum KeyName:
    SUM, SHARE, MINKOWSKI, HAVERSINE

TERMS = {"square": SQUARE, "absolute": ABSOLUTE, "largest": LARGEST, "different": DIFFERENT}
KEYS = {"sum": SUM, "share": SHARE, "minkowski": MINKOWSKI, "haversine": HAVERSINE}

# Above any error from terms that underflow, for the weights and widths that knnx accepts.
cdef const double UNDERFLOW = 1e-285


cdef struct Formula:
    # The key is the sum of terms, or a share of it; or the sum bounds a key that needs libm.
    TermName term
    const double* weights  # NULL for none
    KeyName key
    const double* key_weights
    double p
    double stretch  # the sum over a share; the most that the sum's norm is over a Minkowski key


@cython.final
cdef class Measure:
    """How to compute a metric's keys."""
    cdef Formula formula
    cdef const double[::1] weights, key_weights

    def __init__(self, term, weights=None, key="sum", key_weights=None, p=0.0, stretch=1.0):
        self.weights = weights
        self.key_weights = key_weights
        self.formula = Formula(TERMS[term], NULL, KEYS[key], NULL, p, stretch)
        if weights is not None:
            self.formula.weights = &self.weights[0]
        if key_weights is not None:
            self.formula.key_weights = &self.key_weights[0]


cdef inline double weight_of(const Formula* formula, Py_ssize_t column) noexcept nogil:
    return 1 if formula.weights == NULL else formula.weights[column]


cdef inline Doubles term_of(Term* term, Doubles difference) noexcept nogil:
    if Term is Square:
        return multiply(difference, difference)
    elif Term is Different:
        return is_nonzero(difference)
    else:
        return absolute(difference)


cdef inline Doubles joined(Term* term, Doubles total, Doubles value) noexcept nogil:
    return maximum(total, value) if Term is Largest else add(total, value)


cdef inline Doubles add_term(
    Term* term, Doubles total, Doubles difference, const double* weights, Py_ssize_t column
) noexcept nogil:
    cdef Doubles value = term_of(term, difference)
    if weights != NULL:
        value = multiply(value, splat(weights[column]))
    return joined(term, total, value)


cdef inline void sum_tile(
    Term* term, const double* query, const double* columns, Py_ssize_t stride,
    Py_ssize_t n_columns, const double* weights, double* sums,
) noexcept nogil:
    """The sums from one query to TILE * LANES rows that are stored column by column."""
    cdef Doubles totals[TILE]
    cdef Doubles value, difference
    cdef Py_ssize_t column, vector
    for vector in range(TILE):
        totals[vector] = splat(0)
    for column in range(n_columns):
        value = splat(query[column])
        for vector in range(TILE):
            difference = subtract(value, load(columns + vector * LANES))
            totals[vector] = add_term(term, totals[vector], difference, weights, column)
        columns += stride
    for vector in range(TILE):
        store(sums + vector * LANES, totals[vector])


cdef inline void sum_rows(
    Term* term, const double* query, Rows rows, const char** chosen, const double* weights,
    double* sums,
) noexcept nogil:
    """The sums from one query to LANES rows that are stored whole. Needs LANES columns or more."""
    cdef Doubles square[LANES]
    cdef Doubles total = splat(0)
    cdef Py_ssize_t n_left = rows.n_columns % LANES, vector, lane, first
    for vector in range(rows.n_columns // LANES):
        first = vector * LANES
        differences(query, rows, chosen, first, square)
        for lane in range(LANES):
            total = add_term(term, total, square[lane], weights, first + lane)
    if n_left > 0:
        # The last load steps back to end with the row, and skips the columns that it sees again.
        first = rows.n_columns - LANES
        differences(query, rows, chosen, first, square)
        for lane in range(LANES):
            if lane >= LANES - n_left:
                total = add_term(term, total, square[lane], weights, first + lane)
    store(sums, total)


cdef inline void differences(
    const double* query, Rows rows, const char** chosen, Py_ssize_t first, Doubles* square
) noexcept nogil:
    """A vector for each of LANES columns, with a lane for each chosen row."""
    cdef Py_ssize_t lane
    for lane in range(LANES):
        square[lane] = subtract(load(query + first), cells(rows, chosen[lane], first))
    transpose(square)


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


cdef inline double key_of(
    const Formula* formula, double total, const double* query, const double* row,
    Py_ssize_t stride, Py_ssize_t n_columns,
) noexcept nogil:
    if formula.key == SUM:
        return total
    if formula.key == SHARE:
        return total / formula.stretch
    if formula.key == MINKOWSKI:
        return minkowski(formula, query, row, stride, n_columns)
    return haversine(query, row, stride)


cdef inline double largest_sum(const Formula* formula, double key) noexcept nogil:
    """No row whose key is at most `key` has a sum above this."""
    cdef double norm
    if formula.key == SUM:
        return key
    if formula.key == SHARE:
        return key * formula.stretch * (1 + 1e-15) + UNDERFLOW
    if formula.key == HAVERSINE:
        # The sum is the squared chord. 3e-7 covers the rounding of both, even where it cancels.
        norm = 2 * sin(min(key, M_PI) / 2) + 3e-7
    elif key < 1e100:
        norm = key * formula.stretch
    else:
        return INFINITY  # A term may overflow although the key does not.
    return (norm * norm if formula.term == SQUARE else norm) + UNDERFLOW
