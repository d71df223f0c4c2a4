"""Which rows to learn from, in which order and in which folds, whatever order they came in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

N_FOLDS = 5
MIN_ROWS, MAX_ROWS = 2_000, 100_000
MAX_CELLS = 1 << 21
# A level that the sample misses is learned as an average one, so many levels earn a larger sample.
MIN_LEVEL_SIZE, ROWS_PER_LEVEL, MAX_CELLS_FOR_LEVELS = 3, 6, 1 << 23
CONTENTS_PER_CELL = 16  # This many characters, or numbers of an embedding, cost about one cell.
# In a dated table each fold trains on one of these shares of the rows, and tests the next fifth.
FORWARD_STARTS, FORWARD_SHARE = (0.4, 0.5, 0.6, 0.7, 0.8), 0.2

Contents = dict[int, np.ndarray]  # the texts or the embeddings of a column, by its position


class Fold(NamedTuple):
    training: np.ndarray
    held_out: np.ndarray


@dataclass(frozen=True, eq=False)
class Examples:
    """At least one row, with its label.

    Attributes
    ----------
    names, kinds : each column's. A kind is "number", "date", "category", "text" or "embedding".
    values : float64 rows, finite but for NaN gaps. A date is in microseconds, a category is its
        level's number from 0, and a text or an embedding is a hash of its `contents`.
    hashes : one uint64 a row, the same for rows of equal values.
    targets : class numbers below `n_classes`, or finite measurements if that is None.
    weights : how much each row counts; all are above 0.
    groups : one integer a row. Rows of one group never vote on each other while learning.
    times : one number a row. While learning, no row votes on an earlier one.
    time_column : the column that `times` came from, if any.
    """

    names: Sequence[object]
    kinds: Sequence[str]
    values: np.ndarray
    contents: Contents
    hashes: np.ndarray
    targets: np.ndarray
    n_classes: int | None
    weights: np.ndarray
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    time_column: int | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> "Examples":
        return replace(
            self,
            values=self.values[rows] + 0.0,  # Adding 0 turns -0.0 into 0.0.
            contents={at: each[rows] for at, each in self.contents.items()},
            hashes=self.hashes[rows],
            targets=self.targets[rows],
            weights=self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
        )

    def own_order(self) -> np.ndarray:
        """An order that depends only on what the rows hold. Equal rows are next to each other."""
        keys = [self.weights, self.targets, self.hashes]
        return np.lexsort(keys if self.times is None else [self.times, *keys])

    def sample(self) -> "Examples":
        """As many rows as are worth learning from, shuffled."""
        order = self.own_order()
        if self.groups is not None:
            members = np.unique(self.groups[order], return_inverse=True)[1]
            group_hashes = np.zeros(len(self), np.uint64)
            np.add.at(group_hashes, members, self.hashes[order])
            # Sorting by group keeps the rows of two identical groups from interleaving.
            order = order[np.lexsort((members, group_hashes[members]))]
        shuffled = order[np.random.RandomState(0).permutation(len(order))]
        return self.take(shuffled[: self._sample_size()])

    def _sample_size(self) -> int:
        n_cells = self.values.size + sum(map(_size, self.contents.values())) / CONTENTS_PER_CELL
        width = n_cells / len(self)
        with_levels = self.values.T[np.isin(self.kinds, ["category", "text"])]
        n_levels = max(map(_n_repeated_levels, with_levels), default=0)
        for_levels = min(ROWS_PER_LEVEL * n_levels, MAX_CELLS_FOR_LEVELS / width)
        return int(max(np.clip(MAX_CELLS / width, MIN_ROWS, MAX_ROWS), for_levels))

    def group_sizes(self) -> np.ndarray:
        """Of each row's group."""
        if self.groups is None:
            return np.ones(len(self))
        _, members, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        return sizes[members]

    def folds(self) -> list[Fold]:
        """There are none if all the rows are of one group."""
        groups = np.arange(len(self)) if self.groups is None else self.groups
        forward = [] if self.times is None else _forward_folds(self.times, groups)
        return forward or _dealt_folds(self.targets, groups)


def _size(contents: np.ndarray) -> int:
    return sum(map(len, contents)) if contents.dtype == object else contents.size


def _n_repeated_levels(cells: np.ndarray) -> int:
    return int((np.unique(cells, return_counts=True)[1] >= MIN_LEVEL_SIZE).sum())


def _forward_folds(times: np.ndarray, groups: np.ndarray) -> list[Fold]:
    folds = []
    for share in FORWARD_STARTS:
        start, end = np.quantile(times, [share, min(share + FORWARD_SHARE, 1)], method="higher")
        training = np.flatnonzero(times < start)
        is_new = ~np.isin(groups, groups[training])
        held_out = np.flatnonzero(is_new & (start <= times) & (times <= end))
        if len(training) and len(held_out):
            folds.append(Fold(training, held_out))
    return folds


def _dealt_folds(targets: np.ndarray, groups: np.ndarray) -> list[Fold]:
    """Sort the groups by their first target, and deal them out."""
    _, first_rows, members = np.unique(groups, return_index=True, return_inverse=True)
    if len(first_rows) < 2:
        return []
    fold_of = (np.lexsort((first_rows, targets[first_rows])).argsort() % N_FOLDS)[members]
    return [
        Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
        for fold in range(fold_of.max() + 1)
    ]
