# Count the rows that hold each term.

cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from numpy import empty, int64, uint8, uint64, zeros

cdef enum:
    FIRST_SLOT_BITS = 10


cdef struct Slot:
    uint64_t hash
    uint32_t n_rows  # 0 for a free slot
    uint32_t last_text  # so that a term counts once in each


@cython.final
cdef class RowCounter:
    """An open hash table, at most half full."""
    cdef object memory  # NumPy's, which has huge pages
    cdef Slot* slots
    cdef int bits
    cdef Py_ssize_t n_terms

    def __cinit__(self):
        self.allocate(FIRST_SLOT_BITS)

    cdef int allocate(self, int bits) except -1:
        self.memory = zeros(sizeof(Slot) << bits, uint8)
        self.slots, self.bits = <Slot*>address_of(self.memory, 1), bits
        return 0

    cdef inline Slot* slot_for(self, uint64_t hash) noexcept:
        cdef size_t at = hash >> (64 - self.bits), last_slot = (<size_t>1 << self.bits) - 1
        while self.slots[at].n_rows and self.slots[at].hash != hash:
            at = (at + 1) & last_slot
        return &self.slots[at]

    cdef inline int add(self, uint64_t hash, uint32_t text, uint32_t n_copies) except -1:
        cdef Slot* slot = self.slot_for(hash)
        if slot.n_rows == 0:
            slot[0] = Slot(hash=hash, n_rows=n_copies, last_text=text)
            self.n_terms += 1
            if self.n_terms >> (self.bits - 1):
                self.grow()
        elif slot.last_text != text:
            slot.n_rows += n_copies
            slot.last_text = text
        return 0

    cdef int grow(self) except -1:
        cdef Slot* old = self.slots
        cdef Py_ssize_t at, n_slots = <Py_ssize_t>1 << self.bits
        old_memory = self.memory
        self.allocate(self.bits + 1)
        for at in range(n_slots):
            if old[at].n_rows:
                self.slot_for(old[at].hash)[0] = old[at]
        del old_memory
        return 0

    cdef tuple terms_in(self, uint32_t min_rows):
        """The hashes of the terms that so many rows hold, and each one's count of rows."""
        hashes, counts = empty(self.n_terms, uint64), empty(self.n_terms, int64)
        cdef uint64_t[::1] found_hashes = hashes
        cdef int64_t[::1] found_counts = counts
        cdef Py_ssize_t at, n_found = 0
        for at in range(<Py_ssize_t>1 << self.bits):
            if self.slots[at].n_rows >= max(min_rows, 1):
                found_hashes[n_found] = self.slots[at].hash
                found_counts[n_found] = self.slots[at].n_rows
                n_found += 1
        return hashes[:n_found], counts[:n_found]
