"""Standard deviations and correlations that are safe on constant columns."""

import numpy as np

NEGLIGIBLE = 1e-12  # Columns here are about 1 in size, so a smaller spread is rounding error.


def spread(columns: np.ndarray) -> np.ndarray:
    """Each column's standard deviation, to divide by: infinite if it is constant."""
    deviations = columns.std(axis=0)
    return np.where(deviations > NEGLIGIBLE, deviations, np.inf)


def standardized(columns: np.ndarray) -> np.ndarray:
    return (columns - columns.mean(axis=0)) / spread(columns)


def relevance(columns: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Each column's largest absolute correlation with any of the outcomes."""
    products = standardized(outcomes).T @ standardized(columns)
    return np.abs(products).max(axis=0) / len(columns)
