"""Tables in memory, whose columns have types: DataFrames, arrays and Arrow tables."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from knnx.errors import warn
from knnx.inputs.features import column_labels
from knnx.inputs.interop import is_instance
from knnx.optional import require
from knnx.tables.notes import ONE_LABEL, TableError, refusal
from knnx.tables.read.source import Cells, Places, Source, array_of


@contextmanager
def library_errors(name: str, form: str) -> Iterator[None]:
    """The libraries behind pandas raise errors of every type for a damaged file."""
    try:
        yield
    except (MemoryError, TableError):
        raise
    except Exception as error:
        raise TableError(f"{name} cannot be read as {form}: {error}") from None


def open_in_memory(data: Any, source: Source) -> None:
    if type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "fiu":
        header, arrays, index = list[Any](range(data.shape[1])), list(data.T), None
    else:
        frame = data if isinstance(data, pd.DataFrame) else as_frame(data)
        header, arrays, index = column_labels(frame) or [], arrays_of(frame), frame.index
        source.index_names = [it for it in index.names if isinstance(it, str) and it not in header]
    source.set_columns(header, arrays)
    source.kind = "frame" if source.has_header or isinstance(data, pd.DataFrame) else "array"
    levels = [array_of(frame.index.get_level_values(name)) for name in source.index_names]
    piece = arrays + levels, np.arange(len(arrays[0]) if arrays else 0)
    source.index, source.pieces = index, lambda as_written: [piece]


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


def is_library_table(data: object) -> bool:
    """True for the tables of Polars and Arrow, lazy ones included."""
    if is_instance(data, "polars", "LazyFrame") or is_instance(
        data, "pyarrow", "RecordBatchReader"
    ):
        return True
    return hasattr(type(data), "to_pandas") and hasattr(type(data), "columns")


def as_frame(data: Any) -> pd.DataFrame:
    with library_errors(f"This {type(data).__name__}", "a table"):
        if is_library_table(data):
            data = data.collect() if is_instance(data, "polars", "LazyFrame") else data
            pyarrow = require("pyarrow", "14", "Polars and Arrow tables")
            return from_arrow(pyarrow.table(data.to_arrow() if hasattr(data, "to_arrow") else data))
        if isinstance(data, Mapping | pd.Series):
            data = dict(data.items())
            data = data if any(map(np.ndim, data.values())) else [data]  # columns, or one row
        elif len(data) and np.isscalar(data[0]) and not isinstance(data[0], np.void):
            raise ValueError("it has one dimension, where rows and columns need two.")
        elif isinstance(data, np.ndarray):  # pandas takes only the machine's byte order
            data = data.astype(data.dtype.newbyteorder("="), copy=False)
        return pd.DataFrame(data)


def from_arrow(table: Any, first_row: int = 0, n_rows: int | None = None) -> pd.DataFrame:
    """An Arrow table, or the batch that starts at `first_row` of a file of `n_rows`.

    Integers stay exact beside nulls, and a named index that pandas stored is a column.
    """
    integers = {it: pd.ArrowDtype(it) for it in table.schema.types if re.match("u?int", str(it))}
    frame = _without_views(table).to_pandas(types_mapper=integers.get)
    for stored in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(stored, dict):  # a range, of which Arrow stores only the ends
            index = pd.RangeIndex(stored["start"], stored["stop"], stored["step"])
            # A table that was filtered later still carries the range of all its old rows.
            if len(index) == (len(frame) if n_rows is None else n_rows):
                frame.index = index[first_row : first_row + len(frame)].rename(stored["name"])
            else:
                frame = frame.reset_index(drop=True)
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(named).reset_index(drop=True)


def _without_views(table: Any) -> Any:
    """pandas cannot work on Arrow's `string_view`, in which Polars keeps its text."""
    import pyarrow

    for at, field in enumerate(table.schema):
        column = table.column(at)
        if str(field.type) == "string_view":
            column = column.cast(pyarrow.large_string())
        elif str(getattr(field.type, "value_type", "")) == "string_view":
            if not pyarrow.types.is_dictionary(field.type):
                continue
            column = column.cast(pyarrow.dictionary(pyarrow.int32(), pyarrow.large_string()))
        else:
            continue
        table = table.set_column(at, field.name, column)
    return table


def given_column(given: Any, what: str, places: Places) -> Cells:
    """Labels or groups that were passed separately, as one more column of the table."""
    if isinstance(given, str):
        raise refusal("To take the labels from a column,", "say {label}.", label=given)
    n_rows, shape = len(places.numbers), np.shape(given)
    if what == "labels" and len(shape) == 2 and shape[0] == n_rows and shape[1] > 1:
        raise TableError(f"These labels have {shape[1]} columns. {ONE_LABEL}")
    if shape not in ((n_rows,), (n_rows, 1)):
        fact = f"The table has {n_rows:,} rows, so it needs that many {what}, one for each"
        raise TableError(f"{fact}; these have shape {shape}.")
    if isinstance(given, pd.Series | pd.DataFrame) and places.index is not None:
        _require_same_order(given.index, places.index, what)
    if len(shape) == 2:
        given = given.iloc[:, 0] if isinstance(given, pd.DataFrame) else np.asarray(given)[:, 0]
    if hasattr(type(given), "null_count"):  # Arrow or Polars
        given = given.to_pylist() if hasattr(given, "to_pylist") else given.to_list()
    if not isinstance(given, pd.Series):
        has_nulls = isinstance(given, list) and None in given  # Floats would merge large IDs.
        given = pd.Series(given, dtype=object if has_nulls else None)
    return Cells(given.name or what, array_of(given), places)


def _require_same_order(index: pd.Index, table_index: pd.Index, what: str) -> None:
    """Rows are matched by position, which is wrong if one side was shuffled or sorted alone."""
    if index.equals(table_index) or Counter(index) != Counter(table_index):
        return
    fact = f"The table and its {what} have the same index, but in different orders."
    if not table_index.equals(pd.RangeIndex(len(table_index))):
        raise TableError(
            f"{fact} To match rows by the index, pass the {what} with .loc[X.index]; to match "
            "them by position, with .to_numpy()."
        )
    # The table may have lost its own index in a step such as scaling.
    warn(f"{fact} Rows were matched by position. To match by the index, use .sort_index().")
