"""A table in, a finished predictor out."""

from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, SupportsIndex

import numpy as np
import pandas as pd

from knnx.errors import InputTypeError, Option, warn
from knnx.estimators.base import Estimator
from knnx.predict import Regress
from knnx.settings import SETTINGS, Settings
from knnx.storage import FilePath
from knnx.tables import Features, Note, read_rows, read_table, read_test_table
from knnx.workflow.column_roles import ROLES, ColumnRoles
from knnx.workflow.explanation import Explanations, explain_row
from knnx.workflow.fitting.kinds import pipeline_type
from knnx.workflow.fitting.pipeline import Answers, Pipeline, require_features
from knnx.workflow.fitting.row_reader import as_dict, is_one_row
from knnx.workflow.fitting.targets import Classes
from knnx.workflow.intervals import DEFAULT_COVERAGE, predict_intervals
from knnx.workflow.model_file import read_pipeline, write_pipeline
from knnx.workflow.progress import Progress
from knnx.workflow.similar import DEFAULT_NEIGHBORS, IndexedRows
from knnx.workflow.validation.dataset import Dataset
from knnx.workflow.validation.left_out import LeftOut
from knnx.workflow.validation.scorecard import Scorecard, choose_scoring


@dataclass(eq=False, repr=False)
class Model(Estimator, ColumnRoles, Settings):
    """Fills gaps, encodes categories and dates, scales and predicts, by its training rows alone.

    `X` is anything that `load_table` reads, and `options` are those of `load_table`. Columns are
    matched by name, or by position where there are no names. A changed setting takes effect at
    the next `fit`.

    Parameters
    ----------
    n_neighbors : k.
    metric : "euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "correlation",
        "braycurtis", "hamming", or "learned" for a distance that is learned from the labels.
    p : the power of "minkowski".
    weights : a neighbour counts 1 ("uniform"), 1 / d ("distance") or exp(-d) ("kernel"). With
        the learned metric, "kriging" is more accurate than any of those.
    ties : who wins a tied vote: "first", the class that sorts first, or "nearest".
    include_ties : whether all the rows at the k-th distance share the places left, so that the
        order of the training rows changes no answer.
    scaling : "minmax", "standard", "rank" or "none".
    column_weights : by column name. A column that is not named weighs 1.
    class_weight : weights by class, "balanced", or "sqrt" for the roots of the balanced weights.
    costs : what it costs to miss a row of each class, in the same forms. `predict` gives the class
        with the least expected cost, and `predict_proba` does not change.
    task : "classification" or "regression". By default the labels decide.
    features, categorical, text, groups, time, id, sample_weight, shuffle : as in `evaluate`, by
        column name. `fit` takes them too. A fitted model hands them on to its clones.
    n_jobs : the number of threads. The default is every core that the process may use.

    Attributes
    ----------
    task_ : "classification" or "regression".
    classes_ : the labels, sorted. Regression has none.
    features_ : the names of the columns in use.
    column_weights_ : their weights by name, as given or as learned.
    notes_ : what `fit` read and what it left out.
    """

    _: KW_ONLY
    n_jobs: int | None = None

    def fit(
        self, X: Any, y: Any = None, *, progress: Progress | None = None, **options: Any
    ) -> "Model":
        """Learn from `X`. Without `y`, the labels are its last column, or that named by `label`."""
        settings = self.checked()
        if misplaced := options.keys() & SETTINGS.keys() - {"task"}:
            raise InputTypeError("Give ", Option(min(misplaced)), " to Model(...), not to fit.")
        kind = pipeline_type(settings)
        options = {"task": settings.task} | self.given_roles() | options
        shuffle = options.pop("shuffle", True)
        data = Dataset.of_table(read_table(X, y, with_text=kind.reads_text, **options), shuffle)
        if kind.work_per_row:  # Learning has folds of its own.
            data = data.with_copies(self.n_jobs)
        return self._adopt(data.fit(settings, self.n_jobs, progress=progress))

    def predict(self, X: Any, *, leave_one_out: bool = False, **options: Any) -> np.ndarray:
        """Each row's label. With `leave_one_out`, a training row does not vote on itself."""
        pipeline = self.pipeline
        features = _read_features(pipeline, X, options)
        return pipeline.targets.decode(_answers(pipeline, features, False, leave_one_out).predicted)

    def predict_proba(self, X: Any, *, leave_one_out: bool = False, **options: Any) -> np.ndarray:
        """Each class's share of each row's vote, in the order of `classes_`."""
        pipeline = self.pipeline
        pipeline.require_classes()
        features = _read_features(pipeline, X, options)
        return np.asarray(_answers(pipeline, features, True, leave_one_out).shares)

    def predict_interval(
        self, X: Any, coverage: float = DEFAULT_COVERAGE, **options: Any
    ) -> np.ndarray:
        """A low and a high end for each row, between which that share of true values should lie."""
        pipeline = self.pipeline
        features = _read_features(pipeline, X, options)
        return predict_intervals(pipeline, features, pipeline.predict(features).predicted, coverage)

    def predict_one(self, row: Any) -> Any:
        """The label of one dict, Series or list of values, in microseconds."""
        pipeline = self.pipeline
        notes: list[Note] = []
        cells = row if type(row) is dict else as_dict(row, pipeline.table.schema)
        predicted = pipeline.predict(pipeline.row_reader.read(cells, notes)).predicted
        if notes:
            _warn(notes)
        return pipeline.targets.decode_one(predicted)

    def score(
        self,
        X: Any,
        y: Any = None,
        *,
        scoring: str | None = None,
        leave_one_out: bool = False,
        **options: Any,
    ) -> float:
        """The accuracy, R² or another `scoring`. Without `y`, `X` must have the label column."""
        pipeline = self.pipeline
        chosen = choose_scoring(scoring, pipeline.targets)
        test = read_test_table(X, pipeline.table, y, **options)
        _warn(pipeline.unseen(test))
        predictor = LeftOut.for_a_score(pipeline, test) if leave_one_out else pipeline
        predicted, shares = predictor.predict(test.features, with_shares=chosen.needs_shares)
        truth = pipeline.targets.encode(test.labels)
        answers = predicted if shares is None else shares
        return Scorecard(chosen, pipeline.targets, truth, answers, weights=test.weights).score

    def explain(self, row: Any, **options: Any) -> Any:
        """The rows behind one row's answer, as an `Explanation`; for several rows, a list."""
        pipeline = self.pipeline
        schema, is_one = pipeline.table.schema, is_one_row(row)
        rows = read_rows([as_dict(row, schema)] if is_one else row, schema, **options)
        found = Explanations(explain_row(pipeline, rows, at) for at in range(len(rows)))
        return found[0] if is_one else found

    def neighbors(
        self, X: Any = None, n_neighbors: int = DEFAULT_NEIGHBORS, **options: Any
    ) -> pd.DataFrame:
        """The training rows most like each row of `X`, as `knnx.neighbors` gives them."""
        return IndexedRows.of(self.pipeline).neighbors(X, n_neighbors, options)

    def save(self, path: FilePath) -> None:
        """Write the settings, the training rows and what was learned to one file."""
        pipeline = self.pipeline
        given = [name for name, it in refit_params(pipeline).items() if getattr(self, name) == it]
        write_pipeline(pipeline, given, path)

    @property
    def pipeline(self) -> Pipeline:
        try:
            return self._pipeline
        except AttributeError:
            raise self._not_fitted() from None

    @classmethod
    def from_pipeline(cls, pipeline: Pipeline) -> "Model":
        params = pipeline.settings.as_dict() | refit_params(pipeline)
        return cls(**params, n_jobs=pipeline.n_jobs)._adopt(pipeline)

    def _adopt(self, pipeline: Pipeline) -> "Model":
        """Each method reads `_pipeline` once, so it answers from one fit during another."""
        self._pipeline, self.task_ = pipeline, pipeline.targets.task_name
        if isinstance(pipeline.targets, Classes):
            self.classes_ = pipeline.targets.classes.copy()
        else:
            vars(self).pop("classes_", None)
        self.features_ = list(pipeline.table.schema.names)
        self.column_weights_ = pipeline.column_weights
        self.notes_ = [note.message for note in pipeline.table.notes]
        self.n_features_in_ = len(self.features_)
        return self

    def __getstate__(self) -> dict[str, Any]:
        """For skops, which cannot store pandas' objects: the fit as the bytes of its file."""
        state = {name: it for name, it in vars(self).items() if not name.endswith("_")}
        if state.pop("_pipeline", None) is not None:
            with TemporaryDirectory() as folder:
                self.save(path := Path(folder, "model.knnx"))
                state["_file"] = path.read_bytes()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if (data := vars(self).pop("_file", None)) is not None:
            with TemporaryDirectory() as folder:
                (path := Path(folder, "model.knnx")).write_bytes(data)
                self._adopt(read_pipeline(path, self.n_jobs)[0])

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        """pickle and copy take the objects themselves, even labels that no file can hold."""
        return object.__new__, (type(self),), vars(self)

    def __sklearn_clone__(self) -> "Model":
        """Unfitted, but with what `fit` was told of the columns and the task."""
        params = deepcopy(self.get_params(deep=False))
        if hasattr(self, "_pipeline"):
            told = refit_params(self.pipeline).items()
            params |= {name: it for name, it in told if params[name] is ROLES.get(name)}
        clone = type(self)(**params)
        if hasattr(self, "_metadata_request"):
            vars(clone)["_metadata_request"] = deepcopy(self._metadata_request)
        return clone

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, RegressorTags

        tags = super().__sklearn_tags__()
        if getattr(self, "task_", self.task) == Regress.name:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        return tags


