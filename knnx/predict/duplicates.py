"""Search a table of many duplicates through an index of its distinct rows.

A search there finds groups of equal rows. The rows of a short tie are listed, as if each had been
found by itself. A long tie is one group or a union of several, and is tallied.
"""

from typing import NamedTuple

import numpy as np

from knnx.core.groups import ONE_GROUP, OPEN, SHORT, UNION, list_rows, measure_ties
from knnx.predict.rounds import EXTRA_NEIGHBORS, Round, Steps, without_rows
from knnx.predict.ties import RowGroups, Ties, number_equal_rows
from knnx.predict.voters import Voters
from knnx.search import StaticIndex

MAX_UNGROUPED_COPIES = 16  # So few copies of a row are not worth a second index.
UNION_QUERIES = 1 << 13  # Unions are built for this many queries at a time, to bound their memory.


class Found(NamedTuple):
    """The nearest groups of some queries."""

    keys: np.ndarray
    groups: np.ndarray
    leave_out: np.ndarray | None

    def chosen(self, places: np.ndarray) -> "Found":
        leave_out = None if self.leave_out is None else self.leave_out[places]
        return Found(self.keys.take(places, 0), self.groups.take(places, 0), leave_out)


class DistinctRows:
    """An index with one row for each group of equal rows: its row i stands for group i."""

    def __init__(self, index: StaticIndex, groups: RowGroups) -> None:
        self.index, self.groups = index, groups
        self._usual_size = int(np.median(groups.sizes))

    @classmethod
    def of(cls, index: StaticIndex, n_jobs: int | None) -> "DistinctRows | None":
        """The distinct rows of an index, or None unless some row has many copies."""
        if index.metric.is_precomputed:
            return None
        rows = index.own_rows().values
        groups = RowGroups(number_equal_rows(rows))
        if groups.sizes.max() <= MAX_UNGROUPED_COPIES:
            return None
        distinct = rows[groups.rows[groups.offsets[:-1]]]
        return cls(
            StaticIndex.from_transformed(distinct, index.metric, index.n_columns, n_jobs), groups
        )

    def search(self, asked: Round, k: int, n_jobs: int | None) -> Steps:
        """One round. Each query's tie at the k-th place turns out to be of one of four kinds.

        ONE_GROUP and UNION are tallied, SHORT is listed row by row, and OPEN needs a wider round.
        """
        index, leave_out = self.index, asked.leave_out
        # Twice the groups that k rows usually take, and one more to show that a tie has ended.
        enough = min(k, 2 * k // self._usual_size + 1) + 1
        width = min((asked.width or enough) + (leave_out is not None), index.n_rows)
        found = Found(
            *index.nearest_keys(asked.rows, width, n_jobs, max_keys=asked.max_keys), leave_out
        )
        keys, rows = self._listed(found, k)
        voters, kth_keys = Voters(rows, keys, index.metric, asked.numbers, k, True), keys[:, -1]
        # Subtracting a row from a tally rounds differently from not adding it. To give the same
        # bits as a search of the whole table, list every tie that such a search would list.
        longest = k + EXTRA_NEIGHBORS + (leave_out is not None)
        kinds, first_groups, lengths, counts = measure_ties(
            found.keys,
            found.groups,
            self.groups.offsets,
            kth_keys,
            k if leave_out is None else longest,
            longest,
            width == index.n_rows,
        )
        if counts[ONE_GROUP] == len(keys):
            voters.ties = Ties(self.groups, first_groups, self._left_out(found, kth_keys))
            return [voters]

        steps: Steps = []
        if counts[ONE_GROUP]:
            places = np.flatnonzero(kinds == ONE_GROUP)
            left_out = self._left_out(found.chosen(places), kth_keys[places])
            steps.append(voters.chosen(places, Ties(self.groups, first_groups[places], left_out)))
        if counts[SHORT]:
            places = np.flatnonzero(kinds == SHORT)
            keys, rows = self._listed(found.chosen(places), lengths[places].max())
            steps.append(Voters(rows, keys, index.metric, asked.numbers_at(places), k, True))
        if counts[UNION]:
            n_batches = counts[UNION] // UNION_QUERIES + 1
            for places in np.array_split(np.flatnonzero(kinds == UNION), n_batches):
                ties = self._unions(found.chosen(places), kth_keys[places])
                steps.append(voters.chosen(places, ties))
        if counts[OPEN]:
            steps += asked.widened(np.flatnonzero(kinds == OPEN), k, kth_keys)
        return steps

    def _listed(self, found: Found, length: int) -> tuple[np.ndarray, np.ndarray]:
        """The keys and numbers of each query's first rows."""
        length += found.leave_out is not None
        listed = list_rows(found.keys, found.groups, self.groups.rows, self.groups.offsets, length)
        return listed if found.leave_out is None else without_rows(found.leave_out, *listed)

    def _unions(self, found: Found, kth_keys: np.ndarray) -> Ties:
        members = np.where(found.keys == kth_keys[:, None], found.groups, -1)
        return Ties.of_unions(self.groups, members, self._left_out(found, kth_keys))

    def _left_out(self, found: Found, kth_keys: np.ndarray) -> np.ndarray | None:
        """Each query's row to leave out if that is one of its tied rows, and else -1."""
        if found.leave_out is None:
            return None
        is_own = found.groups == self.groups.group_of_row[found.leave_out, None]
        is_tied = (is_own & (found.keys == kth_keys[:, None])).any(axis=1)
        return np.where(is_tied, found.leave_out, -1)
