"""Find the training row that a row is a copy of."""

import numpy as np
import pandas as pd


def fingerprints(values: np.ndarray, *more_columns: np.ndarray) -> np.ndarray:
    """64 bits for each row, the same for rows of the same values and gaps."""
    canonical = np.fmin(values, np.inf)  # every NaN becomes infinity, which no cell holds
    canonical += 0.0  # and -0.0 becomes 0.0
    prints = np.zeros(len(values), np.uint64)
    for column in (*canonical.T, *more_columns):
        prints = pd.util.hash_array(prints) ^ pd.util.hash_array(column)
    return prints


def has_copy(values: np.ndarray, training_values: np.ndarray) -> np.ndarray:
    return pd.Index(fingerprints(values)).isin(fingerprints(training_values))


class OwnRowFinder:
    """Pairs rows with training rows of the same fingerprint: first with first, and so on."""

    def __init__(self, training_prints: np.ndarray) -> None:
        groups, distinct = pd.factorize(training_prints)
        self.distinct, self.rows = pd.Index(distinct), groups.argsort(kind="stable")
        sizes = np.bincount(groups)
        self.ends = sizes.cumsum()
        self.next_places = self.ends - sizes

    def find(self, prints: np.ndarray) -> np.ndarray:
        """Each row's own training row, or -1. A file may come in several calls."""
        groups = self.distinct.get_indexer(pd.Index(prints))
        (known,) = np.nonzero(groups >= 0)
        groups = groups[known]
        places = self.next_places[groups] + pd.Series(groups).groupby(groups).cumcount().to_numpy()
        np.add.at(self.next_places, groups, 1)
        is_paired = places < self.ends[groups]
        own_rows = np.full(len(prints), -1)
        own_rows[known[is_paired]] = self.rows[places[is_paired]]
        return own_rows


def have_twins(values: np.ndarray) -> np.ndarray:
    """Which rows have the same values as another."""
    return pd.Index(fingerprints(values)).duplicated(keep=False)
