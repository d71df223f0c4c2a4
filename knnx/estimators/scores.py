"""Accuracy and R² of the arrays that users pass, which are checked first."""

from typing import Any

import numpy as np

from knnx.errors import warn
from knnx.inputs.features import require_rows
from knnx.inputs.targets import (
    as_numbers,
    as_row_weights,
    as_targets,
    encode_outputs,
    label_family,
    require_discrete,
)
from knnx.predict import scores


def accuracy(
    y_true: Any, y_pred: Any, *, normalize: bool = True, sample_weight: Any = None
) -> float:
    """The fraction of rows predicted right or, with `normalize=False`, their number.

    Rows are matched by position. With several outputs, a row is right when all of them are.
    """
    truth, predicted = _side_by_side(
        as_targets(y_true, name="y_true"), as_targets(y_pred, name="y_pred")
    )
    _require_labels(truth, "y_true")
    _require_labels(predicted, "y_pred")
    for first_labels in zip(truth[0], predicted[0], strict=True):
        true_family, predicted_family = map(label_family, first_labels)
        if true_family != predicted_family:
            raise ValueError(
                f"y_true holds {true_family} and y_pred {predicted_family}, so no row could be "
                "right. Give both in the same form."
            )
    right = (truth == predicted).all(axis=1)
    if sample_weight is None:
        score, total = np.count_nonzero(right), len(right)
    else:
        weights = as_row_weights(sample_weight, len(right))
        score, total = (weights * right).sum(), weights.sum()
    return float(score / total if normalize else score)


def r_squared(y_true: Any, predicted: np.ndarray, sample_weight: Any = None) -> float:
    """The share of variance explained, averaged over the outputs."""
    truth, predicted = _side_by_side(as_numbers(y_true), predicted)
    if len(truth) < 2:
        warn("R² needs at least two rows, so the score is NaN.")
    weights = None if sample_weight is None else as_row_weights(sample_weight, len(truth))
    return scores.r_squared(truth, predicted, weights)


def _require_labels(labels: np.ndarray, name: str) -> None:
    if labels.dtype.kind == "O" or (labels.dtype.kind == "f" and np.isnan(labels).any()):
        encode_outputs(labels, name)  # Raises for a missing label, a fraction or mixed types.
    else:
        require_discrete(labels, name)


def _side_by_side(truth: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both as (rows, outputs), so that a column is never broadcast against a row."""
    require_rows(len(truth), "y_true")
    if len(truth) != len(predicted) or truth.size != predicted.size:
        raise ValueError(
            f"The true values have shape {truth.shape} and the predictions {predicted.shape}; "
            "they must match."
        )
    return truth.reshape(len(truth), -1), predicted.reshape(len(truth), -1)
