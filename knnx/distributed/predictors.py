"""The classifier and the regressor. Targets stay in the shards, and travel with candidates."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from knnx import estimators
from knnx.distributed.candidates import Candidates
from knnx.distributed.inputs import is_lazy
from knnx.distributed.neighbors import Output, ShardedSearch, distances_of
from knnx.distributed.places import counting_from
from knnx.distributed.training import Held
from knnx.estimators.scores import accuracy, r_squared
from knnx.estimators.targets import (
    as_numbers,
    as_targets,
    encode_labels,
    encode_outputs,
    warn_of_column_vector,
)
from knnx.estimators.voting import (
    Weighting,
    class_shares,
    means,
    nearest_wins,
    neighbor_weights,
    winners,
)
from knnx.search import Metric


class KNeighborsClassifier(ShardedSearch, estimators.KNeighborsClassifier):
    """`knnx.KNeighborsClassifier` on Dask arrays or DataFrames."""

    def fit(self, X: Any, y: Any) -> "KNeighborsClassifier":  # type: ignore[override]
        """Index the rows `X`, with their labels `y`, on the workers that hold them."""
        classes = self._fit(X, y, _encode_labels)
        self.outputs_2d_ = len(classes) > 1
        self.classes_ = self._one_or_all(classes)
        return self

    def predict(self, X: Any) -> Any:
        """The label that wins each query's vote. Dask queries give a lazy Dask array."""
        k = self._checked_k()
        arguments = self._metric, self.weights, self._classes, nearest_wins(self.ties)
        row_shape = (len(self._classes),) if self.outputs_2d_ else ()
        return self._answer(X, k, [Output(_vote, arguments, row_shape, self._classes[0].dtype)])[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict(X)`. The predictions and `y` come to the client."""
        truth, predicted, weights = _gathered(y, self.predict(X), sample_weight)
        return accuracy(truth, predicted, sample_weight=weights)

    @property
    def _classes(self) -> list[np.ndarray]:
        return self.classes_ if self.outputs_2d_ else [self.classes_]

    def _shares(self, X: Any) -> list[Any]:
        k = self._checked_k()
        outputs = [
            Output(_share, (self._metric, self.weights, output, n_classes), (n_classes,), float)
            for output, n_classes in enumerate(map(len, self._classes))
        ]
        return list(self._answer(X, k, outputs))


class KNeighborsRegressor(ShardedSearch, estimators.KNeighborsRegressor):
    """`knnx.KNeighborsRegressor` on Dask arrays or DataFrames."""

    def fit(self, X: Any, y: Any) -> "KNeighborsRegressor":  # type: ignore[override]
        """Index the rows `X`, with their targets `y`, on the workers that hold them."""
        self._target_shape = self._fit(X, y, _encode_numbers)
        return self

    def predict(self, X: Any) -> Any:
        """The neighbours' mean target. Dask queries give a lazy Dask array."""
        k = self._checked_k()
        mean = Output(_average, (self._metric, self.weights), self._target_shape, float)
        return self._answer(X, k, [mean])[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of `predict(X)`. The predictions and `y` come to the client."""
        return r_squared(*_gathered(y, self.predict(X), sample_weight))


def _gathered(*values: Any) -> list[Any]:
    # One at a time: Dask warns when a frame and an array are computed together.
    return [value.compute() if is_lazy(value) else value for value in values]


def _encode_labels(labels: Held) -> tuple[Held, list[np.ndarray]]:
    """Each row's class numbers, and each output's classes."""
    warn_of_column_vector(labels.sample)
    by_output = zip(*labels.map(_find_classes).blocks.compute(), strict=True)
    classes = [encode_labels(np.concatenate(found))[0] for found in by_output]
    return labels.map(_number_classes, classes), classes


def _find_classes(block: Any, first_row: int) -> list[np.ndarray]:
    with counting_from(first_row):
        return [classes for classes, _ in encode_outputs(as_targets(block))]


def _number_classes(block: Any, first_row: int, classes: Sequence[np.ndarray]) -> np.ndarray:
    outputs = zip(classes, encode_outputs(as_targets(block)), strict=True)
    return np.column_stack([known.searchsorted(own)[codes] for known, (own, codes) in outputs])


def _encode_numbers(targets: Held) -> tuple[Held, tuple[int, ...]]:
    """Each row's float64 targets, and their shape."""
    return targets.map(_as_numbers), targets.sample.shape[1:]


def _as_numbers(block: Any, first_row: int) -> np.ndarray:
    with counting_from(first_row):
        return as_numbers(block)


def _weights(found: Candidates, metric: Metric, weighting: Weighting) -> np.ndarray | None:
    with counting_from(found.first_query):
        return neighbor_weights(distances_of(found, metric), weighting)


def _codes(found: Candidates, output: int) -> np.ndarray:
    return np.ascontiguousarray(found.targets[:, :, output])


def _vote(
    found: Candidates,
    metric: Metric,
    weighting: Weighting,
    classes: Sequence[np.ndarray],
    by_nearest: bool,
) -> np.ndarray:
    weights = _weights(found, metric, weighting)
    predicted = [
        labels[winners(_codes(found, output), len(labels), weights, None, by_nearest)]
        for output, labels in enumerate(classes)
    ]
    return np.stack(predicted, axis=1) if len(predicted) > 1 else predicted[0]


def _share(
    found: Candidates, metric: Metric, weighting: Weighting, output: int, n_classes: int
) -> np.ndarray:
    return class_shares(_codes(found, output), n_classes, _weights(found, metric, weighting))


def _average(found: Candidates, metric: Metric, weighting: Weighting) -> np.ndarray:
    return means(found.targets, _weights(found, metric, weighting))
