"""Sums of a density's kernel over the distances that a search or a pairwise block has given.

setup.py compiles this source once for each instruction set. The bits are the same on all.
"""

from libc.math cimport pi

include "series.pxi"


cpdef enum Shape:
    GAUSSIAN, EXPONENTIAL, TOPHAT, LINEAR, EPANECHNIKOV, COSINE

cdef enum:
    N_PARTS = 8  # of a sum, which are added side by side


def block_sums(
    Shape shape,
    double bandwidth,
    const double[::1] nearest,
    double[:, ::1] distances,
    const double[::1] weights,
    double[::1] sums,
):
    """Add each query's sum to `sums`. All have the same rows, and `weights` has one for each."""
    cdef Py_ssize_t query, n_rows = distances.shape[1]
    with nogil:
        for query in range(distances.shape[0] if n_rows else 0):
            to_heights(shape, bandwidth, nearest[query], &distances[query, 0], n_rows)
            sums[query] += weighted_sum(&distances[query, 0], &weights[0], n_rows)


def neighborhood_sums(
    Shape shape,
    double bandwidth,
    const double[::1] nearest,
    double[::1] distances,
    const double[::1] weights,
    const Py_ssize_t[::1] offsets,
    double[::1] sums,
):
    """The same where each query owns a run of `distances` and of `weights`."""
    cdef Py_ssize_t query, start, count
    with nogil:
        for query in range(offsets.shape[0] - 1):
            start = offsets[query]
            count = offsets[query + 1] - start
            if count:
                to_heights(shape, bandwidth, nearest[query], &distances[start], count)
                sums[query] += weighted_sum(&distances[start], &weights[start], count)


cdef void to_heights(
    Shape shape, double bandwidth, double nearest, double* values, Py_ssize_t count
) noexcept nogil:
    """Replace distances by the kernel's heights.

    The first two kernels would underflow far from every row, so their heights are multiples of the
    one at `nearest`.
    """
    cdef Py_ssize_t at
    cdef double scale = 1 / bandwidth
    if shape == GAUSSIAN:
        for at in range(count):
            values[at] = ((nearest - values[at]) * scale) * ((nearest + values[at]) * (scale / 2))
    elif shape == EXPONENTIAL:
        for at in range(count):
            values[at] = (nearest - values[at]) * scale
    elif shape == TOPHAT:
        for at in range(count):
            values[at] = 1.0 if values[at] < bandwidth else 0.0
    else:
        for at in range(count):
            values[at] = max(bandwidth - values[at], 0.0) * scale

    # In loops of their own: the processor overlaps the steps of a short loop better.
    if shape == GAUSSIAN or shape == EXPONENTIAL:
        for at in range(count):
            values[at] = exponential(values[at])
    elif shape == EPANECHNIKOV:
        for at in range(count):
            values[at] *= 2 - values[at]
    elif shape == COSINE:
        for at in range(count):
            values[at] = sine(values[at] * (pi / 2))


cdef double weighted_sum(
    const double* values, const double* weights, Py_ssize_t count
) noexcept nogil:
    cdef double[N_PARTS] parts
    cdef double total = 0
    cdef Py_ssize_t at, step, part, n_steps = count // N_PARTS
    for part in range(N_PARTS):
        parts[part] = 0
    for step in range(n_steps):
        for part in range(N_PARTS):
            parts[part] += values[step * N_PARTS + part] * weights[step * N_PARTS + part]
    for at in range(n_steps * N_PARTS, count):
        total += values[at] * weights[at]
    for part in range(N_PARTS):
        total += parts[part]
    return total
