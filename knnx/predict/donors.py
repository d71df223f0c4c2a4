"""Filling a gap from its donors: the k nearest training rows that have a value in that column.

A search for each column would measure the same distances again and again. So one search, for a few
more than k rows, serves many columns: the first k of those rows that have a column are its donors.
The gaps that this leaves short of donors are searched again, half of their columns at a time, among
the rows that have any of those columns. A search for a single column leaves none short.
"""

import math

import numpy as np

from knnx.predict.regress import Regress
from knnx.predict.voters import Voters
from knnx.predict.weights import Weighting
from knnx.search import Metric, Neighborhoods, StaticIndex

BATCH_CANDIDATES = 1 << 21
SPARE_DEVIATIONS = 4  # Standard deviations. With gaps at random, about 1 in 1,000 needs more rows.


class Donors:
    """The training rows and their index. They never change, so threads may share them."""

    def __init__(
        self, rows: np.ndarray, gaps: np.ndarray, metric: Metric, n_jobs: int | None
    ) -> None:
        self.index = StaticIndex(rows, metric, n_jobs)
        # Transposed, so that the values of one column lie together.
        self.has_value = np.ascontiguousarray(~gaps.T)
        self.values = np.ascontiguousarray(np.where(gaps, 0, rows).T, np.float64)
        self.counts = self.has_value.sum(axis=1)
        self.means = self.values.sum(axis=1) / np.maximum(self.counts, 1)

    def filled(
        self, rows: np.ndarray, gaps: np.ndarray, k: int, weights: Weighting, n_jobs: int | None
    ) -> np.ndarray:
        """A copy of `rows` without gaps. A column that no training row has is set to 0."""
        filled, is_empty = rows.copy(), self.counts == 0
        filled[:, is_empty] = 0
        unfilled = gaps.T & ~is_empty[:, None]

        def fill(columns: np.ndarray) -> None:
            receivers = np.flatnonzero(unfilled[columns].any(axis=0))
            allowed = self.has_value[columns].any(axis=0)
            n_allowed = int(allowed.sum())
            width = min(_search_width(k, np.median(self.counts[columns]) / n_allowed), n_allowed)
            height = BATCH_CANDIDATES // width + 1
            for start in range(0, len(receivers), height):
                batch = receivers[start : start + height]
                distances, nearest = self.index.nearest(
                    rows[batch], width, n_jobs, allowed=None if allowed.all() else allowed
                )
                for column in columns:
                    places = np.flatnonzero(unfilled[column, batch])
                    done, donors = self._first_donors(column, distances[places], nearest[places], k)
                    cells = batch[places[done]]
                    filled[cells, column] = self._means(column, donors, cells, weights)
                    unfilled[column, cells] = False

        pending = [np.arange(len(unfilled))]
        while pending:
            columns = pending.pop()
            columns = columns[unfilled[columns].any(axis=1)]
            if len(columns):
                fill(columns)
            if len(columns) > 1:
                pending += np.array_split(columns, 2)
        return filled

    def _first_donors(
        self, column: int, distances: np.ndarray, nearest: np.ndarray, k: int
    ) -> tuple[np.ndarray, Neighborhoods]:
        """Which receivers have all their donors among their `nearest` rows, and those donors."""
        # Rows that share no column with the receiver come last, without a distance.
        is_comparable = np.isfinite(distances)
        is_donor = self.has_value[column].take(nearest) & is_comparable
        ranks = is_donor.cumsum(axis=1)
        n_found = np.minimum(ranks[:, -1], k)
        done = (n_found == min(k, self.counts[column])) | ~is_comparable[:, -1]
        chosen = is_donor & (ranks <= k) & done[:, None]
        offsets = np.append(0, n_found[done].cumsum())
        return done, Neighborhoods(distances[chosen], nearest[chosen], offsets)

    def _means(
        self, column: int, donors: Neighborhoods, receivers: np.ndarray, weights: Weighting
    ) -> np.ndarray:
        """The mean of each receiver's donors; without any, that of the whole column."""
        distances, rows, offsets = donors
        sizes = np.diff(offsets)
        if len(rows) == 0:
            return np.full(len(receivers), self.means[column])
        if (sizes == sizes[0]).all():  # A weights function can then take them all in one call.
            k = int(sizes[0])
            voters = Voters(rows.reshape(-1, k), distances.reshape(-1, k), None, receivers, k)
        else:
            voters = Voters(rows, distances, None, receivers, 0, offsets=offsets)
        means = Regress(self.values[column], weights).predict(voters)
        return np.where(sizes > 0, means, self.means[column])


def _search_width(k: int, share: float) -> int:
    """How many rows very likely hold k donors, if this share of the rows have the column."""
    return math.ceil((k + SPARE_DEVIATIONS * math.sqrt(k * (1 - share))) / share)
