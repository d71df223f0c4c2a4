"""Checks of settings."""

import reprlib
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from knnx.errors import InputError, OptionName, Place
from knnx.inputs.features import as_floats
from knnx.search import Metric


def require_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise InputError(OptionName(name), f" must be one of {listed}, not {value!r}.")


def require_flag(name: str, value: Any) -> None:
    if not isinstance(value, (int, np.bool_)) or value not in (True, False):
        raise InputError(OptionName(name), f" must be True or False, not {value!r}.")


def is_whole(value: Any) -> bool:
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def require_count(name: str, value: Any) -> None:
    if not is_whole(value) or value < 1:
        raise InputError(OptionName(name), f" must be a whole number from 1, not {value!r}.")


def require_k(k: Any, n_rows: int, without_self: bool = False) -> None:
    """Check that `n_rows` training rows can give k neighbours."""
    if not is_whole(k) or not 0 < k <= n_rows - without_self:
        raise InputError(
            OptionName("n_neighbors"),
            f" must be a whole number from 1 to {n_rows - without_self}, not k={k!r}: "
            f"there are {n_rows} training rows"
            + (", and no row is its own neighbour." if without_self else "."),
        )


def is_plain_radius(radius: Any) -> bool:
    """Whether it is one valid number. `as_radius` takes longer than the search for one query."""
    return (isinstance(radius, float) or type(radius) is int) and 0 <= radius < 2**63


def as_radius(radius: Any, metric: Metric | None = None, name: str = "radius") -> np.ndarray:
    """A number or a list of them, as float64. They may be negative only if the distances may."""
    lowest = -np.inf if metric is not None and metric.allows_negative_keys else 0
    radii = np.asarray(radius)
    if radii.dtype == object and radii.ndim == 1:
        radii = as_floats(radii, name)
    rule = OptionName(name), f" must be a number of at least {lowest:g}, not "
    if radii.dtype.kind not in "fiu" or radii.ndim > 1:
        raise InputError(*rule, f"{reprlib.repr(radius)}.")
    if not (valid := radii >= lowest).all():
        where = (" (", Place(int(valid.argmin()), unit="query"), ")") if radii.ndim else ()
        raise InputError(*rule, str(radii[~valid][0]), *where, ".")
    return radii.astype(np.float64)


def radius_of_queries(
    radius: Any, n_queries: int, metric: Metric, name: str = "radius"
) -> float | np.ndarray:
    """One radius for all the queries, or an array with one for each."""
    if is_plain_radius(radius):
        return float(radius)
    radii = as_radius(radius, metric, name)
    if radii.size not in (1, n_queries):
        raise InputError(
            OptionName(name), f" has {len(radii)} values, but there are {n_queries} queries."
        )
    return radii.item() if radii.size == 1 else radii
