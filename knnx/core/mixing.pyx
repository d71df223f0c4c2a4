"""Products of a small square matrix with the first columns of each row.

BLAS would round them differently on each number of threads, and the descent magnifies that.
"""


def add_mixture(const double[:, ::1] rows, const double[:, ::1] mixing, double[:, ::1] sums):
    """`sums[:, :size] += rows[:, :size] @ mixing`"""
    cdef Py_ssize_t row, source, output, size = mixing.shape[0]
    cdef double value
    with nogil:
        for row in range(rows.shape[0]):
            for source in range(size):
                value = rows[row, source]
                for output in range(size):
                    sums[row, output] += value * mixing[source, output]


def add_mixing_gradient(
    const double[:, ::1] rows, const double[:, ::1] grad_sum, double[:, ::1] grad_mixing
):
    """`grad_mixing += rows[:, :size].T @ grad_sum[:, :size]`"""
    cdef Py_ssize_t row, source, output, size = grad_mixing.shape[0]
    cdef double value
    with nogil:
        for row in range(rows.shape[0]):
            for source in range(size):
                value = rows[row, source]
                for output in range(size):
                    grad_mixing[source, output] += value * grad_sum[row, output]
