"""`evaluate`: score one model on a hold-out, a test table or some folds."""

from typing import Any

import numpy as np
import pandas as pd

from knnx.errors import InputError, InputTypeError, Option
from knnx.predict import Scoring
from knnx.settings import Settings
from knnx.tables import counted, leak_notes, read_table
from knnx.workflow.holdout import REPORTS, Split, keeps_shares, seed_of
from knnx.workflow.matching import has_copy, have_twins
from knnx.workflow.model import Model
from knnx.workflow.pipeline import Answers, describe
from knnx.workflow.progress import Progress, Stages
from knnx.workflow.report import Report, Trial
from knnx.workflow.scorecard import choose_scoring
from knnx.workflow.splitter import Splitter, describe_folds, is_splitter
from knnx.workflow.targets import Targets


def evaluate(
    X: Any,
    y: Any = None,
    *,
    scoring: str | None = None,
    test_size: float | None = None,
    test: Any = None,
    cv: Any = None,
    stratify: bool = False,
    shuffle: bool = True,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Any:
    """Fit a `Model` on part of a table, and return a `Report` of how it does on the rest.

    Parameters
    ----------
    X, y : as in `Model.fit`.
    options : the settings of `Model`, such as `n_neighbors`, and the options of `load_table`.
        Among these, `groups` names a column whose rows stay together on one side of every split.
    scoring : the score that the model must beat the baseline by. The default is accuracy, or R².
    test_size : the fraction, or number, of rows to hold out. The default is 0.2.
    test : a separate table to test on, with its label column, or a pair `(X, y)`. All of `X` is
        then for training.
    cv : to cross-validate instead: a number of folds, "loo", or a scikit-learn splitter.
    stratify : whether the held-out rows keep the proportions of the classes, as folds always do.
    shuffle : False for rows in time order. Test rows then always follow their training rows.
    random_state : the seed of the split.
    progress : called now and then with the work done and the work in all.
    """
    settings = Settings(**Settings.pop_from(options)).checked()
    require_one_of(test=test, test_size=test_size, cv=cv)
    table = read_table(X, y, task=settings.task, **options)
    data = Splitter(table, Targets.of(table), shuffle, random_state).following(cv)
    chosen = choose_scoring(scoring, data.targets)
    _check_stratify(stratify, data)
    if cv is not None:
        return _cross_validate(data, settings, cv, chosen, n_jobs, progress)
    if test is not None:
        split = Split.with_test_table(data, test, options)
    else:
        split = Split.by_fold(data, data.hold_out(test_size, stratify))
    stages = Stages(progress, len(split.test) + settings.is_learned * len(split.training.table))
    learning = stages.next(len(split.training.table)) if settings.is_learned else None
    pipeline = split.training.fit(settings, n_jobs, progress=learning)
    return split.report(pipeline, chosen, stages.next(len(split.test)))


def require_one_of(**options: Any) -> None:
    if len(given := [name for name, value in options.items() if value is not None]) > 1:
        raise InputError("Give ", Option(given[0]), " or ", Option(given[1]), ", not both.")


def _check_stratify(stratify: Any, data: Splitter) -> None:
    if not isinstance(stratify, bool | np.bool_):
        raise InputTypeError(Option("stratify"), " must be True or False; the labels are known.")
    if stratify and (data.targets.strata is None or not data.shuffle):
        raise InputError(Option("stratify", True), " needs classes, in rows that may be shuffled.")


def _cross_validate(
    data: Splitter,
    settings: Settings,
    cv: Any,
    scoring: Scoring,
    n_jobs: int | None,
    progress: Progress | None,
) -> Report:
    """One report on the test rows of all the folds, in the table's order."""
    table, folds = data.table, data.folds(cv, [settings])
    rows = np.concatenate([fold.test for fold in folds])
    stages, with_shares = (
        Stages(progress, len(rows)),
        keeps_shares(data.targets, len(rows), scoring),
    )
    has_twin = have_twins(table.values)
    answers, is_duplicate = [], []
    for fold in folds:
        pipeline, values = data.fit(settings, n_jobs, fold), table.values[fold.test]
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
    index = pd.Index(table.places.numbers[rows[order]], name=table.places.unit)
    labels = table.labels.iloc[rows[order]]
    seed = None if is_splitter(cv) or isinstance(cv, str) else seed_of(data)
    return REPORTS[data.targets.task_name](
        model=Model.from_pipeline(data.fit(settings, n_jobs)),
        scoring=scoring,
        trial=Trial(index, labels, Answers(*pooled), np.concatenate(is_duplicate)[order], None),
        seed=seed,
        heading=describe(table, data.targets),
        setup=f"Tested on {counted(len(rows), 'row')} by {describe_folds(folds, data)}"
        f"{'' if seed is None else f', seed {seed}'}.",
        notes=[*table.notes, *leak_notes(table)],
    )
