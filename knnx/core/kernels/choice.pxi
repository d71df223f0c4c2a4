# Which path will be faster on these rows. Either gives the same bits.

cdef bint can_code(const Store* tree) noexcept nogil:
    return tree.formula.term != DIFFERENT and LANES <= tree.n_columns <= MAX_CODED_COLUMNS


cdef bint codes_pay(const Store* tree, Partition partition) noexcept:
    return tree.n_columns > 9
