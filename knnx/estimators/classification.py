"""What the classifiers share, and `KNeighborsClassifier`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from knnx.errors import InputError, OptionName
from knnx.estimators.incremental import IncrementalPredictor
from knnx.estimators.neighbors import FittedState
from knnx.estimators.predictor import Predictor
from knnx.estimators.scores import accuracy
from knnx.inputs.targets import (
    as_targets,
    encode_outputs,
    merge_classes,
    require_outputs,
    warn_of_column_vector,
)
from knnx.predict import Classify, Task, Voters

Outputs = Sequence[tuple[np.ndarray, np.ndarray]]  # each output's classes, and its rows' codes


@dataclass(eq=False, repr=False, kw_only=True)
class Classifier(Predictor):
    """The neighbours vote, separately on each output."""

    ties: str = "first"
    _estimator_type = "classifier"
    _task_settings = ("weights", "ties")

    def predict(self, X: Any) -> Any:
        """The label that wins each query's vote. `X=None` is leave-one-out on the training rows."""
        state = self._fitted()
        labels = _labels if len(state.tasks) == 1 else _labels_of_each_output
        return self._ask(state, X, partial(labels, state.classes))

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote, in the order of `classes_`. Several outputs: a list."""
        return self._probabilities(self._fitted(), X)

    def _probabilities(self, state: FittedState, X: Any) -> Any:
        return _one_or_all(self._ask(state, X, _shares))

    def _score(self, y: Any, predicted: np.ndarray, sample_weight: Any) -> float:
        return accuracy(y, predicted, sample_weight=sample_weight)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "classes_" and hasattr(self, "_state"):  # Programs rename classes this way.
            self._state = replace(self._state, classes=value)

    def _learn_targets(self, y: Any, n_rows: int) -> dict[str, Any]:
        labels = as_targets(y, n_rows)
        warn_of_column_vector(labels)
        return self._learn_outputs(encode_outputs(labels))

    def _learn_outputs(self, outputs: Outputs) -> dict[str, Any]:
        tasks, all_classes = [], []
        for classes, codes in outputs:
            tasks.append(Classify(codes, len(classes), self.weights, self.ties))
            all_classes.append(classes)
        return {"tasks": tuple(tasks), "classes": _one_or_all(all_classes)}

    def _public_attributes(self, state: FittedState) -> dict[str, Any]:
        own = {"classes_": state.classes, "outputs_2d_": len(state.tasks) > 1}
        return super()._public_attributes(state) | own


def _labels(classes: Any, tasks: Sequence[Task], n_jobs: int | None, voters: Voters) -> np.ndarray:
    return classes[tasks[0].predict(voters, n_jobs)]


def _labels_of_each_output(
    classes: Sequence[Any], tasks: Sequence[Task], n_jobs: int | None, voters: Voters
) -> np.ndarray:
    outputs = zip(classes, tasks, strict=True)
    return np.stack([_labels(own, [task], n_jobs, voters) for own, task in outputs], axis=1)


def _shares(tasks: Sequence[Task], n_jobs: int | None, voters: Voters) -> tuple[np.ndarray, ...]:
    return tuple(task.estimate(voters, n_jobs) for task in tasks)


def _one_or_all(per_output: Sequence[Any]) -> Any:
    """scikit-learn's form: a list for several outputs, and the bare value for one."""
    return list(per_output) if len(per_output) > 1 else per_output[0]


def classes_by_output(state: FittedState) -> list[np.ndarray]:
    return state.classes if len(state.tasks) > 1 else [state.classes]


@dataclass(eq=False, repr=False)
class KNeighborsClassifier(Classifier, IncrementalPredictor):
    """Gives each query the majority label of its k nearest training rows.

    Parameters
    ----------
    n_neighbors : k.
    weights : "uniform"; "distance", where a neighbour counts 1 / distance and exact matches alone
        vote when there are any; "kernel", where it counts exp(-distance); or a function from a
        matrix of distances to one of weights.
    ties : who wins a tied vote: "first", the class that sorts first, or "nearest", the tied class
        that has the nearest neighbour.
    include_ties : whether all the rows that tie at the k-th place share the places left, so that
        the order of the training rows does not matter. By default the earliest of them vote.
    metric, p, metric_params, n_jobs, algorithm, leaf_size : as in `NearestNeighbors`.
    """

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> "KNeighborsClassifier":
        """Add rows. The answers are then those of one `fit` on all the rows, in the same order.

        New labels may come at any time. `classes` adds some to `classes_` before they have rows;
        with several outputs it is a list for each.
        """
        return self._partial_fit(X, y, classes)

    def _with_classes(self, state: FittedState, classes: Any) -> FittedState:
        if classes is None:
            return state
        by_output = classes if len(state.tasks) > 1 else [classes]
        if len(by_output) != len(state.tasks):
            raise InputError(
                OptionName("classes"), f" needs a list for each of the {len(state.tasks)} outputs."
            )
        labels = [as_targets(own, name="classes").ravel() for own in by_output]
        return _merged(state, [encode_outputs(own)[0] for own in labels])[0]

    def _more_targets(
        self, state: FittedState, y: Any, n_rows: int
    ) -> tuple[FittedState, Sequence[np.ndarray]]:
        labels = as_targets(y, n_rows)
        warn_of_column_vector(labels)
        require_outputs(labels, len(state.tasks))
        return _merged(state, encode_outputs(labels))


def _merged(state: FittedState, outputs: Outputs) -> tuple[FittedState, list[np.ndarray]]:
    """The state with the classes of `outputs` added, and their rows' codes in that state."""
    tasks, all_classes, added = [], [], []
    task: Any
    for task, known, (more, codes) in zip(
        state.tasks, classes_by_output(state), outputs, strict=True
    ):
        classes, known_codes, more_codes = merge_classes(known, more)
        if not np.array_equal(classes, known):
            task = replace(task, targets=known_codes[task.targets], n_classes=len(classes))
        tasks.append(task)
        all_classes.append(classes)
        added.append(more_codes[codes])
    return replace(state, tasks=tuple(tasks), classes=_one_or_all(all_classes)), added
