"""Piecewise-linear curves of a table's columns.

A cell's position is the number of the knot below it, plus its fraction of the way to the next.
Cells are located once, and any number of curves are then read at their positions. Curve c reads
column `inputs[c]`, adds to column `outputs[c]`, and has its heights from `offsets[c]` on.
"""

from libc.math cimport isnan
from libc.stdint cimport int64_t


cdef inline double position_of(double x, const double* knots, Py_ssize_t n_knots) noexcept nogil:
    cdef Py_ssize_t below = 0, half, remaining = n_knots
    cdef double fraction
    if isnan(x):
        return n_knots
    if x <= knots[0]:
        return 0
    if x >= knots[n_knots - 1]:
        return n_knots - 1
    while remaining > 1:
        half = remaining // 2
        below += half * (knots[below + half] <= x)
        remaining -= half
    fraction = (x - knots[below]) / (knots[below + 1] - knots[below])
    return below + (fraction if fraction < 1 else 1)  # NaN, if both differences overflow


def locate(
    const double[:, :] values,
    const double[::1] knots,
    const int64_t[::1] starts,
    double[:, ::1] positions,
):
    """Column c has `knots[starts[c]:starts[c + 1]]`, of which the last stands for a gap."""
    cdef Py_ssize_t row, column, n_knots
    with nogil:
        for row in range(values.shape[0]):
            for column in range(values.shape[1]):
                n_knots = starts[column + 1] - starts[column] - 1
                positions[row, column] = position_of(
                    values[row, column], &knots[starts[column]], n_knots
                )


def add_heights(
    const double[:, ::1] positions,
    const int64_t[::1] inputs,
    const int64_t[::1] outputs,
    const int64_t[::1] offsets,
    const double[::1] heights,
    double[:, ::1] sums,
):
    cdef Py_ssize_t row, curve, knot
    cdef double position, fraction, low, high
    with nogil:
        for row in range(positions.shape[0]):
            for curve in range(inputs.shape[0]):
                position = positions[row, inputs[curve]]
                knot = <Py_ssize_t>position
                fraction = position - knot
                low = heights[offsets[curve] + knot]
                high = heights[offsets[curve] + knot + (fraction > 0)]
                sums[row, outputs[curve]] += low + fraction * (high - low)


def add_height_gradient(
    const double[:, ::1] positions,
    const int64_t[::1] inputs,
    const int64_t[::1] outputs,
    const int64_t[::1] offsets,
    const double[:, ::1] grad_sum,
    double[::1] grad_height,
):
    """The transpose of `add_heights`: the gradient for its heights, from that for its sums."""
    cdef Py_ssize_t row, curve, knot
    cdef double position, fraction, slope
    with nogil:
        for row in range(positions.shape[0]):
            for curve in range(inputs.shape[0]):
                position = positions[row, inputs[curve]]
                knot = <Py_ssize_t>position
                fraction = position - knot
                slope = grad_sum[row, outputs[curve]]
                grad_height[offsets[curve] + knot] += slope * (1 - fraction)
                grad_height[offsets[curve] + knot + (fraction > 0)] += slope * fraction
