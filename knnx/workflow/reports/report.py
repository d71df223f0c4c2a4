"""How well a model did on rows that it had not seen: what classification and regression share."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from knnx.predict import SCORINGS, Scoring, scorings_for
from knnx.storage import FilePath
from knnx.tables import Features, Note, Table, counted
from knnx.workflow.display import (
    Block,
    Displayed,
    Spell,
    importance_blocks,
    json_number,
    json_records,
    messages,
    note_lines,
    percent,
)
from knnx.workflow.fitting.pipeline import Answers
from knnx.workflow.fitting.targets import as_array
from knnx.workflow.model import Model
from knnx.workflow.plots.figure import Panel, draw, require_drawable
from knnx.workflow.reports.panels import cross_validated_k_panels, importance_panels, time_panels
from knnx.workflow.reports.question import GIVEN_ROWS, Question
from knnx.workflow.validation.importance import importance_on, importance_on_a_fold, is_quick
from knnx.workflow.validation.scorecard import Scorecard, score_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MANY_DUPLICATES = 0.05  # as a share of the test rows; fewer move a score too little to warn of


@dataclass(frozen=True, eq=False)
class Outcome:
    """Test rows, and a model's answers to them."""

    index: pd.Index  # their line or row numbers
    labels: pd.Series
    answers: Answers
    is_duplicate: np.ndarray  # which have the features of a training row
    features: Features | None  # if the one fitted model was what answered
    clusters: np.ndarray | None  # as in uncertainty.py
    weights: np.ndarray | None
    times: np.ndarray | None


