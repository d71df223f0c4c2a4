# The tree's shape: the binary splits, gathered into nodes of up to FANOUT children.
#
# Uses: base/numbers, tree/splits

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset


cdef extern from *:
    """
    enum { FANOUT = WORD_LANES > 8 ? WORD_LANES : 8 };  /* a node's boxes fill whole vectors */
    """
    enum:
        FANOUT


cdef struct Leaf:
    int32_t start   # where its row numbers begin in `order`
    int32_t size    # the rows that it stores
    int32_t copies  # the row numbers that each stands for: a run of equal rows stores one
    int64_t slot    # where it begins in storage, which pads leaves to whole vectors


cdef struct Node:
    int32_t count
    int32_t height
    int32_t boxes  # the number of its set of float64 boxes, or -1 if it has only coded ones
    int32_t children[FANOUT]  # a node's number, or ~ a leaf's


cdef struct Shape:
    Node* nodes  # Children come before their parent, so the root is last.
    Leaf* leaves  # from left to right
    Py_ssize_t n_nodes, n_leaves, n_slots, n_rows, height
    Py_ssize_t padding  # A leaf's slots are a multiple of this.


cdef void shape_tree(Shape* shape, const Run* runs, Py_ssize_t padding) noexcept nogil:
    """Fill `shape`, whose arrays each have room for as many items as there are runs."""
    shape.n_nodes = shape.n_leaves = shape.n_slots = shape.n_rows = 0
    shape.padding = padding
    cdef Node root = gather_subtree(shape, runs, 0)
    add_node(shape, &root)
    shape.height = root.height


cdef Node gather_subtree(Shape* shape, const Run* runs, int depth) noexcept nogil:
    """The next binary subtree at `depth`, as a node that is still open to more children."""
    if runs[shape.n_leaves].depth == depth:
        return add_leaf(shape, runs[shape.n_leaves])
    cdef Node left = gather_subtree(shape, runs, depth + 1)
    cdef Node right = gather_subtree(shape, runs, depth + 1)
    cdef int32_t height = max(left.height, right.height)
    if left.height < height:
        close_node(shape, &left)
    if right.height < height:
        close_node(shape, &right)
    if left.count + right.count > FANOUT:
        close_node(shape, &left)
        close_node(shape, &right)
        height += 1
    memcpy(left.children + left.count, right.children, right.count * sizeof(int32_t))
    left.count += right.count
    left.height = height
    return left


cdef Node add_leaf(Shape* shape, Run run) noexcept nogil:
    cdef Node node
    shape.leaves[shape.n_leaves] = Leaf(shape.n_rows, run.size, run.copies, shape.n_slots)
    memset(&node, 0, sizeof(Node))
    node.count = node.height = 1
    node.children[0] = ~shape.n_leaves
    shape.n_leaves += 1
    shape.n_slots += round_up(run.size, shape.padding)
    shape.n_rows += run.size * run.copies
    return node


cdef inline void close_node(Shape* shape, Node* node) noexcept nogil:
    """Put the node's children behind a single one."""
    if node.count > 1:
        node.children[0] = add_node(shape, node)
        node.count = 1


cdef inline int32_t add_node(Shape* shape, const Node* node) noexcept nogil:
    shape.nodes[shape.n_nodes] = node[0]
    shape.nodes[shape.n_nodes].boxes = shape.n_nodes
    shape.n_nodes += 1
    return shape.n_nodes - 1


cdef const Leaf* leaf_at(const Shape* shape, Py_ssize_t position) noexcept nogil:
    """The leaf that holds this position, by bisection."""
    cdef Py_ssize_t low = 0, high = shape.n_leaves, middle
    while high - low > 1:
        middle = (low + high) // 2
        if shape.leaves[middle].start <= position:
            low = middle
        else:
            high = middle
    return shape.leaves + low
