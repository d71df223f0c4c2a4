"""What `pandas.read_csv` does not tell about delimited text.

pandas pads a short record without a word, has no line numbers, and reads 02139 as 2139. One pass
over the bytes finds each record's line and width, and the columns that hold only plain numbers.
"""

cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy, strlen

from knnx.core.simd cimport lowest_bit

import numpy as np


cpdef enum:  # What a column's cells hold, as bits.
    NUMBERS = 1
    GAPS = 2
    TEXT = 4

cdef enum:  # Further bits for single bytes. A digit is NUMBERS, and a sign has no bit.
    DECIMAL_MARK = 8
    CELL_END = 16

cdef enum:
    EXACT_DIGITS = 15  # float64 holds every whole number of this length
    N_GAP_MARKS = 9

GAP_MARKS = ["", "?", "-", "NA", "N/A", "NaN", "nan", "NULL", "null"]
cdef const char* gap_marks[N_GAP_MARKS]
cdef list encoded_marks = [mark.encode() for mark in GAP_MARKS]
for position in range(N_GAP_MARKS):
    gap_marks[position] = encoded_marks[position]


@cython.final
cdef class Scanner:
    """Scans the pieces of one text in order. For each column so far, `contents` has its bits,
    and `sizes` the bytes of its longest cell.

    A space as `sep` stands for runs of spaces and tabs. `quote` and `decimal` may be empty.
    With `padded`, spaces may come before a quote. Lines above `first_line` hold no data.
    """

    cdef readonly object contents, sizes
    cdef Py_ssize_t[::1] longest
    cdef unsigned char[::1] column_bits, record_bits
    cdef unsigned char[::1] text_bits  # the bits of each byte of the piece
    cdef unsigned char byte_bits[256]
    cdef int quote
    cdef bint padded, in_runs
    cdef Py_ssize_t first_line, line

    def __init__(self, str sep, str quote, str decimal, bint padded, width, first_line):
        self.column_bits = self.contents = np.zeros(width, np.uint8)
        self.longest = self.sizes = np.zeros(width, np.intp)
        self.record_bits = np.zeros(width, np.uint8)
        self.quote = ord(quote) if quote else -1
        self.padded, self.in_runs, self.first_line = padded or sep == " ", sep == " ", first_line
        bits = dict.fromkeys("+-eE ", 0) | dict.fromkeys("0123456789", NUMBERS)
        bits[decimal] = DECIMAL_MARK
        bits |= dict.fromkeys(" \t\n" if self.in_runs else sep + "\n", CELL_END)
        for byte in range(256):
            self.byte_bits[byte] = bits.get(chr(byte), TEXT)

    def scan(self, bytes piece, Py_ssize_t line):
        """(starts, lines, widths) of the records in `piece`, which starts on `line`.

        `starts` and `lines` have one more item, for the end of the piece.
        """
        if not piece.endswith(b"\n"):
            raise ValueError("A piece must end with a line break, which stops every loop here.")
        cdef const unsigned char* text = piece
        cdef Py_ssize_t size = len(piece), at = 0, count = 0
        n_lines = np.count_nonzero(np.frombuffer(piece, np.uint8) == ord("\n"))
        found = np.empty((3, n_lines + 1), np.intp)
        cdef Py_ssize_t[:, ::1] records = found
        self.line = line
        self.text_bits = np.empty(size + 7, np.uint8)  # `cell_end` reads eight at a time
        with nogil:
            look_up(self.byte_bits, text, size, &self.text_bits[0])
            while at < size:
                records[0, count], records[1, count] = at, self.line
                at = self.scan_record(text, at, size, &records[2, count])
                count += 1
        found[:2, count] = size, self.line
        return found[0, :count + 1], found[1, :count + 1], found[2, :count]

    cdef Py_ssize_t scan_record(
        self, const unsigned char* text, Py_ssize_t at, Py_ssize_t size, Py_ssize_t* width
    ) noexcept nogil:
        """Where the next record starts."""
        cdef Py_ssize_t column = 0, n_columns = self.column_bits.shape[0], start, length
        cdef bint is_data = self.line >= self.first_line
        cdef unsigned char bits
        # In locals, since the compiler must assume that storing a byte may change any field.
        cdef const unsigned char* text_bits = &self.text_bits[0]
        cdef unsigned char* column_bits = &self.column_bits[0]
        cdef unsigned char* record_bits = &self.record_bits[0]
        cdef Py_ssize_t* longest = &self.longest[0]
        while True:
            if self.padded:
                while text[at] == c" " or (self.in_runs and text[at] == c"\t"):
                    at += 1
                if self.in_runs and column and text[at] == c"\n":
                    break
            start, length, bits = at, 0, 0
            if text[at] == self.quote:
                start, at = at + 1, self.closing_quote(text, at + 1, size)
                bits = bits_of(text_bits + start, at - start)
                length, at = -1, min(at + 1, size - 1)
            at = cell_end(text_bits, at, &bits)
            length = max(length + at - start, 0)
            if column < n_columns:
                if length > longest[column]:
                    longest[column] = length
                if not column_bits[column] & TEXT:
                    record_bits[column] = cell_contents(text + start, length, bits)
            column += 1
            if text[at] == c"\n":
                break
            at += 1
        width[0] = column
        self.line += 1
        if is_data and column == n_columns:
            for column in range(n_columns):
                column_bits[column] |= record_bits[column]
        return at + 1

    cdef Py_ssize_t closing_quote(
        self, const unsigned char* text, Py_ssize_t at, Py_ssize_t size
    ) noexcept nogil:
        """Its position, or that of the last line break if there is none."""
        while at < size - 1:
            if text[at] == self.quote:
                if text[at + 1] != self.quote:
                    break
                at += 1  # a doubled quote stands for one
            self.line += text[at] == c"\n"
            at += 1
        self.line += text[at] != self.quote  # so that the caller looks at the record
        return at


