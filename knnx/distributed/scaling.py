"""Min-max scaling, a block at a time."""

from copy import copy
from typing import Any

import dask
import numpy as np

from knnx import estimators
from knnx.distributed.blocks import call_each
from knnx.distributed.inputs import RowBlocks, as_block, as_row_blocks, is_frame, is_lazy
from knnx.distributed.places import Start, counting_from
from knnx.inputs.features import as_matrix
from knnx.search.scaling import column_extremes, map_columns


class MinMaxScaler(estimators.MinMaxScaler):
    """`knnx.MinMaxScaler` that also takes Dask arrays and DataFrames, and scales those lazily."""

    def _read(self, X: Any) -> Any:
        return as_row_blocks(X, as_matrix) if is_lazy(X) else super()._read(X)

    def _survey(self, rows: Any) -> tuple[np.ndarray, int]:
        if not isinstance(rows, RowBlocks):
            return super()._survey(rows)
        calls = [(block, rows.sample) for block in rows.blocks.refs]
        extremes, n_rows = [], 0
        for found, length in call_each(_survey_block, calls, [rows.blocks]).compute():
            if isinstance(found, Exception):
                with counting_from(n_rows):
                    raise found
            extremes.append(found)
            n_rows += length
        return column_extremes(np.vstack(extremes)), n_rows

    def _map(self, rows: Any, source: np.ndarray, target: np.ndarray, clip: bool) -> Any:
        if not isinstance(rows, RowBlocks):
            return super()._map(rows, source, target, clip)
        blocks = rows.map(_scale, rows.sample, source, target, clip)
        dtype = map_columns(rows.sample, source, target).dtype
        return rows.stack(blocks, rows.sample.shape[1:], dtype)

    def _as_frame(self, result: Any, X: Any, container: str) -> Any:
        if not is_lazy(result):
            return super()._as_frame(result, X, container)
        if container != "pandas":
            raise ValueError(f"Dask has no {container} frames. Use set_output(transform='pandas').")
        import dask.dataframe as dd

        blocks = result.to_delayed().ravel()
        originals = X.to_delayed() if is_frame(X) else [None] * len(blocks)
        as_frame = dask.delayed(copy(self)._as_frame)
        parts = [as_frame(*pair, container) for pair in zip(blocks, originals, strict=True)]
        no_rows = np.empty((0, self.n_features_in_), result.dtype)
        return dd.from_delayed(parts, self._as_frame(no_rows, X._meta, container))


def _survey_block(block: Any, sample: np.ndarray) -> tuple[np.ndarray | Exception, int]:
    """A block's extremes and length. An error is returned, to be raised once rows are counted."""
    try:
        return column_extremes(as_block(block, sample, as_matrix)), block.shape[0]
    except (TypeError, ValueError) as error:
        return error, block.shape[0]


def _scale(block: Any, start: Start, sample: np.ndarray, *settings: Any) -> np.ndarray:
    with counting_from(*start):
        return map_columns(as_block(block, sample, as_matrix), *settings)
