# Rows in blocks, and levels of boxes above them.
#
# A block holds BLOCK entries column by column. At level 0 the entries are the rows. At each higher
# level, entry i is the box around block i of the level below. The top level is a single block.

from libc.stdint cimport int32_t, uint64_t

cdef enum:
    BLOCK = 32
    MAX_LEVELS = 7  # BLOCK ** MAX_LEVELS is more than the most rows.

cdef enum ScanTerm:
    CANBERRA, BRAY_CURTIS, NAN_EUCLIDEAN

SCAN_TERMS = {"canberra": CANBERRA, "braycurtis": BRAY_CURTIS, "nan_euclidean": NAN_EUCLIDEAN}


cdef struct Level:
    double* lows
    double* highs  # At level 0, the same cells as `lows`.
    Py_ssize_t n_entries


cdef struct Blocks:
    ScanTerm term
    const double* weights
    Py_ssize_t n_columns, n_levels
    Level levels[MAX_LEVELS]
    int32_t* numbers  # the row number of each entry at level 0
    # What a key needs of each row, beside the sum of terms.
    double* norms  # Bray-Curtis: the weighted sum of its absolute cells
    uint64_t* present  # nan_euclidean: a bit for each cell that is not NaN
    Py_ssize_t n_words  # of such bits in a row


cdef inline Py_ssize_t block_start(const Blocks* blocks, Py_ssize_t block) noexcept nogil:
    return block * BLOCK * blocks.n_columns


cdef inline Py_ssize_t block_size(const Level* level, Py_ssize_t block) noexcept nogil:
    return min(level.n_entries - block * BLOCK, BLOCK)
