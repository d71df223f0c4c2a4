# Each query's neighbours, nearest first, and their runs.

ctypedef const Py_ssize_t[:, ::view.contiguous] RowTable
ctypedef const double[:, ::view.contiguous] ValueTable


cdef struct NeighborList:
    Py_ssize_t length
    const Py_ssize_t* rows
    const double* keys  # NULL without `include_ties`
    const double* weights  # NULL if all count alike; else finite, not negative and not all 0
    Py_ssize_t tie_set  # the tally of the last run, or -1 if that run is listed
    Py_ssize_t left_out  # a row in that tally that must not vote, or -1


@cython.no_gc
cdef class Neighbors:
    """Reads either layout: (queries, k) arrays, or flat ones with offsets."""

    cdef RowTable rows
    cdef ValueTable keys, weights
    cdef const Py_ssize_t[::1] offsets, ks, tie_sets, left_out, tally_counts, tally_offsets
    cdef Py_ssize_t n_queries, n_answers, largest_k
    cdef bint ragged, has_keys, has_weights, has_ks, has_tallies, leaves_out

    cdef int read(self, voters, tallies, ks) except -1:
        rows, offsets, weights = voters.rows, voters.offsets, voters.weights
        self.ragged = offsets is not None
        self.has_keys = voters.include_ties
        self.has_weights = weights is not None
        self.has_ks = ks is not None
        self.has_tallies = tallies is not None
        self.rows = rows.reshape(1, -1) if self.ragged else rows
        self.n_queries = len(offsets) - 1 if self.ragged else self.rows.shape[0]
        self.n_answers = len(ks) if self.has_ks else 1
        self.largest_k = voters.k
        if self.ragged:
            self.offsets = offsets
        if self.has_keys:
            self.keys = voters.keys
        if self.has_weights:
            self.weights = weights.reshape(1, -1) if self.ragged else weights
        if self.has_ks:
            self.ks = ks
        if self.has_tallies:
            self.tally_counts, self.tally_offsets = tallies.counts, tallies.offsets
            self.tie_sets = voters.ties.set_of_query
            self.leaves_out = voters.ties.left_out is not None
        if self.leaves_out:
            self.left_out = voters.ties.left_out
        return 0

    @cython.final
    cdef inline NeighborList of(self, Py_ssize_t query) noexcept nogil:
        cdef NeighborList found = NeighborList(self.rows.shape[1], NULL, NULL, NULL, -1, -1)
        cdef Py_ssize_t line = query, first = 0
        if self.ragged:
            line, first = 0, self.offsets[query]
            found.length = self.offsets[query + 1] - first
        if found.length == 0:
            return found
        found.rows = &self.rows[line, first]
        if self.has_keys:
            found.keys = &self.keys[line, first]
        if self.has_weights:
            found.weights = &self.weights[line, first]
        if self.has_tallies:
            found.tie_set = self.tie_sets[query]
        if self.leaves_out:
            found.left_out = self.left_out[query]
        return found

    @cython.final
    cdef inline Py_ssize_t k(self, NeighborList* found, Py_ssize_t answer) noexcept nogil:
        if self.has_ks:
            return self.ks[answer]
        return found.length if self.ragged else self.largest_k


cdef inline Py_ssize_t run_stop(NeighborList* found, Py_ssize_t start) noexcept nogil:
    cdef Py_ssize_t stop = start + 1
    if found.keys != NULL:
        while stop < found.length and found.keys[stop] == found.keys[start]:
            stop += 1
    return stop


cdef inline bint is_tallied(NeighborList* found, Py_ssize_t stop) noexcept nogil:
    """Whether the run that ends at `stop` is a tally, which the list may show only in part."""
    return found.tie_set >= 0 and stop == found.length


cdef inline double total_weight(
    NeighborList* found, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef double total = 0.0
    cdef Py_ssize_t place
    if found.weights == NULL:
        return stop - start
    for place in range(start, stop):
        total += found.weights[place]
    return total


cdef inline double run_weight(
    NeighborList* found, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    """The weight of each row in a whole run. If a function weighs by rank, the rows share alike."""
    cdef Py_ssize_t place
    if found.weights == NULL:
        return 1.0
    for place in range(start + 1, stop):
        if found.weights[place] != found.weights[start]:
            return total_weight(found, start, stop) / (stop - start)
    return found.weights[start]


cdef void* allocate_zeros(Py_ssize_t count, size_t size) except NULL:
    cdef void* memory = PyMem_Calloc(max(count, 1), size)
    if memory == NULL:
        raise MemoryError()
    return memory
