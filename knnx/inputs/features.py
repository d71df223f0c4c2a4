"""From the containers that users pass to arrays and CSR matrices of features.

A few messages hold a phrase that scikit-learn's estimator checks look for, such as "Reshape your
data" or "0 feature(s)". The tests run those checks.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from knnx.errors import InputError, InputTypeError, Place
from knnx.inputs.interop import is_arrow, is_instance, is_missing
from knnx.search import as_csr, is_sparse

REAL_KINDS = "fiub"

# Under this many cells, converting a DataFrame through Python objects costs less than asking
# pandas for its dtypes.
FEW_CELLS = 4000


def as_features(X: Any, name: str = "X") -> Any:
    """As `as_matrix`, but a SciPy matrix or array of any format becomes a CSR matrix."""
    if type(X) is np.ndarray or not is_sparse(X):
        return as_matrix(X, name)
    if X.ndim != 2 or not X.shape[1]:
        raise _shape_error(X.shape, name)
    if X.dtype.kind not in REAL_KINDS:
        as_floats(np.empty(0, X.dtype), name)  # raises for complex numbers
    require_intact(X, name)
    return as_csr(X)


def require_intact(X: Any, name: str = "X") -> None:
    """SciPy builds a CSR or CSC matrix without checking its indices, and then follows them."""
    if X.format not in ("csr", "csc"):
        return
    starts, places = X.indptr, X.indices[: X.indptr[-1]]
    n_places = X.shape[1] if X.format == "csr" else X.shape[0]
    in_range = places.min(initial=0) >= 0 and places.max(initial=-1) < n_places
    if not in_range or (starts[1:] < starts[:-1]).any():
        raise ValueError(
            f"{name} is a damaged sparse matrix: its indices are out of range for the shape "
            f"{X.shape}, or out of order."
        )


def as_matrix(X: Any, name: str = "X") -> np.ndarray:
    """`X` as a 2-D array of a real dtype, copied only if it must be. Values are not looked at."""
    matrix = X if type(X) is np.ndarray else dense_values(X, name)
    if matrix.ndim != 2 or not matrix.shape[1]:
        if matrix.ndim == 1 and matrix.dtype == object and matrix.size and np.ndim(matrix[0]) == 1:
            raise ValueError(f"Each value of {name} is a whole row. Pass numpy.stack({name}).")
        raise _shape_error(matrix.shape, name)
    if matrix.dtype.kind in REAL_KINDS:
        return matrix
    return matrix.astype(np.float32) if matrix.dtype.name == "bfloat16" else as_floats(matrix, name)


def _shape_error(shape: tuple[int, ...], name: str) -> ValueError:
    if len(shape) == 2:
        return ValueError(
            f"{name} has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )
    return ValueError(
        f"{name} must be a table of rows and columns, but its shape is {shape}. Reshape your data: "
        f"{name}.reshape(1, -1) is one row, {name}.reshape(-1, 1) one column."
    )


def dense_values(X: Any, name: str) -> np.ndarray:
    if is_instance(X, "pandas", "DataFrame"):
        return _frame_values(X)
    if is_sparse(X):
        raise TypeError(
            f"{name} is a sparse matrix, but dense rows are needed here. Pass {name}.toarray(). "
            "NearestNeighbors and the classifiers and regressors take sparse rows as they are."
        )
    if is_instance(X, "numpy.ma", "MaskedArray"):
        return np.asarray(X.astype(np.float64).filled(np.nan))
    if is_instance(X, "torch", "Tensor"):
        # NumPy has no bfloat16, and float32 holds each of its values.
        return as_array(
            X.detach().float() if str(X.dtype) == "torch.bfloat16" else X.detach(), name
        )
    if (lists := _arrow_lists(X)) is not None:
        return _list_values(lists)
    return as_array(X, name)


def _arrow_lists(X: Any) -> Any:
    """Arrow's array of fixed-size lists, if `X` is one, or is a column or a table of just one."""
    if is_instance(X, "pandas", "Series") and hasattr(X.dtype, "pyarrow_dtype"):
        X = X.array.__arrow_array__()
    elif is_instance(X, "polars", "DataFrame") and X.width == 1:
        X = X.to_arrow() if is_instance(X.dtypes[0], "polars", "Array") else X
    if is_instance(X, "pyarrow", "Table", "RecordBatch") and X.num_columns == 1:
        X = X.column(0)
    is_lists = is_arrow(X) and is_instance(getattr(X, "type", None), "pyarrow", "FixedSizeListType")
    return X if is_lists else None


