"""Find the voters in any index.

With `include_ties`, one neighbour more than k shows which queries have a tie at the k-th place.
Only those are searched again, for ever more neighbours, until the tie ends. The first tie that is
long prompts a look for duplicate rows; if there are many, later searches use one row of each group.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from knnx.predict.duplicates import RowGroups, number_equal_rows
from knnx.predict.ties import Ties
from knnx.predict.voters import Voters
from knnx.search import StaticIndex

EXTRA_NEIGHBORS, GROWTH = 8, 8  # in the second search, and from each search to the next
BATCH_CELLS = 1 << 19  # the neighbours that such a search returns at a time
PROBE_QUERIES = 256  # Until duplicates have been looked for, a first batch is this small.
MAX_UNGROUPED_COPIES = 32  # So few copies of a row are not worth a second index.


class GroupIndex(NamedTuple):
    """Row i of `rows` stands for group i."""

    rows: StaticIndex
    groups: RowGroups
    is_final: bool  # whether duplicates have been looked for


class VoterSearch:
    """Keep one beside its index: it remembers the duplicates. Picklable and thread-safe."""

    def __init__(self, index: StaticIndex) -> None:
        self.index = index
        self._grouped: GroupIndex | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return VoterSearch, (self.index,)

    def answer(
        self,
        function: Callable[[Voters], Any],
        queries: Any,
        k: int,
        n_jobs: int | None = None,
        *,
        include_ties: bool = False,
        leave_out: np.ndarray | None = None,
    ) -> Any:
        """`function` of each of the `batches`, put together in the order of the queries.

        It returns an array, or a tuple of arrays, whose first axis is the batch's queries.
        """
        voters, is_tied = self._nearest(queries, k, n_jobs, include_ties, leave_out)
        if is_tied is None:
            return function(voters)
        batches = self._split(voters, is_tied, queries, n_jobs, leave_out)
        return in_query_order(function, batches, len(voters))

    def batches(
        self,
        queries: Any,
        k: int,
        n_jobs: int | None = None,
        *,
        include_ties: bool = False,
        leave_out: np.ndarray | None = None,
    ) -> Iterator[Voters]:
        """The voters of each query once, in no set order: `Voters.queries` says whose they are.

        `leave_out` is one training row a query that must not vote. `queries=None` means every
        training row, with itself left out.
        """
        voters, is_tied = self._nearest(queries, k, n_jobs, include_ties, leave_out)
        if is_tied is None:
            return iter([voters])
        return self._split(voters, is_tied, queries, n_jobs, leave_out)

    def _nearest(
        self,
        queries: Any,
        k: int,
        n_jobs: int | None,
        include_ties: bool,
        leave_out: np.ndarray | None,
    ) -> tuple[Voters, np.ndarray | None]:
        """Each query's first k rows, and which queries have more at the k-th key, if any do."""
        index, leaves_out = self.index, leave_out is not None
        width = k + (include_ties and k + (leaves_out or queries is None) < index.n_rows)
        if width > k and index.metric.is_precomputed:
            # A sparse graph must offer k neighbours, but need not offer the one after them.
            keys, rows = index.nearest_keys(queries, width + leaves_out, n_jobs, max_keys=np.inf)
            if (rows[:, -2] < 0).any():
                index.nearest_keys(queries, k + leaves_out, n_jobs)  # raises
        else:
            keys, rows = index.nearest_keys(queries, width + leaves_out, n_jobs)
        if leave_out is not None:
            keys, rows = _without(leave_out, keys, rows)
        is_tied = None
        if width > k:
            is_tied = keys[:, k] == keys[:, k - 1]
            is_tied = is_tied if np.count_nonzero(is_tied) else None
            keys, rows = keys[:, :k], rows[:, :k]
        return Voters(rows, keys, index.metric, slice(0, len(rows)), include_ties), is_tied

    def _split(
        self,
        voters: Voters,
        is_tied: np.ndarray,
        queries: Any,
        n_jobs: int | None,
        leave_out: np.ndarray | None,
    ) -> Iterator[Voters]:
        if not is_tied.all():
            yield voters.chosen(np.flatnonzero(~is_tied), None)
        if queries is None:
            queries, leave_out = self.index.own_rows(), np.arange(len(voters))
        found = self.tied_groups(queries, voters.keys, np.flatnonzero(is_tied), n_jobs)
        for numbers, groups, tied in found:
            left_out = None if leave_out is None else leave_out[numbers]
            yield voters.chosen(numbers, Ties.among(groups, tied, left_out))

    def tied_groups(
        self, queries: Any, keys: np.ndarray, numbers: np.ndarray, n_jobs: int | None
    ) -> Iterator[tuple[np.ndarray, RowGroups, np.ndarray]]:
        """Batches of the queries `numbers`, with the groups at their last keys, padded with -1."""
        if self._grouped is None:
            self._grouped = GroupIndex(self.index, RowGroups(np.arange(self.index.n_rows)), False)
        first_width = keys.shape[1] + EXTRA_NEIGHBORS
        n_probes = 0 if self._grouped.is_final else PROBE_QUERIES
        pending = [(numbers[n_probes:], first_width), (numbers[:n_probes], first_width)]
        while pending:
            numbers, width = pending.pop()
            index, groups, is_final = self._grouped
            width = min(width, index.n_rows)
            if len(numbers) > (step := BATCH_CELLS // width + 1):
                pending.append((numbers[step:], width))
                numbers = numbers[:step]
            if not len(numbers):
                continue
            limits = keys[numbers, -1]
            found_keys, found = index.nearest_keys(queries[numbers], width, n_jobs, max_keys=limits)
            at_limit = found_keys == limits[:, None]
            ended = ~at_limit[:, -1] | (width == index.n_rows)
            if not ended.all():
                pending.append((numbers[~ended], width * GROWTH if is_final else width))
                if not is_final:
                    self._grouped = self._group_duplicates(groups, n_jobs)
            if ended.any():
                yield numbers[ended], groups, np.where(at_limit, found, -1)[ended]

    def _group_duplicates(self, single_rows: RowGroups, n_jobs: int | None) -> GroupIndex:
        if self.index.can_subset:
            groups = RowGroups(number_equal_rows(self.index.own_rows().values))
            if groups.sizes.max() > MAX_UNGROUPED_COPIES:
                return GroupIndex(self.index.subset(groups.first_rows, n_jobs), groups, True)
        return GroupIndex(self.index, single_rows, True)


def in_query_order(
    function: Callable[[Voters], Any], batches: Iterable[Voters], n_queries: int
) -> Any:
    """Put together the array, or the tuple of arrays, that `function` gives for each batch."""
    wholes: list[np.ndarray] = []
    for batch in batches:
        result = function(batch)
        parts = result if isinstance(result, tuple) else (result,)
        wholes = wholes or [np.empty((n_queries, *part.shape[1:]), part.dtype) for part in parts]
        for whole, part in zip(wholes, parts, strict=True):
            whole[batch.queries] = part
    return tuple(wholes) if isinstance(result, tuple) else wholes[0]


def _without(
    leave_out: np.ndarray, keys: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One neighbour fewer a query: its row of `leave_out`, or the last if that is not there."""
    kept = rows != leave_out[:, None]
    kept[kept.all(axis=1), -1] = False
    shape = len(rows), rows.shape[1] - 1
    return keys[kept].reshape(shape), rows[kept].reshape(shape)
