"""Test a model's settings on every fold of a table, and make one report."""

from dataclasses import replace

import numpy as np
import pandas as pd

from knnx.predict import Scoring
from knnx.tables import counted, leak_notes
from knnx.workflow.fitting.matching import has_copy, have_twins
from knnx.workflow.fitting.pipeline import Answers, describe
from knnx.workflow.model import Model
from knnx.workflow.progress import Progress, Stages
from knnx.workflow.reports.holdout import REPORTS, keeps_shares
from knnx.workflow.reports.report import Report, Trial
from knnx.workflow.validation.dataset import Dataset, describe_folds
from knnx.workflow.validation.folds import Fold


def cross_validate(
    model: Model,
    data: Dataset,
    folds: list[Fold],
    seed: int | None,
    scoring: Scoring,
    progress: Progress | None,
) -> Report:
    """`model` is fitted on all of `data`. The report has the test rows in the table's order."""
    table, settings, n_jobs = data.table, model.pipeline.settings, model.pipeline.n_jobs
    rows = np.concatenate([fold.test for fold in folds])
    stages = Stages(progress, len(rows))
    with_shares = keeps_shares(data.targets, len(rows), scoring)
    has_twin = have_twins(table.values)
    answers, is_duplicate = [], []
    for fold in folds:
        k = min(settings.n_neighbors, fold.n_training(len(table)))
        pipeline = data.fit(replace(settings, n_neighbors=k), n_jobs, fold)
        values = table.values[fold.test]
        answers.append(
            pipeline.predict(
                values,
                with_shares=with_shares,
                leave_out=fold.leave_out,
                progress=stages.next(len(values)),
            )
        )
        twins = has_twin[fold.test]
        is_duplicate.append(
            twins if fold.one_by_one or not twins.any() else has_copy(values, pipeline.table.values)
        )
    order = rows.argsort(kind="stable")
    pooled = (
        np.concatenate(parts)[order] for parts in zip(*answers, strict=True) if parts[0] is not None
    )
    rows = rows[order]
    trial = Trial(
        pd.Index(table.places.numbers[rows], name=table.places.unit),
        table.labels.iloc[rows],
        Answers(*pooled),
        is_duplicate=np.concatenate(is_duplicate)[order],
        values=None,
        clusters=data.clusters(rows),
    )
    return REPORTS[data.targets.task_name](
        model=model,
        scoring=scoring,
        trial=trial,
        seed=seed,
        heading=describe(table, data.targets),
        setup=f"Tested on {counted(len(rows), 'row')} by {describe_folds(folds, data)}"
        f"{'' if seed is None else f', seed {seed}'}.",
        notes=[*table.notes, *leak_notes(table)],
    )
