"""The field race's data: `.npz` files whose names begin with their kind, or generated rows.

| Kind | The file holds |
|---|---|
| dense | `X`; or `table`, `tokens` and `lengths`, where a row is the sum of its tokens' vectors |
| sparse | Counts, as `scipy.sparse.save_npz` writes them |
| bits | `bits`, as `numpy.packbits` packs each row |
| points | `X` and `scale`, whose product is in metres |
| geo | `X`, the queries `Q` and `scale`, whose products are degrees of latitude and longitude |
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import data

Arrays = tuple[Any, Any]  # rows and queries


def data_sets(folder: Path | None) -> dict[str, Callable[[], Arrays]]:
    """Each data set's name, and a function that returns its rows and queries."""
    if folder is None:
        return GENERATED
    paths = {path: read for kind, read in READERS.items() for path in folder.glob(f"{kind}_*.npz")}
    if not paths:
        raise SystemExit(
            f"{folder} holds no .npz file whose name begins with {', '.join(READERS)}."
        )
    return {path.stem: partial(paths[path], path) for path in sorted(paths)}


def hold_out(table: Any, n_queries: int) -> Arrays:
    return table[:-n_queries], table[-n_queries:]


def embeddings(vectors: np.ndarray) -> Arrays:
    vectors = vectors.astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return hold_out(vectors, 2_000)


def tf_idf(counts: Any) -> Arrays:
    from sklearn.feature_extraction.text import TfidfTransformer

    weights = TfidfTransformer().fit_transform(counts.astype(np.float32))
    return hold_out(sparse.csr_matrix(weights), 5_000)


def token_counts(tokens: np.ndarray, lengths: np.ndarray, n_tokens: int) -> Any:
    rows = np.repeat(np.arange(len(lengths)), lengths)
    ones = np.ones(len(tokens), np.float32)
    return sparse.csr_matrix((ones, (rows, tokens)), (len(lengths), n_tokens))


def read_dense(path: Path) -> Arrays:
    with np.load(path) as file:
        if "X" in file:
            return embeddings(file["X"])
        table = file["table"].astype(np.float32)
        return embeddings(token_counts(file["tokens"], file["lengths"], len(table)) @ table)


def read_sparse(path: Path) -> Arrays:
    return tf_idf(sparse.load_npz(path))


def read_bits(path: Path) -> Arrays:
    with np.load(path) as file:
        return hold_out(np.unpackbits(file["bits"], axis=1).view(bool), 2_000)


def read_points(path: Path) -> Arrays:
    with np.load(path) as file:
        points = np.ascontiguousarray(file["X"] * file["scale"])
    return points, points[:0]


def read_geo(path: Path) -> Arrays:
    with np.load(path) as file:
        rows, queries = (np.radians(file[name] * file["scale"], order="C") for name in "XQ")
    return rows, queries


def generate_dense(n_rows: int, n_columns: int) -> Arrays:
    return embeddings(data.generate(n_rows, n_columns)[0])


def generate_sparse(n_rows: int, n_words: int) -> Arrays:
    """Short texts whose words follow Zipf's law."""
    rng = np.random.default_rng(0)
    lengths = 1 + rng.poisson(10, n_rows)
    shares = 1 / np.arange(3, n_words + 3)
    words = rng.choice(n_words, lengths.sum(), p=shares / shares.sum())
    return tf_idf(token_counts(words, lengths, n_words))


def generate_bits(n_rows: int, n_columns: int, density: float) -> Arrays:
    """Families of about 30 rows, in which each row draws a third of the bits afresh."""
    rng = np.random.default_rng(0)

    def coins(n_rows: int, chance: float) -> np.ndarray:
        return rng.integers(256, size=(n_rows, n_columns), dtype=np.uint8) < 256 * chance

    inherited = rng.choice(coins(n_rows // 30, density), n_rows)
    return hold_out(np.where(coins(n_rows, 1 / 3), coins(n_rows, density), inherited), 2_000)


def generate_points(n_rows: int) -> Arrays:
    """Rolling ground, scanned in strips at four points a square metre."""
    rng = np.random.default_rng(0)
    east, north = rng.uniform(0, np.sqrt(n_rows / 4), (2, n_rows))
    height = 5 * np.sin(east / 30) * np.cos(north / 40) + rng.exponential(0.3, n_rows)
    points = np.column_stack([east, north, height])[np.lexsort((east, north.round()))]
    return points, points[:0]


def generate_geo(n_rows: int) -> Arrays:
    """Shorelines as random walks, and towns within some tens of kilometres of them."""
    rng = np.random.default_rng(0)
    starts = rng.uniform([-1.2, -3], [1.2, 3], (n_rows // 1000, 1, 2))
    rows = (starts + rng.normal(0, 2e-4, (n_rows // 1000, 1000, 2)).cumsum(axis=1)).reshape(-1, 2)
    return rows, rows[::8] + rng.normal(0, 5e-3, rows[::8].shape)


READERS = {
    "dense": read_dense,
    "sparse": read_sparse,
    "bits": read_bits,
    "points": read_points,
    "geo": read_geo,
}
GENERATED = {
    "dense_wide": partial(generate_dense, 50_000, 384),
    "dense_long": partial(generate_dense, 200_000, 256),
    "sparse_words": partial(generate_sparse, 100_000, 50_000),
    "sparse_grams": partial(generate_sparse, 150_000, 10_000),
    "bits_fingerprints": partial(generate_bits, 100_000, 2048, 0.025),
    "bits_descriptors": partial(generate_bits, 150_000, 256, 0.5),
    "points_ground": partial(generate_points, 1_000_000),
    "geo_shores": partial(generate_geo, 1_000_000),
}
