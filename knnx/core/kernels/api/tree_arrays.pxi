# A tree as named arrays, and a tree that searches such arrays where they lie, as in a mapped file.
#
# Anyone may have written that file. Whatever a search uses as an index or a size is checked here,
# or computed afresh. The arrays named "bulk" are not read: any values in them are safe to search.
#
# Uses: base/numbers, base/memory, base/addresses, base/matrix, metric/terms, metric/formula,
# metric/sums, tree/splits, tree/nodes, scan/coded/grid, tree/storage, scan/exact/boxes,
# scan/coded/grid_fitting, scan/coded/coarse_packing, scan/coded/boxes, tree/choice, api/tree

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from knnx.core.simd cimport LANES, WORD_LANES

from numpy import array as new_array
from numpy import dtype, empty, uint8, zeros

cdef enum:
    MAX_HEIGHT = 1024  # above the depth that splitting allows; the walk recurses this far


@cython.final
cdef class NamedArrays:
    """Each method either lists one of a tree's arrays here, or takes it from here."""
    cdef dict arrays
    cdef Memory memory  # the tree's
    cdef bint is_taken

    def __init__(self, dict arrays, Memory memory, bint is_taken):
        self.arrays, self.memory, self.is_taken = arrays, memory, is_taken

    cdef void* share(self, str name, const void* cells, kind, Py_ssize_t count) except NULL:
        """The address of the array, which is not copied."""
        if not self.is_taken:
            self.arrays[name] = self.bytes_at(cells, count * dtype(kind).itemsize).view(kind)
            return <void*>cells
        array = self.checked(name, kind, count)
        self.memory.keep(array)
        return address_of(array, array.itemsize)

    cdef double* doubles(self, str name, const double* cells, Py_ssize_t count) except NULL:
        return <double*>self.share(name, cells, "f8", count)

    cdef float* floats(self, str name, const float* cells, Py_ssize_t count) except NULL:
        return <float*>self.share(name, cells, "f4", count)

    cdef int32_t* integers(self, str name, const void* cells, Py_ssize_t count) except NULL:
        return <int32_t*>self.share(name, cells, "i4", count)

    cdef uint8_t* codes(self, str name, const uint8_t* cells, Py_ssize_t count) except NULL:
        return <uint8_t*>self.share(name, cells, "u1", count)

    cdef double number(self, str name, double value) except? -1:
        if not self.is_taken:
            self.arrays[name] = new_array([value])
        return self.checked(name, "f8", 1)[0]

    cdef checked(self, str name, kind, Py_ssize_t count):
        array = self.arrays.get(name)
        if array is None or array.dtype != kind or array.shape != (count,):
            raise ValueError(f'Its layout needs an array "{name}" of {count} {dtype(kind)}.')
        require(array.flags.c_contiguous and array.flags.aligned, name)
        return array

    cdef bytes_at(self, const void* start, Py_ssize_t size):
        """A view of the block of the tree's memory that holds them."""
        cdef Py_ssize_t offset
        for block in self.memory.blocks:
            offset = <size_t>start - <size_t>address_of(block, block.itemsize)
            if 0 <= offset <= block.nbytes - size:
                return block.reshape(-1).view(uint8)[offset:offset + size]
        raise RuntimeError("An array lies outside the tree's memory.")


cdef int require(bint is_valid, str name) except -1:
    if not is_valid:
        raise ValueError(f'In its layout, "{name}" is not valid.')
    return 0


def tree_to_arrays(Tree tree):
    """All but the rows, which the tree must have adopted if it stores them. Empty if it cannot."""
    cdef Storage storage = tree.storage  # a copy, since other threads may be reading
    cdef const Shape* shape = &storage.shape
    cdef Py_ssize_t at
    if shape.n_rows == 0 or storage.rotation != NULL or not (storage.adopted or storage.columns):
        return {}
    cdef int32_t[::1] leaves = empty(2 * shape.n_leaves, "i4")
    for at in range(shape.n_leaves):
        leaves[2 * at], leaves[2 * at + 1] = shape.leaves[at].size, shape.leaves[at].copies
    plan = [PATHS[tree.path], storage.has_coarse, shape.n_nodes, shape.n_leaves]
    arrays = {"plan": new_array(plan, "i8"), "leaves": leaves.base}
    cdef NamedArrays named = NamedArrays(arrays, tree.memory, False)
    share_shape(&storage, named, shape.n_rows + storage.n_zero_rows)
    share_leaves(&storage, named, PATHS[tree.path], count_box_sets(&storage))
    return arrays


