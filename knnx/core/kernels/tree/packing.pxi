# Moving rows into the tree's leaves and out again, and setting the boxes.
#
# Uses: base/matrix, metric/terms, tree/extents, tree/nodes, scan/coded/grid, tree/storage,
# scan/exact/boxes, scan/exact/columns, scan/exact/rows, scan/coded/scaled, scan/coded/packing,
# scan/coded/coarse_packing, scan/coded/boxes, tree/dense_regions

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset


cdef inline Py_ssize_t packing_rows(const Storage* tree) noexcept nogil:
    """The rows of scratch that `pack_node` needs: an extent, a block, and its coarse codes."""
    return 2 + CODE_BLOCK * tree.coded + CODE_BLOCK // 4 * tree.has_coarse


cdef RowCounts pack_node(
    Storage* tree, const Matrix* source, Py_ssize_t number, double* extent, double* scratch
) noexcept nogil:
    """Pack the node's leaves, set `extent` to theirs, and count their rows in dense blocks."""
    cdef const Node* node = tree.shape.nodes + number
    cdef double* leaf_extent = scratch
    cdef const Leaf* leaf
    cdef RowCounts counts = RowCounts(0, 0)
    cdef Py_ssize_t child
    # Boxes that no child fills are still read, and padding columns must leave no gap.
    if tree.coded:
        memset(tree.code_boxes + number * code_box_bytes(tree), 0, code_box_bytes(tree))
    else:
        memset(boxes_of(tree, number), 0, box_cells(tree) * sizeof(double))
    empty_extent(extent, tree.n_columns)
    for child in range(node.count):
        if node.children[child] >= 0:
            continue
        leaf = tree.shape.leaves + ~node.children[child]
        if ~node.children[child] + 1 < tree.shape.n_leaves:
            prefetch_rows(source, tree.order + leaf[1].start, leaf[1].size)
        empty_extent(leaf_extent, tree.n_columns)
        pack_leaf(tree, source, leaf, leaf_extent, &counts, scratch + 2 * tree.n_columns)
        set_box(tree, number, child, extent, leaf_extent)
    return counts


cdef void link_node(
    Storage* tree, Py_ssize_t number, double* extents, RowCounts* counts
) noexcept nogil:
    """Give the node the boxes of the nodes below it. Both arrays have an entry for each node."""
    cdef const Node* node = tree.shape.nodes + number
    cdef Py_ssize_t width = 2 * tree.n_columns, child, below
    for child in range(node.count):
        below = node.children[child]
        if below >= 0:
            set_box(tree, number, child, extents + number * width, extents + below * width)
            counts[number].n_rows += counts[below].n_rows
            counts[number].n_dense += counts[below].n_dense


cdef void add_exact_boxes(
    Storage* tree, Py_ssize_t number, const double* extents, double* leaf_extent
) noexcept nogil:
    """For a node of a coded tree, once all are packed and linked."""
    cdef const Node* node = tree.shape.nodes + number
    cdef Py_ssize_t child, below
    memset(boxes_of(tree, number), 0, box_cells(tree) * sizeof(double))
    for child in range(node.count):
        below = node.children[child]
        if below >= 0:
            pack_exact_box(tree, number, child, extents + below * 2 * tree.n_columns)
        else:
            empty_extent(leaf_extent, tree.n_columns)
            extend_by_stored_rows(leaf_extent, tree, tree.shape.leaves + ~below)
            pack_exact_box(tree, number, child, leaf_extent)


cdef void extend_by_stored_rows(
    double* extent, const Storage* tree, const Leaf* leaf
) noexcept nogil:
    cdef Py_ssize_t n_columns = tree.n_columns, position
    for position in range(leaf.start, leaf.start + leaf.size):
        extend_by_cells(extent, n_columns, &tree.rows, stored_row(tree, position), n_columns)


cdef inline void pack_leaf(
    Storage* tree, const Matrix* source, const Leaf* leaf, double* extent, RowCounts* counts,
    double* scratch,
) noexcept nogil:
    cdef const int32_t* numbers = tree.order + leaf.start
    cdef Py_ssize_t n_columns = tree.n_columns, first = 0, count
    if tree.columns != NULL:
        pack_column_leaf(tree, source, leaf, extent)
        return
    # The further rows of a leaf of equal rows; other leaves have none.
    copy_rows(tree, source, leaf.start + leaf.size, leaf.size * (leaf.copies - 1))
    if not tree.coded:
        copy_rows(tree, source, leaf.start, leaf.size)
        extend_by_stored_rows(extent, tree, leaf)
        return
    while first < leaf.size:
        count = min(CODE_BLOCK, leaf.size - first)
        copy_rows(tree, source, leaf.start + first, count)  # which leaves them in the cache
        read_columns(source, numbers + first, count, scratch, CODE_BLOCK)
        extend_by_columns(extent, n_columns, scratch, CODE_BLOCK, count)
        if is_scaled(&tree.codes.grid):
            encode_scaled_block(&tree.codes, scratch, count, leaf.slot + first)
        elif tree.formula.term == SQUARE:
            encode_block(<Square*>NULL, &tree.codes, scratch, count, leaf.slot + first)
        elif tree.formula.term == ABSOLUTE:
            encode_block(<Absolute*>NULL, &tree.codes, scratch, count, leaf.slot + first)
        elif tree.formula.term == LARGEST:
            encode_block(<Largest*>NULL, &tree.codes, scratch, count, leaf.slot + first)
        else:
            encode_block(<Product*>NULL, &tree.codes, scratch, count, leaf.slot + first)
        counts.n_rows += count
        counts.n_dense += count * is_dense_block(tree, scratch, count, leaf.slot + first)
        if tree.has_coarse:
            encode_coarse_block(
                &tree.coarse, scratch, count, leaf.slot + first,
                <uint8_t*>(scratch + CODE_BLOCK * n_columns),
            )
        first += CODE_BLOCK


cdef void set_box(
    Storage* tree, Py_ssize_t node, Py_ssize_t child, double* extent, const double* child_extent
) noexcept nogil:
    """Give the child its box, and extend its parent's extent by it."""
    if tree.coded:
        pack_coded_box(tree, node, child, child_extent)
    else:
        pack_exact_box(tree, node, child, child_extent)
    extend_by_extent(extent, child_extent, tree.n_columns)


cdef void unpack_rows(const Storage* tree, Py_ssize_t start, const Matrix* target) noexcept nogil:
    """Fill `target` with the rows from position `start` on, as they are stored."""
    cdef const Leaf* leaf = leaf_at(&tree.shape, start)
    cdef const double* cells
    cdef char* row
    cdef Py_ssize_t position, column
    for position in range(start, start + target.n_rows):
        row = row_address(target, position - start)
        if tree.columns == NULL:
            memcpy(row, row_address(&tree.rows, stored_number(tree, position)), row_bytes(target))
            continue
        leaf += position == leaf.start + leaf.size * leaf.copies
        cells = leaf_columns(tree, leaf) + min(position - leaf.start, leaf.size - 1)
        for column in range(tree.n_columns):
            (<double*>row)[column] = cells[column * leaf_stride(leaf)]
