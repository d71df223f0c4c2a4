# Rows in blocks, as Python sees them.
#
# Uses: base/numbers, base/memory, base/checkpoint, base/matrix, collect/neighbors,
# collect/collector, scan/blocks/storage, scan/blocks/keys, scan/blocks/packing,
# scan/blocks/search, api/searcher

cimport cython
from cpython.ref cimport PyObject
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from numpy import empty, ones


@cython.final
cdef class BoxedBlocks(Searcher):
    """A copy of row-major rows, read-only once built. `checkpoint` is called now and then.

    Unless `searchable`, the rows are not sorted and get no boxes, which `fill_keys` does without.
    """
    cdef Blocks blocks
    cdef Memory memory
    cdef const double[::1] weights

    def __init__(self, array, term, weights, checkpoint, bint searchable=True):
        cdef Matrix rows = view_of(array)
        cdef Blocks* blocks = &self.blocks
        cdef Checkpoint progress = Checkpoint(<PyObject*>checkpoint, 0, 0)
        cdef Py_ssize_t block
        self.memory = Memory()
        self.weights = ones(rows.n_columns) if weights is None else weights
        blocks.term, blocks.weights = SCAN_TERMS[term], &self.weights[0]
        blocks.n_columns, blocks.n_words = rows.n_columns, ceil_divide(rows.n_columns, 64)
        self.make_room_for_rows(rows.n_rows)
        if searchable:
            self.sort_rows(&rows, progress)
        with nogil:
            for block in range(ceil_divide(rows.n_rows, BLOCK)):
                pack_block(blocks, &rows, block)
                add_work(&progress, PACKING_WORK * BLOCK * rows.n_columns)
        while searchable and blocks.levels[blocks.n_levels - 1].n_entries > BLOCK:
            self.add_level(&progress)

    cdef make_room_for_rows(self, Py_ssize_t n_rows):
        cdef Blocks* blocks = &self.blocks
        cdef double* cells = self.take_blocks(n_rows, blocks.n_columns)
        cdef int32_t row
        blocks.levels[0], blocks.n_levels = Level(cells, cells, n_rows), 1
        blocks.numbers = <int32_t*>self.memory.take(n_rows * sizeof(int32_t))
        for row in range(n_rows):
            blocks.numbers[row] = row
        if blocks.term == BRAY_CURTIS:
            blocks.norms = self.take_blocks(n_rows, 1)
        elif blocks.term == NAN_EUCLIDEAN:
            blocks.present = <uint64_t*>self.memory.take(n_rows * blocks.n_words * sizeof(uint64_t))

    cdef double* take_blocks(self, Py_ssize_t n_entries, Py_ssize_t width) except NULL:
        """The last block is read whole, so its unused entries are set to 0."""
        cdef Py_ssize_t n_cells = round_up(n_entries, BLOCK) * width
        cdef double* cells = <double*>self.memory.take(n_cells * sizeof(double))
        memset(cells + n_cells - BLOCK * width, 0, BLOCK * width * sizeof(double))
        return cells

    cdef sort_rows(self, const Matrix* rows, Checkpoint checkpoint):
        cdef Memory scratch = Memory()
        cdef Neighbor* items = <Neighbor*>scratch.take(rows.n_rows * sizeof(Neighbor))
        cdef double* spreads = <double*>scratch.take(rows.n_columns * sizeof(double))
        cdef double* buffers = <double*>scratch.take(2 * rows.n_columns * sizeof(double))
        cdef Sorting sorting = Sorting(&self.blocks, rows, spreads, buffers, checkpoint)
        cdef int32_t at
        with nogil:
            for at in range(rows.n_rows):
                items[at] = Neighbor(0, at, 0)
            sort_into_blocks(&sorting, items, rows.n_rows)
            for at in range(rows.n_rows):
                self.blocks.numbers[at] = items[at].row

    cdef add_level(self, Checkpoint* checkpoint):
        cdef Blocks* blocks = &self.blocks
        cdef Py_ssize_t level = blocks.n_levels, entry
        cdef Py_ssize_t n_boxes = ceil_divide(blocks.levels[level - 1].n_entries, BLOCK)
        cdef double* lows = self.take_blocks(n_boxes, blocks.n_columns)
        blocks.levels[level] = Level(lows, self.take_blocks(n_boxes, blocks.n_columns), n_boxes)
        blocks.n_levels += 1
        with nogil:
            for entry in range(n_boxes):
                set_box(blocks, level, entry)
                add_work(checkpoint, PACKING_WORK * BLOCK * blocks.n_columns)

    @property
    def nbytes(self):
        return self.memory.nbytes

    def rows(self, checkpoint):
        """A float64 copy of the rows, in the order in which they came."""
        cdef const Blocks* blocks = &self.blocks
        cdef double[:, ::1] rows = empty((blocks.levels[0].n_entries, blocks.n_columns))
        cdef Checkpoint progress = Checkpoint(<PyObject*>checkpoint, 0, 0)
        cdef const double* cells
        cdef Py_ssize_t entry, column
        with nogil:
            for entry in range(rows.shape[0]):
                cells = blocks.levels[0].lows + block_start(blocks, entry // BLOCK) + entry % BLOCK
                for column in range(blocks.n_columns):
                    rows[blocks.numbers[entry], column] = cells[column * BLOCK]
                add_work(&progress, PACKING_WORK * blocks.n_columns)
        return rows.base

    def scratch_bytes(self, Py_ssize_t n_queries, Py_ssize_t k):
        query_bytes = self.blocks.n_columns * sizeof(double)
        return Searcher.scratch_bytes(self, n_queries, k) + n_queries * query_bytes

    def nanoseconds_per_query(self, Py_ssize_t k):
        """A rough guess, good enough to tell whether threads are worth waking."""
        return 500 + 40 * k + self.blocks.levels[0].n_entries * self.blocks.n_columns / 10.0

    def fill_keys(self, const double[:, ::1] queries, double[:, :] keys):
        """Every key to the rows, in their stored order. Each row of `keys` is contiguous."""
        cdef const Blocks* blocks = &self.blocks
        cdef Memory scratch = Memory()
        cdef uint64_t* present = <uint64_t*>scratch.take(blocks.n_words * sizeof(uint64_t))
        cdef Py_ssize_t n_whole = blocks.levels[0].n_entries // BLOCK, block, at
        cdef Py_ssize_t n_left = blocks.levels[0].n_entries % BLOCK
        cdef double last_keys[BLOCK]
        cdef BlockQuery query
        with nogil:
            for at in range(queries.shape[0]):
                query = read_query(blocks, &queries[at, 0], present)
                for block in range(n_whole):
                    row_keys(blocks, &query, block, INFINITY, &keys[at, block * BLOCK])
                if n_left:
                    row_keys(blocks, &query, n_whole, INFINITY, last_keys)
                    memcpy(&keys[at, n_whole * BLOCK], last_keys, n_left * sizeof(double))


cdef size_t lay_out_group(Group* group, uint64_t** present, char* cursor) noexcept nogil:
    group.visits = <Visit*>carve(&cursor, group.blocks.n_levels * sizeof(Visit))
    present[0] = <uint64_t*>carve(&cursor, GROUP * group.blocks.n_words * sizeof(uint64_t))
    return <size_t>cursor


cdef int scan_batch(Collector* collector, BoxedBlocks boxed, queries) except -1:
    cdef const double[:, ::1] cells = queries
    cdef const Blocks* blocks = &boxed.blocks
    cdef Group group
    cdef uint64_t* present
    group.blocks, group.first = blocks, 0
    cdef char* scratch = allocate_scratch(lay_out_group(&group, &present, NULL))
    lay_out_group(&group, &present, aligned(scratch))
    cdef Visit* top = group.visits + blocks.n_levels - 1
    cdef int32_t place
    try:
        with nogil:
            while group.first < cells.shape[0]:
                top.n_active = min(cells.shape[0] - group.first, GROUP)
                for place in range(top.n_active):
                    top.active[place] = place
                    group.queries[place] = read_query(
                        blocks, &cells[group.first + place, 0], present + place * blocks.n_words
                    )
                search_block(collector, &group, blocks.n_levels - 1, 0)
                group.first += GROUP
    finally:
        free(scratch)
    return 0
