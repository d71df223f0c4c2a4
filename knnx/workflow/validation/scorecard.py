"""Answers against the truth, and against the baseline that ignores the features."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from knnx.errors import InputError, Option
from knnx.predict import SCORINGS, Scoring, scorings_for
from knnx.workflow.display import Spell, amount, percent
from knnx.workflow.fitting.targets import Targets
from knnx.workflow.validation.uncertainty import standard_error

CLEAR_LEAD = 1.645  # standard errors; chance gives such a lead one time in twenty


def choose_scoring(name: Any, targets: Targets) -> Scoring:
    """None gives accuracy for classes, and R² for measurements."""
    suitable = scorings_for(targets.task_name)
    for scoring in suitable:
        if name is None or name == scoring.name:
            return scoring
    names = ", ".join(repr(scoring.name) for scoring in suitable)
    raise InputError(
        f"For {targets.task_name}, ", Option("scoring"), f" must be one of {names}, not {name!r}."
    )


def score_text(scoring: Scoring, score: float) -> str:
    return percent(score) if scoring.is_percentage else amount(score)


@dataclass(frozen=True, eq=False)
class Scorecard:
    """`answers` are predictions or shares, as the scoring needs. `targets` are the training's."""

    scoring: Scoring
    targets: Targets
    truth: np.ndarray
    answers: np.ndarray
    clusters: np.ndarray | None = None  # as in uncertainty.py
    weights: np.ndarray | None = None  # of the tested rows

    @cached_property
    def score(self) -> float:
        return self._score(slice(None))

    @property
    def merit(self) -> float:
        """The score, signed so that more is better. One that is not defined is worst."""
        signed = self.score if self.scoring.greater_is_better else -self.score
        return -np.inf if np.isnan(signed) else signed

    @cached_property
    def baseline(self) -> "Scorecard":
        cards = []
        for answer in self.targets.constant_answers(self.scoring):
            answers = np.broadcast_to(answer, (len(self.truth), *np.shape(answer)))
            cards.append(replace(self, answers=answers))
        return max(cards, key=lambda card: card.merit)

    def take(self, rows: np.ndarray) -> "Scorecard":
        """The card of some of the tested rows."""
        by_row = {name: getattr(self, name) for name in ("truth", "answers", "clusters", "weights")}
        return replace(self, **{name: it[rows] for name, it in by_row.items() if it is not None})

    def error_of_lead(self, rival: "Scorecard") -> float:
        """The standard error of the difference between two scores on the same rows."""
        return standard_error(
            lambda rows: self._score(rows) - rival._score(rows), len(self.truth), self.clusters
        )

    def leads(self, rival: "Scorecard", n_errors: float = CLEAR_LEAD) -> bool:
        """Whether this is better on the same rows, by more than `n_errors` standard errors."""
        lead = self.merit - rival.merit
        return lead > 0 and lead > n_errors * self.error_of_lead(rival)

    def baseline_warning(self, spell: Spell, was_tuned: bool) -> list[str]:
        """Lines that say so, if the features did not help."""
        baseline = self.baseline
        if np.isnan(self.score) or self.leads(baseline):
            return []
        verdict = "not clearly" if self.merit > baseline.merit else "no"
        ours, theirs = (score_text(self.scoring, card.score) for card in (self, baseline))
        remedies = [] if was_tuned else ["tune, which learns the columns that matter"]
        if self.scoring is SCORINGS["accuracy"] and _is_imbalanced(self.targets):
            rare = spell(Option("scoring", "balanced_accuracy"))
            remedies.append(f"tune with {rare}, to find the rare classes")
        remedies.append("more rows, or columns that say more about the label")
        return [
            f"Warning: this model is {verdict} better than the baseline, which ignores the "
            f"features. {self.scoring.title}: {ours} against {theirs}.",
            f"Try {'; or '.join(remedies)}.",
        ]

    def _score(self, rows: Any) -> float:
        truth, answers = self.truth[rows], self.answers[rows]
        if self.scoring.needs_shares and (n_new := truth.max() + 1 - answers.shape[1]) > 0:
            answers = np.pad(answers, ((0, 0), (0, n_new)))  # for classes that training lacked
        return self.scoring(truth, answers, None if self.weights is None else self.weights[rows])


def _is_imbalanced(targets: Targets) -> bool:
    counts = np.bincount(targets.values)
    return bool(counts.max() >= 2 * counts.min())
