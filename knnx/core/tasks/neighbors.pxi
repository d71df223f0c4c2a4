# Each query's neighbours, nearest first, and their runs. Uses kernels/base/addresses.pxi.


cdef struct NeighborList:
    Py_ssize_t length
    const Py_ssize_t* rows
    const double* keys  # NULL without `include_ties`
    const double* weights  # NULL if all count alike; else finite, not negative and not all 0
    Py_ssize_t tie_set  # the tally of the last run, or -1 if that run is listed
    Py_ssize_t left_out  # a row in that tally that must not vote, or -1


@cython.no_gc
cdef class Neighbors:
    """Reads a `Voters` in either layout: (queries, width) arrays, or flat ones with offsets.

    The caller keeps the arrays alive. A pointer is NULL where there is no such array.
    """

    cdef object row_array, key_array  # kept here, since they may be copies
    cdef const Py_ssize_t* rows
    cdef const double* keys
    cdef const double* weights
    cdef const Py_ssize_t* offsets
    cdef const Py_ssize_t* ks
    cdef const Py_ssize_t* tie_sets
    cdef const Py_ssize_t* left_out
    cdef const Py_ssize_t* tally_counts
    cdef const Py_ssize_t* tally_offsets
    cdef Py_ssize_t n_queries, width, n_answers, largest_k
    cdef Py_ssize_t first_query, n_all_queries  # These queries may be a part of the output's.

    cdef int read(self, voters, tallies, ks, out, Py_ssize_t first_query) except -1:
        self.row_array = ascontiguousarray(voters.rows)
        self.rows = indices_of(self.row_array)
        if voters.offsets is None:
            self.n_queries, self.width = self.row_array.shape
        else:
            self.n_queries, self.offsets = len(voters.offsets) - 1, indices_of(voters.offsets)
        if voters.include_ties:
            self.key_array = ascontiguousarray(voters.keys)
            self.keys = doubles_of(self.key_array)
        self.weights = doubles_of(voters.weights)
        self.ks, self.largest_k = indices_of(ks), voters.k
        self.n_answers, self.n_all_queries = out.shape[:2]
        self.first_query = first_query
        if tallies is not None:
            self.tally_counts = indices_of(tallies.counts)
            self.tally_offsets = indices_of(tallies.offsets)
            self.tie_sets = indices_of(voters.ties.set_of_query)
            self.left_out = indices_of(voters.ties.left_out)
        return 0

    @cython.final
    cdef inline NeighborList of(self, Py_ssize_t query) noexcept nogil:
        cdef Py_ssize_t first = query * self.width, length = self.width
        if self.offsets != NULL:
            first, length = self.offsets[query], self.offsets[query + 1] - self.offsets[query]
        cdef NeighborList found = NeighborList(length, self.rows + first, NULL, NULL, -1, -1)
        if self.keys != NULL:
            found.keys = self.keys + first
        if self.weights != NULL:
            found.weights = self.weights + first
        if self.tie_sets != NULL:
            found.tie_set = self.tie_sets[query]
        if self.left_out != NULL:
            found.left_out = self.left_out[query]
        return found

    @cython.final
    cdef inline Py_ssize_t output_row(self, Py_ssize_t answer, Py_ssize_t query) noexcept nogil:
        """Where an answer goes, with the output's first two axes taken as one."""
        return answer * self.n_all_queries + self.first_query + query

    @cython.final
    cdef inline Py_ssize_t k(self, NeighborList* found, Py_ssize_t answer) noexcept nogil:
        if self.ks != NULL:
            return self.ks[answer]
        return self.largest_k if self.offsets == NULL else found.length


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
