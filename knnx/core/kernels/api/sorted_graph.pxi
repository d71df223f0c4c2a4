# A graph that lists each query's neighbours nearest first needs no search.
#
# Uses: base/addresses, api/selector

from libc.stdint cimport int32_t, int64_t


def read_sorted_graph(GivenKeys graph, keys, indices, Py_ssize_t first, bint without_self):
    """Fill in each query's first neighbours. False if a query has too few, or is out of order.

    The graph's cells are float64. With `without_self`, query i leaves out row `first` + i.
    """
    cdef const double* cells = doubles_of(graph.cells)
    cdef double* nearest_keys = doubles_of(keys)
    cdef Py_ssize_t* nearest_rows = indices_of(indices)
    cdef Py_ssize_t n_queries = len(graph), k = keys.shape[1], query, start, count, own
    cdef const int32_t* rows
    with nogil:
        for query in range(n_queries):
            start, count = graph.offsets[query], graph.offsets[query + 1] - graph.offsets[query]
            if count < k or count == 0:
                break
            rows = &graph.rows[start]
            own = 0 if without_self else k  # the place of the query's own row, or else k
            while own < k and rows[own] != first + query:
                own += 1
            if count < k + (own < k) or not is_in_order(cells + start, rows, count):
                break
            copy_neighbors(cells + start, rows, 0, own, nearest_keys, nearest_rows)
            copy_neighbors(cells + start + 1, rows + 1, own, k, nearest_keys, nearest_rows)
            nearest_keys += k
            nearest_rows += k
        else:
            with gil:
                return True
    return False


cdef inline bint is_in_order(
    const double* keys, const int32_t* rows, Py_ssize_t count
) noexcept nogil:
    """By key, then row number."""
    cdef int64_t may_not_be = 0
    cdef Py_ssize_t at
    for at in range(1, count):  # Most queries have no ties, and this loop is one of vectors.
        may_not_be |= not keys[at - 1] < keys[at]
    for at in range(1, count if may_not_be else 0):
        if not (keys[at - 1] < keys[at]) | (keys[at - 1] == keys[at]) & (rows[at - 1] <= rows[at]):
            return False
    return True


cdef inline void copy_neighbors(
    const double* keys, const int32_t* rows, Py_ssize_t start, Py_ssize_t stop,
    double* target_keys, Py_ssize_t* target_rows,
) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(start, stop):
        target_keys[at], target_rows[at] = keys[at] + 0.0, rows[at]  # -0.0 becomes 0.0.
