"""Search every shard where it is, and merge what they find."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from dask.task_spec import List

from knnx.distributed.blocks import Blocks, call_each
from knnx.distributed.inputs import Rows, as_block
from knnx.distributed.places import Start, counting_from
from knnx.distributed.shards import Shard
from knnx.distributed.workers import homes_of, worker_threads
from knnx.search import merge_nearest

FAN_IN = 8  # One merge holds this many shards' candidates, however many shards there are.


class Candidates(NamedTuple):
    """The best rows so far for a block of queries. Each array starts with (queries, k)."""

    keys: np.ndarray
    indices: np.ndarray
    targets: np.ndarray
    first_query: Start


def nearest(shards: Blocks, queries: Rows, k: int, n_jobs: int | None) -> Blocks:
    """The lazy `Candidates` of each block of queries, over all the shards."""
    matrices = queries.map(_numbered, queries.sample)
    calls = [(*pair, k, n_jobs) for pair in product(matrices.refs, shards.refs)]
    found = call_each(_search, calls, [matrices, shards], homes_of(shards) * len(matrices.keys))
    while (width := len(found.keys) // len(matrices.keys)) > 1:
        refs = found.refs
        by_block = [refs[at : at + width] for at in range(0, len(refs), width)]
        groups = [parts[at : at + FAN_IN] for parts in by_block for at in range(0, width, FAN_IN)]
        found = call_each(_merge, [(List(*group), k) for group in groups], [found])
    return found


def _numbered(block: Any, first_query: Start, sample: np.ndarray) -> tuple[np.ndarray, Start]:
    with counting_from(first_query):
        return as_block(block, sample), first_query


def _search(
    numbered: tuple[np.ndarray, Start], shard: Shard, k: int, n_jobs: int | None
) -> Candidates:
    queries, first_query = numbered
    with worker_threads(n_jobs) as n_threads, counting_from(first_query):
        keys, rows = shard.index.nearest_keys(queries, min(k, shard.index.n_rows), n_threads)
    return Candidates(keys, shard.row_numbers[rows], shard.targets.take(rows, 0), first_query)


def _merge(parts: Sequence[Candidates], k: int) -> Candidates:
    *fields, first_queries = zip(*parts, strict=True)
    keys, indices, targets = map(np.hstack, fields)
    # Each row number carries its column in its low digits, so that its target can follow it.
    width = keys.shape[1]
    keys, tagged = merge_nearest([(keys, indices * width + np.arange(width))], k)
    indices, columns = np.divmod(tagged, width)
    kept_targets = targets[np.arange(len(keys))[:, None], columns]
    return Candidates(keys, indices, kept_targets, first_queries[0])
