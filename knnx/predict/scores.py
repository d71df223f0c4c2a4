"""The table of scorings. Each compares true class codes or numbers with a task's answers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from knnx.predict.classify import Classify
from knnx.predict.curves import Weights, area_under_precision, area_under_roc_curve
from knnx.predict.regress import Regress

MIN_SHARE = np.finfo(np.float64).eps  # keeps the log loss finite, as in scikit-learn

Function = Callable[[np.ndarray, np.ndarray, Weights], float]


@dataclass(frozen=True)
class Scoring:
    """Call it with the truth and `Task.predict`, or `Task.estimate` if it `needs_shares`."""

    name: str
    title: str
    task: str
    function: Function
    greater_is_better: bool = True
    needs_shares: bool = False
    favors_rare_classes: bool = False  # so class weights may improve it
    is_percentage: bool = False  # when it is printed

    def __call__(self, truth: np.ndarray, answers: np.ndarray, weights: Weights = None) -> float:
        return float(self.function(truth, answers, weights))


def accuracy(truth: np.ndarray, predicted: np.ndarray, weights: Weights = None) -> float:
    if weights is None:
        return np.count_nonzero(truth == predicted) / len(truth)
    return np.average(truth == predicted, weights=weights)


def precision_recall_f1(
    truth: np.ndarray, predicted: np.ndarray, weights: Weights = None, n_classes: int | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One value a class in each, with 0 for 0 / 0."""
    n_classes = n_classes or max(truth.max(), predicted.max()) + 1
    n_true, n_predicted = (np.bincount(codes, weights, n_classes) for codes in (truth, predicted))
    is_right = truth == predicted
    n_right = np.bincount(truth, is_right if weights is None else is_right * weights, n_classes)

    def share_of(totals: np.ndarray) -> np.ndarray:
        return n_right / np.where(totals, totals, 1)

    return share_of(n_predicted), share_of(n_true), 2 * share_of(n_true + n_predicted)


def balanced_accuracy(truth: np.ndarray, predicted: np.ndarray, weights: Weights) -> float:
    """The mean recall of the classes that occur."""
    _, recalls, _ = precision_recall_f1(truth, predicted, weights)
    return recalls[np.flatnonzero(np.bincount(truth))].mean()


def rarer_class(truth: np.ndarray) -> int:
    """The code that occurs least often, or of equally rare ones the last."""
    counts = np.bincount(truth)
    present = np.flatnonzero(counts)[::-1]
    return int(present[counts[present].argmin()])


def f1(truth: np.ndarray, predicted: np.ndarray, weights: Weights) -> float:
    """Of two classes, the rarer one's. Of more, the mean over those that occur or are predicted."""
    *_, f1s = precision_recall_f1(truth, predicted, weights)
    seen = np.flatnonzero(np.bincount(np.append(truth, predicted)))
    return f1s[seen].mean() if len(seen) > 2 else f1s[rarer_class(truth)]


def ranked_classes(truth: np.ndarray, n_classes: int) -> list[int]:
    """Of two classes the rarer, and of more all that occur; none if only one does."""
    present = np.flatnonzero(np.bincount(truth)).tolist()
    if len(present) < 2:
        return []
    return [rarer_class(truth)] if n_classes == 2 else present


def _mean_area(area: Function, truth: np.ndarray, shares: np.ndarray, weights: Weights) -> float:
    """Of each of the `ranked_classes` against the rest."""
    codes = ranked_classes(truth, shares.shape[1])
    areas = [area(truth == code, shares[:, code], weights) for code in codes]
    return sum(areas) / len(areas) if areas else np.nan


def log_loss(truth: np.ndarray, shares: np.ndarray, weights: Weights) -> float:
    losses = -np.log(shares[np.arange(len(truth)), truth].clip(MIN_SHARE))
    return np.average(losses, weights=weights)


def mean_absolute_error(truth: np.ndarray, predicted: np.ndarray, weights: Weights) -> float:
    return np.average(np.abs(truth - predicted), weights=weights)


def root_mean_squared_error(truth: np.ndarray, predicted: np.ndarray, weights: Weights) -> float:
    errors = truth - predicted
    unit = _unit_for_squaring(errors)
    return np.sqrt(np.average((errors / unit) ** 2, weights=weights)) * unit


