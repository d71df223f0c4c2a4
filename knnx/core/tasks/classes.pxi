# The vote. Uses neighbors.pxi.

# Votes are multiplied by the number of tied rows. Above HUGE_WEIGHT, a power of two keeps that
# from overflowing, and changes no comparison and no share.
cdef double HUGE_WEIGHT = 1e200, SHRINK = 2.0 ** -64


cdef struct ClassState:
    bint has_voted
    Py_ssize_t rank  # Of two classes with equal votes, the lower rank wins, then the lower code.
    Py_ssize_t n_tied  # its rows in the run that k cuts
    double weight  # of its rows in the runs before that
    double votes


@cython.final
@cython.no_gc
cdef class VoteCounter(Neighbors):
    """Counts one query at a time. It touches only the classes that vote, not all of them."""

    cdef const Py_ssize_t* codes
    cdef const Py_ssize_t* tally_codes
    cdef const double* class_weights  # NULL if all classes count alike
    cdef Py_ssize_t* winners  # The output is either these or the shares; the other is NULL.
    cdef double* shares
    cdef Py_ssize_t n_classes
    cdef bint nearest_wins
    cdef ClassState* classes
    cdef Py_ssize_t* voted  # the codes of the classes that have voted
    cdef Py_ssize_t n_voted
    cdef double total  # the weight of the whole runs so far

    def __dealloc__(self):
        PyMem_Free(self.classes)
        PyMem_Free(self.voted)

    cdef inline void count(self, Py_ssize_t query) noexcept nogil:
        cdef NeighborList found = self.of(query)
        cdef Py_ssize_t answer, k, row, start = 0, stop = 0, n_tied = 0
        for answer in range(self.n_answers):
            k, row = self.k(&found, answer), self.output_row(answer, query)
            while start < k:
                stop = run_stop(&found, start)
                if stop > k or is_tallied(&found, stop):
                    break
                self.add_run(&found, start, stop)
                start, n_tied = stop, 0
            if start == k:
                self.decide(row, 1, 0.0)
            else:
                n_tied = n_tied or self.count_tied(&found, start, stop)
                self.decide(row, n_tied, total_weight(&found, start, k))
        self.clear()

    cdef inline ClassState* state_of(self, Py_ssize_t code, Py_ssize_t place) noexcept nogil:
        """The state of a class that has a row in the run starting at `place`."""
        cdef ClassState* state = &self.classes[code]
        # No branch, since whether a class is new cannot be predicted.
        self.voted[self.n_voted] = code
        self.n_voted += not state.has_voted
        state.rank += place * (self.nearest_wins & (not state.has_voted))
        state.has_voted = True
        return state

    cdef inline void add_run(
        self, NeighborList* found, Py_ssize_t start, Py_ssize_t stop
    ) noexcept nogil:
        cdef double weight = run_weight(found, start, stop)
        cdef ClassState* state
        cdef Py_ssize_t place
        for place in range(start, stop):
            state = self.state_of(self.codes[found.rows[place]], start)
            state.weight += weight
            state.n_tied = 0
            self.total += weight

    cdef Py_ssize_t count_tied(
        self, NeighborList* found, Py_ssize_t start, Py_ssize_t stop
    ) noexcept nogil:
        """Count each class's rows in the run that k cuts, and return their sum."""
        cdef Py_ssize_t at, n_tied = 0
        if not is_tallied(found, stop):
            for at in range(start, stop):
                self.state_of(self.codes[found.rows[at]], start).n_tied += 1
            return stop - start
        for at in range(self.tally_offsets[found.tie_set], self.tally_offsets[found.tie_set + 1]):
            self.state_of(self.tally_codes[at], start).n_tied = self.tally_counts[at]
            n_tied += self.tally_counts[at]
        if found.left_out >= 0:
            self.classes[self.codes[found.left_out]].n_tied -= 1
            n_tied -= 1
        return n_tied

    cdef inline void decide(self, Py_ssize_t row, Py_ssize_t n_tied, double shared) noexcept nogil:
        """Each nearer row counts `n_tied` times its weight, and each tied row counts `shared`."""
        cdef double unit = SHRINK if n_tied > 1 and self.total + shared > HUGE_WEIGHT else 1.0
        cdef Py_ssize_t at, code, winner = -1
        cdef ClassState* state
        for at in range(self.n_voted):
            code = self.voted[at]
            state = &self.classes[code]
            state.votes = (n_tied * unit) * state.weight + (state.n_tied * unit) * shared
            if self.class_weights != NULL:
                state.votes *= self.class_weights[code]
            if winner < 0 or self.beats(code, winner):
                winner = code
        if self.shares == NULL:
            self.winners[row] = winner
        elif winner >= 0:
            self.write_shares(row, winner, (n_tied * unit) * (self.total + shared))

    cdef inline bint beats(self, Py_ssize_t code, Py_ssize_t rival) noexcept nogil:
        cdef ClassState* one = &self.classes[code]
        cdef ClassState* other = &self.classes[rival]
        cdef bint wins_ties = (one.rank < other.rank) | ((one.rank == other.rank) & (code < rival))
        return (one.votes > other.votes) | ((one.votes == other.votes) & wins_ties)

    cdef void write_shares(
        self, Py_ssize_t row, Py_ssize_t winner, double all_votes
    ) noexcept nogil:
        cdef double most = self.classes[winner].votes, share
        cdef Py_ssize_t at, code
        if self.class_weights != NULL:
            all_votes = 0.0
            for code in range(self.n_classes):
                all_votes += self.classes[code].votes
        for at in range(self.n_voted):
            code = self.voted[at]
            share = self.classes[code].votes / all_votes
            # Rounding must not lift a loser level with the winner, or argmax could pick it.
            if self.classes[code].votes < most and share == most / all_votes:
                share = nextafter(share, 0.0)
            self.shares[row * self.n_classes + code] = share

    cdef inline void clear(self) noexcept nogil:
        cdef Py_ssize_t at
        for at in range(self.n_voted):
            self.classes[self.voted[at]] = ClassState(False, 0, 0, 0.0, 0.0)
        self.n_voted, self.total = 0, 0.0


def vote(
    voters, tallies, ks, out, Py_ssize_t first_query, codes, Py_ssize_t n_classes,
    bint nearest_wins, class_weights,
):
    """Fill an integer (ks, queries) `out` with winners, or a (ks, queries, classes) one of zeros
    with shares. A query without neighbours has the winner -1 and no shares."""
    cdef VoteCounter counter = VoteCounter.__new__(VoteCounter)
    counter.read(voters, tallies, ks, out, first_query)
    counter.codes, counter.class_weights = indices_of(codes), doubles_of(class_weights)
    counter.n_classes, counter.nearest_wins = n_classes, nearest_wins
    if out.ndim == 3:
        counter.shares = doubles_of(out)
    else:
        counter.winners = indices_of(out)
    if tallies is not None:
        counter.tally_codes = indices_of(tallies.values)
    counter.classes = <ClassState*>allocate_zeros(n_classes, sizeof(ClassState))
    counter.voted = <Py_ssize_t*>allocate_zeros(n_classes + 1, sizeof(Py_ssize_t))
    cdef Py_ssize_t query
    with nogil:
        for query in range(counter.n_queries):
            counter.count(query)
