"""Choose k, the metric and the weighting by cross-validation."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from knnx.estimators.checks import require_choice
from knnx.storage import FilePath
from knnx.tables import Note, read_table
from knnx.tables.notes import counted
from knnx.workflow import plots
from knnx.workflow.cross_validation import DEFAULT_FOLDS, DEFAULT_MAX_K, CrossValidation
from knnx.workflow.display import Block, Displayed, json_records, note_lines, percent
from knnx.workflow.evaluation import Split
from knnx.workflow.model import Model
from knnx.workflow.pipeline import Pipeline, Progress, describe
from knnx.workflow.report import Report
from knnx.workflow.settings import WEIGHTINGS, Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_SETTINGS_SHOWN = 5


def tune(
    X: Any,
    y: Any = None,
    *,
    n_neighbors: int | Iterable[int] | None = None,
    metric: str | Iterable[str] = ("euclidean", "manhattan"),
    p: float = Model.p,
    weights: str | Iterable[str] = WEIGHTINGS,
    ties: str = Model.ties,
    cv: Any = DEFAULT_FOLDS,
    test_size: float | None = None,
    test: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> "Tuning":
    """Try every combination of `n_neighbors`, `metric` and `weights`, and fit the best.

    Some rows are set aside first. They play no part in the choice, so the accuracy on them is a
    fair estimate. The model that is returned is then fitted on all of `X`.

    Parameters
    ----------
    n_neighbors, metric, weights : one value each, or several. By default k runs from 1 to 30,
        or as far as the rows allow. Of equal scores, the first in the order given wins.
    cv : the number of stratified folds, "loo" for leave-one-out, or a scikit-learn splitter.
    test_size : the fraction, or number, of rows to set aside. The default is 0.2. With 0, every
        row takes part in the choice, and there is no estimate.
    random_state : the seed of the split and of the folds.
    X, y, p, ties, test, n_jobs, progress, options : as in `evaluate`.
    """
    metrics, weightings = _candidates("metric", metric), _candidates("weights", weights)
    for weighting in weightings:
        require_choice("weights", weighting, WEIGHTINGS)
    by_metric = {
        name: Settings(1, name, p if name == "minkowski" or "minkowski" not in metrics else 2,
                       weightings[0], ties)
        for name in metrics
    }  # fmt: skip
    table = read_table(X, y, **options)
    split = None
    if test_size != 0 or test is not None:
        split = Split.of(table, test_size, test, True, random_state, options)
    validation = CrossValidation(split.training if split else table, cv, random_state)
    if n_neighbors is None:
        n_neighbors = range(1, max(1, min(DEFAULT_MAX_K, validation.max_k)) + 1)
    ks = _candidates("n_neighbors", n_neighbors)
    scores = validation.scores(list(by_metric.values()), weightings, ks, n_jobs, progress)

    best = scores.iloc[scores["n_correct"].argmax()]
    settings = replace(by_metric[best.metric], n_neighbors=best.n_neighbors, weights=best.weights)
    pipeline = Pipeline(validation.table, settings, n_jobs)
    report = split.report(pipeline) if split else None
    if validation.table is not table:
        pipeline = Pipeline(table, settings, n_jobs)
    notes = report.notes if report else table.notes
    return Tuning(scores, Model.from_pipeline(pipeline), report, validation, notes)


def _candidates(name: str, given: Any) -> list:
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    if not (values := [given] if is_one else list(dict.fromkeys(given))):
        raise ValueError(f"{name} is empty. Give at least one value to try.")
    return values


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Displayed):
    """Print it, or let a notebook show it.

    Attributes
    ----------
    table : each setting's cross-validated `accuracy` and `n_correct`. The best of these flatters
        the winner, since it won by it; `accuracy` is the figure to quote.
    model : a `Model` with the best settings, fitted on every row.
    report : the `Report` of the best settings on the rows that were set aside, if any were.
    """

    table: pd.DataFrame
    model: Model
    report: Report | None
    _validation: CrossValidation
    notes: list[Note]

    @property
    def best_params(self) -> dict[str, Any]:
        """Arguments for `Model`."""
        power = ["p"] if self.model.metric == "minkowski" else []
        names = ["n_neighbors", "metric", *power, "weights"]
        return {name: getattr(self.model.pipeline.settings, name) for name in names}

    @property
    def accuracy(self) -> float | None:
        """The estimate of future accuracy, from rows that played no part in the choice."""
        return self.report.accuracy if self.report else None

    def folds(self) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        """Each fold's training and test rows: positions in a DataFrame, or lines of a file."""
        numbers = self._validation.table.places.numbers
        for fold in self._validation.folds:
            if fold.training is None:
                yield from ((np.delete(numbers, row), numbers[[row]]) for row in fold.test)
            else:
                yield numbers[fold.training], numbers[fold.test]

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return {
            "best_params": self.best_params,
            "accuracy": self.accuracy,
            "n_correct": self.report.n_correct if self.report else None,
            "n_test": self.report.n_test if self.report else None,
            "table": json_records(self.table),
            "report": self.report.to_dict() if self.report else None,
            "notes": [note.message for note in self.notes],
        }

    def plot(self, path: FilePath | None = None) -> "Figure":
        """Draw accuracy against k, and the confusion matrix of the rows that were set aside."""
        confusion = self.report.shown_confusion() if self.report else None
        return plots.draw(path, self.table, self.model.pipeline.settings, confusion)

    def blocks(self) -> list[Block]:
        validation, report, pipeline = self._validation, self.report, self.model.pipeline
        folds = validation.folds
        method = "leave-one-out" if folds[0].training is None else f"{len(folds)} folds"
        top = self.table.sort_values("n_correct", ascending=False, kind="stable")
        top = top.head(MAX_SETTINGS_SHOWN).rename(columns={"n_neighbors": "k"})
        blocks: list[Block] = [
            [describe(pipeline.table), *note_lines(self.notes)],
            [
                f"Tried {counted(len(self.table), 'setting')} by {method} on "
                f"{counted(len(validation.table), 'row')}. The leaders:"
            ],
            top[["k", "metric", "weights"]].assign(score=top["accuracy"].map(percent)),
            [f"Best: {pipeline.settings}."],
        ]
        if not report:
            return [*blocks, ["No rows were set aside, so expect less than the winning score."]]
        seed = "" if report.seed is None else f" (seed {report.seed})"
        fair = f"On {counted(report.n_test, 'row')} that played no part in the choice{seed}:"
        return [*blocks, [fair], *report.score_blocks()]
