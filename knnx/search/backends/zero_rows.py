"""Cosine's exception: a zero row is at exactly 1 from every row, so it stays out of the tree."""

from typing import TYPE_CHECKING, Any

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search.backends import batches
from knnx.search.finite import require_finite
from knnx.search.prepare import chunk_height, narrowest_float, row_major
from knnx.search.results import merge_nearest
from knnx.search.threads import for_each_range

if TYPE_CHECKING:
    from knnx.core.search import Searchable


def unit_rows(rows: np.ndarray, n_jobs: int | None) -> np.ndarray:
    units = np.empty(rows.shape)

    def convert(start: int, stop: int) -> None:
        chunk = row_major(rows[start:stop], narrowest_float(rows.dtype))
        kernels().normalize(chunk, units[start:stop])

    for_each_range(convert, len(rows), chunk_height(rows), n_jobs)
    return units


class ZeroRows:
    """Answers as the core's tree does, from a tree that holds only the other rows."""

    def __init__(self, units: np.ndarray) -> None:
        zero = kernels().is_zero(units)
        self.n_rows = len(units)
        self.zeros, self.kept = np.flatnonzero(zero), np.flatnonzero(~zero)

    def others(self, units: np.ndarray) -> np.ndarray:
        """The rows for the tree. It needs one, even if it will never be asked."""
        if len(self.kept) == 0:
            return units[:1].copy()
        return units[self.kept] if len(self.zeros) else units

    def around(self, tree: "Searchable") -> "ZeroRows":
        self.tree = tree
        return self

    def scratch_bytes(self, n_queries: int, k: int) -> int:
        return self.tree.scratch_bytes(n_queries, k)

    def nanoseconds_per_query(self, k: int) -> float:
        return self.tree.nanoseconds_per_query(k)

    def rows(self) -> np.ndarray:
        others = self.tree.rows()
        if len(self.zeros) == 0:
            return others
        units = np.zeros((self.n_rows, others.shape[1]))
        units[self.kept] = others
        return units

    def nearest(
        self, units: np.ndarray, keys: np.ndarray, indices: np.ndarray, checkpoint: Any
    ) -> None:
        blank = self._blank(units)
        if blank is None:
            self.tree.nearest(units, keys, indices, checkpoint)
            return
        k = keys.shape[1]
        keys[blank], indices[blank] = 1, np.arange(k)
        if not blank.all():
            found, places = batches.nearest(self.tree, units[~blank], min(k, len(self.kept)), 1)
            zeros = np.tile(self.zeros[:k], (len(found), 1))
            parts = [(found, self.kept[places]), (np.ones(zeros.shape), zeros)]
            keys[~blank], indices[~blank] = merge_nearest(parts, k)

    def within(
        self, units: np.ndarray, radius: float, counts: np.ndarray, max_found: int, checkpoint: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        blank = self._blank(units)
        if blank is None:
            return self.tree.within(units, radius, counts, max_found, checkpoint)
        asked = np.flatnonzero(~blank)
        keys, places, offsets = batches.within(self.tree, units[asked], radius, 1)
        indices, owners = self.kept[places], np.repeat(asked, np.diff(offsets))
        if radius >= 1:
            for queries, rows in (
                (asked, self.zeros),
                (np.flatnonzero(blank), np.arange(self.n_rows)),
            ):
                if len(keys) + len(queries) * len(rows) > max_found:
                    raise OverflowError
                keys = np.append(keys, np.ones(len(queries) * len(rows)))
                indices = np.append(indices, np.tile(rows, len(queries)))
                owners = np.append(owners, np.repeat(queries, len(rows)))
        counts[: len(units)] = np.bincount(owners, minlength=len(units))
        order = np.lexsort((indices, keys, owners))
        return keys[order], indices[order]

    def _blank(self, units: np.ndarray) -> np.ndarray | None:
        """The queries that are at 1 from every row, or None if the tree alone can answer all."""
        if len(self.kept) == 0:
            require_finite(units)
            return np.ones(len(units), bool)
        blank = kernels().is_zero(units)
        return blank if len(self.zeros) or blank.any() else None
