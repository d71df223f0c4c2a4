"""`RadiusNeighborsClassifier`, and its answer to a query without neighbours."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from knnx.errors import InputError, InputTypeError, OptionName, Place, warn
from knnx.estimators.classification import Classifier, Outputs, classes_by_output
from knnx.estimators.neighbors import FittedState
from knnx.estimators.predictor import RadiusPredictor
from knnx.inputs.targets import joined_labels, label_family
from knnx.predict import Task, Voters


@dataclass(eq=False, repr=False)
class RadiusNeighborsClassifier(Classifier, RadiusPredictor):
    """Gives each query the majority label of the training rows within a radius.

    Parameters
    ----------
    radius : the largest distance at which a row votes.
    outlier_label : the answer to a query without neighbours: a label, "most_frequent", or a list
        with one label an output. With None, such a query is an error.
    weights, ties : as in `KNeighborsClassifier`.
    metric, p, metric_params, n_jobs, algorithm, leaf_size : as in `NearestNeighbors`.
    """

    outlier_label: Any = field(default=None, kw_only=True)

    def predict(self, X: Any) -> np.ndarray:
        """The label that wins each query's vote. `X=None` is leave-one-out on the training rows."""
        state = self._fitted()
        winners, predicted = self._ask(state, X, _codes), []
        outliers = winners[0] < 0
        for output, classes in enumerate(classes_by_output(state)):
            if outliers.any():  # Their code is -1, which selects a label that comes last.
                classes = _followed_by(classes, self._outlier_label(state, outliers, output))
            predicted.append(classes[winners[output]])
        return np.stack(predicted, axis=1) if len(predicted) > 1 else predicted[0]

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote, in the order of `classes_`. Several outputs: a list."""
        state = self._fitted()
        result = self._probabilities(state, X)
        shares = result if isinstance(result, list) else [result]
        outliers = shares[0].sum(axis=1) == 0
        for output, classes in enumerate(classes_by_output(state) if outliers.any() else ()):
            label = self._outlier_label(state, outliers, output)
            shares[output][outliers] = classes == label
            if label not in classes:
                warn(
                    f"Outlier label {label!r} is not a training class, so a query without "
                    "neighbours has probability 0 for every class."
                )
        return result

    def _learn_outputs(self, outputs: Outputs) -> dict[str, Any]:
        labels = _outlier_labels(self.outlier_label, outputs)
        return super()._learn_outputs(outputs) | {"outlier_labels": labels}

    def _public_attributes(self, state: FittedState) -> dict[str, Any]:
        return super()._public_attributes(state) | {"outlier_label_": state.outlier_labels}

    def _outlier_label(self, state: FittedState, outliers: np.ndarray, output: int) -> Any:
        if state.outlier_labels is None:
            raise InputError(
                f"No neighbors found within radius {self.radius} of {outliers.sum()} of the "
                "queries, the first at ",
                Place(int(outliers.argmax())),
                ". Widen the radius or set ",
                OptionName("outlier_label"),
                ".",
            )
        return state.outlier_labels[output]


def _codes(tasks: Sequence[Task], n_jobs: int | None, voters: Voters) -> tuple[np.ndarray, ...]:
    return tuple(task.predict(voters, n_jobs) for task in tasks)


def _outlier_labels(given: Any, outputs: Outputs) -> list | None:
    """One label an output."""
    if given is None:
        return None
    if isinstance(given, str) and given == "most_frequent":
        return [classes[np.bincount(codes).argmax()] for classes, codes in outputs]
    labels = list(given) if np.ndim(np.array(given, dtype=object)) else [given] * len(outputs)
    if len(labels) != len(outputs):
        raise InputError(
            OptionName("outlier_label"), f" has {len(labels)} labels for {len(outputs)} outputs."
        )
    for label, (classes, _) in zip(labels, outputs, strict=True):
        if label_family(label) != label_family(classes[0]):
            raise InputTypeError(
                OptionName("outlier_label"),
                f" is {label!r}, but the labels in y are {label_family(classes[0])}. "
                "Give a label of the same kind.",
            )
    return labels


def _followed_by(classes: np.ndarray, label: Any) -> np.ndarray:
    """The classes and then the label, in the classes' dtype unless the label needs a wider one."""
    last = np.array([label])
    with suppress(OverflowError), np.errstate(invalid="ignore"):  # NaN has no integer form.
        if (narrow := last.astype(classes.dtype)) == last:
            last = narrow
    return joined_labels(classes, last)
