"""A column's cells as an array: NumPy's, or pandas' own where nulls and time zones need it."""

from collections.abc import Sequence
from typing import TypeAlias, cast

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

Array: TypeAlias = np.ndarray | ExtensionArray
EXACT_INTEGERS = 2**53  # float64 holds every whole number below this


def array_of(column: pd.Series | pd.Index) -> Array:
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiubOS":
        return column.values
    if isinstance(dtype, pd.ArrowDtype) and str(dtype.pyarrow_dtype) == "string_view":
        return np.array(column.tolist(), object)  # pandas can do little else with it.
    return column.array


def arrays_of(frame: pd.DataFrame) -> list[Array]:
    """A frame's columns. pandas charges for each one, so numbers alone are taken all at once."""
    dtypes = frame.dtypes.tolist()
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(dtypes)):
        matrix = frame.to_numpy().T
        if len(set(dtypes)) == 1:
            return list(matrix)
        if not (np.abs(matrix) >= EXACT_INTEGERS).any():
            pairs = zip(matrix, dtypes, strict=True)
            return [column.astype(dtype, copy=False) for column, dtype in pairs]
    return [array_of(column) for _, column in frame.items()]


def joined(parts: Sequence[Array]) -> Array:
    """One column from its pieces, whose types may differ."""
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(cast(list[np.ndarray], parts))
    if all(isinstance(part, pd.Categorical) for part in parts):
        categoricals = cast(list[pd.Categorical], parts)
        return pd.api.types.union_categoricals(categoricals, ignore_order=True)
    return array_of(pd.concat([pd.Series(part) for part in parts]))
