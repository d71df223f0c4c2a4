"""Training rows and targets, loaded onto the workers and counted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import dask
import numpy as np

from knnx.distributed.blocks import Blocks, call_each
from knnx.distributed.inputs import RowBlocks, allowing_large_graphs, count_rows
from knnx.distributed.workers import ask_each, holders_of


@dataclass(eq=False)
class PersistedRows:
    """The blocks that are not empty, the workers that hold each, and its rows' numbers."""

    blocks: Blocks
    workers: Sequence[Sequence[str]]
    ranges: Sequence[range]
    n_cells: Sequence[int]  # of a sparse block, the stored ones
    sample: np.ndarray

    @property
    def n_rows(self) -> int:
        return sum(map(len, self.ranges))

    def map(self, function: Callable, *arguments: Any) -> "PersistedRows":
        """One lazy `function(block, first_row, *arguments)` for each block, on its worker."""
        pairs = zip(self.blocks.refs, self.ranges, strict=True)
        calls = [(block, rows.start, *arguments) for block, rows in pairs]
        return replace(self, blocks=call_each(function, calls, [self.blocks], self.workers))


def persist(*tables: RowBlocks) -> list[PersistedRows]:
    """Compute the tables together, so that work which they share is done once."""
    with allowing_large_graphs():
        persisted = dask.persist(*(table.blocks for table in tables))
    return [_counted(blocks, table.sample) for blocks, table in zip(persisted, tables, strict=True)]


def _counted(blocks: Blocks, sample: np.ndarray) -> PersistedRows:
    lengths, n_cells = zip(*ask_each(blocks, _measure, sample.shape[1:]), strict=True)
    workers = holders_of(blocks)
    ranges = [range(*ends) for ends in pairwise(accumulate(lengths, initial=0))]
    filled = [at for at, length in enumerate(lengths) if length]
    return PersistedRows(
        Blocks(blocks.dask, blocks.layers, [blocks.keys[at] for at in filled]),
        [workers[at] for at in filled],
        [ranges[at] for at in filled],
        [n_cells[at] for at in filled],
        sample,
    )


def _measure(block: Any, row_shape: tuple[int, ...]) -> tuple[int, int]:
    return count_rows(block, row_shape), block.size
