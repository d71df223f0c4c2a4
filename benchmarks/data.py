"""The tables that the benchmarks run on: a folder of `.npz` files, or generated ones."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

Table = tuple[np.ndarray, np.ndarray]


class Split(NamedTuple):
    rows: np.ndarray
    queries: np.ndarray
    labels: np.ndarray  # of the rows


def tables(folder: Path | None) -> dict[str, Callable[[], Table]]:
    """Each table's name, and a function that returns its X and y."""
    if folder is None:
        sizes = (200_000, 3), (50_000, 10), (30_000, 30), (10_000, 128), (10_000, 512)
        return {f"generated_{d}d": partial(generate, n, d) for n, d in sizes}
    paths = sorted(folder.glob("*.npz"))
    if not paths:
        raise SystemExit(f"{folder} holds no .npz file.")
    return {path.stem: partial(read, path) for path in paths}


def read(path: Path) -> Table:
    with np.load(path) as arrays:
        X = arrays["X"]
        return X, arrays.get("y", np.zeros(len(X), int))


def generate(n_rows: int, n_columns: int) -> Table:
    """Overlapping clusters that vary along fewer directions than there are columns."""
    rng = np.random.default_rng(0)
    n_directions = min(n_columns, 4 + n_columns // 8)
    y = rng.integers(10, size=n_rows)
    latent = rng.normal(size=(n_rows, n_directions)) + 2 * rng.normal(size=(10, n_directions))[y]
    noise = 0.1 * rng.normal(size=(n_rows, n_columns))
    return latent @ rng.normal(size=(n_directions, n_columns)) + noise, y


def split(X: np.ndarray, y: np.ndarray) -> Split:
    """Shuffle; query with the first fifth, train on the rest; scale on the training rows."""
    order = np.random.default_rng(0).permutation(len(X))
    fifth = len(X) // 5
    n_queries = min(fifth, 2_000 if X.shape[1] > 600 else 20_000)
    rows, queries = (X[part].astype(np.float64) for part in (order[fifth:], order[:n_queries]))
    low, span = rows.min(axis=0), np.ptp(rows, axis=0)
    span[span == 0] = np.inf
    return Split((rows - low) / span, (queries - low) / span, y[order[fifth:]])
