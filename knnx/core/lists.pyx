"""Row numbers as Python lists, one for each query."""

from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.ref cimport Py_INCREF, PyObject


def row_lists(const Py_ssize_t[::1] rows, const Py_ssize_t[::1] offsets, Py_ssize_t n_rows):
    """`rows[offsets[i]:offsets[i + 1]].tolist()` for each i. Each row is from 0 to `n_rows` - 1.

    Making and freeing the integers is most of the work, so where rows must repeat, the lists share
    one integer for each.
    """
    cdef PyObject** shared = NULL  # The lists own them.
    cdef Py_ssize_t query, at, row
    cdef list lists = [], own
    if rows.shape[0] > n_rows:
        shared = <PyObject**>PyMem_Calloc(n_rows, sizeof(PyObject*))
    try:
        for query in range(offsets.shape[0] - 1):
            own = PyList_New(offsets[query + 1] - offsets[query])
            for at in range(len(own)):
                row = rows[offsets[query] + at]
                if shared != NULL and shared[row] != NULL:
                    number = <object>shared[row]
                else:
                    number = row
                    if shared != NULL:
                        shared[row] = <PyObject*>number
                Py_INCREF(number)  # The next call takes this reference over.
                PyList_SET_ITEM(own, at, number)
            lists.append(own)
    finally:
        PyMem_Free(shared)
    return lists
