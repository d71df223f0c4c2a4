# Memory, and rows as the caller keeps them.

cdef enum:
    CACHE_LINE = 64
    TILE = 4  # vectors summed at once: enough independent additions to hide their latency


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t unit) noexcept nogil:
    return (count + unit - 1) // unit * unit


cdef inline uint64_t first_bits(Py_ssize_t count) noexcept nogil:
    """A mask of `count` bits, for 1 to 64."""
    return ~(<uint64_t>0) >> (64 - count)


cdef inline uint64_t bits_of(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, sizeof(double))
    return bits


cdef inline double value_of(uint64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, sizeof(double))
    return value


cdef inline char* aligned(char* address) noexcept nogil:
    return address + (-<size_t>address) % CACHE_LINE


cdef inline void* carve(char** cursor, Py_ssize_t size) noexcept nogil:
    """The next `size` bytes of a block of memory. From a NULL cursor, it only counts."""
    cdef size_t start = <size_t>cursor[0]
    put_fence(start + size)
    cursor[0] = <char*>(start + round_up(size + FENCE, CACHE_LINE))
    return <void*>start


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


cdef struct Rows:
    # Row-major float64, or float32 when `narrow`: widening on the way in is exact.
    char* cells
    Py_ssize_t n_rows
    Py_ssize_t n_columns
    bint narrow


cdef Rows view_of(array) except *:
    """The caller keeps `array` alive."""
    cdef const double[:, ::1] wide
    cdef const float[:, ::1] narrow
    if array.itemsize == sizeof(float):
        narrow = array
        return Rows(<char*>&narrow[0, 0], narrow.shape[0], narrow.shape[1], True)
    wide = array
    return Rows(<char*>&wide[0, 0], wide.shape[0], wide.shape[1], False)


cdef inline Py_ssize_t row_bytes(Rows rows) noexcept nogil:
    return rows.n_columns * (sizeof(float) if rows.narrow else sizeof(double))


cdef inline char* row_address(Rows rows, Py_ssize_t row) noexcept nogil:
    return rows.cells + row * row_bytes(rows)


cdef inline double cell(Rows rows, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    cdef Py_ssize_t at = row * rows.n_columns + column
    return (<float*>rows.cells)[at] if rows.narrow else (<double*>rows.cells)[at]


cdef inline Doubles cells(Rows rows, const char* row, Py_ssize_t column) noexcept nogil:
    return load_narrow(<float*>row + column) if rows.narrow else load(<double*>row + column)


cdef void read_columns(
    Rows rows, const int32_t* chosen, Py_ssize_t count, double* target, Py_ssize_t stride
) noexcept nogil:
    """Copy the chosen rows, column by column. The last row repeats to fill its vector."""
    cdef Doubles square[LANES]
    cdef Py_ssize_t sources[LANES]
    cdef Py_ssize_t vector, lane, column, step
    for vector in range(round_up(count, LANES) // LANES):
        for lane in range(LANES):
            sources[lane] = chosen[min(vector * LANES + lane, count - 1)]
        if rows.n_columns < LANES:
            for column in range(rows.n_columns):
                for lane in range(LANES):
                    target[column * stride + lane] = cell(rows, sources[lane], column)
        else:
            for step in range(round_up(rows.n_columns, LANES) // LANES):
                column = min(step * LANES, rows.n_columns - LANES)  # The last step overlaps.
                for lane in range(LANES):
                    square[lane] = cells(rows, row_address(rows, sources[lane]), column)
                transpose(square)
                for lane in range(LANES):
                    store(target + (column + lane) * stride, square[lane])
        target += LANES


cdef inline void prefetch_rows(Rows rows, const int32_t* chosen, Py_ssize_t count) noexcept nogil:
    """Ask for both ends of each row; the hardware follows long rows by itself."""
    cdef Py_ssize_t at
    for at in range(count):
        prefetch(row_address(rows, chosen[at]))
        prefetch(row_address(rows, chosen[at] + 1) - 1)
