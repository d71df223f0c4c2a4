"""Min-max scaling: each step is one pass over the rows, in float64, in any memory layout."""

from cython cimport floating
from libc.math cimport INFINITY, fabs

import numpy as np


cdef inline Py_ssize_t panel_width(const floating[:, :] rows) noexcept nogil:
    """How many columns to walk together. A cache follows only a few column-major streams."""
    return 4 if rows.strides[1] > rows.strides[0] else rows.shape[1]


def extremes(const floating[:, :] rows):
    """The columns' minima and maxima, skipping NaN. Without a number they are inf and -inf."""
    minima = np.full(rows.shape[1], INFINITY)
    maxima = np.full(rows.shape[1], -INFINITY)
    cdef double[::1] low = minima, high = maxima
    cdef Py_ssize_t width = panel_width(rows), first = 0, row, column
    cdef double value
    with nogil:
        while first < rows.shape[1]:
            for row in range(rows.shape[0]):
                for column in range(first, min(first + width, rows.shape[1])):
                    value = rows[row, column]
                    if value < low[column]:
                        low[column] = value
                    if value > high[column]:
                        high[column] = value
            first += width
    return minima, maxima


def rescale(
    const floating[:, :] rows,
    floating[:, :] out,
    const double[:, ::1] source,
    const double[:, ::1] target,
    bint clip,
):
    """Map each column's `source` interval onto its `target` interval; both are (columns, 2).

    A source of no width maps every number to the target's low end. NaN stays NaN. Returns False
    if an infinity went in or came out.
    """
    cdef Py_ssize_t width = panel_width(rows), first = 0, row, column
    cdef double value, span, low, high, scaled
    cdef bint infinite = False
    with nogil:
        while first < rows.shape[1]:
            for row in range(rows.shape[0]):
                for column in range(first, min(first + width, rows.shape[1])):
                    value = rows[row, column]
                    span = source[column, 1] - source[column, 0]
                    low, high = target[column, 0], target[column, 1]
                    if span == 0 and value == value:
                        scaled = low
                    else:
                        scaled = (value - source[column, 0]) / span * (high - low) + low
                    if clip:
                        scaled = low if scaled < low else high if scaled > high else scaled
                    out[row, column] = <floating>scaled
                    infinite |= (fabs(value) == INFINITY) | (fabs(<floating>scaled) == INFINITY)
            first += width
    return not infinite
