# Several answers to the same queries, each from other rows, merged into one.


def merge_parts(double[:, :, ::1] keys, Py_ssize_t[:, :, ::1] indices):
    """Both are (part, query, k). The first part ends up with the k best of all."""
    cdef Py_ssize_t k = keys.shape[2], part, query
    with nogil:
        for part in range(1, keys.shape[0]):
            for query in range(keys.shape[1]):
                merge_into(
                    &keys[0, query, 0], &indices[0, query, 0], &keys[part, query, 0],
                    &indices[part, query, 0], k,
                )


cdef void merge_into(
    double* keys, Py_ssize_t* rows, const double* other_keys, const Py_ssize_t* other_rows,
    Py_ssize_t k,
) noexcept nogil:
    """Count how many of the k best each list has, then merge in place from the back."""
    cdef Py_ssize_t n_own = 0, n_other = 0, place
    while n_own + n_other < k:
        if comes_first(other_keys[n_other], other_rows[n_other], keys[n_own], rows[n_own]):
            n_other += 1
        else:
            n_own += 1
    while n_other > 0:
        place = n_own + n_other - 1
        if n_own > 0 and comes_first(
            other_keys[n_other - 1], other_rows[n_other - 1], keys[n_own - 1], rows[n_own - 1]
        ):
            n_own -= 1
            keys[place], rows[place] = keys[n_own], rows[n_own]
        else:
            n_other -= 1
            keys[place], rows[place] = other_keys[n_other], other_rows[n_other]


cdef inline bint comes_first(
    double key, Py_ssize_t row, double other_key, Py_ssize_t other_row
) noexcept nogil:
    return key < other_key or (key == other_key and row < other_row)