@dataclass(frozen=True, eq=False, repr=False)
class Report(Displayed):
    """Print it, or let a notebook show it. Scores are fractions.

    Attributes
    ----------
    model : the `Model` that was tested. After cross-validation, it is fitted on every row.
    score, baseline : by the chosen scoring, the model's and that of ignoring the features.
    scores, baselines : the same under every scoring that suits the task, by name.
    predictions : the `actual` and `predicted` label of each test row, by row or line number.
        For classes, also the probability of each, as `probability_<class>`.
    importance : the `loss` of score on the test rows without each column, and its standard `error`.
    question : what the score is for, such as "new rows", "new subjects" or "later rows".
    n_copies : how many of the table's rows were found to copy another, and kept on its side.
    n_duplicates : how many test rows have the same features as a training row.
    seed : of the split, if it was random.
    notes : what was read and what was left out, and features that give the label away.
    """

    model: Model
    scoring: Scoring
    outcome: Outcome
    seed: int | None
    heading: str
    asks: Question
    setup: str
    notes: list[Note]
    was_tuned: bool = False

    @property
    def n_train(self) -> int:
        return len(self.model.pipeline.table)

    @property
    def n_test(self) -> int:
        return len(self.outcome.index)

    @property
    def question(self) -> str:
        return self.asks.name

    @property
    def n_copies(self) -> int:
        return sum(note.count for note in self.notes if note.kind == "copies")

    @property
    def n_duplicates(self) -> int:
        return int(self.outcome.is_duplicate.sum())

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return self._labels

    @cached_property
    def _labels(self) -> pd.DataFrame:
        actual = as_array(self.outcome.labels)
        predicted = self.model.pipeline.targets.decode(self.outcome.answers.predicted)
        return pd.DataFrame({"actual": actual, "predicted": predicted}, self.outcome.index)

    @cached_property
    def importance(self) -> pd.DataFrame:
        pipeline, features = self.model.pipeline, self.outcome.features
        if features is None:
            return importance_on_a_fold(pipeline, self.scoring)
        return importance_on(pipeline, features, self._cards[self.scoring.name])

    @property
    def printed_importance(self) -> pd.DataFrame | None:
        """Where the model chose among the columns, and measuring them adds little time."""
        pipeline = self.model.pipeline
        has_chosen = self.was_tuned or pipeline.learned_weights
        is_cheap = self.outcome.features is not None and is_quick(pipeline)
        return self.importance if has_chosen and is_cheap else None

    @property
    def score(self) -> float:
        return self._score(self.scoring.name)

    @property
    def baseline(self) -> float:
        return self._cards[self.scoring.name].baseline.score

    @property
    def scores(self) -> dict[str, float]:
        return {name: card.score for name, card in self._cards.items()}

    @property
    def baselines(self) -> dict[str, float]:
        return {name: card.baseline.score for name, card in self._cards.items()}

    def to_dict(self, spell: Spell = str) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        pipeline, importance = self.model.pipeline, self.printed_importance
        return {
            **{name: json_number(score) for name, score in self.scores.items()},
            "scoring": self.scoring.name,
            "score": json_number(self.score),
            "baseline": json_number(self.baseline),
            "baselines": {name: json_number(score) for name, score in self.baselines.items()},
            "n_test": self.n_test,
            "n_train": self.n_train,
            "question": self.question,
            "n_copies": self.n_copies,
            "n_duplicates": self.n_duplicates,
            **pipeline.settings.as_dict(),
            "task": pipeline.targets.task_name,
            "seed": self.seed,
            "label": pipeline.table.schema.label,
            "features": self.model.features_,
            "column_weights": self.model.column_weights_,
            "importance": None if importance is None else json_records(importance.reset_index()),
            **self._details(),
            "warnings": self.warning_lines(spell) + self.duplicates_warning(),
            "notes": messages(self.notes, spell),
        }

    def plot(self, path: FilePath | None = None) -> "Figure":
        """Draw the test rows' results, and the score against k where that matters."""
        require_drawable(path)
        k_curve = cross_validated_k_panels(self.model.pipeline, self.scoring)
        return draw(path, [*k_curve, *self.panels()], self.n_classes_shown)

    def panels(self) -> list[Panel]:
        pipeline, outcome = self.model.pipeline, self.outcome
        return [
            *self._task_panels(),
            *time_panels(pipeline.table, outcome.times, self._errors(), outcome.weights),
            *importance_panels(self.importance if is_quick(pipeline) else None, self.scoring),
        ]

    def blocks(self, spell: Spell = str) -> list[Block]:
        settings = self.model.pipeline.settings
        notes = [note for note in self.notes if note.kind != "leak"]
        return [
            [
                *self.warning_lines(spell),
                self.heading,
                self.asks.sentence,
                *note_lines(notes, spell),
            ],
            [f"{settings.describe()}. {self.setup}"],
            *self.score_blocks(spell),
        ]

    def warning_lines(self, spell: Spell) -> list[str]:
        return self._cards[self.scoring.name].baseline_warning(spell, self.was_tuned)

    def duplicates_warning(self) -> list[str]:
        """No warning is due if the other test rows score as well as the duplicates."""
        others = self._card_without_duplicates
        is_harmless = others is not None and others.merit >= self._cards[self.scoring.name].merit
        share, table = self.n_duplicates / self.n_test, self.model.pipeline.table
        return [] if is_harmless else duplicates_warning(share, table, self.asks)

    def score_blocks(self, spell: Spell) -> list[Block]:
        """The scores, with all that might flatter them."""
        rows = [*self._score_rows(), self._duplicates_row()]
        width = max(len(figure) for _, figure, _ in rows)
        lines = [f"{name:<18} {figure:>{max(7, width)}}  {remark}" for name, figure, remark in rows]
        leaks = [note for note in self.notes if note.kind == "leak"]
        warnings = [f"Warning: {line}" for line in messages(leaks, spell)]
        if self.outcome.weights is not None:
            lines.append("The scores count each test row by its weight.")
        importance = importance_blocks(self.printed_importance, self.scoring)
        return [lines + self.duplicates_warning() + warnings, *self._tables(), *importance]

    @property
    def n_classes_shown(self) -> int:
        return 0

    @abstractmethod
    def _task_panels(self) -> list[Panel]: ...

    @abstractmethod
    def _score_rows(self) -> list[tuple[str, str, str]]:
        """A name, a figure and a remark for each line."""

    @abstractmethod
    def _details(self) -> dict[str, Any]: ...

    @abstractmethod
    def _errors(self) -> pd.DataFrame:
        """For the picture over time, some measures of each test row's error."""

    def _tables(self) -> list[Block]:
        return []

    @cached_property
    def _cards(self) -> dict[str, Scorecard]:
        targets, (predicted, shares) = self.model.pipeline.targets, self.outcome.answers
        truth, outcome = targets.encode(self.outcome.labels), self.outcome
        return {
            scoring.name: Scorecard(
                scoring, targets, truth, answers, outcome.clusters, outcome.weights
            )
            for scoring in scorings_for(targets.task_name)
            if (answers := shares if scoring.needs_shares else predicted) is not None
        }

    @cached_property
    def _card_without_duplicates(self) -> Scorecard | None:
        """None unless some test rows are duplicates and some are not."""
        if not 0 < self.n_duplicates < self.n_test:
            return None
        return self._cards[self.scoring.name].take(~self.outcome.is_duplicate)

    def _score(self, name: str) -> float:
        return self._cards[name].score if name in self._cards else np.nan

    def _score_row(self, name: str, remark: str) -> tuple[str, str, str]:
        return SCORINGS[name].title, score_text(SCORINGS[name], self._score(name)), remark

    def _duplicates_row(self) -> tuple[str, str, str]:
        remark = f"{counted(self.n_duplicates, 'test row')} with an identical training row"
        if others := self._card_without_duplicates:
            remark += f"; the others score {score_text(self.scoring, others.score)}"
        return "Duplicates", percent(self.n_duplicates / self.n_test), remark


def duplicates_warning(share: float, table: Table, question: Question) -> list[str]:
    """Where copies were looked for, the duplicates that remain are chance, as among new rows."""
    warning = (
        f"Warning: {share:.0%} of the tested rows have an identical training row. If these are "
        "copies of one record, the score is too high: remove the copies, or keep them together."
    )
    may_be_copies = table.choices.get("groups") is False or question is GIVEN_ROWS
    return [warning] if may_be_copies and share >= MANY_DUPLICATES else []
