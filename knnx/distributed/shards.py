"""Shards: each is one index over blocks that a worker already holds, with their targets."""

import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter, getitem
from typing import Any

import numpy as np
from dask.task_spec import List, Task, TaskRef

from knnx.distributed.blocks import Blocks, call_each
from knnx.distributed.places import counting_from, numbered_by
from knnx.distributed.training import PersistedRows
from knnx.distributed.workers import ask_each, memory_limit, worker_threads
from knnx.errors import InputError
from knnx.inputs.features import as_features
from knnx.predict import VoterSearch
from knnx.search import Metric, StaticIndex, is_sparse
from knnx.search.scaling import column_extremes

# Every shard answers every query, so fewer are quicker. But a build briefly needs twice the shard's
# size. Dask lets a worker fill 60% of its memory and pauses it at 80%, which leaves 20% for that.
SHARD_SHARE_OF_MEMORY = 0.1
MAX_SHARD_BYTES = 2 << 30


@dataclass(eq=False)
class Shard:
    search: VoterSearch
    row_numbers: np.ndarray  # They rise, so the index breaks ties as the whole table would.
    targets: np.ndarray
    checksum: int  # of the rows and the targets

    @property
    def index(self) -> StaticIndex:
        return self.search.index

    def __sizeof__(self) -> int:
        # Dask weighs this before it copies or spills a result; either means another build.
        return self.index.nbytes + self.row_numbers.nbytes + self.targets.nbytes


@dataclass(frozen=True, eq=False)
class Shards:
    """The shards of one `fit`. If a worker dies, Dask builds its shards again from their source."""

    blocks: Blocks
    checksums: Sequence[int]
    metric: Metric

    @property
    def refs(self) -> list[Task]:
        """Each shard as an argument for a task, which fails unless it is as `fit` left it."""
        pairs = zip(self.blocks.refs, self.checksums, strict=True)
        return [Task(None, _unchanged, *pair) for pair in pairs]


def _unchanged(shard: Shard, checksum: int) -> Shard:
    if shard.checksum != checksum:
        raise source_changed()
    return shard


def source_changed() -> InputError:
    return InputError(
        "Dask lost a shard and read its rows again, but the source has changed since fit. "
        "Fit again, on a source that stays as it is."
    )


def fitted_to_table(metric: Metric, rows: PersistedRows) -> Metric:
    """Otherwise each shard would fit the metric to its own rows, and round in its own way."""
    if not metric.learns_from_extremes:
        return metric
    return metric.fit(np.vstack(rows.map(_extremes, metric).blocks.compute()))


def _extremes(block: Any, first_row: int, metric: Metric) -> np.ndarray:
    with counting_from(first_row):
        rows = metric.dense(as_features(block))
        metric.check_cells(rows)
    return column_extremes(rows)


def start_shards(
    rows: PersistedRows, targets: PersistedRows | None, metric: Metric, n_jobs: int | None
) -> Blocks:
    """Start building. Dask frees a block once its shard is built and the caller drops it."""
    n_bytes = min(SHARD_SHARE_OF_MEMORY * memory_limit(rows.blocks), MAX_SHARD_BYTES)
    groups = group_blocks(rows, int(n_bytes) // 8)
    refs = rows.blocks.refs
    calls = []
    for group in groups:
        ranges = [rows.ranges[at] for at in group]
        pieces = (
            [piece for part in ranges for piece in _target_slices(targets, part)] if targets else []
        )
        calls.append((List(*(refs[at] for at in group)), ranges, List(*pieces), metric, n_jobs))
    sources = [rows.blocks, targets.blocks] if targets else [rows.blocks]
    workers = [rows.workers[group[0]] for group in groups]
    return call_each(_build, calls, sources, workers).persist()


def finish_shards(shards: Blocks, metric: Metric) -> Shards:
    """Wait for the shards, and raise their errors."""
    return Shards(shards, tuple(ask_each(shards, _checksum_of)), metric)


def _checksum_of(shard: Shard) -> int:
    return shard.checksum


def group_blocks(rows: PersistedRows, max_cells: int) -> list[list[int]]:
    """The blocks of each shard. They share a worker, and need not be next to each other."""
    groups: list[list[int]] = []
    # For each worker, the group that is being filled and its number of cells
    last_groups: dict[Any, tuple[list[int], int]] = {}
    for at, (holders, n_added) in enumerate(zip(rows.workers, rows.n_cells, strict=True)):
        group, n_cells = last_groups.get(tuple(holders), ([], 0))
        if not group or n_cells + n_added > max_cells:
            group, n_cells = [], 0
            groups.append(group)
        group.append(at)
        last_groups[tuple(holders)] = group, n_cells + n_added
    return groups


def _target_slices(targets: PersistedRows, wanted: range) -> list[Task]:
    """The slices of the target blocks that make up some rows; y may be cut unlike X."""
    first = bisect_right(targets.ranges, wanted.start, key=attrgetter("stop"))
    last = bisect_left(targets.ranges, wanted.stop, key=attrgetter("start"))
    slices = []
    for at in range(first, last):
        start = targets.ranges[at].start
        within_block = slice(max(wanted.start - start, 0), wanted.stop - start)
        slices.append(Task(None, getitem, TaskRef(targets.blocks.keys[at]), within_block))
    return slices


def _build(
    blocks: Sequence[Any],
    ranges: Sequence[range],
    targets: Sequence[np.ndarray],
    metric: Metric,
    n_jobs: int | None,
) -> Shard:
    numbers = np.concatenate([np.arange(part.start, part.stop) for part in ranges])
    stored = np.concatenate(targets) if targets else np.empty((len(numbers), 0))
    with worker_threads(n_jobs) as n_threads:
        rows = _joined(blocks, ranges)
        if not rows.shape[0] == len(stored) == len(numbers):
            raise source_changed()
        checksum = _checksum(rows, stored)
        with numbered_by(numbers):
            index = StaticIndex(rows, metric, n_threads, is_shard=True, may_keep=len(blocks) > 1)
    return Shard(VoterSearch(index), numbers, stored, checksum)


def _checksum(rows: Any, targets: np.ndarray) -> int:
    checksum = 0
    for array in targets, *((rows.indptr, rows.indices, rows.data) if is_sparse(rows) else [rows]):
        checksum = zlib.crc32(array.ravel("K").data, checksum)
    return checksum


def _joined(blocks: Sequence[Any], ranges: Sequence[range]) -> Any:
    parts = []
    for block, numbers in zip(blocks, ranges, strict=True):
        with counting_from(numbers.start):
            parts.append(as_features(block))
    if len(parts) == 1:
        return parts[0]
    if any(map(is_sparse, parts)):
        from scipy import sparse

        return sparse.vstack([sparse.csr_matrix(part) for part in parts], format="csr")
    # Row-major at once: frames are column-major, and the index would copy them again.
    shape = sum(map(len, parts)), parts[0].shape[1]
    return np.concatenate(parts, out=np.empty(shape, np.result_type(*{p.dtype for p in parts})))
