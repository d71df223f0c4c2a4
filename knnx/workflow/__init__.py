"""From a table to a tuned, explained, saved model.

settings       k, the metric and the vote, checked once
pipeline       encode, search, vote: the one path that every answer takes
model          `Model` and `load_model`, the public face of a pipeline
model_file     the saved format
explanation    why one row got its answer
evaluation     `evaluate`, which returns a `Report` (report)
tuning         `tune`, which scores settings by cross_validation
display        results as terminal text and as notebook HTML
plots          the confusion matrix, and accuracy against k
"""

from knnx.workflow.evaluation import evaluate
from knnx.workflow.explanation import Explanation
from knnx.workflow.model import Model, load_model
from knnx.workflow.model_file import ModelFileError
from knnx.workflow.report import Report
from knnx.workflow.tuning import Tuning, tune

__all__ = [
    "Explanation",
    "Model",
    "ModelFileError",
    "Report",
    "Tuning",
    "evaluate",
    "load_model",
    "tune",
]
