# The fitted tree, as Python sees it.
#
# Uses: base/numbers, base/memory, base/matrix, metric/terms, metric/formula, metric/sums,
# tree/splits, tree/nodes, scan/coded/grid, tree/storage, tree/scope, scan/float32/bounds,
# scan/exact/boxes, scan/coded/packing, scan/coded/coarse_packing, scan/coded/rotated,
# scan/coded/boxes, tree/choice, tree/dense_regions, tree/packing, tree/search, api/searcher,
# api/partition, api/axes

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from knnx.core.simd cimport LANES, WORD_LANES, Doubles

from numpy import empty, zeros

cdef enum:
    # Unit rows of this many bytes store their lengths. Shorter ones recompute them, to save memory.
    MIN_BYTES_FOR_LENGTH = 512


@cython.final
cdef class Tree(Searcher):
    """To build one: construct it, `pack` every node on any threads, then `link`. After that it
    never changes. Its queries are row-major float64 arrays."""
    cdef Storage storage
    cdef Measure measure
    cdef Memory memory
    cdef object stored_type
    cdef object axes, lender  # What a rotated tree keeps alive
    # Only until `link`
    cdef Partition partition
    cdef double[:, ::1] node_extents
    cdef Memory build_memory
    cdef RowCounts* node_counts

    def __init__(self, Partition partition, path, bint may_adopt, Axes axes=None):
        """`path` forces one of `PATHS`, where the rows allow it; None chooses.

        With `may_adopt`, nobody else holds the rows, so they need not be copied. With `axes`, the
        rows are its coordinates, the path is "coded", and `borrow_rows` must follow.
        """
        cdef Storage* tree = &self.storage
        cdef const Matrix* rows = &partition.matrix
        cdef Py_ssize_t n_rows = partition.n_in_tree
        self.partition, self.measure, self.memory = partition, partition.measure, Memory()
        self.memory.keep(partition.order.base)
        tree.formula, tree.n_columns = self.measure.formula, rows.n_columns
        tree.n_terms = n_summed(&tree.formula, tree.n_columns)
        partition.join_bands()
        tree.largest_magnitude = partition.largest_magnitude()
        tree.order = &partition.order[0]
        tree.zero_rows, tree.n_zero_rows = tree.order + n_rows, rows.n_rows - n_rows
        cdef Path chosen = PATHS[path]
        cdef bint is_forced = chosen not in (ANY_PATH, IN_PLACE)
        if axes is None:
            chosen = choose_path(tree, rows, n_rows, partition.bands, chosen, self.memory)
        else:
            self.axes, tree.rotation = axes, &axes.rotation
            fit_rotated_grid(
                &tree.codes.grid, partition.bands, axes.stage_stops, axes.n_fine, self.memory
            )
        cdef bint by_rows = chosen != EXACT_PATH
        tree.coded = chosen in (CODED_PATH, FINE_PATH)
        tree.has_coarse = chosen == CODED_PATH and wants_coarse_codes(tree, rows, is_forced)
        if tree.has_coarse:
            fit_coarse_grid(&tree.coarse.grid, &tree.codes.grid, rows, self.memory)
        self.stored_type = partition.array.dtype if by_rows else "f8"
        if n_rows > 0:
            self.allocate(by_rows, may_adopt)

    cdef allocate(self, bint by_rows, bint may_adopt):
        cdef Storage* tree = &self.storage
        cdef Shape* shape = &tree.shape
        cdef const int32_t[:, ::1] runs = self.partition.all_runs()
        self.build_memory = Memory()
        cdef Node* nodes = <Node*>self.build_memory.take(len(runs) * sizeof(Node))
        shape.nodes, shape.leaves = nodes, <Leaf*>self.memory.take(len(runs) * sizeof(Leaf))
        shape_tree(shape, <const Run*>&runs[0, 0], WORD_LANES if tree.coded else LANES)
        shape.nodes = <Node*>self.memory.take(shape.n_nodes * sizeof(Node))
        memcpy(shape.nodes, nodes, shape.n_nodes * sizeof(Node))
        if by_rows:
            tree.rows, tree.adopted = self.partition.matrix, may_adopt
            if may_adopt:
                self.memory.keep(self.partition.array)
            if not stores_lengths(&tree.rows):
                tree.rows.lengths = NULL
            elif may_adopt:
                self.memory.keep(self.partition.lengths.base)
            else:
                tree.rows.lengths = <double*>self.memory.take(shape.n_rows * sizeof(double))
        if not tree.coded and (by_rows or can_filter_columns(tree)):
            fit_float_scales(tree, &self.partition.matrix, self.memory)
        # One block for all the arrays: malloc reuses one large freed block in the next fit, but
        # gives several smaller ones back to the system.
        cdef char* block = <char*>self.memory.take(lay_out_storage(tree, by_rows, NULL))
        lay_out_storage(tree, by_rows, block)
        if not by_rows:  # No leaf fills the end, and a saved tree must hold no stray memory.
            memset(tree.columns + shape.n_slots * tree.n_columns, 0, TILE * sizeof(Doubles))
        self.node_extents = empty((shape.n_nodes, 2 * tree.n_columns))
        self.node_counts = <RowCounts*>self.build_memory.take(shape.n_nodes * sizeof(RowCounts))

    @property
    def n_nodes(self):
        return self.storage.shape.n_nodes

    @property
    def n_in_tree(self):
        """All the rows but the zero rows of the cosine distance, which come last."""
        return self.storage.shape.n_rows

    def leaf_start(self, Py_ssize_t position):
        return leaf_at(&self.storage.shape, position).start

    @property
    def path(self):
        if self.storage.coded:
            return "fine" if self.storage.codes.grid.kind == FINE_CODES else "coded"
        return "exact" if self.storage.rows.cells == NULL else "float32"

    @property
    def has_dense_regions(self):
        return self.storage.coded and self.storage.boxes != NULL

    @property
    def nbytes(self):
        return self.memory.nbytes

    def pack(self, Py_ssize_t first, Py_ssize_t last):
        """Copy in the leaves of nodes `first` up to `last`."""
        cdef Storage* tree = &self.storage
        cdef const Matrix* source = &self.partition.matrix
        cdef double[::1] scratch = empty(packing_rows(tree) * tree.n_columns)
        cdef Py_ssize_t node
        with nogil:
            for node in range(first, last):
                self.node_counts[node] = pack_node(
                    tree, source, node, &self.node_extents[node, 0], &scratch[0]
                )

    def link(self):
        """Give each node the boxes of the nodes below it."""
        cdef Storage* tree = &self.storage
        cdef Py_ssize_t node
        for node in range(tree.shape.n_nodes):
            link_node(tree, node, &self.node_extents[0, 0], self.node_counts)
        if tree.coded:
            self.box_dense_regions(mark_dense_regions(&tree.shape, self.node_counts))
        self.partition = self.node_extents = self.build_memory = None
        self.node_counts = NULL

    cdef box_dense_regions(self, Py_ssize_t n_marked):
        cdef Storage* tree = &self.storage
        cdef Py_ssize_t node
        if n_marked == 0:
            return
        cdef double[::1] leaf_extent = empty(2 * tree.n_columns)
        tree.boxes = <double*>self.memory.take(n_marked * box_cells(tree) * sizeof(double))
        fit_float_scales(tree, &self.partition.matrix, self.memory)
        for node in range(tree.shape.n_nodes):
            if tree.shape.nodes[node].boxes >= 0:
                PyErr_CheckSignals()
                with nogil:
                    add_exact_boxes(tree, node, &self.node_extents[0, 0], &leaf_extent[0])

    def stored_rows(self, Py_ssize_t start, Py_ssize_t stop):
        """A copy of the training rows `order[start:stop]`, as they are stored."""
        rows = zeros((stop - start, self.storage.n_columns), self.stored_type)
        cdef Matrix target = view_of(rows)
        target.n_rows = min(stop, self.storage.shape.n_rows) - start  # Zero rows are not stored.
        with nogil:
            if target.n_rows > 0:
                unpack_rows(&self.storage, start, &target)
        return rows

    def scratch_bytes(self, Py_ssize_t n_queries, Py_ssize_t k):
        cdef TreeSearch search
        return (
            Searcher.scratch_bytes(self, n_queries, k)
            + lay_out_search(&search, &self.storage, WHOLE_TREE, n_queries, k, NULL)
            + n_queries * self.storage.n_columns * sizeof(double)
        )

    def nanoseconds_per_query(self, Py_ssize_t k):
        """A rough guess, good enough to tell whether threads are worth waking."""
        cdef double cells = self.storage.shape.n_slots * self.storage.n_columns
        return 200 + 40 * (k + self.storage.n_columns) + (cells / 200 if self.storage.coded else 0)


