# Memory: long-lived blocks that NumPy owns, and scratch that is divided among several arrays.
#
# Uses: base/numbers

cimport cython
from libc.stdint cimport uint8_t
from libc.stdlib cimport malloc

from knnx.core.simd cimport FENCE, prefetch, put_fence

from numpy import empty, uint8

cdef enum:
    CACHE_LINE = 64
    PREFETCHED_LINES = 8  # of one array; by then the hardware has seen the pattern


cdef inline char* aligned(char* address) noexcept nogil:
    return address + (-<size_t>address) % CACHE_LINE


cdef inline void prefetch_bytes(const void* start, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t line
    for line in range(min(size // CACHE_LINE + 1, PREFETCHED_LINES)):
        prefetch(<const char*>start + line * CACHE_LINE)


cdef inline void* carve(char** cursor, Py_ssize_t size) noexcept nogil:
    """The next `size` bytes of a block of memory.

    A function that carves its arrays runs twice: from a NULL cursor, which only adds up their
    sizes, and then from the start of a block of that size.
    """
    cdef size_t start = <size_t>cursor[0]
    put_fence(start + size)
    cursor[0] = <char*>(start + round_up(size + FENCE, CACHE_LINE))
    return <void*>start


cdef char* allocate_scratch(size_t size) except NULL nogil:
    """Room for `size` bytes from its first `aligned` address. The caller frees it."""
    cdef char* scratch = <char*>malloc(size + CACHE_LINE)
    if scratch == NULL:
        with gil:
            raise MemoryError("No memory is left for the search.")
    return scratch


@cython.final
cdef class Memory:
    """Uninitialised blocks that live as long as this object. NumPy gives them huge pages."""
    cdef list blocks
    cdef readonly Py_ssize_t nbytes

    def __cinit__(self):
        self.blocks = []

    cdef void* take(self, Py_ssize_t size) except NULL:
        cdef uint8_t[::1] block = empty(size + FENCE + CACHE_LINE, uint8)
        self.keep(block.base)
        cdef char* cursor = aligned(<char*>&block[0])
        return carve(&cursor, size)

    cdef keep(self, array):
        self.blocks.append(array)
        self.nbytes += array.nbytes
