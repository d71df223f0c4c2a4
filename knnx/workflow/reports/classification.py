"""The report of a classifier."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from knnx.inputs.targets import encode_labels
from knnx.predict import precision_recall_f1, ranked_classes, rarer_class
from knnx.tables import quoted
from knnx.workflow.display import Block, json_records, json_values, percent
from knnx.workflow.plots import classes as plots
from knnx.workflow.plots.figure import Panel
from knnx.workflow.reports.report import Report
from knnx.workflow.validation.scorecard import score_text
from knnx.workflow.validation.uncertainty import wilson_interval

MAX_CLASSES_SHOWN = 30
RARE = 0.25  # as a share of the rows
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
    def average_precision(self) -> float:
        """The area under precision against recall: of the rarer of two classes, or their mean."""
        return self._score("average_precision")

    @property
    def log_loss(self) -> float:
        return self._score("log_loss")

    @property
    def n_correct(self) -> int:
        card = self._cards["accuracy"]
        return int(np.count_nonzero(card.truth == card.answers))

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy. The rows of a group count for less."""
        card = self._cards["accuracy"]
        return wilson_interval(card.truth == card.answers, card.clusters, card.weights)

    @property
    def majority_class(self) -> Any:
        """The commonest class of the training rows."""
        targets = self.model.pipeline.targets
        commonest = np.bincount(targets.values, targets.weights).argmax()
        return self.model.classes_.tolist()[commonest]

    @cached_property
    def predictions(self) -> pd.DataFrame:
        if (shares := self.outcome.answers.shares) is None:
            return self._labels
        names = [f"probability_{label}" for label in self.model.classes_.tolist()]
        probabilities = pd.DataFrame(shares, self.outcome.index, names)
        return pd.concat([self._labels, probabilities], axis=1)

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

    def _task_panels(self) -> list[Panel]:
        confusion = self._confusion_among(self._shown_classes)
        panels: list[Panel] = [partial(plots.draw_confusion, confusion=confusion)]
        if np.isnan(self.roc_auc) or not (names := self._classes_with_curves()):
            return panels
        roc, precision = self._cards["roc_auc"], self._cards["average_precision"]
        return [
            *panels,
            partial(plots.draw_roc, card=roc, names=names),
            partial(plots.draw_precision_recall, card=precision, names=names),
            partial(plots.draw_calibration, card=roc, names=names),
        ]

    def _classes_with_curves(self) -> dict[int, Any]:
        """By code: of two classes the rarer, and of more the commonest few."""
        truth, labels = self._cards["roc_auc"].truth, self.model.classes_.tolist()
        sizes = np.bincount(truth)
        known = [code for code in ranked_classes(truth, len(labels)) if code < len(labels)]
        commonest = sorted(known, key=lambda code: -sizes[code])[: plots.MAX_CURVES]
        return {code: labels[code] for code in sorted(commonest)}

    def _errors(self) -> pd.DataFrame:
        card = self._cards["accuracy"]
        cards = {"the model": card, "the baseline": card.baseline}
        errors = pd.DataFrame({name: 100 * (it.truth != it.answers) for name, it in cards.items()})
        return errors.rename_axis(columns="Rows predicted wrong (%)")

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
        if self.scoring.name == "average_precision" or self._has_a_rare_class:
            chance = percent(self.baselines["average_precision"])
            rows.append(self._score_row("average_precision", f"chance gives {chance}"))
        if self.scoring.name == "log_loss":
            rows.append(self._score_row("log_loss", "lower is better"))
        if self.scoring.name != "accuracy":
            baseline = score_text(self.scoring, self.baseline)
            rows.append(("To beat", baseline, f"the baseline's {self.scoring.title}"))
        return rows

    @property
    def _has_a_rare_class(self) -> bool:
        return self.baselines.get("average_precision", 1) < RARE and len(self.per_class) == 2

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
        actual, predicted = (column.to_numpy() for _, column in self._labels.items())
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
