# The chain rule through the weights.
#
# The weights w solve A w = c, where c holds the covariances with the query. If A v is the weights'
# gradient, that of c is v, and that of A is -v w'. Giving the query w = -1 and v = 0 makes both
# one formula: the pair (i, j) has the gradient -(w[i] v[j] + w[j] v[i]).
#
# Uses: kriging/covariance, kriging/cholesky

from knnx.core.simd cimport maximum, minimum

cdef double STEEP = 1e100  # A difference times this, clipped to 1, is its sign.
cdef double LEAST_DISTANCE = 1e-9


cdef void fill_pulls(
    Neighborhood near, const double* weights, const double* adjoints, double* pulls
) noexcept nogil:
    """For both orders of each pair, the factor on the sign or the size of each difference."""
    cdef Doubles distances, root, pull, paired
    cdef Py_ssize_t row, vector, at, stride = near.stride
    for row in range(near.k):
        for vector in range(first_vector(row), stride // LANES):
            at = vector * LANES
            paired = add(
                multiply(splat(weights[row]), load(adjoints + at)),
                multiply(splat(adjoints[row]), load(weights + at)),
            )
            distances = load(&near.distances[row, at])
            root = falloff(distances)
            pull = multiply(multiply(paired, root), multiply(root, root))
            if near.is_euclidean:
                pull = divide(pull, maximum(distances, splat(LEAST_DISTANCE)))
            store(pulls + row * stride + at, pull)
    for row in range(near.k + 1):
        for at in range(row):
            pulls[row * stride + at] = pulls[at * stride + row]


cdef inline void pull_along(
    Neighborhood near, const double* along, const double* pulls, double* out, bint is_euclidean
) noexcept nogil:
    """The gradient for every point's coordinate on one axis."""
    cdef Doubles own, total, difference
    cdef Py_ssize_t vector, at, other
    for vector in range(near.stride // LANES):
        at = vector * LANES
        own, total = load(along + at), splat(0)
        for other in range(near.k + 1):
            difference = subtract(own, splat(along[other]))
            if not is_euclidean:
                difference = minimum(maximum(difference, splat(-1)), splat(1))
            total = add(total, multiply(load(pulls + other * near.stride + at), difference))
        store(out + at, total)


def add_gradient(
    Neighborhood near,
    const double[:, ::1] points,
    const double[:, ::1] queries,
    const Py_ssize_t[:, ::1] neighbors,
    const double[:, ::1] noises,
    const double[:, ::1] weights,
    double[:, ::1] grad_weight,
    double[:, ::1] grad_point,
    double[:, ::1] grad_query,
):
    """Also replaces `grad_weight` with v, which gives the noise's and the constant's gradients."""
    cdef double[:, ::1] pulls = zeros((near.stride, near.stride))
    cdef double[::1] padded_weights, adjoints, steep, along
    padded_weights, adjoints, steep, along = zeros((4, near.stride))
    cdef Py_ssize_t query, axis, at, k = near.k
    padded_weights[k] = -1
    with nogil:
        for query in range(neighbors.shape[0]):
            gather(near, &points[0, 0], &neighbors[query, 0], &queries[query, 0])
            measure(near)
            factorize(near, &noises[query, 0])
            solve(near, &grad_weight[query, 0])
            for at in range(k):
                padded_weights[at], adjoints[at] = weights[query, at], grad_weight[query, at]
            fill_pulls(near, &padded_weights[0], &adjoints[0], &pulls[0, 0])
            for axis in range(near.n_axes):
                if near.is_euclidean:
                    pull_along(near, &near.coordinates[axis, 0], &pulls[0, 0], &along[0], True)
                else:
                    for at in range(k + 1):
                        steep[at] = STEEP * near.coordinates[axis, at]
                    pull_along(near, &steep[0], &pulls[0, 0], &along[0], False)
                for at in range(k):
                    grad_point[neighbors[query, at], axis] += along[at]
                grad_query[query, axis] += along[k]
