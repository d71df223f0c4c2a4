"""SciPy's forms of input, checked."""

import os
import reprlib
from numbers import Real
from typing import Any

import numpy as np

from knnx.errors import InputError, InputTypeError, OptionName, Place
from knnx.inputs.checks import as_radius, is_whole
from knnx.inputs.features import REAL_KINDS, as_floats, as_matrix

NUMBER = float, int, Real  # The test for `Real` is slow, so it comes last.


def as_rows(points: Any, name: str) -> np.ndarray:
    """As `as_matrix`, but complex numbers are a `TypeError`, as in SciPy."""
    if isinstance(points, np.ndarray) and points.dtype.kind == "c":
        raise InputTypeError(
            f"{name} holds complex data. Split it into its real and imaginary parts."
        )
    return as_matrix(points, name)


def as_queries(x: Any, n_columns: int) -> tuple[np.ndarray, tuple[int, ...]]:
    """Points along the last axis of `x`, as rows, and the shape of its other axes."""
    points = np.asanyarray(x)
    shape = points.shape or (1,)  # A number is a point on a line.
    if shape[-1] != n_columns:
        raise InputError(
            f"x must hold points of {n_columns} coordinates along its last axis, like the tree's, "
            f"but its shape is {points.shape}."
        )
    rows = points.reshape(-1, n_columns)
    is_plain = type(rows) is np.ndarray and rows.dtype.kind in REAL_KINDS
    return rows if is_plain else as_rows(rows, "x"), shape[:-1]


def as_ranks(k: Any) -> np.ndarray:
    """The `k` of `query`, as an array of no or one dimension."""
    ranks = np.asarray(k)
    values = ranks.ravel().tolist() if ranks.dtype.kind in "fiu" and ranks.ndim < 2 else []
    if not values or not all(1 <= value < 2**62 and value == int(value) for value in values):
        raise InputError(
            OptionName("k"),
            f" must be a whole number from 1, or a list of them, not {reprlib.repr(k)}.",
        )
    return ranks.astype(np.intp)


def as_distance(value: Any, name: str) -> float:
    if not isinstance(value, NUMBER):
        value = given.item() if (given := np.asarray(value)).size == 1 else given
    if not isinstance(value, NUMBER) or not float(value) >= 0:
        raise InputError(OptionName(name), f" must be a number of at least 0, not {value!r}.")
    return float(value)


def as_radii(r: Any, shape: tuple[int, ...]) -> float | np.ndarray:
    """One radius, or a flat array with one for each query of an array of `shape`."""
    if isinstance(r, NUMBER) or np.ndim(r) == 0:
        return as_distance(r, "r")
    try:
        radii = np.broadcast_to(r, shape)
    except ValueError:
        raise InputError(
            OptionName("r"), f" has shape {np.shape(r)}, which does not fit {shape} points."
        ) from None
    return as_radius(radii.ravel(), name="r")


def as_weights(weights: Any, n_points: int) -> np.ndarray:
    if weights is None:
        return np.ones(n_points)
    values = as_floats(np.asarray(weights), "weights")
    if values.shape != (n_points,):
        raise InputError(
            OptionName("weights"), f" has shape {values.shape}, but its tree has {n_points} points."
        )
    if not (finite := np.isfinite(values)).all():
        row = int(finite.argmin())
        raise InputError(OptionName("weights"), f" holds {values[row]} at ", Place(row), ".")
    return values


def require_workers(workers: Any) -> None:
    if workers is not None and (not is_whole(workers) or workers == 0):
        raise InputError(
            OptionName("workers"), f" must be None or a whole number other than 0, not {workers!r}."
        )
    if workers == -1 and os.cpu_count() is None:  # as in SciPy
        raise NotImplementedError(
            "workers=-1 asks for every core, but os.cpu_count() cannot tell how many there are. "
            "Pass a number, or leave workers out."
        )
