"""Groups of rows, of which group i is `rows[offsets[i]:offsets[i + 1]]`."""

from libc.math cimport NAN

import numpy as np


def sort_by_group(const Py_ssize_t[::1] group_of_row, const Py_ssize_t[::1] offsets):
    """The `rows` of the groups, by a counting sort."""
    result = np.empty(group_of_row.shape[0], np.intp)
    cdef Py_ssize_t[::1] rows = result, free = np.array(offsets)
    cdef Py_ssize_t row
    with nogil:
        for row in range(rows.shape[0]):
            rows[free[group_of_row[row]]] = row
            free[group_of_row[row]] += 1
    return result


def list_rows(
    const double[:, ::1] group_keys,
    const Py_ssize_t[:, ::1] groups,
    const Py_ssize_t[::1] rows,
    const Py_ssize_t[::1] offsets,
    Py_ssize_t length,
):
    """From each query's nearest groups, the keys and numbers of its first `length` rows.

    The groups end at the first -1. A place without a row holds -1 and NaN, which equals no key.
    """
    shape = groups.shape[0], length
    result = np.empty(shape), np.empty(shape, np.intp)
    cdef double[:, ::1] keys = result[0]
    cdef Py_ssize_t[:, ::1] listed = result[1]
    cdef Py_ssize_t query, place, group, at, filled
    with nogil:
        for query in range(groups.shape[0]):
            filled = 0
            for place in range(groups.shape[1]):
                group = groups[query, place]
                if group < 0 or filled == length:
                    break
                for at in range(offsets[group], offsets[group + 1]):
                    keys[query, filled], listed[query, filled] = group_keys[query, place], rows[at]
                    filled += 1
                    if filled == length:
                        break
            for at in range(filled, length):
                keys[query, at], listed[query, at] = NAN, -1
    return result


def find_ties(
    const double[:, ::1] group_keys,
    const Py_ssize_t[:, ::1] groups,
    const Py_ssize_t[::1] offsets,
    const double[:] limits,
):
    """Three numbers a query: where its groups at the key `limits[query]` start and stop, and the
    rows in all its groups up to there. With a limit of NaN, they stop at the end."""
    result = np.empty((3, groups.shape[0]), np.intp)
    cdef Py_ssize_t[:, ::1] found = result
    cdef Py_ssize_t query, start, stop, group, n_rows
    with nogil:
        for query in range(groups.shape[0]):
            start = stop = n_rows = 0
            while stop < groups.shape[1] and not group_keys[query, stop] > limits[query]:
                group = groups[query, stop]
                if group < 0:
                    break
                start += group_keys[query, stop] < limits[query]
                n_rows += offsets[group + 1] - offsets[group]
                stop += 1
            found[0, query], found[1, query], found[2, query] = start, stop, n_rows
    return result
