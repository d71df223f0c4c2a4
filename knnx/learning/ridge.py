"""Ridge regression, with the penalty that does best on held-out rows."""

from collections.abc import Sequence

import numpy as np

from knnx.learning.moments import relevance
from knnx.learning.sampling import Fold

PENALTIES = 6.0 ** np.arange(5, -1, -1)  # Of equal errors, the first wins.
DECIMALS = 5  # The later ones depend on the BLAS library and its number of threads.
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
    paths.append(_ridge_path(terms, outcomes))
    return [np.round(path[errors.argmin()], DECIMALS) + 0.0 for path in paths]


def _ridge_path(terms: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """The slopes at each penalty. Only the MAX_TERMS most relevant terms get any."""
    path = np.zeros((len(PENALTIES), terms.shape[1], outcomes.shape[1]))
    kept = np.arange(terms.shape[1])
    if len(kept) > MAX_TERMS:
        kept = np.argsort(-relevance(terms, outcomes), kind="stable")[:MAX_TERMS]
        terms = terms[:, kept]
    if len(terms) >= len(kept):
        path[:, kept] = _solve_penalized(terms.T @ terms, terms.T @ outcomes)
    else:  # The dual form gives the same slopes from a smaller matrix.
        path[:, kept] = terms.T @ _solve_penalized(terms @ terms.T, outcomes)
    return path


def _solve_penalized(gram: np.ndarray, right_side: np.ndarray) -> np.ndarray:
    """Solve `(gram + penalty * identity) @ x = right_side` for each penalty."""
    eigenvalues, axes = np.linalg.eigh(gram)
    return axes @ (axes.T @ right_side / (eigenvalues[:, None] + PENALTIES[:, None, None]))