def _list_values(lists: Any) -> np.ndarray:
    """One row for each list. A null is NaN."""
    if is_instance(lists, "pyarrow", "ChunkedArray"):
        lists = lists.chunk(0) if lists.num_chunks == 1 else lists.combine_chunks()
    rows = lists.flatten().to_numpy(zero_copy_only=False).reshape(-1, lists.type.list_size)
    if not lists.null_count:
        return rows
    with_gaps = np.full((len(lists), rows.shape[1]), np.nan)
    with_gaps[lists.is_valid().to_numpy(zero_copy_only=False)] = rows
    return with_gaps


def as_array(values: Any, name: str) -> np.ndarray:
    """`np.asarray`, with clear errors for uneven rows and for what is no sequence."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"The rows of {name} must all have the same length.") from error
    if array.ndim == 0 and array.dtype == object and values is not None:
        raise TypeError(
            f"{name} is a {type(values).__name__}. Pass the rows themselves, as an array, a "
            "DataFrame or a list."
        )
    return array


def _frame_values(frame: Any) -> np.ndarray:
    n_rows, n_columns = frame.shape
    if n_rows * n_columns > FEW_CELLS:
        dtypes = set(frame.dtypes)
        # Left to itself, pandas would box every cell of these frames.
        boxed = any(dtype.kind == "b" or not isinstance(dtype, np.dtype) for dtype in dtypes)
        if boxed and all(dtype.kind in REAL_KINDS for dtype in dtypes):
            return frame.to_numpy(np.float64, na_value=np.nan)
    return frame.to_numpy()


def as_floats(values: np.ndarray, name: str) -> np.ndarray:
    """A float64 copy, with NaN for what is missing. The error names a cell that is no number."""
    if values.dtype.kind == "c":
        raise ValueError(
            f"Complex data not supported: split {name} into its real and imaginary parts."
        )
    if values.dtype.kind in "mMV":
        raise TypeError(f"{name} holds {values.dtype} values. Turn them into numbers first.")
    with suppress(TypeError, ValueError, OverflowError):
        return values.astype(np.float64)
    floats = np.empty(values.shape)
    for place, value in np.ndenumerate(values.astype(object)):
        try:
            floats[place] = np.nan if is_missing(value) else float(value)
        except (TypeError, ValueError, OverflowError) as error:
            if values.ndim == 2 and isinstance(value, np.ndarray | list):
                raise InputTypeError(
                    f"{name}, ",
                    Place(*place),
                    " holds a whole row. Pass numpy.stack of that column.",
                ) from None
            raise (InputTypeError if isinstance(error, TypeError) else InputError)(
                f"{name}, ",
                Place(*place),
                f": {value!r} is not a number ({error}). "
                "Encode it first; knnx.Model encodes text and dates for you.",
            ) from None
    return floats


def column_labels(X: Any) -> list | None:
    """The labels of a pandas or Polars frame's columns, or an Arrow table's."""
    if type(X) is np.ndarray or _arrow_lists(X) is not None:
        return None
    labels = getattr(X, "column_names" if is_arrow(X) else "columns", None)
    if labels is None:
        return None
    if getattr(getattr(labels, "dtype", None), "storage", None) == "pyarrow":
        return labels.array.__arrow_array__().to_pylist()  # A third of the time of `tolist`.
    return labels.tolist() if hasattr(labels, "tolist") else list(labels)


def require_rows(n_rows: int, name: str = "X") -> None:
    if n_rows == 0:
        raise ValueError(f"{name} has no rows, and at least one is needed.")
