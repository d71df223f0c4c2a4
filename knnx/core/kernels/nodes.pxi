# The tree: the partition's binary cuts, gathered into nodes of up to FANOUT children.

cdef extern from *:
    """
    enum { FANOUT = WORD_LANES > 8 ? WORD_LANES : 8 };  /* a node's boxes fill whole vectors */
    """
    enum:
        FANOUT


cdef struct Leaf:
    int32_t start   # where its row numbers begin in `order`
    int32_t size    # the rows that it stores
    int32_t copies  # the row numbers that each stands for: a run of identical rows stores one
    int64_t slot    # where it begins in storage, which pads leaves to whole vectors


cdef struct Node:
    int32_t count
    int32_t height
    int32_t children[FANOUT]  # a node's number, or ~ a leaf's


cdef struct Shape:
    Node* nodes  # Children come before their parent, so the root is last.
    Leaf* leaves
    Py_ssize_t n_nodes, n_leaves, n_slots
    Py_ssize_t n_placed  # rows
    Py_ssize_t padding


cdef void shape_tree(Shape* shape, const int32_t* runs, Py_ssize_t padding) noexcept nogil:
    """Fill `shape`. While its arrays are NULL, only count."""
    shape.n_nodes = shape.n_leaves = shape.n_slots = shape.n_placed = 0
    shape.padding = padding
    cdef Node root = gather(shape, runs, 0)
    add_node(shape, &root)


cdef Node gather(Shape* shape, const int32_t* runs, int depth) noexcept nogil:
    """The next binary subtree at `depth`, as a node that is still open to more children."""
    cdef Run run
    memcpy(&run, runs + shape.n_placed, sizeof(Run))
    if run.depth == depth:
        if run.size == 0:
            return add_leaf(shape, 1, runs[shape.n_placed + 1])
        return add_leaf(shape, run.size, 1)
    cdef Node left = gather(shape, runs, depth + 1)
    cdef Node right = gather(shape, runs, depth + 1)
    cdef int32_t height = max(left.height, right.height)
    if left.height < height:
        close(shape, &left)
    if right.height < height:
        close(shape, &right)
    if left.count + right.count > FANOUT:
        close(shape, &left)
        close(shape, &right)
        height += 1
    memcpy(left.children + left.count, right.children, right.count * sizeof(int32_t))
    left.count += right.count
    left.height = height
    return left


cdef Node add_leaf(Shape* shape, int32_t size, int32_t copies) noexcept nogil:
    cdef Node node
    if shape.leaves != NULL:
        shape.leaves[shape.n_leaves] = Leaf(shape.n_placed, size, copies, shape.n_slots)
    memset(&node, 0, sizeof(Node))
    node.count = node.height = 1
    node.children[0] = ~shape.n_leaves
    shape.n_leaves += 1
    shape.n_slots += round_up(size, shape.padding)
    shape.n_placed += size * copies
    return node


cdef inline void close(Shape* shape, Node* node) noexcept nogil:
    """Put the node's children behind a single one."""
    if node.count > 1:
        node.children[0] = add_node(shape, node)
        node.count = 1


cdef inline int32_t add_node(Shape* shape, const Node* node) noexcept nogil:
    if shape.nodes != NULL:
        shape.nodes[shape.n_nodes] = node[0]
    shape.n_nodes += 1
    return shape.n_nodes - 1
