# Regions where rows lie so close together that they share their codes, such as a tight cluster.
#
# Codes rule out nothing there. The subtree of such a region gets float64 boxes too, and a search
# goes through it on the float32 path.
#
# Uses: base/numbers, metric/terms, tree/nodes, scan/coded/grid, tree/storage

from libc.math cimport sqrt
from libc.stdint cimport int32_t

cdef enum:
    # A leaf is blurred if its diagonal is shorter than this many errors of a code. Its rows' near
    # neighbours are then about as far away as the error of two codes.
    BLURRED_DIAGONAL = 6


cdef struct RowCounts:
    int32_t n_rows, n_blurred


cdef inline void add_counts(RowCounts* total, RowCounts part) noexcept nogil:
    total.n_rows += part.n_rows
    total.n_blurred += part.n_blurred


cdef RowCounts count_leaf(
    const Storage* tree, const Leaf* leaf, const double* extent
) noexcept nogil:
    cdef const Grid* grid = &tree.codes.grid
    cdef const float* errors = tree.codes.errors + leaf.slot
    cdef double diagonal = 0, side
    cdef Py_ssize_t rank, column
    if leaf.copies > 1 or tree.formula.term == PRODUCT:
        return RowCounts(0, 0)
    for rank in range(tree.n_columns):
        column = grid.columns[rank]
        side = (extent[tree.n_columns + column] - extent[column]) * grid.scales[rank]
        if tree.formula.term == LARGEST:
            diagonal = max(diagonal, side)
        else:
            diagonal += side * side if tree.formula.term == SQUARE else side
    diagonal = sqrt(diagonal) if tree.formula.term == SQUARE else diagonal
    cdef double error = median_of_three(errors[0], errors[leaf.size // 2], errors[leaf.size - 1])
    return RowCounts(leaf.size, leaf.size if diagonal < BLURRED_DIAGONAL * error else 0)


cdef Py_ssize_t mark_dense_regions(Shape* shape, const RowCounts* counts) noexcept nogil:
    """Number the float64 boxes of each node that is mostly blurred, and of all the nodes below it.

    Returns how many nodes that is.
    """
    cdef Py_ssize_t n_marked = 0, number, child
    cdef Node* node
    for number in range(shape.n_nodes):
        shape.nodes[number].boxes = -1
    for number in range(shape.n_nodes - 1, -1, -1):  # parents first
        node = shape.nodes + number
        if node.boxes < 0 and counts[number].n_blurred <= counts[number].n_rows // 4 * 3 + 3:
            continue
        node.boxes = n_marked
        n_marked += 1
        for child in range(node.count):
            if node.children[child] >= 0:
                shape.nodes[node.children[child]].boxes = 0  # It gets its number in its turn.
    return n_marked
