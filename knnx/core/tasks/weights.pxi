# Weights from distances. Uses kernels/base/addresses.pxi.

# Under this distance, a sum of reciprocals could overflow.
cdef double TINY_DISTANCE = 1e-290


def invert_distances(distances, offsets=None):
    """Replace each by 1 / distance. Where a query has exact matches, they get 1 and the rest 0.

    Returns the first query that has a negative distance, or -1.
    """
    cdef double* values = doubles_of(distances)
    cdef const Py_ssize_t* starts = indices_of(offsets)
    cdef bint ragged = offsets is not None
    cdef Py_ssize_t query, n_queries, k = 0, start, stop, negative = -1
    if ragged:
        n_queries = len(offsets) - 1
    else:
        n_queries, k = distances.shape
    with nogil:
        for query in range(n_queries):
            start = starts[query] if ragged else query * k
            stop = starts[query + 1] if ragged else start + k
            if stop > start and values[start] < 0:
                negative = query
                break
            if stop > start:
                invert(&values[start], stop - start)
    return negative


cdef inline void invert(double* distances, Py_ssize_t length) noexcept nogil:
    cdef double nearest = distances[0]
    cdef Py_ssize_t place
    for place in range(length):
        if nearest >= TINY_DISTANCE:
            distances[place] = 1.0 / distances[place]
        elif nearest > 0:
            distances[place] = nearest / distances[place]  # The same proportions.
        else:
            distances[place] = distances[place] == 0
