"""How well shares rank the rows of one class above the rest, as the threshold falls."""

import numpy as np

Weights = np.ndarray | None  # above 0, one for each row


def roc_curve(
    is_positive: np.ndarray, shares: np.ndarray, weights: Weights = None
) -> tuple[np.ndarray, np.ndarray]:
    """The false and true positive rates at each threshold, from (0, 0) to (1, 1)."""
    false, true = _flagged(is_positive, shares, weights)
    return np.append(0, false / (false[-1] or 1)), np.append(0, true / (true[-1] or 1))


def area_under_roc_curve(is_positive: np.ndarray, shares: np.ndarray, weights: Weights) -> float:
    """The chance that a positive row has a higher share than a negative one; a draw counts half."""
    false, true = _flagged(is_positive, shares, weights)
    twice_the_area = np.diff(false, prepend=0) * (true + np.append(0, true[:-1]))
    return twice_the_area.sum() / (2 * false[-1] * true[-1])


def precision_recall_curve(
    is_positive: np.ndarray, shares: np.ndarray, weights: Weights = None
) -> tuple[np.ndarray, np.ndarray]:
    """The recall and the precision at each threshold, from the highest down."""
    false, true = _flagged(is_positive, shares, weights)
    return true / true[-1], true / (true + false)


def area_under_precision(is_positive: np.ndarray, shares: np.ndarray, weights: Weights) -> float:
    """The mean, over the positive rows, of the precision at the threshold that first flags each."""
    recall, precision = precision_recall_curve(is_positive, shares, weights)
    return (np.diff(recall, prepend=0) * precision).sum()


def _flagged(
    is_positive: np.ndarray, shares: np.ndarray, weights: Weights
) -> tuple[np.ndarray, np.ndarray]:
    """For each different share, the negative and the positive rows with at least that share."""
    order = shares.argsort()[::-1]
    ends = np.append(np.flatnonzero(np.diff(shares[order])), len(shares) - 1)
    is_true, each = is_positive[order], 1.0 if weights is None else weights[order]
    return (~is_true * each).cumsum()[ends], (is_true * each).cumsum()[ends]
