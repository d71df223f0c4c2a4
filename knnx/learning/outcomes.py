"""What depends on the task: the scores that neighbours add up to, their loss and their meaning.

Scores are a matrix with a row for each query. A measurement has one score, and so do two classes:
the log-odds of the second. More classes have a score each, which is roughly their share.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import expit, log_softmax

MAX_TRENDS = 12  # Rarer classes get no mean or trend of their own.
LEAST_VARIANCE = 1e-9  # of standardized labels: an exact fit must not divide by 0
LINK_SIZE = 3
# Scores pass through a softplus of this width, divided by the number of classes, to be positive.
TOTAL_SOFTNESS, FEWEST_SOFT_CLASSES = 0.1, 5
LOWEST_SOFT_SCORE = -30  # in widths; the softplus of anything lower would underflow


class Loss(NamedTuple):
    """A weighted mean of the rows' negative log-likelihoods, and its gradients."""

    value: float
    grad_score: np.ndarray
    grad_link: np.ndarray


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """
    Attributes
    ----------
    base : the scores of a row of which nothing is known.
    trended : which of the scores have a trend.
    link : constants of the step from scores to probabilities, all 0 before they are fitted.
    """

    scale_name: ClassVar[str]
    is_logistic: ClassVar[bool] = False
    # Whether equal rows can be one voter with their mean label.
    averages_labels: ClassVar[bool] = True

    base: np.ndarray
    trended: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))
    link: np.ndarray = field(default_factory=lambda: np.zeros(LINK_SIZE))

    def columns(self, targets: np.ndarray) -> np.ndarray:
        """What the trend is fitted to: one column for each of `trended`."""
        return targets[:, None].astype(np.float64)

    def departures(self, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Each query's weighted sum of its neighbours' scores less the base."""
        return (weights * (labels - self.base)).sum(axis=1, keepdims=True)

    def grad_weight(self, grad_score: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The chain rule through `departures`."""
        return grad_score * (labels - self.base)

    def score_of(self, code: int) -> tuple[int, int]:
        """Which score speaks for a class, and with which sign."""
        return code, 1

    @abstractmethod
    def estimates(self, scores: np.ndarray) -> np.ndarray:
        """The measurement, or each class's probability."""

    @abstractmethod
    def loss(self, scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Loss:
        """`weights` add up to 1."""


class Measurement(Outcome):
    scale_name = "label"

    def estimates(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def loss(self, scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Loss:
        """Errors count as normal, with their own variance."""
        errors = scores[:, 0] - targets
        variance = (weights * errors**2).sum() + LEAST_VARIANCE
        grad_score = (weights * errors / variance)[:, None]
        return Loss(np.log(variance) / 2, grad_score, np.zeros(LINK_SIZE))


class TwoClasses(Outcome):
    scale_name = "log-odds"
    is_logistic = True

    def score_of(self, code: int) -> tuple[int, int]:
        return 0, 1 if code else -1

    def estimates(self, scores: np.ndarray) -> np.ndarray:
        return expit(scores * [-1, 1])

    def loss(self, scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Loss:
        losses = np.logaddexp(0, scores[:, 0]) - targets * scores[:, 0]
        grad_score = (weights * (expit(scores[:, 0]) - targets))[:, None]
        return Loss((weights * losses).sum(), grad_score, np.zeros(LINK_SIZE))


class ManyClasses(Outcome):
    """A class's probability is in proportion to `softplus((score - shift) / width) ** power`."""

    scale_name = "score"
    averages_labels = False

    def columns(self, targets: np.ndarray) -> np.ndarray:
        return (targets[:, None] == self.trended).astype(np.float64)

    def departures(self, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
        n_queries, n_classes = len(weights), len(self.base)
        cells = np.arange(n_queries)[:, None] * n_classes + labels
        sums = np.bincount(cells.ravel(), weights.ravel(), n_queries * n_classes)
        return sums.reshape(n_queries, n_classes) - weights.sum(axis=1, keepdims=True) * self.base

    def grad_weight(self, grad_score: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.take_along_axis(grad_score, labels, axis=1) - (grad_score @ self.base)[:, None]

    def estimates(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(log_softmax(self._logits(self._widths_above_shift(scores)), axis=1))

    def loss(self, scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Loss:
        widths = self._widths_above_shift(scores)
        logits, own = self._logits(widths), (np.arange(len(scores)), targets)
        logs = log_softmax(logits, axis=1)
        grad_logit = np.exp(logs)
        grad_logit[own] -= 1
        grad_logit *= weights[:, None]
        slopes = self._power * expit(widths) / np.logaddexp(0, widths)
        grad_width = grad_logit * slopes * (widths > LOWEST_SOFT_SCORE)
        shift = self.link[2]
        grad_link = [
            (grad_logit * logits).sum(),
            -(grad_width * (widths + shift)).sum(),
            -grad_width.sum(),
        ]
        return Loss(-(weights * logs[own]).sum(), grad_width / self._width, np.array(grad_link))

    @property
    def _power(self) -> float:
        return np.exp(self.link[0])

    @property
    def _width(self) -> float:
        return np.exp(self.link[1]) * TOTAL_SOFTNESS / max(len(self.base), FEWEST_SOFT_CLASSES)

    def _widths_above_shift(self, scores: np.ndarray) -> np.ndarray:
        return np.maximum(scores / self._width - self.link[2], LOWEST_SOFT_SCORE)

    def _logits(self, widths: np.ndarray) -> np.ndarray:
        return self._power * np.log(np.logaddexp(0, widths))


def outcome_type(n_classes: int | None) -> type[Outcome]:
    return Measurement if n_classes is None else TwoClasses if n_classes == 2 else ManyClasses


def outcome_of(targets: np.ndarray, n_classes: int | None, weights: np.ndarray) -> Outcome:
    if n_classes is None:
        return Measurement(np.array([np.average(targets, weights=weights)]))
    counts = np.bincount(targets, weights, n_classes)
    if n_classes == 2:  # Half a row more of each keeps the odds finite.
        return TwoClasses(np.diff(np.log(counts + 0.5)))
    commonest = np.argsort(-counts, kind="stable")[:MAX_TRENDS]
    return ManyClasses(counts / counts.sum(), commonest.astype(np.int64))
