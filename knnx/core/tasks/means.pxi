# The mean. The targets of a run are added in sorted order, so that their rows' order does not
# change the rounding. Uses neighbors.pxi.

cdef Py_ssize_t LONGEST_INSERTION_SORT = 100


@cython.final
@cython.no_gc
cdef class Averager(Neighbors):
    """Averages one query at a time."""

    cdef const double* targets  # (rows, outputs)
    cdef const double* tally_sums  # (sets, outputs, 2), from `sorted_sums`
    cdef double* means
    cdef double* sums  # for each output, the weighted targets of the whole runs so far
    cdef double* run  # one output's targets in the current run, sorted
    cdef Py_ssize_t n_outputs
    cdef bint overflowed

    def __dealloc__(self):
        PyMem_Free(self.sums)
        PyMem_Free(self.run)

    cdef inline int average(self, Py_ssize_t query) except -1 nogil:
        cdef NeighborList found = self.of(query)
        cdef Py_ssize_t answer, k, output, start = 0, stop = 0
        cdef double weight, shared, numerator, total = 0.0
        cdef double* means
        memset(self.sums, 0, self.n_outputs * sizeof(double))
        for answer in range(self.n_answers):
            k = self.k(&found, answer)
            while start < k:
                stop = run_stop(&found, start)
                if stop > k or is_tallied(&found, stop):
                    break
                weight = run_weight(&found, start, stop)
                self.add_run(&found, start, stop, weight)
                while start < stop:
                    total += weight
                    start += 1
            shared = total_weight(&found, start, k)
            means = self.means + self.output_row(answer, query) * self.n_outputs
            for output in range(self.n_outputs):
                numerator = self.sums[output]
                if shared > 0:
                    numerator += shared * self.tied_mean(&found, start, stop, output)
                self.overflowed |= not isfinite(numerator)
                means[output] = numerator / (total + shared) if k else NAN
        return 0

    cdef inline int add_run(
        self, NeighborList* found, Py_ssize_t start, Py_ssize_t stop, double weight
    ) except -1 nogil:
        cdef const double* targets = self.targets + found.rows[start] * self.n_outputs
        cdef Py_ssize_t output, at
        if stop - start == 1:  # Nothing needs sorting, so the outputs are added as vectors.
            for output in range(self.n_outputs):
                self.sums[output] += weight * targets[output]
            return 0
        for output in range(self.n_outputs):
            self.load_run(found, start, stop, output)
            for at in range(stop - start):
                self.sums[output] += weight * self.run[at]
        return 0

    cdef inline int load_run(
        self, NeighborList* found, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t output
    ) except -1 nogil:
        cdef Py_ssize_t place
        for place in range(start, stop):
            self.run[place - start] = self.targets[found.rows[place] * self.n_outputs + output]
        return sort(self.run, stop - start)

    cdef double tied_mean(
        self, NeighborList* found, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t output
    ) except? -1 nogil:
        """The mean target of the run that k cuts."""
        cdef double total = 0.0
        cdef Py_ssize_t at
        if not is_tallied(found, stop):
            self.load_run(found, start, stop, output)
            for at in range(stop - start):
                total += self.run[at]
            return total / (stop - start)
        cdef const double* tally = self.tally_sums + 2 * (found.tie_set * self.n_outputs + output)
        total = tally[0]
        if found.left_out < 0:
            return total / self.tally_counts[found.tie_set]
        # A huge target may have absorbed the small ones. The sum's rounding error restores them.
        total -= self.targets[found.left_out * self.n_outputs + output]
        total += tally[1]
        return total / (self.tally_counts[found.tie_set] - 1)


def average(voters, tallies, ks, out, Py_ssize_t first_query, targets):
    """Fill the (ks, queries, outputs) `out` from (rows, outputs) `targets`; False on overflow.

    With one output, both may lack their last axis. A query without neighbours gets NaN.
    """
    cdef Averager averager = Averager.__new__(Averager)
    averager.read(voters, tallies, ks, out, first_query)
    averager.targets, averager.means = doubles_of(targets), doubles_of(out)
    averager.n_outputs = targets.shape[1] if targets.ndim == 2 else 1
    if tallies is not None:
        averager.tally_sums = doubles_of(tallies.values)
    averager.sums = <double*>allocate_zeros(averager.n_outputs, sizeof(double))
    averager.run = <double*>allocate_zeros(averager.width, sizeof(double))
    cdef Py_ssize_t query
    with nogil:
        for query in range(averager.n_queries):
            averager.average(query)
    return not averager.overflowed


def sorted_sums(double[:, ::1] values, const Py_ssize_t[::1] offsets):
    """Sort and add each set `values[output, offsets[i]:offsets[i + 1]]`. No set is empty.

    The (sets, outputs, 2) result holds each sum and what rounding took from it.
    """
    result = empty((offsets.shape[0] - 1, values.shape[0], 2))
    cdef double[:, :, ::1] sums = result
    cdef Py_ssize_t each, output, at
    cdef double total, error, before, added
    with nogil:
        for each in range(sums.shape[0]):
            for output in range(sums.shape[1]):
                sort(&values[output, offsets[each]], offsets[each + 1] - offsets[each])
                total = error = 0.0
                for at in range(offsets[each], offsets[each + 1]):
                    before = total
                    total += values[output, at]
                    added = total - before  # Knuth's two-sum
                    error += (before - (total - added)) + (values[output, at] - added)
                sums[each, output, 0], sums[each, output, 1] = total, error
    return result


cdef int sort(double* values, Py_ssize_t length) except -1 nogil:
    cdef Py_ssize_t taken, place
    cdef double value
    if length > LONGEST_INSERTION_SORT:
        with gil:
            asarray(<double[:length]>values).sort()
        return 0
    for taken in range(1, length):
        value, place = values[taken], taken
        while place > 0 and values[place - 1] > value:
            values[place] = values[place - 1]
            place -= 1
        values[place] = value
    return 0
