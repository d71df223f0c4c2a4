"""Compare an evenly spread sample of knnx's answers with the oracle's."""

import runpy
from pathlib import Path
from typing import Any

import numpy as np

ORACLE = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "oracle.py"))
ORACLE_TERMS = 5e7  # for each cell: the plain loop is slow
SAMPLE_SIZES = 8, 100  # the fewest and the most queries
BLOCK_ROWS = 4096  # keeps the oracle's temporary arrays in cache
TOLERANCES = {"cosine": 1e-12, "haversine": 1e-12}  # other metrics must give the same bits


def sample(n_queries: int, rows: Any) -> np.ndarray:
    size = np.clip(int(ORACLE_TERMS / rows.size), *SAMPLE_SIZES)
    return np.unique(np.linspace(0, n_queries - 1, size).astype(int))


def oracle_keys(queries: Any, rows: Any, metric: str) -> np.ndarray:
    if not isinstance(rows, np.ndarray):
        return np.vstack([oracle_keys(*narrowed(query, rows), metric) for query in queries])
    blocks = np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS))
    return np.hstack([ORACLE["keys"](queries, np.asfortranarray(part), metric) for part in blocks])


def narrowed(query: Any, rows: Any) -> tuple[np.ndarray, np.ndarray]:
    """Dense rows with the same cosines to a sparse query: its columns, and the rest's length."""
    rows = rows.astype(float)
    is_other = np.ones(rows.shape[1])
    is_other[query.indices] = 0
    rest = np.sqrt(rows.power(2) @ is_other)
    return np.append(query.data, 0)[None], np.column_stack([rows[:, query.indices].toarray(), rest])


def as_distances(keys: np.ndarray, metric: str) -> np.ndarray:
    return np.sqrt(keys) if metric == "euclidean" else keys


def check_neighbors(answer: Any, rows: Any, queries: Any, metric: str) -> None:
    """Without queries, each row must have the nearest of the other rows."""
    distances, indices = answer
    chosen = sample(len(indices), rows)
    all_keys = oracle_keys((rows if queries is None else queries)[chosen], rows, metric)
    k, tolerance = indices.shape[1], TOLERANCES.get(metric, 0)
    for query, keys in zip(chosen, all_keys, strict=True):
        if queries is None:
            keys[query] = np.inf
        near = np.flatnonzero(keys <= np.partition(keys, k - 1)[k - 1])
        expected, found = near[np.argsort(keys[near], kind="stable")[:k]], indices[query]
        if tolerance:  # Rows that are this close to a tie may change places.
            same_rows = len(set(found)) == k and abs(keys[found] - keys[expected]).max() < tolerance
        else:
            same_rows = (found == expected).all()
        error = abs(distances[query] - as_distances(keys[expected], metric)).max()
        if not (same_rows and error <= tolerance):
            raise AssertionError(f"Query {query} differs from the oracle.")


def check_pairs(pairs: np.ndarray, rows: np.ndarray, radius: float, metric: str) -> None:
    chosen = sample(len(rows), rows)
    pairs = pairs[np.isin(pairs, chosen).any(axis=1)]
    for row, keys in zip(chosen, oracle_keys(rows[chosen], rows, metric), strict=True):
        near = np.flatnonzero(as_distances(keys, metric) <= radius)
        expected = [sorted([row, other]) for other in near if other != row]
        if sorted(pairs[(pairs == row).any(axis=1)].tolist()) != expected:
            raise AssertionError(f"The pairs of row {row} differ from the oracle.")
