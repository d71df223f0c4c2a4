"""The IDs of a changing index: which row has which ID, and which rows remain.

Rows are numbered through the segments in turn, removed ones included. No method here blocks or
runs Python code between its first change and its last, and each that reads or changes the flags
holds the GIL or, where Python has none, the object's lock. So other threads and Ctrl-C see each
change whole or not at all. The caller lets one thread make changes at a time.
"""

cimport cython
from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS,
    PyBUF_FORMAT,
    PyBUF_WRITABLE,
    PyBuffer_FillInfo,
    PyBuffer_Release,
    PyObject_GetBuffer,
)
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from os import urandom

from numpy import count_nonzero, dtype, empty, frombuffer, int32, int64, intp, zeros

cdef object BOOLEAN = dtype(bool)

# Without it, a file could hold IDs that all share one bucket.
cdef uint64_t SALT = int.from_bytes(urandom(8), "little")


cdef struct Integers:
    int64_t* values
    Py_ssize_t size


cdef Integers integers_in(array, int access=0) except *:
    """For a contiguous int64 array. A typed memoryview would take longer than a one-row change."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | access)
    cdef Integers integers = Integers(<int64_t*>view.buf, view.len // sizeof(int64_t))
    cdef char code = view.format[view.format[0] == b"<"]  # which may follow the byte order
    cdef bint is_int64 = view.itemsize == sizeof(int64_t) and code in b"lq"
    PyBuffer_Release(&view)
    if not is_int64:
        raise TypeError("IDs and row numbers must be int64.")
    return integers


@cython.final
cdef class IdTable:
    """One segment's IDs in row order, with room for `capacity` of them."""
    cdef readonly Py_ssize_t size, capacity
    cdef int64_t lowest, highest
    # The IDs, and a hash table of row numbers plus 1. Consecutive IDs need neither.
    cdef int64_t[::1] values
    cdef int32_t[::1] buckets
    cdef uint64_t last_bucket

    def __init__(self, array, Py_ssize_t capacity):
        cdef Integers ids = integers_in(array)
        cdef Py_ssize_t at
        if ids.size > capacity:
            raise ValueError("The IDs outnumber the rows.")
        self.capacity, self.lowest, self.highest = capacity, INT64_MAX, -1
        if 0 < ids.size == capacity and are_consecutive(ids):
            self.size, self.lowest, self.highest = capacity, ids.values[0], ids.values[capacity - 1]
            return
        self.last_bucket = 1
        while self.last_bucket < <uint64_t>(2 * capacity):
            self.last_bucket = 2 * self.last_bucket + 1
        self.values, self.buckets = empty(capacity, int64), zeros(self.last_bucket + 1, int32)
        with nogil:
            for at in range(ids.size):
                self.append(ids.values[at])

    cdef inline void append(self, int64_t value) noexcept nogil:
        cdef uint64_t bucket = hash_of(value) & self.last_bucket
        self.values[self.size] = value
        self.lowest, self.highest = min(self.lowest, value), max(self.highest, value)
        self.size += 1
        while self.buckets[bucket]:
            bucket = (bucket + 1) & self.last_bucket
        self.buckets[bucket] = self.size

    cdef inline int64_t id_of(self, Py_ssize_t row) noexcept:
        return self.values[row] if self.last_bucket else self.lowest + row

    cdef inline Py_ssize_t find(self, int64_t value, const uint8_t* remains) noexcept:
        """The first remaining row with this ID, or -1. Removed rows may have had it too."""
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


@cython.final
cdef class Flags:
    """A flag for each row, lent as a read-only buffer. It counts the buffers that are out."""
    cdef uint8_t[::1] cells
    cdef Py_ssize_t n_lent

    def __init__(self, first, Py_ssize_t capacity):
        cells = zeros(capacity + 1, bool)  # never empty, so that it has an address
        cells[:len(first)] = first
        self.cells = cells

    def __getbuffer__(self, Py_buffer* view, int access):
        PyBuffer_FillInfo(view, self, &self.cells[0], self.cells.shape[0], True, access)
        with cython.critical_section(self):
            self.n_lent += 1

    def __releasebuffer__(self, Py_buffer* view):
        with cython.critical_section(self):
            self.n_lent -= 1


cdef struct Location:
    Py_ssize_t table, row  # The row's number counts through all the tables. It is -1 for none.


