"""Shuffling rows that outgrow the cache: the order, then the copy.

Both wait on scattered reads. These loops let many reads be under way at once.
"""

from libc.stdint cimport uint32_t
from libc.string cimport memcpy

import numpy as np


cdef extern from "simd/scalar.h" nogil:
    void prefetch(const void* address)

cdef enum:
    N_DRAWS = 4096  # at a time; they stay in the first-level cache
    ROWS_AHEAD = 64  # Enough to cover the wait for main memory.


def permutation(generator, Py_ssize_t n_rows):
    """`generator.permutation(n_rows)` of a `RandomState`, from the same draws, up to 2**32 rows.

    For each place from the last, NumPy masks 32-bit draws until one is at most the place, then
    swaps the two. Picking ahead of the swaps, and without a branch, halves the time.
    """
    result = np.arange(n_rows, dtype=np.intp)
    cdef Py_ssize_t[::1] order = result
    cdef const uint32_t[::1] draws
    cdef uint32_t[N_DRAWS] picks
    cdef uint32_t mask = 0xFFFFFFFFU
    cdef Py_ssize_t place = n_rows - 1, n_picks, at
    while place > 0:
        # Every place takes at least one draw, so none of these is left over.
        draws = generator.randint(0, 2**32, min(place, N_DRAWS), np.uint32)
        n_picks = 0
        for at in range(draws.shape[0]):
            while place - n_picks <= mask >> 1:
                mask >>= 1
            picks[n_picks] = draws[at] & mask
            n_picks += draws[at] & mask <= place - n_picks
        for at in range(n_picks):
            order[place], order[picks[at]] = order[picks[at]], order[place]
            place -= 1
    return result


def copy_rows(
    const unsigned char[:, ::1] table, const Py_ssize_t[::1] rows, unsigned char[:, ::1] out
):
    """`out[:] = table[rows]`, for rows of bytes."""
    with nogil:
        # The usual widths, as constants, so that each copy is one instruction.
        if table.shape[1] == 8:
            copy_each(table, 8, rows, out)
        elif table.shape[1] == 4:
            copy_each(table, 4, rows, out)
        else:
            copy_each(table, table.shape[1], rows, out)


cdef inline void copy_each(
    const unsigned char[:, ::1] table,
    Py_ssize_t width,
    const Py_ssize_t[::1] rows,
    unsigned char[:, ::1] out,
) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(rows.shape[0]):
        if at + ROWS_AHEAD < rows.shape[0]:
            prefetch(&table[rows[at + ROWS_AHEAD], 0])
        memcpy(&out[at, 0], &table[rows[at], 0], width)
