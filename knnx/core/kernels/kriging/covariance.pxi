# The covariances among one query's neighbours, and with the query.
#
# Two points at distance d have the covariance `constant + 1 / (1 + d / 2) ** 2`. That is a mixture
# of exp(-rate * d) over rates, so it is positive definite for Manhattan and Euclidean distance.

cimport cython

from knnx.core.simd cimport (
    LANES, Doubles, absolute, add, divide, load, multiply, splat, square_root, store, subtract
)

from numpy import zeros

cdef enum:
    ROWS_AT_ONCE = 4  # independent sums, so that their additions overlap
    PADDING = 8  # a multiple of ROWS_AT_ONCE and of every target's LANES


@cython.final
cdef class Neighborhood:
    """Room for one query. Neighbours take the places up to k, and the query takes place k.

    The matrices are `stride` square. Only their upper triangles are kept up to date.
    """
    cdef Py_ssize_t k, stride, n_axes
    cdef bint is_euclidean
    cdef double constant
    cdef double[:, ::1] coordinates  # axis by axis
    cdef double[:, ::1] distances, covariances
    cdef double[:, ::1] factor  # Cholesky's, of the neighbours' covariances plus their noises

    def __init__(self, Py_ssize_t k, Py_ssize_t n_axes, bint is_euclidean, double constant):
        self.k, self.n_axes, self.is_euclidean, self.constant = k, n_axes, is_euclidean, constant
        self.stride = (k // PADDING + 1) * PADDING
        self.coordinates = zeros((n_axes, self.stride))
        self.distances, self.covariances, self.factor = zeros((3, self.stride, self.stride))


cdef void gather(
    Neighborhood near, const double* points, const Py_ssize_t* rows, const double* query
) noexcept nogil:
    cdef double* coordinates = &near.coordinates[0, 0]
    cdef const double* point
    cdef Py_ssize_t place, axis, stride = near.stride, n_axes = near.n_axes
    for place in range(near.k + 1):
        point = query if place == near.k else points + rows[place] * n_axes
        for axis in range(n_axes):
            coordinates[axis * stride + place] = point[axis]


cdef inline Py_ssize_t first_vector(Py_ssize_t row) noexcept nogil:
    """The vector of a matrix's row that holds the diagonal."""
    return row // LANES


cdef inline Doubles falloff(Doubles distance) noexcept nogil:
    """The covariance is its square, and falls with the distance at the rate of its cube."""
    return divide(splat(2), add(splat(2), distance))


cdef inline void measure_tile(
    Neighborhood near, Py_ssize_t row, Py_ssize_t column, bint is_euclidean
) noexcept nogil:
    cdef Doubles[ROWS_AT_ONCE] sums
    cdef Doubles others, difference, root
    cdef const double* along = &near.coordinates[0, 0]
    cdef Py_ssize_t at
    for at in range(ROWS_AT_ONCE):
        sums[at] = splat(0)
    for _ in range(near.n_axes):
        others = load(along + column)
        for at in range(ROWS_AT_ONCE):
            difference = subtract(others, splat(along[row + at]))
            if is_euclidean:
                sums[at] = add(sums[at], multiply(difference, difference))
            else:
                sums[at] = add(sums[at], absolute(difference))
        along += near.stride
    for at in range(ROWS_AT_ONCE):
        if is_euclidean:
            sums[at] = square_root(sums[at])
        store(&near.distances[row + at, column], sums[at])
        root = falloff(sums[at])
        store(&near.covariances[row + at, column], add(splat(near.constant), multiply(root, root)))


cdef void measure(Neighborhood near) noexcept nogil:
    """Fill in the distances and covariances of the gathered points."""
    cdef Py_ssize_t tile, vector, row
    for tile in range(near.k // ROWS_AT_ONCE + 1):
        row = tile * ROWS_AT_ONCE
        for vector in range(first_vector(row), near.stride // LANES):
            if near.is_euclidean:
                measure_tile(near, row, vector * LANES, True)
            else:
                measure_tile(near, row, vector * LANES, False)
