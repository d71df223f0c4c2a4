"""How well a fitted model does on a table with labels, which may hold its own training rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from knnx.tables import Note, counted, read_test_table
from knnx.workflow.fitting.pipeline import describe_table
from knnx.workflow.model import Model
from knnx.workflow.progress import Progress
from knnx.workflow.reports.cross_validation import cross_validate
from knnx.workflow.reports.holdout import REPORTS, predict_test_rows
from knnx.workflow.reports.overlap import training_rows_in, without_related_rows
from knnx.workflow.reports.question import GIVEN_ROWS, question_of, question_of_test_table
from knnx.workflow.reports.report import Report
from knnx.workflow.validation.dataset import Dataset
from knnx.workflow.validation.scorecard import choose_scoring


def report_on(
    model: Model,
    source: Any,
    *,
    scoring: str | None = None,
    leave_one_out: bool | None = None,
    groups: bool = True,
    progress: Progress | None = None,
    **options: Any,
) -> Report:
    """Training rows are left out or, if there are no others, cross-validated.

    With `groups`, their copies and new rows of their subjects are left out too. With
    `leave_one_out` given, every row is scored, as in `Model.score`.
    """
    pipeline = model.pipeline
    chosen = choose_scoring(scoring, pipeline.targets)
    test = read_test_table(source, pipeline.table, **options)
    data = Dataset.of(pipeline)
    is_seen = training_rows_in(test, data) if leave_one_out is None else np.zeros(len(test), bool)
    if is_seen.all():
        report = cross_validate(model, data, data.folds(None), data.seed, chosen, progress)
        reason = (
            f"The model trained on every row of {test.places.source}, so its settings are "
            "cross-validated on its training rows instead."
        )
        notes = [Note("training rows", reason), *report.notes]
        return replace(report, notes=notes, was_tuned=bool(pipeline.learned_weights))
    if is_seen.any():
        left_out = test.places[is_seen].left_out("that the model trained on")
        test = replace(test.take(~is_seen), notes=[*test.notes, *left_out])
    question = question_of(data.table, are_later=False) if leave_one_out else GIVEN_ROWS
    if groups and leave_one_out is None and data.table.choices.get("groups") is not False:
        test = without_related_rows(test, data, pipeline.n_jobs)
        question = question_of_test_table(data.table, test)
    return REPORTS[pipeline.targets.task_name](
        model=model,
        scoring=chosen,
        outcome=predict_test_rows(pipeline, test, chosen, bool(leave_one_out), progress),
        seed=None,
        heading=f"{test.places.source}: {counted(len(test), 'row')} to score.",
        asks=question,
        setup=f"Trained on {describe_table(pipeline.table, pipeline.targets)}",
        notes=[*test.notes, *pipeline.unseen(test)],
        was_tuned=bool(pipeline.learned_weights),
    )
