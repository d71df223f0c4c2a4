"""How far a score may be off, given the rows that it was measured on.

`clusters` gives rows that tend to be right or wrong together the same number: the visits of one
patient, or one row that several folds tested. Such rows count for less than separate ones. None
means that every row is separate.
"""

from collections.abc import Callable
from math import inf, sqrt

import numpy as np

Z_95 = 1.959963984540054  # 95% of a normal distribution lies within this many deviations
N_RESAMPLES, MAX_RESAMPLED = 40, 5000


def wilson_interval(
    is_correct: np.ndarray, clusters: np.ndarray | None, weights: np.ndarray | None = None
) -> tuple[float, float]:
    """The 95% interval of an accuracy. It stays sound near 0 and 1, and on few rows."""
    accuracy = float(np.average(is_correct, weights=weights))
    n_rows = len(is_correct) if clusters is None else _effective_rows(is_correct, clusters)
    if weights is not None:  # Uneven weights waste rows, as clusters do.
        n_rows *= weights.mean() ** 2 / (weights**2).mean()
    n_correct, squared = accuracy * n_rows, Z_95**2
    margin = squared / 2 + Z_95 * sqrt(n_correct * (1 - accuracy) + squared / 4)
    low, high = (
        n_correct**2 / (n_rows * (n_correct + margin)),
        (n_correct + margin) / (n_rows + squared),
    )
    return float(low), min(1.0, max(accuracy, float(high)))


def standard_error(
    statistic: Callable[[np.ndarray], float], n_rows: int, clusters: np.ndarray | None
) -> float:
    """Of a function of some row numbers, by the bootstrap: whole clusters are drawn at random."""
    codes = np.arange(n_rows) if clusters is None else np.unique(clusters, return_inverse=True)[1]
    sizes, rows = np.bincount(codes), codes.argsort(kind="stable")
    ends, n_drawn = sizes.cumsum(), min(len(sizes), MAX_RESAMPLED)
    values = []
    for drawn in np.random.RandomState(0).randint(len(sizes), size=(N_RESAMPLES, n_drawn)):
        offsets = np.repeat(ends[drawn] - sizes[drawn].cumsum(), sizes[drawn])
        values.append(statistic(rows[offsets + np.arange(len(offsets))]))
    defined = np.compress(~np.isnan(values), values)
    error = defined.std() * sqrt(n_drawn / len(sizes)) if len(defined) else 0.0
    factor = 1.0 if clusters is None else _allowance_for_few(len(sizes))
    return inf if factor == inf else error * sqrt(factor)


def _effective_rows(is_correct: np.ndarray, clusters: np.ndarray) -> float:
    """How many separate rows would measure the accuracy as well, by Kish's design effect."""
    codes = np.unique(clusters, return_inverse=True)[1]
    sizes, n_rows = np.bincount(codes), len(codes)
    usual_size = (sizes @ sizes) / n_rows  # of a row's cluster
    correlation = 1.0  # of two rows in one cluster
    if usual_size > 1 and (variance := is_correct.var(ddof=1)):
        within = is_correct - (np.bincount(codes, is_correct) / sizes)[codes]
        correlation = max(0.0, 1 - (within @ within) / (n_rows - len(sizes)) / variance)
    effect = (1 + (usual_size - 1) * correlation) * _allowance_for_few(len(sizes))
    return float(n_rows / min(effect, usual_size))


def _allowance_for_few(n_clusters: int) -> float:
    """A variance from few clusters is uncertain itself. Times this, it acts like Student's t."""
    return n_clusters / (n_clusters - 3) if n_clusters > 3 else inf
