# Moving rows into the tree and out again, on either path.

cdef inline Py_ssize_t box_bytes(const Store* tree) noexcept nogil:
    return tree.n_columns * 2 * FANOUT * sizeof(double)


cdef void pack_node(
    Store* tree, Rows source, Py_ssize_t number, double* extent, double* scratch
) noexcept nogil:
    """Pack the node's leaves, and set `extent` to theirs."""
    cdef const Node* node = tree.shape.nodes + number
    cdef double* spare = scratch + 2 * tree.n_columns
    cdef const Leaf* leaf
    cdef Py_ssize_t child
    # Boxes that no child fills are still read, and padding columns must leave no gap.
    if tree.coded:
        memset(tree.code_boxes + number * code_box_bytes(tree), 0, code_box_bytes(tree))
    else:
        memset(<char*>tree.boxes + number * box_bytes(tree), 0, box_bytes(tree))
    empty_extent(extent, tree.n_columns)
    for child in range(node.count):
        if node.children[child] >= 0:
            continue
        leaf = tree.shape.leaves + ~node.children[child]
        if ~node.children[child] + 1 < tree.shape.n_leaves:
            prefetch_rows(source, tree.order + leaf[1].start, leaf[1].size)
        if not tree.coded:
            pack_exact_leaf(tree, source, leaf, scratch)
        elif tree.formula.term == SQUARE:
            pack_coded_leaf(<Square*>NULL, tree, source, leaf, scratch, spare)
        elif tree.formula.term == ABSOLUTE:
            pack_coded_leaf(<Absolute*>NULL, tree, source, leaf, scratch, spare)
        else:
            pack_coded_leaf(<Largest*>NULL, tree, source, leaf, scratch, spare)
        set_box(tree, number, child, extent, scratch)


cdef void set_box(
    Store* tree, Py_ssize_t node, Py_ssize_t child, double* extent, const double* child_extent
) noexcept nogil:
    if tree.coded:
        pack_coded_box(tree, node, child, child_extent)
    else:
        pack_exact_box(tree, node, child, child_extent)
    widen(extent, child_extent, tree.n_columns)


cdef void unpack_leaf(const Store* tree, const Leaf* leaf, Rows target) noexcept nogil:
    cdef Py_ssize_t stride = round_up(leaf.size, LANES), at, stored, column
    cdef const double* columns
    cdef char* row
    for at in range(leaf.size * leaf.copies):
        row = row_address(target, tree.order[leaf.start + at])
        stored = min(at, leaf.size - 1)
        if tree.coded:
            memcpy(row, stored_row(tree, leaf.start + stored), row_bytes(target))
        else:
            columns = tree.columns + leaf.slot * tree.n_columns
            for column in range(tree.n_columns):
                (<double*>row)[column] = columns[column * stride + stored]
