"""All that the members share: the label's scale, the trend, and each fold's features."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from knnx.learning.coding import Coding
from knnx.learning.comparables import DistinctExamples
from knnx.learning.curves import Curves, choose_knots
from knnx.learning.descent import Trial
from knnx.learning.examples import Examples, Fold
from knnx.learning.moments import relevance, spread, standardized
from knnx.learning.outcomes import MAX_TRENDS, Outcome, outcome_of
from knnx.learning.ridge import Slopes
from knnx.learning.scales import Scales
from knnx.learning.tails import Tails, drift, fit_tails, share_that_held
from knnx.predict.label_scale import LARGEST_LOG, LabelScale

# The Euclidean lengths of the first weights, of the columns' codes and of the trends.
CODES_WEIGHT, TRENDS_WEIGHT = 1.4, 0.6
MIN_RELEVANCE = 0.1  # A column with no correlation may still matter together with another.
MIN_SKEW = 0.5  # Labels that lean less than this gain nothing from logs.
SHIFT_SHARE = 0.5  # of the mean label


class Fit(NamedTuple):
    """The trends on one scale, where a label is `center + unit * target`."""

    scale: LabelScale
    center: float
    unit: float
    targets: np.ndarray
    outcome: Outcome
    slopes: list[Slopes]


class Preparation:
    """
    Attributes
    ----------
    examples : with any measurements on `scale`, and standardized by `center` and `unit`.
    labels : as they were given.
    trends : of every example, from all the rows.
    trials : one for each fold.
    first_weights : one for each feature.
    """

    def __init__(self, examples: Examples) -> None:
        self.labels, folds = examples.targets, examples.folds()
        n_classes = examples.n_classes
        n_trends = 1 if n_classes in (None, 2) else min(n_classes or 1, MAX_TRENDS)
        coding = Coding(examples, n_trends)
        scales = _scales_to_try(examples.targets) if n_classes is None else [LabelScale()]
        fit, *others = (_fit(coding, examples, scale, folds) for scale in scales)
        if others and folds:
            fit = min(fit, *others, key=lambda each: _held_out_error(each, examples, folds))
        self.scale, self.center, self.unit, targets, self.outcome, slopes = fit
        self.examples = examples = replace(examples, targets=targets)

        outcomes = self.outcome.columns(targets)
        all_rows = [*(fold.training for fold in folds), np.arange(len(examples))]
        curves = [
            coding.curves(each, outcomes, rows) for each, rows in zip(slopes, all_rows, strict=True)
        ]
        features = list(map(coding.features, curves, slopes, all_rows))
        self.feature_map = coding.feature_map(curves[-1], slopes[-1])
        self._knots = [choose_knots(feature)[0] for feature in features[-1].T]
        self._spreads, self.trends = spread(features[-1]), features[-1][:, -n_trends:].copy()
        self.first_weights = _first_weights(features, folds, outcomes, coding.emphasis)

        self.tails, drifts = Tails.of([]), [np.zeros(len(fold.held_out)) for fold in folds]
        if n_classes is None:
            drifts, share = self._drifts(folds, curves, features)
            self.tails = fit_tails(examples, curves[-1], self.scale.is_log, self.unit, share)
        order = examples.own_order()
        self.trials = [
            self._trial(fold, order, features.pop(0), n_trends, own_drifts)
            for fold, own_drifts in zip(folds, drifts, strict=True)
        ]

    def scales(self, weights: np.ndarray, max_axes: int | None) -> Scales:
        """Lines on which a feature's standard deviation is its weight. The heaviest are first."""
        heaviest = np.argsort(-weights, kind="stable")[:max_axes]
        return Scales(self._knots, weights / self._spreads, heaviest.tolist())

    def _drifts(
        self, folds: list[Fold], curves: list[Curves], features: list[np.ndarray]
    ) -> tuple[list[np.ndarray], float]:
        """What time adds to each fold's held-out rows, and the share of its slope that does so."""
        examples, drifts, errors = self.examples, [], []
        for fold, own_curves, own_features in zip(folds, curves, features, strict=False):
            drifts.append(drift(examples, own_curves, fold))
            estimates = self.outcome.base + own_features[fold.held_out, -1]
            errors.append(examples.targets[fold.held_out] - estimates)
        share = share_that_held(np.concatenate(drifts), np.concatenate(errors)) if folds else 0.0
        return [share * each for each in drifts], share

    def _trial(
        self, fold: Fold, order: np.ndarray, features: np.ndarray, n_trends: int, drifts: np.ndarray
    ) -> Trial:
        examples, held_out = self.examples, fold.held_out
        training = order[np.isin(order, fold.training)]
        return Trial(
            distinct=DistinctExamples.of(examples, training, self.outcome.averages_labels),
            held_out=held_out,
            positions=Curves.of(self._knots, [(0, 0, self._knots[0])]).locate(features),
            trends=features[:, -n_trends:].copy(),
            targets=examples.targets[held_out],
            weights=examples.weights[held_out],
            drifts=drifts,
        )


def _scales_to_try(labels: np.ndarray) -> list[LabelScale]:
    """The label's own units first."""
    scales, largest = [LabelScale()], labels.max()
    if labels.min() < 0 or not 0 < largest < np.exp(LARGEST_LOG):
        return scales
    if np.mean(standardized(labels / largest) ** 3) > MIN_SKEW:
        scales.append(LabelScale(True, float(SHIFT_SHARE * largest * np.mean(labels / largest))))
        scales += [LabelScale(True)] if labels.min() > 0 else []
    return scales


def _fit(coding: Coding, examples: Examples, scale: LabelScale, folds: list[Fold]) -> Fit:
    targets, center, unit = scale.forward(examples.targets), 0.0, 1.0
    if examples.n_classes is None:
        size = np.abs(targets).max() or 1  # Dividing by it keeps squares from overflowing.
        center, unit = size * np.mean(targets / size), size * np.std(targets / size)
        targets = standardized(targets / size)
    outcome = outcome_of(targets, examples.n_classes, examples.weights)
    slopes = coding.slopes(outcome, targets, folds)
    return Fit(scale, float(center), float(unit), targets, outcome, slopes)


def _held_out_error(fit: Fit, examples: Examples, folds: list[Fold]) -> float:
    """The trend's mean absolute error times its root mean squared one, in the label's units."""
    rows = np.concatenate([fold.held_out for fold in folds])
    trends = [each.fitted[fold.held_out, 0] for each, fold in zip(fit.slopes, folds, strict=False)]
    scaled = fit.center + fit.unit * (fit.outcome.base + np.concatenate(trends))
    labels, weights = examples.targets[rows], examples.weights[rows]
    estimates = fit.scale.inverse(scaled + fit.scale.offset_to_mean(scaled, labels, weights))
    errors = np.abs(estimates - labels) / examples.targets.max()
    with np.errstate(over="ignore"):
        return float(errors @ weights * np.sqrt(errors**2 @ weights))


def _first_weights(
    features: list[np.ndarray], folds: list[Fold], outcomes: np.ndarray, emphasis: np.ndarray
) -> np.ndarray:
    """By each code's correlation with the outcomes of rows that it was not learned from."""
    n_trends = outcomes.shape[1]
    codes = features[-1][:, :-n_trends].copy()
    for fold, own in zip(folds, features, strict=False):
        codes[fold.held_out] = own[fold.held_out, :-n_trends]
    weights = emphasis * (relevance(codes, outcomes) + MIN_RELEVANCE)
    weights *= CODES_WEIGHT / np.linalg.norm(weights)
    return np.append(weights, np.full(n_trends, TRENDS_WEIGHT / np.sqrt(n_trends)))
