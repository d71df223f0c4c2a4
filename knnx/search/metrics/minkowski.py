"""Norms of the difference between two rows."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from knnx.errors import InputError, OptionName
from knnx.search.finite import MIN_SQUARED_SPAN
from knnx.search.metrics.base import MAX_WEIGHT, Formula, Metric, divided


class SquaredEuclidean(Metric):
    names = ("sqeuclidean",)
    sparse_kind = "square"
    min_span = MIN_SQUARED_SPAN


class Euclidean(Metric):
    names: ClassVar[Sequence[str]] = ("euclidean", "l2")
    sparse_kind = "square"
    min_span = MIN_SQUARED_SPAN
    is_rooted = True

    def distances(self, keys: np.ndarray) -> np.ndarray:
        return np.sqrt(keys, keys)

    def max_keys(self, radii: Any) -> Any:
        return _largest_square(radii) if isinstance(radii, float) else _largest_squares(radii)


class Manhattan(Metric):
    names = ("manhattan", "l1", "cityblock")
    term = sparse_kind = "absolute"
    p = 1.0


class Chebyshev(Metric):
    names = ("chebyshev", "infinity")
    term = sparse_kind = "largest"
    p = math.inf

    def column_terms(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Only the columns that reach the largest weighted difference count, and equally."""
        weights = np.ones(len(query)) if self.weights is None else self.weights
        gaps = np.abs(rows - query) * weights
        is_largest = divided(gaps, gaps.max(axis=1)) == 1
        return is_largest / np.where(weights > 0, weights, 1)


class Minkowski(Metric):
    """Any other power. Its keys need libm, so the nearest of the three norms above bounds them."""

    names = ("minkowski", "p")

    def __init__(self, p: float, w: Any = None) -> None:
        super().__init__(w)
        self.p = p
        self._bound = Manhattan if p < 2 else Euclidean if p < 6 else Chebyshev
        self.term = self._bound.term

    @classmethod
    def from_options(cls, p: Any, options: Mapping[str, Any]) -> Metric:
        if not (type(p) is int or isinstance(p, Real)) or not float(p) > 0:
            raise InputError(OptionName("p"), f" must be a number above 0, not {p!r}.")
        for family in Euclidean, Manhattan, Chebyshev:
            if p == family.p:
                return family(**options)
        return cls(float(p), **options)

    def formula(self, n_columns: int) -> Formula:
        # By Hölder's inequality the q-norm is at most n ** (1/q - 1/p) times the p-norm when
        # q < p, and at most the p-norm itself otherwise. The last factor is room for rounding.
        p, q = self.p, self._bound.p
        norm_ratio = n_columns ** max(1 / q - 1 / p, 0) * (1 + 1e-8 / min(p, 1))
        weights = bounding_weights = self.kept_weights
        if weights is not None:
            # Lowering a weight only loosens the bound.
            with np.errstate(over="ignore"):  # for a p that is nearly 0
                exponents = np.log(weights) * (2 if q == 2 else 1) / p
            bounding_weights = np.exp(np.minimum(exponents, math.log(MAX_WEIGHT)))
        return Formula(
            self.term,
            bounding_weights,
            "minkowski",
            p=p,
            key_weights=weights,
            norm_ratio=norm_ratio,
        )

    def overflow_remedy(self, magnitude: float) -> str:
        if magnitude >= 1e100:
            return super().overflow_remedy(magnitude)
        return f"Use a larger p than {self.p:g}: a distance grows as the columns to the 1/p."


def _largest_squares(radii: np.ndarray) -> np.ndarray:
    """The largest floats whose rounded roots are at most `radii`.

    A square that overflows stays infinite: a sum that overflows may be within the radius, and must
    then be found, to be reported.
    """
    with np.errstate(over="ignore", under="ignore"):
        keys = radii * radii
        finite = np.isfinite(keys)
        while (too_large := finite & (np.sqrt(keys) > np.abs(radii))).any():
            keys = np.where(too_large, np.nextafter(keys, 0), keys)
        while (fits := finite & (np.sqrt(above := np.nextafter(keys, np.inf)) <= radii)).any():
            keys = np.where(fits, above, keys)
    return keys


def _largest_square(radius: float) -> float:
    """The same for one radius, on which NumPy would take longer than a one-row search."""
    key = radius * radius
    if key < math.inf:
        while math.sqrt(key) > abs(radius):
            key = math.nextafter(key, 0)
        while math.sqrt(above := math.nextafter(key, math.inf)) <= radius:
            key = above
    return key
