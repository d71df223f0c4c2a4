"""`evaluate`: score one model on a hold-out, a test table or some folds."""

from typing import Any

import numpy as np

from knnx.errors import InputError, InputTypeError, Option
from knnx.inputs.checks import require_k
from knnx.settings import Settings
from knnx.tables import read_table
from knnx.workflow.fitting.kinds import pipeline_type
from knnx.workflow.model import Model
from knnx.workflow.progress import Progress, Stages
from knnx.workflow.reports.cross_validation import cross_validate
from knnx.workflow.reports.holdout import Split
from knnx.workflow.validation.dataset import Dataset, is_splitter
from knnx.workflow.validation.folds import largest_k
from knnx.workflow.validation.scorecard import choose_scoring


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
        Among these, `groups` names a column whose rows stay together on one side of every split,
        and `time` the column whose latest rows are tested. Both are found unless they are False.
    scoring : the score that the model must beat the baseline by. The default is accuracy, or R².
    test_size : the fraction, or number, of rows to hold out. The default is 0.2.
    test : a separate table to test on, with its label column, or a pair `(X, y)`. All of `X` is
        then for training.
    cv : to cross-validate instead: a number of folds, "loo", or a scikit-learn splitter.
    stratify : whether the held-out rows keep the proportions of the classes, as folds always do.
    shuffle : False for rows that are in time order but have no date.
    random_state : the seed of the split.
    progress : called now and then with the work done and the work in all.
    """
    settings = Settings(**Settings.pop_from(options)).checked()
    require_one_of(test=test, test_size=test_size, cv=cv)
    kind = pipeline_type(settings)
    table = read_table(X, y, task=settings.task, with_text=kind.reads_text, **options)
    data = Dataset.of_table(table, shuffle, random_state).with_copies(n_jobs).following(cv)
    chosen = choose_scoring(scoring, data.targets)
    _check_stratify(stratify, data, shuffle)
    if cv is not None:
        folds = data.folds(cv, [settings])
        require_k(settings.n_neighbors, largest_k(folds, len(table)))
        model = Model.from_pipeline(data.fit(settings, n_jobs))
        seed = None if is_splitter(cv) or isinstance(cv, str) else data.seed
        return cross_validate(model, data, folds, seed, chosen, progress)
    if test is not None:
        split = Split.with_test_table(data, test, options, n_jobs)
    else:
        split = Split.by_fold(data, data.hold_out(test_size, stratify))
    work_of_fit = kind.work_per_row * len(split.training.table)
    stages = Stages(progress, work_of_fit + len(split.test))
    pipeline = split.training.fit(settings, n_jobs, progress=stages.next(work_of_fit))
    return split.report(pipeline, chosen, stages.next(len(split.test)))


def require_one_of(**options: Any) -> None:
    if len(given := [name for name, value in options.items() if value is not None]) > 1:
        raise InputError("Give ", Option(given[0]), " or ", Option(given[1]), ", not both.")


def _check_stratify(stratify: Any, data: Dataset, shuffle: bool) -> None:
    if not isinstance(stratify, bool | np.bool_):
        raise InputTypeError(Option("stratify"), " must be True or False; the labels are known.")
    if stratify and (data.targets.strata is None or not shuffle):
        raise InputError(Option("stratify", True), " needs classes, in rows that may be shuffled.")
