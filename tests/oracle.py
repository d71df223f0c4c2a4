"""The contract as plain NumPy loops. Shares nothing with the product."""

import numpy as np

ROOTED = "euclidean", "seuclidean", "mahalanobis", "nan_euclidean"
NO_SHARED_COLUMN = np.finfo(float).max  # Such a pair comes last.

# (numerator, denominator), from the columns true in both rows, in one, in the other and in neither.
BOOLEAN = {
    "matching": lambda tt, tf, ft, ff: (tf + ft, tt + tf + ft + ff),
    "jaccard": lambda tt, tf, ft, ff: (tf + ft, tt + tf + ft),
    "dice": lambda tt, tf, ft, ff: (tf + ft, 2 * tt + tf + ft),
    "rogerstanimoto": lambda tt, tf, ft, ff: (2 * (tf + ft), tt + ff + 2 * (tf + ft)),
    "sokalmichener": lambda tt, tf, ft, ff: (2 * (tf + ft), tt + ff + 2 * (tf + ft)),
    "russellrao": lambda tt, tf, ft, ff: (tf + ft + ff, tt + tf + ft + ff),
    "sokalsneath": lambda tt, tf, ft, ff: (2 * (tf + ft), tt + 2 * (tf + ft)),
    "yule": lambda tt, tf, ft, ff: (2 * tf * ft, tt * ff + tf * ft),
}


def keys(queries, rows, metric="euclidean", p=2, w=None, V=None, VI=None):
    """The (query, row) matrix of the values that order neighbours."""
    queries, rows = np.asarray(queries, float), np.asarray(rows, float)
    w = np.ones(rows.shape[1]) if w is None else np.asarray(w, float)
    gaps = (np.abs(queries[:, [j]] - rows[:, j]) for j in range(rows.shape[1]))
    if metric in ("euclidean", "sqeuclidean"):
        return sum(weight * (gap * gap) for weight, gap in zip(w, gaps, strict=True))
    if metric == "manhattan":
        return sum(weight * gap for weight, gap in zip(w, gaps, strict=True))
    if metric == "chebyshev":
        return np.max([weight * gap for weight, gap in zip(w, gaps, strict=True)], axis=0)
    if metric == "hamming":
        return sum(weight * (gap != 0) for weight, gap in zip(w, gaps, strict=True)) / sum(w)
    if metric in BOOLEAN:
        left, right = ([1.0 * (side != 0), 1.0 * (side == 0)] for side in (queries, rows))
        numerator, denominator = BOOLEAN[metric](*(a @ b.T for a in left for b in right))
        return numerator / np.where(denominator > 0, denominator, 1)
    if metric == "minkowski":
        largest = keys(queries, rows, "chebyshev", w=w > 0)
        divisor = np.where(largest > 0, largest, 1)
        terms = (u * (gap / divisor) ** p for u, gap in zip(w, gaps, strict=True) if u > 0)
        return largest * sum(terms) ** (1 / p)
    if metric == "cosine":
        a, b = unit_rows(queries * np.sqrt(w)), unit_rows(rows * np.sqrt(w))
        return np.where(np.outer(a.any(axis=1), b.any(axis=1)), keys(a, b) / 2, 1.0)
    if metric == "inner_product":
        return -sum(queries[:, [j]] * rows[:, j] for j in range(rows.shape[1]))
    if metric == "correlation":
        a, b = (side - side[:, [w.argmax()]] for side in (queries, rows))
        return keys(a - (a @ w / w.sum())[:, None], b - (b @ w / w.sum())[:, None], "cosine", w=w)
    if metric == "seuclidean":
        return sum(gap * gap / variance for variance, gap in zip(V, gaps, strict=True))
    if metric == "mahalanobis":
        return np.array([((rows - query) @ VI * (rows - query)).sum(axis=1) for query in queries])
    if metric == "canberra":
        sizes = (np.abs(queries[:, [j]]) + np.abs(rows[:, j]) for j in range(rows.shape[1]))
        return sum(u * ratio(gap, size) for u, gap, size in zip(w, gaps, sizes, strict=True))
    if metric == "braycurtis":
        a, b = (keys(side, 0 * rows[:1], "manhattan", w=w) for side in (queries, rows))
        return ratio(keys(queries, rows, "manhattan", w=w), a + b.T)
    if metric == "nan_euclidean":
        n_shared = (1.0 * ~np.isnan(queries)) @ ~np.isnan(rows.T)
        scaled = sum(np.nan_to_num(gap * gap) for gap in gaps) * ratio(len(w), n_shared)
        return np.where(n_shared > 0, scaled, NO_SHARED_COLUMN)
    assert metric == "haversine"
    north, east = (np.sin(gap / 2) ** 2 for gap in gaps)
    shrink = np.outer(np.cos(queries[:, 0]), np.cos(rows[:, 0]))
    return 2 * np.arcsin(np.sqrt(np.clip(north + shrink * east, 0, 1)))


def ratio(dividends, divisors):
    return dividends / np.where(divisors > 0, divisors, 1)


def unit_rows(rows):
    lengths = np.hypot.reduce(rows, axis=1, keepdims=True, initial=0)
    return rows / np.where(lengths > 0, lengths, 1)


def distances(queries, rows, metric="euclidean", **options):
    found = keys(queries, rows, metric, **options)
    if metric == "nan_euclidean":
        found = np.where(found == NO_SHARED_COLUMN, np.nan, found)
    return np.sqrt(found) if metric in ROOTED else found


def nearest(queries, rows, k, metric="euclidean", **options):
    """(distances, indices), ordered by (key, row number)."""
    indices = np.argsort(keys(queries, rows, metric, **options), axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances(queries, rows, metric, **options), indices, 1), indices