@cython.final
cdef class RowIds:
    """An index, a table for each of its parts, and a flag for each row for whether it remains.

    Only the last table may have room left.
    """
    cdef readonly object index
    cdef readonly tuple tables
    cdef readonly Py_ssize_t n_rows, n_remaining
    cdef readonly uint64_t next_id  # above every ID that was ever added
    cdef Flags flags
    cdef Py_ssize_t capacity
    cdef Py_ssize_t[::1] counts  # of the remaining rows in each table

    def __init__(self, index, tables, remaining, uint64_t next_id):
        cdef IdTable table
        cdef Py_ssize_t at
        self.index, self.tables, self.next_id = index, tuple(tables), next_id
        self.counts = zeros(len(self.tables), intp)
        for at, table in enumerate(self.tables):
            if self.n_rows != self.capacity:
                raise ValueError("Only the last table may have room left.")
            self.counts[at] = count_nonzero(remaining[self.n_rows:self.n_rows + table.size])
            self.n_remaining += self.counts[at]
            self.n_rows += table.size
            self.capacity += table.capacity
            self.next_id = max(self.next_id, <uint64_t>table.highest + 1)
        if len(remaining) != self.n_rows:
            raise ValueError("Each row needs one flag.")
        self.flags = Flags(remaining, self.capacity)

    @cython.critical_section
    def remaining(self):
        """The flags. They will not change while the caller holds them."""
        return self.lend_flags()

    @cython.critical_section
    def snapshot(self):
        """The index and its `remaining` flags, which are None if all are set."""
        return self.index, None if self.n_remaining == self.n_rows else self.lend_flags()

    @cython.critical_section
    def snapshot_without(self, array):
        """As if the rows with these IDs had been removed."""
        cdef Integers ids = integers_in(array)
        cdef uint8_t[::1] flags = empty(self.capacity + 1, bool)
        cdef Py_ssize_t at, row
        memcpy(&flags[0], &self.flags.cells[0], self.n_rows)  # NumPy would let go of the GIL.
        for at in range(ids.size):
            row = self.locate(ids.values[at]).row
            if row >= 0:
                flags[row] = False
        return self.index, frombuffer(flags, BOOLEAN, self.n_rows)

    @cython.critical_section
    def remaining_by_table(self):
        return list(self.counts)

    @cython.critical_section
    def rows_of(self, array):
        """The number of the remaining row that has each ID, or -1, as int32."""
        cdef Integers ids = integers_in(array)
        numbers = empty(ids.size, int32)
        cdef int32_t[::1] rows = numbers
        cdef Py_ssize_t at
        for at in range(ids.size):
            rows[at] = self.locate(ids.values[at]).row
        return numbers

    @cython.critical_section
    def first_present(self, array):
        """The place of the first of these IDs that a remaining row has, or -1."""
        cdef Integers ids = integers_in(array)
        cdef Py_ssize_t at
        for at in range(ids.size):
            if self.locate(ids.values[at]).row >= 0:
                return at
        return -1

    def to_ids(self, array):
        """Replace each row number but -1 by its ID, in place. A found row's ID never changes."""
        cdef Integers rows = integers_in(array, PyBUF_WRITABLE)
        cdef Py_ssize_t at, table, row
        for at in range(rows.size):
            table, row = 0, rows.values[at]
            if row < 0:
                continue
            if row >= self.n_rows:
                raise IndexError(f"There is no row {row}.")
            while row >= (<IdTable>self.tables[table]).capacity:
                row -= (<IdTable>self.tables[table]).capacity
                table += 1
            rows.values[at] = (<IdTable>self.tables[table]).id_of(row)
        return array

    @cython.critical_section
    def append(self, index, array, replaced):
        """Take `index`, whose last part has gained rows with these IDs, in place of the old one,
        and remove the rows that had the `replaced` IDs."""
        cdef Integers ids = integers_in(array)
        if self.n_rows + ids.size > self.capacity:
            raise ValueError("The last table has no room for these IDs.")
        if len(replaced) and self.remove_rows(integers_in(replaced)) >= 0:
            raise ValueError("An ID to replace is not in use.")
        cdef Py_ssize_t place = len(self.tables) - 1, at
        cdef IdTable last = self.tables[place]
        for at in range(ids.size):
            self.flags.cells[self.n_rows + at] = True  # beyond any flags that are lent
            last.append(ids.values[at])
        self.n_rows += ids.size
        self.n_remaining += ids.size
        self.counts[place] += ids.size
        self.next_id = max(self.next_id, <uint64_t>last.highest + 1)
        self.index = index

    @cython.critical_section
    def remove(self, array):
        """Returns -1, or removes nothing and returns the place of an unknown or repeated ID."""
        return self.remove_rows(integers_in(array))

    @cython.critical_section
    def first_mostly_removed(self, Py_ssize_t start):
        """From `start` on, the first full table that has lost over half of its rows, or -1."""
        cdef IdTable table
        cdef Py_ssize_t at
        for at in range(max(start, 0), len(self.tables)):
            table = <IdTable>self.tables[at]
            if table.size == table.capacity > 2 * self.counts[at]:
                return at
        return -1

    cdef Py_ssize_t remove_rows(self, Integers ids) except -2:
        cdef Py_ssize_t at, undone
        if self.flags.n_lent:  # A search that holds the flags keeps them as they were.
            self.flags = Flags(self.lend_flags(), self.capacity)
        cdef Location* found = <Location*>PyMem_Malloc(ids.size * sizeof(Location))
        if found == NULL:
            raise MemoryError
        try:
            for at in range(ids.size):
                found[at] = self.locate(ids.values[at])
                if found[at].row < 0:
                    for undone in range(at):
                        self.flags.cells[found[undone].row] = True
                    return at
                self.flags.cells[found[at].row] = False
            for at in range(ids.size):
                self.counts[found[at].table] -= 1
            self.n_remaining -= ids.size
            return -1
        finally:
            PyMem_Free(found)

    cdef inline object lend_flags(self):
        return frombuffer(self.flags, BOOLEAN, self.n_rows)

    cdef inline Location locate(self, int64_t value) noexcept:
        cdef Py_ssize_t first_row = 0, table, row
        for table in range(len(self.tables)):
            row = (<IdTable>self.tables[table]).find(value, &self.flags.cells[first_row])
            if row >= 0:
                return Location(table, first_row + row)
            first_row += (<IdTable>self.tables[table]).capacity
        return Location(-1, -1)
