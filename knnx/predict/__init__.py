"""From neighbours to answers: votes, means and scores.

    task = Classify(codes, n_classes, weights="distance")      # or Regress(targets)
    VoterSearch(index).answer(task.predict, queries, k, include_ties=True)

The estimators, `Model` and Dask all predict this way.

    task        the interface; `classify` and `regress` implement it
    voters      the neighbours of some queries, as a task reads them
    weights     a weight from each distance
    label_scale measurements in their own units, or in logs
    row_weights the same tasks where each training row has a weight of its own
    search      finds the voters in any index, with all the rows that tie at the k-th place
    rounds      the queries that must ask again to find the end of their tie
    duplicates  the same search where many rows are equal
    ties        long ties, as sets of rows that are each tallied once
    scores      the table of scorings
    curves      the ROC and precision curves, and their areas
    appender    an array with room to grow, for the targets that `partial_fit` adds
    donors      fills a gap from the nearest rows that have its column
    densities   the local outlier factor
"""

from knnx.predict.classify import Classify, balanced_weights, require_tie_rule
from knnx.predict.curves import precision_recall_curve, roc_curve
from knnx.predict.regress import Regress, sorted_mean
from knnx.predict.rounds import without_rows
from knnx.predict.row_weights import WeightedClassify, WeightedRegress
from knnx.predict.scores import (
    SCORINGS,
    Scoring,
    precision_recall_f1,
    ranked_classes,
    rarer_class,
    scorings_for,
)
from knnx.predict.search import VoterSearch
from knnx.predict.task import Task
from knnx.predict.voters import Voters
from knnx.predict.weights import Weighting, require_weighting

__all__ = [
    "SCORINGS",
    "Classify",
    "Regress",
    "Scoring",
    "Task",
    "VoterSearch",
    "Voters",
    "WeightedClassify",
    "WeightedRegress",
    "Weighting",
    "balanced_weights",
    "precision_recall_curve",
    "precision_recall_f1",
    "ranked_classes",
    "rarer_class",
    "require_tie_rule",
    "require_weighting",
    "roc_curve",
    "scorings_for",
    "sorted_mean",
    "without_rows",
]
