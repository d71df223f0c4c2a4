"""Learn the distance, or choose k, the metric and the weighting, by cross-validation."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from knnx.errors import InputError, Option
from knnx.estimators.splitting import DEFAULT_TEST_SIZE, split_rows
from knnx.hashing import row_hashes
from knnx.predict import Scoring
from knnx.settings import LEARNED, TAKES_P, Settings
from knnx.tables import Table, leak_notes, read_table
from knnx.workflow.evaluation import require_one_of
from knnx.workflow.fitting.kinds import pipeline_type
from knnx.workflow.fitting.matching import is_repeated
from knnx.workflow.model import Model
from knnx.workflow.progress import Progress, Stages
from knnx.workflow.reports.holdout import Split
from knnx.workflow.reports.tuning import Tuning
from knnx.workflow.validation.dataset import LEAVE_ONE_OUT, Dataset, enough_folds, is_splitter
from knnx.workflow.validation.folds import Fold, largest_k, set_folds_aside
from knnx.workflow.validation.grid import Grid, GridScores, score_grid
from knnx.workflow.validation.scorecard import CLEAR_LEAD, choose_scoring

PLAIN_METRICS = ("euclidean", "manhattan")
DEFAULT_METRICS = (LEARNED, *PLAIN_METRICS)
WIDE_LEAD = 3.0  # standard errors
COSTS = (None, "sqrt", "balanced")
# While fits are work, these limits on test rows keep the time in step with the table.
VALIDATION_ROWS, VALIDATION_ROWS_FOR_RARE_CLASSES, MAX_ROWS_SET_ASIDE = 2000, 6000, 10_000


def tune(
    X: Any,
    y: Any = None,
    *,
    n_neighbors: int | Iterable[int] | None = None,
    metric: str | Iterable[str] | None = None,
    weights: str | Iterable[str] | None = None,
    scoring: str | None = None,
    cv: Any = None,
    test_size: float | None = None,
    test: Any = None,
    shuffle: bool = True,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Tuning:
    """Learn a distance, compare it with the plain ones by cross-validation, and fit the best.

    Some rows are set aside first. They play no part in the choice, so the score on them is a fair
    estimate. The model that is returned is then fitted on all of `X`.

    Parameters
    ----------
    n_neighbors, metric, weights : one value each, or several. With `metric` or `weights`, just that
        grid is searched; so too with `cv="loo"`, `scaling` or `column_weights`. By default the
        plain grid has k from 1 to 30, Euclidean and Manhattan, and uniform and distance weights.
    scoring : what to choose by. For "balanced_accuracy" and "f1", `costs` are chosen too.
    cv : the number of stratified folds, "loo" for leave-one-out, or a scikit-learn splitter. The
        default is 5 folds, of which a large table needs only some to compare the learned distance.
    test_size : the fraction, or number, of rows to set aside. The default is 0.2. With 0, every
        row takes part in the choice, and there is no estimate.
    X, y, test, shuffle, random_state, n_jobs, progress, options : as in `evaluate`.
    """
    require_one_of(test=test, test_size=test_size)
    candidates = Candidates.of(Settings.pop_from(options), n_neighbors, metric, weights, cv)
    task, with_text = candidates.by_metric[0].task, candidates.reads_text
    table = read_table(X, y, task=task, with_text=with_text, **options)
    candidates = candidates.suited_to(table)
    whole = Dataset.of_table(table, shuffle, random_state).with_copies(n_jobs).following(cv)
    chosen_scoring = choose_scoring(scoring, whole.targets)
    is_large = DEFAULT_TEST_SIZE * len(table) > MAX_ROWS_SET_ASIDE
    if candidates.work_per_row and test_size is None and is_large:
        test_size = MAX_ROWS_SET_ASIDE

    split, folds = _set_aside(whole, cv, test_size, test, options, n_jobs)
    data = split.training if split else whole
    folds = folds or data.folds(cv, candidates.by_metric)
    if candidates.work_per_row and cv is None:
        is_for_rare = chosen_scoring.favors_rare_classes or chosen_scoring.needs_shares
        n_wanted = VALIDATION_ROWS_FOR_RARE_CLASSES if is_for_rare else VALIDATION_ROWS
        folds = enough_folds(folds, n_wanted, data)
    grids = candidates.grids(chosen_scoring, largest_k(folds, len(data.table)))
    grids = [part for grid in grids for part in grid.parts(data, folds, chosen_scoring)]

    to_fit = [whole] if data is whole else [data, whole]
    n_rows_of_work = sum(grid.n_rows_of_work(folds, len(data.table)) for grid in grids)
    n_rows_of_work += sum(len(each.table) for each in to_fit) * candidates.work_per_row
    stages = Stages(progress, n_rows_of_work)
    scores = [score_grid(data, folds, grid, chosen_scoring, n_jobs, stages) for grid in grids]
    winner = _winner(scores, data)
    pipelines = [
        each.fit(winner.settings, n_jobs, progress=stages.next(len(each.table))) for each in to_fit
    ]
    if progress:
        progress(n_rows_of_work, n_rows_of_work)
    report = split.report(pipelines[0], chosen_scoring, None, was_tuned=True) if split else None
    return Tuning(
        table=pd.concat([each.table for each in scores], ignore_index=True),
        model=Model.from_pipeline(pipelines[-1]),
        report=report,
        notes=report.notes if report else [*whole.table.notes, *leak_notes(whole.table)],
        _validation=winner.card,
        _data=data,
        _folds=folds,
        _origin=split.origin if split else "",
    )


@dataclass(frozen=True)
class Candidates:
    """What the call asks to try. None leaves the choice to each metric's default."""

    by_metric: list[Settings]
    ks: list[int] | None
    weightings: list[str] | None
    chooses_costs: bool

    @classmethod
    def of(cls, fixed: dict[str, Any], ks: Any, metric: Any, weights: Any, cv: Any) -> "Candidates":
        is_by_hand = any(fixed.get(name) is not None for name in ("scaling", "column_weights"))
        is_grid = weights is not None or is_by_hand or (isinstance(cv, str) and cv == LEAVE_ONE_OUT)
        metrics = _listed("metric", metric) or (PLAIN_METRICS if is_grid else DEFAULT_METRICS)
        weightings = _listed("weights", weights)
        by_metric = []
        for name in metrics:
            settings = Settings(**fixed, metric=name)
            if name not in TAKES_P and not TAKES_P.isdisjoint(metrics):
                settings.p = Settings.p  # The given one is meant for another metric of the list.
            by_metric.append(settings.checked())
            for weighting in weightings or ():
                replace(settings, weights=weighting).checked()
        chooses_costs = fixed.keys().isdisjoint({"costs", "class_weight"})
        return cls(by_metric, _listed("n_neighbors", ks), weightings, chooses_costs)

    @property
    def work_per_row(self) -> int:
        """Of the slowest fit. It is 0 if fits cost next to nothing."""
        return max(pipeline_type(settings).work_per_row for settings in self.by_metric)

    @property
    def reads_text(self) -> bool:
        return any(pipeline_type(settings).reads_text for settings in self.by_metric)

    def suited_to(self, table: Table) -> "Candidates":
        """If no metric can use any column, they all stay, and the first fit says why."""
        suited = (pipeline_type(settings).suited(settings, table) for settings in self.by_metric)
        return replace(self, by_metric=[each for each in suited if each] or self.by_metric)

    def grids(self, scoring: Scoring, max_k: int) -> list[Grid]:
        grids = []
        for settings in self.by_metric:
            kind = pipeline_type(settings)
            weightings, ks = kind.usual_weightings, kind.usual_ks(max_k)
            is_chosen = self.chooses_costs and scoring.favors_rare_classes
            costs = COSTS if is_chosen else [settings.costs]
            grids.append(Grid(settings, self.weightings or weightings, costs, self.ks or ks))
        return grids


