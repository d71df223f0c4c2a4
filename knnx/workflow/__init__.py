"""From a table to a tuned, explained, saved model. knnx/settings.py lists a model's settings.

The model
    model             `Model` and `load_model`, the public face of a pipeline
    pipeline          encode, search, predict: the path that every answer takes
    encoder           from a table's values to the matrix that is searched; see also scaling
    learned_encoder   the same, for the learned distance
    row_reader        one row, or plain numbers, read without the table reader
    targets           classes or measurements
    intervals         prediction intervals for regression
    explanation       why one row got its answer
    similar           `neighbors`: the rows most like each row
    matching          which training row a row is a copy of
    model_file        what a saved model holds

Measuring it
    dataset           a table and its splits; see also folds and leave_one_out
    scorecard         answers against the truth, and against the baseline
    holdout           a fitted model tested on other rows
    cross_validation  its settings tested on every fold
    uncertainty       how far a score may be off
    evaluation        `evaluate`
    fitted_report     the same report for a saved model
    report            their result, with class_report and regression_report
    grid              many settings scored on the same folds
    tuning            `tune`, and tuning_result

Showing it
    display           results as terminal text and as notebook HTML
    plots             the pictures
    progress          one count of progress over several stages
"""

from knnx.workflow.evaluation import evaluate
from knnx.workflow.explanation import Explanation
from knnx.workflow.model import Model, load_model
from knnx.workflow.report import Report
from knnx.workflow.similar import neighbors
from knnx.workflow.tuning import tune
from knnx.workflow.tuning_result import Tuning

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
