# Neighbours among keys that are already known: precomputed distances, or a function's answers.
#
# Uses: base/checkpoint, base/matrix, collect/collector, api/searcher

cimport cython
from libc.stdint cimport int32_t, uint64_t

from knnx.core.simd cimport LANES, at_most, load, splat

cdef enum:
    KEYS_AT_ONCE = 32


@cython.final
cdef class GivenKeys:
    """A batch of queries. Query i has the cells `offsets[i]:offsets[i + 1]` of a one-row array.

    `rows` has the training row of each cell. If it is None, a query has a cell for every row.
    """
    cdef object cells
    cdef const Py_ssize_t[::1] offsets
    cdef const int32_t[::1] rows

    def __init__(self, cells, offsets, rows):
        self.cells, self.offsets, self.rows = cells, offsets, rows

    def __len__(self):
        return len(self.offsets) - 1

    def part(self, Py_ssize_t start, Py_ssize_t stop):
        return GivenKeys(self.cells, self.offsets[start:stop + 1], self.rows)


@cython.final
cdef class Selector(Searcher):
    """Searches `GivenKeys` that have about `n_keys` for each query. NaN is no neighbour."""
    cdef Py_ssize_t n_keys

    def __init__(self, Py_ssize_t n_keys):
        self.n_keys = n_keys

    def scratch_bytes(self, Py_ssize_t n_queries, Py_ssize_t k):
        return Searcher.scratch_bytes(self, n_queries, k) + n_queries * self.n_keys * sizeof(double)

    def nanoseconds_per_query(self, Py_ssize_t k):
        return 40 * k + self.n_keys / 2.0


cdef int select_batch(Collector* collector, GivenKeys given) except -1:
    cdef Matrix cells = view_of(given.cells)
    cdef double buffer[KEYS_AT_ONCE]
    cdef int32_t rows[KEYS_AT_ONCE]
    cdef const double* keys
    cdef bint has_rows = given.rows is not None
    cdef Py_ssize_t start, stop, first, count, at
    cdef int32_t query
    cdef uint64_t chosen
    with nogil:
        for query in range(collector.batch.n_queries):
            start, stop = given.offsets[query], given.offsets[query + 1]
            first = start
            while first < stop:
                count = min(stop - first, KEYS_AT_ONCE)
                keys = read_stored_cells(&cells, cells.cells, first, count, buffer)
                chosen = keys_within(keys, count, key_limit(collector, query))
                if chosen:
                    for at in range(count):
                        rows[at] = given.rows[first + at] if has_rows else first - start + at
                    chosen &= allowed_rows(collector, rows, count)
                if chosen:
                    offer_block(collector, query, keys, rows, chosen)
                first += count
            add_work(&collector.batch.checkpoint, stop - start)
    return 0


cdef inline uint64_t keys_within(const double* keys, Py_ssize_t count, double limit) noexcept nogil:
    """A bit for each key that is at most `limit`."""
    cdef uint64_t within = 0
    cdef Py_ssize_t at
    if count == KEYS_AT_ONCE:
        for at in range(KEYS_AT_ONCE // LANES):
            within |= at_most(load(keys + at * LANES), splat(limit)) << at * LANES
    else:
        for at in range(count):
            within |= <uint64_t>(keys[at] <= limit) << at
    return within
