# Pointers to the cells of NumPy arrays.

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer


cdef void* address_of(array, Py_ssize_t cell_bytes) except? NULL:
    """The first cell of a row-major array that the caller keeps alive, or NULL for None.

    A few typed memoryviews would take longer to make than one query takes to answer.
    """
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef void* address = view.buf
    cdef Py_ssize_t given_bytes = view.itemsize
    PyBuffer_Release(&view)
    if given_bytes != cell_bytes:
        raise TypeError(f"The kernel needs cells of {cell_bytes} bytes, not {given_bytes}.")
    return address


cdef inline double* doubles_of(array) except? NULL:
    return <double*>address_of(array, sizeof(double))


cdef inline Py_ssize_t* indices_of(array) except? NULL:
    return <Py_ssize_t*>address_of(array, sizeof(Py_ssize_t))
