# Queries that lie close together, such as training rows in tree order, share the top of the walk.
#
# While the queries' own box touches only one child of a node, they all go there without being
# tested one by one. The gap between two boxes is no wider than that between any query in one and
# any row in the other, and rounding is monotone, so its sum bounds every query's.
#
# Uses: base/numbers, metric/terms, collect/collector, tree/extents, tree/nodes, tree/storage,
# scan/exact/state, scan/exact/boxes, scan/scan, tree/walk

from libc.math cimport NAN
from libc.stdint cimport int32_t, uint64_t

from knnx.core.simd cimport *

cdef enum:
    MIN_GROUP = 64  # queries
    MAX_GROUP_COLUMNS = 8  # With more, boxes overlap too much.


cdef inline bint may_walk_as_group(const Storage* tree, Py_ssize_t n_active) noexcept nogil:
    return n_active >= MIN_GROUP and tree.n_terms <= MAX_GROUP_COLUMNS


cdef int walk_as_group(
    Term* term, Collector* collector, ExactScan* scan, Walk* walk, const int32_t* active,
    Py_ssize_t n_active,
) except -1 nogil:
    cdef Py_ssize_t n_terms = scan.tree.n_terms, at, column
    cdef double extent[2 * MAX_GROUP_COLUMNS]
    cdef const double* query
    empty_extent(extent, n_terms)
    for at in range(n_active):
        query = query_at(scan, active[at])
        for column in range(n_terms):
            extent[column] = min(extent[column], query[column])
            extent[n_terms + column] = max(extent[n_terms + column], query[column])
    return descend_as_group(
        term, collector, scan, walk, scan.tree.shape.n_nodes - 1, extent, active, n_active
    )


cdef int descend_as_group(
    Term* term, Collector* collector, ExactScan* scan, Walk* walk, int32_t number,
    const double* extent, const int32_t* active, Py_ssize_t n_active,
) except -1 nogil:
    cdef const Node* node = scan.tree.shape.nodes + number
    cdef double group_bounds[FANOUT]
    bound_boxes_from_extent(term, scan.tree, number, extent, group_bounds)
    cdef uint64_t touched = children_within(group_bounds, 0) & first_bits(node.count)
    if count_bits(touched) != 1 or node.children[lowest_bit(touched)] < 0:
        return visit(
            term, collector, scan, walk, number, active, n_active, n_nearest(collector) > 0
        )
    cdef Py_ssize_t child = lowest_bit(touched), at
    descend_as_group(term, collector, scan, walk, node.children[child], extent, active, n_active)

    cdef double loosest = scan.limits[active[loosest_query(scan.limits, active, n_active)]]
    if not children_within(group_bounds, loosest) & first_bits(node.count) & ~touched:
        return 0
    cdef double* bounds = <double*>walk.stack
    bound_boxes(term, scan, number, active, n_active, bounds)
    for at in range(n_active):
        bounds[at * FANOUT + child] = NAN  # within no limit, so that no query comes twice
    walk.stack += level_bytes(n_active)
    visit_wanted_children(term, collector, scan, walk, node, active, n_active, bounds)
    walk.stack -= level_bytes(n_active)
    return 0


cdef void bound_boxes_from_extent(
    Term* term, const Storage* tree, Py_ssize_t node, const double* extent, double* bounds
) noexcept nogil:
    cdef const double* box
    cdef Doubles total, below, above
    cdef Py_ssize_t vector, column
    for vector in range(FANOUT // LANES):
        box, total = boxes_of(tree, node) + vector * LANES, splat(0)
        for column in range(tree.n_terms):
            above = subtract(load(box), splat(extent[tree.n_terms + column]))
            below = subtract(splat(extent[column]), load(box + FANOUT))
            total = add_term(
                term, total, maximum(maximum(above, below), splat(0)), tree.formula.weights, column
            )
            box += 2 * FANOUT
        store(bounds + vector * LANES, total)
