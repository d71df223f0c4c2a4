"""The IDs of a changing index: which row has which ID, and which rows remain.

Rows are numbered through the segments in turn, removed ones included. No method here blocks or
runs Python code between its first change and its last, and each that reads or changes the flags
holds the GIL or, where Python has none, the object's lock. So other threads and Ctrl-C see each
change whole or not at all. The caller lets one thread make changes at a time.
"""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport PyObject
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint64_t

from os import urandom

from numpy import empty, int32, int64, zeros


cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(PyObject* value)


# Without it, a file could hold IDs that all share one bucket.
cdef uint64_t SALT = int.from_bytes(urandom(8), "little")


cdef struct Integers:
    int64_t* values
    Py_ssize_t size


cdef Integers integers_in(array) except *:
    """For a contiguous int64 array. A typed memoryview would take longer than a one-row change."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef Integers integers = Integers(<int64_t*>view.buf, view.len // sizeof(int64_t))
    PyBuffer_Release(&view)
    return integers


@cython.final
cdef class IdTable:
    """One segment's IDs in row order, with room for `capacity` of them."""
    cdef readonly Py_ssize_t size, capacity, n_remaining
    cdef int64_t[::1] values
    cdef int64_t lowest, highest
    # A hash table of row numbers plus 1, with linear probing. Consecutive IDs need none.
    cdef int32_t[::1] buckets
    cdef uint64_t last_bucket

    def __init__(self, array, Py_ssize_t capacity):
        cdef Integers ids = integers_in(array)
        cdef Py_ssize_t at
        self.values = empty(capacity, int64)
        self.capacity, self.lowest, self.highest = capacity, INT64_MAX, -1
        if ids.size < capacity or not are_consecutive(ids):
            self.last_bucket = 1
            while self.last_bucket < <uint64_t>(2 * capacity):
                self.last_bucket = 2 * self.last_bucket + 1
            self.buckets = zeros(self.last_bucket + 1, int32)
        with nogil:
            for at in range(ids.size):
                self.append(ids.values[at])

    cdef inline void append(self, int64_t value) noexcept nogil:
        cdef uint64_t bucket
        self.values[self.size] = value
        self.lowest, self.highest = min(self.lowest, value), max(self.highest, value)
        self.size += 1
        self.n_remaining += 1
        if self.last_bucket:
            bucket = hash_of(value) & self.last_bucket
            while self.buckets[bucket]:
                bucket = (bucket + 1) & self.last_bucket
            self.buckets[bucket] = self.size

    cdef inline int64_t id_of(self, Py_ssize_t row) noexcept:
        """Consecutive IDs are computed, which spares a cache miss."""
        return self.values[row] if self.last_bucket else self.lowest + row

    cdef inline Py_ssize_t find(self, int64_t value, const uint8_t* remains) noexcept:
        """The remaining row with this ID, or -1. Removed rows may have had it too."""
        cdef Py_ssize_t row
        if not self.lowest <= value <= self.highest:
            return -1
        if not self.last_bucket:
            return value - self.lowest if remains[value - self.lowest] else -1
        cdef uint64_t bucket = hash_of(value) & self.last_bucket
        while True:
            row = self.buckets[bucket] - 1
            if row < 0 or (self.values[row] == value and remains[row]):
                return row
            bucket = (bucket + 1) & self.last_bucket


cdef bint are_consecutive(Integers ids) noexcept:
    cdef Py_ssize_t at
    for at in range(1, ids.size):
        if ids.values[at] - ids.values[at - 1] != 1:
            return False
    return True


cdef inline uint64_t hash_of(int64_t value) noexcept nogil:
    """Two rounds of Fibonacci hashing, each folded so that the high bits reach the low ones."""
    cdef uint64_t bits = (<uint64_t>value ^ SALT) * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ bits >> 32) * 0x9E3779B97F4A7C15ULL
    return bits ^ bits >> 32


cdef struct Location:
    Py_ssize_t table, row  # The row's number counts through all the tables. It is -1 for none.


