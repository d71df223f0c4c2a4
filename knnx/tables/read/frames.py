"""Sources whose columns have types: DataFrames, arrays, Arrow tables and Parquet files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from knnx.optional import require
from knnx.tables.notes import Note, TableError
from knnx.tables.read.cells import Chunk, Places, array_of
from knnx.tables.read.names import unique_names
from knnx.tables.read.source import Source


@contextmanager
def library_errors(name: str, form: str) -> Iterator[None]:
    """The libraries behind pandas raise errors of every type for a damaged file."""
    try:
        yield
    except (MemoryError, TableError):
        raise
    except Exception as error:
        raise TableError(f"{name} cannot be read as {form}: {error}") from None


def arrays_of(frame: pd.DataFrame) -> list[Any]:
    """A frame's columns. pandas charges for each one, so numbers alone are taken all at once."""
    dtypes = frame.dtypes.tolist()
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(dtypes)):
        matrix = frame.to_numpy().T
        if len(set(dtypes)) == 1:
            return list(matrix)
        if not (np.abs(matrix) >= 2**53).any():  # else float64 may have rounded an integer
            return [each.astype(it, copy=False) for each, it in zip(matrix, dtypes, strict=True)]
    return [array_of(column) for _, column in frame.items()]


def open_in_memory(data: Any, source: Source) -> Source:
    levels = {}
    header: list[Any]
    if type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "fiu":
        header, arrays = list(range(data.shape[1])), list(data.T)
    else:
        with library_errors(f"This {type(data).__name__}", "a table"):
            frame = data if isinstance(data, pd.DataFrame) else _as_frame(data)
        header, arrays, index = frame.columns.tolist(), arrays_of(frame), frame.index
        named = [name for name in index.names if isinstance(name, str) and name not in header]
        levels = {name: array_of(index.get_level_values(name).to_series()) for name in named}
        source.index, source.index_names = index, named
    _set_columns(source, header, arrays)
    source.kind = "frame" if source.has_header or isinstance(data, pd.DataFrame) else "array"
    places = Places(source.name, "row", np.arange(len(arrays[0]) if arrays else 0))
    chunk = Chunk([*source.names, *levels], [*arrays, *levels.values()], places)
    source.chunks = lambda as_written: iter([chunk])
    return source


def _set_columns(source: Source, header: list[Any], arrays: list[Any]) -> None:
    source.names, source.head = unique_names(header), arrays
    source.has_header = source.names != list(range(len(header)))


def _as_frame(data: Any) -> pd.DataFrame:
    if hasattr(data, "to_pandas"):
        pyarrow = require("pyarrow", "14", "Polars and Arrow tables")
        return _from_arrow(pyarrow.table(data.to_arrow() if hasattr(data, "to_arrow") else data))
    if isinstance(data, pd.Series):
        data = data.to_dict()
    if isinstance(data, Mapping):
        data = data if any(map(np.ndim, data.values())) else [data]  # columns, or one row
    elif len(data) and np.isscalar(data[0]) and not isinstance(data[0], np.void):
        raise ValueError("it has one dimension, where rows and columns need two.")
    if isinstance(data, np.ndarray):  # pandas takes only the machine's byte order
        return pd.DataFrame(data.astype(data.dtype.newbyteorder("="), copy=False))
    return pd.DataFrame(data)


def _from_arrow(table: Any, first_row: int = 0) -> pd.DataFrame:
    """Integers stay exact beside nulls, and a named index that pandas stored is a column."""
    frame = table.to_pandas(types_mapper=_exact_integers)
    for stored in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(stored, dict):  # a range, of which Arrow stores only the ends
            numbers = stored["start"] + stored["step"] * (first_row + np.arange(len(frame)))
            frame.index = pd.Index(numbers, name=stored["name"])
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(named).reset_index(drop=True)


def _exact_integers(arrow_type: Any) -> Any:
    return pd.ArrowDtype(arrow_type) if str(arrow_type).startswith(("int", "uint")) else None


def open_parquet(stream: Any, source: Source) -> Source:
    def read_chunks() -> Iterator[Chunk]:
        with library_errors(source.name, "a Parquet file"):
            require("pyarrow", "14", "Parquet files")
            from pyarrow.parquet import ParquetFile

            file, start = ParquetFile(stream, pre_buffer=False), 0  # or memory grows with the file
            for batch in file.iter_batches() if file.metadata.num_rows else [file.read()]:
                frame = _from_arrow(batch, start)
                arrays = arrays_of(frame)
                if not start:
                    _set_columns(source, frame.columns.tolist(), arrays)
                places = Places(source.name, "row", start + np.arange(len(frame)))
                yield Chunk(source.names, arrays, places)
                start += len(frame)

    chunks = read_chunks()
    first = next(chunks)  # which names the columns
    source.kind, source.chunks = "parquet", lambda as_written: chain([first], chunks)
    source.notes.append(Note("read", "Read as a Parquet file."))
    return source
