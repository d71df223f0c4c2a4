"""Test a model's settings on every fold of a table, and make one report."""

import numpy as np
import pandas as pd

from knnx.hashing import row_hashes
from knnx.predict import Scoring
from knnx.tables import counted, leak_notes
from knnx.workflow.fitting.matching import is_among, is_repeated
from knnx.workflow.fitting.pipeline import Answers, describe_table
from knnx.workflow.model import Model
from knnx.workflow.progress import Progress, Stages
from knnx.workflow.reports.holdout import REPORTS, keeps_shares
from knnx.workflow.reports.question import question_of
from knnx.workflow.reports.report import Outcome, Report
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
    answers = []
    for fold in folds:
        pipeline = data.fit(settings, n_jobs, fold)
        features = table.features[fold.test]
        answers.append(
            pipeline.predict(
                features,
                with_shares=with_shares,
                leave_out=fold.leave_out,
                progress=stages.next(len(features)),
            )
        )
    order = rows.argsort(kind="stable")
    pooled = (
        np.concatenate(parts)[order] for parts in zip(*answers, strict=True) if parts[0] is not None
    )
    rows = rows[order]
    outcome = Outcome(
        pd.Index(table.places.numbers[rows], name=table.places.unit),
        table.labels.iloc[rows],
        Answers(*pooled),
        is_duplicate=_duplicates(table.values, folds)[order],
        features=None,
        clusters=data.clusters(rows),
        weights=None if table.weights is None else table.weights[rows],
        times=None if table.times is None else table.times[rows],
    )
    return REPORTS[data.targets.task_name](
        model=model,
        scoring=scoring,
        outcome=outcome,
        seed=seed,
        heading=describe_table(table, data.targets),
        asks=question_of(table, data.in_time),
        setup=f"Tested on {counted(len(rows), 'row')} by {describe_folds(folds, data)}"
        f"{'' if seed is None else f', seed {seed}'}.",
        notes=[*table.notes, *leak_notes(table)],
    )


def _duplicates(values: np.ndarray, folds: list[Fold]) -> np.ndarray:
    """For each fold's test rows in turn, whether one of its training rows has the same features."""
    hashes = row_hashes(values)
    repeats, by_fold = is_repeated(hashes), []
    for fold in folds:
        is_duplicate = repeats[fold.test]
        if is_duplicate.any() and not fold.is_leave_one_out:
            is_duplicate = is_among(hashes[fold.test], hashes[fold.training_rows(len(values))])
        by_fold.append(is_duplicate)
    return np.concatenate(by_fold)
