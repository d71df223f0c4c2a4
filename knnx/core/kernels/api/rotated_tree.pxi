# Building a tree on the coordinates of `Axes`, which verifies rows from the tree that holds them.
#
# Uses: base/matrix, tree/nodes, tree/storage, api/axes, api/tree

from libc.stdint cimport int32_t
from libc.string cimport memcmp

from numpy import empty, int32


def turn_tree_rows(Axes axes, Tree source, Py_ssize_t start, Py_ssize_t stop):
    """Set the coordinates of the rows at these positions, and return their largest error."""
    return turn_stored_rows(&axes.rotation, &source.storage, start, stop)


def borrow_rows(Tree rotated, Tree source):
    """The last step, after `link`. False if the rotated tree is of no use.

    That is where it took rows for copies that only its rounded coordinates make equal.
    """
    cdef Storage* tree = &rotated.storage
    cdef Py_ssize_t n_rows = tree.shape.n_rows, position
    cdef int32_t[::1] by_number = empty(n_rows + tree.n_zero_rows, int32)
    cdef int32_t* places = <int32_t*>rotated.memory.take(n_rows * sizeof(int32_t))
    with nogil:
        for position in range(n_rows):
            by_number[source.storage.order[position]] = stored_number(&source.storage, position)
        for position in range(n_rows):
            places[position] = by_number[tree.order[position]]
    tree.rows, tree.places, tree.formula = source.storage.rows, places, source.storage.formula
    tree.codes.grid.steps_per_unit = tree.rotation.scale * tree.codes.grid.scales[0]
    rotated.stored_type, rotated.lender = source.stored_type, source
    return copies_are_equal(tree)


cdef bint copies_are_equal(const Storage* tree) except -1:
    cdef double[:, ::1] buffers = empty((2, tree.n_columns))
    cdef const double* original
    cdef const double* copy
    cdef const Leaf* leaf
    cdef Py_ssize_t number, position
    for number in range(tree.shape.n_leaves):
        leaf = tree.shape.leaves + number
        if leaf.copies == 1:
            continue
        original = read_row(&tree.rows, tree.places[leaf.start], &buffers[0, 0])
        for position in range(leaf.start + 1, leaf.start + leaf.copies):
            copy = read_row(&tree.rows, tree.places[position], &buffers[1, 0])
            if memcmp(original, copy, tree.n_columns * sizeof(double)) != 0:
                return False
    return True
