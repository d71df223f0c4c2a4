"""A member of the ensemble: a distance, a rule that weighs neighbours, and a part of the trend."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from knnx.learning.curves import Curves
from knnx.learning.outcomes import Outcome
from knnx.learning.rules import Neighbors, Rule, Weighing


class Estimate(NamedTuple):
    scores: np.ndarray
    weighing: Weighing
    trend_gaps: np.ndarray  # each query's trends, less its neighbours' weighted ones


@dataclass(frozen=True, eq=False)
class Member:
    """
    Attributes
    ----------
    scales : from features to points.
    constants : the rule's.
    slope : the change in the score for each unit of the trend.
    share : its part in the ensemble.
    """

    rule: Rule
    scales: Curves
    constants: np.ndarray
    slope: float
    share: float = 1.0


def estimate(
    near: Neighbors, rule: Rule, constants: np.ndarray, slope: float, outcome: Outcome
) -> Estimate:
    """The trend at each query, plus a weighted sum of what the trend misses at its neighbours."""
    log_odds = outcome.base + slope * near.trends[:, :, 0] if outcome.is_logistic else None
    weighing = rule.weigh(near, constants, log_odds)
    scores = outcome.base + outcome.departures(weighing.weights, weighing.responses)
    trend_gaps = near.query_trends - np.einsum("qk,qkt->qt", weighing.weights, near.trends)
    scores[:, outcome.trended] += slope * trend_gaps
    return Estimate(scores, weighing, trend_gaps)
