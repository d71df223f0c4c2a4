# The cosine distance's exception: a zero row is at exactly 1 from every row, itself included.
#
# Such training rows stay out of the tree, and such queries stay out of the walk.
#
# Uses: base/checkpoint, collect/collector, tree/storage

from libc.stdint cimport int32_t


cdef inline bint is_zero_row(const double* cells, Py_ssize_t n_columns) noexcept nogil:
    cdef Py_ssize_t column
    for column in range(n_columns):
        if cells[column] != 0:
            return False
    return True


cdef int answer_zero_query(
    Collector* collector, const Storage* tree, int32_t query
) except -1 nogil:
    cdef int32_t row = 0
    for row in range(tree.shape.n_rows + tree.n_zero_rows):
        if is_allowed(collector, row) and not offer(collector, query, 1, row):
            break
    return add_work(&collector.batch.checkpoint, row)


cdef inline int offer_zero_rows(
    Collector* collector, const Storage* tree, int32_t query, Py_ssize_t first
) except -1 nogil:
    return offer_copies(collector, query, 1, tree.zero_rows + first, tree.n_zero_rows - first)
