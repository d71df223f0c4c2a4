"""What `tune` returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from knnx.hashing import row_hashes
from knnx.storage import FilePath
from knnx.tables import Note, counted
from knnx.workflow.display import (
    Block,
    Displayed,
    Spell,
    json_number,
    json_records,
    messages,
    note_lines,
)
from knnx.workflow.fitting.matching import is_repeated
from knnx.workflow.fitting.pipeline import describe_table
from knnx.workflow.model import Model, refit_params
from knnx.workflow.plots.figure import draw, require_drawable
from knnx.workflow.reports.panels import importance_panels, k_panels
from knnx.workflow.reports.question import Question, question_of
from knnx.workflow.reports.report import duplicates_warning
from knnx.workflow.validation.dataset import Dataset, describe_folds
from knnx.workflow.validation.folds import Fold
from knnx.workflow.validation.importance import importance_on_a_fold, is_quick
from knnx.workflow.validation.scorecard import Scorecard, score_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_SETTINGS_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Displayed):
    """Print it, or let a notebook show it.

    Attributes
    ----------
    table : each setting's cross-validated score, under the scoring's name. The best of these
        flatters the winner, since it won by it; `score` is the figure to quote.
    model : a `Model` with the best settings, fitted on every row.
    report : the `Report` of the best settings on the rows that were set aside, if any were.
    importance : as in a report. If no rows were set aside, it is measured on one fold.
    """

    table: pd.DataFrame
    model: Model
    report: Any
    notes: list[Note]
    _validation: Scorecard  # the winner's
    _data: Dataset  # the rows that the choice was made on
    _folds: list[Fold]
    _origin: str  # of the rows that were set aside

    @property
    def best_params(self) -> dict[str, Any]:
        """Arguments for `Model`."""
        pipeline = self.model.pipeline
        always = {
            name: getattr(pipeline.settings, name) for name in ("n_neighbors", "metric", "weights")
        }
        return always | pipeline.settings.changed() | refit_params(pipeline)

    @property
    def score(self) -> float | None:
        """The estimate of the future score, from rows that played no part in the choice."""
        return self.report.score if self.report else None

    @property
    def accuracy(self) -> float | None:
        """Likewise, the accuracy of a classifier."""
        return getattr(self.report, "accuracy", None)

    @cached_property
    def importance(self) -> pd.DataFrame:
        if self.report:
            return self.report.importance
        return importance_on_a_fold(self.model.pipeline, self._validation.scoring)

    def folds(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each fold's training and test rows: positions in a DataFrame, or lines of a file."""
        numbers = self._data.table.places.numbers
        for fold in self._folds:
            if fold.is_leave_one_out:
                yield from ((np.delete(numbers, row), numbers[[row]]) for row in fold.test)
            else:
                yield numbers[fold.training_rows(len(numbers))], numbers[fold.test]

    def to_dict(self, spell: Spell = str) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return {
            "best_params": self.best_params,
            "scoring": self._validation.scoring.name,
            "question": self._question.name,
            "score": json_number(self.score),
            **{
                name: getattr(self.report, name, None)
                for name in ("accuracy", "n_correct", "n_test")
            },
            "column_weights": self.model.column_weights_,
            "table": json_records(self.table),
            "report": self.report.to_dict(spell) if self.report else None,
            "warnings": self._warning_lines(spell) + self._duplicates_warning(),
            "notes": messages(self.notes, spell),
        }

    def plot(self, path: FilePath | None = None) -> "Figure":
        """Draw the results on the rows set aside, and the score against k where that matters."""
        require_drawable(path)
        pipeline, scoring = self.model.pipeline, self._validation.scoring
        k_curves = k_panels(pipeline, self.table, self._validation)
        if self.report:
            return draw(path, [*k_curves, *self.report.panels()], self.report.n_classes_shown)
        importance = self.importance if is_quick(pipeline) or not k_curves else None
        return draw(path, [*k_curves, *importance_panels(importance, scoring)])

    def blocks(self, spell: Spell = str) -> list[Block]:
        pipeline, report = self.model.pipeline, self.report
        notes = [note for note in self.notes if note.kind != "leak" or not report]
        blocks: list[Block] = [
            [
                *self._warning_lines(spell),
                describe_table(pipeline.table, pipeline.targets),
                self._question.sentence,
                *note_lines(notes, spell),
            ],
            [
                f"Tried {counted(len(self.table), 'setting')} by "
                f"{describe_folds(self._folds, self._data)}, which tested "
                f"{counted(len(self._validation.truth), 'row')}. The leaders:"
            ],
            self._leaders(),
            [f"Best: {pipeline.settings.describe()}.", *self._reason_for_choice()],
        ]
        if not report:
            caution = "No rows were set aside, so expect less than the winning score."
            return [*blocks, [caution, *self._duplicates_warning()]]
        origin = f" ({self._origin})" if self._origin else ""
        fair = f"On {counted(report.n_test, 'row')} that played no part in the choice{origin}:"
        return [*blocks, [fair], *report.score_blocks(spell)]

    @property
    def _question(self) -> Question:
        return (
            self.report.asks if self.report else question_of(self._data.table, self._data.in_time)
        )

    def _warning_lines(self, spell: Spell) -> list[str]:
        if self.report:
            return self.report.warning_lines(spell)
        return self._validation.baseline_warning(spell, was_tuned=True)

    def _duplicates_warning(self) -> list[str]:
        if self.report:
            return self.report.duplicates_warning()
        table = self._data.table
        return duplicates_warning(
            is_repeated(row_hashes(table.values)).mean(), table, self._question
        )

    def _reason_for_choice(self) -> list[str]:
        """Where the best settings are not those at the top of the table."""
        card = self._validation
        scores = self.table[card.scoring.name]
        is_higher = scores > card.score if card.scoring.greater_is_better else scores < card.score
        reason = "A plain model scored better, but by no more than the luck of many tries."
        return [reason] if is_higher.any() else []

    def _leaders(self) -> pd.DataFrame:
        """The best few settings, and the best of each other metric."""
        scoring = self._validation.scoring
        ranked = self.table.sort_values(
            scoring.name, ascending=not scoring.greater_is_better, kind="stable"
        )
        is_leader = np.arange(len(ranked)) < MAX_SETTINGS_SHOWN
        shown = ranked[is_leader | ~ranked["metric"].duplicated()]
        scores = shown[scoring.name].map(partial(score_text, scoring))
        settings = shown.filter(["n_neighbors", "metric", "weights", "costs"])
        return settings.rename(columns={"n_neighbors": "k"}).assign(**{scoring.title: scores})
