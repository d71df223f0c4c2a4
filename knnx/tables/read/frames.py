"""Sources whose columns have types: DataFrames, arrays, Arrow tables and Parquet files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from knnx.optional import require
from knnx.tables.notes import Note, TableError, refusal
from knnx.tables.read.cells import Cells, Chunk, Places, array_of
from knnx.tables.read.source import Source, unique_names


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


def open_in_memory(data: Any) -> Source:
    index, levels = None, {}
    header: list[Any]
    if type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "fiu":
        header, arrays = list(range(data.shape[1])), list(data.T)
    else:
        with library_errors(f"This {type(data).__name__}", "a table"):
            frame = data if isinstance(data, pd.DataFrame) else _as_frame(data)
        header, arrays, index = frame.columns.tolist(), arrays_of(frame), frame.index
        named = [name for name in index.names if isinstance(name, str) and name not in header]
        levels = {name: array_of(index.get_level_values(name).to_series()) for name in named}
    names = unique_names(header)
    places = Places("the table", "row", np.arange(len(arrays[0]) if arrays else 0))
    chunk = Chunk([*names, *levels], [*arrays, *levels.values()], places)
    has_header = names != list(range(len(names)))
    source = Source(places.source, names, has_header, arrays, lambda _: iter([chunk]))
    source.kind = "frame" if has_header or isinstance(data, pd.DataFrame) else "array"
    source.index, source.index_names = index, list(levels)
    return source


def append_column(chunk: Chunk, given: Any, what: str) -> int:
    """Add labels or groups that were given apart, so that they lose the same rows."""
    if isinstance(given, str):
        raise refusal("To take the labels from a column,", "say {label}.", label=given)
    if (shape := np.shape(given)) not in ((len(chunk),), (len(chunk), 1)):
        fact = f"The table has {len(chunk):,} rows, so it needs that many {what}, one for each"
        raise TableError(f"{fact}; these have shape {shape}.")
    if len(shape) == 2:
        given = given.iloc[:, 0] if isinstance(given, pd.DataFrame) else np.asarray(given)[:, 0]
    if not isinstance(given, pd.Series):
        if hasattr(type(given), "null_count"):  # Arrow or Polars
            given = given.to_pylist() if hasattr(given, "to_pylist") else given.to_list()
        has_nulls = isinstance(given, list) and None in given  # Floats would merge large integers.
        given = pd.Series(given, dtype=object if has_nulls else None)
    chunk.columns.append(Cells(given.name or what, array_of(given), chunk.places))
    return len(chunk.columns) - 1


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


def open_parquet(stream: Any, name: str) -> Source:
    def read_chunks() -> Iterator[Chunk]:
        with library_errors(name, "a Parquet file"):
            require("pyarrow", "14", "Parquet files")
            from pyarrow.parquet import ParquetFile

            file, start = ParquetFile(stream, pre_buffer=False), 0  # or memory grows with the file
            for batch in file.iter_batches() if file.metadata.num_rows else [file.read()]:
                frame = _from_arrow(batch, start)
                places = Places(name, "row", start + np.arange(len(frame)))
                yield Chunk(unique_names(frame.columns.tolist()), arrays_of(frame), places)
                start += len(frame)

    first = next(rest := read_chunks())
    names, head = [cells.name for cells in first.columns], [cells.array for cells in first.columns]
    has_header, notes = names != list(range(len(names))), [Note("read", "Read as a Parquet file.")]
    return Source(name, names, has_header, head, lambda _: chain([first], rest), "parquet", notes)
