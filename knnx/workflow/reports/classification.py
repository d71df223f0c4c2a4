"""The report of a classifier."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from knnx.inputs.targets import encode_labels
from knnx.predict import precision_recall_f1, rarer_class
from knnx.tables import quoted
from knnx.workflow import plots
from knnx.workflow.display import Block, json_records, json_values, percent
from knnx.workflow.reports.report import Report
from knnx.workflow.validation.scorecard import score_text
from knnx.workflow.validation.uncertainty import wilson_interval

MAX_CLASSES_SHOWN = 30
MAX_CLASSES_IN_JSON = 1000  # the confusion matrix grows as their square


class ClassificationReport(Report):
    @property
    def accuracy(self) -> float:
        return self._score("accuracy")

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that have test rows."""
        return self._score("balanced_accuracy")

    @property
    def f1(self) -> float:
        """Of two classes, the rarer one's. Of more, their mean."""
        return self._score("f1")

    @property
    def roc_auc(self) -> float:
        """The mean area under the ROC curve of each class against the rest."""
        return self._score("roc_auc")

    @property
    def log_loss(self) -> float:
        return self._score("log_loss")

    @property
    def n_correct(self) -> int:
        return round(self.accuracy * self.n_test)

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy. The rows of a group count for less."""
        card = self._cards["accuracy"]
        return wilson_interval(card.truth == card.answers, card.clusters, card.weights)

    @property
    def majority_class(self) -> Any:
        """The commonest class of the training rows."""
        commonest = np.bincount(self.model.pipeline.targets.values).argmax()
        return self.model.classes_.tolist()[commonest]

    @cached_property
    def per_class(self) -> pd.DataFrame:
        """`precision`, `recall`, `f1` and `n_test`. A score with no rows behind it is NaN."""
        classes, actual, predicted = self._coded
        weights = self._cards["accuracy"].weights
        precision, recall, f1 = precision_recall_f1(actual, predicted, weights, len(classes))
        n_actual, n_predicted = (
            np.bincount(each, None, len(classes)) for each in (actual, predicted)
        )
        columns = {
            "precision": np.where(n_predicted, precision, np.nan),
            "recall": np.where(n_actual, recall, np.nan),
            "f1": np.where(n_actual + n_predicted, f1, np.nan),
            "n_test": n_actual,
        }
        return pd.DataFrame(columns, classes.rename("label"))

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """Counts of test rows, with a row for each actual class and a column for each predicted."""
        return self._confusion_among(np.arange(len(self.per_class)))

    @property
    def n_classes_shown(self) -> int:
        return len(self._shown_classes)

    def panels(self) -> list[plots.Panel]:
        confusion, k = self._confusion_among(self._shown_classes), self.model.n_neighbors
        panels: list[plots.Panel] = [partial(plots.draw_confusion, confusion=confusion, k=k)]
        if not np.isnan(self.roc_auc):
            card, labels = self._cards["roc_auc"], self.model.classes_.tolist()
            sizes = np.bincount(card.truth, minlength=len(labels))[: len(labels)]
            commonest = np.argsort(-sizes, kind="stable")[
                : min(plots.MAX_ROC_CURVES, np.count_nonzero(sizes))
            ]
            shown = commonest[-1:] if len(labels) == 2 else np.sort(commonest)
            names = {code: labels[code] for code in shown}
            panels.append(
                partial(
                    plots.draw_roc,
                    truth=card.truth,
                    shares=card.answers,
                    names=names,
                    area=card.score,
                )
            )
        return panels

    def _details(self) -> dict[str, Any]:
        fits = len(self.per_class) <= MAX_CLASSES_IN_JSON
        return {
            "n_correct": self.n_correct,
            "interval": list(self.interval),
            "classes": json_values(self.per_class.index),
            "per_class": json_records(self.per_class.reset_index()),
            "confusion": self.confusion.to_numpy().tolist() if fits else None,
        }

    def _score_rows(self) -> list[tuple[str, str, str]]:
        low, high = map(percent, self.interval)
        classes, actual, _ = self._coded
        has_two = self.per_class["f1"].count() <= 2
        rarer = quoted(classes.tolist()[rarer_class(actual)])
        rows = [
            self._score_row(
                "accuracy",
                f"{self.n_correct} of {self.n_test} correct; 95% interval {low} to {high}",
            ),
            (
                "Baseline",
                percent(self._cards["accuracy"].baseline.score),
                f"always answering {quoted(self.majority_class)}, the commonest training class",
            ),
            self._score_row("balanced_accuracy", "the mean of the recalls"),
            self._score_row(
                "f1", f"of {rarer}, the rarer class" if has_two else "the classes' mean"
            ),
            self._score_row("roc_auc", "chance gives 50%"),
        ]
        if self.scoring.name == "log_loss":
            rows.append(self._score_row("log_loss", "lower is better"))
        if self.scoring.name != "accuracy":
            baseline = score_text(self.scoring, self.baseline)
            rows.append(("To beat", baseline, f"the baseline's {self.scoring.title}"))
        return rows

    def _tables(self) -> list[Block]:
        shown = self.per_class.iloc[self._shown_classes].rename_axis("class")
        per_class = shown[["precision", "recall", "f1"]].map(percent)
        per_class["test rows"] = shown["n_test"]
        cut = [f"The {len(shown)} commonest of {len(self.per_class):,} classes follow."]
        return [
            *([cut] if len(shown) < len(self.per_class) else []),
            per_class,
            ["Confusion matrix, with a column for each predicted class:"],
            self._confusion_among(self._shown_classes),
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
