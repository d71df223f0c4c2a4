# Rows of length one, for the cosine distance.

cdef enum:
    CHAINS = 8  # running sums; as many on every target, so that all get the same bits


def normalize(const cython.floating[:, ::1] rows, double[:, ::1] units):
    """A zero row stays zero, and a row with a cell that is not finite gets a NaN."""
    cdef Py_ssize_t row
    with nogil:
        for row in range(rows.shape[0]):
            normalize_row(&rows[row, 0], &units[row, 0], rows.shape[1])


cdef void normalize_row(const cython.floating* row, double* unit, Py_ssize_t count) noexcept nogil:
    cdef double squares = sum_of_squares(row, count, 1), scale = 1
    cdef Py_ssize_t at
    if not 1e-200 < squares < 1e200:
        # A power of two brings the squares into range, and rounds nothing that matters.
        scale = ldexp(1, -580 if squares > 1 else 700)
        squares = sum_of_squares(row, count, scale)
    cdef double length = sqrt(squares) if squares != 0 else 1
    for at in range(count):
        unit[at] = row[at] * scale / length


cdef inline double sum_of_squares(
    const cython.floating* row, Py_ssize_t count, double scale
) noexcept nogil:
    cdef double sums[CHAINS]
    cdef Py_ssize_t at, _
    memset(sums, 0, sizeof(sums))
    for _ in range(count // CHAINS):
        for at in range(CHAINS):
            sums[at] += (row[at] * scale) * (row[at] * scale)
        row += CHAINS
    for at in range(count % CHAINS):
        sums[at] += (row[at] * scale) * (row[at] * scale)
    for at in range(1, CHAINS):
        sums[0] += sums[at]
    return sums[0]


def is_zero(const double[:, ::1] units):
    """A flag for each row."""
    cdef uint8_t[::1] flags = zeros(units.shape[0], uint8)
    cdef Py_ssize_t row, column
    with nogil:
        for row in range(units.shape[0]):
            for column in range(units.shape[1]):
                if units[row, column] != 0:
                    break
            else:
                flags[row] = True
    return flags.base.view(bool)
