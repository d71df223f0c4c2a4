# Binary rows packed row by row: what an index is built from, and what a matrix of keys reads.
#
# Uses: base/memory, scan/bits/formulas, scan/bits/packing, scan/bits/blocks

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint64_t


@cython.final
cdef class PackedRows:
    """Room for the rows. Threads may `pack` different ones."""
    cdef Memory memory
    cdef Py_ssize_t n_rows, n_columns, n_words
    cdef uint64_t* words
    cdef int32_t* n_bits

    def __init__(self, Py_ssize_t n_rows, Py_ssize_t n_columns):
        self.memory = Memory()
        self.n_rows, self.n_columns, self.n_words = n_rows, n_columns, words_for(n_columns)
        self.words = <uint64_t*>self.memory.take(n_rows * self.n_words * sizeof(uint64_t))
        self.n_bits = <int32_t*>self.memory.take(n_rows * sizeof(int32_t))

    def pack(self, Py_ssize_t first, const uint8_t[:, ::1] cells, uint64_t[::1] sort_keys=None):
        """Fill in the rows from `first` on, and if asked their keys for `BitIndex`."""
        cdef SortKey layout = sort_key_layout(self.n_rows, self.n_columns)
        cdef Py_ssize_t row
        with nogil:
            for row in range(first, first + cells.shape[0]):
                pack_row(&cells[row - first, 0], self.n_columns, self.row(row))
                self.n_bits[row] = set_bits(self.row(row), self.n_words)
                if sort_keys is not None:
                    sort_keys[row] = sort_key_of(
                        layout, self.n_bits[row], hash_of(self.row(row), self.n_words), row
                    )

    cdef inline uint64_t* row(self, Py_ssize_t number) noexcept nogil:
        return self.words + number * self.n_words


def pairwise_keys(
    str term, PackedRows queries, PackedRows rows, Py_ssize_t first_query, Py_ssize_t first_row,
    double[:, :] keys,
):
    """Fill one block of the matrix, which starts at that query and that row."""
    cdef BitFormula formula = BIT_FORMULAS[term]
    cdef Py_ssize_t query, row, shared
    with nogil:
        for query in range(first_query, first_query + keys.shape[0]):
            for row in range(first_row, first_row + keys.shape[1]):
                shared = bits_in_both(queries.row(query), rows.row(row), rows.n_words)
                keys[query - first_query, row - first_row] = key_from_counts(
                    formula, rows.n_columns, queries.n_bits[query], rows.n_bits[row], shared
                )
