"""Manhattan distances between listed pairs of rows, and their gradient.

Each query is paired with its `neighbors` among the `points`. These distances only set weights, so
they are summed in the order that is fastest, and not in the contract's.
"""

from libc.math cimport fabs


cdef inline double manhattan(const double* a, const double* b, Py_ssize_t width) noexcept nogil:
    cdef double[4] sums = [0, 0, 0, 0]  # independent, so that the additions overlap
    cdef Py_ssize_t block, lane, column
    for block in range(width // 4):
        for lane in range(4):
            sums[lane] += fabs(a[4 * block + lane] - b[4 * block + lane])
    for column in range(width - width % 4, width):
        sums[0] += fabs(a[column] - b[column])
    return (sums[0] + sums[1]) + (sums[2] + sums[3])


def pair_distances(
    const double[:, ::1] points,
    const double[:, ::1] queries,
    const Py_ssize_t[:, ::1] neighbors,
    double[:, ::1] distances,
):
    cdef Py_ssize_t query, rank
    with nogil:
        for query in range(neighbors.shape[0]):
            for rank in range(neighbors.shape[1]):
                distances[query, rank] = manhattan(
                    &queries[query, 0], &points[neighbors[query, rank], 0], points.shape[1]
                )


def add_point_gradient(
    const double[:, ::1] points,
    const double[:, ::1] queries,
    const Py_ssize_t[:, ::1] neighbors,
    const double[:, ::1] grad_distance,
    double[:, ::1] grad_point,
    double[:, ::1] grad_query,
):
    """The gradient for the points' coordinates, from that for the pairs' distances."""
    cdef Py_ssize_t query, rank, column, other
    cdef double slope, difference, pull
    with nogil:
        for query in range(neighbors.shape[0]):
            for rank in range(neighbors.shape[1]):
                other, slope = neighbors[query, rank], grad_distance[query, rank]
                for column in range(points.shape[1]):
                    difference = queries[query, column] - points[other, column]
                    pull = (slope if difference > 0 else 0) - (slope if difference < 0 else 0)
                    grad_query[query, column] += pull
                    grad_point[other, column] -= pull
