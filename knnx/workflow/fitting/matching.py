"""Find the rows that are copies of each other, or of a training row."""

import numpy as np
import pandas as pd

from knnx.hashing import row_hashes


def is_among(hashes: np.ndarray, other_hashes: np.ndarray) -> np.ndarray:
    return pd.Index(hashes).isin(other_hashes)


def is_repeated(hashes: np.ndarray) -> np.ndarray:
    """Which rows have the same hash as another."""
    return pd.Index(hashes).duplicated(keep=False)


def are_equal(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each row has the values and gaps of its counterpart."""
    return ((values == others) | (np.isnan(values) & np.isnan(others))).all(axis=1)


class OwnRowFinder:
    """Pairs rows with training rows that equal them: first with first, and so on.

    With the training rows' `labels`, a row must have the same label too.
    """

    def __init__(self, values: np.ndarray, labels: np.ndarray | None = None) -> None:
        groups, distinct = pd.factorize(row_hashes(values, labels))
        self.distinct, self.rows = pd.Index(distinct), groups.argsort(kind="stable")
        sizes = np.bincount(groups)
        self.ends = sizes.cumsum()
        self.next_places = self.ends - sizes

    def find(self, values: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
        """Each row's own training row, or -1. A file may come in several calls."""
        groups = self.distinct.get_indexer(pd.Index(row_hashes(values, labels)))
        (known,) = np.nonzero(groups >= 0)
        groups = groups[known]
        places = self.next_places[groups] + pd.Series(groups).groupby(groups).cumcount().to_numpy()
        np.add.at(self.next_places, groups, 1)
        is_paired = places < self.ends[groups]
        own_rows = np.full(len(values), -1)
        own_rows[known[is_paired]] = self.rows[places[is_paired]]
        return own_rows