def tree_from_arrays(Measure measure, rows, dict arrays):
    """The tree of these row-major rows. It keeps them and the arrays. Raises ValueError."""
    cdef Tree tree = Tree.__new__(Tree)
    cdef Storage* storage = &tree.storage
    cdef Matrix matrix = view_of(rows)
    tree.measure, tree.memory = measure, Memory()
    storage.formula, storage.n_columns = measure.formula, matrix.n_columns
    storage.n_terms = n_summed(&storage.formula, storage.n_columns)
    cdef NamedArrays named = NamedArrays(arrays, tree.memory, True)
    cdef const int64_t[::1] plan = named.checked("plan", "i8", 4)
    require(0 <= plan[1] <= 1 and is_possible(storage, &matrix, plan[0], plan[1]), "plan")
    require(0 < plan[2] <= matrix.n_rows and 0 < plan[3] <= matrix.n_rows, "plan")
    cdef Path path = <Path>plan[0]
    storage.coded, storage.has_coarse = path in (CODED_PATH, FINE_PATH), plan[1]
    storage.shape.n_nodes, storage.shape.n_leaves = plan[2], plan[3]
    place_leaves(storage, named.checked("leaves", "i4", 2 * plan[3]), matrix.n_rows, tree.memory)
    share_shape(storage, named, matrix.n_rows)
    check_order(storage.order, matrix.n_rows)
    check_nodes(storage)
    storage.zero_rows = storage.order + storage.shape.n_rows
    storage.n_zero_rows = matrix.n_rows - storage.shape.n_rows
    storage.shape.height = storage.shape.nodes[storage.shape.n_nodes - 1].height
    tree.stored_type = "f8" if path == EXACT_PATH else rows.dtype
    if path != EXACT_PATH:
        matrix.as_unit_rows = storage.formula.unit_rows
        storage.rows, storage.adopted = matrix, True
        tree.memory.keep(rows)
    if storage.coded:
        shape_codes(storage, FINE_CODES if path == FINE_PATH else GRID_BYTES)
    share_leaves(storage, named, path, count_box_sets(storage))
    return tree


cdef int share_shape(Storage* tree, NamedArrays named, Py_ssize_t n_rows) except -1:
    cdef Py_ssize_t node_words = tree.shape.n_nodes * sizeof(Node) // sizeof(int32_t)
    tree.order = named.integers("order", tree.order, n_rows)
    tree.shape.nodes = <Node*>named.integers("nodes", tree.shape.nodes, node_words)
    tree.largest_magnitude = named.number("largest_magnitude", tree.largest_magnitude)
    return 0


cdef int share_leaves(Storage* tree, NamedArrays named, Path path, Py_ssize_t n_box_sets) except -1:
    """A new array of `Storage` gets a line here."""
    cdef Py_ssize_t n_columns = tree.n_columns, n_rows = tree.rows.n_rows, count
    if n_box_sets > 0:
        tree.boxes = named.doubles("bulk.boxes", tree.boxes, n_box_sets * box_cells(tree))
    if n_box_sets > 0 and (path != EXACT_PATH or can_filter_columns(tree)):
        tree.float_origins = named.doubles("float_origins", tree.float_origins, n_columns)
        tree.float_scales = named.doubles("float_scales", tree.float_scales, n_columns)
        tree.float_factor = named.number("float_factor", tree.float_factor)
    if path == EXACT_PATH:
        count = tree.shape.n_slots * n_columns + TILE * LANES
        tree.columns = named.doubles("bulk.columns", tree.columns, count)
    elif stores_lengths(&tree.rows):
        tree.rows.lengths = named.doubles("bulk.lengths", tree.rows.lengths, n_rows)
    if tree.coded:
        count = tree.shape.n_nodes * code_box_bytes(tree)
        tree.code_boxes = named.codes("bulk.code_boxes", tree.code_boxes, count)
        share_ranks(&tree.codes.grid, named, n_columns)
        share_codes(&tree.codes, named, "codes.")
    if tree.has_coarse:
        share_ranks(&tree.coarse.grid, named, n_columns)
        share_codes(&tree.coarse, named, "coarse.")
    return 0


cdef int share_ranks(Grid* grid, NamedArrays named, Py_ssize_t n_columns) except -1:
    """What a tree's two grids have in common."""
    cdef Py_ssize_t rank
    grid.columns = named.integers("columns", grid.columns, grid.width)
    grid.lows = named.doubles("lows", grid.lows, grid.width)
    grid.highs = named.doubles("highs", grid.highs, grid.width)
    for rank in range(grid.width):
        require(0 <= grid.columns[rank] < n_columns, "columns")
    return 0


