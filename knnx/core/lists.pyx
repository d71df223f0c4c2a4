"""Row numbers in Python's containers, as SciPy returns them. Each is from 0 to `n_rows` - 1."""

cimport cython
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.ref cimport Py_INCREF, PyObject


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


def pair_set(const Py_ssize_t[:, :] pairs, Py_ssize_t n_rows):
    """The rows of an (n, 2) array, as a set of tuples."""
    cdef RowNumbers numbers = RowNumbers(n_rows, 2 * pairs.shape[0])
    cdef Py_ssize_t at
    return {(numbers.of(pairs[at, 0]), numbers.of(pairs[at, 1])) for at in range(pairs.shape[0])}
