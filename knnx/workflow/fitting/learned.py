"""The learned model. knnx.learning has the method.

Kriging asks the whole ensemble. Any other weighting is a plain vote under the distance of its
first member, of labels that its trend has adjusted.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from knnx import learning
from knnx.errors import InputError, Option
from knnx.hashing import row_hashes
from knnx.learning import Ensemble, Examples, Learned
from knnx.predict import Task, sorted_mean
from knnx.settings import KRIGING, LEARNED, Settings
from knnx.tables import Features, Name, Table, require
from knnx.workflow.fitting.learned_encoder import LearnedEncoder
from knnx.workflow.fitting.pipeline import Answers, Voting
from knnx.workflow.fitting.plain import PlainPipeline
from knnx.workflow.progress import Progress


class LearnedPipeline(PlainPipeline):
    usual_weightings = (KRIGING,)
    work_per_row = 1
    reads_text = True

    @classmethod
    def usual_ks(cls, max_k: int) -> list[int]:
        return [min(learning.N_NEIGHBORS, max_k)]

    @classmethod
    def suited(cls, settings: Settings, table: Table) -> Settings | None:
        return settings

    @classmethod
    def require_leave_one_out(cls) -> None:
        option, learned = Option("cv", "loo"), Option("metric", LEARNED)
        raise InputError(option, " would repeat ", learned, " for every row. Use some folds.")

    def _fit(self, quick: bool, without_row: int | None, progress: Progress | None) -> None:
        self.targets.class_factors("class_weight", self.settings.class_weight)  # Refuse it early.
        # A fold's fit may be asked for every weighting.
        recipes = learning.ALL_MEMBERS if quick or self._is_kriging else learning.VOTE_ALONE
        examples = self._examples(self.targets.values)
        self._adopt(learning.learn(examples, recipes, quick, self.n_jobs, progress))

    def _restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        n_columns, n_classes = len(self.table.schema.columns), self.targets.n_classes
        self._adopt(learning.from_arrays(arrays, n_columns, self.table.contents, n_classes))
        require(bool(np.isfinite(self.residuals).all()), "learned distance")
        self.predict(self.table.features[:1])  # A distance that overflows is refused now.

    def _adopt(self, learned: Learned) -> None:
        self._learned, self.encoder = learned, LearnedEncoder(self.table, learned)
        self._is_regression = self.targets.n_classes is None
        lowest = 0 if self.targets.values.min() >= 0 else -np.inf
        self.scale = replace(learned.scale, lowest=lowest)

    def saved_arrays(self) -> dict[str, np.ndarray]:
        return learning.to_arrays(self._learned)

    @property
    def learned_weights(self) -> dict[Name, float]:
        return self.column_weights

    @cached_property
    def residuals(self) -> np.ndarray:
        return self._scaled_labels - self._trend(self.table.features)

    def _answer(
        self,
        features: Features,
        with_shares: bool,
        leave_out: np.ndarray | None,
        progress: Progress | None,
    ) -> Answers:
        if self._is_regression:
            return Answers(self.scale.inverse(self.totals(features, 0, progress)))
        if not self._is_kriging:
            return super()._answer(features, with_shares, leave_out, progress)
        shares = self._kriged(features, self.settings.n_neighbors, progress)
        return Answers(shares.argmax(axis=1), shares if with_shares else None)

    def answer_each(
        self,
        features: Features,
        votes: Sequence[Settings],
        ks: Sequence[int],
        as_shares: bool,
        leave_out: np.ndarray | None = None,
        progress: Progress | None = None,
    ) -> list[np.ndarray]:
        found = []
        for vote in votes:
            if vote.weights == KRIGING:
                answers = np.stack([self._kriged(features, k, None) for k in ks], axis=1)
                is_answer = as_shares or self._is_regression
                found.append(answers if is_answer else answers.argmax(axis=2))
                continue
            (answers,) = super().answer_each(features, [vote], ks, as_shares, leave_out)
            if self._is_regression:
                answers = self.scale.inverse(answers + self._query_trend(features)[:, None])
            found.append(answers)
        if progress:
            progress(1, 1)
        return found

    def totals(self, features: Features, code: int, progress: Progress | None = None) -> np.ndarray:
        if self._is_kriging:
            score, sign = self._learned.outcome.score_of(code)
            return sign * self._scores(features, self.settings.n_neighbors, progress)[:, score]
        if not self._is_regression:
            return super().totals(features, code)
        corrections = super()._answer(features, False, None, progress).predicted
        return corrections + self._query_trend(features)

    def voting(self, features: Features, code: int) -> Voting:
        learned, k = self._learned, self.settings.n_neighbors
        score, sign = learned.outcome.score_of(code)
        if self._is_kriging:
            found = self._ensemble.contributions(features.values, features.contents, k, score)
            rows, weights, labels, slopes, rest = found
            points = self.encoder.encode(self.table.features[rows])
            distances = np.abs(points - self.encoder.encode(features)).sum(axis=1)
        elif self._is_regression:
            rows, distances, weights = self._task.explain(self.space.voters(features, k))
            labels, rest = self._scaled_labels[rows], 0.0
            slopes = np.full(len(rows), learned.members[0].slope)
        else:
            return super().voting(features, code)

        own, theirs = (
            learned.trend_by_column(each.values, each.contents, score)
            for each in (features, self.table.features[rows])
        )
        adjustments, tails = slopes[:, None] * (own - theirs), learned.tails(features.values)
        adjustments[:, learned.tails.columns] += tails
        rest += (1 - weights.sum()) * tails.sum() + learned.offset
        order = np.lexsort((rows, distances))
        return Voting(
            rows[order],
            distances[order],
            weights[order],
            sign * labels[order],
            "log" if self.scale.is_log else learned.outcome.scale_name,
            sign * adjustments[order],
            sign * rest,
            self._words(features, score, sign),
        )

    @property
    def _is_kriging(self) -> bool:
        return self.settings.weights == KRIGING

    @cached_property
    def _scaled_labels(self) -> np.ndarray:
        return self.scale.forward(self.targets.values)

    @cached_property
    def _ensemble(self) -> Ensemble:
        return Ensemble(self._learned, self._examples(self._scaled_labels), self.n_jobs)

    def _examples(self, targets: np.ndarray) -> Examples:
        table, weights = self.table, self.targets.uneven_weights
        return Examples(
            names=table.schema.names,
            kinds=[column.kind for column in table.schema.columns],
            values=table.values,
            contents=table.contents,
            hashes=row_hashes(table.values),
            targets=targets,
            n_classes=self.targets.n_classes,
            weights=np.ones(len(table)) if weights is None else weights / sorted_mean(weights),
            groups=table.groups,
            times=table.times,
            time_column=table.time_column,
        )

    def _scores(self, features: Features, k: int, progress: Progress | None) -> np.ndarray:
        return self._ensemble.scores(features.values, features.contents, k, progress)

    def _kriged(self, features: Features, k: int, progress: Progress | None) -> np.ndarray:
        """Estimates, or each class's probability."""
        scores = self._scores(features, k, progress)
        if self._is_regression:
            return self.scale.inverse(scores[:, 0])
        shares = self._learned.outcome.estimates(scores)
        factors = self.targets.class_factors("class_weight", self.settings.class_weight)
        if factors is not None:
            shares *= factors
            shares /= shares.sum(axis=1, keepdims=True)
        return shares

    def _task_for(self, settings: Settings) -> Task:
        task = self.targets.task(settings)
        return replace(task, targets=self.residuals) if self._is_regression else task

    def _trend(self, features: Features) -> np.ndarray:
        """The first member's."""
        (trends,) = self._learned.encode(features.values, features.contents, [])
        return self._learned.members[0].slope * trends[:, -1]

    def _query_trend(self, features: Features) -> np.ndarray:
        return self._trend(features) + self._learned.beyond_trend(features.values)

    def _words(self, features: Features, score: int, sign: int) -> dict[int, dict[str, float]]:
        return {
            at: {
                word: sign * amount
                for word, amount in self._learned.trend_by_word(at, texts[0], score).items()
            }
            for at, texts in features.contents.items()
            if texts.dtype == object
        }
