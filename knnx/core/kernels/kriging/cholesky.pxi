# Solve a neighbourhood's equations. They are too small to repay a call of LAPACK.
#
# Uses: kriging/covariance

from libc.math cimport sqrt

cdef double LEAST_PIVOT = 1e-12  # Noise keeps a pivot above 0, but for rounding.


cdef inline void subtract_earlier_rows(
    Neighborhood near, Py_ssize_t row, Py_ssize_t column
) noexcept nogil:
    cdef Doubles[ROWS_AT_ONCE] sums
    cdef Doubles above
    cdef const double* earlier = &near.factor[0, 0]
    cdef Py_ssize_t at
    for at in range(ROWS_AT_ONCE):
        sums[at] = load(&near.covariances[row + at, column])
    for _ in range(row):
        above = load(earlier + column)
        for at in range(ROWS_AT_ONCE):
            sums[at] = subtract(sums[at], multiply(splat(earlier[row + at]), above))
        earlier += near.stride
    for at in range(ROWS_AT_ONCE):
        store(&near.factor[row + at, column], sums[at])


cdef inline void finish_row(
    Neighborhood near, Py_ssize_t row, Py_ssize_t first_row, double noise
) noexcept nogil:
    """Subtract the rows of its own tile, and divide by the pivot, whose inverse is kept."""
    cdef double* cells = &near.factor[row, 0]
    cdef const double* earlier
    cdef Doubles part
    cdef double inverse
    cdef Py_ssize_t above, vector, at
    for above in range(first_row, row):
        earlier = &near.factor[above, 0]
        part = splat(earlier[row])
        for vector in range(first_vector(row), near.stride // LANES):
            at = vector * LANES
            store(cells + at, subtract(load(cells + at), multiply(part, load(earlier + at))))
    inverse = 1 / sqrt(max(cells[row] + noise, LEAST_PIVOT))
    for vector in range(first_vector(row), near.stride // LANES):
        at = vector * LANES
        store(cells + at, multiply(load(cells + at), splat(inverse)))
    cells[row] = inverse


cdef void factorize(Neighborhood near, const double* noises) noexcept nogil:
    """An upper triangle whose transpose times itself is the covariances plus the noises."""
    cdef Py_ssize_t tile, vector, first_row, row
    for tile in range((near.k - 1) // ROWS_AT_ONCE + 1):
        first_row = tile * ROWS_AT_ONCE
        for vector in range(first_vector(first_row), near.stride // LANES):
            subtract_earlier_rows(near, first_row, vector * LANES)
        for row in range(first_row, min(first_row + ROWS_AT_ONCE, near.k)):
            finish_row(near, row, first_row, noises[row])


cdef void substitute_forward(Neighborhood near, double* unknowns) noexcept nogil:
    cdef const double* cells
    cdef double known
    cdef Py_ssize_t row, later, k = near.k
    for row in range(k):
        cells = &near.factor[row, 0]
        known = unknowns[row] = unknowns[row] * cells[row]
        for later in range(row + 1, k):
            unknowns[later] -= known * cells[later]


cdef void substitute_back(Neighborhood near, double* unknowns) noexcept nogil:
    cdef const double* cells
    cdef double known
    cdef Py_ssize_t column, earlier, stride = near.stride
    for column in reversed(range(near.k)):
        cells = &near.factor[0, column]
        known = unknowns[column] = unknowns[column] * cells[column * stride]
        for earlier in range(column):
            unknowns[earlier] -= known * cells[earlier * stride]


cdef inline void solve(Neighborhood near, double* unknowns) noexcept nogil:
    """Replace a right-hand side with its solution."""
    substitute_forward(near, unknowns)
    substitute_back(near, unknowns)
