"""The contract's vote, mean, scaling, split and accuracy as plain loops.

Shares nothing with the product. The vote and the mean take one query's neighbours, nearest first.
"""

from fractions import Fraction

import numpy as np


def weights(distances, weighting):
    if weighting == "uniform":
        return [1.0 for _ in distances]
    if weighting == "kernel":
        return list(np.exp(distances[0] - np.array(distances)))
    if weighting != "distance":
        return list(weighting(np.array([distances]))[0])
    if 0 in distances:
        return [float(distance == 0) for distance in distances]
    return [1 / distance for distance in distances]


def total(values):
    """Left to right: Python's own `sum` compensates for rounding."""
    result = 0.0
    for value in values:
        result += value
    return result


def tallies(labels, weights):
    """Each label's weight, in the order in which the labels first appear."""
    found = {}
    for label, weight in zip(labels, weights, strict=True):
        found[label] = found.get(label, 0.0) + weight
    return found


def winner(labels, weights, ties="first"):
    found = tallies(labels, weights)
    return max(found if ties == "nearest" else sorted(found), key=found.get)


def shares(labels, weights, classes):
    found = tallies(labels, weights)
    tally = np.array([found.get(label, 0.0) for label in classes])
    share = tally / total(weights)
    rounded_level = (share == share.max()) & (tally < tally.max())
    return np.where(rounded_level, np.nextafter(share, 0), share)


def mean(targets, weights):
    products = (weight * target for weight, target in zip(weights, targets, strict=True))
    return total(products) / total(weights)


def runs(keys, distances, k, weighting):
    """With `include_ties`: the (rows, weights of their places) of each key among the first k.

    `keys` and `distances` are one query's, to every training row. The last run has all the rows at
    the k-th key, so it may have more rows than places.
    """
    first_k = np.argsort(keys, kind="stable")[:k]
    by_key = {}
    for row, weight in zip(first_k, weights(distances[first_k], weighting), strict=True):
        by_key.setdefault(keys[row], []).append(weight)
    return [(np.flatnonzero(keys == key), places) for key, places in by_key.items()]


def _whole_runs(runs):
    """The runs with a place for each row, as (rows, weight of each); and the other run, if any."""
    whole = [
        (rows, places[0] if len(set(places)) == 1 else total(places) / len(places))
        for rows, places in runs
        if len(rows) == len(places)
    ]
    return whole, runs[-1] if len(whole) < len(runs) else ([], [])


def tied_votes(labels, runs, class_weights=None):
    """Each label's votes, nearest label first: m for a nearer row, and r for a tied one."""
    whole, (tied, places) = _whole_runs(runs)
    nearer = {label: 0.0 for rows, _ in runs for label in sorted(labels[rows])}
    for rows, weight in whole:
        for label in labels[rows]:
            nearer[label] += weight
    return {
        label: (max(len(tied), 1) * weight + list(labels[tied]).count(label) * total(places))
        * (1 if class_weights is None else class_weights[label])
        for label, weight in nearer.items()
    }


def tied_winner(votes, ties="first"):
    return max(votes if ties == "nearest" else sorted(votes), key=votes.get)


def tied_mean(targets, runs):
    whole, (tied, places) = _whole_runs(runs)
    pairs = [(weight, target) for rows, weight in whole for target in sorted(targets[rows])]
    weighted_sum = total(weight * target for weight, target in pairs)
    if len(tied):
        weighted_sum += total(places) * (total(sorted(targets[tied])) / len(tied))
    return weighted_sum / (total(weight for weight, _ in pairs) + total(places))


def scale(rows, training):
    low, high = np.asarray(training, float).min(axis=0), np.asarray(training, float).max(axis=0)
    scaled = np.zeros(rows.shape)
    for j in np.flatnonzero(high > low):
        scaled[:, j] = (rows[:, j].astype(float) - low[j]) / (high[j] - low[j])
    return scaled.astype(np.float32) if rows.dtype == np.float32 else scaled


def held_out(n, test_size):
    return int(n * Fraction(test_size).limit_denominator(10**6))


def split(n, test_size, seed):
    """(training rows, test rows)."""
    order = np.random.RandomState(seed).permutation(n).tolist()
    return order[held_out(n, test_size) :], order[: held_out(n, test_size)]


def stratified_split(labels, test_size, seed):
    n, n_test = len(labels), held_out(len(labels), test_size)
    sizes = {label: labels.count(label) for label in sorted(set(labels))}
    counts = dict.fromkeys(sizes, 0)

    def claim(label):
        size, count = sizes[label], counts[label]
        needs_first, keeps_last = size > 1 and count == 0, size > 1 and count == size - 1
        return needs_first, not keeps_last, Fraction(size * n_test, n) - count

    for _ in range(n_test):
        counts[max((label for label in sizes if counts[label] < sizes[label]), key=claim)] += 1
    train, test = [], []
    for row in np.random.RandomState(seed).permutation(n).tolist():
        (test if counts[labels[row]] > 0 else train).append(row)
        counts[labels[row]] -= 1
    return train, test


def accuracy(truth, predicted):
    return sum(a == b for a, b in zip(truth, predicted, strict=True)) / len(truth)
