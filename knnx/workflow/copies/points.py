"""A table's distinct rows in some columns, scaled and indexed."""

from functools import cached_property

import numpy as np

from knnx.hashing import row_hashes
from knnx.search import StaticIndex, resolve_metric
from knnx.workflow.copies.views import mid_ranks

N_PROBES = 800
N_NEAREST = 64  # so a clump may have about half as many rows
MAX_COLUMNS_SEARCHED = 64
OUTLIERS = 0.01  # the share of a column, at each end, that has no say in its scale
GAP = -0.25
FAR = 1e6  # times a column's usual range; wilder cells are brought in to that


class Points:
    """Their order is shuffled and owes nothing to the table's, so the first ones serve as probes.

    Attributes
    ----------
    rows : for each point, a row of the table that is at it.
    of_row : for each row of the table, its point.
    sizes : for each point, how many rows are at it.
    k : how many neighbours of a point are looked at.
    """

    def __init__(self, values: np.ndarray, is_category: np.ndarray, n_jobs: int | None) -> None:
        _, self.rows, self.of_row, self.sizes = np.unique(
            row_hashes(values), return_index=True, return_inverse=True, return_counts=True
        )
        self.values = values[self.rows, :MAX_COLUMNS_SEARCHED]
        self.is_category, self.n_jobs = is_category[:MAX_COLUMNS_SEARCHED], n_jobs
        self.width, self.k = self.values.shape[1], min(N_NEAREST, len(self.rows) // 3)

    @cached_property
    def probed(self) -> tuple[np.ndarray, np.ndarray]:
        return self.nearest(slice(N_PROBES))

    def nearest(self, points: slice) -> tuple[np.ndarray, np.ndarray]:
        """The radii of the k nearest other points, and those points.

        A radius is a distance as a share of the k-th, so it means the same in a crowd as outside.
        """
        distances, nearest = self._index.nearest(self.coordinates[points], self.k + 1, self.n_jobs)
        distances = np.maximum(distances[:, 1:], np.finfo(np.float32).tiny)
        return distances / distances[:, -1:], nearest[:, 1:]

    def shuffled(self, is_shuffled: np.ndarray) -> "Points":
        """With each of those columns in an order of its own."""
        values = self.values.copy()
        values[:, is_shuffled] = np.random.default_rng(0).permuted(values[:, is_shuffled], axis=0)
        return Points(values, self.is_category, self.n_jobs)

    @cached_property
    def _index(self) -> StaticIndex:
        return StaticIndex(self.coordinates, resolve_metric("euclidean"), self.n_jobs)

    @cached_property
    def coordinates(self) -> np.ndarray:
        columns = zip(self.values.T, self.is_category, strict=True)
        return np.column_stack([mid_ranks(it) if is_it else _scaled(it) for it, is_it in columns])


def _scaled(column: np.ndarray) -> np.ndarray:
    """From 0 to 1, but for outliers. A gap lies a little below the rest."""
    halves = column / 2  # so that no difference overflows
    if not len(present := np.sort(halves[~np.isnan(halves)])):
        return np.zeros(len(column))
    n_outliers = int(OUTLIERS * len(present))
    lowest, low, high, highest = present[[0, n_outliers, -1 - n_outliers, -1]]
    with np.errstate(over="ignore"):
        shares = (halves - low) / (high - low or highest - lowest or 1)
    return np.where(np.isnan(column), GAP, shares.clip(-FAR, FAR))
