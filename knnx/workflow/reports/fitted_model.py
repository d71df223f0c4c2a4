"""How well a fitted model does on a table with labels, which may hold its own training rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from knnx.tables import Note, Table, counted, read_test_table
from knnx.workflow.fitting.matching import is_repeated, row_hashes
from knnx.workflow.fitting.pipeline import Pipeline, describe_table
from knnx.workflow.model import Model
from knnx.workflow.progress import Progress
from knnx.workflow.reports.cross_validation import cross_validate
from knnx.workflow.reports.holdout import REPORTS, predict_test_rows, without_known_groups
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

    With `groups`, new rows of the groups that it trained on are left out too. With `leave_one_out`
    given, the model itself answers for every row, as in `Model.score`.
    """
    pipeline = model.pipeline
    chosen = choose_scoring(scoring, pipeline.targets)
    test = read_test_table(source, pipeline.table, **options)
    is_seen = _training_rows(pipeline, test) if leave_one_out is None else np.zeros(len(test), bool)
    if is_seen.all():
        data = Dataset.of(pipeline)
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
    if groups and leave_one_out is None:
        test = without_known_groups(test, pipeline.table)
    return REPORTS[pipeline.targets.task_name](
        model=model,
        scoring=chosen,
        outcome=predict_test_rows(pipeline, test, chosen, bool(leave_one_out), progress),
        seed=None,
        heading=f"{test.places.source}: {counted(len(test), 'row')} to score.",
        setup=f"Trained on {describe_table(pipeline.table, pipeline.targets)}",
        notes=[*test.notes, *pipeline.unseen(test)],
        was_tuned=bool(pipeline.learned_weights),
    )


def _training_rows(pipeline: Pipeline, test: Table) -> np.ndarray:
    """Which rows the model trained on.

    New rows can equal training rows by chance, so one table must hold the whole of the other.
    Where most training rows are duplicates, even that can be chance, and the tables must be equal.
    """
    is_paired = pipeline.own_rows(test.values, test.labels) >= 0
    n_training = len(pipeline.table)
    is_nested = is_paired.sum() == min(len(test), n_training)
    is_proven = is_nested and (
        len(test) == n_training or is_repeated(row_hashes(pipeline.table.values)).mean() < 0.5
    )
    return is_paired & is_proven
