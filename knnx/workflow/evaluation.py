"""Hold rows out, fit on the rest, and report."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from knnx.errors import InputError, InputTypeError, Option
from knnx.estimators.checks import is_whole
from knnx.predict import Classify, Regress, Scoring
from knnx.settings import Settings
from knnx.tables import Note, Table, counted, leak_notes, read_table, read_test_table
from knnx.workflow.class_report import ClassificationReport
from knnx.workflow.folds import Fold, Splitter, describe_folds, is_splitter
from knnx.workflow.matching import fingerprints, has_copy
from knnx.workflow.model import Model, answer_labelled
from knnx.workflow.pipeline import Answers, Pipeline, describe
from knnx.workflow.progress import Progress, Stages
from knnx.workflow.regression_report import RegressionReport
from knnx.workflow.report import Report, Trial
from knnx.workflow.scorecard import choose_scoring
from knnx.workflow.targets import Targets

REPORTS: dict[str, type[Report]] = {
    Classify.name: ClassificationReport,
    Regress.name: RegressionReport,
}
MAX_SHARES = (
    1 << 25
)  # Beyond this many test rows times classes, AUC and log loss must be asked for.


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


@dataclass(frozen=True, eq=False)
class Split:
    """The rows of `whole` to train on, and the rows to test on."""

    whole: Splitter
    training: Splitter
    test: Table
    seed: int | None
    origin: str  # of the test rows, as in "tested on 35, seed 0"
    test_notes: list[Note]

    @classmethod
    def by_fold(cls, data: Splitter, fold: Fold, by_splitter: bool = False) -> "Split":
        training = data.take(fold.training_rows(len(data.table)))
        seed = None if by_splitter else seed_of(data)
        origin = "" if seed is None else f"seed {seed}"
        if by_splitter or not data.shuffle:
            origin = "from the splitter's last folds" if by_splitter else "the last of the table"
        return cls(data, training, data.table.take(fold.test), seed, origin, [])

    @classmethod
    def with_test_table(cls, data: Splitter, test: Any, options: dict[str, Any]) -> "Split":
        source, labels = test if isinstance(test, tuple) else (test, None)
        options = {name: value for name, value in options.items() if name != "groups"}
        table = read_test_table(source, data.table, labels, **options)
        notes = [note.prefixed(f"Test rows, from {table.places.source}:") for note in table.notes]
        return cls(data, data, table, None, "", notes)

    def report(
        self,
        pipeline: Pipeline,
        scoring: Scoring,
        progress: Progress | None,
        was_tuned: bool = False,
    ) -> Any:
        table, origin = self.whole.table, f", {self.origin}" * bool(self.origin)
        return REPORTS[pipeline.task.name](
            model=Model.from_pipeline(pipeline),
            scoring=scoring,
            trial=_trial(pipeline, self.test, scoring, False, progress),
            seed=self.seed,
            heading=describe(table, self.whole.targets),
            setup=f"Trained on {counted(len(pipeline.table), 'row')}, "
            f"tested on {len(self.test):,}{origin}.",
            notes=[
                *table.notes,
                *self.test_notes,
                *pipeline.encoder.unseen(self.test),
                *leak_notes(table),
            ],
            was_tuned=was_tuned,
        )


def report_on(
    model: Model,
    source: Any,
    *,
    scoring: str | None = None,
    leave_one_out: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Report:
    """How a fitted model does on a table that has its label column."""
    pipeline = model.pipeline
    chosen = choose_scoring(scoring, pipeline.targets)
    test = read_test_table(source, pipeline.table, **options)
    trial = _trial(pipeline, test, chosen, leave_one_out, progress)
    notes = [*test.notes, *pipeline.encoder.unseen(test)]
    if not leave_one_out and len(test) == len(pipeline.table) and trial.is_duplicate.all():
        advice = "These are the training rows, and each votes on itself. Prevent that with "
        notes.append(Note("leak", (advice, Option("leave_one_out", True), ".")))
    return REPORTS[pipeline.task.name](
        model=model,
        scoring=chosen,
        trial=trial,
        seed=None,
        heading=f"{test.places.source}: {counted(len(test), 'row')} to score.",
        setup=f"Trained on {describe(pipeline.table, pipeline.targets)}",
        notes=notes,
        was_tuned=pipeline.settings.is_learned,
    )


def seed_of(data: Splitter) -> int | None:
    return int(data.random_state) if data.shuffle and is_whole(data.random_state) else None


def _trial(
    pipeline: Pipeline,
    test: Table,
    scoring: Scoring,
    leave_one_out: bool,
    progress: Progress | None,
) -> Trial:
    with_shares = _keeps_shares(pipeline.targets, len(test), scoring)
    answers = answer_labelled(pipeline, test, with_shares, leave_one_out, progress)
    index = pd.Index(test.places.numbers, name=test.places.unit)
    if leave_one_out:
        return Trial(index, test.labels, answers, _has_twin(test.values), None)
    is_duplicate = has_copy(test.values, pipeline.table.values)
    return Trial(index, test.labels, answers, is_duplicate, test.values)


def _keeps_shares(targets: Targets, n_rows: int, scoring: Scoring) -> bool:
    return scoring.needs_shares or 0 < n_rows * (targets.n_classes or 0) <= MAX_SHARES


def _has_twin(values: np.ndarray) -> np.ndarray:
    return pd.Index(fingerprints(values)).duplicated(keep=False)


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
        _keeps_shares(data.targets, len(rows), scoring),
    )
    has_twin = _has_twin(table.values)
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
