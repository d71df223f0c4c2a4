"""The method from end to end."""

from collections.abc import Callable, Sequence

import numpy as np

from knnx.learning.curves import Curves
from knnx.learning.descent import descend
from knnx.learning.distance import LearnedDistance, distance_terms
from knnx.learning.features import fit_features
from knnx.learning.loss import BrierLoss, Loss, SquaredLoss
from knnx.learning.moments import relevance
from knnx.learning.sampling import Fold, deal_folds, sample_rows
from knnx.learning.scales import Scales, trend_slope

# The Euclidean lengths of the first weights, of the columns' codes and of the linear scores.
CODES_WEIGHT, SCORES_WEIGHT = 1.4, 0.6
MIN_RELEVANCE = 0.1  # A column with no correlation may still matter together with another.
N_PAIRS_WEIGHED = 500  # pairs of rows, over which each column's share of the distance is measured


def learn_distance(
    values: np.ndarray,
    is_category: np.ndarray,
    targets: np.ndarray,
    n_classes: int | None,
    groups: np.ndarray | None = None,
    n_jobs: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> LearnedDistance:
    """Learn from at least one row. Neither the rows' order nor `n_jobs` changes a bit.

    Parameters
    ----------
    values : float64 rows, finite but for NaN gaps. A category is its level's number, from 0.
    is_category : one boolean a column.
    targets : class numbers below `n_classes`, or finite measurements if that is None.
    groups : one integer a row. Rows of one group never vote on each other while learning.
    progress : called with the steps done and the steps in all.
    """
    rows = sample_rows(values, targets, groups)
    values, targets = values[rows] + 0.0, targets[rows]  # Adding 0 turns -0.0 into 0.0.
    folds = deal_folds(targets, None if groups is None else groups[rows])
    loss: Loss = SquaredLoss(targets) if n_classes is None else BrierLoss(targets, n_classes)

    *fold_features, features = fit_features(values, is_category, loss.outcomes, folds)
    located = features.locate(values)
    features_by_fold = [each.at(located) for each in fold_features]
    final = features.at(located)
    scales = Scales(final, _first_weights(final, features_by_fold, folds, loss.outcomes))
    parameters = descend(scales, loss, folds, features_by_fold, n_jobs, progress)

    curves, slope = scales.curves(parameters), trend_slope(parameters) * loss.trend_unit
    return LearnedDistance(features, curves, slope, _column_weights(features, curves, values))


def _first_weights(
    features: np.ndarray,
    features_by_fold: Sequence[np.ndarray],
    folds: Sequence[Fold],
    outcomes: np.ndarray,
) -> np.ndarray:
    """By each code's correlation with the outcomes of rows that it was not learned from."""
    n_scores = outcomes.shape[1]
    codes = features[:, :-n_scores].copy()
    for fold, own in zip(folds, features_by_fold, strict=True):
        codes[fold.held_out] = own[fold.held_out, :-n_scores]
    weights = relevance(codes, outcomes) + MIN_RELEVANCE
    weights *= CODES_WEIGHT / np.linalg.norm(weights)
    return np.append(weights, np.full(n_scores, SCORES_WEIGHT / np.sqrt(n_scores)))


def _column_weights(features: Curves, scales: Curves, shuffled: np.ndarray) -> np.ndarray:
    rows = shuffled[:N_PAIRS_WEIGHED]
    totals = distance_terms(features, scales, rows, np.roll(rows, 1, axis=0)).sum(axis=0)
    return totals / totals.sum() if totals.any() else np.full(len(totals), 1 / len(totals))
