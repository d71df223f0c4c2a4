"""How well a model did on rows that it had not seen."""

from dataclasses import asdict, dataclass
from functools import cached_property
from math import sqrt
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from knnx.estimators.targets import encode_labels
from knnx.storage import FilePath
from knnx.tables import Note
from knnx.tables.notes import counted, quoted
from knnx.workflow import plots
from knnx.workflow.cross_validation import accuracy_against_k
from knnx.workflow.display import Block, Displayed, json_records, json_values, note_lines, percent
from knnx.workflow.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Z_95 = 1.959963984540054  # 95% of a normal distribution lies within this many deviations
MAX_CLASSES_SHOWN = 30
MAX_CLASSES_IN_JSON = 1000  # the confusion matrix grows as their square


@dataclass(frozen=True, eq=False, repr=False)
class Report(Displayed):
    """Print it, or let a notebook show it. Scores are fractions.

    Attributes
    ----------
    model : the `Model` that was tested.
    predictions : the `actual` and `predicted` label of each test row, by row or line number.
    n_duplicates : how many test rows have the same features as a training row.
    seed : of the split; None with a separate test table.
    notes : what was read and what was left out.
    """

    model: Model
    predictions: pd.DataFrame
    n_duplicates: int
    seed: int | None
    heading: str
    notes: list[Note]

    @property
    def n_train(self) -> int:
        return len(self.model.pipeline.table)

    @property
    def n_test(self) -> int:
        return len(self.predictions)

    @cached_property
    def n_correct(self) -> int:
        _, actual, predicted = self._coded
        return int(np.count_nonzero(actual == predicted))

    @property
    def accuracy(self) -> float:
        return self.n_correct / self.n_test

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy. It stays sound near 0 and 1, and on few rows."""
        n_rows, n_correct, squared = self.n_test, self.n_correct, Z_95**2
        reach = squared / 2 + Z_95 * sqrt(n_correct * (n_rows - n_correct) / n_rows + squared / 4)
        low = n_correct**2 / (n_rows * (n_correct + reach))
        return low, min(1.0, max(self.accuracy, (n_correct + reach) / (n_rows + squared)))

    @cached_property
    def majority_class(self) -> Any:
        """The commonest class of the training rows."""
        return self.model.classes_.tolist()[np.bincount(self.model.pipeline.codes).argmax()]

    @property
    def baseline(self) -> float:
        """The accuracy of always answering `majority_class`."""
        return float((self.predictions["actual"] == self.majority_class).mean())

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that have test rows."""
        return float(self.per_class["recall"].mean())

    @cached_property
    def per_class(self) -> pd.DataFrame:
        """`precision`, `recall` and `n_test`. A score with no rows behind it is NaN."""
        classes, actual, predicted = self._coded
        n_right, n_predicted, n_actual = (
            pd.Series(np.bincount(codes, minlength=len(classes)), classes.rename("label"))
            for codes in (actual[actual == predicted], predicted, actual)
        )
        scores = {"precision": n_right / n_predicted, "recall": n_right / n_actual}
        return pd.DataFrame(scores | {"n_test": n_actual})

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """Counts of test rows, with a row for each actual class and a column for each predicted."""
        return self._confusion_among(np.arange(len(self.per_class)))

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        fits = len(self.per_class) <= MAX_CLASSES_IN_JSON
        return {
            "accuracy": self.accuracy,
            "n_correct": self.n_correct,
            "n_test": self.n_test,
            "n_train": self.n_train,
            "interval": list(self.interval),
            "baseline": self.baseline,
            "balanced_accuracy": self.balanced_accuracy,
            "n_duplicates": self.n_duplicates,
            **asdict(self.model.pipeline.settings),
            "seed": self.seed,
            "label": self.model.pipeline.table.schema.label,
            "features": self.model.features_,
            "classes": json_values(self.per_class.index),
            "per_class": json_records(self.per_class.reset_index()),
            "confusion": self.confusion.to_numpy().tolist() if fits else None,
            "notes": [note.message for note in self.notes],
        }

    def plot(self, path: FilePath | None = None) -> "Figure":
        """Draw the confusion matrix, and accuracy against k as the training rows alone show it."""
        curves = accuracy_against_k(self.model.pipeline)
        return plots.draw(path, curves, self.model.pipeline.settings, self.shown_confusion())

    def shown_confusion(self) -> pd.DataFrame:
        """`confusion`, cut down to the classes with the most test rows if there are many."""
        return self._confusion_among(self._shown_classes)

    def blocks(self) -> list[Block]:
        seed = "" if self.seed is None else f", seed {self.seed}"
        setup = f"Trained on {counted(self.n_train, 'row')}, tested on {self.n_test:,}{seed}."
        return [
            [self.heading, *note_lines(self.notes)],
            [f"{self.model.pipeline.settings}. {setup}"],
            *self.score_blocks(),
        ]

    def score_blocks(self) -> list[Block]:
        low, high = map(percent, self.interval)
        scores = [
            f"Accuracy           {percent(self.accuracy):>7}  "
            f"{self.n_correct} of {self.n_test} correct; 95% interval {low} to {high}",
            f"Baseline           {percent(self.baseline):>7}  "
            f"always answering {quoted(self.majority_class)}, the commonest training class",
            f"Balanced accuracy  {percent(self.balanced_accuracy):>7}  the mean of the recalls",
            f"Duplicates         {percent(self.n_duplicates / self.n_test):>7}  "
            f"{counted(self.n_duplicates, 'test row')} with an identical training row",
        ]
        shown = self.per_class.iloc[self._shown_classes].rename_axis("class")
        per_class = shown[["precision", "recall"]].map(percent)
        per_class["test rows"] = shown["n_test"]
        if len(shown) < len(self.per_class):
            scores += ["", f"The {len(shown)} commonest of {len(self.per_class):,} classes follow."]
        return [
            scores,
            per_class,
            ["Confusion matrix, with a column for each predicted class:"],
            self.shown_confusion(),
        ]

    @cached_property
    def _coded(self) -> tuple[pd.Index, np.ndarray, np.ndarray]:
        """The classes of training and test rows together, and the test rows' places among them."""
        actual, predicted = (column.to_numpy() for _, column in self.predictions.items())
        labels = np.concatenate([actual, predicted, self.model.classes_])
        classes, codes = encode_labels(labels, "The label column")
        return pd.Index(classes), codes[: self.n_test], codes[self.n_test : 2 * self.n_test]

    @property
    def _shown_classes(self) -> np.ndarray:
        sizes = self.per_class["n_test"].to_numpy()
        return np.sort(np.argsort(-sizes, kind="stable")[:MAX_CLASSES_SHOWN])

    def _confusion_among(self, chosen: np.ndarray) -> pd.DataFrame:
        classes, actual, predicted = self._coded
        size = len(chosen) + 1  # the last row and column take the other classes
        place = np.full(len(classes), len(chosen))
        place[chosen] = np.arange(len(chosen))
        counts = np.bincount(place[actual] * size + place[predicted], minlength=size**2)
        names = classes[chosen]
        return pd.DataFrame(
            counts.reshape(size, size)[:-1, :-1], names.rename("actual"), names.rename("predicted")
        )
