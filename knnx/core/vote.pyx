"""What the neighbours say: the winning class, each class's share, the mean target.

Every function reads one value a neighbour, nearest first, in either of two layouts: a
(queries, k) array, or a flat array of which query i owns `offsets[i]:offsets[i + 1]`. Weights have
the same layout; they are finite, not negative, and not all 0 within a query.
"""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport NAN, isfinite, nextafter

import numpy as np

cdef object empty = np.empty
cdef object INTP = np.dtype(np.intp)

# Under this distance, a sum of reciprocals could overflow.
cdef double TINY_DISTANCE = 1e-290

ctypedef fused tally_t:
    Py_ssize_t
    double

cdef struct ClassState:
    Py_ssize_t count
    double weight
    Py_ssize_t rank  # Of two tied classes, the lower rank wins.


@cython.no_gc
@cython.auto_pickle(False)
cdef class Neighbors:
    """Says which neighbours belong to which query, in either layout."""

    cdef const Py_ssize_t[::1] offsets
    cdef const double[::1] weights
    cdef Py_ssize_t n_queries, k
    cdef bint ragged, weighted

    cdef int read(self, values, weights, offsets) except -1:
        self.ragged = offsets is not None
        self.weighted = weights is not None
        if self.ragged:
            self.offsets = offsets
            self.n_queries = len(offsets) - 1
        else:
            self.n_queries, self.k = values.shape[:2]
        if self.weighted:
            self.weights = weights.ravel()
        return 0

    @cython.final
    cdef inline Py_ssize_t start(self, Py_ssize_t query) noexcept nogil:
        return self.offsets[query] if self.ragged else query * self.k

    @cython.final
    cdef inline double weight(self, Py_ssize_t neighbor) noexcept nogil:
        return self.weights[neighbor] if self.weighted else 1.0


@cython.final
@cython.no_gc
@cython.auto_pickle(False)
cdef class Poll(Neighbors):
    """One tally a class. A query touches only its neighbours' classes, so it costs O(k)."""

    cdef const Py_ssize_t[::1] codes
    cdef ClassState* classes
    cdef bint nearest_wins
    cdef Py_ssize_t leader

    def __dealloc__(self):
        PyMem_Free(self.classes)

    cdef inline void begin(self, Py_ssize_t query) noexcept nogil:
        """Reset the classes that this query will read; the others may hold anything."""
        cdef Py_ssize_t neighbor
        for neighbor in range(self.start(query), self.start(query + 1)):
            self.classes[self.codes[neighbor]] = ClassState(0, 0.0, 0)
        self.leader = -1

    cdef inline void add(self, Py_ssize_t neighbor) noexcept nogil:
        """Count one neighbour. Tallies only grow, so only its class can take the lead."""
        cdef Py_ssize_t code = self.codes[neighbor]
        cdef ClassState* voted = &self.classes[code]
        if voted.count == 0:
            voted.rank = neighbor if self.nearest_wins else code
        voted.count += 1
        if self.weighted:
            voted.weight += self.weights[neighbor]
        if self.leader < 0 or self.beats(voted, &self.classes[self.leader]):
            self.leader = code

    cdef inline bint beats(self, ClassState* one, ClassState* other) noexcept nogil:
        if self.weighted:
            return ahead(one.weight, other.weight, one.rank < other.rank)
        return ahead(one.count, other.count, one.rank < other.rank)

    cdef inline Py_ssize_t winner(self, Py_ssize_t query) noexcept nogil:
        cdef Py_ssize_t neighbor
        self.begin(query)
        for neighbor in range(self.start(query), self.start(query + 1)):
            self.add(neighbor)
        return self.leader

    cdef inline double tally(self, Py_ssize_t code) noexcept nogil:
        return self.classes[code].weight if self.weighted else <double>self.classes[code].count


cdef inline bint ahead(tally_t tally, tally_t rival, bint wins_ties) noexcept nogil:
    return (tally > rival) | ((tally == rival) & wins_ties)


cdef Poll open_poll(codes, Py_ssize_t n_classes, weights, offsets, bint nearest_wins):
    cdef Poll poll = Poll.__new__(Poll)
    poll.read(codes, weights, offsets)
    poll.codes = codes.ravel()
    poll.nearest_wins = nearest_wins
    poll.classes = <ClassState*>PyMem_Malloc(n_classes * sizeof(ClassState))
    if poll.classes == NULL:
        raise MemoryError()
    return poll


