"""Labels, groups or weights that were passed beside the table, with one value for each row."""

from collections import Counter
from typing import Any, cast

import numpy as np
import pandas as pd

from knnx.errors import warn
from knnx.tables.notes import ONE_LABEL, Name, TableError, refusal
from knnx.tables.read.arrays import array_of
from knnx.tables.read.cells import Cells, Places


def given_column(given: Any, what: str, places: Places) -> Cells:
    """As one more column of the table. `what` is a plural, such as "labels"."""
    if isinstance(given, str):
        raise refusal("To take the labels from a column,", "say {label}.", label=given)
    _require_one_for_each(np.shape(given), len(places.numbers), what)
    if isinstance(given, pd.Series | pd.DataFrame) and places.index is not None:
        _require_same_order(given.index, places.index, what)
    column = _as_series(given)
    return Cells(cast(Name, column.name or what), array_of(column), places)


def _as_series(given: Any) -> pd.Series:
    if isinstance(given, pd.Series):
        return given
    if isinstance(given, pd.DataFrame):
        return given.iloc[:, 0]
    if len(np.shape(given)) == 2:
        given = np.asarray(given)[:, 0]
    elif hasattr(type(given), "null_count"):  # Arrow or Polars
        given = given.to_pylist() if hasattr(given, "to_pylist") else given.to_list()
    has_nulls = isinstance(given, list) and None in given  # Floats would merge large IDs.
    return pd.Series(given, dtype=object if has_nulls else None)


def _require_one_for_each(shape: tuple[int, ...], n_rows: int, what: str) -> None:
    if shape in ((n_rows,), (n_rows, 1)):
        return
    if what == "labels" and len(shape) == 2 and shape[0] == n_rows:
        raise TableError(f"These labels have {shape[1]} columns. {ONE_LABEL}")
    raise TableError(
        f"The table has {n_rows:,} rows, so it needs that many {what}, one for each; "
        f"these have shape {shape}."
    )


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
