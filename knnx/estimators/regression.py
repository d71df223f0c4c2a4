"""Regressors: the neighbours' targets are averaged."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from knnx.errors import warn
from knnx.estimators.incremental import IncrementalPredictor
from knnx.estimators.neighbors import FittedState
from knnx.estimators.predictor import Predictor, RadiusPredictor
from knnx.estimators.scores import r_squared
from knnx.inputs.targets import as_numbers, require_outputs
from knnx.predict import Regress, Task, Voters


class Regressor(Predictor):
    """Averages each output."""

    _estimator_type = "regressor"

    def predict(self, X: Any) -> Any:
        """The neighbours' mean target. `X=None` is leave-one-out on the training rows."""
        return self._ask(self._fitted(), X, _means)

    def _score(self, y: Any, predicted: np.ndarray, sample_weight: Any) -> float:
        return r_squared(y, predicted, sample_weight)

    def _learn_targets(self, y: Any, n_rows: int) -> dict[str, Any]:
        return {"tasks": (Regress(as_numbers(y, n_rows), self.weights),)}


def _means(tasks: Sequence[Task], n_jobs: int | None, voters: Voters) -> np.ndarray:
    return tasks[0].predict(voters, n_jobs)


@dataclass(eq=False, repr=False)
class KNeighborsRegressor(Regressor, IncrementalPredictor):
    """Gives each query the mean target of its k nearest training rows.

    The parameters are those of `KNeighborsClassifier`, without `ties`.
    """

    def partial_fit(self, X: Any, y: Any) -> "KNeighborsRegressor":
        """Add rows. The answers are then those of one `fit` on all the rows, in the same order."""
        return self._partial_fit(X, y)

    def _more_targets(
        self, state: FittedState, y: Any, n_rows: int
    ) -> tuple[FittedState, Sequence[np.ndarray]]:
        added, shape = as_numbers(y, n_rows), state.tasks[0].targets.shape[1:]
        require_outputs(added, shape[0] if shape else 1)
        return state, [added.reshape(n_rows, *shape)]


@dataclass(eq=False, repr=False)
class RadiusNeighborsRegressor(Regressor, RadiusPredictor):
    """Gives each query the mean target of the rows within a radius, or NaN with a warning.

    The parameters are those of `RadiusNeighborsClassifier`, without `ties` and `outlier_label`.
    """

    def predict(self, X: Any) -> np.ndarray:
        """The neighbours' mean target. `X=None` is leave-one-out on the training rows."""
        means = super().predict(X)
        if (alone := np.isnan(means if means.ndim == 1 else means[:, 0])).any():
            warn(
                f"{alone.sum()} of the queries, the first at row {alone.argmax()}, have no "
                "neighbors within the radius and are predicted as NaN."
            )
        return means
