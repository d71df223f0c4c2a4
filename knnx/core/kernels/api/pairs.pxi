# The pairs of training rows within a radius of each other, each found once.
#
# Uses: base/memory, collect/neighbors, collect/radius, tree/search, api/searcher, api/tree

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.stdlib cimport free

from numpy import empty, int32, intp

from knnx.core.errors import KeyOverflow


def later_pairs(
    Tree tree, Py_ssize_t start, Py_ssize_t stop, double max_key, Py_ssize_t max_found, checkpoint
):
    """Pair the rows at these positions with rows at later ones: an (n, 2) array, each row rising.

    For a tree on the exact path, without unit rows. Raises TooManyNeighbors past `max_found`.
    """
    cdef const double[:, ::1] queries = tree.stored_rows(start, stop)
    cdef Py_ssize_t[::1] counts = empty(stop - start, intp)
    cdef Memory scratch = Memory()
    cdef RadiusCollector radius = RadiusCollector(
        new_batch(stop - start, None, checkpoint), &counts[0], NULL, 0, 0, max_found
    )
    start_within(&radius.batch, scratch, max_key, radius.counts)
    try:
        with nogil:
            search_tree(&radius, &tree.storage, &queries[0, 0], start)
        return pair_array(&radius, tree.storage.order + start)
    finally:
        free(radius.found)


cdef pair_array(const RadiusCollector* radius, const int32_t* query_rows):
    cdef int32_t[:, ::1] pairs = empty((radius.n_found, 2), int32)
    cdef Neighbor found
    cdef bint finite = True
    cdef Py_ssize_t at
    with nogil:
        for at in range(radius.n_found):
            found = radius.found[at]
            pairs[at, 0] = min(found.row, query_rows[found.query])
            pairs[at, 1] = max(found.row, query_rows[found.query])
            finite &= found.ordinal < ordinal_of(INFINITY)
    if not finite:
        raise KeyOverflow
    return pairs.base
