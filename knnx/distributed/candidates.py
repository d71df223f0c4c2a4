"""Search every shard where it is, and merge what they find.

A large block of queries is searched in two rounds. First each shard answers its own share of the
block. Its k-th keys then limit the other shards' searches, since no farther row can be among the k.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from dask.task_spec import List

from knnx.distributed.blocks import Blocks, call_each
from knnx.distributed.inputs import RowBlocks, as_block
from knnx.distributed.places import Start, counting_from
from knnx.distributed.shards import Shard, Shards
from knnx.distributed.workers import holders_of, worker_threads
from knnx.search.merging import nearest_places

FAN_IN = 8  # One merge takes at most this many shards' candidates, which bounds its memory.
MIN_LIMITED_QUERIES = 256  # For fewer, the second round costs more than the limits save.


class QueryBlock(NamedTuple):
    rows: Any
    start: Start

    def around_share(self, share: int, n_shares: int) -> tuple[slice, slice, slice]:
        """The rows before one of several equal shares, those in it, and those after it."""
        start, stop = (self.rows.shape[0] * end // n_shares for end in (share, share + 1))
        return slice(0, start), slice(start, stop), slice(stop, None)

    def part(self, chosen: slice) -> "QueryBlock":
        """Dense rows are not copied."""
        return QueryBlock(self.rows[chosen], Start(self.start.row + chosen.start, self.start.block))


class Candidates(NamedTuple):
    """The best rows so far for a block of queries. Each array starts with (queries, k).

    A place without a row holds the index -1 at infinity.
    """

    keys: np.ndarray
    indices: np.ndarray
    targets: np.ndarray


def as_queries(rows: RowBlocks) -> Blocks:
    """A lazy `QueryBlock` for each block."""
    return rows.map(_checked, rows.sample, rows.convert)


def _checked(block: Any, start: Start, sample: np.ndarray, convert: Any) -> QueryBlock:
    with counting_from(*start):
        return QueryBlock(as_block(block, sample, convert), start)


def nearest(
    shards: Shards, queries: Blocks, n_queries: float, k: int, n_jobs: int | None
) -> Blocks:
    """The lazy `Candidates` of each block of queries. `n_queries` is NaN if it is not known."""
    n_shards, n_blocks = len(shards.checksums), len(queries.keys)
    workers, sources = holders_of(shards.blocks) * n_blocks, [queries, shards.blocks]
    calls = [(block, shard, k, n_jobs) for block in queries.refs for shard in shards.refs]
    if n_shards == 1 or n_queries < MIN_LIMITED_QUERIES:
        found = call_each(_search, calls, sources, workers)
    else:
        shares = [(*call, at % n_shards, n_shards) for at, call in enumerate(calls)]
        first = call_each(_search_own_share, shares, sources, workers)
        limits = call_each(_limits, _grouped(first, n_shards, n_shards), [first])
        repeated_limits = [ref for ref in limits.refs for _ in range(n_shards)]
        rests = [
            (*share, own, limit)
            for share, own, limit in zip(shares, first.refs, repeated_limits, strict=True)
        ]
        found = call_each(_search_other_shares, rests, [*sources, first, limits], workers)
    while (width := len(found.keys) // n_blocks) > 1:
        found = call_each(_merge, _grouped(found, width, FAN_IN), [found])
    return found


def _grouped(parts: Blocks, width: int, size: int) -> list[tuple[List]]:
    """Calls of up to `size` parts, all from one block of queries. Each block has `width` parts."""
    refs = parts.refs
    by_block = [refs[at : at + width] for at in range(0, len(refs), width)]
    return [(List(*own[at : at + size]),) for own in by_block for at in range(0, width, size)]


def _search(
    queries: QueryBlock,
    shard: Shard,
    k: int,
    n_jobs: int | None,
    max_keys: np.ndarray | None = None,
) -> Candidates:
    with worker_threads(n_jobs) as n_threads, counting_from(*queries.start):
        keys, rows = shard.index.nearest_keys(queries.rows, k, n_threads, max_keys=max_keys)
    indices = np.where(rows < 0, -1, shard.row_numbers[rows])
    return Candidates(keys, indices, shard.targets.take(rows, 0))


def _search_own_share(
    queries: QueryBlock, shard: Shard, k: int, n_jobs: int | None, share: int, n_shares: int
) -> Candidates:
    _, own, _ = queries.around_share(share, n_shares)
    return _search(queries.part(own), shard, k, n_jobs)


def _limits(shares: Sequence[Candidates]) -> np.ndarray:
    """The k-th key of each query in the shard that searched it first."""
    return np.concatenate([share.keys[:, -1] for share in shares])


def _search_other_shares(
    queries: QueryBlock,
    shard: Shard,
    k: int,
    n_jobs: int | None,
    share: int,
    n_shares: int,
    own: Candidates,
    limits: np.ndarray,
) -> Candidates:
    """The shard's candidates for the whole block, given those for its `own` share."""
    before, _, after = queries.around_share(share, n_shares)
    first, last = (
        _search(queries.part(at), shard, k, n_jobs, limits[at]) for at in (before, after)
    )
    return Candidates(*map(np.concatenate, zip(first, own, last, strict=True)))


def _merge(parts: Sequence[Candidates]) -> Candidates:
    keys, indices, targets = map(np.hstack, zip(*parts, strict=True))
    places = nearest_places(keys, indices, parts[0].keys.shape[1])
    return Candidates(keys[places], indices[places], targets[places])