def _listed(name: str, given: Any) -> list | None:
    if given is None:
        return None
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    if not (values := [given] if is_one else list(dict.fromkeys(given))):
        raise InputError(Option(name), " is empty. Give at least one value to try.")
    return values


def _set_aside(
    whole: Dataset,
    cv: Any,
    test_size: float | None,
    test: Any,
    options: dict[str, Any],
    n_jobs: int | None,
) -> tuple[Split | None, list[Fold]]:
    """The split behind the estimate, and the folds of its training rows if a splitter made them.

    A splitter knows something about the rows that knnx does not, such as their order in time. So
    it sees the whole table, and some of its own folds are what is set aside.
    """
    if test is not None:
        return Split.with_test_table(whole, test, options, n_jobs), []
    if test_size == 0:
        return None, []
    if not is_splitter(cv):
        return Split.by_fold(whole, whole.hold_out(test_size, stratify=True)), []
    folds, n_rows = whole.folds(cv), len(whole.table)
    _, wanted = split_rows(n_rows, test_size=test_size, shuffle=False)
    held_out, others = set_folds_aside(folds, len(wanted), n_rows, whole.in_time)
    return (Split.by_fold(whole, held_out, by_splitter=True), others) if others else (None, folds)


def _winner(scores: list[GridScores], data: Dataset) -> GridScores:
    """The best of many tries is partly luck, so it must clearly lead a metric with fewer.

    If it is no better than the baseline, the lead must be wide: never predicting a rare class can
    narrowly beat a model that ranks the rows far better. If every row repeats by chance, exact
    matches answer and there is little to learn, so a draw is enough.
    """
    most_tried_first = sorted(scores, key=lambda each: -len(each.table))
    best, rival = max(most_tried_first, key=lambda each: each.card.merit), most_tried_first[-1]
    if len(best.table) == len(rival.table):
        return best
    needed = CLEAR_LEAD if best.card.leads(best.card.baseline) else WIDE_LEAD
    is_a_lookup = data.table.groups is None and is_repeated(row_hashes(data.table.values)).all()
    if is_a_lookup or best.card.leads(rival.card, needed):
        return best
    return rival
