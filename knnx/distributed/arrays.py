"""Blocks of results as a Dask array.

Only the client imports this. Workers do not need `dask.array`, which is slow to import.
"""

from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task

from knnx.distributed.blocks import Blocks, cull, unique_name


class UnfusedArray(da.Array):  # type: ignore[misc]
    """A Dask array that skips task fusion, which would drop the workers that its tasks name."""

    __dask_optimize__ = staticmethod(cull)


def stack(blocks: Blocks, lengths: Sequence[float], row_shape: Sequence[int], dtype: Any) -> Any:
    """Blocks of NumPy rows as one Dask array. A length may be NaN, for unknown."""
    name = unique_name("rows")
    keys = [(name, at, *[0] * len(row_shape)) for at in range(len(blocks.keys))]
    layer = {key: Task(key, np.asarray, ref) for key, ref in zip(keys, blocks.refs, strict=True)}
    graph = HighLevelGraph.from_collections(name, layer, [blocks])
    chunks = (tuple(lengths), *((size,) for size in row_shape))
    return UnfusedArray(graph, name, chunks, dtype)
