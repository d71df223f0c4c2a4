# Verification: exact sums for rows that a filter could not rule out, from the stored rows.
#
# Uses: base/checkpoint, base/matrix, metric/terms, metric/formula, metric/sums, collect/collector,
# tree/nodes, tree/storage, scan/exact/state

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from knnx.core.simd cimport LANES


cdef void copy_leaf_rows(Storage* tree, const Matrix* source, const Leaf* leaf) noexcept nogil:
    cdef Py_ssize_t position
    for position in range(leaf.start, leaf.start + leaf.size * leaf.copies):
        memcpy(
            row_address(&tree.rows, position), row_address(source, tree.order[position]),
            row_bytes(source),
        )


cdef void read_stored_rows(
    const Storage* tree, const int32_t* positions, Py_ssize_t count, Row* rows
) noexcept nogil:
    """The last one repeats to fill the vector."""
    cdef Py_ssize_t at
    for at in range(count):
        rows[at] = stored_row(tree, positions[at])
    for at in range(count, LANES):
        rows[at] = rows[count - 1]


cdef int verify_rows(
    Term* term, Collector* collector, ExactScan* scan, int32_t query, const int32_t* positions,
    Py_ssize_t count, Py_ssize_t copies,
) except -1 nogil:
    """Offer 1 to LANES rows."""
    cdef const Storage* tree = scan.tree
    cdef Row rows[LANES]
    cdef double sums[LANES]
    cdef const double* cells = NULL
    cdef Py_ssize_t at
    read_stored_rows(tree, positions, count, rows)
    sum_rows(term, query_at(scan, query), &tree.rows, rows, tree.formula.weights, sums)
    for at in range(count):
        if sums[at] <= scan.limits[query]:
            if not key_follows_sum(&tree.formula):
                cells = read_cells(&tree.rows, rows[at], 0, tree.n_columns, scan.row_buffer)
            offer_sum(collector, scan, query, sums[at], cells, 1, positions[at], copies)
    return add_work(&collector.batch.checkpoint, LANES * tree.n_columns)


cdef inline int verify_copies(
    Term* term, Collector* collector, ExactScan* scan, const Leaf* leaf, int32_t query
) except -1 nogil:
    """A leaf of equal rows needs no filter: one sum serves them all."""
    return verify_rows(term, collector, scan, query, &leaf.start, 1, leaf.copies)
