# The inverted index, as Python builds and searches it.
#
# Uses: base/numbers, base/memory, collect/collector, scan/sparse/rows, scan/sparse/keys,
# scan/sparse/columns, scan/sparse/postings, scan/sparse/search, api/searcher

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free

from numpy import int64, zeros

cdef enum:
    ASSUMED_QUERY_CELLS = 1024  # More would make the batches of sparse queries too small.


@cython.final
cdef class InvertedIndex(Searcher):
    """To build one, call `count` on each band, `allocate`, `post` on each band, and `finish`.

    Different bands may go to different threads. `origin` is one row, and
    `slot_columns` is None or lists every column in use.
    """
    cdef Index index
    cdef Memory memory
    cdef tuple parts
    cdef int64_t[:, ::1] cursors
    cdef Py_ssize_t band_tiles

    def __init__(
        self, SparseRows rows, SparseMeasure measure, SparseRows origin,
        const int32_t[::1] slot_columns, Py_ssize_t n_bands,
    ):
        cdef Index* index = &self.index
        self.memory = Memory()
        self.parts = rows, measure, origin, slot_columns
        index.rows = rows.matrix
        index.formula = index.key_formula = measure.formula
        index.origin = read_row(&origin.matrix, 0, False)
        if index.origin.count and index.formula.kind == COSINE:
            index.formula = SparseFormula(SQUARE, NULL, 2, True)
        index.n_slots = rows.matrix.n_columns
        if slot_columns is not None:
            index.slot_columns = &slot_columns[0]
            index.n_slots = len(slot_columns)
        index.n_tiles = ceil_divide(rows.matrix.n_rows, TILE_ROWS)
        self.band_tiles = ceil_divide(index.n_tiles, n_bands)
        self.cursors = zeros((n_bands, index.n_slots), int64)

    def count(self, Py_ssize_t band):
        cdef Memory scratch = Memory()
        cdef RowBuffers buffers = self.row_buffers(scratch)
        cdef Py_ssize_t start = min(band * self.band_tiles * TILE_ROWS, self.index.rows.n_rows)
        cdef Py_ssize_t stop = min(start + self.band_tiles * TILE_ROWS, self.index.rows.n_rows)
        with nogil:
            count_cells(&self.index, start, stop, &self.cursors[band, 0], buffers)

    def allocate(self):
        cdef Index* index = &self.index
        cdef Py_ssize_t n_places = index.n_tiles * TILE_ROWS
        index.heads = <int64_t*>self.memory.take(index.n_slots * sizeof(int64_t))
        cdef Py_ssize_t n_postings = place_lists(index, &self.cursors[0, 0], len(self.cursors))
        index.postings = <Posting*>self.memory.take(n_postings * sizeof(Posting))
        index.dense_lengths = <float*>self.memory.take(index.n_tiles * sizeof(float))
        index.dense = <float*>self.memory.take(index.n_dense * n_places * sizeof(float))
        index.sizes = <double*>self.memory.take(n_places * sizeof(double))
        index.float_sizes = <float*>self.memory.take(n_places * sizeof(float))
        index.min_sizes = <double*>self.memory.take(index.n_tiles * sizeof(double))

    def post(self, Py_ssize_t band):
        cdef Memory scratch = Memory()
        cdef RowBuffers buffers = self.row_buffers(scratch)
        cdef Py_ssize_t first = band * self.band_tiles, tile
        with nogil:
            for tile in range(first, min(first + self.band_tiles, self.index.n_tiles)):
                post_tile(&self.index, tile, &self.cursors[band, 0], buffers)

    def finish(self):
        finish_index(&self.index, &self.cursors[len(self.cursors) - 1, 0])
        self.cursors = None

    cdef RowBuffers row_buffers(self, Memory scratch) except *:
        cdef RowBuffers buffers
        cdef char* cursor = NULL
        lay_out_row(&buffers, &self.index, self.index.rows.longest, &cursor)
        cursor = <char*>scratch.take(<size_t>cursor)
        lay_out_row(&buffers, &self.index, self.index.rows.longest, &cursor)
        return buffers

    @property
    def nbytes(self):
        """Without the rows themselves."""
        return self.memory.nbytes

    def scratch_bytes(self, Py_ssize_t n_queries, Py_ssize_t k):
        """Each batch is compressed into a copy, whose rows may be dense."""
        cdef Py_ssize_t n_cells = n_queries * min(self.index.rows.n_columns, ASSUMED_QUERY_CELLS)
        return Searcher.scratch_bytes(self, n_queries, k) + n_cells * sizeof(Entry)

    def nanoseconds_per_query(self, Py_ssize_t k):
        cdef const SparseMatrix* rows = &self.index.rows
        return 1000 + 100 * k + rows.starts[rows.n_rows] // 100


cdef int search_batch(Collector* collector, Searcher searcher, queries) except -1:
    cdef const Index* index = &(<InvertedIndex>searcher).index
    cdef const SparseMatrix* matrix = &(<SparseRows?>queries).matrix
    cdef Py_ssize_t k = n_nearest(collector)
    cdef Scratch scratch
    cdef char* memory = allocate_scratch(lay_out_scratch(&scratch, index, matrix, k, NULL))
    try:
        with nogil:
            lay_out_scratch(&scratch, index, matrix, k, aligned(memory))
            search_queries(collector, index, matrix, &scratch)
    finally:
        free(memory)
    return 0
