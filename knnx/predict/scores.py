"""The table of scorings. Each compares true class codes or numbers with a task's answers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from knnx.predict.classify import Classify
from knnx.predict.regress import Regress

MIN_SHARE = np.finfo(np.float64).eps  # keeps the log loss finite, as in scikit-learn


@dataclass(frozen=True)
class Scoring:
    """Call it with the truth and `Task.predict`, or `Task.estimate` if it `needs_shares`."""

    name: str
    title: str
    task: str
    function: Callable[[np.ndarray, np.ndarray], float]
    greater_is_better: bool = True
    needs_shares: bool = False
    favors_rare_classes: bool = False  # so class weights may improve it
    is_percentage: bool = False  # when it is printed

    def __call__(self, truth: np.ndarray, answers: np.ndarray) -> float:
        return float(self.function(truth, answers))


def accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    return np.count_nonzero(truth == predicted) / len(truth)


def precision_recall_f1(
    truth: np.ndarray, predicted: np.ndarray, n_classes: int | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One value a class in each, with 0 for 0 / 0."""
    n_classes = n_classes or max(truth.max(), predicted.max()) + 1
    n_true, n_predicted, n_right = (
        np.bincount(codes, minlength=n_classes)
        for codes in (truth, predicted, truth[truth == predicted])
    )
    f1s = 2 * n_right / (n_true + n_predicted).clip(1)
    return n_right / n_predicted.clip(1), n_right / n_true.clip(1), f1s


def balanced_accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The mean recall of the classes that occur."""
    _, recalls, _ = precision_recall_f1(truth, predicted)
    return recalls[np.flatnonzero(np.bincount(truth))].mean()


def rarer_class(truth: np.ndarray) -> int:
    """The code that occurs least often, or of equally rare ones the last."""
    counts = np.bincount(truth)
    present = np.flatnonzero(counts)[::-1]
    return int(present[counts[present].argmin()])


def f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """Of two classes, the rarer one's. Of more, the mean over those that occur or are predicted."""
    *_, f1s = precision_recall_f1(truth, predicted)
    seen = np.flatnonzero(np.bincount(np.append(truth, predicted)))
    return f1s[seen].mean() if len(seen) > 2 else f1s[rarer_class(truth)]


def roc_curve(is_positive: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The false and true positive rates at each threshold, from (0, 0) to (1, 1)."""
    order = shares.argsort()[::-1]
    n_flagged = np.append(np.flatnonzero(np.diff(shares[order])) + 1, len(shares))
    n_true = is_positive[order].cumsum()[n_flagged - 1]
    n_false = n_flagged - n_true
    return np.append(0, n_false / max(n_false[-1], 1)), np.append(0, n_true / max(n_true[-1], 1))


def roc_auc(truth: np.ndarray, shares: np.ndarray) -> float:
    """The mean area of each class that occurs against the rest; NaN if only one does."""
    present = np.flatnonzero(np.bincount(truth))
    if len(present) < 2:
        return np.nan
    codes = present[1:] if shares.shape[1] == 2 else present
    return sum(_area_under_curve(truth == code, shares[:, code]) for code in codes) / len(codes)


def _area_under_curve(is_positive: np.ndarray, shares: np.ndarray) -> float:
    """The chance that a positive row has a higher share than a negative one; a draw counts half."""
    positives, negatives = np.sort(shares[is_positive]), np.sort(shares[~is_positive])
    n_lower = negatives.searchsorted(positives, "left").sum()
    n_not_higher = negatives.searchsorted(positives, "right").sum()
    return (n_lower + n_not_higher) / (2 * len(positives) * len(negatives))


def log_loss(truth: np.ndarray, shares: np.ndarray) -> float:
    return -np.log(shares[np.arange(len(truth)), truth].clip(MIN_SHARE)).mean()


def mean_absolute_error(truth: np.ndarray, predicted: np.ndarray) -> float:
    return np.abs(truth - predicted).mean()


def root_mean_squared_error(truth: np.ndarray, predicted: np.ndarray) -> float:
    errors = truth - predicted
    unit = _unit_for_squaring(errors)
    return np.sqrt(((errors / unit) ** 2).mean()) * unit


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
            "roc_auc", "ROC AUC", Classify.name, roc_auc, needs_shares=True, is_percentage=True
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
    )
}


def scorings_for(task: str) -> list[Scoring]:
    """The scorings that suit "classification" or "regression", the default first."""
    return [scoring for scoring in SCORINGS.values() if scoring.task == task]
