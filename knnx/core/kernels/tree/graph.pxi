# Every row's nearest rows so far, which the threads of a self-join share.
#
# A query that is compared with a row is offered to that row too, so the row need not compare them
# again. The lists end up with the k best of all offers, in whatever order those come.
#
# Lists are changed under a lock. Limits are read without one: they only fall, so a stale one costs
# time and never an answer.
#
# Uses: base/numbers, base/memory, metric/keys, collect/collector, tree/nodes, tree/storage

from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_release_lock, PyThread_type_lock
)
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memmove

from knnx.core.simd cimport *

cdef enum:
    N_LOCKS = 256  # Each guards the rows whose numbers leave one remainder.


cdef struct Graph:
    const Storage* tree
    Py_ssize_t k
    double* keys  # k for each row number, nearest first. An empty place holds row -1 at infinity.
    Py_ssize_t* indices
    double* limits  # For each position, its row wants no sum above this. MAX_BLOCK more follow.
    PyThread_type_lock locks[N_LOCKS]


cdef inline void lock_row(Graph* graph, Py_ssize_t number) noexcept nogil:
    PyThread_acquire_lock(graph.locks[number % N_LOCKS], WAIT_LOCK)


cdef inline void unlock_row(Graph* graph, Py_ssize_t number) noexcept nogil:
    PyThread_release_lock(graph.locks[number % N_LOCKS])


cdef void add_edges(
    Graph* graph, Py_ssize_t position, const double* keys, const Py_ssize_t* neighbors,
    Py_ssize_t count,
) noexcept nogil:
    """Offer some neighbours to the row at this position, which may have them already."""
    cdef Py_ssize_t number = graph.tree.order[position], first = number * graph.k, at
    lock_row(graph, number)
    for at in range(count):
        insert_edge(graph.keys + first, graph.indices + first, graph.k, keys[at], neighbors[at])
    graph.limits[position] = sum_limit(&graph.tree.formula, graph.keys[first + graph.k - 1])
    unlock_row(graph, number)


cdef inline void insert_edge(
    double* keys, Py_ssize_t* indices, Py_ssize_t k, double key, Py_ssize_t neighbor
) noexcept nogil:
    cdef Py_ssize_t place = k
    while place > 0 and not is_nearer(keys[place - 1], indices[place - 1], key, neighbor):
        place -= 1
    if place < k and indices[place] != neighbor:
        memmove(keys + place + 1, keys + place, (k - 1 - place) * sizeof(double))
        memmove(indices + place + 1, indices + place, (k - 1 - place) * sizeof(Py_ssize_t))
        keys[place], indices[place] = key, neighbor


cdef inline void prefetch_edges(const Graph* graph, Py_ssize_t position) noexcept nogil:
    """Rows are numbered in no order of the tree's, so their lists are seldom in the cache."""
    cdef Py_ssize_t first = graph.tree.order[position] * graph.k
    prefetch_bytes(graph.keys + first, graph.k * sizeof(double))
    prefetch_bytes(graph.indices + first, graph.k * sizeof(Py_ssize_t))


cdef inline bint is_nearer(
    double key, size_t row, double other_key, size_t other_row
) noexcept nogil:
    """Unsigned, row -1 comes last."""
    return key < other_key or (key == other_key and row < other_row)


cdef int resume_query(
    Collector* collector, Graph* graph, int32_t query, Py_ssize_t position, double* keys
) except -1 nogil:
    """Give the collector the neighbours that this row has so far, and copy out their keys."""
    cdef Py_ssize_t number = graph.tree.order[position], first = number * graph.k, at
    lock_row(graph, number)
    for at in range(graph.k):
        keys[at] = graph.keys[first + at]
        if graph.indices[first + at] >= 0:
            offer(collector, query, keys[at], graph.indices[first + at])
    unlock_row(graph, number)
    return 0


cdef inline uint64_t rows_wanting(
    const Graph* graph, Py_ssize_t position, const double* sums, Py_ssize_t size
) noexcept nogil:
    """A bit for each row of a block whose own limit its sum is within."""
    cdef uint64_t rows = 0
    cdef Py_ssize_t vector, row
    for vector in range(ceil_divide(size, LANES)):
        row = vector * LANES
        rows |= at_most(load(sums + row), load(graph.limits + position + row)) << row
    return rows


cdef void find_loosest_limits(const Graph* graph, Py_ssize_t start, double* loosest) noexcept nogil:
    """The highest limit from position `start` on, in each node and leaf: `loosest[child]`."""
    cdef const Shape* shape = &graph.tree.shape
    cdef const Leaf* leaf
    cdef const Node* node
    cdef Py_ssize_t number, at
    cdef double highest
    for number in range(shape.n_leaves):
        leaf, highest = shape.leaves + number, 0
        for at in range(max(leaf.start, start), leaf.start + leaf.size):
            highest = max(highest, graph.limits[at])
        loosest[~number] = highest
    for number in range(shape.n_nodes):
        node, highest = shape.nodes + number, 0
        for at in range(node.count):
            highest = max(highest, loosest[node.children[at]])
        loosest[number] = highest
