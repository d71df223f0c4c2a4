"""Arrow's tables as DataFrames: from Parquet files, from Polars, or as they are."""

from collections.abc import Iterator
from itertools import chain
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from knnx.inputs.interop import is_instance
from knnx.optional import require
from knnx.tables.notes import library_errors
from knnx.tables.read.arrays import arrays_of
from knnx.tables.read.source import Piece, Source

if TYPE_CHECKING:
    import pyarrow

MIN_PYARROW = "14"


def is_library_table(data: object) -> bool:
    """True for the tables of Polars and Arrow, lazy ones included."""
    if is_instance(data, "polars", "LazyFrame"):
        return True
    if is_instance(data, "pyarrow", "RecordBatchReader"):
        return True
    return hasattr(type(data), "to_pandas") and hasattr(type(data), "columns")


def frame_of_library_table(data: Any) -> pd.DataFrame:
    arrow = require("pyarrow", MIN_PYARROW, "Polars and Arrow tables")
    if is_instance(data, "polars", "LazyFrame"):
        data = data.collect()
    table = arrow.table(data.to_arrow() if hasattr(data, "to_arrow") else data)
    return _frame_of(table, 0, table.num_rows)


def open_parquet(stream: IO[bytes], source: Source) -> None:
    pieces = _parquet_pieces(stream, source)
    first = next(pieces)  # which names the columns
    source.kind = "parquet"
    source.pieces = lambda as_written: chain([first], pieces)
    source.note("read", None, "Read as a Parquet file.")


def _parquet_pieces(stream: IO[bytes], source: Source) -> Iterator[Piece]:
    with library_errors(source.name, "a Parquet file"):
        require("pyarrow", MIN_PYARROW, "Parquet files")
        from pyarrow.parquet import ParquetFile

        file = ParquetFile(stream, pre_buffer=False)  # or memory grows with the file
        n_rows, start = file.metadata.num_rows, 0
        for batch in file.iter_batches() if n_rows else [file.read()]:
            frame = _frame_of(batch, start, n_rows)
            arrays = arrays_of(frame)
            if start == 0:
                source.set_columns(frame.columns.tolist(), arrays)
            yield Piece(arrays, start + np.arange(len(frame)))
            start += len(frame)


def _frame_of(batch: "pyarrow.Table", start: int, n_rows: int) -> pd.DataFrame:
    """The rows from `start` on, of a table of `n_rows`.

    Integers stay exact beside nulls, and a named index that pandas stored is a column.
    """
    from pyarrow.types import is_integer

    integers = {kind: pd.ArrowDtype(kind) for kind in batch.schema.types if is_integer(kind)}
    frame = _without_views(batch).to_pandas(types_mapper=integers.get)
    for stored in (batch.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(stored, dict):  # a range, of which Arrow stores only the ends
            index = pd.RangeIndex(stored["start"], stored["stop"], stored["step"])
            # A table that was filtered later still carries the range of all its old rows.
            if len(index) == n_rows:
                frame.index = index[start : start + len(frame)].rename(stored["name"])
            else:
                frame = frame.reset_index(drop=True)
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(named).reset_index(drop=True)


def _without_views(batch: "pyarrow.Table") -> "pyarrow.Table":
    """pandas cannot work on Arrow's `string_view`, in which Polars keeps its text."""
    import pyarrow

    text = pyarrow.large_string()
    for at, field in enumerate(batch.schema):
        is_dictionary = pyarrow.types.is_dictionary(field.type)
        if str(field.type.value_type if is_dictionary else field.type) == "string_view":
            wanted = pyarrow.dictionary(pyarrow.int32(), text) if is_dictionary else text
            batch = batch.set_column(at, field.name, batch.column(at).cast(wanted))
    return batch
