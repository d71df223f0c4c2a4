"""Row numbers in Python's containers, as SciPy returns them. Each is from 0 to `n_rows` - 1."""

cimport cython
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.ref cimport Py_INCREF, PyObject


cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void* container)


@cython.final
cdef class RowNumbers:
    """Making and freeing integers is most of the work, so where rows must repeat, each gets one."""
    cdef PyObject** shared  # by row, and NULL until that row is asked for. `made` owns them.
    cdef list made

    def __cinit__(self, Py_ssize_t n_rows, Py_ssize_t n_uses):
        self.made = []
        if n_uses > n_rows:  # If there is no memory for this, nothing is shared.
            self.shared = <PyObject**>PyMem_Calloc(n_rows, sizeof(PyObject*))

    def __dealloc__(self):
        PyMem_Free(self.shared)

    cdef inline object of(self, Py_ssize_t row):
        if self.shared == NULL:
            return row
        if self.shared[row] == NULL:
            number = <object>row
            self.made.append(number)
            self.shared[row] = <PyObject*>number
        return <object>self.shared[row]


def row_lists(const Py_ssize_t[::1] rows, const Py_ssize_t[::1] offsets, Py_ssize_t n_rows):
    """`rows[offsets[i]:offsets[i + 1]].tolist()` for each i."""
    cdef RowNumbers numbers = RowNumbers(n_rows, rows.shape[0])
    cdef Py_ssize_t query, at
    cdef list lists = [], own
    for query in range(offsets.shape[0] - 1):
        own = PyList_New(offsets[query + 1] - offsets[query])
        for at in range(len(own)):
            number = numbers.of(rows[offsets[query] + at])
            Py_INCREF(number)  # The next call takes this reference over.
            PyList_SET_ITEM(own, at, number)
        lists.append(own)
    return lists


def row_pairs(const Py_ssize_t[:] first, const Py_ssize_t[:] second, Py_ssize_t n_rows):
    """`list(zip(first.tolist(), second.tolist()))`"""
    cdef RowNumbers numbers = RowNumbers(n_rows, 2 * first.shape[0])
    cdef Py_ssize_t at
    cdef list pairs = []
    for at in range(first.shape[0]):
        pair = numbers.of(first[at]), numbers.of(second[at])
        PyObject_GC_UnTrack(<void*>pair)  # Integers make no cycle, so the collector need not look.
        pairs.append(pair)
    return pairs
