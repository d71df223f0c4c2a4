"""Ties with too many rows to list for each query. Each set of tied rows is tallied once."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from knnx.core.distinct import number_distinct
from knnx.core.groups import sort_by_group
from knnx.search import Rows

if TYPE_CHECKING:
    from knnx.predict.task import Task

# A union's tally is kept for later calls if it has this many rows, and this many for each group.
MIN_REMEMBERED_ROWS, MIN_REMEMBERED_GROUP_SIZE = 256, 8
MAX_REMEMBERED = 1 << 12


class Tallies(NamedTuple):
    """What a task needs to know of some sets of rows: class codes, or sums of targets.

    Set i owns `offsets[i]:offsets[i + 1]` of `values`, and each value stands for `counts` rows.
    """

    values: np.ndarray
    counts: np.ndarray
    offsets: np.ndarray


class RowGroups:
    """Sets of rows that have none in common: group i is `rows[offsets[i]:offsets[i + 1]]`."""

    def __init__(self, group_of_row: np.ndarray) -> None:
        self.group_of_row = group_of_row
        self.sizes = np.bincount(group_of_row)
        self.offsets = np.append(0, self.sizes.cumsum())
        self.rows = sort_by_group(group_of_row, self.offsets)
        self._remembered: dict[tuple[int, bytes], tuple[np.ndarray, Tallies]] = {}

    def rows_of(self, groups: np.ndarray) -> np.ndarray:
        """The rows of each of `groups` in turn."""
        sizes = self.sizes[groups]
        shifts = self.offsets[groups] - (sizes.cumsum() - sizes)
        return self.rows[shifts.repeat(sizes) + np.arange(sizes.sum())]

    def sizes_of(self, unions: np.ndarray) -> np.ndarray:
        """The rows in each union, which is a row of groups with -1 in its other places."""
        return (self.sizes[unions] * (unions >= 0)).sum(axis=1)

    def tallies(self, task: "Task", union: np.ndarray | None = None) -> Tallies:
        """The tally of each group, or of one union of groups, remembered for these targets."""
        key = id(task.targets), b"" if union is None else union.tobytes()
        if (known := self._remembered.get(key)) is not None:
            return known[1]
        rows = self.rows if union is None else self.rows_of(union)
        tallies = task.tally(rows, self.offsets if union is None else np.array([0, len(rows)]))
        if len(self._remembered) >= MAX_REMEMBERED:
            self._remembered.clear()
        self._remembered[key] = task.targets, tallies  # Holding the targets keeps their id unique.
        return tallies


class Ties(NamedTuple):
    """For each query, the set of all the rows at its k-th key: one group, or a union of several."""

    groups: RowGroups
    set_of_query: np.ndarray
    left_out: np.ndarray | None = None  # for each query, a row of its set that must not vote, or -1
    # A row for each set: its groups, and -1 in the other places. If None, set i is group i.
    unions: np.ndarray | None = None
    n_small: int = 0  # The first unions, which are tallied together. The others are remembered.

    @classmethod
    def of_unions(
        cls, groups: RowGroups, members: np.ndarray, left_out: np.ndarray | None = None
    ) -> "Ties":
        """`members` has each query's groups, in any order. Equal unions become one set."""
        members = np.sort(members, axis=1)
        numbers = number_equal_rows(members)
        unions = np.empty((numbers.max() + 1, members.shape[1]), np.intp)
        unions[numbers] = members
        n_groups = (unions >= 0).sum(axis=1)
        least = np.maximum(MIN_REMEMBERED_ROWS, MIN_REMEMBERED_GROUP_SIZE * n_groups)
        is_large = groups.sizes_of(unions) >= least
        small_first = is_large.argsort(kind="stable")
        n_small = int(np.count_nonzero(~is_large))
        return cls(groups, small_first.argsort()[numbers], left_out, unions[small_first], n_small)

    def part(self, start: int, stop: int) -> "Ties":
        left_out = None if self.left_out is None else self.left_out[start:stop]
        return self._replace(set_of_query=self.set_of_query[start:stop], left_out=left_out)

    def rows_of(self, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of each of `sets` in turn, and each one's number of rows."""
        members = sets[:, None] if self.unions is None else self.unions[sets]
        return self.groups.rows_of(members[members >= 0]), self.groups.sizes_of(members)

    def voters_of(self, query: int) -> np.ndarray:
        rows, _ = self.rows_of(self.set_of_query[[query]])
        return rows if self.left_out is None else rows[rows != self.left_out[query]]

    def tallies(self, task: "Task") -> Tallies:
        """The tally of each set."""
        if self.unions is None:
            return self.groups.tallies(task)
        parts = [self.groups.tallies(task, own[own >= 0]) for own in self.unions[self.n_small :]]
        if self.n_small:
            rows, sizes = self.rows_of(np.arange(self.n_small))
            parts.insert(0, task.tally(rows, np.append(0, sizes.cumsum())))
        return _joined(parts)


def number_equal_rows(rows: Rows) -> np.ndarray:
    """One number a row of an array or a CSR matrix, the same for rows of the same bytes."""
    if isinstance(rows, np.ndarray):
        cells = np.ascontiguousarray(rows)
        return number_distinct(cells.view(f"V{cells.shape[1] * cells.itemsize}").ravel())[1]
    pairs = np.rec.fromarrays([rows.indices, rows.data])
    stored, starts = pairs.tobytes(), (rows.indptr.astype(np.intp) * pairs.itemsize).tolist()
    pieces = (stored[start:stop] for start, stop in pairwise(starts))
    return number_distinct(np.fromiter(pieces, object, rows.shape[0]))[1]


def _joined(parts: Sequence[Tallies]) -> Tallies:
    values, counts, offsets = zip(*parts, strict=True)
    starts = np.cumsum([0, *map(len, counts)])
    shifted = [own[:-1] + start for own, start in zip(offsets, starts, strict=False)]
    return Tallies(*map(np.concatenate, (values, counts, [*shifted, starts[-1:]])))