def median_percentage_error(truth: np.ndarray, predicted: np.ndarray, weights: Weights) -> float:
    """As a fraction, over the rows whose true value is not 0; NaN if there are none."""
    if not (counts := truth != 0).any():
        return np.nan
    with np.errstate(over="ignore"):
        errors = np.abs((predicted[counts] - truth[counts]) / truth[counts])
    if weights is None:
        return float(np.median(errors))
    order = errors.argsort()
    totals = weights[counts][order].cumsum()
    middles = [totals.searchsorted(totals[-1] / 2, side) for side in ("left", "right")]
    return errors[order[middles]].mean()


def _unit_for_squaring(values: np.ndarray) -> float:
    """1, or the largest magnitude if the values' squares could overflow or vanish."""
    largest = max(float(values.max()), -float(values.min()))
    return largest if 0 < largest < 1e-100 or 1e100 < largest < np.inf else 1.0


def r_squared(
    truth: np.ndarray, predicted: np.ndarray, row_weights: np.ndarray | None = None
) -> float:
    """The share of variance explained, averaged over the outputs; NaN for a single row.

    A constant output has no variance: it scores 1 if it is predicted exactly, and otherwise 0.
    """
    if len(truth) < 2:
        return np.nan
    truth, predicted = truth.reshape(len(truth), -1), predicted.reshape(len(truth), -1)
    if (unit := _unit_for_squaring(truth)) != 1:
        truth, predicted = truth / unit, predicted / unit
    # Measured from a row that counts, a constant is exactly 0, and so its mean is not rounded.
    deviations = truth - truth[0 if row_weights is None else row_weights.argmax()].astype(float)
    total = len(truth) if row_weights is None else row_weights.sum()
    deviations -= _column_sums(row_weights, deviations) / total
    variance = _column_sums(row_weights, deviations, deviations)
    errors = np.subtract(truth, predicted, out=deviations)
    error = _column_sums(row_weights, errors, errors)
    return float(np.mean(1 - np.divide(error, variance, out=np.sign(error), where=variance > 0)))


def _column_sums(row_weights: np.ndarray | None, *factors: np.ndarray) -> np.ndarray:
    """Each column's weighted sum of the factors' product, without building that product."""
    if row_weights is not None:
        factors = *factors, row_weights[:, None]
    return np.einsum(",".join(["ij"] * len(factors)) + "->j", *factors)


SCORINGS = {
    scoring.name: scoring
    for scoring in (
        Scoring("accuracy", "Accuracy", Classify.name, accuracy, is_percentage=True),
        Scoring(
            "balanced_accuracy",
            "Balanced accuracy",
            Classify.name,
            balanced_accuracy,
            favors_rare_classes=True,
            is_percentage=True,
        ),
        Scoring("f1", "F1", Classify.name, f1, favors_rare_classes=True, is_percentage=True),
        Scoring(
            "roc_auc",
            "ROC AUC",
            Classify.name,
            partial(_mean_area, area_under_roc_curve),
            needs_shares=True,
            is_percentage=True,
        ),
        Scoring(
            "average_precision",
            "Average precision",
            Classify.name,
            partial(_mean_area, area_under_precision),
            needs_shares=True,
            is_percentage=True,
        ),
        Scoring(
            "log_loss",
            "Log loss",
            Classify.name,
            log_loss,
            greater_is_better=False,
            needs_shares=True,
        ),
        Scoring("r2", "R²", Regress.name, r_squared),
        Scoring("mae", "MAE", Regress.name, mean_absolute_error, greater_is_better=False),
        Scoring("rmse", "RMSE", Regress.name, root_mean_squared_error, greater_is_better=False),
        Scoring(
            "median_percentage_error",
            "Median % error",
            Regress.name,
            median_percentage_error,
            greater_is_better=False,
            is_percentage=True,
        ),
    )
}


def scorings_for(task: str) -> list[Scoring]:
    """The scorings that suit "classification" or "regression", the default first."""
    return [scoring for scoring in SCORINGS.values() if scoring.task == task]
