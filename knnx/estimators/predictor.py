"""What classifiers and regressors share: finding the voters, and handing them to the tasks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, TypeAlias, TypeVar

from knnx.errors import InputError, Option
from knnx.estimators.neighbors import FittedState, KSearch, RadiusSearch, Search
from knnx.inputs.checks import require_flag
from knnx.predict import Task, Voters, Weighting
from knnx.search import Metric

PredictorT = TypeVar("PredictorT", bound="Predictor")

# What a method asks of the voters, such as their labels or their shares. It takes the tasks,
# `n_jobs` and the voters, and gives an array, or a tuple of arrays, with one row for each query.
Question: TypeAlias = Callable[[Sequence[Task], int | None, Voters], Any]


@dataclass(eq=False, repr=False, kw_only=True)
class Predictor(Search):
    """A search whose neighbours' targets give each query its answer."""

    weights: Weighting = "uniform"
    _estimator_type: ClassVar[str]  # Libraries older than scikit-learn's tags read this name.
    _task_settings: ClassVar[Sequence[str]] = ("weights",)  # the parameters that tasks hold too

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
        """The fitted tasks. As in scikit-learn, new `weights` take effect without a `fit`."""
        fitted = state.tasks[0]
        for name in self._task_settings:
            if getattr(self, name) is not getattr(fitted, name):
                return self._tasks_with_current_settings(state)
        return state.tasks

    def _tasks_with_current_settings(self, state: FittedState) -> Sequence[Task]:
        self._check_weights(state.metric)
        settings = {name: getattr(self, name) for name in self._task_settings}
        return [replace(task, **settings) for task in state.tasks]

    def _score(self, y: Any, predicted: Any, sample_weight: Any) -> float:
        raise NotImplementedError

    def _ask(self, state: FittedState, X: Any, question: Question) -> Any:
        """Find each query's voters, by the estimator's k or radius, and ask them the question."""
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


@dataclass(eq=False, repr=False)
class RadiusPredictor(Predictor, RadiusSearch):
    """The rows within the radius vote."""

    def _ask(self, state: FittedState, X: Any, question: Question) -> Any:
        voters = Voters.within_radius(self._within(state, X, None))
        return question(self._tasks(state), self.n_jobs, voters)
