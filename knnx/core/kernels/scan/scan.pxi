# The scan interface: all that the walk knows of how boxes and leaves are stored.
#
# Uses: metric/terms, collect/collector, tree/nodes, tree/scope, scan/exact/state, scan/exact/boxes,
# scan/exact/columns, scan/float32/columns, scan/float32/rows, scan/coded/state, scan/coded/rotated,
# scan/coded/bounds, scan/coded/boxes, scan/coded/candidates, scan/coded/filter

from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

ctypedef fused Scan:
    ExactScan
    CodedScan


cdef inline const double* box_limits(Scan* scan) noexcept nogil:
    """For each query, no wanted row is in a box whose bound is above this."""
    if Scan is ExactScan:
        return scan.limits
    else:
        return scan.box_limits


cdef inline const Scope* scope_of(Scan* scan) noexcept nogil:
    if Scan is ExactScan:
        return &scan.scope
    else:
        return &scan.exact.scope


cdef inline double rows_box_limit(Term* term, Scan* scan, int32_t child) noexcept nogil:
    """With a graph: no row in this child wants a query whose bound on its box is above this."""
    cdef double radius
    if Scan is ExactScan:
        return scan.loosest_limits[child]
    else:
        radius = radius_of(term, &scan.tree.codes.grid, scan.exact.loosest_limits[child])
        if scan.tree.rotation != NULL:
            radius += pair_error(scan.tree, scan.tree.rotation.row_error)
        return coded_box_limit(term, radius, 0)


cdef void bound_boxes(
    Term* term, Scan* scan, Py_ssize_t node, const int32_t* active, Py_ssize_t n_active,
    double* bounds,
) noexcept nogil:
    """FANOUT bounds for each active query."""
    cdef Py_ssize_t at
    for at in range(n_active):
        if Scan is ExactScan:
            bound_exact_boxes(term, scan, node, active[at], bounds + at * FANOUT)
        elif Term is Product:  # Boxes of long rows bound a product too loosely to help.
            memset(bounds + at * FANOUT, 0, FANOUT * sizeof(double))
        else:
            bound_coded_boxes(term, scan, node, active[at], bounds + at * FANOUT)


cdef inline int scan_leaf(
    Term* term, Collector* collector, Scan* scan, const Leaf* leaf, const int32_t* active,
    Py_ssize_t n_active, bint first_descent,
) except -1 nogil:
    if Scan is CodedScan:
        return scan_coded_leaf(term, collector, scan, leaf, active, n_active)
    elif Term is Product:
        return scan_column_leaf(term, collector, scan, leaf, active, n_active)
    elif scan.tree.columns == NULL:
        return scan_float_leaf(term, collector, scan, leaf, active, n_active)
    elif not first_descent and leaf.copies == 1 and filtering_pays(scan, n_active):
        return filter_column_leaf(term, collector, scan, leaf, active, n_active)
    else:
        return scan_column_leaf(term, collector, scan, leaf, active, n_active)


cdef inline void note_first_leaf(
    Scan* scan, const int32_t* active, Py_ssize_t n_active
) noexcept nogil:
    """These queries have ended their first descent in one leaf."""
    if Scan is CodedScan:
        memcpy(scan.query_order + scan.n_ordered, active, n_active * sizeof(int32_t))
        scan.n_ordered += n_active


cdef inline void tighten_box_limit(
    Term* term, Collector* collector, Scan* scan, int32_t query
) noexcept nogil:
    """For a large k, limits lag behind the rows that have been seen. Bring them up to date."""
    if Scan is ExactScan:
        tighten_exact_limit(collector, scan, query)
    elif scan.uses_upper_bounds:
        prune_candidates_early(term, scan, query, n_nearest(collector))