cdef inline bint stores_lengths(const Matrix* rows) noexcept nogil:
    return rows.as_unit_rows and row_bytes(rows) >= MIN_BYTES_FOR_LENGTH


cdef inline Py_ssize_t code_slot_bytes(const Storage* tree) noexcept nogil:
    cdef Py_ssize_t n_codes = round_up(tree.n_columns, facts_of(tree.formula.term).codes_per_step)
    return code_bytes(&tree.codes.grid, n_codes)


cdef size_t lay_out_storage(Storage* tree, bint by_rows, char* cursor) noexcept nogil:
    """Point the tree's arrays at `cursor` and on, and return where they end."""
    cdef Py_ssize_t n_slots = tree.shape.n_slots, n_nodes = tree.shape.n_nodes
    if tree.has_coarse:
        lay_out_codes(&tree.coarse, n_slots, tree.coarse.grid.width // 2, &cursor)
    if tree.coded:
        lay_out_codes(&tree.codes, n_slots, code_slot_bytes(tree), &cursor)
        tree.code_boxes = <uint8_t*>carve(&cursor, n_nodes * code_box_bytes(tree))
    else:
        tree.boxes = <double*>carve(&cursor, n_nodes * box_cells(tree) * sizeof(double))
    if not by_rows:
        # The last leaf's last tile runs on past its rows.
        tree.columns = <double*>carve(
            &cursor, (n_slots * tree.n_columns + TILE * LANES) * sizeof(double)
        )
    elif not tree.adopted:
        tree.rows.cells = <char*>carve(&cursor, tree.shape.n_rows * row_bytes(&tree.rows))
    return <size_t>cursor
