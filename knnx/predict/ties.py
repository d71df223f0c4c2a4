"""The rows that tie at the k-th place, and their tallies.

Queries that tie with the same rows share one set, which is tallied once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from knnx.predict.duplicates import RowGroups, number_equal_rows

# A tally is kept for later calls if its set has this many rows, and this many for each group.
MIN_REMEMBERED_ROWS, MIN_REMEMBERED_GROUP_SIZE = 256, 8
MAX_REMEMBERED = 1 << 14


class Tallies(NamedTuple):
    """Set i is summed up by `offsets[i]:offsets[i + 1]` of values that stand for `counts` rows."""

    values: np.ndarray
    counts: np.ndarray
    offsets: np.ndarray


class Tallier(Protocol):
    def tally(self, rows: np.ndarray, offsets: np.ndarray) -> Tallies: ...


@dataclass(frozen=True, eq=False)
class Ties:
    """For each query, the set of all the rows at its k-th key."""

    groups: RowGroups
    members: np.ndarray  # one line a set: its groups, padded with -1
    sizes: np.ndarray  # each set's number of rows
    n_small: int  # The sets after these are large, and their tallies are remembered.
    set_of_query: np.ndarray
    left_out: np.ndarray | None  # for each query, a row of its set that does not vote, or -1

    @classmethod
    def among(
        cls, groups: RowGroups, tied: np.ndarray, leave_out: np.ndarray | None = None
    ) -> "Ties":
        """`tied` has one line a query: its groups in any order, and -1 in the other places."""
        tied = np.sort(tied, axis=1)
        tied = tied[:, (tied.max(axis=0) >= 0).argmax() :]
        if leave_out is not None:
            is_member = (tied == groups.group_of_row[leave_out, None]).any(axis=1)
            leave_out = np.where(is_member, leave_out, -1)
        set_of_query = number_equal_rows(tied)
        members = np.empty((set_of_query.max() + 1, tied.shape[1]), np.intp)
        members[set_of_query] = tied
        is_group = members >= 0
        sizes = (groups.sizes[members] * is_group).sum(axis=1)
        is_large = sizes >= np.maximum(
            MIN_REMEMBERED_ROWS, MIN_REMEMBERED_GROUP_SIZE * is_group.sum(axis=1)
        )
        order = is_large.argsort(kind="stable")
        n_small = len(order) - int(is_large.sum())
        set_of_query = order.argsort()[set_of_query]
        return cls(groups, members[order], sizes[order], n_small, set_of_query, leave_out)

    def part(self, start: int, stop: int) -> "Ties":
        left_out = None if self.left_out is None else self.left_out[start:stop]
        return replace(self, set_of_query=self.set_of_query[start:stop], left_out=left_out)

    def rows_of(self, query: int) -> np.ndarray:
        """One query's tied rows, in training order."""
        members = self.members[self.set_of_query[query]]
        rows = np.sort(self.groups.rows_of(members[members >= 0]))
        return rows if self.left_out is None else rows[rows != self.left_out[query]]

    def tallies(self, task: Tallier) -> Tallies:
        parts = [self._remembered(task, each) for each in range(self.n_small, len(self.sizes))]
        if self.n_small:
            parts.insert(0, self._tally(task, slice(self.n_small)))
        return _joined(parts)

    def _tally(self, task: Tallier, sets: slice) -> Tallies:
        members = self.members[sets]
        rows = self.groups.rows_of(members[members >= 0])
        return task.tally(rows, np.append(0, self.sizes[sets].cumsum()))

    def _remembered(self, task: Tallier, number: int) -> Tallies:
        members, remembered = self.members[number], self.groups.remembered
        key = task, members[members >= 0].tobytes()
        if (tally := remembered.get(key)) is None:
            if len(remembered) >= MAX_REMEMBERED:
                remembered.clear()
            tally = remembered[key] = self._tally(task, slice(number, number + 1))
        return tally


def _joined(parts: Sequence[Tallies]) -> Tallies:
    if len(parts) == 1:
        return parts[0]
    values, counts, offsets = zip(*parts, strict=True)
    starts = np.cumsum([0, *map(len, counts)])
    shifted = [own[:-1] + start for own, start in zip(offsets, starts, strict=False)]
    return Tallies(*map(np.concatenate, (values, counts, [*shifted, starts[-1:]])))
