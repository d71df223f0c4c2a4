"""Arrays and frames as blocks of whole rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import dask
import numpy as np

from knnx.distributed.blocks import Blocks, call_each, from_graph
from knnx.distributed.places import Start
from knnx.inputs.interop import is_instance

BLOCK_CELLS = 1 << 22  # Input in memory travels in blocks of about 32 MB.


@dataclass(eq=False)
class RowBlocks:
    """Blocks of rows, each still in the container that it came in."""

    blocks: Blocks
    lengths: Sequence[float]  # NaN where Dask does not know
    sample: np.ndarray  # no rows, but their shape and dtype
    convert: Callable[[Any], Any]  # checks a block, and makes it an array or a CSR matrix

    @property
    def shape(self) -> tuple[float, ...]:
        return sum(self.lengths), *self.sample.shape[1:]

    def map(self, function: Callable, *arguments: Any) -> Blocks:
        """One lazy `function(block, start, *arguments)` for each block."""
        blocks = zip(self.blocks.refs, accumulate(self.lengths[:-1], initial=0), strict=True)
        calls = [
            (block, Start(0, at) if math.isnan(start) else Start(int(start)), *arguments)
            for at, (block, start) in enumerate(blocks)
        ]
        return call_each(function, calls, [self.blocks])

    def stack(self, results: Blocks, row_shape: Sequence[int], dtype: Any) -> Any:
        """A Dask array of results that have one row for each of these rows."""
        from knnx.distributed.arrays import stack

        return stack(results, self.lengths, row_shape, dtype)


def count_rows(block: Any, row_shape: tuple[int, ...]) -> int:
    """The length of a block. Dask takes a collection's columns on trust, so they are checked."""
    if block.shape[0] and block.shape[1:] != row_shape:
        raise ValueError(
            f"A block has shape {block.shape}, but its Dask collection declares rows of shape "
            f"{row_shape}. All blocks must have the same columns."
        )
    return block.shape[0]


def as_block(block: Any, sample: np.ndarray, convert: Callable[[Any], Any]) -> Any:
    """A block of features as a matrix. An empty block may lack its columns."""
    return convert(block) if count_rows(block, sample.shape[1:]) else sample


def is_array(X: Any) -> bool:
    return is_instance(X, "dask.array", "Array")


def is_frame(X: Any) -> bool:
    return is_instance(X, "dask.dataframe", "DataFrame", "Series")


def is_lazy(X: Any) -> bool:
    return is_array(X) or is_frame(X)


def as_row_blocks(X: Any, convert: Callable[[Any], Any], result_cells: int = 0) -> RowBlocks:
    """`X` in blocks, with its shape checked by `convert`. Each row will yield `result_cells`."""
    if is_frame(X):
        blocks = _blocks_of(X.to_delayed())
        return RowBlocks(blocks, [math.nan] * len(blocks.keys), convert(X._meta), convert)
    if is_array(X):
        if np.isnan(X.shape[1:]).any():
            raise ValueError(
                "The Dask array has an unknown number of columns. Call its compute_chunk_sizes()."
            )
        convert(np.broadcast_to(0.0, np.nan_to_num(X.shape).astype(int)))
        X = X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
        sample = convert(np.empty((0, *X.shape[1:]), X.dtype))
        return RowBlocks(_blocks_of(X.to_delayed().ravel()), X.chunks[0], sample, convert)
    if dask.is_dask_collection(X):
        raise TypeError(f"knnx takes Dask arrays and DataFrames, not a {type(X).__name__}.")
    array = convert(X)
    n_rows = array.shape[0]
    # The size of a sparse matrix is its number of stored cells.
    height = BLOCK_CELLS // (array.size // max(n_rows, 1) + result_cells + 1) + 1
    parts = [array[start : start + height] for start in range(0, max(n_rows, 1), height)]
    blocks = call_each(convert, [(part,) for part in parts], [])
    sample = np.empty((0, *array.shape[1:]), array.dtype)
    return RowBlocks(blocks, [part.shape[0] for part in parts], sample, convert)


def _blocks_of(parts: Any) -> Blocks:
    """From the result of `to_delayed`, whose parts share one graph."""
    return from_graph(parts[0].dask, [part.key for part in parts])


def allowing_large_graphs() -> Any:
    """Silence Dask's advice against sending data in a graph.

    Its alternative, `scatter`, keeps no copy from which a lost worker's data could be restored.
    """
    return dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"})
