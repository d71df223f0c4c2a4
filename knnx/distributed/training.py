"""Training rows and targets, loaded onto the workers and counted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import dask
import numpy as np

from knnx.distributed.blocks import Blocks, call_each
from knnx.distributed.inputs import Rows, allowing_large_graphs, count_rows
from knnx.distributed.workers import ask_each, homes_of


@dataclass(eq=False)
class Held:
    """The blocks that have rows: their workers, and the global numbers of their rows."""

    blocks: Blocks
    homes: Sequence[Sequence[str]]
    ranges: Sequence[range]
    n_cells: Sequence[int]  # of a sparse block, the stored ones
    sample: np.ndarray

    @property
    def n_rows(self) -> int:
        return sum(map(len, self.ranges))

    def map(self, function: Callable, *arguments: Any) -> "Held":
        """One lazy `function(block, first_row, *arguments)` for each block, on its worker."""
        pairs = zip(self.blocks.refs, self.ranges, strict=True)
        calls = [(block, rows.start, *arguments) for block, rows in pairs]
        return replace(self, blocks=call_each(function, calls, [self.blocks], self.homes))


def hold(*tables: Rows) -> list[Held]:
    """Compute the tables together, so that work which they share is done once."""
    with allowing_large_graphs():
        persisted = dask.persist(*(table.blocks for table in tables))
    return [_counted(blocks, table.sample) for blocks, table in zip(persisted, tables, strict=True)]


def _counted(blocks: Blocks, sample: np.ndarray) -> Held:
    lengths, n_cells = zip(*ask_each(blocks, _measure, sample.shape[1:]), strict=True)
    homes = homes_of(blocks)
    ranges = [range(*ends) for ends in pairwise(accumulate(lengths, initial=0))]
    filled = [at for at, length in enumerate(lengths) if length]
    return Held(
        Blocks(blocks.dask, blocks.layers, [blocks.keys[at] for at in filled]),
        [homes[at] for at in filled],
        [ranges[at] for at in filled],
        [n_cells[at] for at in filled],
        sample,
    )


def _measure(block: Any, row_shape: tuple[int, ...]) -> tuple[int, int]:
    return count_rows(block, row_shape), block.size
