"""The classifier and the regressor. Targets stay in the shards, and travel with candidates."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from knnx import estimators
from knnx.distributed.candidates import as_queries
from knnx.distributed.inputs import is_lazy
from knnx.distributed.neighbors import ShardedSearch, as_results
from knnx.distributed.places import counting_from
from knnx.distributed.shards import source_changed
from knnx.distributed.training import PersistedRows
from knnx.distributed.voters import answers
from knnx.estimators.left_out import LeftOut
from knnx.estimators.neighbors import FittedState
from knnx.estimators.predictor import KPredictor, Question
from knnx.inputs.targets import (
    as_numbers,
    as_targets,
    encode_labels,
    encode_outputs,
    warn_of_column_vector,
)
from knnx.predict import Task, Voters


class ShardedPredictor(ShardedSearch, KPredictor):
    """Its tasks hold no targets until they meet the candidates on a worker."""

    _has_targets = True
    partial_fit: Any = LeftOut("On Dask, call fit on the whole table.")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy or the R² of `predict(X)`. The predictions and `y` come to the client."""
        # One at a time: Dask warns when a frame and an array are computed together.
        values = y, self.predict(X), sample_weight
        return self._score(*(value.compute() if is_lazy(value) else value for value in values))

    def _ask(self, state: FittedState, X: Any, question: Question) -> Any:
        (rows, k), tasks = self._query_rows(state, X), self._tasks(state)
        # The answer to no queries gives the shapes and dtypes.
        no_voters = Voters(np.empty((0, k), np.intp), np.empty((0, k)), None, slice(0, 0), k)
        sample = question([replace(task, weights=None) for task in tasks], 1, no_voters)
        blocks = answers(
            state.search,
            as_queries(rows),
            rows.shape[0],
            k,
            self.n_jobs,
            bool(self.include_ties),
            partial(_predict, question, tasks),
        )
        results = as_results(X, rows, blocks, _as_tuple(sample))
        return results if isinstance(sample, tuple) else results[0]


def _predict(
    question: Question, tasks: Sequence[Task], targets: np.ndarray, voters: Voters
) -> tuple:
    """The second axis of `targets` has one place for each task."""
    tasks = [replace(task, targets=targets[:, at]) for at, task in enumerate(tasks)]
    return _as_tuple(question(tasks, 1, voters))


def _as_tuple(answer: Any) -> tuple:
    return answer if isinstance(answer, tuple) else (answer,)


class KNeighborsClassifier(ShardedPredictor, estimators.KNeighborsClassifier):
    """`knnx.KNeighborsClassifier` on Dask arrays or DataFrames."""

    def _encode_targets(self, targets: PersistedRows) -> tuple[PersistedRows, dict[str, Any]]:
        warn_of_column_vector(targets.sample)
        by_output = zip(*targets.map(_find_classes).blocks.compute(), strict=True)
        classes = [encode_labels(np.concatenate(found))[0] for found in by_output]
        learned = self._learn_outputs([(own, np.empty(0, np.intp)) for own in classes])
        return targets.map(_number_classes, classes), learned


def _find_classes(block: Any, first_row: int) -> list[np.ndarray]:
    with counting_from(first_row):
        return [classes for classes, _ in encode_outputs(as_targets(block))]


def _number_classes(block: Any, first_row: int, classes: Sequence[np.ndarray]) -> np.ndarray:
    columns = []
    for known, (own, codes) in zip(classes, encode_outputs(as_targets(block)), strict=True):
        places = known.searchsorted(own)
        if not np.array_equal(known.take(places, mode="clip"), own):
            raise source_changed()
        columns.append(places[codes])
    return np.column_stack(columns)


class KNeighborsRegressor(ShardedPredictor, estimators.KNeighborsRegressor):
    """`knnx.KNeighborsRegressor` on Dask arrays or DataFrames."""

    def _encode_targets(self, targets: PersistedRows) -> tuple[PersistedRows, dict[str, Any]]:
        return targets.map(_as_numbers), self._learn_targets(targets.sample, 0)


def _as_numbers(block: Any, first_row: int) -> np.ndarray:
    with counting_from(first_row):
        return as_numbers(block)[:, None]
