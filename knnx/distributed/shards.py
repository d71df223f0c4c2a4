"""Shards: each is one index over blocks that a worker already holds, with their targets."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter, getitem
from typing import Any

import numpy as np
from dask.task_spec import List, Task, TaskRef

from knnx.distributed.blocks import Blocks, call_each
from knnx.distributed.places import counting_from
from knnx.distributed.training import Held
from knnx.distributed.workers import ask_each, memory_limit, worker_threads
from knnx.estimators.checks import as_matrix
from knnx.estimators.intervals import column_extremes
from knnx.search import Metric, NotFiniteError, StaticIndex, require_span
from knnx.search.finite import MIN_SQUARED_SPAN
from knnx.search.prepare import prepare

# Every shard answers every query, so fewer are quicker. But building one takes twice its size
# again for a moment, and Dask pauses a worker at 80% of its limit, having let it fill 60%.
SHARD_SHARE_OF_MEMORY = 0.1
MAX_SHARD_BYTES = 2 << 30


@dataclass(eq=False)
class Shard:
    index: StaticIndex
    row_numbers: np.ndarray  # They rise, so the index breaks ties as the whole table would.
    targets: np.ndarray
    narrow_extremes: np.ndarray | None  # of the columns, if all are too narrow to measure alone

    def __sizeof__(self) -> int:
        # Dask weighs this before it copies or spills a result; either means another build.
        return self.index.nbytes + self.row_numbers.nbytes + self.targets.nbytes


def start_shards(rows: Held, targets: Held | None, metric: Metric, n_jobs: int | None) -> Blocks:
    """Start building. Dask frees each block once its shard stands and the caller has let go."""
    n_bytes = min(SHARD_SHARE_OF_MEMORY * memory_limit(rows.blocks), MAX_SHARD_BYTES)
    groups = group_blocks(rows, int(n_bytes) // (8 * rows.sample.shape[1]))
    refs = rows.blocks.refs
    calls = []
    for group in groups:
        ranges = [rows.ranges[at] for at in group]
        pieces = [piece for part in ranges for piece in _pieces(targets, part)] if targets else []
        calls.append((List(*(refs[at] for at in group)), ranges, List(*pieces), metric, n_jobs))
    sources = [rows.blocks, targets.blocks] if targets else [rows.blocks]
    homes = [rows.homes[group[0]] for group in groups]
    return call_each(_build, calls, sources, homes).persist()


def finish_shards(shards: Blocks, metric: Metric) -> None:
    """Wait for the shards, raise their errors, and check the span of the table as a whole."""
    extremes = ask_each(shards, getattr, "narrow_extremes")
    if all(ends is not None for ends in extremes):
        with np.errstate(over="ignore"):
            require_span(np.ptp(np.vstack(extremes), axis=0).max(), metric)


def group_blocks(rows: Held, max_rows: int) -> list[list[int]]:
    """The blocks of each shard. They share a worker, and need not be next to each other."""
    groups: list[list[int]] = []
    filling: dict[Any, tuple[list[int], int]] = {}
    for at, (home, numbers) in enumerate(zip(rows.homes, rows.ranges, strict=True)):
        group, n_rows = filling.get(tuple(home), ([], max_rows))
        if n_rows + len(numbers) > max_rows:
            group, n_rows = [], 0
            groups.append(group)
        group.append(at)
        filling[tuple(home)] = group, n_rows + len(numbers)
    return groups


def _pieces(targets: Held, wanted: range) -> list[Task]:
    """The slices of the target blocks that make up some rows; y may be cut unlike X."""
    first = bisect_right(targets.ranges, wanted.start, key=attrgetter("stop"))
    last = bisect_left(targets.ranges, wanted.stop, key=attrgetter("start"))
    return [
        Task(
            None,
            getitem,
            TaskRef(key),
            slice(max(wanted.start - held.start, 0), wanted.stop - held.start),
        )
        for key, held in zip(
            targets.blocks.keys[first:last], targets.ranges[first:last], strict=True
        )
    ]


def _build(
    blocks: Sequence[Any],
    ranges: Sequence[range],
    targets: Sequence[np.ndarray],
    metric: Metric,
    n_jobs: int | None,
) -> Shard:
    numbers = np.concatenate([np.arange(part.start, part.stop) for part in ranges])
    with worker_threads(n_jobs) as n_threads:
        rows = _joined(blocks, ranges)
        try:
            index = StaticIndex(rows, metric, n_threads, is_shard=True)
        except NotFiniteError as error:
            raise NotFiniteError(int(numbers[error.row]), error.column, error.value) from None
        is_narrow = index.span < MIN_SQUARED_SPAN
        extremes = column_extremes(prepare(rows, metric, n_threads)) if is_narrow else None
    joined_targets = np.concatenate(targets) if targets else np.empty((len(rows), 0))
    return Shard(index, numbers, joined_targets, extremes)


def _joined(blocks: Sequence[Any], ranges: Sequence[range]) -> np.ndarray:
    parts = []
    for block, numbers in zip(blocks, ranges, strict=True):
        with counting_from(numbers.start):
            parts.append(as_matrix(block))
    if len(parts) == 1:
        return parts[0]
    # Row-major at once: frames are column-major, and the index would copy them again.
    shape = sum(map(len, parts)), parts[0].shape[1]
    return np.concatenate(parts, out=np.empty(shape, np.result_type(*{p.dtype for p in parts})))