def load_model(path: FilePath, *, n_jobs: int | None = None) -> Model:
    """Read what `Model.save` wrote. Nothing in the file is ever run.

    A file that is damaged, or comes from a later version of knnx, raises a `ValueError`.
    """
    pipeline, given = read_pipeline(path, n_jobs)
    params = {name: it for name, it in refit_params(pipeline).items() if name in given}
    return Model(**pipeline.settings.as_dict() | params, n_jobs=n_jobs)._adopt(pipeline)


def refit_params(pipeline: Pipeline) -> dict[str, Any]:
    """The parameters, other than its settings, with which a `Model` reads the table as it did."""
    is_regression = pipeline.targets.task_name == Regress.name
    return deepcopy(pipeline.table.choices) | ({"task": Regress.name} if is_regression else {})


def _answers(
    pipeline: Pipeline, features: Features, with_shares: bool, leave_one_out: bool
) -> Answers:
    if leave_one_out:
        return LeftOut.for_predictions(pipeline).predict(features, with_shares=with_shares)
    return pipeline.predict(features, with_shares=with_shares)


def _read_features(pipeline: Pipeline, X: Any, options: dict[str, Any]) -> Features:
    notes: list[Note] = []
    if options or (features := pipeline.row_reader.read_simple(X, notes)) is None:
        rows = read_rows(X, pipeline.table.schema, **options)
        if len(rows):
            require_features(rows, int(rows.empty.argmax()))
        features, notes = rows.features, pipeline.cautions(rows)
    _warn(notes)
    return features


def _warn(notes: list[Note]) -> None:
    for note in notes:
        warn(note.message)
