# The part of the tree that a batch searches, where its queries are the tree's own rows.
#
# Uses: tree/nodes, tree/graph

from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport int32_t


cdef struct Scope:
    Py_ssize_t first_position  # of the queries; -1 if they are other rows
    Py_ssize_t start, stop  # Only leaves with a row at these positions are searched.
    bint only_later  # A query wants only the rows after its own position, as in a search for pairs.
    Graph* graph  # If not NULL, rows take the queries as neighbours too.


cdef Scope WHOLE_TREE = Scope(-1, 0, PY_SSIZE_T_MAX, False, NULL)


cdef inline bint is_partial(const Scope* scope, const Shape* shape) noexcept nogil:
    return scope.start > 0 or scope.stop < shape.n_rows


cdef inline bint is_in_scope(const Scope* scope, const Shape* shape, int32_t child) noexcept nogil:
    """For a node's number, or ~ a leaf's."""
    cdef int32_t leftmost = child, rightmost = child
    while leftmost >= 0:
        leftmost = shape.nodes[leftmost].children[0]
    while rightmost >= 0:
        rightmost = shape.nodes[rightmost].children[shape.nodes[rightmost].count - 1]
    cdef const Leaf* last = shape.leaves + ~rightmost
    if shape.leaves[~leftmost].start >= scope.stop:
        return False
    return last.start + last.size * last.copies > scope.start


cdef inline Py_ssize_t n_earlier_rows(
    const Scope* scope, Py_ssize_t query, Py_ssize_t position
) noexcept nogil:
    """How many rows from `position` on find this query, and so are not found by it."""
    return max(scope.first_position + query + 1 - position, 0) if scope.only_later else 0
