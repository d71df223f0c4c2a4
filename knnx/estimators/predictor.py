"""What classifiers and regressors share: finding the voters, and handing them to the tasks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Lock
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np

from knnx.errors import InputError, Option
from knnx.estimators.checks import require_flag
from knnx.estimators.features import as_features
from knnx.estimators.neighbors import FittedState, KSearch, RadiusSearch, Search
from knnx.predict import Task, Voters, VoterSearch, Weighting
from knnx.predict.appender import Appender
from knnx.search import Metric, resolve_metric
from knnx.search.limits import require_size

PredictorT = TypeVar("PredictorT", bound="Predictor")
KPredictorT = TypeVar("KPredictorT", bound="KPredictor")

_SWAP = Lock()  # Held only to compare a model's state and replace it.

# From the tasks, `n_jobs` and some voters to an array, or a tuple of them, with one row a query.
Question: TypeAlias = Callable[[Sequence[Task], int | None, Voters], Any]


@dataclass(eq=False, repr=False, kw_only=True)
class Predictor(Search):
    """A search whose neighbours' targets give each query its answer."""

    weights: Weighting = "uniform"
    _estimator_type: ClassVar[str]  # Libraries older than scikit-learn's tags read this name.
    _task_settings: ClassVar[Sequence[str]] = ("weights",)

    def fit(self: PredictorT, X: Any, y: Any) -> PredictorT:  # type: ignore[override]
        """Learn from the rows `X` and their targets `y`: one a row, or one column an output."""
        return self._set_state(self._learn(X, y))

    def predict(self, X: Any) -> Any:
        raise NotImplementedError

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """A classifier's accuracy on `X`, or a regressor's R², averaged over the outputs."""
        return self._score(y, self.predict(X), sample_weight)

    def set_score_request(self: PredictorT, *, sample_weight: bool | str | None) -> PredictorT:
        """Say whether scikit-learn's metadata routing should pass `sample_weight` to `score`."""
        request = self.get_metadata_routing()
        request.score.add_request(param="sample_weight", alias=sample_weight)
        self._metadata_request = request
        return self

    def _check_settings(self, n_rows: int, metric: Metric) -> None:
        super()._check_settings(n_rows, metric)
        self._check_weights(metric)

    def _check_weights(self, metric: Metric) -> None:
        if metric.allows_negative_keys and self.weights == "distance":
            raise InputError(
                Option("weights", "distance"),
                f" needs distances of at least 0, and those of {metric.name} may be negative. Use ",
                Option("weights", "kernel"),
                ".",
            )

    def _tasks(self, state: FittedState) -> Sequence[Task]:
        """As in scikit-learn, a change to the weights needs no new `fit`."""
        for name in self._task_settings:
            if getattr(self, name) is not getattr(state.tasks[0], name):
                self._check_weights(state.metric)
                settings = {name: getattr(self, name) for name in self._task_settings}
                return [replace(task, **settings) for task in state.tasks]
        return state.tasks

    def _score(self, y: Any, predicted: Any, sample_weight: Any) -> float:
        raise NotImplementedError

    def _ask(self, state: FittedState, X: Any, question: Question) -> Any:
        """The answer for the neighbours that the estimator's own k or radius gives each query."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, RegressorTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = self._estimator_type
        if self._estimator_type == "classifier":
            tags.classifier_tags = ClassifierTags(multi_label=True)
        else:
            tags.regressor_tags = RegressorTags()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags


@dataclass(eq=False, repr=False)
class KPredictor(Predictor, KSearch):
    """The k nearest rows vote."""

    include_ties: bool = field(default=False, kw_only=True)

    def _check_settings(self, n_rows: int, metric: Metric) -> None:
        super()._check_settings(n_rows, metric)
        require_flag("include_ties", self.include_ties)

    def _ask(self, state: FittedState, X: Any, question: Question) -> Any:
        queries, k = self._queries(state, X), self._checked_k(state, X)
        ask = partial(question, self._tasks(state), self.n_jobs)
        return state.search.answer(ask, queries, k, self.n_jobs, include_ties=self.include_ties)

    def _partial_fit(self: KPredictorT, X: Any, y: Any, classes: Any = None) -> KPredictorT:
        while True:
            before = vars(self).get("_state")
            if before is None:
                after = self._with_classes(self._learn(X, y), classes)
            else:
                after = self._extended(before, X, y, classes)
            with _SWAP:
                # If another thread has changed the model meanwhile, add the rows to that model.
                if vars(self).get("_state") is before:
                    return self._set_state(after)

    def _extended(self, state: FittedState, X: Any, y: Any, classes: Any) -> FittedState:
        rows = as_features(X)
        state.columns.check(X, rows, self)
        if resolve_metric(self.metric, self.p, self.metric_params).needs_whole_table:
            raise InputError(
                Option("metric", state.metric.name),
                " depends on all the training rows, so none can be added. Call fit, or give any "
                "variances or covariances in ",
                Option("metric_params"),
                ".",
            )
        n_rows = state.n_rows + rows.shape[0]
        require_size(n_rows, rows.shape[1])
        state, added = self._more_targets(self._with_classes(state, classes), y, rows.shape[0])
        search = VoterSearch(state.index.extended(rows, self.n_jobs))
        appenders = state.appenders or tuple(Appender() for _ in added)
        tasks = tuple(
            replace(task, targets=appender.appended(task.targets, more))
            for task, appender, more in zip(state.tasks, appenders, added, strict=True)
        )
        return replace(state, search=search, n_rows=n_rows, tasks=tasks, appenders=appenders)

    def _with_classes(self, state: FittedState, classes: Any) -> FittedState:
        """The state, with room for classes that may have no rows yet."""
        return state

    def _more_targets(
        self, state: FittedState, y: Any, n_rows: int
    ) -> tuple[FittedState, Sequence[np.ndarray]]:
        """The state, with any new classes, and the targets to append to each of its tasks."""
        raise NotImplementedError


@dataclass(eq=False, repr=False)
class RadiusPredictor(Predictor, RadiusSearch):
    """The rows within the radius vote."""

    def _ask(self, state: FittedState, X: Any, question: Question) -> Any:
        voters = Voters.within_radius(self._within(state, X, None))
        return question(self._tasks(state), self.n_jobs, voters)
