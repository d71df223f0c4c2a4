"""The Mahalanobis distance: the Euclidean distance between whitened rows."""

from copy import copy
from typing import Any

import numpy as np

from knnx.core.dispatch import kernels
from knnx.errors import InputError, Option
from knnx.search.metrics.base import Metric, as_numbers, option_error, require_width
from knnx.search.metrics.minkowski import Euclidean
from knnx.search.metrics.seuclidean import dense_training_rows, require_variances
from knnx.search.sparse import Rows

ZERO_EIGENVALUE = 1e-13  # as a share of the largest; about the rounding of their computation
NEGATIVE_EIGENVALUE = -1e-6  # A matrix that was computed in float32 may have smaller ones.
FAR_FROM_ZERO = 100  # times a column's range


class Mahalanobis(Euclidean):
    """`VI` is the inverse of the covariance `V`. With neither, `fit` takes the training rows'."""

    names = ("mahalanobis",)
    options = ("V", "VI")
    learns_from_extremes = True

    def __init__(self, V: Any = None, VI: Any = None) -> None:
        super().__init__()
        self.needs_whole_table = V is None and VI is None
        self._origin: Any = None  # what `fit` chose to subtract from each row
        self._whitening: Any = None  # W, such that VI = W @ W.T
        if VI is not None:
            scales, eigenvalues, axes = _decomposed(VI, "VI")
            self._whitening = np.ascontiguousarray(scales * axes * np.sqrt(eigenvalues.clip(0)))
        elif V is not None:
            scales, eigenvalues, axes = _decomposed(V, "V")
            if eigenvalues[0] > ZERO_EIGENVALUE * eigenvalues[-1]:
                self._whitening = np.ascontiguousarray(axes / np.sqrt(eigenvalues) / scales)
        self._width = 0 if self.needs_whole_table else len(scales)

    def fit(self, rows: Rows) -> Metric:
        if not self._width:
            learned = Mahalanobis(V=_covariance(dense_training_rows(self, rows)))
            learned.needs_whole_table = True
            return learned.fit(rows)
        # The width first: a matrix of the wrong shape, such as numpy.cov(X), is often singular too.
        require_width("The matrix V or VI", self._width, "columns", rows)
        if self._whitening is None:
            raise InputError(
                "The covariance has no inverse: a column is constant or follows from the others, "
                "or there are too few rows. Drop such columns, or give a pseudo-inverse as VI in ",
                Option("metric_params"),
                ".",
            )
        if self._origin is not None or rows.shape[0] == 0:
            return self
        rows = self.dense(rows)
        self.check_cells(rows)
        return self.for_extremes(np.array([rows.min(axis=0), rows.max(axis=0)], np.float64))

    def for_extremes(self, extremes: np.ndarray) -> Metric:
        origin = _origin_for(extremes)
        if np.array_equal(origin, self._origin):
            return self
        fitted = copy(self)
        fitted._origin = origin
        return fitted

    def ignores_wider(self, extremes: np.ndarray) -> bool:
        return not self._origin.any() and not _origin_for(extremes).any()

    def transform(self, rows: Rows) -> Rows:
        with np.errstate(over="ignore"):
            moved = np.subtract(self.dense(rows), self._origin, dtype=np.float64, order="C")
        return kernels("blocks").project(moved, self._whitening)

    def column_terms(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Each difference times its row of VI times all the differences. Some may be negative."""
        gaps = rows - query
        return gaps * (gaps @ self._whitening @ self._whitening.T)


def _origin_for(extremes: np.ndarray) -> np.ndarray:
    """Whitening rounds each cell, which would drown the differences in a column far from zero."""
    lows, highs = extremes
    return np.where(np.abs(lows) / FAR_FROM_ZERO / 2 > highs / 2 - lows / 2, lows, 0)


def _covariance(rows: np.ndarray) -> np.ndarray:
    moved = rows - rows[:1]  # A constant column becomes exactly zero.
    if len(rows) < 2:
        return np.zeros((rows.shape[1], rows.shape[1]))
    with np.errstate(all="ignore"):
        covariance = np.atleast_2d(np.cov(moved, rowvar=False))
    require_variances(covariance.diagonal()[moved.any(axis=0)])
    return covariance


def _decomposed(given: Any, option: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A column of scales; the rising eigenvalues and the axes of the matrix without those scales.

    Taking the scales out first keeps the digits of columns in very different units.
    """
    matrix = as_numbers(option, given)
    if matrix.ndim == 2 and 0 < len(matrix) == matrix.shape[1] and np.isfinite(matrix).all():
        scales = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))[:, None]
        with np.errstate(over="ignore"):
            scaled = matrix / scales / scales.T
        # A correlation is at most 1, so one that nears overflow proves a negative eigenvalue.
        if np.abs(scaled).max() < 1e100:
            eigenvalues, axes = np.linalg.eigh((scaled + scaled.T) / 2)
            if eigenvalues[0] >= NEGATIVE_EIGENVALUE * eigenvalues[-1]:
                return scales, eigenvalues, axes
    raise option_error(f"{option} must be a finite square matrix with no negative eigenvalue.")
