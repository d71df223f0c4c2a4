# From a text's terms to its row of TF-IDF.

cimport cython
from libc.math cimport log, sqrt
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy, memset

from numpy import arange, int32, uint64

cdef enum:
    ABSENT = -1
    DIGIT_BITS = 8
    N_DIGITS = 1 << DIGIT_BITS


@cython.final
cdef class Vocabulary:
    """A term's column is its place among the sorted hashes.

    Hashes are spread evenly, so a directory of their top bits leads almost straight to each.
    """
    cdef const uint64_t[::1] hashes
    cdef const double[::1] idf
    cdef const int32_t[::1] directory  # the first column with each value of the top bits
    cdef int bits
    cdef tuple arrays

    def __init__(self, hashes, idf):
        if len(idf) != len(hashes):
            raise ValueError("Each term needs one IDF.")
        self.arrays = hashes, idf
        self.hashes, self.idf = hashes, idf
        self.bits = max(len(hashes).bit_length(), 1)
        top_bits = hashes >> uint64(64 - self.bits)
        self.directory = top_bits.searchsorted(arange(2**self.bits + 1, dtype=uint64)).astype(int32)

    def __reduce__(self):
        return Vocabulary, self.arrays

    cdef inline int32_t column_of(self, uint64_t hash) noexcept:
        cdef size_t entry = hash >> (64 - self.bits)
        cdef int32_t column
        for column in range(self.directory[entry], self.directory[entry + 1]):
            if self.hashes[column] == hash:
                return column
        return ABSENT

    cdef Py_ssize_t write_row(
        self, Tokenizer text, double unknown_idf, int32_t* columns, double* cells
    ) noexcept:
        """Returns the number of cells, in order of column. Both arrays need room for each term.

        Unless `unknown_idf` is 0, one more column holds the length of the terms that have none.
        """
        cdef Py_ssize_t at, n_known = 0, n_cells = 0, count = 0
        cdef double sum_of_squares = 0
        for at in range(text.n_terms):
            columns[n_known] = self.column_of(text.terms[at].hash)
            n_known += columns[n_known] != ABSENT
        sort_columns(columns, <int32_t*>cells, n_known, self.bits)
        for at in range(n_known):
            count += 1
            if at + 1 == n_known or columns[at + 1] != columns[at]:
                columns[n_cells] = columns[at]
                cells[n_cells] = self.idf[columns[at]] * (1 + log(count) if count > 1 else 1)
                n_cells += 1
                count = 0
        if unknown_idf and n_known < text.n_terms:
            columns[n_cells] = <int32_t>self.hashes.shape[0]
            cells[n_cells] = unknown_idf * sqrt(text.n_terms - n_known)
            n_cells += 1
        for at in range(n_cells):
            sum_of_squares += cells[at] * cells[at]
        for at in range(n_cells):
            cells[at] /= sqrt(sum_of_squares)
        return n_cells


cdef void sort_columns(int32_t* columns, int32_t* spare, Py_ssize_t count, int bits) noexcept nogil:
    """A radix sort, since comparing would take longer than all the rest."""
    cdef Py_ssize_t places[N_DIGITS + 1]
    cdef Py_ssize_t at, digit
    cdef int shift = 0
    while shift < bits:
        memcpy(spare, columns, count * sizeof(int32_t))
        memset(places, 0, sizeof(places))
        for at in range(count):
            places[(columns[at] >> shift) % N_DIGITS + 1] += 1
        for digit in range(N_DIGITS):
            places[digit + 1] += places[digit]
        for at in range(count):
            digit = (spare[at] >> shift) % N_DIGITS
            columns[places[digit]] = spare[at]
            places[digit] += 1
        shift += DIGIT_BITS