def winners(codes, Py_ssize_t n_classes, weights=None, offsets=None, bint nearest_wins=False):
    """Each query's winning code, or -1 without neighbours.

    A tie goes to the lowest code or, with `nearest_wins`, to the class of the nearest neighbour.
    """
    cdef Poll poll = open_poll(codes, n_classes, weights, offsets, nearest_wins)
    result = empty(poll.n_queries, INTP)
    cdef Py_ssize_t[::1] won = result
    cdef Py_ssize_t query
    with nogil:
        for query in range(poll.n_queries):
            won[query] = poll.winner(query)
    return result


def running_winners(codes, Py_ssize_t n_classes, weights=None, bint nearest_wins=False):
    """For (queries, k) codes, the winners at every k in one pass: column j is for k = j + 1."""
    cdef Poll poll = open_poll(codes, n_classes, weights, None, nearest_wins)
    result = empty((poll.n_queries, poll.k), INTP)
    cdef Py_ssize_t[::1] won = result.ravel()
    cdef Py_ssize_t query, neighbor
    with nogil:
        for query in range(poll.n_queries):
            poll.begin(query)
            for neighbor in range(poll.start(query), poll.start(query + 1)):
                poll.add(neighbor)
                won[neighbor] = poll.leader
    return result


def class_shares(codes, Py_ssize_t n_classes, weights=None, offsets=None):
    """The (queries, classes) shares of the vote; a row of zeros without neighbours."""
    cdef Poll poll = open_poll(codes, n_classes, weights, offsets, False)
    result = np.zeros((poll.n_queries, n_classes))
    cdef double[:, ::1] shares = result
    cdef Py_ssize_t query, neighbor, winner, code
    cdef double total, share
    with nogil:
        for query in range(poll.n_queries):
            winner = poll.winner(query)
            total = total_weight(poll, query)
            for neighbor in range(poll.start(query), poll.start(query + 1)):
                code = poll.codes[neighbor]
                share = poll.tally(code) / total
                # Rounding must not lift a loser level with the winner, or argmax could pick it.
                if poll.tally(code) < poll.tally(winner) and share == poll.tally(winner) / total:
                    share = nextafter(share, 0.0)
                shares[query, code] = share
    return result


cdef inline double total_weight(Neighbors neighbors, Py_ssize_t query) noexcept nogil:
    cdef double total = 0.0
    cdef Py_ssize_t neighbor
    for neighbor in range(neighbors.start(query), neighbors.start(query + 1)):
        total += neighbors.weight(neighbor)
    return total


def means(targets, weights=None, offsets=None):
    """Each query's mean float64 target, or NaN without neighbours. A last axis may hold outputs."""
    cdef Neighbors neighbors = Neighbors.__new__(Neighbors)
    neighbors.read(targets, weights, offsets)
    outputs = targets.shape[1 if neighbors.ragged else 2:]
    cdef Py_ssize_t n_outputs = outputs[0] if outputs else 1
    result = empty((neighbors.n_queries, *outputs))
    cdef const double[::1] values = targets.ravel()
    cdef double[::1] mean = result.ravel()
    cdef Py_ssize_t query, output, neighbor
    cdef double total, weighted_sum
    cdef bint overflowed = False
    with nogil:
        for query in range(neighbors.n_queries):
            total = total_weight(neighbors, query)
            for output in range(n_outputs):
                weighted_sum = 0.0
                for neighbor in range(neighbors.start(query), neighbors.start(query + 1)):
                    weighted_sum += (
                        neighbors.weight(neighbor) * values[neighbor * n_outputs + output]
                    )
                overflowed |= not isfinite(weighted_sum)
                mean[query * n_outputs + output] = weighted_sum / total if total > 0 else NAN
    if overflowed:
        raise ValueError(
            f"Targets of magnitude {np.abs(targets).max():.3g} overflow float64 when they are "
            "weighted and added. Rescale y."
        )
    return result


def inverse_distances(distances, offsets=None):
    """The weight 1 / distance. Where a query has exact matches, they get 1 and the rest 0."""
    cdef Neighbors neighbors = Neighbors.__new__(Neighbors)
    neighbors.read(distances, None, offsets)
    result = empty(distances.shape)
    cdef const double[::1] distance = distances.ravel()
    cdef double[::1] weight = result.ravel()
    cdef Py_ssize_t query, neighbor
    cdef double nearest
    with nogil:
        for query in range(neighbors.n_queries):
            for neighbor in range(neighbors.start(query), neighbors.start(query + 1)):
                nearest = distance[neighbors.start(query)]
                if nearest >= TINY_DISTANCE:
                    weight[neighbor] = 1.0 / distance[neighbor]
                elif nearest > 0:
                    weight[neighbor] = nearest / distance[neighbor]  # The same proportions.
                else:
                    weight[neighbor] = distance[neighbor] == 0
    return result
