"""Groups of rows, of which group i is `rows[offsets[i]:offsets[i + 1]]`."""

from libc.math cimport NAN

import numpy as np

cdef enum Kind:
    IS_SHORT  # few enough rows to list
    IS_ONE_GROUP
    IS_UNION
    GOES_ON  # There may be more groups at the k-th key than were found.

SHORT, ONE_GROUP, UNION, OPEN = IS_SHORT, IS_ONE_GROUP, IS_UNION, GOES_ON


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


def measure_ties(
    const double[:, ::1] group_keys,
    const Py_ssize_t[:, ::1] groups,
    const Py_ssize_t[::1] offsets,
    const double[:] kth_keys,
    Py_ssize_t longest_single,
    Py_ssize_t longest_union,
    bint has_all_groups,
):
    """Each query's kind of tie, its first tied group and its rows up to the tie's end; and the
    number of queries of each kind.

    A tie of one group is SHORT if those rows are at most `longest_single`, and a tie of several if
    they are at most `longest_union`. A k-th key that has not been reached is NaN.
    """
    result = np.empty((3, groups.shape[0]), np.intp)
    cdef Py_ssize_t[:, ::1] ties = result
    cdef Py_ssize_t query, start, stop, n_rows, width = groups.shape[1]
    cdef Py_ssize_t[4] counts = [0, 0, 0, 0]
    cdef Kind kind
    with nogil:
        for query in range(groups.shape[0]):
            start = stop = n_rows = 0
            while stop < width and not group_keys[query, stop] > kth_keys[query]:
                if groups[query, stop] < 0:
                    break
                start += group_keys[query, stop] < kth_keys[query]
                n_rows += offsets[groups[query, stop] + 1] - offsets[groups[query, stop]]
                stop += 1
            if stop == width and not has_all_groups:
                kind = GOES_ON
            elif stop - start == 1:
                kind = IS_SHORT if n_rows <= longest_single else IS_ONE_GROUP
            else:
                kind = IS_SHORT if n_rows <= longest_union else IS_UNION
            ties[0, query], ties[1, query], ties[2, query] = kind, groups[query, start], n_rows
            counts[<int>kind] += 1
    return result[0], result[1], result[2], counts
