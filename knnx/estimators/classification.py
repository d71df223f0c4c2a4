"""Classifiers: the neighbours vote."""

import warnings
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from knnx.estimators.neighbors import KSearch, RadiusSearch
from knnx.estimators.predictor import Predictor
from knnx.estimators.scores import accuracy
from knnx.estimators.targets import as_targets, encode_outputs, label_family, warn_of_column_vector
from knnx.estimators.voting import class_shares, nearest_wins, winners

ClassifierT = TypeVar("ClassifierT", bound="Classifier")


@dataclass(eq=False, repr=False, kw_only=True)
class Classifier(Predictor):
    """Holds one vote for each output."""

    ties: str = "first"
    _estimator_type = "classifier"

    def fit(self: ClassifierT, X: Any, y: Any) -> ClassifierT:  # type: ignore[override]
        """Learn from the rows `X` and their labels `y`: one a row, or one column an output."""
        rows = self._training_rows(X)
        labels = as_targets(y, rows.shape[0])
        warn_of_column_vector(labels)
        outputs = encode_outputs(labels)
        self._build_index(X, rows)
        self._codes = [codes for _, codes in outputs]
        self.outputs_2d_ = len(outputs) > 1
        self.classes_ = self._one_or_all([classes for classes, _ in outputs])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The label that wins each query's vote. `X=None` is leave-one-out on the training rows."""
        indices, weights, offsets = self._ballots(X)
        by_nearest = nearest_wins(self.ties)
        predicted = []
        for output, (classes, codes) in enumerate(self._outputs):
            won = winners(codes.take(indices), len(classes), weights, offsets, by_nearest)
            predicted.append(self._labels(classes, won, output))
        return np.stack(predicted, axis=1) if self.outputs_2d_ else predicted[0]

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote, in the order of `classes_`. Several outputs: a list."""
        return self._one_or_all(self._shares(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict(X)`."""
        return accuracy(y, self.predict(X), sample_weight=sample_weight)

    @property
    def _outputs(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each output's classes and codes. Programs rename classes by assigning to `classes_`."""
        if self.outputs_2d_:
            return list(zip(self.classes_, self._codes, strict=True))
        return [(self.classes_, self._codes[0])]

    def _check_settings(self, n_rows: int) -> None:
        super()._check_settings(n_rows)
        nearest_wins(self.ties)

    def _labels(self, classes: np.ndarray, won: np.ndarray, output: int) -> np.ndarray:
        return classes[won]

    def _shares(self, X: Any) -> list[np.ndarray]:
        indices, weights, offsets = self._ballots(X)
        return [
            class_shares(codes.take(indices), len(classes), weights, offsets)
            for classes, codes in self._outputs
        ]

    def _one_or_all(self, per_output: list[np.ndarray]) -> Any:
        return per_output if self.outputs_2d_ else per_output[0]


@dataclass(eq=False, repr=False)
class KNeighborsClassifier(Classifier, KSearch):
    """Gives each query the majority label of its k nearest training rows.

    Parameters
    ----------
    n_neighbors : k.
    weights : "uniform"; "distance", where a neighbour counts 1 / distance and exact matches alone
        vote when there are any; or a function from a matrix of distances to one of weights.
    ties : who wins a tied vote: "first", the class that sorts first, or "nearest", the tied class
        that has the nearest neighbour.
    metric, p, metric_params, n_jobs, algorithm, leaf_size : as in `NearestNeighbors`.
    """


@dataclass(eq=False, repr=False)
class RadiusNeighborsClassifier(Classifier, RadiusSearch):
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

    def fit(self, X: Any, y: Any) -> "RadiusNeighborsClassifier":  # type: ignore[override]
        """Learn from the rows `X` and their labels `y`: one a row, or one column an output."""
        super().fit(X, y)
        self.outlier_label_: list | None = None
        if self.outlier_label is not None:
            self.outlier_label_ = self._outlier_labels(self.outlier_label)
        return self

    def _outlier_labels(self, given: Any) -> list:
        if isinstance(given, str) and given == "most_frequent":
            return [classes[np.bincount(codes).argmax()] for classes, codes in self._outputs]
        n_outputs = len(self._outputs)
        labels = list(given) if np.ndim(np.array(given, dtype=object)) else [given] * n_outputs
        if len(labels) != n_outputs:
            raise ValueError(f"outlier_label has {len(labels)} labels for {n_outputs} outputs.")
        for label, (classes, _) in zip(labels, self._outputs, strict=True):
            if label_family(label) != label_family(classes[0]):
                raise TypeError(
                    f"outlier_label is {label!r}, but the labels in y are "
                    f"{label_family(classes[0])}. Give a label of the same kind."
                )
        return labels

    def _outlier_label(self, outliers: np.ndarray, output: int) -> Any:
        if self.outlier_label_ is None:
            raise ValueError(
                f"No neighbors found within radius {self.radius} of {outliers.sum()} of the "
                f"queries, the first at row {outliers.argmax()}. Widen the radius or set "
                "outlier_label."
            )
        return self.outlier_label_[output]

    def _labels(self, classes: np.ndarray, won: np.ndarray, output: int) -> np.ndarray:
        outliers = won < 0
        if not outliers.any():
            return classes[won]
        label = np.array([self._outlier_label(outliers, output)])
        # Keep the labels' dtype unless the outlier label needs a wider one.
        with np.errstate(invalid="ignore"):  # NaN among integers
            narrowed = label.astype(classes.dtype)
        return np.where(outliers, narrowed if narrowed == label else label, classes[won])

    def _shares(self, X: Any) -> list[np.ndarray]:
        per_output = super()._shares(X)
        outliers = per_output[0].sum(axis=1) == 0
        if not outliers.any():
            return per_output
        for output, (classes, _) in enumerate(self._outputs):
            label = self._outlier_label(outliers, output)
            per_output[output][outliers] = classes == label
            if label not in classes:
                warnings.warn(
                    f"Outlier label {label!r} is not a training class, so a query without "
                    "neighbours has probability 0 for every class.",
                    stacklevel=3,
                )
        return per_output
