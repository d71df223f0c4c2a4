"""Cosine's exception: a zero row is at exactly 1 from every row, so it stays out of the tree."""

from typing import Any

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search import query
from knnx.search.results import Neighborhoods, merge_nearest


class ZeroRows:
    """Wraps the `query` functions for a tree that holds only the other rows."""

    def __init__(self, units: np.ndarray) -> None:
        zero = kernels().is_zero(units)
        zero[0] &= not zero.all()  # A tree needs a row; `stand_in` overrules what it finds.
        self.stand_in = not units[0].any() and not zero[0]
        self.n_rows = len(units)
        self.zeros = np.flatnonzero(zero)
        self.kept = np.flatnonzero(~zero) if len(self.zeros) else None

    def others(self, units: np.ndarray) -> np.ndarray:
        return units if self.kept is None else units[self.kept]

    def restored(self, others: np.ndarray) -> np.ndarray:
        if self.kept is None:
            return others
        units = np.zeros((self.n_rows, others.shape[1]))
        units[self.kept] = others
        return units

    def nearest(
        self, tree: Any, units: np.ndarray, k: int, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        # A zero query is equally far from every row, which no tree can prune.
        blank = kernels().is_zero(units)
        asked = units[~blank] if blank.any() else units
        keys, indices = query.nearest(tree, asked, min(k, self.n_rows - len(self.zeros)), n_jobs)
        if self.stand_in:
            keys[:] = 1
        if self.kept is not None:
            zeros = np.tile(self.zeros[:k], (len(asked), 1))
            parts = [(keys, self.kept[indices]), (np.ones(zeros.shape), zeros)]
            keys, indices = merge_nearest(parts, k)
        if asked is units:
            return keys, indices
        all_keys, all_indices = np.ones((len(units), k)), np.tile(np.arange(k), (len(units), 1))
        all_keys[~blank], all_indices[~blank] = keys, indices
        return all_keys, all_indices

    def within(
        self, tree: Any, units: np.ndarray, radius: float, n_jobs: int | None
    ) -> Neighborhoods:
        blank = kernels().is_zero(units)
        if self.kept is None and not self.stand_in and not blank.any():
            return query.within(tree, units, radius, n_jobs)
        asked = np.flatnonzero(~blank)
        keys, indices, offsets = query.within(tree, units[asked], radius, n_jobs)
        owners = np.repeat(asked, np.diff(offsets))
        if self.kept is not None:
            indices = self.kept[indices]
        zeros = self.zeros
        if self.stand_in:
            keys, indices, owners, zeros = keys[:0], indices[:0], owners[:0], np.arange(self.n_rows)
        if radius >= 1:
            for queries, rows in (asked, zeros), (np.flatnonzero(blank), np.arange(self.n_rows)):
                keys = np.append(keys, np.ones(len(queries) * len(rows)))
                indices = np.append(indices, np.tile(rows, len(queries)))
                owners = np.append(owners, np.repeat(queries, len(rows)))
        order = np.lexsort((indices, keys, owners))
        offsets = owners[order].searchsorted(np.arange(len(units) + 1))
        return Neighborhoods(keys[order], indices[order], offsets)
