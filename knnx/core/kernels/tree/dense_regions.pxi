# Regions where rows lie so close together that they share their codes, such as a tight cluster.
#
# Codes rule out nothing there. The subtree of such a region gets float64 boxes too, and a search
# goes through it on the float32 path.
#
# Uses: metric/terms, tree/nodes, scan/coded/grid, tree/storage

from libc.stdint cimport int32_t

# Rows of one leaf that are closer than this many errors of a code cannot be told apart by codes.
cdef const double DENSE_DISTANCE = 2.5


cdef struct RowCounts:
    int32_t n_rows, n_dense  # below a node: all, and those in dense blocks


cdef bint is_dense_block(
    const Storage* tree, const double* columns, Py_ssize_t count, Py_ssize_t slot
) noexcept nogil:
    """For a block that was just encoded. Two of three pairs decide, so a stray row does not."""
    cdef Py_ssize_t n_close = 0, pair, row
    if count < 6 or tree.rotation != NULL or not facts_of(tree.formula.term).only_grows:
        return False
    for pair in range(3):
        row = pair * (count // 6)
        n_close += are_within(
            tree, columns + row, columns + row + count // 2,
            DENSE_DISTANCE * min(tree.codes.errors[slot + row], tree.codes.grid.top),
        )
    return n_close >= 2


cdef bint are_within(
    const Storage* tree, const double* row, const double* other, double distance
) noexcept nogil:
    """For two rows of a block, and a distance in grid steps."""
    cdef const Grid* grid = &tree.codes.grid
    cdef TermName term = tree.formula.term
    cdef double limit = sum_at(term, distance), total = 0
    cdef Py_ssize_t rank, at
    for rank in range(tree.n_columns):
        at = grid.columns[rank] * CODE_BLOCK
        total = add_gap(term, total, (row[at] - other[at]) * grid.scales[rank])
        if total > limit:
            return False
    return True


cdef Py_ssize_t mark_dense_regions(Shape* shape, const RowCounts* counts) noexcept nogil:
    """Number the float64 boxes of each node that is mostly dense, and of all the nodes below it.

    Mostly is over three quarters of the rows: in a mixed node, codes still serve the others.
    Returns how many nodes that is.
    """
    cdef Py_ssize_t n_marked = 0, number, child
    cdef Node* node
    for number in range(shape.n_nodes):
        shape.nodes[number].boxes = -1
    for number in range(shape.n_nodes - 1, -1, -1):  # parents first
        node = shape.nodes + number
        if node.boxes < 0 and counts[number].n_dense <= counts[number].n_rows // 4 * 3 + 3:
            continue
        node.boxes = n_marked
        n_marked += 1
        for child in range(node.count):
            if node.children[child] >= 0:
                shape.nodes[node.children[child]].boxes = 0  # It gets its number in its turn.
    return n_marked
