# A tree's own rows as its queries, and the graph that a self-join builds from them.
#
# Uses: base/memory, base/addresses, base/cells, base/matrix, metric/keys, collect/first_limit,
# collect/collector, tree/storage, tree/graph, tree/scope, tree/packing, tree/search, api/tree

cimport cython
from cpython.pyport cimport PY_SSIZE_T_MAX
from cpython.pythread cimport PyThread_allocate_lock, PyThread_free_lock
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from numpy import zeros


@cython.final
cdef class SharedGraph:
    """Every row's nearest rows so far, in the arrays of an answer. Any threads may improve it."""
    cdef Graph graph
    cdef object owners

    def __cinit__(self, Tree tree, keys, indices):
        cdef double[::1] limits = zeros(tree.storage.shape.n_rows + MAX_BLOCK)
        cdef Graph* graph = &self.graph
        cdef Py_ssize_t at
        self.owners = tree, keys, indices, limits
        graph.tree, graph.k, graph.limits = &tree.storage, keys.shape[1], &limits[0]
        graph.keys, graph.indices = doubles_of(keys), indices_of(indices)
        for at in range(N_LOCKS):
            graph.locks[at] = PyThread_allocate_lock()
            if graph.locks[at] == NULL:
                raise MemoryError("No memory is left for the search.")
        with nogil:
            for at in range(graph.tree.shape.n_rows):
                graph.limits[at] = sum_limit(
                    &graph.tree.formula, graph.keys[(graph.tree.order[at] + 1) * graph.k - 1]
                )

    def __dealloc__(self):
        cdef Py_ssize_t at
        for at in range(N_LOCKS):
            if self.graph.locks[at] != NULL:
                PyThread_free_lock(self.graph.locks[at])

    def merge(self, Py_ssize_t start, const double[:, ::1] keys, const Py_ssize_t[:, ::1] indices):
        """Take in an answer for the rows from this position on."""
        cdef Py_ssize_t at
        with nogil:
            for at in range(keys.shape[0]):
                add_edges(&self.graph, start + at, &keys[at, 0], &indices[at, 0], keys.shape[1])


@cython.final
cdef class OwnRows:
    """In place of a batch of queries: the tree's rows at positions `start` up to `stop`.

    They are compared with the leaves that hold positions `first` up to `last`. With a `graph`,
    they begin with the neighbours that it has for them, and are offered to those leaves' rows.
    """
    cdef Scope scope
    cdef Py_ssize_t n_rows
    cdef SharedGraph shared

    def __init__(
        self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t first=0,
        Py_ssize_t last=PY_SSIZE_T_MAX, SharedGraph graph=None,
    ):
        self.scope, self.n_rows = Scope(start, first, last, False, NULL), stop - start
        if graph is not None:
            self.shared, self.scope.graph = graph, &graph.graph

    def __len__(self):
        return self.n_rows


cdef int search_own_rows(Collector* collector, const Storage* tree, Scope scope) except -1 nogil:
    cdef Py_ssize_t n_queries = collector.batch.n_queries
    cdef char* scratch = allocate_scratch(n_queries * tree.n_columns * sizeof(double))
    try:
        read_own_rows(tree, scope.first_position, n_queries, <double*>aligned(scratch))
        return search_tree(collector, tree, <double*>aligned(scratch), scope)
    finally:
        free(scratch)


cdef void read_own_rows(
    const Storage* tree, Py_ssize_t start, Py_ssize_t count, double* queries
) noexcept nogil:
    cdef Py_ssize_t n_columns = tree.n_columns, at
    cdef Py_ssize_t n_stored = min(max(tree.shape.n_rows - start, 0), count)  # Zero rows are not.
    cdef Matrix target = Matrix(
        <char*>queries, FLOAT64, sizeof(double), n_stored, n_columns, False, NULL
    )
    cdef const double* cells
    memset(row_address(&target, n_stored), 0, (count - n_stored) * row_bytes(&target))
    if tree.columns != NULL:
        unpack_rows(tree, start, &target)
        return
    for at in range(n_stored):
        cells = read_cells(&tree.rows, stored_row(tree, start + at), 0, n_columns, queries)
        if cells != queries:
            memcpy(queries, cells, row_bytes(&target))
        queries += n_columns
