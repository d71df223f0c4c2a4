# The types that rows are kept in. float64 holds every value of each, so widening changes no bit.

from libc.stdint cimport int8_t, int16_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

cdef enum CellType:
    FLOAT64, FLOAT32, FLOAT16, INT16, UINT16, INT8, UINT8

# By NumPy's type characters.
CELL_TYPES = {
    "d": FLOAT64, "f": FLOAT32, "e": FLOAT16, "h": INT16, "H": UINT16, "b": INT8, "B": UINT8,
}

ctypedef struct Float16:
    uint16_t bits

ctypedef fused Cell:
    double
    float
    Float16
    int16_t
    uint16_t
    int8_t
    uint8_t


cdef inline double widened(const Cell* cell) noexcept nogil:
    cdef uint32_t bits
    cdef float value
    if Cell is Float16:
        # The fields move to their places in a float32. Its exponent's bias is larger by 112, and
        # the highest exponent, of infinity and NaN, must stay the highest.
        bits = (<uint32_t>cell.bits & 0x8000) << 16 | (<uint32_t>cell.bits & 0x7FFF) << 13
        bits |= 0x70000000 if cell.bits & 0x7C00 == 0x7C00 else 0
        memcpy(&value, &bits, sizeof(float))
        return value * <float>5192296858534827628530496329220096.0  # 2**112
    else:
        return cell[0]


cdef inline void widen_as(
    const Cell* cells, const Py_ssize_t* places, Py_ssize_t count, double* target
) noexcept nogil:
    cdef Py_ssize_t at
    if places == NULL:
        for at in range(count):
            target[at] = widened(cells + at)
    else:
        for at in range(count):
            target[at] = widened(cells + places[at])


cdef void widen_cells(
    CellType kind, const char* cells, const Py_ssize_t* places, Py_ssize_t count, double* target
) noexcept nogil:
    """The cells at `places`, or if that is NULL the first `count`, as float64."""
    if kind == FLOAT64:
        widen_as(<const double*>cells, places, count, target)
    elif kind == FLOAT32:
        widen_as(<const float*>cells, places, count, target)
    elif kind == FLOAT16:
        widen_as(<const Float16*>cells, places, count, target)
    elif kind == INT16:
        widen_as(<const int16_t*>cells, places, count, target)
    elif kind == UINT16:
        widen_as(<const uint16_t*>cells, places, count, target)
    elif kind == INT8:
        widen_as(<const int8_t*>cells, places, count, target)
    else:
        widen_as(<const uint8_t*>cells, places, count, target)
