"""Checks of what users pass to an `Index`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from knnx.dynamic.ids import NO_IDS, IndexIds
from knnx.errors import InputError, InputTypeError, Option, OptionName
from knnx.inputs.checks import is_whole
from knnx.inputs.columns import are_names, are_other_names
from knnx.inputs.features import as_features, as_floats, column_labels, dense_values
from knnx.inputs.interop import is_instance
from knnx.search import Rows, is_sparse, require_size, resolve_metric

FLOATS = np.dtype(np.float64), np.dtype(np.float32)
INT64 = np.dtype(np.int64)
MAX_ID = 2**63 - 1


class MetricChoice(NamedTuple):
    """A metric as plain data, which a file can hold. The options include "p"."""

    name: str
    options: Mapping[str, float | np.ndarray]

    @classmethod
    def of(cls, name: Any, p: Any, params: Mapping[str, Any] | None) -> "MetricChoice":
        if not isinstance(name, str) or name.lower() in ("precomputed", "pyfunc"):
            raise InputError(
                "An Index needs a named metric of the rows' own cells, not ",
                Option("metric", name),
                ". NearestNeighbors takes functions and precomputed distances.",
            )
        metric = resolve_metric(name, p, params)
        if metric.needs_whole_table:
            raise InputError(
                Option("metric", name),
                " would learn from rows that may be removed. Give its V in ",
                Option("metric_params"),
                ".",
            )
        given = {**(params or {}), "p": metric.p}
        # Indexing by () makes a float of a single number, and leaves an array as it is.
        copies = {key: np.array(each, float)[()] for key, each in given.items() if each is not None}
        return cls(metric.name, copies)


def column_names(X: Any) -> list[str] | None:
    labels = column_labels(X)
    return labels if are_names(labels) else None


def as_k(k: Any) -> int:
    if not is_whole(k) or k < 1:
        raise InputError(OptionName("k"), f" must be a whole number from 1, not {k!r}.")
    return int(k)


def as_ids(given: Any, name: str) -> np.ndarray:
    """One ID, or any collection of them, as a contiguous int64 vector. Some may be negative."""
    if type(given) is np.ndarray and given.dtype is INT64 and given.ndim == 1:
        return given.copy()  # which is contiguous and aligned
    if is_instance(given, "numpy.ma", "MaskedArray"):
        given = given.tolist()  # A masked place becomes None, which is refused.
    if isinstance(given, Iterable) and not isinstance(given, Sequence):
        given = given if hasattr(given, "__array__") else list(given)  # a set or a generator
    ids = np.array(given, ndmin=1)
    if ids.ndim != 1:
        raise InputError(OptionName(name), f" must be a list of IDs; its shape is {ids.shape}.")
    if ids.dtype.kind not in "iu":
        # NumPy reads a list as floats if it mixes signed and unsigned integers.
        ids = np.array(given, object, ndmin=1)
        for value in ids:
            if not is_whole(value):
                raise InputTypeError(
                    OptionName(name), f" must hold IDs, which are integers, not {value!r}."
                )
    if ids.dtype.kind != "i" and len(ids) and (ids.max() > MAX_ID or ids.min() < 0):
        raise _out_of_range(ids, name)
    return ids.astype(INT64, copy=False)


def as_filter(given: Any, name: str) -> np.ndarray:
    ids = as_ids(given, name)
    require_not_negative(ids, name)
    return ids


def as_rows(given: Any, name: str, n_columns: int, names: list[str] | None) -> Rows:
    """Rows or queries as a matrix, which must have the index's columns if it has any yet."""
    is_matrix = type(given) is np.ndarray and given.ndim == 2
    if is_matrix and given.dtype in FLOATS and given.shape[1] == n_columns > 0:
        return given  # the usual case, kept short for calls with one row
    rows = as_features(given, name)
    if n_columns and rows.shape[1] != n_columns:
        raise InputError(f"The {name} have {rows.shape[1]} columns, but the index has {n_columns}.")
    if n_columns and names and are_other_names(column_labels(given), names):
        raise InputError(f"The {name} must have the index's columns, in its order: {names}.")
    return rows if rows.dtype.itemsize <= 8 else as_floats(rows, name)


def as_queries(given: Any, n_columns: int, names: list[str] | None) -> tuple[Rows, bool]:
    """As `as_rows`, and whether they are one query, given as a vector."""
    if type(given) is np.ndarray and given.ndim == 2:
        return as_rows(given, "queries", n_columns, names), False
    if is_instance(given, "pandas", "Series") and names and set(given.index) == set(names):
        return as_rows(given.to_frame().T, "queries", n_columns, names), True
    if type(given) is not np.ndarray and not is_sparse(given) and column_labels(given) is None:
        given = dense_values(given, "queries")
    is_vector = len(given.shape) == 1
    return as_rows(
        given.reshape(1, -1) if is_vector else given, "queries", n_columns, names
    ), is_vector


def new_ids(
    row_ids: IndexIds, given: Any, n_rows: int, may_replace: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The IDs of rows to be added, as given or else the next in the count, and those in use."""
    if n_rows > 1:
        require_size(n_rows, 1)
    if given is None:
        first = row_ids.next_id
        if first + n_rows > MAX_ID:
            raise InputError("The counted IDs have run out. Pass ", Option("ids"), ".")
        return np.arange(first, first + n_rows, dtype=INT64), NO_IDS
    ids = as_ids(given, "ids")
    if len(ids) != n_rows:
        raise InputError(OptionName("ids"), f" has {len(ids)} IDs, but there are {n_rows} rows.")
    require_not_negative(ids, "ids")
    require_distinct(ids)
    if (place := row_ids.first_present(ids)) < 0:
        return ids, NO_IDS
    if not may_replace:
        raise InputError(
            f"A row with the ID {ids[place]} is in the index. Remove it first, or pass ",
            Option("replace", True),
            ".",
        )
    return ids, ids[row_ids.rows_of(ids) >= 0]


def require_not_negative(ids: np.ndarray, name: str) -> None:
    if len(ids) and (ids[0] if len(ids) == 1 else ids.min()) < 0:
        raise _out_of_range(ids, name)


def require_distinct(ids: np.ndarray) -> None:
    if len(ids) > 1 and not (ids[1:] > ids[:-1]).all():
        ordered = np.sort(ids)
        if (repeats := ordered[1:] == ordered[:-1]).any():
            raise InputError(OptionName("ids"), f" has the ID {ordered[repeats.argmax()]} twice.")


def _out_of_range(ids: np.ndarray, name: str) -> InputError:
    worst = ids.min() if ids.min() < 0 else ids.max()
    return InputError(OptionName(name), f" holds {worst}, but an ID is from 0 to 2**63 - 1.")
