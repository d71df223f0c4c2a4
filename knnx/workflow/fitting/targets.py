"""The training labels as a task reads them: classes as codes, or measurements as numbers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from knnx.errors import InputError, Option
from knnx.inputs.targets import encode_labels
from knnx.predict import (
    Classify,
    Regress,
    Scoring,
    Task,
    WeightedClassify,
    WeightedRegress,
    balanced_weights,
)
from knnx.settings import Settings
from knnx.tables import Table, listed, quoted


@dataclass(frozen=True, eq=False)
class Targets(ABC):
    task_name: ClassVar[str]
    values: np.ndarray
    weights: np.ndarray | None = field(default=None, kw_only=True)  # the table's

    @staticmethod
    def of(table: Table) -> "Targets":
        labels = as_array(table.label_column.array)
        if table.task == Regress.name:
            return Measurements(labels, weights=table.weights)
        classes, codes = encode_labels(labels, "The label column")
        return Classes(codes, classes, weights=table.weights)

    def take(self, rows: np.ndarray) -> "Targets":
        """Some rows' targets. Every class keeps its code."""
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, values=self.values[rows], weights=weights)

    @property
    def uneven_weights(self) -> np.ndarray | None:
        """None if all rows weigh the same, so that their vote is exactly the plain one."""
        return self.weights if self.weights is not None and np.ptp(self.weights) else None

    @property
    def n_classes(self) -> int | None:
        return None

    @property
    def strata(self) -> np.ndarray | None:
        """The codes whose proportions a stratified split keeps."""
        return None

    @abstractmethod
    def task(self, settings: Settings) -> Task: ...

    @abstractmethod
    def class_factors(self, option: str, setting: Any) -> np.ndarray | None:
        """One for each class, from a setting such as `class_weight` or `costs`."""

    @abstractmethod
    def encode(self, labels: pd.Series) -> np.ndarray:
        """Other rows' labels, in the form of `values`."""

    @abstractmethod
    def decode(self, predicted: np.ndarray) -> np.ndarray: ...

    def decode_one(self, predicted: np.ndarray) -> Any:
        """The only label of `predicted`, as a plain Python value."""
        return predicted.item()

    @abstractmethod
    def constant_answers(self, scoring: Scoring) -> list[Any]:
        """The answers worth giving without a look at the features."""

    @abstractmethod
    def describe(self) -> str: ...


@dataclass(frozen=True, eq=False)
class Classes(Targets):
    """`values` are places in the sorted `classes`."""

    task_name = Classify.name
    classes: np.ndarray

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def strata(self) -> np.ndarray:
        return self.values

    def task(self, settings: Settings) -> Task:
        factors = self.class_factors("class_weight", settings.class_weight)
        vote = self.values, self.n_classes, settings.weights, settings.ties, factors
        if (row_weights := self.uneven_weights) is None:
            return Classify(*vote)
        return WeightedClassify(*vote, row_weights=row_weights)

    def encode(self, labels: pd.Series) -> np.ndarray:
        """A class that training lacked gets a code after the others."""
        given = as_array(labels)
        kind = object if given.dtype != self.classes.dtype else None
        return pd.factorize(np.concatenate([self.classes, given], dtype=kind))[0][self.n_classes :]

    def decode(self, predicted: np.ndarray) -> np.ndarray:
        return self.classes[predicted]

    def decode_one(self, predicted: np.ndarray) -> Any:
        return self.classes.item(predicted.item())

    def constant_answers(self, scoring: Scoring) -> list[Any]:
        counts = np.bincount(self.values, self.weights, self.n_classes)
        if scoring.needs_shares:
            return [counts / counts.sum()]
        commonest, rarest = counts.argmax(), counts.argmin()
        return [commonest, rarest] if scoring.favors_rare_classes else [commonest]

    def describe(self) -> str:
        return "1 class" if self.n_classes == 1 else f"{self.n_classes:,} classes"

    def class_factors(self, option: str, setting: Any) -> np.ndarray | None:
        if setting is None:
            return None
        if isinstance(setting, str):
            balanced = balanced_weights(self.values, self.n_classes, self.weights)
            return balanced if setting == "balanced" else np.sqrt(balanced)
        labels, weights = self.classes.tolist(), np.ones(self.n_classes)
        # The command gives every class as text.
        codes = {key: code for code, label in enumerate(labels) for key in (str(label), label)}
        for label, weight in setting.items():
            if label not in codes or not weight:
                raise InputError(
                    Option(option),
                    f" gives {quoted(label)} the weight {weight:g}. It takes weights above 0, for "
                    f"any of {listed(labels)}.",
                )
            weights[codes[label]] = weight
        return weights


@dataclass(frozen=True, eq=False)
class Measurements(Targets):
    task_name = Regress.name

    def task(self, settings: Settings) -> Task:
        self.class_factors("class_weight", settings.class_weight)
        if (row_weights := self.uneven_weights) is None:
            return Regress(self.values, settings.weights)
        return WeightedRegress(self.values, settings.weights, row_weights=row_weights)

    def class_factors(self, option: str, setting: Any) -> None:
        if setting is not None:
            raise InputError(
                Option(option),
                " needs classes, and these labels are measurements. Omit it, or say ",
                Option("task", Classify.name),
                ".",
            )

    def encode(self, labels: pd.Series) -> np.ndarray:
        return labels.to_numpy(np.float64)

    def decode(self, predicted: np.ndarray) -> np.ndarray:
        return predicted

    def constant_answers(self, scoring: Scoring) -> list[Any]:
        if self.weights is None:
            return [Regress(self.values).baseline()]
        return [np.average(self.values, weights=self.weights)]

    def describe(self) -> str:
        return "regression on the measurements"


def as_array(labels: Any) -> np.ndarray:
    """In the labels' own dtype, even if they were given as Python objects."""
    array = np.asarray(labels)
    return pd.Series(labels).infer_objects().to_numpy() if array.dtype == object else array