cdef void look_up(
    const unsigned char* table, const unsigned char* keys, Py_ssize_t size, unsigned char* found
) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(size):
        found[at] = table[keys[at]]


cdef inline unsigned char bits_of(const unsigned char* text_bits, Py_ssize_t size) noexcept nogil:
    cdef unsigned char bits = 0
    cdef Py_ssize_t at
    for at in range(size):
        bits |= text_bits[at]
    return bits


cdef inline Py_ssize_t cell_end(
    const unsigned char* text_bits, Py_ssize_t at, unsigned char* bits
) noexcept nogil:
    """The position of the next separator or line break. Adds the bits of the bytes before it.

    It takes eight bytes at a time, since the end of a loop over single bytes is hard to predict.
    """
    cdef uint64_t word, ends = 0, seen = 0
    while not ends:
        memcpy(&word, text_bits + at, 8)  # little-endian, as simd/scalar.h demands
        ends = word & CELL_END * 0x0101010101010101ULL
        seen |= word & (ends - 1) & ~ends  # all that lies below the first end
        at += 8
    seen |= seen >> 32
    seen |= seen >> 16
    bits[0] |= <unsigned char>(seen | seen >> 8)
    return at - 8 + (lowest_bit(ends) >> 3)


cdef inline unsigned char cell_contents(
    const unsigned char* cell, Py_ssize_t size, unsigned char bits
) noexcept nogil:
    """Digits that a number would not keep, as in 007 or a 19-digit ID, count as text."""
    cdef int mark
    if bits == NUMBERS | DECIMAL_MARK:
        return NUMBERS
    if bits == NUMBERS:
        while cell[0] == c" ":
            cell, size = cell + 1, size - 1
        return TEXT if size > EXACT_DIGITS or (cell[0] == c"0" and size > 1) else NUMBERS
    for mark in range(N_GAP_MARKS):
        if <size_t>size == strlen(gap_marks[mark]) and not memcmp(cell, gap_marks[mark], size):
            return GAPS
    return TEXT
