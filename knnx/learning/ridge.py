"""Ridge regression, with the penalty that does best on held-out rows."""

from collections.abc import Sequence

import numpy as np

from knnx.learning.moments import relevance
from knnx.learning.sampling import Fold

PENALTIES = 6.0 ** np.arange(5, -1, -1)  # Of equal errors, the first wins.
MAX_TERMS = 1_000  # The time grows with the cube of this.


def ridge_slopes(
    terms: np.ndarray, outcomes: np.ndarray, folds: Sequence[Fold]
) -> list[np.ndarray]:
    """The (terms, outcomes) slopes of each fold's training rows, and last those of all rows."""
    terms = terms - terms.mean(axis=0)
    paths = [_ridge_path(terms[fold.training], outcomes[fold.training]) for fold in folds]
    errors = np.zeros(len(PENALTIES))
    for fold, path in zip(folds, paths, strict=True):
        errors += np.square(terms[fold.held_out] @ path - outcomes[fold.held_out]).sum(axis=(1, 2))
    return [path[errors.argmin()] for path in (*paths, _ridge_path(terms, outcomes))]


def _ridge_path(terms: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """The slopes at each penalty. Only the MAX_TERMS most relevant terms get any."""
    path = np.zeros((len(PENALTIES), terms.shape[1], outcomes.shape[1]))
    kept = np.arange(terms.shape[1])
    if len(kept) > MAX_TERMS:
        kept = np.argsort(-relevance(terms, outcomes), kind="stable")[:MAX_TERMS]
        terms = terms[:, kept]
    variances, axes = np.linalg.eigh(terms.T @ terms)
    along_axes = axes.T @ (terms.T @ outcomes)
    path[:, kept] = axes @ (along_axes / (variances[:, None] + PENALTIES[:, None, None]))
    return path
