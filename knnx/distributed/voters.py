"""From candidates to the answer of `knnx.predict`'s tasks, for a block of queries at a time.

The targets travel with the candidates, and take the place of the training table in the tasks.
With `include_ties`, the shards are asked once more, for all their rows at each tied k-th key.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask.task_spec import List

from knnx.distributed.blocks import Blocks, call_each
from knnx.distributed.candidates import Candidates, QueryBlock, nearest
from knnx.distributed.places import Start, counting_from
from knnx.distributed.shards import Shard, Shards
from knnx.distributed.workers import holders_of, worker_threads
from knnx.predict import Voters
from knnx.predict.search import in_query_order
from knnx.predict.ties import RowGroups, Ties
from knnx.search import Metric

# Takes some targets, and voters whose row numbers refer to those targets.
Predict = Callable[[np.ndarray, Voters], tuple]


class TiedRows(NamedTuple):
    """A shard's rows at the k-th keys, in groups of duplicates that are each sent once."""

    queries: np.ndarray  # with `groups`, the pairs of a query and a group that ties for it
    groups: np.ndarray
    sizes: np.ndarray  # of the groups
    targets: np.ndarray  # of each group's rows in turn


def answers(
    shards: Shards,
    queries: Blocks,
    n_queries: float,
    k: int,
    n_jobs: int | None,
    include_ties: bool,
    predict: Predict,
) -> Blocks:
    """The lazy answer to each block of queries."""
    found = nearest(shards, queries, n_queries, k + include_ties, n_jobs)
    blocks = list(zip(queries.refs, found.refs, strict=True))
    sources, tied = [queries, found], [None] * len(blocks)
    if include_ties:
        calls = [(*block, shard, n_jobs) for block in blocks for shard in shards.refs]
        workers = holders_of(shards.blocks)
        asked = call_each(_tied_rows, calls, [*sources, shards.blocks], workers * len(blocks))
        refs, sources = asked.refs, [*sources, asked]
        tied = [List(*refs[at : at + len(workers)]) for at in range(0, len(refs), len(workers))]
    # The last task needs only where its block starts, so the queries need not travel to it.
    starts = call_each(getattr, [(block, "start") for block in queries.refs], [queries])
    finals = [
        (*each, k, shards.metric, predict)
        for each in zip(starts.refs, found.refs, tied, strict=True)
    ]
    return call_each(_answer, finals, [*sources, starts])


def _tied_rows(
    queries: QueryBlock, found: Candidates, shard: Shard, n_jobs: int | None
) -> list[TiedRows]:
    """The shard's rows at the k-th key, for each query whose k-th and next candidates tie."""
    limits = found.keys[:, -2]
    numbers = np.flatnonzero((found.keys[:, -1] == limits) & (found.indices[:, -1] >= 0))
    if not len(numbers):
        return []
    k = min(found.keys.shape[1] - 1, shard.index.n_rows)
    parts = []
    with worker_threads(n_jobs) as n_threads:
        # The table's k-th key is at most the shard's, so the wanted rows are among its voters.
        for voters in shard.search.batches(queries.rows[numbers], k, n_threads, include_ties=True):
            asked = numbers[voters.queries]
            at_limit = voters.keys == limits[asked, None]
            if voters.ties is not None:
                tie_is_at_limit = at_limit[:, -1].copy()
                at_limit[tie_is_at_limit] = False
                sets, members = np.unique(
                    voters.ties.set_of_query[tie_is_at_limit], return_inverse=True
                )
                rows, sizes = voters.ties.rows_of(sets)
                parts.append(TiedRows(asked[tie_is_at_limit], members, sizes, shard.targets[rows]))
            rows, members = np.unique(voters.rows[at_limit], return_inverse=True)
            owners = asked.repeat(at_limit.sum(axis=1))
            parts.append(TiedRows(owners, members, np.ones_like(rows), shard.targets[rows]))
    return parts


def _answer(
    start: Start,
    found: Candidates,
    tied_by_shard: Sequence[Sequence[TiedRows]] | None,
    k: int,
    metric: Metric,
    predict: Predict,
) -> Any:
    """Predict from a table of targets that holds the tied rows', and then the candidates'."""
    n_queries, include_ties = len(found.keys), tied_by_shard is not None
    tied = [part for parts in tied_by_shard or () for part in parts]
    listed = found.targets[:, :k].reshape(n_queries * k, *found.targets.shape[2:])
    targets = np.concatenate([*(part.targets for part in tied), listed])
    rows = np.arange(len(targets) - len(listed), len(targets)).reshape(n_queries, k)
    voters = Voters(rows, found.keys[:, :k].copy(), metric, slice(0, n_queries), k, include_ties)
    with counting_from(*start):
        if not tied:
            return predict(targets, voters)
        return in_query_order(partial(predict, targets), _with_ties(voters, tied), n_queries)


def _with_ties(voters: Voters, parts: Sequence[TiedRows]) -> Iterator[Voters]:
    """Batches of queries that tie with about as many groups, so that little padding is needed."""
    firsts = np.cumsum([0, *(len(part.sizes) for part in parts)])
    sizes = np.concatenate([part.sizes for part in parts])
    groups = RowGroups(np.arange(len(sizes)).repeat(sizes))
    owners = np.concatenate([part.queries for part in parts])
    members = np.concatenate([part.groups + at for part, at in zip(parts, firsts, strict=False)])
    members = members[owners.argsort(kind="stable")]
    counts = np.bincount(owners, minlength=len(voters.rows))
    # Within a batch the counts have one bit length, so they differ by less than a factor of two.
    bit_lengths = np.frexp(counts)[1]
    for bit_length in np.unique(bit_lengths):
        in_batch = bit_lengths == bit_length
        numbers, ties = np.flatnonzero(in_batch), None
        if bit_length:
            is_member = np.arange(counts[numbers].max()) < counts[numbers, None]
            tied = np.full(is_member.shape, -1)
            tied[is_member] = members[in_batch.repeat(counts)]
            ties = Ties.of_unions(groups, tied)
        yield voters.chosen(numbers, ties)
