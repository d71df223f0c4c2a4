# The neighbours' weights: for measurements directly, and for two classes by Newton's method.
#
# Uses: kriging/covariance, kriging/cholesky

from libc.math cimport exp, fabs

cdef enum:
    MAX_NEWTON_STEPS = 8
cdef double LARGEST_LOG_ODDS = 12
cdef double LONGEST_STEP = 4  # in log-odds: a row's pull is damped so that Newton cannot overshoot


cdef inline void write_weights(Neighborhood near, double* weights) noexcept nogil:
    """The factor's column for the query has had its forward substitution already."""
    cdef Py_ssize_t place
    for place in range(near.k):
        weights[place] = near.factor[place, near.k]
    substitute_back(near, weights)


def weigh(
    Neighborhood near,
    const double[:, ::1] points,
    const double[:, ::1] queries,
    const Py_ssize_t[:, ::1] neighbors,
    const double[:, ::1] noises,
    double[:, ::1] weights,
):
    """`neighbors`, `noises` and `weights` have a row of k for each query."""
    cdef Py_ssize_t query
    with nogil:
        for query in range(neighbors.shape[0]):
            gather(near, &points[0, 0], &neighbors[query, 0], &queries[query, 0])
            measure(near)
            factorize(near, &noises[query, 0])
            write_weights(near, &weights[query, 0])


def weigh_log_odds(
    Neighborhood near,
    const double[:, ::1] points,
    const double[:, ::1] queries,
    const Py_ssize_t[:, ::1] neighbors,
    const double[:, ::1] noises,
    const double[:, ::1] trends,
    const double[:, ::1] shares,
    double tolerance,
    double[:, ::1] weights,
    double[:, ::1] responses,
    double[:, ::1] gains,
):
    """Find the neighbours' likeliest log-odds, given the trend's and their `shares` of a class.

    Near those, a share acts as a measurement of the log-odds: its working response, which changes
    by `gains` for each unit of share, and has the noise `noises * gains`.
    """
    cdef double[::1] fitted = zeros(near.k), pulls = zeros(near.k), spreads = zeros(near.k)
    cdef double log_odds, chance, error, step
    cdef Py_ssize_t query, at
    with nogil:
        for query in range(neighbors.shape[0]):
            gather(near, &points[0, 0], &neighbors[query, 0], &queries[query, 0])
            measure(near)
            for at in range(near.k):
                fitted[at] = trends[query, at]
            for _ in range(MAX_NEWTON_STEPS):
                for at in range(near.k):
                    log_odds = min(max(fitted[at], -LARGEST_LOG_ODDS), LARGEST_LOG_ODDS)
                    chance = 1 / (1 + exp(-log_odds))
                    error = shares[query, at] - chance
                    gains[query, at] = 1 / max(chance * (1 - chance), fabs(error) / LONGEST_STEP)
                    responses[query, at] = fitted[at] + error * gains[query, at]
                    spreads[at] = noises[query, at] * gains[query, at]
                    pulls[at] = responses[query, at] - trends[query, at]
                factorize(near, &spreads[0])
                solve(near, &pulls[0])
                step = 0
                for at in range(near.k):
                    log_odds = responses[query, at] - spreads[at] * pulls[at]
                    step = max(step, fabs(log_odds - fitted[at]))
                    fitted[at] = log_odds
                if step <= tolerance:
                    break
            write_weights(near, &weights[query, 0])
