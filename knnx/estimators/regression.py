"""Regressors: the neighbours' targets are averaged."""

import warnings
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from knnx.estimators.neighbors import KSearch, RadiusSearch
from knnx.estimators.predictor import Predictor
from knnx.estimators.scores import r_squared
from knnx.estimators.targets import as_numbers
from knnx.estimators.voting import means

RegressorT = TypeVar("RegressorT", bound="Regressor")


class Regressor(Predictor):
    """Averages each output."""

    _estimator_type = "regressor"

    def fit(self: RegressorT, X: Any, y: Any) -> RegressorT:  # type: ignore[override]
        """Learn from the rows `X` and their targets `y`: one a row, or one column an output."""
        rows = self._training_rows(X)
        targets = np.ascontiguousarray(as_numbers(y, rows.shape[0]))
        self._build_index(X, rows)
        self._targets = targets
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The neighbours' mean target. `X=None` is leave-one-out on the training rows."""
        indices, weights, offsets = self._ballots(X)
        if offsets is not None and (alone := offsets[1:] == offsets[:-1]).any():
            warnings.warn(
                f"{alone.sum()} of the queries, the first at row {alone.argmax()}, have no "
                "neighbors within the radius and are predicted as NaN.",
                stacklevel=2,
            )
        return means(self._targets.take(indices, 0), weights, offsets)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of `predict(X)`, averaged over the outputs."""
        return r_squared(y, self.predict(X), sample_weight)


@dataclass(eq=False, repr=False)
class KNeighborsRegressor(Regressor, KSearch):
    """Gives each query the mean target of its k nearest training rows.

    The parameters are those of `KNeighborsClassifier`, without `ties`.
    """


@dataclass(eq=False, repr=False)
class RadiusNeighborsRegressor(Regressor, RadiusSearch):
    """Gives each query the mean target of the rows within a radius, or NaN with a warning.

    The parameters are those of `RadiusNeighborsClassifier`, without `ties` and `outlier_label`.
    """
