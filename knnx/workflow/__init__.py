"""From a table to a tuned, explained, saved model. knnx/settings.py lists a model's settings.

Each part uses only those above it.

    display, plots, progress   results as text, HTML and pictures; a count of the work done
    fitting/                   the pipeline: encode, search, predict
    copies/                    the rows that belong together although no column says so
    validation/                hold-outs, folds and scores
    intervals, widening        prediction intervals for regression, and beyond the training range
    explanation                why one row got its answer
    similar                    `neighbors`: the rows most like each row
    column_roles               the options of `fit` that clones keep
    model_file, saved_splits   what a saved model holds
    model                      `Model` and `load_model`, the public face of all the above
    reports/                   how well a model did
    evaluation, tuning         `evaluate` and `tune`
"""

from knnx.workflow.evaluation import evaluate
from knnx.workflow.explanation import Explanation
from knnx.workflow.model import Model, load_model
from knnx.workflow.reports.report import Report
from knnx.workflow.reports.tuning import Tuning
from knnx.workflow.similar import neighbors
from knnx.workflow.tuning import tune

__all__ = [
    "Explanation",
    "Model",
    "Report",
    "Tuning",
    "evaluate",
    "load_model",
    "neighbors",
    "tune",
]
