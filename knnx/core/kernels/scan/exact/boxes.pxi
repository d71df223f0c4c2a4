# A node's boxes in float64: for each child, the lowest and highest value of each column.
#
# Uses: metric/terms, tree/nodes, tree/storage, scan/exact/state

from knnx.core.simd cimport *


cdef inline Py_ssize_t box_cells(const Storage* tree) noexcept nogil:
    return tree.n_terms * 2 * FANOUT


cdef inline double* boxes_of(const Storage* tree, Py_ssize_t node) noexcept nogil:
    return tree.boxes + tree.shape.nodes[node].boxes * box_cells(tree)


cdef void pack_exact_box(
    Storage* tree, Py_ssize_t node, Py_ssize_t child, const double* extent
) noexcept nogil:
    cdef double* box = boxes_of(tree, node) + child
    cdef Py_ssize_t column
    for column in range(tree.n_terms):
        box[2 * column * FANOUT] = extent[column]
        box[(2 * column + 1) * FANOUT] = extent[tree.n_columns + column]


cdef inline void bound_exact_boxes(
    Term* term, const ExactScan* scan, Py_ssize_t node, Py_ssize_t query, double* bounds
) noexcept nogil:
    """For each child, at most the sum of any row in it."""
    # The box's nearest point differs from the query, in each column, by no more than any row in
    # it does. Rounding is monotone and the order of terms is the same, so its sum is no larger.
    # Likewise, no row's product in a column is above the higher of the two ends' products.
    cdef const double* box = boxes_of(scan.tree, node)
    cdef const double* weights = scan.tree.formula.weights
    cdef const double* values = query_at(scan, query)
    cdef Doubles totals[FANOUT]  # An array size cannot be a quotient; the rest go unused.
    cdef Doubles value, low, high, combined
    cdef Py_ssize_t column, vector
    for vector in range(FANOUT // LANES):
        totals[vector] = splat(0)
    for column in range(scan.tree.n_terms):
        value = splat(values[column])
        for vector in range(FANOUT // LANES):
            low, high = load(box + vector * LANES), load(box + FANOUT + vector * LANES)
            if Term is Product:
                combined = maximum(multiply(value, low), multiply(value, high))
            else:
                combined = subtract(value, minimum(maximum(value, low), high))
            totals[vector] = add_term(term, totals[vector], combined, weights, column)
        box += 2 * FANOUT
    for vector in range(FANOUT // LANES):
        store(bounds + vector * LANES, totals[vector])
