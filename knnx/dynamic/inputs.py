"""Checks of what users pass to an `Index`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from knnx.errors import InputError, InputTypeError, Option, OptionName
from knnx.estimators.checks import is_whole
from knnx.estimators.features import column_labels
from knnx.search import resolve_metric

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
    return labels if labels and all(isinstance(label, str) for label in labels) else None


def as_k(k: Any) -> int:
    if not is_whole(k) or k < 1:
        raise InputError(OptionName("k"), f" must be a whole number from 1, not {k!r}.")
    return int(k)


def as_ids(given: Any, name: str) -> np.ndarray:
    """One ID, or any collection of them, as a contiguous int64 vector. Some may be negative."""
    if type(given) is np.ndarray and given.dtype is INT64 and given.ndim == 1:
        return given.copy()  # which is contiguous and aligned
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


def require_not_negative(ids: np.ndarray, name: str) -> None:
    if len(ids) and (ids[0] if len(ids) == 1 else ids.min()) < 0:
        raise _out_of_range(ids, name)


def require_distinct(ids: np.ndarray) -> None:
    if len(ids) > 1:
        ordered = np.sort(ids)
        if (repeats := ordered[1:] == ordered[:-1]).any():
            raise InputError(OptionName("ids"), f" has the ID {ordered[repeats.argmax()]} twice.")


def _out_of_range(ids: np.ndarray, name: str) -> InputError:
    worst = ids.min() if ids.min() < 0 else ids.max()
    return InputError(OptionName(name), f" holds {worst}, but an ID is from 0 to 2**63 - 1.")
