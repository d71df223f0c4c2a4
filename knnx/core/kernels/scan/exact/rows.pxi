# Verification: exact sums for rows that a filter could not rule out, from the stored rows.
#
# Uses: base/numbers, base/checkpoint, base/matrix, metric/terms, metric/formula, metric/sums,
# collect/collector, tree/nodes, tree/storage, tree/graph, scan/exact/state

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from knnx.core.simd cimport LANES


cdef void copy_rows(
    Storage* tree, const Matrix* source, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    """Store the rows of some positions, unless the tree has adopted the source."""
    cdef Py_ssize_t position
    for position in range(start, start + (0 if tree.adopted else count)):
        memcpy(
            row_address(&tree.rows, position), row_address(source, tree.order[position]),
            row_bytes(source),
        )
        if tree.rows.lengths != NULL:
            tree.rows.lengths[position] = source.lengths[tree.order[position]]


cdef void read_stored_rows(
    const Storage* tree, const int32_t* positions, Py_ssize_t count, Row* rows
) noexcept nogil:
    """The last one repeats to fill the vector."""
    cdef Py_ssize_t at
    for at in range(count):
        rows[at] = stored_row(tree, positions[at])
    for at in range(count, round_up(count, LANES)):
        rows[at] = rows[count - 1]


cdef int verify_rows(
    Term* term, Collector* collector, ExactScan* scan, int32_t query, const int32_t* positions,
    Py_ssize_t count, Py_ssize_t copies,
) except -1 nogil:
    """Offer 1 to MAX_VERIFIED rows."""
    cdef const Storage* tree = scan.tree
    cdef Row rows[MAX_VERIFIED]
    cdef double sums[MAX_VERIFIED]
    cdef const double* cells = NULL
    cdef Py_ssize_t n_vectors = ceil_divide(count, LANES), at
    read_stored_rows(tree, positions, count, rows)
    for at in range(count if scan.scope.graph != NULL else 0):
        prefetch_edges(scan.scope.graph, positions[at])
    sum_rows(term, query_at(scan, query), &tree.rows, rows, n_vectors, tree.formula.weights, sums)
    for at in range(count):
        if sums[at] <= scan.limits[query] or row_wants(scan, positions[at], sums[at]):
            if not key_follows_sum(&tree.formula):
                cells = read_cells(&tree.rows, rows[at], 0, tree.n_columns, scan.row_buffer)
            offer_sum(collector, scan, query, sums[at], cells, 1, positions[at], copies)
    return add_work(&collector.batch.checkpoint, n_vectors * LANES * tree.n_columns)


cdef inline int verify_copies(
    Term* term, Collector* collector, ExactScan* scan, const Leaf* leaf, int32_t query
) except -1 nogil:
    """A leaf of equal rows needs no filter: one sum serves them all."""
    return verify_rows(term, collector, scan, query, &leaf.start, 1, leaf.copies)
