# Long kernels call back into Python now and then, so that Ctrl-C and cancellation get through.

from cpython.ref cimport PyObject

cdef enum:
    # Work is counted in terms: one column of one distance.
    WORK_BETWEEN_CHECKPOINTS = 1 << 25  # about 10 ms on the slowest path
    LIBM_WORK = 64  # one call of pow or sin
    SORT_WORK = 128  # sorting one neighbour


cdef struct Checkpoint:
    PyObject* callback  # It takes no argument, and may raise.
    Py_ssize_t work, work_at_last_call


cdef inline int add_work(Checkpoint* checkpoint, Py_ssize_t work) except -1 nogil:
    checkpoint.work += work
    if checkpoint.work - checkpoint.work_at_last_call > WORK_BETWEEN_CHECKPOINTS:
        return call_back(checkpoint)
    return 0


cdef int call_back(Checkpoint* checkpoint) except -1 nogil:
    checkpoint.work_at_last_call = checkpoint.work
    with gil:
        (<object>checkpoint.callback)()
    return 0
