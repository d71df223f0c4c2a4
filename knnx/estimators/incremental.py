"""`partial_fit`: adding rows to a fitted k-neighbour classifier or regressor."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from knnx.estimators.neighbors import FittedState
from knnx.estimators.predictor import KPredictor
from knnx.inputs.features import as_features
from knnx.predict import VoterSearch
from knnx.predict.appender import Appender
from knnx.search import ProcessLock
from knnx.search.limits import require_size

IncrementalT = TypeVar("IncrementalT", bound="IncrementalPredictor")

_SWAP = ProcessLock()  # Held only to compare a model's state and replace it.


class IncrementalPredictor(KPredictor):
    """Each call builds a new state beside the old one, which other threads may still be using."""

    def _partial_fit(self: IncrementalT, X: Any, y: Any, classes: Any = None) -> IncrementalT:
        while True:
            before = vars(self).get("_state")
            if before is None:
                after = self._with_classes(self._learn(X, y), classes)
            else:
                after = self._extended(before, X, y, classes)
            with _SWAP.lock:
                # If another thread has changed the model meanwhile, add the rows to that model.
                if vars(self).get("_state") is before:
                    return self._set_state(after)

    def _extended(self, state: FittedState, X: Any, y: Any, classes: Any) -> FittedState:
        rows = as_features(X)
        state.columns.check(X, rows, self)
        n_rows = state.n_rows + rows.shape[0]
        require_size(n_rows, rows.shape[1])
        state, added = self._more_targets(self._with_classes(state, classes), y, rows.shape[0])
        search = VoterSearch(state.index.extended(rows, self.n_jobs))
        appenders = state.appenders or tuple(Appender() for _ in added)
        tasks = tuple(
            replace(task, targets=appender.appended(task.targets, more))
            for task, appender, more in zip(state.tasks, appenders, added, strict=True)
        )
        return replace(state, search=search, n_rows=n_rows, tasks=tasks, appenders=appenders)

    def _with_classes(self, state: FittedState, classes: Any) -> FittedState:
        """The state, with room for classes that may have no rows yet."""
        return state

    def _more_targets(
        self, state: FittedState, y: Any, n_rows: int
    ) -> tuple[FittedState, Sequence[np.ndarray]]:
        """The state, with any new classes, and the targets to append to each of its tasks."""
        raise NotImplementedError
