"""Find the voters in any index.

With `include_ties`, one neighbour more than k shows which queries have a tie at the k-th place, and
only those are searched again. The first tie that outlasts that second round prompts a look for
duplicate rows. If there are many, all later searches go to an index of the distinct rows.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from knnx.errors import KnnxError
from knnx.predict.duplicates import DistinctRows
from knnx.predict.rounds import EXTRA_NEIGHBORS, Round, Steps, without_rows
from knnx.predict.voters import Voters
from knnx.search import StaticIndex
from knnx.search.request import Queries

# The first large call searches a few of its queries before the others, which can then use any
# duplicates that those have revealed.
PROBE_QUERIES, MIN_PROBED_QUERIES = 128, 4096
EXTRA_FOR_ONE_QUERY = 4  # For a single query, a second round costs far more than these neighbours.


class VoterSearch:
    """Finds voters in an index. It remembers any duplicates, so keep it as long as the index.

    It can be pickled, and threads may share it.
    """

    def __init__(self, index: StaticIndex) -> None:
        self.index = index
        self._distinct: DistinctRows | None = None
        self._has_probed = self._has_sought_duplicates = False

    def __reduce__(self) -> tuple[type, tuple[StaticIndex]]:
        return VoterSearch, (self.index,)

    def answer(
        self,
        function: Callable[[Voters], Any],
        queries: Queries | None,
        k: int,
        n_jobs: int | None = None,
        *,
        include_ties: bool = False,
        leave_out: np.ndarray | None = None,
    ) -> Any:
        """`function` of each of the `batches`, put together in the order of the queries.

        It returns an array, or a tuple of arrays, whose first axis is the batch's queries.
        """
        if not include_ties:
            return function(self._exactly_k(queries, k, n_jobs, leave_out))
        steps = self._begin(queries, k, n_jobs, leave_out)
        if len(steps) == 1 and type(steps[0]) is Voters:
            return function(steps[0])
        n_queries = self.index.n_rows if queries is None else queries.shape[0]
        return in_query_order(function, self._finish(steps, k, n_jobs), n_queries)

    def batches(
        self,
        queries: Queries | None,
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
        if not include_ties:
            return iter([self._exactly_k(queries, k, n_jobs, leave_out)])
        return self._finish(self._begin(queries, k, n_jobs, leave_out), k, n_jobs)

    def _exactly_k(
        self, queries: Queries | None, k: int, n_jobs: int | None, leave_out: np.ndarray | None
    ) -> Voters:
        if leave_out is None:
            keys, rows = self.index.nearest_keys(queries, k, n_jobs)
        else:
            keys, rows = without_rows(leave_out, *self.index.nearest_keys(queries, k + 1, n_jobs))
        return Voters(rows, keys, self.index.metric, slice(0, len(rows)), k)

    def _begin(
        self, queries: Queries | None, k: int, n_jobs: int | None, leave_out: np.ndarray | None
    ) -> Steps:
        if queries is None:
            queries, leave_out = self.index.own_rows(), np.arange(self.index.n_rows)
        n_queries = queries.shape[0]
        first = Round(queries, slice(0, n_queries), leave_out)
        if n_queries < MIN_PROBED_QUERIES or self._has_probed:
            return self._search(first, k, n_jobs)
        self._has_probed = True
        return [first.part(0, PROBE_QUERIES), first.part(PROBE_QUERIES, n_queries)]

    def _finish(self, steps: Steps, k: int, n_jobs: int | None) -> Iterator[Voters]:
        """Search until every query has its voters. Going depth first keeps few rounds in memory."""
        while steps:
            step = steps.pop(0)
            if isinstance(step, Voters):
                yield step
                continue
            if step.width > k + EXTRA_NEIGHBORS and not self._has_sought_duplicates:
                self._distinct = DistinctRows.of(self.index, n_jobs)
                self._has_sought_duplicates = True
                step.width = 0 if self._distinct else step.width
            steps[:0] = self._search(step, k, n_jobs)

    def _search(self, asked: Round, k: int, n_jobs: int | None) -> Steps:
        try:
            if self._distinct is None:
                return self._search_rows(asked, k, n_jobs)
            return self._distinct.search(asked, k, n_jobs)
        except KnnxError as error:
            error.move(lambda place: replace(place, row=int(asked.numbers_at(place.row))))
            raise

    def _search_rows(self, asked: Round, k: int, n_jobs: int | None) -> Steps:
        index, max_keys, n_left_out = self.index, asked.max_keys, asked.leave_out is not None
        extra = EXTRA_FOR_ONE_QUERY if asked.rows.shape[0] == 1 else 1
        width = min((asked.width or k + extra) + n_left_out, index.n_rows)
        if max_keys is None and index.metric.is_precomputed:
            keys, rows = self._search_graph(asked.rows, k + n_left_out, width, n_jobs)
        else:
            keys, rows = index.nearest_keys(asked.rows, width, n_jobs, max_keys=max_keys)
        if asked.leave_out is not None:
            keys, rows = without_rows(asked.leave_out, keys, rows)
        voters = Voters(rows, keys, index.metric, asked.numbers, k, True)
        if width == index.n_rows or (len(keys) == 1 and keys.item(-1) != keys.item(k - 1)):
            return [voters]
        is_open = keys[:, -1] == keys[:, k - 1]
        if not is_open.any():
            return [voters]
        ended = [] if is_open.all() else [voters.chosen(np.flatnonzero(~is_open))]
        return [*ended, *asked.widened(np.flatnonzero(is_open), k, keys[:, k - 1])]

    def _search_graph(
        self, distances: Queries, n_needed: int, width: int, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """A sparse graph may lack the extra neighbours, but not those that are needed."""
        # Only a search without a limit refuses a query that has too few neighbours.
        keys, rows = self.index.nearest_keys(distances, width, n_jobs, max_keys=np.inf)
        if (rows[:, n_needed - 1] < 0).any():
            self.index.nearest_keys(distances, n_needed, n_jobs)
        return keys, rows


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