cdef int share_codes(Codes* codes, NamedArrays named, str name) except -1:
    cdef Grid* grid = &codes.grid
    cdef Py_ssize_t width = grid.width, n_slots = codes.n_slots
    grid.origins = named.doubles(name + "origins", grid.origins, width)
    grid.scales = named.doubles(name + "scales", grid.scales, width)
    grid.centres = named.doubles(name + "centres", grid.centres, width)
    grid.centre_codes = named.codes(name + "centre_codes", grid.centre_codes, width)
    grid.steps_per_unit = named.number(name + "steps_per_unit", grid.steps_per_unit)
    name = "bulk." + name
    codes.blocks = named.codes(name + "blocks", codes.blocks, n_slots * codes.slot_bytes)
    codes.errors = named.floats(name + "errors", codes.errors, n_slots)
    if grid.by_products:
        codes.offsets = named.floats(name + "offsets", codes.offsets, grid.n_stages * n_slots)
    if is_scaled(grid):
        codes.scales = named.floats(name + "scales", codes.scales, grid.n_stages * n_slots)
    return 0


cdef void shape_codes(Storage* tree, CodeKind kind) noexcept:
    """Give the codes the sizes that a fit gives them."""
    shape_grid(&tree.codes.grid, tree.formula.term, tree.n_columns, kind)
    set_even_stages(&tree.codes.grid, tree.formula.term, tree.n_columns)
    tree.codes.n_slots, tree.codes.slot_bytes = tree.shape.n_slots, code_slot_bytes(tree)
    if tree.has_coarse:
        shape_coarse_grid(&tree.coarse.grid, &tree.codes.grid)
        tree.coarse.n_slots = tree.shape.n_slots
        tree.coarse.slot_bytes = tree.coarse.grid.width // 2


cdef bint is_possible(
    const Storage* tree, const Matrix* rows, int64_t path, bint has_coarse
) noexcept:
    """Whether the kernels can search these rows on this path."""
    if has_coarse and not (path == CODED_PATH and wants_coarse_codes(tree, rows, True)):
        return False
    if path == FLOAT32_PATH:
        return can_filter_by_floats(tree)
    if path == FINE_PATH:
        return can_code_finely(tree) or can_code(tree) and tree.formula.term == SQUARE
    return path == EXACT_PATH or (path == CODED_PATH and can_code(tree))


cdef int place_leaves(
    Storage* tree, const int32_t[::1] sizes, Py_ssize_t n_rows, Memory memory
) except -1:
    """`sizes` has each leaf's size and copies in turn."""
    cdef Shape* shape = &tree.shape
    cdef Py_ssize_t at, size, copies
    shape.leaves = <Leaf*>memory.take(shape.n_leaves * sizeof(Leaf))
    shape.padding = WORD_LANES if tree.coded else LANES
    for at in range(shape.n_leaves):
        size, copies = sizes[2 * at], sizes[2 * at + 1]
        require(0 < size <= 2 * LEAF_SIZE and (copies == 1 or (copies > 1 and size == 1)), "leaves")
        shape.leaves[at] = Leaf(shape.n_rows, size, copies, shape.n_slots)
        shape.n_slots += round_up(size, shape.padding)
        shape.n_rows += size * copies
        require(shape.n_rows <= n_rows, "leaves")
    return require(shape.n_rows == n_rows or tree.formula.unit_rows, "leaves")


cdef int check_order(const int32_t* order, Py_ssize_t n_rows) except -1:
    """It must list each row once."""
    cdef uint8_t[::1] is_listed = zeros(n_rows, uint8)
    cdef Py_ssize_t at
    for at in range(n_rows):
        require(0 <= order[at] < n_rows and not is_listed[order[at]], "order")
        is_listed[order[at]] = True
    return 0


cdef int check_nodes(const Storage* tree) except -1:
    """They must form one tree over the leaves, in their order, whose heights bound its depth."""
    cdef const Shape* shape = &tree.shape
    cdef Py_ssize_t n_leaves = 0
    check_subtree(tree, shape.n_nodes - 1, MAX_HEIGHT, not tree.coded, &n_leaves)
    return require(n_leaves == shape.n_leaves, "nodes")


cdef int check_subtree(
    const Storage* tree, Py_ssize_t number, Py_ssize_t max_height, bint needs_boxes,
    Py_ssize_t* n_leaves,
) except -1:
    """`n_leaves` counts those that have been met. Below float64 boxes, every node has them."""
    cdef const Node* node = tree.shape.nodes + number
    cdef Py_ssize_t at, child
    require(0 < node.count <= FANOUT and 0 < node.height <= max_height, "nodes")
    require(-1 + needs_boxes <= node.boxes < tree.shape.n_nodes, "nodes")
    for at in range(node.count):
        child = node.children[at]
        require(child < number if child >= 0 else ~child == n_leaves[0], "nodes")
        if child >= 0:
            check_subtree(tree, child, node.height - 1, node.boxes >= 0, n_leaves)
        else:
            n_leaves[0] += 1
    return 0


cdef Py_ssize_t count_box_sets(const Storage* tree) noexcept:
    cdef Py_ssize_t count = 0, number
    for number in range(tree.shape.n_nodes):
        count = max(count, <Py_ssize_t>tree.shape.nodes[number].boxes + 1)
    return count
