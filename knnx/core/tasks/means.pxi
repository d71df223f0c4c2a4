# The mean. The targets of a run are added in sorted order, so that their rows' order does not
# change the rounding. Uses neighbors.pxi.

cdef Py_ssize_t LONGEST_INSERTION_SORT = 100


@cython.final
@cython.no_gc
cdef class Averager(Neighbors):
    """Averages one output of one query at a time."""

    cdef const double[:, ::1] targets
    cdef const double[:, :, ::1] tally_sums
    cdef double[:, :, :] means
    cdef double* run  # the targets of the current run, sorted
    cdef bint overflowed

    def __dealloc__(self):
        PyMem_Free(self.run)

    cdef inline int average(self, Py_ssize_t query, Py_ssize_t output) except -1 nogil:
        cdef NeighborList found = self.of(query)
        cdef Py_ssize_t answer, k, at, start = 0, stop = 0
        cdef double weight, shared, numerator, weighted_sum = 0.0, total = 0.0
        for answer in range(self.n_answers):
            k = self.k(&found, answer)
            while start < k:
                stop = run_stop(&found, start)
                if stop > k or is_tallied(&found, stop):
                    break
                weight = run_weight(&found, start, stop)
                self.load_run(&found, start, stop, output)
                for at in range(stop - start):
                    weighted_sum += weight * self.run[at]
                    total += weight
                start = stop
            shared, numerator = total_weight(&found, start, k), weighted_sum
            if shared > 0:
                numerator += shared * self.tied_mean(&found, start, stop, output)
            self.overflowed |= not isfinite(numerator)
            self.means[answer, query, output] = numerator / (total + shared) if k else NAN
        return 0

    cdef inline int load_run(
        self, NeighborList* found, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t output
    ) except -1 nogil:
        cdef Py_ssize_t place
        for place in range(start, stop):
            self.run[place - start] = self.targets[found.rows[place], output]
        return sort(self.run, stop - start) if stop - start > 1 else 0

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
        total = self.tally_sums[found.tie_set, output, 0]
        if found.left_out < 0:
            return total / self.tally_counts[found.tie_set]
        # The sum's rounding error restores the small targets that a huge one left out had hidden.
        total -= self.targets[found.left_out, output]
        total += self.tally_sums[found.tie_set, output, 1]
        return total / (self.tally_counts[found.tie_set] - 1)


def average(voters, tallies, ks, out, targets):
    """Fill the (ks, queries, outputs) `out` from (rows, outputs) `targets`; False on overflow.

    A query without neighbours gets NaN.
    """
    cdef Averager averager = Averager.__new__(Averager)
    averager.read(voters, tallies, ks)
    averager.targets, averager.means = targets, out
    if averager.has_tallies:
        averager.tally_sums = tallies.values
    cdef Py_ssize_t query, output, longest_run = averager.rows.shape[1] if averager.has_keys else 1
    averager.run = <double*>allocate_zeros(longest_run, sizeof(double))
    with nogil:
        for query in range(averager.n_queries):
            for output in range(averager.targets.shape[1]):
                averager.average(query, output)
    return not averager.overflowed


def sorted_sums(double[:, ::1] values, const Py_ssize_t[::1] offsets):
    """Sort and add each set `values[output, offsets[i]:offsets[i + 1]]`. No set is empty.

    The (sets, outputs, 2) result holds each sum and what rounding took from it.
    """
    result = np.empty((offsets.shape[0] - 1, values.shape[0], 2))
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
            np.asarray(<double[:length]>values).sort()
        return 0
    for taken in range(1, length):
        value, place = values[taken], taken
        while place > 0 and values[place - 1] > value:
            values[place] = values[place - 1]
            place -= 1
        values[place] = value
    return 0
