# The fitted tree, as Python sees it.

cdef enum:
    CELLS_BETWEEN_CHECKS = 1 << 21  # for Ctrl-C, while rows are copied out


@cython.final
cdef class Tree:
    """Build: construct, `pack` every node (on any threads), then `link`. After that, read-only."""
    cdef Store store
    cdef Measure measure
    cdef Memory memory
    # Only until `link`
    cdef Partition partition
    cdef double[:, ::1] node_extents

    def __init__(self, Partition partition, Measure measure, coded, bint may_adopt):
        cdef Store* tree = &self.store
        self.partition = partition
        self.measure = measure
        self.memory = partition.lasting_memory
        tree.formula = measure.formula
        tree.n_columns = partition.rows.n_columns
        tree.order = partition.order
        if coded is not False and can_code(tree):
            fit_grid(&tree.grid, &tree.formula, partition, self.memory)
            tree.coded = coded or codes_pay(tree, partition)
        tree.adopted = may_adopt and tree.coded
        if tree.adopted:
            self.memory.keep(partition.array)
        self.add_shape(WORD_LANES if tree.coded else LANES)
        # One block: an allocator keeps it for the next fit, where it would return several.
        self.place_storage(<char*>self.memory.take(self.place_storage(NULL)))
        self.node_extents = empty((tree.shape.n_nodes, 2 * tree.n_columns))

    cdef add_shape(self, Py_ssize_t padding):
        cdef Shape* shape = &self.store.shape
        shape_tree(shape, self.partition.spare, padding)
        shape.nodes = <Node*>self.memory.take(shape.n_nodes * sizeof(Node))
        shape.leaves = <Leaf*>self.memory.take(shape.n_leaves * sizeof(Leaf))
        shape_tree(shape, self.partition.spare, padding)

    cdef size_t place_storage(self, char* cursor):
        """Lay the arrays out from `cursor` on, and return where they end."""
        cdef Store* tree = &self.store
        cdef Py_ssize_t n_slots = tree.shape.n_slots, n_cells
        if not tree.coded:
            # The last leaf's last tile runs on past its rows.
            n_cells = n_slots * tree.n_columns + TILE * LANES
            tree.columns = <double*>carve(&cursor, n_cells * sizeof(double))
            tree.boxes = <double*>carve(&cursor, tree.shape.n_nodes * box_bytes(tree))
            return <size_t>cursor
        tree.rows = self.partition.rows
        tree.code_bytes = round_up(tree.n_columns, 8 if tree.formula.term == ABSOLUTE else 4)
        cdef Py_ssize_t n_offsets = tree.grid.n_stages if tree.formula.term == SQUARE else 0
        tree.codes = <uint8_t*>carve(&cursor, n_slots * tree.code_bytes)
        tree.errors = <float*>carve(&cursor, n_slots * sizeof(float))
        tree.offsets = <float*>carve(&cursor, n_offsets * n_slots * sizeof(float))
        tree.code_boxes = <uint8_t*>carve(&cursor, tree.shape.n_nodes * code_box_bytes(tree))
        if not tree.adopted:
            tree.rows.cells = <char*>carve(&cursor, tree.rows.n_rows * row_bytes(tree.rows))
        return <size_t>cursor

    @property
    def n_nodes(self):
        return self.store.shape.n_nodes

    @property
    def coded(self):
        return self.store.coded

    @property
    def nbytes(self):
        return self.memory.nbytes

    def pack(self, Py_ssize_t first, Py_ssize_t last):
        """Copy in the leaves of nodes `first` up to `last`."""
        cdef double[::1] scratch = empty((2 + CODE_BLOCK * self.store.coded) * self.store.n_columns)
        cdef Rows source = self.partition.rows
        cdef Py_ssize_t node
        with nogil:
            for node in range(first, last):
                pack_node(&self.store, source, node, &self.node_extents[node, 0], &scratch[0])

    def link(self):
        """Give each node the boxes of the nodes below it."""
        cdef Store* tree = &self.store
        cdef Py_ssize_t node, child, below
        for node in range(tree.shape.n_nodes):
            for child in range(tree.shape.nodes[node].count):
                below = tree.shape.nodes[node].children[child]
                if below >= 0:
                    set_box(
                        tree, node, child, &self.node_extents[node, 0],
                        &self.node_extents[below, 0],
                    )
        self.partition = self.node_extents = None

    def rows(self):
        """A copy of the training rows, as they came."""
        cdef const Store* tree = &self.store
        rows = empty((tree.shape.n_placed, tree.n_columns), "f4" if tree.rows.narrow else "f8")
        cdef Rows target = view_of(rows)
        cdef Py_ssize_t height = CELLS_BETWEEN_CHECKS // tree.n_columns + LEAF_SIZE, leaf
        # Leaves scatter their rows, so the first few would fault in every page at one go.
        for start in range(0, len(rows), height):
            rows[start:start + height, 0] = 0
            PyErr_CheckSignals()
        with nogil:
            for leaf in range(tree.shape.n_leaves):
                unpack_leaf(tree, tree.shape.leaves + leaf, target)
                if (leaf + 1) % (height // LEAF_SIZE) == 0:
                    with gil:
                        PyErr_CheckSignals()
        return rows

    def scratch_bytes(self, Py_ssize_t n_queries, Py_ssize_t k):
        cdef Search search = new_search(&self.store, n_queries, k)
        cdef char* stack
        return lay_out(&search, NULL, &stack) + n_queries * self.store.n_columns * sizeof(double)

    def nanoseconds_per_query(self, Py_ssize_t k):
        """A rough guess, good enough to tell whether threads are worth waking."""
        cdef double cells = self.store.shape.n_slots * self.store.n_columns
        return 200 + 40 * (k + self.store.n_columns) + (cells / 200 if self.store.coded else 0)

    def nearest(
        self, const double[:, ::1] queries, double[:, ::1] keys, Py_ssize_t[:, ::1] indices,
        checkpoint,
    ):
        """Fill in the nearest rows. `checkpoint` is called now and then, and may raise.

        Raises FloatingPointError if a query or a neighbour's key is not finite.
        """
        cdef Search search = new_search(&self.store, queries.shape[0], keys.shape[1])
        cdef char* stack
        cdef char* memory = allocate(&search, &stack)
        search.queries = &queries[0, 0]
        search.checkpoint = <PyObject*>checkpoint
        try:
            with nogil:
                run(&search, INFINITY, stack)
                if not write_nearest(&search, &keys[0, 0], &indices[0, 0]):
                    raise FloatingPointError
        finally:
            free(memory)

    def within(
        self, const double[:, ::1] queries, double max_key, Py_ssize_t[::1] counts,
        Py_ssize_t max_found, checkpoint,
    ):
        """The keys and indices of the rows with a key up to `max_key`; `counts` for each query.

        Raises as `nearest` does, and OverflowError past `max_found` rows.
        """
        cdef Search search = new_search(&self.store, queries.shape[0], 0)
        cdef char* stack
        cdef char* memory = allocate(&search, &stack)
        search.max_found = max_found
        search.queries = &queries[0, 0]
        search.checkpoint = <PyObject*>checkpoint
        try:
            with nogil:
                run(&search, max_key, stack)
            return radius_arrays(&search, &counts[0])
        finally:
            free(memory)
            free(search.found)


cdef tuple radius_arrays(Search* search, Py_ssize_t* counts):
    # One spare place, so that each array has a first element to point at.
    cdef double[::1] keys = empty(search.n_found + 1)
    cdef Py_ssize_t[::1] indices = empty(search.n_found + 1, intp)
    cdef Memory memory = Memory()
    cdef Neighbor* grouped = <Neighbor*>memory.take(search.n_found * sizeof(Neighbor))
    with nogil:
        write_within(search, grouped, &keys[0], &indices[0], counts)
        if not all_finite(&keys[0], search.n_found):
            raise FloatingPointError
    return keys.base[:search.n_found], indices.base[:search.n_found]
