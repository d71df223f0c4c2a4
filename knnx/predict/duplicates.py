"""Search a table of many duplicates through an index of its distinct rows.

A search there finds groups of equal rows. The rows of a short tie are listed, as if each had been
found by itself. A long tie is one group or a union of several, and is tallied.
"""

from collections.abc import Iterator

import numpy as np

from knnx.core.groups import find_ties, list_rows
from knnx.predict.rounds import EXTRA_NEIGHBORS, Round, without_rows
from knnx.predict.ties import RowGroups, Ties, Unions, number_equal_rows
from knnx.predict.voters import Voters
from knnx.search import StaticIndex

MAX_UNGROUPED_COPIES = 16  # So few copies of a row are not worth a second index.
UNION_QUERIES = 1 << 13  # at a time, which bounds the rows that their sets hold


class DistinctRows:
    """Row i of the index stands for group i."""

    def __init__(self, index: StaticIndex, groups: RowGroups) -> None:
        self.index, self.groups = index, groups
        self._usual_size = int(np.median(groups.sizes))

    @classmethod
    def of(cls, index: StaticIndex, n_jobs: int | None) -> "DistinctRows | None":
        """None unless some row has many copies."""
        if not index.can_subset:
            return None
        rows = index.own_rows().values
        groups = RowGroups(number_equal_rows(rows))
        if groups.sizes.max() <= MAX_UNGROUPED_COPIES:
            return None
        distinct = rows[groups.rows[groups.offsets[:-1]]]
        return cls(
            StaticIndex.from_transformed(distinct, index.metric, index.n_columns, n_jobs), groups
        )

    def search(self, asked: Round, k: int, n_jobs: int | None) -> Iterator[Voters | Round]:
        """The voters of the queries whose tie has ended, and the next round for the others."""
        index, leave_out = self.index, asked.leave_out
        enough = min(k, 2 * k // self._usual_size + 1) + 1
        width = min((asked.width or enough) + (leave_out is not None), index.n_rows)
        group_keys, found = index.nearest_keys(asked.rows, width, n_jobs, max_keys=asked.max_keys)
        keys, rows = self._listed(group_keys, found, k, leave_out)
        limits = keys[:, -1]
        starts, stops, n_rows = find_ties(group_keys, found, self.groups.offsets, limits)
        voters = Voters(rows, keys, index.metric, asked.numbers, k, True)
        is_open = (stops == width) & (width < index.n_rows)
        # Leaving a row out of a tally rounds differently, so short ties are always listed then.
        is_single = stops - starts == 1
        is_short = n_rows <= k + EXTRA_NEIGHBORS + (leave_out is not None)
        is_group = is_single & ~is_open & (n_rows > k if leave_out is None else ~is_short)

        if np.count_nonzero(is_group) == len(found):
            yield self._with_group(voters, found, starts, leave_out)
            return
        if len(places := np.flatnonzero(is_group)):
            own = None if leave_out is None else leave_out[places]
            yield self._with_group(voters.chosen(places), found[places], starts[places], own)
        if len(places := np.flatnonzero(is_short & ~is_open & ~is_group)):
            own = None if leave_out is None else leave_out[places]
            length = n_rows[places].max()
            keys, rows = self._listed(group_keys[places], found[places], length, own)
            yield Voters(rows, keys, index.metric, asked.numbers_at(places), k, True)
        in_unions = np.flatnonzero(~is_short & ~is_open & ~is_single)
        for start in range(0, len(in_unions), UNION_QUERIES):
            places = in_unions[start : start + UNION_QUERIES]
            members = np.where(group_keys[places] == limits[places, None], found[places], -1)
            unions = Unions(self.groups, members)
            own = None if leave_out is None else self._among(leave_out[places], members)
            yield voters.chosen(places, Ties(unions, unions.set_of_query, own))
        yield from asked.widened(np.flatnonzero(is_open), k, limits)

    def _listed(
        self, group_keys: np.ndarray, found: np.ndarray, length: int, leave_out: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The keys and numbers of each query's first rows."""
        length += leave_out is not None
        listed = list_rows(group_keys, found, self.groups.rows, self.groups.offsets, length)
        return listed if leave_out is None else without_rows(leave_out, *listed)

    def _with_group(
        self, voters: Voters, found: np.ndarray, places: np.ndarray, leave_out: np.ndarray | None
    ) -> Voters:
        tied = found[np.arange(len(found)), places]
        left_out = None if leave_out is None else self._among(leave_out, tied[:, None])
        voters.ties = Ties(self.groups, tied, left_out)
        return voters

    def _among(self, rows: np.ndarray, members: np.ndarray) -> np.ndarray:
        """Each of `rows` if it is in one of the groups on its line of `members`, and else -1."""
        return np.where((members == self.groups.group_of_row[rows, None]).any(axis=1), rows, -1)