@cython.final
cdef class RowIds:
    """The segments' tables, and one flag a row for whether it remains. It takes over `flags`."""
    cdef tuple tables
    cdef object flags
    cdef uint8_t* remains  # the cells of `flags`
    cdef readonly Py_ssize_t n_rows, capacity
    cdef readonly uint64_t next_id  # above every ID that was ever added

    def __init__(self, tables, flags, uint64_t next_id):
        cdef IdTable table
        self.tables, self.next_id = tuple(tables), next_id
        self.flags, self.remains = flags, cells_of(flags)
        for table in self.tables:
            self.n_rows += table.n_remaining
            self.capacity += table.capacity
            self.next_id = max(self.next_id, <uint64_t>table.highest + 1)

    @cython.critical_section
    def remaining(self):
        """The flags. They will not change while the caller holds them."""
        return self.flags

    @cython.critical_section
    def mask(self):
        """As `remaining`, but None if every flag is set."""
        return None if self.n_rows == self.capacity else self.flags

    @cython.critical_section
    def mask_of(self, array):
        """Flags for the remaining rows that have one of these IDs."""
        cdef Integers ids = integers_in(array)
        mask = zeros(self.capacity, bool)
        cdef uint8_t* chosen = cells_of(mask)
        cdef Py_ssize_t at, row
        for at in range(ids.size):
            row = self.locate(ids.values[at]).row
            if row >= 0:
                chosen[row] = True
        return mask

    @cython.critical_section
    def first_present(self, array):
        """The place of the first of `ids` that a remaining row has, or -1."""
        cdef Integers ids = integers_in(array)
        cdef Py_ssize_t at
        for at in range(ids.size):
            if self.locate(ids.values[at]).row >= 0:
                return at
        return -1

    def to_ids(self, array):
        """Replace each row number but -1 by its ID, in place. A found row's ID never changes."""
        if sizeof(Py_ssize_t) != sizeof(int64_t):
            array = array.astype(int64)
        cdef Integers rows = integers_in(array)
        cdef Py_ssize_t at, table, row
        for at in range(rows.size):
            table, row = 0, rows.values[at]
            while row >= (<IdTable>self.tables[table]).capacity:
                row -= (<IdTable>self.tables[table]).capacity
                table += 1
            if row >= 0:
                rows.values[at] = (<IdTable>self.tables[table]).id_of(row)
        return array

    @cython.critical_section
    def append(self, array):
        """Give new IDs to the next rows of the last table, which must have room."""
        cdef Integers ids = integers_in(array)
        cdef IdTable last = self.tables[len(self.tables) - 1]
        cdef Py_ssize_t at
        self.own_flags()
        for at in range(ids.size):
            self.remains[self.capacity - last.capacity + last.size] = True
            last.append(ids.values[at])
        self.n_rows += ids.size
        self.next_id = max(self.next_id, <uint64_t>last.highest + 1)

    @cython.critical_section
    def remove(self, array):
        """Returns -1, or removes nothing and returns the place of an unknown or repeated ID."""
        cdef Integers ids = integers_in(array)
        cdef Py_ssize_t at, undone
        self.own_flags()
        cdef Location* found = <Location*>PyMem_Malloc(ids.size * sizeof(Location))
        if found == NULL:
            raise MemoryError
        try:
            for at in range(ids.size):
                found[at] = self.locate(ids.values[at])
                if found[at].row < 0:
                    for undone in range(at):
                        self.remains[found[undone].row] = True
                    return at
                self.remains[found[at].row] = False
            for at in range(ids.size):
                (<IdTable>self.tables[found[at].table]).n_remaining -= 1
            self.n_rows -= ids.size
            return -1
        finally:
            PyMem_Free(found)

    @cython.critical_section
    def first_mostly_removed(self):
        """The number of the first full table that has lost over half of its rows, or -1."""
        cdef IdTable table
        cdef Py_ssize_t at
        for at in range(len(self.tables)):
            table = <IdTable>self.tables[at]
            if table.size == table.capacity > 2 * table.n_remaining:
                return at
        return -1

    cdef inline Location locate(self, int64_t value) noexcept:
        cdef Py_ssize_t first_row = 0, table, row
        for table in range(len(self.tables)):
            row = (<IdTable>self.tables[table]).find(value, self.remains + first_row)
            if row >= 0:
                return Location(table, first_row + row)
            first_row += (<IdTable>self.tables[table]).capacity
        return Location(-1, -1)

    cdef own_flags(self):
        """Copy on write: a search that holds the flags keeps them as they were."""
        cdef uint8_t* cells
        if Py_REFCNT(<PyObject*>self.flags) > 1:
            flags = self.flags.copy()
            cells = cells_of(flags)
            self.flags, self.remains = flags, cells


cdef uint8_t* cells_of(flags) except? NULL:
    cdef uint8_t[::1] view = flags
    return &view[0] if view.shape[0] else NULL
