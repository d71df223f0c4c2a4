"""Tables in memory, whose columns have types: DataFrames, arrays, lists and mappings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from knnx.inputs.features import column_labels
from knnx.tables.notes import library_errors
from knnx.tables.read.arrays import Array, array_of, arrays_of
from knnx.tables.read.arrow import frame_of_library_table, is_library_table
from knnx.tables.read.source import Piece, Source


def open_in_memory(data: object, source: Source) -> None:
    if type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "fiu":
        arrays: list[Array] = list(data.T)
        source.set_columns(range(len(arrays)), arrays)
    else:
        arrays = _open_frame(data if isinstance(data, pd.DataFrame) else as_frame(data), source)
    source.kind = "frame" if source.has_header or isinstance(data, pd.DataFrame) else "array"
    piece = Piece(arrays, np.arange(len(arrays[0]) if source.names else 0))
    source.pieces = lambda as_written: [piece]


def _open_frame(frame: pd.DataFrame, source: Source) -> list[Array]:
    """Its columns, and then the named levels of its index."""
    header, arrays = column_labels(frame) or [], arrays_of(frame)
    source.index = frame.index
    source.index_names = [
        name for name in frame.index.names if isinstance(name, str) and name not in header
    ]
    source.set_columns(header, arrays)
    return arrays + [array_of(frame.index.get_level_values(name)) for name in source.index_names]


def as_frame(data: Any) -> pd.DataFrame:
    """Whatever pandas, Arrow or Polars takes for a table. A mapping of single cells is one row."""
    with library_errors(f"This {type(data).__name__}", "a table"):
        if is_library_table(data):
            return frame_of_library_table(data)
        if isinstance(data, Mapping | pd.Series):
            by_name = dict(data.items())
            has_columns = any(np.ndim(cells) for cells in by_name.values())
            return pd.DataFrame(by_name if has_columns else [by_name])
        if len(data) and np.isscalar(data[0]) and not isinstance(data[0], np.void):
            raise ValueError("it has one dimension, where rows and columns need two.")
        if isinstance(data, np.ndarray):  # pandas takes only the machine's byte order
            data = data.astype(data.dtype.newbyteorder("="), copy=False)
        return pd.DataFrame(data)
