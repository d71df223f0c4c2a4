# The pairs of training rows within a radius of each other, each found once.
#
# Uses: base/memory, collect/neighbors, collect/radius, tree/scope, api/searcher, api/tree,
# api/own_rows

from libc.math cimport isfinite
from libc.stdint cimport int32_t
from libc.stdlib cimport free

from numpy import empty, int32, intp

from knnx.core.errors import KeyOverflow


def later_pairs(
    Tree tree, Py_ssize_t start, Py_ssize_t stop, double max_key, allowed, bint with_keys,
    Py_ssize_t max_found, checkpoint,
):
    """Pair the allowed rows at these positions with those at later ones.

    Returns an (n, 2) array, each row rising, and then their keys if those are wanted. Raises
    TooManyNeighbors past `max_found`.
    """
    cdef Py_ssize_t[::1] counts = empty(stop - start, intp)
    cdef Memory scratch = Memory()
    cdef RadiusCollector radius = RadiusCollector(
        new_batch(stop - start, allowed, checkpoint), &counts[0], NULL, 0, 0, max_found
    )
    start_within(&radius.batch, scratch, max_key, radius.counts)
    cdef Scope scope = Scope(start, start, WHOLE_TREE.stop, True, NULL)
    try:
        with nogil:
            search_own_rows(&radius, &tree.storage, scope)
        pairs = pair_array(&radius, tree.storage.order + start)
        return (pairs, key_array(&radius)) if with_keys else (pairs,)
    finally:
        free(radius.found)


cdef key_array(const RadiusCollector* radius):
    cdef double[::1] keys = empty(radius.n_found)
    cdef Py_ssize_t at
    for at in range(radius.n_found):
        keys[at] = key_in(radius.found[at])
    return keys.base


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
            finite &= isfinite(key_in(found))
    if not finite:
        raise KeyOverflow
    return pairs.base
