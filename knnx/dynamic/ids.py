"""The IDs of a search index's rows, as it grows and merges.

`RowIds` holds a search index, its IDs and a flag for each row that remains. Two changes are made in
place, each by one native call: rows join the tail, and rows are marked as removed. A search first
takes the index and the flags, which neither of them alters. Any other change makes a new `RowIds`.
"""

from collections.abc import Iterable
from itertools import takewhile
from operator import is_
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from knnx.core.ids import IdTable, RowIds
from knnx.search import Layout, Rows, StaticIndex, refitted_to

if TYPE_CHECKING:
    IndexIds: TypeAlias = RowIds[StaticIndex]
else:
    IndexIds = RowIds

NO_IDS = np.empty(0, np.int64)


def with_ids(index: StaticIndex, ids: np.ndarray, next_id: int) -> IndexIds:
    """For an index of one segment, or of none."""
    tables = [IdTable(ids, len(ids))] if len(ids) else []
    return RowIds(index, tables, np.ones(len(ids), bool), next_id)


def added(
    row_ids: IndexIds, rows: Rows, ids: np.ndarray, replaced: np.ndarray, n_jobs: int | None
) -> IndexIds:
    """With these rows under these IDs, and without the old rows of the `replaced` ones."""
    if index := row_ids.index.with_longer_tail(rows):
        row_ids.append(index, ids, replaced)
    else:
        index = row_ids.index.extended(rows, n_jobs, row_ids.remaining())
        row_ids = following(row_ids, index.layout, ids)
        row_ids.remove(replaced)  # Of two rows with one ID, it finds the earlier.
    return row_ids


def ready_to_remove(row_ids: IndexIds) -> IndexIds:
    """A copy, if searches must not see a removal before the metric has followed it."""
    if row_ids.index.metric.learns_from_extremes:
        return following(row_ids, row_ids.index.layout)
    return row_ids


def tidied(row_ids: IndexIds, n_jobs: int | None) -> IndexIds:
    """After a removal: with a metric that suits the other rows, and no segment mostly removed."""
    if row_ids.index.metric.learns_from_extremes:
        row_ids = following(row_ids, refitted_to(row_ids.index.layout, row_ids.remaining(), n_jobs))
    while (place := row_ids.first_mostly_removed(row_ids.index.n_mapped)) >= 0:
        try:
            row_ids = merged(row_ids, place, place + 1, n_jobs)
        except MemoryError:
            break  # The rows are gone. A later call frees their memory.
    return row_ids


def merged(row_ids: IndexIds, start: int, stop: int | None, n_jobs: int | None) -> IndexIds:
    return following(row_ids, row_ids.index.layout.merged(start, stop, row_ids.remaining(), n_jobs))


def following(row_ids: IndexIds, layout: Layout, more: np.ndarray = NO_IDS) -> IndexIds:
    """The IDs for a layout in which one new part, or none, has replaced a run of the old ones.

    That part ends with rows whose IDs are `more`.
    """
    old, new, starts = row_ids.index.layout.parts, layout.parts, row_ids.index.layout.starts
    n_before = _n_shared(old, new)
    n_after = _n_shared(old[n_before:][::-1], new[n_before:][::-1])
    made, stop = new[n_before : len(new) - n_after], len(old) - n_after
    first, last, flags = starts[n_before], starts[stop], row_ids.remaining()
    kept = np.arange(first, last, dtype=np.int64)
    if sum(part.n_rows for part in made) < len(kept) + len(more):  # A tail drops no rows.
        kept = kept[flags[first:last]]
    flags = np.concatenate([flags[:first], flags[kept], np.ones(len(more), bool), flags[last:]])
    ids = np.concatenate([row_ids.to_ids(kept), more])
    tables = [IdTable(ids, part.capacity) for part in made]
    tables = [*row_ids.tables[:n_before], *tables, *row_ids.tables[stop:]]
    return RowIds(StaticIndex.of(layout), tables, flags, row_ids.next_id)


def rows_among(row_ids: IndexIds, ids: np.ndarray) -> np.ndarray:
    """The rising numbers of the remaining rows that have one of these IDs."""
    numbers = row_ids.rows_of(ids)
    if len(numbers) and numbers[0] >= 0 and (numbers[1:] > numbers[:-1]).all():
        return numbers
    numbers.sort()
    return numbers[np.diff(numbers, prepend=-1) > 0]


def _n_shared(old: Iterable[object], new: Iterable[object]) -> int:
    return len(list(takewhile(bool, map(is_, old, new))))
