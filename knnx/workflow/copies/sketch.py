"""Long texts and embeddings as a few numbers a row, in which near copies are near.

A random projection keeps distances, well enough to tell an edited copy from a stranger.
"""

import numpy as np

from knnx.tables import Contents

WIDTH = 48


def sketch(contents: Contents) -> np.ndarray:
    """Each column adds about as much to a distance as any other. A gap adds nothing."""
    random = np.random.default_rng(0)
    parts = []
    for cells in contents.values():
        if cells.dtype == object:
            from knnx.text import Terms  # Only this needs SciPy.

            rows = Terms.fit(cells, words=True, grams=False, min_rows=1).tfidf(cells)
        else:
            rows = _spread_to_one(cells)
        parts.append(rows @ random.standard_normal((rows.shape[1], WIDTH), np.float32))
    return np.sum(parts, axis=0, dtype=float)


def _spread_to_one(embeddings: np.ndarray) -> np.ndarray:
    rows = np.nan_to_num(embeddings)
    rows /= np.abs(rows).max() or 1  # so that no square overflows
    return rows / (np.sqrt(rows.var(axis=0).sum()) or 1)
